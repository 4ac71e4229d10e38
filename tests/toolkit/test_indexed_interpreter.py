"""The interpreter that indexed kernels are checked against is itself right. Nothing is built."""

import numpy as np
import pytest
import scipy.ndimage
import scipy.signal
import scipy.special

import pyops
from generator.indexed_examples import EXAMPLES, RECURRENCES
from generator.interpreted import interpret, sample_of
from generator.miniature import normal, write_pack
from pyops.codegen._front.packs import read_pack
from pyops.testing._oracle import predict
from pyops.testing._subjects import Subject
from pyops.testing._work import estimate

X, AT = np.array([3.0, -1.5, 2.0, 0.5]), np.array([2, 0, 2, 3])


def unbuilt(directory, text):
    pack = read_pack(write_pack(directory, text), pyops.testing.list_operators(pyops)[0].pack)
    return {operator.name: Subject(operator, pack, None, None) for operator in pack.operators}


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    return unbuilt(tmp_path_factory.mktemp("examples"), EXAMPLES + RECURRENCES)


def with_body(directory, body, kind="indexed"):
    lines = ["- func: f(Tensor x, Tensor at) -> Tensor", "arg_dtypes: {at: int64}"]
    if kind == "indexed":
        lines.append("shapes: x[N], at[N] -> result[N]")
    lines += [f"{kind}: |", *(f"  {line}" for line in body.split("\n"))]
    return unbuilt(directory, "\n  ".join(lines) + "\n")["f"]


def assert_gives(subject, want, **arguments):
    got = interpret(subject, **arguments)[0]
    assert got.shape == np.shape(want)
    np.testing.assert_allclose(got.astype(float), want, rtol=1e-13, atol=1e-14)


def test_attention_with_leading_axes_that_broadcast(examples):
    q, k, v, slope = normal(2, 1, 4, 3), normal(3, 4, 3), normal(4, 5), normal(3)
    gap = np.arange(4)[:, None] - np.arange(4)
    score = 2 * np.tanh(q @ k.transpose(0, 2, 1) / 3**0.5 / 2) - slope[:, None, None] * gap
    want = scipy.special.softmax(np.where(gap >= 0, score, -np.inf), -1) @ v
    assert_gives(examples["capped_attention"], want, q=q, k=k, v=v, slope=slope, cap=2.0)


@pytest.mark.parametrize("shape", [(4, 5), (1, 2)])
@pytest.mark.parametrize(
    ("mode", "in_scipy"), [("reflect", "mirror"), ("replicate", "nearest"), ("circular", "wrap")]
)
def test_a_stencil_in_each_mode(examples, mode, in_scipy, shape):
    x = normal(*shape)
    assert_gives(examples["laplacian"], scipy.ndimage.laplace(x, mode=in_scipy), self=x, mode=mode)


def test_subscripts_from_floating_data(examples):
    image, points = normal(1, 3, 4), 2 * normal(9, 2)
    want = scipy.ndimage.map_coordinates(image[0], points.T[::-1], order=1, mode="grid-constant")
    assert_gives(examples["bilinear_sample"], want[None], self=image, points=points)


def test_ranges_that_differ_between_items(examples):
    x, start = normal(5, 2), np.array([[0, 2, 2, 5], [1, 4, 3, 4]])
    want = [[x[row[s] : row[s + 1]].sum(0) for s in range(3)] for row in start]
    assert_gives(examples["segment_sum"], want, self=x, start=start)


def test_a_recurrence_through_the_output(examples):
    x, b, a = normal(2, 9), normal(3), np.array([2.0, 0.5, -0.25])
    assert_gives(examples["lfilter"], scipy.signal.lfilter(b, a, x), self=x, b=b, a=a)


def test_a_table_that_nested_loops_fill(examples):
    x, y, cost = normal(3, 2), normal(4, 2), np.full((4, 5), np.inf)
    cost[0, 0] = 0
    for i, j in np.ndindex(3, 4):
        best = -0.5 * scipy.special.logsumexp(-2 * cost[[i, i, i + 1], [j, j + 1, j]])
        cost[i + 1, j + 1] = best + np.sum((x[i] - y[j]) ** 2)
    assert_gives(examples["soft_dtw"], cost[3, 4], x=x, y=y, gamma=0.5)


@pytest.mark.parametrize(
    ("body", "want"),
    [
        ("result[at[e]] = x[e]", [-1.5, 0, 2, 0.5]),
        ("result[at[e]] -= x[e]", [1.5, 0, -5, -0.5]),
        ("result[at[e]] = max(result[at[e]], x[e])", [0, 0, 3, 0.5]),
        ("result[i] += x[j] * i", [0, 4, 8, 12]),
        ("result[i] = x[i]\nresult[i] = result[N - 1 - i]", [0.5, 2, -1.5, 3]),
        ("result[i] = x[i - 1] if i > 0 else 7", [7, 3, -1.5, 2]),
        ("result[i] = 1.0 if i + 1 < N and x[i + 1] > 0 else 0", [0, 1, 1, 0]),
        ("result[i] = mean(x[j] for j in N if at[j] <= at[i])", [3.5 / 3, -1.5, 3.5 / 3, 1]),
        ("result[i] = argmax(x[j] for j in range(i, N))", [0, 1, 0, 0]),
        ("result[i] = sum(x[k] for j in i for k in range(j, -1, -2))", [0, 3, 1.5, 6.5]),
        ("result[i] = max(a * x[i] + b for a, b in ((1, 0), (-2, 1)))", [3, 4, 2, 0.5]),
        ("result[i] = max([x[j] for j in i], default=-9)", [-9, 3, 3, 3]),
        ("result[i] = sum(v for v in x if v < x[i])", [1, 0, -1, -1.5]),
        ("a[i], b[i] = x[i], at[i]\nresult[i] = a[b[i]]", [2, 3, 2, 0.5]),
        ("t[i] = aminmax(x[i] * x[j] for j in N)[1]\nresult[i] = t[i]", [9, 2.25, 6, 1.5]),
        ("t[i] = extend(x, 0)[i] + extend(x, 7)[i + 1]\nresult[i] = t[i]", [1.5, 0.5, 2.5, 7.5]),
        ("result[i] = int(x[i]) + x[i].to(bool)", [4, 0, 3, 1]),
        ("result[i] = 6 // at[i] if at[i] else -1", [3, -1, 3, 2]),
        ("s = 0\nfor i in N:\n  s = s / 2 + x[i]\n  result[i] = s", [3, 0, 2, 1.5]),
        ("for i in N:\n  v = x[i]\nresult[j] = v", [0.5] * 4),
        (
            "for i in N:\n  if x[i] > 2: result[i] = 1\n  elif i > 1: result[i] = x[i - 2]",
            [1, 0, 3, -1.5],
        ),
    ],
)
def test_statements_mean_what_the_loops_would(tmp_path, body, want):
    assert_gives(with_body(tmp_path, body), want, x=X, at=AT)


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("result[i] = x[i - 1]", IndexError),
        ("result[at[e] + 1] += x[e]", IndexError),
        ("result[i] = x[i] * (6 % at[i])", ZeroDivisionError),
        ("result[i] = max(x[j] for j in i)", RuntimeError),
        ("assert x[i] > 0, 'negative'", RuntimeError),
        ("for i in at[1]:\n  v = x[i]\nresult[j] = v", RuntimeError),
    ],
)
def test_errors_are_those_of_the_loops(tmp_path, body, error):
    with pytest.raises(error):
        interpret(with_body(tmp_path, body), x=X, at=AT)


@pytest.mark.parametrize(
    ("body", "dtype"),
    [
        ("result[i] = 1", "float64"),
        ("result[i] = at[i]", "int64"),
        ("result[i] = x[i] > 0", "bool"),
        ("for i in N - N:\n  result[i] = x[i].to(int32)", "int32"),
    ],
)
def test_an_output_has_the_dtype_of_what_is_stored(tmp_path, body, dtype):
    (output,) = predict(with_body(tmp_path, body), sample_of(x=X, at=AT), 1).outputs
    assert output.dtype.name == dtype


@pytest.mark.parametrize(
    ("kind", "test", "want"),
    [("pointwise", "x < 0", [6, -1, 4, 0]), ("rowwise", "x < mean(x)", [6, -1, 4, 0])],
)
def test_branches_and_casts_in_the_other_kinds(tmp_path, kind, test, want):
    body = f"y = x\nif {test}:\n  y = int(x)\nelif x > 1:\n  y *= float(at)\nelse:\n  y = 0\ny"
    assert_gives(with_body(tmp_path, body, kind), want, x=X, at=AT)


def test_the_estimate_of_work_follows_filters_and_ranges(examples):
    x, start = np.zeros((9000, 50)), np.arange(0, 3001, 10)
    work = estimate(examples["segment_sum"], sample_of(self=x, start=start))
    assert work.operations == pytest.approx(3000 * 50)
    q = np.zeros((2, 500, 40))
    work = estimate(
        examples["capped_attention"], sample_of(q=q, k=q, v=q, slope=q[0, 0, :1], cap=1.0)
    )
    # Every score takes two operations a feature, and half of them four more.
    assert work.operations == pytest.approx(2 * 500 * 500 * 40 * (2 + 4 / 2), rel=0.1)
