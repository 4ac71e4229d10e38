"""Intermediates that leave the dtype's range on the way to an answer that is within it."""

import itertools
import math
import operator
from fractions import Fraction

import numpy as np
import pytest
import scipy.spatial.distance

import pyops
import pyops.nn.functional as F
from generator.miniature import load

PACK = """
- func: plain_product(Tensor self, int dim) -> Tensor
  dtypes: float32
  reduction:
    identity: 1
    combine: a * b

- func: less_total(Tensor self) -> Tensor
  dtypes: float32
  rowwise: self * 0 - sum(self)

- func: last_state(Tensor gain, Tensor drive, int dim) -> Tensor
  dtypes: float32
  reduction: &steps
    identity: 1, 0
    map: gain, drive
    combine: a[0] * b[0], a[1] * b[0] + b[1]
    finish: acc[1]

- func: states(Tensor gain, Tensor drive, int dim) -> Tensor
  dtypes: float32
  scan: *steps

- func: states_backwards(Tensor gain, Tensor drive, int dim) -> Tensor
  dtypes: float32
  scan:
    <<: *steps
    reverse: true

- func: powers(Tensor self, int n) -> (Tensor, Tensor, Tensor, Tensor, Tensor)
  dtypes: float64
  pointwise: |
    first, second = self * n ** 5, self * (n * n * n * n * n - n)
    third = self * ((n ** 5 // n ** 3) + (1 << 70))
    first, second, third, self if n ** 5 > n else 0, self * (n * n + 1 - n * n)

- func: saturating(Tensor self, str name) -> Tensor
  dtypes: float32
  pointwise: |
    (self / (1 + exp(-self)) if name == "swish" else
     self * tanh(log1p(exp(self))) if name == "mish" else
     exp(-exp(self)) if name == "gumbel" else
     1 / (1 + 1 / exp(self)) if name == "logistic" else
     1 / cosh(self) ** 2 if name == "soliton" else
     1 / (1 + self ** 30) if name == "window" else
     atan(self * self * self * 1e34 * self) if name == "quartic" else
     1 / (1 + (2 / self) ** 2) if name == "hill" else
     exp(-(self * self) ** 2) if name == "flat top" else
     atan2(self, exp(self)) if name == "angle" else
     1 / (1 + exp(self) / self))

- func: inverse_total(Tensor self) -> Tensor
  dtypes: float32
  rowwise: 1 / sum(exp(self))
"""
DERIVATIVES = """
- name: plain_product
  self: non_differentiable

- name: last_state
  gain: non_differentiable
  drive: non_differentiable
"""
# Side by side, in one vector loop, in several blocks, and shared among threads.
LENGTHS = [4, 40, 1000, 9000, 70_000]
BIG = 2.0**127


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    return load(tmp_path_factory.mktemp("overflow"), PACK, DERIVATIVES)


@pytest.fixture
def tensor(device):
    def make(values, dtype=pyops.float32, **options):
        return pyops.tensor(np.asarray(values), dtype=dtype, device=device, **options)

    return make


def close(got, want, tolerance=1e-5):
    want = np.asarray(want)
    np.testing.assert_allclose(got.tolist(), want, tolerance, tolerance * np.abs(want).max())


def cancelling(length):
    """The running sum is BIG or zero, and ends at 3. Most other groupings overflow."""
    return [-BIG, BIG, BIG, -BIG] * (length // 4) + [1, 2]


@pytest.mark.parametrize("length", LENGTHS)
def test_a_sum_is_finite_where_the_plain_loop_is(tensor, ops, length):
    row = cancelling(length)
    rows = tensor([row, np.ones_like(row), [*row[:-1], math.inf], [*row[:-1], math.nan]])
    assert rows[0].sum().item() == 3
    assert rows[0].mean().item() == pytest.approx(3 / len(row))
    for totals in (rows.sum(1), rows.t().contiguous().sum(0), -ops.less_total(rows)[:, 0]):
        assert totals[:2].tolist() == [3, len(row)] and not totals[2:].isfinite().any()
    assert rows.cumsum(1)[:2].tolist() == np.cumsum(rows[:2].tolist(), 1).tolist()


def test_complex_and_bfloat16_sums(tensor):
    row = np.array(cancelling(1000))
    assert tensor(1j * row, pyops.complex64).sum().item() == 3j
    assert tensor(row, pyops.bfloat16).sum().item() == 3


def test_a_late_infinity_costs_a_running_sum_no_accuracy(tensor):
    row = np.full(70_000, 0.1, np.float32)
    row[-1] = math.inf
    np.testing.assert_allclose(tensor(row).cumsum(0).tolist(), np.cumsum(row, dtype=float), 1e-6)


@pytest.mark.parametrize("length", LENGTHS)
def test_products(tensor, ops, length):
    zero_first = tensor([0.0] + [10.0] * length)
    assert zero_first.prod().item() == zero_first.flip(0).prod().item() == 0
    assert ops.plain_product(zero_first, 0).item() == 0
    seesaw = [2.0**-100, 2.0**50, 2.0**50] * (length // 3) + [-3.0]
    for row in (seesaw, sorted(seesaw)):
        assert tensor(row).prod().item() == -3
        assert tensor(np.array(row) ** 9, pyops.float64).prod().item() == (-3) ** 9
        assert tensor([*row, 1j], pyops.complex64).prod().item() == -3j


def test_products_that_really_leave_the_range(tensor):
    rows = [[1e30] * 3, [-1e-30] * 3, [math.inf, 2, -1], [math.inf, 0, 1], [2.0**-74, 2.0**-75, 1]]
    np.testing.assert_equal(
        tensor(rows).prod(1).tolist(), [math.inf, -0.0, -math.inf, math.nan, 2.0**-149]
    )


def test_the_gradient_of_a_product(tensor):
    for row in ([2.0**100] * 12 + [3.0] + [2.0**-100] * 12, [0.0] + [2.0] * 100 + [0.5] * 1200):
        x = tensor(row, requires_grad=True)
        x.prod().backward()
        others = (math.prod(map(Fraction, row[:k] + row[k + 1 :])) for k in (0, 12, len(row) - 1))
        assert x.grad[[0, 12, -1]].tolist() == [float(each) for each in others]
    x = tensor([10.0] * 400 + [0.0, 0.0], requires_grad=True)
    x.prod().backward()
    assert not x.grad.any()


@pytest.mark.parametrize("factor", [2.0**100, 2.0**-100])
def test_a_running_product_comes_back(tensor, factor):
    row = [factor, factor, 3, 1 / factor, 1 / factor]
    x = tensor(row, requires_grad=True)
    y = x.cumprod(0)
    assert y[3:].tolist() == [3 * factor, 3]
    y[-1].backward()
    assert x.grad.tolist() == [3 / each for each in row]
    assert tensor(row, pyops.complex64).cumprod(0)[-1].item() == 3


@pytest.mark.parametrize("length", LENGTHS)
def test_a_state_of_zero_stays_zero_under_large_gains(tensor, ops, length):
    gain, drive = tensor([2.0**40] * length), tensor([0] * (length - 2) + [1, 0])
    want = [0] * (length - 2) + [1, 2.0**40]
    assert ops.states(gain, drive, 0).tolist() == want
    assert ops.states_backwards(gain, drive.flip(0), 0).tolist() == want[::-1]
    assert ops.last_state(gain, drive, 0).item() == want[-1]
    ops.states(gain, drive.requires_grad_(), 0)[1].backward()
    assert drive.grad.tolist() == want[::-1]


def standardized(x, axes, centred=True):
    gap = x - x.mean(axes, keepdims=True) * centred
    return gap / np.sqrt((gap * gap).mean(axes, keepdims=True))


NORMS = {
    "layer": (lambda x: F.layer_norm(x, x.shape[2:]), lambda x: standardized(x, 2)),
    "rms": (lambda x: F.rms_norm(x, x.shape[2:]), lambda x: standardized(x, 2, False)),
    "group": (lambda x: F.group_norm(x, 1), lambda x: standardized(x, (1, 2))),
    "batch": (lambda x: F.batch_norm(x, None, None, training=True),
              lambda x: standardized(x, (0, 2))),
    "unit": (lambda x: F.normalize(x, dim=2), lambda x: x / np.linalg.norm(x, 2, 2, True)),
}  # fmt: skip


@pytest.mark.parametrize("name", NORMS)
@pytest.mark.parametrize("length", [5, 300])
@pytest.mark.parametrize(
    ("dtype", "scale"),
    [(pyops.float32, 1e15), (pyops.float32, 1e20), (pyops.float32, 1e36), (pyops.float64, 1e300)],
)
def test_norms_do_not_depend_on_the_scale(tensor, name, length, dtype, scale):
    ours, reference = NORMS[name]
    rng = np.random.default_rng(length)
    values, weights, direction = rng.standard_normal((3, 6, 3, length))
    values += 2
    x = tensor(values * scale, dtype, requires_grad=True)
    y = ours(x)
    close(y, reference(values))
    (slope,) = pyops.autograd.grad(y, x, tensor(weights * scale**0.5, dtype))
    above, below = ((reference(values + h * direction) * weights).sum() for h in (1e-6, -1e-6))
    along = (np.array(slope.tolist()) * scale**0.5 * direction).sum()
    assert along == pytest.approx((above - below) / 2e-6, 1e-3)


def test_only_the_rows_that_overflow_are_rescaled(tensor):
    x = tensor([[-3e38, 3e38], [-1e-3, 1e-3], [3e38, 3e38]], requires_grad=True)
    y = F.layer_norm(x, (2,), eps=3e-6)
    close(y, [[-1, 1], [-0.5, 0.5], [0, 0]])
    y[2, 0].backward()
    close(x.grad[2], np.array([0.5, -0.5]) / math.sqrt(3e-6))


def test_normalize_in_float16(tensor):
    x = tensor([[60000, 60000, 0, 60000, 60000], [0] * 5], pyops.float16)
    assert F.normalize(x).tolist() == [[0.5, 0.5, 0, 0.5, 0.5], [0] * 5]


@pytest.mark.parametrize("p", [2, 3, 50])
@pytest.mark.parametrize("scale", [1e-25, 1e20, 1e37])
@pytest.mark.parametrize("others", [2, 40])
def test_distances(tensor, p, scale, others):
    a, b = np.split(np.random.default_rng(0).standard_normal((35 + others, 3)), [35])
    b[0] = a[0]
    x = tensor(a * scale, requires_grad=True)
    distances, want = pyops.cdist(x, tensor(b * scale), p), scipy.spatial.distance.cdist
    close(distances.double() / scale, want(a, b, "minkowski", p=p))
    distances[:, 1].sum().backward()
    gaps, lengths = a - b[1], want(a, b[1:2], "minkowski", p=p)
    close(x.grad, np.sign(gaps) * (np.abs(gaps) / lengths) ** (p - 1), 1e-3)


@pytest.mark.parametrize("n", [3, -(10**4), 10**4, 2**31])
def test_scalar_integers_do_not_wrap_into_floats(tensor, ops, n):
    x = tensor([1.0], pyops.float64, requires_grad=True)
    results = ops.powers(x, n)
    want = [n**5, n**5 - n, n**2 + 2**70, int(n**5 > n), 1]
    assert [each.item() for each in results] == pytest.approx(want, 1e-12)
    for records in (False, True):
        (slope,) = pyops.autograd.grad(results[0], x, retain_graph=True, create_graph=records)
        assert slope.item() == pytest.approx(n**5, 1e-12)


@pytest.mark.parametrize(
    ("name", "at", "slope"),
    [("swish", -100, 0), ("mish", 100, 1), ("gumbel", 100, 0), ("soliton", -100, 0),
     ("window", 100, 0), ("quartic", 100, 0), ("logistic", -200, 0), ("hill", 1e-25, 0),
     ("flat top", 1e19, 0), ("angle", 200, 0)],
)  # fmt: skip
def test_a_derived_gradient_survives_an_overflow(tensor, ops, name, at, slope):
    x = tensor([at], requires_grad=True)
    assert pyops.autograd.grad(ops.saturating(x, name), x)[0].item() == slope
    (first,) = pyops.autograd.grad(ops.saturating(x, name), x, create_graph=True)
    assert first.item() == slope and pyops.autograd.grad(first, x)[0].item() == 0


def test_a_sum_that_overflows_under_a_quotient(tensor, ops):
    x = tensor([[100.0, 1.0], [0.0, 0.0]], requires_grad=True)
    ops.inverse_total(x).sum().backward()
    assert x.grad.tolist() == [[0, 0], [-0.25, -0.25]]


def test_a_pole_is_not_taken_for_an_overflow(tensor, ops):
    """This is x / (x + exp(x)), whose slope at the pole of its parts is 1, and not 0."""
    x = tensor([-0.0], requires_grad=True)
    y = ops.saturating(x, "pole")
    assert y.item() == 0 and pyops.autograd.grad(y, x)[0].isnan()


COMPARISONS = [operator.lt, operator.le, operator.eq, operator.ne, operator.ge, operator.truediv]


@pytest.mark.parametrize("dtype", [pyops.int8, pyops.uint8, pyops.int32, pyops.uint64], ids=str)
def test_a_zero_dim_integer_is_not_wrapped(tensor, device, dtype):
    values = [0, 44, 100]
    x = tensor(values, dtype)
    for number, place in itertools.product([300, -212, 2**32 + 44], {"cpu", device}):
        other = pyops.tensor(number, device=place)
        for compare in COMPARISONS[: 5 if dtype is pyops.uint64 else 6]:
            assert compare(x, other).tolist() == pytest.approx([compare(v, number) for v in values])
        limits = pyops.iinfo(dtype)
        for function in (pyops.add, pyops.minimum, pyops.floor_divide, pyops.clamp_max):
            if limits.min <= number <= limits.max:
                assert function(x, other).dtype is dtype
                continue
            with pytest.raises(OverflowError, match=f"{number} does not fit"):
                function(x, other)


def test_each_example_of_a_batch_is_a_zero_dim_integer(tensor):
    x, bounds = tensor([100], pyops.int8), tensor([50, 200], pyops.int64)
    assert pyops.vmap(lambda bound: x < bound)(bounds).tolist() == [[False], [True]]
    with pytest.raises(OverflowError, match="200 does not fit in int8"):
        pyops.vmap(lambda bound: x.minimum(bound))(bounds)


def _assigned(x, index, value):
    x[index] = value
    return x


FILLS = {
    "fill_": lambda x, value: x.fill_(value),
    "masked_fill": lambda x, value: x.masked_fill(x == 1, value),
    "index_fill": lambda x, value: x.index_fill(0, x.long() - 1, value),
    "an element": lambda x, value: _assigned(x, 0, value),
    "a mask": lambda x, value: _assigned(x, x == 1, value),
    "kron": pyops.kron,
}


@pytest.mark.parametrize("name", FILLS)
@pytest.mark.parametrize("dtype", [pyops.int8, pyops.uint8, pyops.int32], ids=str)
def test_a_zero_dim_integer_is_not_wrapped_on_its_way_into_a_tensor(tensor, dtype, name):
    limits = pyops.iinfo(dtype)
    for number in (limits.min, limits.max):
        assert FILLS[name](tensor([1], dtype), tensor(number, pyops.int64)).tolist() == [number]
    for number in (limits.min - 1, limits.max + 1):
        x = tensor([1], dtype)
        with pytest.raises(OverflowError, match=f"{number} does not fit"):
            FILLS[name](x, tensor(number, pyops.int64))
        assert x.tolist() == [1]


def test_correlations_of_rows_whose_covariances_leave_the_range(tensor):
    scales = np.array([[1e20], [1e-25], [1], [3e37]])
    rows = (np.random.default_rng(0).normal(size=(4, 9)) * scales).astype(np.float32)
    want = np.corrcoef(rows.astype(np.float64))
    np.testing.assert_allclose(pyops.corrcoef(tensor(rows)).tolist(), want, atol=1e-6)
