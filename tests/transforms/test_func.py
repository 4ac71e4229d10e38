"""Derivatives of functions, against ones that were worked out by hand."""

import itertools
import math

import pytest

import pyops
from manual import blocks
from pyops import func
from pyops.autograd import _engine, forward_ad
from pyops.testing import assert_close


def double(values):
    return pyops.tensor(values, dtype=pyops.float64)


def forward(function):
    return lambda x: func.jvp(function, (x,), (pyops.ones_like(x),))[1]


def batched(function):
    """The derivative, by way of a batch."""
    return func.grad(lambda x: pyops.vmap(function)(x.expand(2)).mean())


MODES = [func.grad, forward, func.jacrev, func.jacfwd, batched]


@pytest.mark.parametrize("modes", list(itertools.product(MODES, repeat=3)))
def test_third_derivatives_in_every_order_of_modes(modes):
    def function(x):
        pair = pyops.zeros(2, dtype=x.dtype)
        pair[0] = x.exp()
        pair[1].add_(x).mul_(x)
        return pair.prod()

    for mode in modes:
        function = mode(function)
    assert function(double(0.5)).item() == pytest.approx(math.exp(0.5) * (0.25 + 3 + 6))


@pytest.mark.parametrize(("outer", "inner"), list(itertools.product(MODES, repeat=2)))
def test_levels_are_not_confused(outer, inner):
    assert outer(lambda x: x * inner(lambda y: x + y)(x))(double(3.0)).item() == 1
    assert outer(lambda x: x * inner(lambda y: x * y)(double(2.0)))(double(3.0)).item() == 6


@pytest.mark.parametrize("mode", MODES)
def test_a_result_has_history_only_if_something_outside_does(mode):
    weight, x = double(2.0).requires_grad_(), double(3.0)
    assert not mode(pyops.sin)(x).requires_grad
    with pyops.no_grad():
        quiet = mode(lambda x: weight * x * x)(x)
    assert (quiet.item(), quiet.requires_grad) == (12, False)
    mode(lambda x: weight * x * x)(x).backward()
    assert weight.grad.item() == 6


def test_a_gradient_can_be_taken_by_a_tangent():
    def slope(tangent):
        return func.jvp(func.grad(lambda x: x**3), (double(2.0),), (tangent,))[1]

    assert func.grad(slope)(double(1.0)).item() == 12


def test_structures_aux_and_unused_inputs():
    def function(tree, scale, unused):
        return (tree["a"] * tree["b"][0]).sum() * scale, {"note": tree["a"] * 2}

    tree = {"a": double([1, 2]), "b": [double([3, 4])]}
    gradients, (value, aux) = func.grad_and_value(function, (0, -1), True)(tree, 2, double([5]))
    assert_close(gradients, ({"a": double([6, 8]), "b": [double([2, 4])]}, double([0])))
    assert value.item() == 22 and not (value.requires_grad or aux["note"].requires_grad)


@pytest.mark.parametrize(
    "jacobian", [func.jacfwd, func.jacrev, lambda *a: func.jacrev(*a, chunk_size=2)]
)
def test_jacobian_blocks(jacobian):
    x, y = double([1, 2]), double(3)
    got = jacobian(lambda x, y: {"scaled": x * y, "total": x.sum()}, (0, 1))(x, y)
    want = {"scaled": (double([[3, 0], [0, 3]]), x), "total": (double([1, 1]), double(0))}
    assert_close(got, want)


def test_vjp_can_be_used_again_and_with_complex_numbers():
    z = pyops.tensor(1 + 2j)
    value, pull = func.vjp(pyops.square, z)
    assert (value.item(), pull(z * 0 + 1)[0].item(), pull(z * 0 + 1j)[0].item()) == (
        -3 + 4j,
        2 - 4j,
        4 + 2j,
    )
    assert func.jvp(lambda z: z * z.conj(), (z,), (pyops.tensor(1j),))[1].item() == 4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: func.grad(pyops.sin)(x), "0-dim"),
        (lambda x: func.grad(pyops.sum, 1)(x), "argnums"),
        (lambda x: func.grad(pyops.sum)(x.long()), "floating or complex"),
        (lambda x: func.grad(pyops.sum, has_aux=True)(x), "has_aux"),
        (lambda x: func.grad(lambda x: x.neg_().sum())(x), "clone"),
        (lambda x: func.jvp(pyops.sin, (x,), (x[:1],)), "tangent of"),
        (lambda x: func.jvp(pyops.detach, (x,), (x,), strict=True), "does not depend"),
        (lambda x: func.jvp(lambda x: pyops.sin(x, out=x * 1), (x,), (x,)), "tangent"),
        (lambda x: func.jacrev(pyops.sin)(x * 1j), "real"),
    ],
)
def test_misuse_is_named(call, message):
    with pytest.raises(RuntimeError, match=message):
        call(double([1, 2]))


def test_dual_tensors_need_no_history_and_end_with_their_level():
    with forward_ad.dual_level():
        x = forward_ad.make_dual(double([1, 2]), double([1, 10]))
        with pyops.no_grad():
            y = x * x
            first = y[:1]
            y[0] *= 3
        with pyops.inference_mode():
            assert forward_ad.unpack_dual(x * 2).tangent is None
        assert (y.requires_grad, y.grad_fn) == (False, None)
        assert [forward_ad.unpack_dual(t).tangent.tolist() for t in (y, first)] == [[6, 40], [6]]
    assert not (y * 2).requires_grad
    with forward_ad.dual_level():
        assert forward_ad.unpack_dual(y * 2).tangent is None


def test_forward_mode_keeps_no_earlier_steps():
    before = pyops.memory_allocated()
    with forward_ad.dual_level():
        x = forward_ad.make_dual(pyops.ones(10_000), pyops.ones(10_000))
        for _ in range(50):
            x = x.sin().softmax(0)
        assert pyops.memory_allocated() - before < 4 * x.nbytes


def test_a_change_under_no_grad_keeps_a_leaf_and_gives_it_a_tangent():
    weight = double([1, 2]).requires_grad_()

    def after_step(rate):
        with pyops.no_grad():
            weight.sub_(rate * 3)
        return weight * weight

    assert forward(after_step)(double(0.0)).tolist() == [-6, -12] and weight.is_leaf


def test_batched_grad_outputs():
    x, unused = double([1, 2]).requires_grad_(), double(0).requires_grad_()
    options = {"is_grads_batched": True, "allow_unused": True}
    got = pyops.autograd.grad(x * x, (x, unused), pyops.eye(2, dtype=x.dtype), **options)
    assert (got[0].tolist(), got[1]) == ([[2, 0], [0, 4]], None)


def test_a_result_shares_no_memory_with_an_input():
    def total(x):
        result = func.vjp(lambda given: given[:], (x := x * 1))[0]
        x.mul_(3)
        return result.sum()

    gradient, value = func.grad_and_value(total)(double([1, 2]))
    assert (gradient.tolist(), value.item()) == ([1, 1], 3)


def test_a_tangent_is_not_dropped_by_dlpack():
    with pytest.raises(BufferError):
        forward(pyops.from_dlpack)(double([1]))


def test_a_pass_does_not_visit_what_is_older_than_its_inputs():
    old = double(2.0).requires_grad_() * 1
    new = old * 3
    assert _engine.consumers_first([new.grad_fn], new.grad_fn._sequence) == [new.grad_fn]
    assert func.grad(lambda x: x * old)(old).item() == 2


def test_a_random_aux_of_jacfwd():
    jacobian = func.jacfwd(
        lambda x: (x, (pyops.rand(3), "text")), has_aux=True, randomness="different"
    )
    drawn, text = jacobian(double([1, 2]))[1]
    assert (drawn.shape, text) == ((3,), "text")


def test_the_example_in_the_manual():
    exec("".join(blocks("python", "docs/transforms.md")), names := {})
    assert names["per_example"].shape == (64, 4, 3)
