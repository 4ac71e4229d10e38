"""Formulas of hundreds of lines, which become tables of steps, against the same lines in NumPy."""

import numpy as np
import pytest

import pyops
from generator.miniature import double, load, normal

SINES = [f"x = sin(x) * {1 - k / 1000} + v" for k in range(200)]
MIXED = [
    line
    for k in range(60)
    for line in (
        f"n = (n * {k + 2} + k // d) % 101",
        "x = where(n % 2 == 0, x * scale, abs(x - 0.5)) + n / 101",
    )
]
PASSES = ["x = x * 0.5 + v + sum(x) / 64"] * 90
ENTRIES = {
    "sines(Tensor x, Tensor v) -> Tensor": ["pointwise: |", *SINES, "x"],
    "mixed(Tensor x, Tensor k, Tensor d, float scale) -> (Tensor y, Tensor n, Tensor half)": [
        "arg_dtypes: {k: int64, d: int64}\n  result_dtype: [x, int64, x]\n  pointwise: |",
        *("n = k", *MIXED, "x, n, scale / 2"),
    ],
    "shares(Tensor x, Tensor v, int dim=-1) -> Tensor": ["rowwise: |", *SINES, "x / sum(x * x)"],
    "passes(Tensor x, Tensor v, int dim=-1) -> Tensor": ["rowwise: |", *PASSES, "x"],
    "total(Tensor a, Tensor b) -> Tensor": [
        "shapes: a[N], b[N] -> result\n  indexed: |",
        "for i in N:",
        *(f"    {line}" for line in ("x, v = a[i], b[i]", *SINES, "result += x")),
    ],
}


def entry(schema, lines):
    return f"- func: {schema}\n  " + "\n    ".join(lines) + "\n"


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    text = "".join(entry(*each) for each in ENTRIES.items())
    return load(tmp_path_factory.mktemp("long"), text)


def in_numpy(lines, **names):
    functions = {"sin": np.sin, "where": np.where, "sum": lambda x: x.sum(-1, keepdims=True)}
    exec("\n".join(lines), functions, names)
    return names


def sines(x, v):
    return in_numpy(SINES, x=x, v=v)["x"]


def shares(x, v):
    return (y := sines(x, v)) / (y * y).sum(-1, keepdims=True)


@pytest.mark.parametrize("shape", [(1, 1), (3, 5), (2, 301)])
@pytest.mark.parametrize(
    ("name", "reference"),
    [("sines", sines), ("shares", shares), ("total", lambda x, v: sines(x, v).sum(-1))],
)
def test_values_and_gradients(ops, name, reference, shape):
    x, v = normal(*shape), 0.2 + normal(*shape, seed=1) ** 2 / 10
    got = getattr(ops, name)(double(x), variable := double(v, True))
    np.testing.assert_allclose(got.detach().numpy(), reference(x, v), rtol=1e-12)
    weights, way = normal(*got.shape, seed=2), normal(*shape, seed=3)
    got.backward(double(weights))
    want = (reference(x, v + 1e-30j * way).imag * weights).sum() * 1e30
    assert (variable.grad.numpy() * way).sum() == pytest.approx(want, rel=1e-10)


def test_a_huge_angle_takes_the_exact_path(ops):
    x = np.array([0.5, 1e22, -3e200, np.inf] * 50)
    with np.errstate(invalid="ignore"):
        want = sines(x, 2.0)
    np.testing.assert_allclose(ops.sines(double(x), double(2)).numpy(), want, rtol=1e-9)


def test_the_output_may_be_an_input(ops):
    x, v = double(normal(300)), double(np.full(300, 0.3))
    assert ops.sines(x, v, out=v) is v
    np.testing.assert_allclose(v.numpy(), sines(normal(300), 0.3), rtol=1e-12)


def test_several_dtypes_and_a_fault(ops):
    x, k, d = normal(200), np.arange(200), np.arange(200) % 7 + 1
    want = in_numpy(MIXED, x=x, n=k, k=k, d=d, scale=0.75)
    y, n, half = ops.mixed(double(x), pyops.tensor(k), pyops.tensor(d), 0.75)
    np.testing.assert_allclose(y.numpy(), want["x"], rtol=1e-13)
    assert n.tolist() == want["n"].tolist()
    assert half.tolist() == [0.375] * 200
    with pytest.raises(ZeroDivisionError):
        ops.mixed(double(x), pyops.tensor(k), pyops.tensor(199 - k), 0.75)


def test_many_passes_over_a_row(ops):
    x, v = normal(3, 20), normal(3, 20, seed=1)
    got = ops.passes(double(x), variable := double(v, True))
    np.testing.assert_allclose(got.detach().numpy(), in_numpy(PASSES, x=x, v=v)["x"], rtol=1e-10)
    got.sum().backward()
    np.testing.assert_allclose(variable.grad.numpy(), 1 / (0.5 - 20 / 64), rtol=1e-7)
