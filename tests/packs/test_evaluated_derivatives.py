"""Higher derivatives that run as tensor operations, against their compiled kernels."""

import os
from unittest import mock

import numpy as np
import pytest
import yaml

import pyops
from generator.indexed_examples import RECURRENCES
from generator.miniature import ROOT, load
from packs.catalogue_cases import cases
from pyops._packs.evaluated_kernel import EvaluatedKernel

CATALOGUE = yaml.safe_load((ROOT / "examples/catalogue/native_functions.yaml").read_text("utf-8"))
ENTRIES = {entry["func"].partition("(")[0]: entry for entry in CATALOGUE}
# Between them: every kind of subscript, of fold and of argument.
NAMES = [
    "rope",
    "linear_cross_entropy",
    "chamfer_distance",
    "laplacian",
    "moving_var",
    "scatter_max",
    "segment_max",
    "sparse_matmul",
]
CUBES = """
- func: cubes(Tensor self, Tensor? weight, int[] places) -> (Tensor picked, Tensor total)
  dtypes: float64, float16
  shapes: self[N], weight[N] -> picked[len(places)], total
  indexed: |
    picked[k] = self[places[k]] ** 3
    total = sum(self[n] ** 3 * (1 if weight is None else weight[n] ** 2) for n in N)
"""


def normal(*shape, seed=0):
    return pyops.tensor(np.random.default_rng(seed).normal(size=shape))


def source_of(name):
    return yaml.safe_dump([{**ENTRIES[name], "dtypes": "float64"}], sort_keys=False)


def twins(folder, source):
    """The pack twice, since each remembers how its derivatives run."""
    for name in "ab":
        (folder / name).mkdir()
    return load(folder / "a", source), load(folder / "b", source)


def evaluating(folder, **environment):
    changes = environment or {"CC": "no-such-compiler"}
    return mock.patch.dict(os.environ, {"PYOPS_CACHE_DIR": str(folder / "empty"), **changes})


@pytest.fixture
def evaluations():
    call = EvaluatedKernel.__call__
    with mock.patch.object(EvaluatedKernel, "__call__", autospec=True, side_effect=call) as spy:
        yield spy


def is_floating(value):
    return isinstance(value, pyops.Tensor) and value.is_floating_point()


def derivatives(function, arguments, orders=2):
    """Each order is the gradient of a sum of sines of the one before."""
    arguments = [a.detach().requires_grad_() if is_floating(a) else a for a in arguments]
    leaves, latest = [*filter(is_floating, arguments)], function(*arguments)
    latest = [latest] if isinstance(latest, pyops.Tensor) else latest
    for order in range(orders):
        loss = sum(each.nan_to_num(neginf=0).sin().sum() for each in latest)
        latest = pyops.autograd.grad(loss, leaves, create_graph=order + 1 < orders)
    return latest


def assert_close(found, expected, tolerance=1e-9):
    for each, wanted in zip(found, expected, strict=True):
        np.testing.assert_allclose(each.numpy(), wanted.numpy(), tolerance, tolerance, strict=True)


@pytest.mark.parametrize("name", NAMES)
def test_the_catalogue(tmp_path, evaluations, name):
    compiled, evaluated = (getattr(ops, name) for ops in twins(tmp_path, source_of(name)))
    calls = []
    for scale in (1, 2, 3):
        given = [pyops.tensor(a) if isinstance(a, np.ndarray) else a for a in cases(scale, 0)[name]]
        calls += [given, [normal(2, 1, 3, *given[0].shape), *given[1:]]]
    calls.append([normal(0, *given[0].shape), *given[1:]])
    expected = [derivatives(compiled, arguments) for arguments in calls]
    assert not evaluations.called
    with evaluating(tmp_path):
        for arguments, wanted in zip(calls, expected, strict=True):
            assert_close(derivatives(evaluated, arguments), wanted)
    assert evaluations.called


def test_ranges_that_differ_between_examples(tmp_path, evaluations):
    x, start = normal(3, 6, 2), pyops.tensor([[0, 1, 6], [0, 3, 3], [2, 4, 5]])

    def hessians(ops):
        hessian = pyops.func.hessian(lambda x, start: (ops.segment_max(x, start) ** 3)[0].sum())
        return [pyops.vmap(hessian)(x, start), pyops.vmap(hessian, (None, 0))(x[0], start)]

    compiled, evaluated = twins(tmp_path, source_of("segment_max"))
    expected = hessians(compiled)
    with evaluating(tmp_path):
        assert_close(hessians(evaluated), expected)
    assert evaluations.called


def test_absent_seeds_and_unwanted_outputs(tmp_path, evaluations):
    def results(ops):
        x, weight = normal(2, 4), normal(4, seed=1)
        return [
            *derivatives(ops.cubes, [x, weight, [3, 0, 3]], orders=3),
            *derivatives(lambda x: ops.cubes(x, weight, [1])[1], [x], orders=3),
            *derivatives(lambda x: ops.cubes(x, None, [1, 2])[0], [x]),
            *derivatives(ops.cubes, [x.half(), weight.half(), [2]]),
        ]

    compiled, evaluated = twins(tmp_path, CUBES)
    expected = results(compiled)
    with evaluating(tmp_path):
        assert_close(results(evaluated), expected)
        (on_meta,) = derivatives(lambda x: evaluated.cubes(x, None, [1]), [normal(4).to("meta")])
    assert on_meta.is_meta and on_meta.shape == (4,) and evaluations.called


LOOPS = """
- func: halved(Tensor self) -> Tensor
  pointwise: |
    x = self * self
    while x > 0.01:
        x = 0.7 * sin(x)
    x
- func: power(Tensor self, Tensor n) -> Tensor
  arg_dtypes: {n: int64}
  pointwise: |
    p = 1
    for _ in range(n):
        p *= self
    p
- func: nested(Tensor self) -> Tensor
  pointwise: |
    x, rounds = self, 0
    while rounds < 10:
        y = 1 + x * x
        while y > 0.1:
            y *= 0.8
        x, rounds = sin(x + y), rounds + 1
    x
- func: until(Tensor self, float level) -> Tensor
  shapes: self[T] -> result
  indexed: |
    for t in T:
        result += self[t] ** 2
        if result > level:
            break
- func: noisy(Tensor self) -> Tensor
  rowwise: sin(self * randn()) * sum(self * rand(dtype=float32))
"""


def halved(x):
    x = x * x
    for _ in range(30):
        x = pyops.where(x > 0.01, 0.7 * x.sin(), x)
    return x


def nested(x):
    for _ in range(10):
        y = 1 + x * x
        for _ in range(30):
            y = pyops.where(y > 0.1, 0.8 * y, y)
        x = (x + y).sin()
    return x


def until(x, level):
    squares = x * x
    return (squares * (squares.cumsum(-1) - squares <= level)).sum(-1)


def lfilter(x, b, a):
    y = []
    for t in range(x.size(-1)):
        drive = sum(b[m] * x[..., t - m] for m in range(min(t + 1, len(b))))
        y.append((drive - sum(a[n] * y[t - n] for n in range(1, min(t + 1, len(a))))) / a[0])
    return pyops.stack(y, -1)


def soft_dtw(x, y, gamma):
    cost = {(-1, -1): x.new_zeros(())}
    for i, j in np.ndindex(len(x), len(y)):
        ways = [cost[at] for at in [(i - 1, j - 1), (i - 1, j), (i, j - 1)] if at in cost]
        best = -gamma * (-pyops.stack(ways) / gamma).logsumexp(0)
        cost[i, j] = best + (x[i] - y[j]).square().sum()
    return cost[len(x) - 1, len(y) - 1]


def load_looping(folder, name):
    entries = yaml.safe_load(LOOPS + RECURRENCES)
    (entry,) = (each for each in entries if each["func"].startswith(f"{name}("))
    return getattr(load(folder, yaml.safe_dump([{**entry, "dtypes": "float64"}])), name)


@pytest.mark.parametrize(
    ("name", "by_steps", "arguments"),
    [
        ("halved", halved, [normal(2, 5)]),
        ("power", pyops.pow, [1 + normal(4) / 9, pyops.tensor([0, 1, 8, 19])]),
        ("nested", nested, [normal(3)]),
        ("until", until, [normal(4, 20), 12.0]),
        ("lfilter", lfilter, [normal(2, 6), normal(3), 2 + normal(2)]),
        ("soft_dtw", soft_dtw, [normal(3, 2), normal(4, 2, seed=1), 0.7]),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_loops(tmp_path, evaluations, name, by_steps, arguments):
    operator = load_looping(tmp_path, name)
    with evaluating(tmp_path):
        assert_close(derivatives(operator, arguments), derivatives(by_steps, arguments))
    assert evaluations.called


def test_examples_whose_loops_end_at_different_steps(tmp_path, evaluations):
    def third(function):
        grad = pyops.func.grad
        return [pyops.vmap(grad(grad(grad(function))))(normal(5))]

    operator = load_looping(tmp_path, "halved")
    with evaluating(tmp_path):
        assert_close(third(operator), third(halved))
    assert evaluations.called


def test_random_numbers_are_drawn_again(tmp_path, evaluations):
    def results(ops):
        pyops.manual_seed(2**64 - 3)
        mapped = pyops.vmap(ops.noisy, randomness="different")
        return [*derivatives(ops.noisy, [normal(3, 4)]), *derivatives(mapped, [normal(2, 3, 4)])]

    entry = yaml.safe_load(LOOPS)[-1]
    compiled, evaluated = twins(tmp_path, yaml.safe_dump([{**entry, "dtypes": "float64"}]))
    expected = results(compiled)
    with evaluating(tmp_path):
        assert_close(results(evaluated), expected)
    assert evaluations.called


def test_a_kernel_with_too_many_arguments(tmp_path, evaluations):
    names = [f"x{k}" for k in range(8)]
    source = f"""
- func: product({", ".join(f"Tensor {name}" for name in names)}) -> Tensor
  dtypes: float64
  shapes: {", ".join(f"{name}[N]" for name in names)} -> result[N]
  indexed: result[n] = {" * ".join(f"{name}[n]" for name in names)}
"""
    arguments = [normal(3, seed=k) for k in range(len(names))]
    found = derivatives(load(tmp_path, source).product, arguments, orders=3)
    assert_close(found, derivatives(lambda *x: pyops.stack(x).prod(0), arguments, orders=3))
    assert evaluations.called


@pytest.mark.parametrize("obstacle", ["cache", "compiler"])
def test_a_failed_build_does_not_stop_a_derivative(tmp_path, evaluations, recwarn, obstacle):
    ops, x = load(tmp_path, CUBES), normal(3)
    (tmp_path / "file").touch()
    broken = {"cache": {"PYOPS_CACHE_DIR": str(tmp_path / "file")}, "compiler": {"CC": "false"}}
    with evaluating(tmp_path, **broken[obstacle]):
        found = derivatives(lambda x: ops.cubes(x, None, [0])[1], [x])
    assert_close(found, derivatives(lambda x: (x**3).sum(), [x]))
    assert evaluations.called and len(recwarn) == (obstacle == "compiler")
