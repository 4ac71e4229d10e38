"""A function of PyTorch's tensors gives what PyTorch alone does, fused or not."""

import pytest
import torch
from torch.nn import functional

import pyops


def assert_unchanged(function, *arguments):
    got, want = pyops.fuse(function)(*arguments), function(*arguments)
    assert type(got) is type(want)
    torch.testing.assert_close(got, want, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
def test_half_types_round_where_pytorch_does(half):
    def cancelling(x, count, scale):
        return (x * x + 100) - 100, x - 0.1, x * 0.1, x + count, x * scale / scale, x == scale / 7

    generator = torch.Generator().manual_seed(0)
    x = (torch.randn(300, generator=generator) * torch.logspace(-3, 2.5, 300)).to(half)
    x[0] = 0.1
    assert_unchanged(cancelling, x, torch.arange(300) * 77 + 1, torch.tensor(0.7))


def test_an_operator_is_not_taken_for_its_namesake():
    @torch.library.custom_op("namesakes::relu", mutates_args=())
    def custom(x: torch.Tensor) -> torch.Tensor:
        return x + 1

    def sigmoid(x):
        return torch.overrides.handle_torch_function(sigmoid, (x,), x)

    for function in (torch.ops.namesakes.relu, custom, sigmoid):
        with pytest.raises(RuntimeError, match="cannot be fused: pyops has no formula"):
            pyops.fuse(lambda x, function=function: function(x), strict=True)(torch.ones(2))
    assert_unchanged(lambda x: custom(x * 2) * 3, torch.tensor([-1.0, 2]))
    assert_unchanged(lambda x: torch.ops.aten.relu(x) + functional.relu(x), torch.tensor([-1.0, 2]))


def test_a_method_is_not_taken_for_the_function_of_its_name():
    weight, mask = torch.nn.Parameter(torch.tensor([2.0, 3.0])), torch.tensor([True, False])
    assert_unchanged(lambda x: (weight.where(mask, x), weight**x, weight / x), torch.ones(2))


class Clipped(torch.Tensor):
    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        with torch._C.DisableTorchFunctionSubclass():
            result = function(*args, **kwargs or {})
        return result.clamp(max=1) if function is torch.Tensor.mul else result


def test_a_subclass_keeps_its_overrides_and_its_class():
    class Tagged(torch.Tensor):
        pass

    x = torch.tensor([0.5, 3.0])
    for cls in (Clipped, Tagged):
        assert_unchanged(lambda x: x * 2 + 1, x.as_subclass(cls))
    clipped = x.as_subclass(Clipped)
    assert_unchanged(lambda x: (x + 1) * clipped + 2, x)


def test_a_parameter_is_one_and_is_still_fused():
    fused = pyops.fuse(lambda x: x * (2 if isinstance(x, torch.nn.Parameter) else 3))
    result = fused(torch.nn.Parameter(torch.ones(1)))
    assert (result.item(), result.grad_fn.name()) == (2, "FusedLambdaBackward")
    assert fused(torch.ones(1)).item() == 3


def test_an_inference_tensor_is_read_when_it_is_used():
    def series(x):
        total, scratch = x * 0, torch.empty(2)
        for k in (1, 2, 3):
            total = total + x * scratch.fill_(k)
        return total

    with torch.inference_mode():
        assert_unchanged(series, torch.tensor([1.0, 10.0]))


@pytest.mark.parametrize("view", [lambda w: w, lambda w: w.t(), lambda w: w[1:, ::2]])
@pytest.mark.parametrize(
    "write",
    [
        lambda w: w.data[7, 6].add_(1),
        lambda w: w.data.clamp_(max=0.5),
        lambda w: w.detach().numpy().fill(5),
        lambda w: torch.mul(w.data, 3, out=w.data),
    ],
)
def test_a_write_comes_after_the_reads_before_it(view, write):
    weight = torch.nn.Parameter(torch.ones(200, 300))
    before, _, after = pyops.fuse(lambda x: (x * 2 + 1, write(weight), x * 2 + 1))(view(weight))
    assert (before == 3).all() and after.equal(view(weight) * 2 + 1) and not after.equal(before)


def test_a_write_that_pytorch_does_not_see_is_noticed():
    array = torch.ones(5000).numpy()
    with pytest.raises(RuntimeError, match="it changes a tensor that a kernel has yet"):
        pyops.fuse(lambda x: (x * 2, array.fill(3)))(torch.from_numpy(array))


def test_an_input_of_an_unused_result_gets_none():
    a, b = torch.ones(2, requires_grad=True), torch.ones(2, requires_grad=True)
    pyops.fuse(lambda a, b: (a * 2, a * b))(a, b)[0].sum().backward()
    assert (a.grad.tolist(), b.grad) == ([2, 2], None)


def test_autocast_is_honoured():
    x = torch.tensor([1.5, 3.25])
    with torch.autocast("cpu"):
        assert_unchanged(lambda x: torch.prod(x * 1.1), x.bfloat16())
        assert_unchanged(lambda x: (x * 3).bfloat16().relu() * 3, x)
        assert_unchanged(lambda x: x.bfloat16().prod(), x)
        assert_unchanged(lambda x: functional.linear(x + 1, x[None] * x[:, None]) * 3, x)
        assert_unchanged(lambda x: functional.layer_norm((x + 1) @ x.diag(), (2,)), x)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: torch.sign(x) + 10 * x.sgn() + 100 * (x * 2).sign_(),
        lambda x: torch.heaviside(x, x * 0 + 0.5) + 10 * x.heaviside(torch.tensor(0.25)),
        pyops.sign,
    ],
)
def test_the_sign_of_nan_is_that_of_the_library_that_was_called(function):
    assert_unchanged(function, torch.tensor([torch.nan, -torch.inf, -2, 0, 3, torch.inf]))


@pytest.mark.parametrize("layout", [(0, 1, 2), (2, 1, 0), (0, 2, 1), (1, 2, 0)])
@pytest.mark.parametrize(
    "function",
    [
        lambda x, y, row: functional.dropout(x),
        lambda x, y, row: functional.dropout(x + row),
        lambda x, y, row: functional.dropout(row * x, inplace=True),
        lambda x, y, row: functional.dropout(x + y) + torch.randn_like(input=y + x),
        lambda x, y, row: functional.dropout(x.softmax(-1)),
        lambda x, y, row: functional.dropout(x - x.amax(-1, keepdim=True)),
        lambda x, y, row: functional.gumbel_softmax(x, tau=0.5, dim=1),
    ],
)
def test_each_element_gets_the_draw_that_it_would(function, layout):
    x = torch.empty_permuted((3, 4, 5), layout).copy_(torch.linspace(1, 2, 60).view(3, 4, 5))
    results = []
    for each in (pyops.fuse(function), function):
        torch.manual_seed(0)
        results.append((each(x, torch.ones(3, 4, 5), torch.arange(1.0, 6)), torch.rand(1)))
    torch.testing.assert_close(*results)


def weight_gradient(wrap, function, change):
    weight, other = torch.ones(3, requires_grad=True), torch.tensor([1.0, 2, 3])
    result = wrap(function)(weight, other)
    change(other, result)
    result.sum().backward()
    return weight.grad


@pytest.mark.parametrize(
    "change",
    [
        lambda other, result: other.mul_(5),
        lambda other, result: other.data.mul_(5),
        lambda other, result: other.numpy().fill(7),
        lambda other, result: result.data.zero_(),
    ],
)
@pytest.mark.parametrize(
    "function",
    [
        lambda w, x: w * (x + 1),
        lambda w, x: w * x.clone() + x,
        lambda w, x: (w[1:] + x[1:]).exp().sum() * 2,
        lambda w, x: (w + x).softmax(0)[:2] * 2,
    ],
)
def test_what_pytorch_does_not_save_may_change_before_the_backward_pass(function, change):
    got, want = (weight_gradient(wrap, function, change) for wrap in (pyops.fuse, lambda f: f))
    torch.testing.assert_close(got, want)


def test_a_spectral_norm_can_be_called_twice():
    def gradient(wrap):
        torch.manual_seed(0)
        layer = torch.nn.utils.parametrizations.spectral_norm(torch.nn.Linear(4, 4))
        call, (a, b) = wrap(layer), torch.randn(2, 3, 4)
        (call(a) + call(b)).sum().backward()
        return layer.parametrizations.weight.original.grad

    torch.testing.assert_close(gradient(pyops.fuse), gradient(lambda layer: layer))


def test_separate_results_have_separate_backward_passes():
    def function(x, y):
        scaled = x * 2
        return (x + 1).tanh(), (x + 2).sin(), (y + 1).tanh(), scaled.exp(), scaled * y

    def gradients(wrap):
        a, b = torch.ones(2, requires_grad=True), torch.ones(2, requires_grad=True)
        results = wrap(function)(a + 1, b + 1)
        return [torch.autograd.grad(r.sum(), (a, b), allow_unused=True) for r in results[:3]]

    torch.testing.assert_close(gradients(pyops.fuse), gradients(lambda f: f))


def test_a_gradient_is_read_before_a_backward_pass_changes_it():
    def step(weight):
        before = weight.grad * 2
        (weight * 3).sum().backward()
        return weight.grad - before

    weight = torch.ones(2, requires_grad=True)
    weight.grad = torch.ones(2)
    assert pyops.fuse(step)(weight).tolist() == [2, 2]


def test_a_conjugate_is_a_view():
    def function(x):
        y, z = x * 2, x * 3
        seen = y.conj()
        y.add_(1j)
        z.mH.zero_()
        return seen + z

    assert_unchanged(function, torch.tensor([[1 + 2j, 3j]]))


def test_values_beyond_a_dtype_are_pytorchs():
    small = torch.tensor([255, 100], dtype=torch.uint8)
    assert_unchanged(lambda x: ((x + 0) == -1, (x + 0) > 300), small)

    def stored(x):
        result = torch.zeros_like(x, dtype=torch.int8)
        result[1:] = x[1:] * 2
        return result

    for numbers in ([torch.nan, 3e9, -300], [1.5, -2.5, 60]):
        assert_unchanged(lambda x: (x * 1).int(), torch.tensor(numbers))
        assert_unchanged(stored, torch.tensor(numbers))


@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
def test_half_types_round_within_a_call_where_pytorch_does(half):
    x, y = (torch.randn(2, 9, 30, generator=torch.Generator().manual_seed(0)) * 1e4).to(half)
    assert_unchanged(lambda x, y: (x.add(y, alpha=0.3), functional.normalize(x * 2)), x, y)


@pytest.mark.filterwarnings("ignore:To copy construct")
def test_a_computed_tensor_gives_its_elements_or_an_error():
    assert_unchanged(lambda x: x.new_tensor(x * 2) + 1, torch.ones(2))
    with pytest.raises(RuntimeError, match="data pointer"):
        pyops.fuse(lambda x: torch.from_dlpack(torch.to_dlpack(x * 2)))(torch.ones(2))


def test_a_copy_that_a_smaller_tensor_would_not_need():
    assert_unchanged(lambda x: (x + 1)[:, 1:].contiguous().view(-1), torch.arange(12).view(3, 4))
