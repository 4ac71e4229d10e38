"""Operators called with PyTorch tensors. PyTorch's own results and gradcheck are the reference."""

import gc
import weakref

import numpy as np
import pytest
import torch
import torch.fx.experimental.proxy_tensor
from torch.autograd import gradcheck, gradgradcheck
from torch.utils.checkpoint import checkpoint

import pyops
from generator.miniature import load

OPERATORS = """
- func: sincos(Tensor self) -> (Tensor sin, Tensor cos)
  pointwise: sin(self), cos(self)

- func: twins(Tensor self) -> (Tensor, Tensor, Tensor)
  composite: |
    double = self * 2
    return double, double, self

- func: noisy(Tensor self) -> Tensor
  composite: return (self * randn(self.shape, dtype=self.dtype)) ** 2

- func: step_(Tensor(a!) param, Tensor change) -> ()
  pointwise: param = param - change
"""


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    return load(tmp_path_factory.mktemp("bridge"), OPERATORS)


def leaf(*shape, dtype=torch.float64):
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randn(shape, dtype=dtype, generator=generator, requires_grad=True)


@pytest.mark.parametrize(
    "dtype", [torch.bool, torch.uint8, torch.int64, torch.bfloat16, torch.float16, torch.complex64]
)
def test_dtypes_and_layouts(dtype):
    x = torch.arange(24).reshape(2, 3, 4).to(dtype).permute(2, 0, 1)[1::2]
    result = pyops.mul(x, x[:1, :1].expand(2, 2, 3))
    assert type(result) is torch.Tensor
    torch.testing.assert_close(result, x * x[:1, :1], rtol=0, atol=0)


def test_nothing_is_copied():
    x = torch.ones(1 << 16)
    before = pyops.memory_allocated()
    result = pyops.exp(x)
    assert pyops.memory_allocated() - before == x.nbytes
    del result
    assert pyops.memory_allocated() == before


def test_arrays_and_numbers_yield_and_the_two_tensor_types_do_not_mix():
    x = torch.ones(2)
    assert torch.equal(pyops.add(np.ones(2, "float32"), x, alpha=torch.tensor(2)), 3 * x)
    assert pyops.sum(x, dtype=torch.float64).dtype is torch.float64
    for mix in (pyops.add, lambda a, b: a + b, lambda a, b: b * a):
        with pytest.raises(TypeError, match="both a pyops and a PyTorch tensor"):
            mix(pyops.ones(2), x)


@pytest.mark.parametrize(
    ("function", "inputs"),
    [
        (pyops.lerp, [leaf(2, 3), leaf(3), leaf()]),
        (lambda x: pyops.mul(x, x), [leaf(3)]),
        (lambda x: pyops.mul(x, x.exp()), [leaf(3)]),
        (lambda x: pyops.softmax(x.T, 0), [leaf(2, 3)]),
        (lambda x: pyops.cumprod(x, 0), [leaf(4)]),
        (lambda x, y: pyops.add(x, y).square(), [leaf(3), leaf(2, 3)]),
        (lambda x: pyops.sum(x, 0).square(), [leaf(2, 3)]),
        (pyops.matmul, [leaf(2, 3), leaf(3, 2)]),
        (lambda z: pyops.exp(z.conj()), [leaf(3, dtype=torch.complex128)]),
        (lambda z: pyops.imag(z) ** 2, [leaf(3, dtype=torch.complex128)]),
        (lambda x: pyops.transpose(x[1:], 0, 1).square(), [leaf(3, 2)]),
        (lambda x: pyops.reshape(x.T, [-1]).square(), [leaf(3, 2)]),
        (lambda x: pyops.sigmoid_(x.clone()), [leaf(3)]),
        (pyops.fuse(lambda x, w: x * (x * x).mean(-1, True).rsqrt() * w), [leaf(2, 3), leaf(3)]),
        (pyops.fuse(lambda x: torch.nn.functional.relu(x) * torch.sigmoid(x)), [leaf(3)]),
    ],
)
def test_first_and_second_gradients(function, inputs):
    assert gradcheck(function, inputs)
    assert gradgradcheck(function, inputs)


def test_several_outputs(ops):
    assert ops.sincos(torch.zeros(1)).cos.item() == 1
    for function in (ops.sincos, ops.twins, lambda x: pyops.frexp(x).mantissa):
        assert gradcheck(function, [leaf(3)])
        assert gradgradcheck(function, [leaf(3)])
    x = torch.ones(1)
    assert len({tensor.data_ptr() for tensor in (x, *ops.twins(x))}) == 4
    assert not pyops.frexp(leaf(1)).exponent.requires_grad


def test_a_fourth_derivative_and_a_gradient_penalty():
    x = leaf(3)
    slope = pyops.sin(x)
    for _ in range(4):
        (slope,) = torch.autograd.grad(slope.sum(), x, create_graph=True)
    torch.testing.assert_close(slope, x.sin())
    y = pyops.exp(x)
    (first,) = torch.autograd.grad(y.sum(), x, create_graph=True)
    (y.sum() + first.square().sum()).backward()
    torch.testing.assert_close(x.grad, x.exp() + 2 * (2 * x).exp())


def test_a_random_operator_keeps_its_draw_at_every_order(ops):
    x = leaf(3)
    y = ops.noisy(x)
    (first,) = torch.autograd.grad(y.sum(), x, create_graph=True)
    (second,) = torch.autograd.grad(first.sum(), x)
    torch.testing.assert_close(second, 2 * y / x**2)


def test_gradients_never_share_memory():
    a, b, grad = leaf(3), leaf(3), torch.ones(3, dtype=torch.float64)
    for _ in range(2):
        pyops.add(a, b).backward(grad)
    assert (a.grad.tolist(), b.grad.tolist(), grad.tolist()) == ([2] * 3, [2] * 3, [1] * 3)


def test_a_write_to_what_was_saved_is_noticed_and_no_other():
    x = leaf(3) * 1
    for result, written in [(pyops.sin(x), x), (y := pyops.exp(x), y)]:
        written.mul_(2)
        with pytest.raises(RuntimeError, match="an in-place operation has changed it"):
            result.sum().backward()
    x = leaf(3)
    pyops.sin(x).mul_(2).sum().backward()
    torch.testing.assert_close(x.grad, 2 * x.cos())


def test_a_storage_that_was_freed_is_not_read():
    x = leaf(1000) * 1
    result = pyops.sin(x)
    x.untyped_storage().resize_(0)
    with pytest.raises(RuntimeError, match="changed it since"):
        result.sum().backward()
    with pytest.raises(RuntimeError, match="too small"):
        pyops.sin(x)


def test_backward_frees_what_was_saved_unless_it_is_retained():
    gc.disable()
    try:
        x = leaf(3) * 1
        storage, loss = weakref.ref(x.untyped_storage()), pyops.sin(x).sum()
        del x
        loss.backward(retain_graph=True)
        assert storage() is not None
        loss.backward()
        assert storage() is None
    finally:
        gc.enable()
    with pytest.raises(RuntimeError, match="second time"):
        loss.backward()


def test_modes_follow_pytorch():
    x = leaf(2)
    with torch.no_grad():
        assert not pyops.exp(x).requires_grad
    with torch.inference_mode():
        assert pyops.exp_(torch.zeros(1)).item() == 1
    with pyops.no_grad():
        y = pyops.exp(x)
    checkpoint(pyops.sin, y, use_reentrant=False).sum().backward()
    torch.testing.assert_close(x.grad, x.exp().cos() * x.exp())


def test_writes_are_seen_by_pytorch(ops):
    weight, x = leaf(2), torch.ones(2, dtype=torch.float64)
    writes = [pyops.neg_, lambda t: pyops.neg(t, out=t), lambda t: ops.step_(t, 2 * t) or t]
    for sign, write in zip([-1, 1, -1], writes, strict=True):
        loss = (weight * x).sum()
        assert write(x) is x
        assert x.tolist() == [sign] * 2
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()
    with pytest.raises(RuntimeError, match="no_grad"):
        ops.step_(weight, x)
    with pytest.raises(RuntimeError, match="leaf"):
        pyops.neg_(weight)
    with pytest.raises(RuntimeError, match="shape"):
        pyops.neg(x, out=torch.empty(0, dtype=torch.float64))


def test_a_view_is_a_view_in_pytorch():
    x = torch.zeros(3, 2)
    pyops.select(x[1:], 1, 1).fill_(5)
    assert (x.tolist(), x._version) == ([[0, 0], [0, 5], [0, 5]], 1)
    assert not pyops.detach(leaf(2)).requires_grad
    assert pyops.slice(torch.arange(3), 0, None, None, -1).tolist() == [2, 1, 0]


def test_a_view_of_an_expanded_tensor():
    expanded = torch.ones(1).expand(3, 1).requires_grad_()
    pyops.select(expanded, 0, 0).sum().backward()
    assert expanded.grad.tolist() == [[1], [0], [0]]


def test_a_fused_module_behaves_as_the_module():
    class Norm(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.weight, self.relu = torch.nn.Parameter(leaf(3)), torch.nn.ReLU(inplace=True)

        def forward(self, x, mask):
            assert (x.dtype, x.device.type, x.requires_grad) == (torch.float64, "cpu", True)
            with torch.no_grad():
                scale = x.abs().amax(-1, keepdim=True) + torch.finfo(x.dtype).eps
            y = self.weight - self.relu(x / scale) * (2 if self.training else 3)
            return torch.where(mask, y, 0).to(x.device) if torch.is_tensor(mask) else y

    module, x = Norm(), leaf(2, 3)
    fused = pyops.fuse(module)
    for training, mask in [(True, None), (False, None), (False, x > 0)]:
        module.train(training)
        results = fused(x, mask), module(x, mask)
        assert results[0].grad_fn.name() == "FusedNormBackward"
        torch.testing.assert_close(*results)
        grads = (torch.autograd.grad(y.square().sum(), (x, module.weight)) for y in results)
        torch.testing.assert_close(*grads)
    sparse = pyops.fuse(lambda x: (x * 2).to_sparse() * 3)(x)
    torch.testing.assert_close(sparse.to_dense(), x * 6)


def test_fused_statistics_and_masks():
    def summary(x, mask):
        scores = x.masked_fill(mask, -30.0)
        top, at = scores.max(-1, keepdim=True)
        return (scores - top) / x.std(-1, keepdim=True), x.var(-1, unbiased=False), at

    x, mask = leaf(3, 4), torch.tensor([False, True, False, False])
    results = pyops.fuse(summary)(x, mask), summary(x, mask)
    torch.testing.assert_close(*results)
    losses = (y.square().sum() + variance.sum() for y, variance, _ in results)
    torch.testing.assert_close(*(torch.autograd.grad(loss, x) for loss in losses))


def test_what_pytorch_does_behind_a_trace_keeps_its_gradient():
    class Through(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x.round())
        backward = staticmethod(lambda ctx, grad: grad)

    class Reverse(Through):
        forward = staticmethod(lambda ctx, x: x)
        backward = staticmethod(lambda ctx, grad: -grad)

    for function in (
        Through.apply,
        Reverse.apply,
        lambda x: checkpoint(torch.square, x, use_reentrant=True),
        lambda x: checkpoint(lambda y: (y * y).sin(), x, use_reentrant=False),
        lambda x: torch.as_tensor(x, dtype=torch.float16),
    ):

        def whole(x, function=function):
            return function(x * 3 + 1) * 2 + x

        x = leaf(2)
        results = pyops.fuse(whole)(x), whole(x)
        torch.testing.assert_close(*results)
        results[0].sum().backward()
        found, x.grad = x.grad, None
        results[1].sum().backward()
        torch.testing.assert_close(found, x.grad)
    x = leaf(2)
    checkpoint(pyops.fuse(lambda x: x * x / torch.numel(x)), x, use_reentrant=True).sum().backward()
    torch.testing.assert_close(x.grad, x.detach())


def test_the_bounds_of_one_sided_clamps_at_nan():
    for name in ("clamp_min", "clamp_max"):
        x = torch.tensor([torch.nan, -1, 0, 1], requires_grad=True)
        results = (getattr(lib, name)(x, 0.0).sum() for lib in (pyops, torch))
        torch.testing.assert_close(*(torch.autograd.grad(y, x) for y in results))


def test_pytorchs_compiler_sees_through_a_fused_function():
    fused = pyops.fuse(lambda x: x * x.sigmoid())
    result = torch.compile(lambda x: fused(x) + 1, fullgraph=True, backend="eager")(x := leaf(3))
    torch.testing.assert_close(result, torch.nn.functional.silu(x) + 1)


def test_meta_and_empty_tensors():
    result = pyops.sum(torch.empty(2, 3, device="meta"), 0)
    assert (result.shape, result.is_meta) == ((3,), True)
    assert pyops.exp(leaf(0, 2)).shape == (0, 2)


def test_what_cannot_be_read_is_refused():
    with pytest.raises(TypeError, match=r"exp\(\): a sparse"):
        pyops.exp(torch.eye(2).to_sparse())
    with pytest.raises(TypeError, match="float8"):
        pyops.exp(torch.ones(1).to(torch.float8_e5m2))
    with torch._subclasses.FakeTensorMode(), pytest.raises(TypeError, match="register_torch"):
        pyops.exp(torch.ones(1))
    with pytest.raises(RuntimeError, match="for a constant"):
        torch.fx.experimental.proxy_tensor.make_fx(lambda x: pyops.exp(x))(torch.ones(1))
    with pytest.raises(TypeError, match=r"torch\.func"):
        torch.vmap(pyops.exp)(torch.ones(2, 2))
    with torch.autograd.forward_ad.dual_level(), pytest.raises(NotImplementedError):
        pyops.exp(torch.autograd.forward_ad.make_dual(torch.ones(1), torch.ones(1)))


def test_a_direct_call_inside_torch_compile_breaks_the_graph_and_is_right():
    fused = pyops.fuse(lambda x: x * x + 0.5)
    compiled = torch.compile(lambda x: fused(pyops.sin(x + 1)) * 2, backend="aot_eager")
    for size in (3, 4, 5):
        x = leaf(size)
        compiled(x).sum().backward()
        torch.testing.assert_close(x.grad, 2 * (2 * x + 2).sin())


def test_our_own_tensors_keep_their_methods_inside_torch_compile():
    w, v = pyops.tensor([[1.0, 5.0]]), pyops.tensor([3.0, 2.0])

    def ours(x):
        results = w.max(v), w.clamp(v, v + 1), w.sum(0), w - v, 1 - w, w[0], w.T.T, w.view(*(2,))
        return [x + torch.from_dlpack(each).flatten() for each in results]

    found = torch.compile(ours, backend="eager")(torch.zeros(2))
    wanted = [[3, 5], [3, 3], [1, 5], [-2, 3], [0, -4], [1, 5], [1, 5], [1, 5]]
    assert [each.tolist() for each in found] == wanted


def test_dlpack():
    x = torch.arange(6, dtype=torch.bfloat16).reshape(2, 3).T
    ours = pyops.from_dlpack(x)
    back = torch.from_dlpack(ours)
    assert (back.data_ptr(), back.stride(), back.dtype) == (x.data_ptr(), x.stride(), x.dtype)
    assert torch.from_dlpack(pyops.arange(3)[::-1]).tolist() == [2, 1, 0]
    for unexportable in (leaf(1), torch.ones(1, dtype=torch.cfloat).conj().imag):
        with pytest.raises(BufferError):
            pyops.from_dlpack(unexportable)
