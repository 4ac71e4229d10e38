"""On the meta device, operators apply their shape and dtype rules and run no kernel."""

import numpy as np
import pytest

import pyops
from operators import pointwise_table, reduction_table, shape_table
from operators.arrays import as_tuple, ordinary, to_tensor


def assert_same_layout(function, tensors):
    on_cpu = as_tuple(function(*tensors))
    on_meta = as_tuple(function(*(tensor.to("meta") for tensor in tensors)))
    for want, got in zip(on_cpu, on_meta, strict=True):
        assert (got.shape, got.dtype, got.stride()) == (want.shape, want.dtype, want.stride())
        assert got.is_meta


@pytest.mark.parametrize("case", pointwise_table.CASES, ids=str)
def test_pointwise(case):
    shapes = [(2, 1, 3), (4, 1), (3,)][: len(case.operands)]
    for dtype in case.dtypes:
        assert_same_layout(
            case, case.tensors(case.sample(np.random.default_rng(0), shapes, dtype), dtype)
        )


@pytest.mark.parametrize("case", reduction_table.CASES, ids=str)
def test_reductions(case):
    for dim, keepdim in [(None, False), (1, False), (-1, True)]:
        assert_same_layout(
            lambda x, d=dim, k=keepdim: getattr(x, case.name)(d, k), [pyops.ones(2, 3, 4)]
        )


@pytest.mark.parametrize("case", [case for case in shape_table.CASES if case.name != "to"], ids=str)
def test_views_and_copies(case):
    rng = np.random.default_rng(0)
    assert_same_layout(case, [to_tensor(ordinary(rng, shape, "int16")) for shape in case.shapes])


def test_shapes_too_large_for_memory_go_forward_and_backward():
    before = pyops.memory_allocated()
    x = pyops.randn(1 << 25, 1 << 20, device="meta", requires_grad=True)
    y = (x @ pyops.ones(1 << 20, 7, device="meta") + pyops.arange(7, device="meta")).relu()
    y[::2].amax(1).mean().backward()
    assert (y.shape, x.grad.shape, x.grad.device.type) == ((1 << 25, 7), x.shape, "meta")
    assert pyops.memory_allocated() <= before


def test_errors_are_those_of_the_cpu():
    x = pyops.empty(2, 3, device="meta")
    with pytest.raises(RuntimeError, match="broadcast"):
        x + x.t()
    with pytest.raises(IndexError):
        x.sum(2)
    with pytest.raises(RuntimeError, match="float32"):
        x & x


def test_there_are_no_elements_to_read_or_mix():
    x = pyops.empty(1, device="meta")
    assert repr(x) == "tensor(..., device='meta', size=(1,))"
    assert (x * pyops.tensor(2.0)).is_meta
    for use in (x.item, x.tolist, x.numpy, x.cpu, lambda: x + pyops.ones(1)):
        with pytest.raises((RuntimeError, TypeError), match="meta"):
            use()


def test_writes_and_bounds_are_checked_as_on_the_cpu():
    x = pyops.empty(4, device="meta", requires_grad=True)
    with pytest.raises(RuntimeError, match="out of bounds"):
        x.as_strided((5,), (1,))
    with pytest.raises(RuntimeError, match=r"exp\(\) saved"):
        x.exp().add_(1).sum().backward()


def test_transforms_infer_shapes():
    hessians = pyops.vmap(pyops.func.jacfwd(pyops.func.grad(lambda x: x[1:].exp().prod())))
    result = hessians(pyops.empty(1 << 20, 1 << 10, device="meta"))
    assert (result.shape, result.is_meta) == ((1 << 20, 1 << 10, 1 << 10), True)
