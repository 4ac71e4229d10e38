import pickle

import numpy as np
import pytest
from dask.sizeof import sizeof

import pyops
from operators.arrays import ALL


def sent(value, carry=lambda buffer: buffer):
    buffers = []
    header = pickle.dumps(value, 5, buffer_callback=buffers.append)
    return header, pickle.loads(header, buffers=map(carry, buffers))


@pytest.mark.parametrize("dtype", ALL)
def test_elements_travel_beside_the_pickle_without_a_copy(dtype):
    x = pyops.arange(6000).view(2, -1).to(getattr(pyops, dtype))
    header, copy = sent(x[1])
    assert len(header) < 200
    assert (copy.data_ptr(), copy.dtype, copy.shape) == (x[1].data_ptr(), x.dtype, (3000,))
    for view in (x.T, x[:, :0], x[1, 1], x[0].expand(2, -1)):
        assert (
            sent(view)[1].tolist() == pickle.loads(pickle.dumps(view, 5)).tolist() == view.tolist()
        )


@pytest.mark.parametrize(
    "carry", [bytes, lambda buffer: memoryview(bytearray(b"\0" + bytes(buffer)))[1:]]
)
def test_a_read_only_or_unaligned_buffer_gives_a_tensor_that_can_be_written(carry):
    assert sent(pyops.tensor([1.0, 2.0]), carry)[1].add_(1).tolist() == [2, 3]


def test_dask_weighs_a_tensor_as_it_does_an_array():
    x = pyops.ones(100, 300)
    for view in (x, x.double(), x[:, ::2], x[0].expand(5000, -1), x[:0]):
        assert 0 <= sizeof(view) - sizeof(view.numpy()) < 500
    assert sizeof(x.to("meta")) < 500


def test_a_short_buffer_is_refused():
    with pytest.raises(ValueError, match=r"4 bytes for float32 \[2\]"):
        sent(pyops.ones(2), lambda buffer: bytes(buffer)[:4])


def test_parameters_and_read_only_memory():
    layer = pyops.nn.Linear(2, 2)
    copy = sent(layer, bytes)[1]
    assert type(copy.weight) is pyops.nn.Parameter
    assert copy.weight.requires_grad
    assert copy.weight.tolist() == layer.weight.tolist()
    frozen = pyops.from_numpy(np.frombuffer(bytes(8), np.float32))
    assert sent(frozen)[1].add_(1).tolist() == [1, 1]
    assert frozen.tolist() == [0, 0]
