"""DLPack and the CUDA array interface. The simulated streams run only what is waited for."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

import pyops
from pyops.cuda import _driver, _streams


def call(function, *arguments):
    with _driver.entered(0):
        return _driver.call(function, *arguments)


@pytest.fixture
def stream():
    _streams._borrowers.clear()  # or waiting for every stream would hide a wait that is missing
    return int(call("cuStreamCreate", 1))  # which does not wait for the default one


def settled(*numbers):
    tensor = pyops.tensor(numbers, dtype=pyops.float32, device="cuda")
    pyops.cuda.synchronize()
    return tensor


def read_on(stream, address, count):
    """As another library would, with work on its own stream."""
    copy = pyops.empty(count, device="cuda")
    call("cuMemcpyDtoDAsync", copy.data_ptr(), address, 4 * count, stream)
    call("cuStreamSynchronize", stream)
    return copy.tolist()


def ones_on(stream, tensor):
    call("cuMemsetD32Async", tensor.data_ptr(), 0x3F800000, tensor.numel(), stream)


def test_a_consumer_waits_for_our_kernels(stream):
    x = settled(1, 2).mul_(10)
    assert x.__dlpack_device__() == (2, 0)
    x.__dlpack__(stream=stream, max_version=(1, 0))
    assert read_on(stream, x.data_ptr(), 2) == [10, 20]


def test_minus_one_asks_for_no_order(driver, stream):
    x = settled(1, 2).mul_(10)
    x.__dlpack__(stream=-1)
    assert read_on(stream, x.data_ptr(), 2) == [1, 2]
    with pytest.raises(ValueError, match="from 1 up, not 0"):
        x.__dlpack__(stream=0)


def test_a_producer_is_told_our_stream():
    x, asked = settled(1, 2, 3, 4).view(2, 2).t(), []

    class Producer:
        __dlpack_device__ = x.__dlpack_device__

        def __dlpack__(self, **options):
            asked.append(options["stream"])
            return x.__dlpack__(**options)

    y = pyops.from_dlpack(Producer())
    assert (asked, y.device, y.data_ptr(), y.stride()) == ([1], x.device, x.data_ptr(), (1, 2))
    assert pyops.from_dlpack(Producer(), device="cpu").tolist() == [[1, 3], [2, 4]]
    with pytest.raises(BufferError, match="is a copy"):
        pyops.from_dlpack(Producer(), device="cpu", copy=False)


def test_numpy_can_ask_for_a_copy_on_the_cpu():
    assert np.from_dlpack(settled(1, 2), device="cpu").tolist() == [1, 2]


def test_what_a_failed_kernel_left_is_not_exported():
    for export in (lambda t: t.__dlpack__(), lambda t: t.__cuda_array_interface__):
        with pytest.raises(ZeroDivisionError):
            export(1 // pyops.zeros(2, dtype=pyops.int64, device="cuda"))


def test_the_array_interface():
    x = settled(1, 2, 3, 4, 5, 6).view(2, 3)
    assert x[:, 1:].__cuda_array_interface__ == {
        "version": 3,
        "shape": (2, 2),
        "strides": (12, 4),
        "typestr": "<f4",
        "data": (x.data_ptr() + 4, False),
        "stream": 1,
    }
    assert not hasattr(x.cpu(), "__cuda_array_interface__")
    with pytest.raises(RuntimeError, match="gradient"):
        x.requires_grad_().__cuda_array_interface__  # noqa: B018


def test_we_wait_for_the_stream_of_an_array(stream):
    memory = settled(0, 0)
    ones_on(stream, memory)
    described = memory.__cuda_array_interface__ | {"stream": stream}
    assert (pyops.as_tensor(SimpleNamespace(__cuda_array_interface__=described)) + 1).tolist() == [
        2,
        2,
    ]


@pytest.fixture
def cupy(monkeypatch, stream):
    """The little of CuPy that pyops uses. test_cuda_peers.py has the real one."""

    class ndarray:
        device, dtype = SimpleNamespace(id=0), np.dtype("float32")

        def __init__(self, tensor):
            self.tensor, self.ndim, self.shape = tensor, tensor.ndim, tuple(tensor.shape)
            self.nbytes, self.strides = tensor.nbytes, tuple(4 * each for each in tensor.stride())
            self.__cuda_array_interface__ = tensor.__cuda_array_interface__

    streams = SimpleNamespace(get_current_stream=lambda device: SimpleNamespace(ptr=stream))
    module = SimpleNamespace(ndarray=ndarray, asarray=ndarray, cuda=streams)
    monkeypatch.setitem(sys.modules, "cupy", module)
    return module


def test_operators_answer_cupy_in_kind_and_in_order(cupy, stream):
    array = cupy.ndarray(settled(0, 0))
    ones_on(stream, array.tensor)
    for function in (lambda x: pyops.mul(x, 3), pyops.fuse(lambda x: x * 2 + x)):
        result = function(array)
        assert type(result) is cupy.ndarray
        assert read_on(stream, result.tensor.data_ptr(), 2) == [3, 3]
    assert pyops.add(array, array, out=array) is array
    assert read_on(stream, array.tensor.data_ptr(), 2) == [2, 2]
    assert (settled(1, 1) + array).tolist() == [3, 3]


def test_a_dropped_result_outlasts_its_readers_on_another_stream(cupy, stream):
    array, copy = cupy.ndarray(settled(1, 2)), settled(0, 0)
    result = pyops.mul(array, 3)
    address = result.tensor.data_ptr()
    call("cuMemcpyDtoDAsync", copy.data_ptr(), address, 8, stream)
    del result
    cupy.cuda.get_current_stream = lambda device: SimpleNamespace(ptr=0)
    assert pyops.mul(array, 5).tensor.data_ptr() == address
    pyops.cuda.synchronize()
    call("cuStreamSynchronize", stream)
    assert copy.tolist() == [3, 6]
