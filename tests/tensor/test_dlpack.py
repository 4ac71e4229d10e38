"""DLPack against NumPy's implementation of it."""

import gc
import weakref

import numpy as np
import pytest

import pyops

DTYPES = ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
          "float16", "float32", "float64", "complex64", "complex128"]  # fmt: skip


class Old:
    """A producer from before DLPack 1.0."""

    def __init__(self, source):
        self.source = source

    def __dlpack__(self, stream=None):
        return self.source.__dlpack__()


@pytest.mark.parametrize("dtype", DTYPES)
def test_both_directions_share_memory(dtype):
    array = np.arange(24).reshape(2, 3, 4).astype(dtype).transpose(2, 0, 1)[1::2]
    tensor = pyops.from_dlpack(array)
    back = np.from_dlpack(tensor)
    assert (tensor.dtype, tensor.tolist()) == (getattr(pyops, dtype), array.tolist())
    assert back.__array_interface__ == array.__array_interface__


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3)])
def test_degenerate_shapes(shape):
    assert (
        np.from_dlpack(pyops.ones(shape)).shape == pyops.from_dlpack(np.ones(shape)).shape == shape
    )


def test_capsules_of_either_version_are_used_once():
    tensor = pyops.tensor([1.5, 2.5], dtype=pyops.bfloat16)
    for capsule in (tensor.__dlpack__(), tensor.__dlpack__(max_version=(1, 0))):
        imported = pyops.from_dlpack(capsule)
        assert (imported.dtype, imported.data_ptr()) == (pyops.bfloat16, tensor.data_ptr())
        with pytest.raises(ValueError, match="already used"):
            pyops.from_dlpack(capsule)
    assert pyops.from_dlpack(Old(np.arange(3))).tolist() == [0, 1, 2]


def test_read_only_memory_stays_so():
    array = np.frombuffer(bytes(16))
    tensor = pyops.from_dlpack(array)
    with pytest.raises(RuntimeError, match="read-only"):
        tensor.add_(1)
    assert not np.from_dlpack(tensor).flags.writeable
    with pytest.raises(BufferError, match="read-only"):
        tensor.__dlpack__()
    assert pyops.from_dlpack(array, copy=True).add_(1).tolist() == [1, 1]
    assert array.tolist() == [0, 0]


def test_negative_strides_are_imported_as_they_are_and_exported_as_a_copy():
    array = np.arange(3)[::-1]
    tensor = pyops.from_dlpack(array)
    exported = np.from_dlpack(tensor)
    assert (tensor.stride(), exported.strides, exported.tolist()) == ((-1,), (8,), [2, 1, 0])
    with pytest.raises(BufferError, match="negative strides"):
        tensor.__dlpack__(copy=False)


def test_unaligned_memory_is_copied_or_refused():
    array = np.frombuffer(bytearray(25), "float64", 3, offset=1)
    array[:] = [1, 2, 3]
    assert pyops.from_dlpack(array[::-2]).tolist() == [3, 1]
    with pytest.raises(BufferError, match="aligned"):
        pyops.from_dlpack(array, copy=False)


def test_memory_lives_as_long_as_its_last_user():
    array = np.arange(1000.0)
    alive = weakref.ref(array)
    view = np.from_dlpack(pyops.from_dlpack(array)[5:])
    del array
    gc.collect()
    assert (alive() is not None, view[0]) == (True, 5)
    del view
    assert alive() is None

    before = pyops.memory_allocated()
    capsule = pyops.ones(1000).__dlpack__()
    assert pyops.memory_allocated() > before
    del capsule
    assert pyops.memory_allocated() == before


def test_as_tensor_shares_and_tensor_copies():
    array = np.zeros(2)
    shared, copied = pyops.as_tensor(Old(array)), pyops.tensor(Old(array))
    array += 1
    assert (shared.tolist(), copied.tolist()) == ([1, 1], [0, 0])


def test_refusals():
    with pytest.raises(BufferError, match="gradient"):
        np.from_dlpack(pyops.ones(1, requires_grad=True))
    with pytest.raises(BufferError, match="gradient"):
        pyops.from_dlpack(pyops.ones(1, requires_grad=True))
    with pytest.raises(BufferError, match="meta"):
        pyops.ones(1, device="meta").__dlpack__()
    with pytest.raises(BufferError, match="device"):
        pyops.ones(1).__dlpack__(dl_device=(2, 0))
    with pytest.raises(TypeError, match="list has no __dlpack__"):
        pyops.from_dlpack([1])
