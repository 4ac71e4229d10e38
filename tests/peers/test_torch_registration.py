"""`register_torch`, judged by PyTorch's opcheck, gradcheck and compiler."""

import math

import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck

import pyops
from generator.miniature import ROOT, load
from pyops.interop import register_torch

OPERATORS = """
- func: blend(Tensor self, Tensor|Scalar other, Tensor|Scalar weight=0.5, *, float top=inf)
    -> Tensor
  aliases: mix
  pointwise: min(lerp(self, other, weight), top)

- func: scale(Tensor self, Tensor? gain=None, *, Tensor bias, str mode="it's") -> Tensor
  pointwise: (self if gain is None else self * gain) + (bias if mode == "it's" else -bias)

- func: peak(Tensor self, int[1]? dim=None, bool keepdim=False) -> (Tensor value, Tensor at)
  module: stats
  rowwise: exp(amax(self)), argmax(self)

- func: energy(Tensor self, int[1]? dim=None, *, ScalarType? dtype=None) -> Tensor
  reduction:
    identity: 0
    map: self * self
    combine: a + b
    finish: sqrt(acc)

- func: flip(Tensor(a) self, int lambda=0) -> Tensor(a)
  composite: return pyops.slice(self, lambda_, None, None, -1)

- func: outer_sine(Tensor self, Tensor other) -> Tensor
  composite: return sin(self.unsqueeze(-1) * other).transpose(0, 1)

- func: noisy(Tensor self) -> Tensor
  composite: return self * randn(self.shape, dtype=self.dtype, device=self.device)

- func: noisy_if_small(Tensor self) -> Tensor
  composite: return self * randn(self.shape) if self.sum().item() < 9 else self * 1

- func: split(Tensor self, Tensor other, Tensor gate) -> (Tensor, Tensor)
  composite: return self * (gate > 0), other * 2

- func: gated(Tensor self, Tensor gate) -> Tensor
  pointwise: self * detach(gate)

- func: step_(Tensor(a!) param, Tensor change, float rate) -> Tensor(a!)
  pointwise: param = param - rate * change

- func: rank(Tensor self) -> int
  composite: return self.ndim
"""


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    with pytest.warns(UserWarning, match="will lack rank, as it returns something other"):
        return register_torch(load(tmp_path_factory.mktemp("registered"), OPERATORS), "sundry")


@pytest.fixture(scope="module")
def layers():
    return register_torch(pyops.load_pack(ROOT / "examples" / "layer_ops"))


def leaf(*shape):
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randn(shape, dtype=torch.float64, generator=generator, requires_grad=True)


def transposed(*shape):
    return leaf(*shape[::-1]).detach().T.requires_grad_()


LAYERS = {
    "add_rms_norm": (transposed(3, 4), leaf(2, 3, 4), leaf(4)),
    "cross_entropy": (leaf(3, 4), torch.tensor([1, -100, 3])),
    "causal_softmax": (leaf(2, 3, 3), torch.arange(3), 0.5),
    "linear_recurrence": (leaf(4), transposed(3, 4), 0),
    "lambert_w": (leaf(3, 2).detach().abs().requires_grad_(),),
    "round_through": (leaf(5), 0.25),
    "sparsemax": (transposed(2, 5),),
}
SUNDRY = [
    ("blend.default", (transposed(2, 3), leaf(3), leaf()), {}),
    ("blend.default", (leaf(3), leaf(2, 3)), {"top": 0.25}),
    ("mix.Scalar_Scalar", (leaf(3), 2, 0.25), {}),
    ("blend.Scalar_Tensor", (leaf(3), 2.0, leaf(2, 1)), {}),
    ("scale.default", (leaf(3), None, leaf(2, 3)), {}),
    ("scale.default", (leaf(3), leaf(1), leaf(2, 3).detach(), "minus"), {}),
    ("stats_peak.default", (leaf(2, 3, 4), [0, 2], True), {}),
    ("stats_peak.default", (leaf(2, 3),), {}),
    ("energy.default", (leaf(2, 3), 1), {"dtype": torch.float64}),
    ("flip.default", (leaf(2, 3), 1), {}),
    ("outer_sine.default", (leaf(2), leaf(3)), {}),
]


@pytest.mark.parametrize("name", LAYERS)
def test_the_example_pack(layers, name):
    operator = getattr(layers, name).default
    assert set(torch.library.opcheck(operator, LAYERS[name]).values()) == {"SUCCESS"}
    if name != "round_through":
        assert gradcheck(operator, LAYERS[name])
        assert gradgradcheck(operator, LAYERS[name])


@pytest.mark.parametrize(("name", "args", "kwargs"), SUNDRY)
def test_every_sort_of_schema(ops, name, args, kwargs):
    packet, overload = name.split(".")
    operator = getattr(getattr(ops, packet), overload)
    assert set(torch.library.opcheck(operator, args, kwargs).values()) == {"SUCCESS"}
    assert gradcheck(lambda *args: operator(*args, **kwargs), args)
    assert gradgradcheck(lambda *args: operator(*args, **kwargs), args)


def test_unions_and_defaults_resolve(ops):
    x = torch.tensor([0.0, 4.0])
    assert ops.blend(x, 2).tolist() == ops.blend(x, torch.tensor(2.0)).tolist() == [1, 3]
    assert ops.blend(x, 20, 0.25, top=7.0).tolist() == [5, 7]
    assert ops.scale(x, None, bias=x).tolist() == [0, 8]
    assert ops.flip(x, lambda_=0).tolist() == [4, 0]


def test_an_operator_that_changes_its_argument(ops):
    torch.library.opcheck(ops.step_.default, (torch.ones(3), torch.ones(3), 0.5))
    x = torch.ones(2)
    torch.compile(lambda x: ops.step_(x, x + 1, 0.25), fullgraph=True, backend="aot_eager")(x)
    assert x.tolist() == [0.5, 0.5]
    with pytest.raises(RuntimeError, match="requires grad"):
        ops.step_(x, leaf(2).float(), 1.0)
    with pytest.raises(RuntimeError, match="requires grad"):
        torch.compile(lambda y: ops.step_(y * 1, x, 1.0), fullgraph=True, backend="eager")(leaf(2))


def test_forward_mode_is_refused(layers):
    with pytest.raises(NotImplementedError, match="forward mode"):
        torch.func.jvp(layers.lambert_w, (torch.ones(2),), (torch.ones(2),))


def test_sizes_that_depend_on_data(layers):
    def loss(x, target):
        kept = target >= 0
        return layers.cross_entropy(layers.round_through(x[kept]), target[kept]).sum()

    x, target = leaf(4, 3), torch.tensor([0, -1, 2, 1])
    results = torch.compile(loss, fullgraph=True, backend="aot_eager")(x, target), loss(x, target)
    torch.testing.assert_close(*(torch.autograd.grad(y, x) for y in results))


def test_inputs_that_depend_on_each_other_at_second_order(ops):
    assert gradgradcheck(lambda x: ops.scale(x, x.exp(), x), [leaf(3)])


def test_a_random_composite_follows_pytorchs_seed_and_has_its_own_gradient(ops):
    assert torch.Tag.nondeterministic_seeded in ops.noisy.default.tags
    torch.manual_seed(1)
    noise, other = (ops.noisy(torch.ones(9, dtype=torch.float64)) for _ in range(2))
    assert not noise.equal(other)
    for create_graph in (False, True):
        torch.manual_seed(1)
        x = torch.zeros(9, dtype=torch.float64, requires_grad=True)  # whose result hides the noise
        (slope,) = torch.autograd.grad(ops.noisy(x).sum(), x, create_graph=create_graph)
        assert slope.equal(noise)


def test_a_composite_that_draws_nothing_leaves_the_generator_alone(ops):
    before = torch.get_rng_state()
    ops.outer_sine(leaf(2), leaf(3)).sum().backward()
    assert torch.get_rng_state().equal(before)


def test_a_draw_that_cannot_be_foreseen_gets_no_wrong_gradient(ops):
    results = [(torch.manual_seed(1), ops.noisy_if_small(torch.ones(3)))[1] for _ in range(2)]
    assert results[0].equal(results[1])
    with pytest.raises(RuntimeError, match="gave another result"):
        ops.noisy_if_small(torch.zeros(3, requires_grad=True)).sum().backward()


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_compiled_random_calls_stay_apart(ops, backend):
    compiled = torch.compile(
        lambda x, w: (ops.noisy(x) * w, ops.noisy(x) * w), fullgraph=True, backend=backend
    )
    x, w = torch.ones(50, requires_grad=True), torch.ones(50, requires_grad=True)
    torch.manual_seed(2)
    first, second = compiled(x, w)
    (first + second).sum().backward()
    assert not first.equal(second)
    torch.testing.assert_close([x.grad, w.grad], [first + second] * 2)
    torch.manual_seed(2)
    assert compiled(x, w)[0].equal(first) and not compiled(x, w)[0].equal(first)


def test_a_loaded_pack_that_is_not_registered_can_be_compiled():
    pack = pyops.load_pack(ROOT / "examples" / "layer_ops")
    compiled = torch.compile(lambda x: pack.lambert_w(x * x.exp()) * 2, backend="aot_eager")
    for size in (3, 4):
        x = torch.rand(size, dtype=torch.float64, requires_grad=True)
        (y := compiled(x)).sum().backward()
        torch.testing.assert_close([y, x.grad], [2 * x, torch.full_like(x, 2)])


@pytest.mark.parametrize("compiles", [False, True])
def test_an_input_without_a_gradient_gets_none(ops, compiles):
    def loss(x, other, gate):
        return (ops.split(x, other, gate)[0] + ops.gated(x, gate)).sum()

    x, other, gate = (torch.ones(2, requires_grad=True) for _ in range(3))
    (torch.compile(loss, backend="aot_eager") if compiles else loss)(x, other, gate).backward()
    assert (x.grad.tolist(), other.grad, gate.grad) == ([2, 2], None, None)


def network(layers, x, weight, target):
    normed, total = layers.add_rms_norm(x, layers.linear_recurrence(x.sigmoid(), x, 0), weight)
    mixed = layers.causal_softmax(normed @ total.T, torch.arange(x.shape[0])) @ total
    return layers.cross_entropy(layers.sparsemax(mixed) + mixed, target).mul_(2).mean()


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_one_compiled_graph_serves_every_size(layers, backend):
    pack = pyops.load_pack(ROOT / "examples" / "layer_ops")
    compiled = torch.compile(
        lambda *args: network(layers, *args), fullgraph=True, dynamic=True, backend=backend
    )
    torch._dynamo.reset()
    with torch._dynamo.config.patch(error_on_recompile=True):
        for rows, width in [(5, 7), (6, 3), (9, 9)]:
            args = (leaf(rows, width), leaf(width), torch.arange(rows) % width)
            got, want = compiled(*args), network(pack, *args)
            torch.testing.assert_close(got, want)
            torch.testing.assert_close(*(torch.autograd.grad(y, args[:2]) for y in (got, want)))


def test_an_edited_pack_replaces_itself_and_no_other(tmp_path):
    entry = "- func: shift(Tensor self) -> Tensor\n  pointwise: self + {}\n"
    for amount in (1, 2):
        register_torch(load(tmp_path / "my ops", entry.format(amount)))
        assert torch.ops.my_ops.shift(torch.zeros(())).item() == amount
    with pytest.raises(ValueError, match="another pack"):
        register_torch(load(tmp_path / "other", entry.format(3)), "my_ops")
    with pytest.raises(TypeError, match="expected an imported or loaded pack"):
        register_torch(math)


def test_a_graph_that_was_compiled_for_an_earlier_build_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path / "graphs"))
    entry = "- func: gate(Tensor self, Tensor other) -> Tensor\n  pointwise: self * {}\n"
    slopes = []
    for factor in ("detach(other)", "other"):
        gate = register_torch(load(tmp_path / "edited", entry.format(factor))).gate
        x, other = torch.ones(2, requires_grad=True), torch.ones(2, requires_grad=True)
        torch._dynamo.reset()
        torch.compile(gate, fullgraph=True)(x, other).backward(torch.ones(2))
        slopes.append(other.grad is not None)
    assert slopes == [False, True]
