"""Seeded indexed formulas, and two orders of their gradients, against the interpreter.

PYOPS_INDEXED_SEEDS=100:400 tries other formulas.
"""

import os

import numpy as np
import pytest

import pyops
from generator.interpreted import interpret
from generator.miniature import load
from generator.random_indexed import FLOATING, Body, random_arguments, random_entry
from generator.random_loops import LoopingBody, NestedBody
from pyops.testing._check_layouts import LAYOUTS
from pyops.testing._check_threads import thread_count
from pyops.testing._interpreter import TooLarge
from pyops.testing._subjects import leaves

KINDS = {"parallel": Body, "looping": LoopingBody, "nested": NestedBody}
# These loops are quick to build, and have `break`, `while` and `continue`.
SEEDS = {"parallel": range(7), "looping": (28, 45, 56), "nested": (0, 1)}
if chosen := os.environ.get("PYOPS_INDEXED_SEEDS"):
    SEEDS = dict.fromkeys(KINDS, range(*map(int, chosen.split(":"))))
# The sizes I, J and K, and the leading axes.
SMALL = [((3, 4, 5), ()), ((4, 1, 2), (2, 3)), ((1, 3, 1), (2,)), ((9, 11, 10), ())]
LARGE = [((37, 5, 19), (2,)), ((3, 67, 2), ()), ((16, 32, 16), ())]
LONGEST_NESTED = 11  # three loops over I make I ** 3 steps, so the batch is long in its place
# A long double has the digits for differences of this step to give a second derivative to 1e-7.
STEP = np.longdouble(2) ** -17
needs_long_double = pytest.mark.skipif(
    np.finfo(np.longdouble).nmant < 63, reason="differences of the interpreter need a long double"
)


@pytest.fixture(
    scope="module",
    params=[(seed, kind) for kind in KINDS for seed in SEEDS[kind]],
    ids=lambda each: f"{each[1]}-{each[0]}",
)
def drawn(request):
    return request.param


@pytest.fixture(scope="module")
def subject(drawn, tmp_path_factory):
    seed, kind = drawn
    print(text := random_entry(seed, kind=KINDS[kind]))
    return pyops.testing.list_operators(load(tmp_path_factory.mktemp("random_indexed"), text))[0]


@pytest.fixture
def calls(drawn):
    seed, kind = drawn

    def each_call(shapes):
        for number, ((first, *others), leading) in enumerate(shapes):
            if kind == "nested" and first > LONGEST_NESTED:
                first, leading = LONGEST_NESTED, (first // 4,)
            rng = np.random.default_rng([seed, number])
            sizes = dict(zip("IJK", (first, *others), strict=True))
            yield rng, random_arguments(rng, sizes, leading)

    return each_call


def run(subject, rng, arguments):
    """The outputs and the floating inputs, each of which lies in memory in a way of its own."""
    layouts = [np.ndarray.copy] * 3 + list(LAYOUTS.values())
    given = {
        name: pyops.from_numpy(rng.choice(layouts)(value)) if name != "alpha" else value
        for name, value in arguments.items()
    }
    variables = [given[name].requires_grad_() for name in FLOATING]
    return list(leaves(subject.call(given))), variables


def pulled_back(outputs, weights, variables, create_graph=False):
    total = sum((o * pyops.from_numpy(w)).sum() for o, w in zip(outputs, weights, strict=True))
    found = [None] * len(variables)
    if total.requires_grad:
        found = pyops.autograd.grad(total, variables, None, True, create_graph, allow_unused=True)
    return [pyops.zeros_like(x) if g is None else g for x, g in zip(variables, found, strict=True)]


def like(rng, tensors):
    return [np.asarray(rng.uniform(-1, 1, tuple(tensor.shape))) for tensor in tensors]


def weighted(subject, arguments, weights, *steps):
    """The weighted sum of the interpreter's outputs, after some steps from the arguments."""
    moved = {name: arguments[name].astype(np.longdouble) for name in FLOATING}
    for length, direction in steps:
        moved |= {name: np.asarray(moved[name] + length * each) for name, each in direction.items()}
    outputs = interpret(subject, **arguments | moved)
    return sum((output * weight).sum() for output, weight in zip(outputs, weights, strict=True))


def test_values(subject, calls):
    for rng, arguments in calls([*SMALL, *LARGE, ((261, 2, 3), ())]):
        try:
            wanted = interpret(subject, **arguments)
        except TooLarge:  # for nested indices of one size
            ((rng, arguments),) = calls([((17, 2, 3), ())])
            wanted = interpret(subject, **arguments)
        for got, want in zip(run(subject, rng, arguments)[0], wanted, strict=True):
            assert got.shape == want.shape
            np.testing.assert_allclose(got.detach().numpy(), want, rtol=1e-10, atol=1e-11)


@needs_long_double
def test_gradients(subject, calls):
    step = STEP / 1024  # many elements have many kinks for a longer one to cross
    for rng, arguments in calls(SMALL + LARGE[:1]):
        outputs, variables = run(subject, rng, arguments)
        weights = like(rng, outputs)
        modes = [pulled_back(outputs, weights, variables, record) for record in (False, True)]
        for name, way, *gradients in zip(FLOATING, like(rng, variables), *modes, strict=True):
            up, down = (
                weighted(subject, arguments, weights, (h, {name: way})) for h in (step, -step)
            )
            for gradient in gradients:
                slope = (gradient.detach().numpy() * way).sum()
                assert slope == pytest.approx((up - down) / (2 * step), rel=1e-7, abs=1e-7), name


@needs_long_double
def test_second_derivatives(subject, calls):
    for rng, arguments in calls(SMALL[:3]):
        outputs, variables = run(subject, rng, arguments)
        weights, first = like(rng, outputs), like(rng, variables)
        gradients = pulled_back(outputs, weights, variables, create_graph=True)
        products = pulled_back(gradients, first, variables)
        across = dict(zip(FLOATING, first, strict=True))
        for name, way, product in zip(FLOATING, like(rng, variables), products, strict=True):
            corners = (
                a
                * b
                * weighted(subject, arguments, weights, (a * STEP, across), (b * STEP, {name: way}))
                for a in (1, -1)
                for b in (1, -1)
            )
            want = sum(corners) / (4 * STEP**2)
            assert (product.numpy() * way).sum() == pytest.approx(want, rel=1e-6, abs=1e-6), name


def test_the_bits_do_not_depend_on_the_threads(subject, calls):
    def observe(threads):
        ((rng, arguments),) = calls([((131, 37, 67), (3,))])
        with thread_count(threads):
            outputs, variables = run(subject, rng, arguments)
            found = [*outputs, *pulled_back(outputs, like(rng, outputs), variables)]
        return [tensor.detach().numpy().tobytes() for tensor in found]

    assert observe(1) == observe(3)
