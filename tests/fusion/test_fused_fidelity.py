"""Fusing changes no answer. The reference is the same function unfused, in NumPy or pyops."""

import ml_dtypes
import numpy as np
import pytest
import scipy.special

import pyops
from generator.miniature import normal

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
SPECIAL = np.array([-np.inf, -2.5, -1, -0.0, 0, 0.5, 1, 3, np.inf, np.nan])


def assert_same(got, want):
    """In type, dtype and every element."""
    if isinstance(want, tuple):
        for pair in zip(got, want, strict=True):
            assert_same(*pair)
        return
    assert (type(got), got.dtype) == (type(want), want.dtype)
    np.testing.assert_equal(got.tolist(), want.tolist())


def assert_unchanged(function, *arguments):
    assert_same(pyops.fuse(function)(*arguments), function(*arguments))


def cancelling(x, y):
    """Every result shows how an earlier step was rounded."""
    product = x * y
    return (product + 100) - 100, product * 300 / 300, (x * 0.1 - x / 10) * y, product == 0.1


@pytest.mark.parametrize("half", ["float16", "bfloat16"])
def test_each_step_of_a_half_type_is_rounded(half):
    scale = np.geomspace(1e-4, 300, 500)
    x, y = (pyops.tensor(normal(500, seed=k) * scale).to(getattr(pyops, half)) for k in (0, 1))
    assert_unchanged(cancelling, x, y)
    assert_unchanged(cancelling, x.numpy().astype("float16"), y.numpy().astype("float16"))


@pytest.mark.parametrize("half", [np.float16, ml_dtypes.bfloat16])
def test_rounding_at_and_around_every_tie(half):
    halves = np.arange(1 << 16, dtype="u2").view(half).astype("f4")
    with np.errstate(all="ignore"):
        ties = np.append(halves[:-1] / 2 + halves[1:] / 2, np.float32([65520, 3e38, 3.4e38]))
        x = np.stack([ties, np.nextafter(ties, -np.inf), np.nextafter(ties, np.inf)])
        x = np.append(x, halves)
        want = x.astype(half).astype("f4")
    got = pyops.fuse(lambda x: x.astype(half).astype("f4"))(x)
    np.testing.assert_array_equal(got, want)
    assert (np.signbit(got) == np.signbit(want))[~np.isnan(want)].all()


def test_bfloat16_arrays():
    x = (100 * normal(50)).astype(ml_dtypes.bfloat16)
    assert_unchanged(lambda x: (x * x + x) - x * x, x)


@pytest.mark.parametrize("create_graph", [False, True])
def test_the_gradient_of_a_half_underflows_and_overflows_as_it_would(create_graph):
    def slopes(function):
        x = pyops.tensor([1.0, 2.0, 0.5], dtype=pyops.float16, requires_grad=True)
        gain = pyops.tensor([2**-14, 0.3, 2**9], dtype=pyops.float16)
        return pyops.autograd.grad(function(x, gain).sum(), x, create_graph=create_graph)[0]

    def scaled(x, gain):
        return x / gain * gain * gain

    assert slopes(scaled).tolist()[::2] == [0, np.inf]
    assert_same(slopes(pyops.fuse(scaled)), slopes(scaled))


def test_a_half_is_rounded_before_and_after_a_reduction():
    def centred(x):
        squares = x * x
        return squares - squares.sum(-1, keepdim=True) / 3

    for rows in (pyops.arange(45.0, 51).reshape(2, 3), pyops.arange(5.0, 105).reshape(2, 50) / 2):
        assert_unchanged(centred, rows.half())


def test_each_step_has_its_own_dtype():
    def mixed(single, double, count):
        tenths = (single * 10).floor() + (count * single) % 2
        return tenths * double, pyops.where(single > 0.7, 0.1, 0.3) * double, single.half() + double

    single, count = pyops.tensor([0.7, 0.9, 1.0]), pyops.tensor([3, 5, 2**24 + 1])
    assert_unchanged(mixed, single, pyops.full((3,), 1 / 3, dtype=pyops.float64), count)


@pytest.mark.parametrize("create_graph", [False, True])
def test_a_gradient_sees_the_steps_in_their_own_dtypes(create_graph):
    x = pyops.tensor([0.7, 0.9], requires_grad=True)
    y = pyops.ones(2, dtype=pyops.float64, requires_grad=True)
    result = pyops.fuse(lambda x, y: (x * 10).floor() * y * x)(x, y)
    slopes = pyops.autograd.grad(result.sum(), (x, y), create_graph=create_graph)
    assert slopes[0].tolist() == [7, 9]
    assert slopes[1].tolist() == (np.float32([0.7, 0.9]) * np.float64([7, 9])).tolist()


def test_casts_to_integers():
    x = pyops.tensor([-40.0, -0.26, 0.74, 40.0])
    assert_unchanged(lambda x: ((x * 3).to(pyops.int8) * 3, x.long() // 3), x)


@pytest.mark.parametrize(
    "function",
    [
        lambda n, x: (n / 1000, n + x, n * 0.1),
        lambda n, x: (x + np.float64(1.7e9), np.float32(3) * x, x * np.array(0.1)),
        lambda n, x: (n.astype("uint8") * np.int64(300), n.astype("int16") * x),
        lambda n, x: (np.where(x > 0, 0.1, 0.2), np.where(x > 0, n, x), np.equal(n, x)),
        lambda n, x: (np.sqrt(n.astype("uint8") // 4), np.clip(x, np.float64(0.2), 1)),
        lambda n, x: (n.astype("uint8").sum(), n.mean(), x.max()),
    ],
)
def test_arrays_promote_as_numpy_does(function):
    assert_unchanged(function, np.array([1700000000123, 64]), np.float32([0.1, -2]))


@pytest.mark.parametrize(
    "names",
    [
        "sign signbit rint floor abs reciprocal sqrt square",
        "maximum fmin heaviside copysign fmod remainder floor_divide equal",
    ],
)
def test_ufuncs_at_special_values(names):
    ufuncs = [getattr(np, name) for name in names.split()]
    grid = np.meshgrid(SPECIAL, SPECIAL)
    results = pyops.fuse(lambda *xs: [ufunc(*xs[: ufunc.nin]) for ufunc in ufuncs])(*grid)
    for ufunc, result in zip(ufuncs, results, strict=True):
        np.testing.assert_array_equal(result, ufunc(*grid[: ufunc.nin]), strict=True)


def test_the_ufuncs_of_scipy_that_are_known():
    def special(x):
        return scipy.special.erf(x) + scipy.special.expit(x) + scipy.special.xlogy(x, x)

    x = np.linspace(0, 2, 9)
    np.testing.assert_allclose(pyops.fuse(special)(x), special(x), 1e-15)


def test_arrays_keep_their_rules_beside_a_tensor():
    function = lambda tensor, times: (tensor + (times * 0.5) % 1, times * 0.5)  # noqa: E731
    assert_unchanged(function, pyops.ones(2), np.array([1700000001, 1700000060]))


def test_a_numpy_scalar_is_not_changed_in_place():
    def function(x):
        total = first = x.sum()
        total += 1
        return first, total

    assert_unchanged(function, np.ones(3))


def test_numpys_errors_are_raised_where_they_were_asked_for():
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        pyops.fuse(lambda x: 1 / x)(np.zeros(1))
    with pytest.raises(ValueError, match="negative"):
        pyops.fuse(lambda x: x**-1)(np.array([2]))
    assert_unchanged(lambda n: 2**n, np.array([0, 5]))
    with pytest.raises(ValueError, match="negative"):
        pyops.fuse(lambda n: 2**n)(np.array([1, -1]))


def test_an_array_is_read_when_it_is_used():
    scratch, step = np.empty(3), np.zeros(())

    def series(x):
        total = x * 0
        for k in (1, 2, 2, 3):
            scratch[1:], scratch[0], step[...] = k, -k, k % 2
            total = total * scratch + x * scratch + step
        scratch.fill(np.nan)
        return total

    assert_unchanged(series, np.array([1.0, 10, 100]))


def test_an_array_that_does_not_change_is_one_input():
    weight = np.array([1.0, np.nan])
    assert_unchanged(lambda x: sum((x + k) * weight for k in range(14)), np.ones(2))


def test_an_argument_of_a_subclass_keeps_its_own_arithmetic():
    class Modular(pyops.Tensor):
        def __mul__(self, other):
            return Modular(pyops.mul(self, other) % 7)

    matrix = np.array([[1.0, 2], [3, 4]]).view(np.matrix)
    for argument in (Modular(pyops.tensor([3.0, 5])), matrix, np.ma.array([2.0, 3], mask=[0, 1])):
        assert_unchanged(lambda x: x * x, argument)
    assert_unchanged(lambda x, scale: scale * x, pyops.ones(2), Modular(pyops.tensor(9.0)))


def test_a_tracer_has_the_class_and_the_attributes_of_its_tensor():
    def function(weight):
        result = weight * (weight.gain if isinstance(weight, pyops.nn.Parameter) else 0)
        weight.calls = getattr(weight, "calls", 0) + 1
        result.is_parameter = isinstance(result, pyops.nn.Parameter)
        return result

    weight, fused = pyops.nn.Parameter(pyops.ones(1)), pyops.fuse(function)
    weight.gain = 3
    results = [fused(weight), fused(weight)]
    assert [(each.item(), each.is_parameter) for each in results] == [(3, False)] * 2
    assert weight.calls == 2


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize(
    "function",
    [
        lambda a, b, c: (a * 2, a * b, b * (c > 0), c.detach() * a),
        lambda a, b, c: (a + b, (a + b).softmax(-1) * c, c.sum(-1, keepdim=True) + 0 * a.detach()),
    ],
)
def test_an_input_that_no_used_result_depends_on_gets_none(function, create_graph):
    inputs = [pyops.full((2, 3), value, requires_grad=True) for value in (1.0, 2.0, 3.0)]

    def reached(function, used):
        loss = sum(function(*inputs)[k].sum() for k in used)
        slopes = pyops.autograd.grad(loss, inputs, allow_unused=True, create_graph=create_graph)
        return [slope is not None for slope in slopes]

    for used in ([0], [1], [2], [0, 2], [-1]):
        assert reached(pyops.fuse(function), used) == reached(function, used)


def test_random_numbers_are_the_same():
    def noisy(x):
        return pyops.nn.functional.dropout(x, 0.25) + pyops.randn(x.shape)

    results = []
    for function in (noisy, pyops.fuse(noisy)):
        pyops.manual_seed(1)
        results.append(function(pyops.ones(5, 4).T))
    assert_same(*results)


@pytest.mark.parametrize("fuse", [lambda function: function, pyops.fuse])
@pytest.mark.parametrize("names", ["eq equal", "lt less", "ge greater_equal"])
def test_signed_and_unsigned_integers_are_compared_exactly(names, fuse):
    ours, ufunc = getattr(pyops, names.split()[0]), getattr(np, names.split()[1])
    unsigned = np.uint64([[0], [1], [2**53 + 1], [2**63], [2**64 - 1]])
    signed = np.int64([-(2**63), -1, 0, 1, 2**53, 2**53 + 1, 2**63 - 1])
    for pair in [
        (unsigned, signed),
        (signed, unsigned),
        (unsigned, np.int64(2**53)),
        (unsigned, np.array(-1)),
        (signed, np.uint64(2**63)),
    ]:
        assert_same(fuse(lambda x, y: ours(x, y))(*pair), ufunc(*pair))
        assert_same(fuse(lambda x, y: ufunc(x, y))(*pair), ufunc(*pair))


@pytest.mark.parametrize("dtype", ["i2", "u1", "f8"])
def test_rounding_to_decimals(dtype):
    x = np.array([4, 15, 25.25, 126.5]).astype(dtype)
    assert_unchanged(lambda x: (np.round(x, -1), x.round(1), np.round(x, decimals=-2)), x)


@pytest.mark.parametrize(
    "write",
    [
        lambda x, out: np.cumsum(x, 0, None, out),
        lambda x, out: np.round(x, 0, out),
        lambda x, out: x.take([2, 1, 0], 0, out),
        lambda x, out: np.nan_to_num(out, False),
    ],
)
def test_an_output_that_is_given_by_position_is_written_after_its_readers(write):
    def function(x):
        y = np.log(x)
        earlier = y + 1
        write(x, y)
        return earlier, y

    assert_unchanged(function, np.array([1.0, 0, 1]))


def test_a_scratch_buffer_may_be_an_output():
    scratch = np.empty(3)

    def function(x):
        doubled = np.add(x, 1, out=scratch) * 2
        scratch[:] = 5
        return doubled

    assert_unchanged(function, np.arange(3.0))


@pytest.mark.filterwarnings("ignore:you are shuffling")
@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState])
def test_a_shuffle_loses_no_row(make):
    rows = np.arange(8.0).reshape(4, 2)
    with pytest.raises(TypeError, match="asarray"):
        pyops.fuse(lambda x: make(0).shuffle(x))(rows)
    assert rows.ravel().tolist() == [*range(8)]
    expected = rows.copy()
    make(0).shuffle(expected)
    pyops.fuse(lambda x: make(0).shuffle(np.asarray(x)))(rows)
    assert_same(rows, expected)


def test_fortran_order_is_kept_where_numpy_keeps_it():
    def function(x):
        return tuple(y.ravel("K") for y in (np.pad(x, 1), np.concatenate([x, x]), x * 2 + 1))

    assert_unchanged(function, np.asfortranarray(np.arange(6.0).reshape(2, 3)))


def test_sums_of_halves_and_casts_out_of_range_are_numpys():
    halves = np.random.default_rng(0).random((300, 2)).astype(np.float16)
    assert_unchanged(lambda x: (np.cumsum(x * 2, 0), (x * 2).sum(0)), halves)
    assert_unchanged(lambda x: (x * 2).astype(np.int64), SPECIAL)


def test_an_input_may_change_before_the_backward_pass():
    weight = pyops.tensor([0.25, -1.0], requires_grad=True)
    hidden = weight * 1
    hidden += pyops.fuse(lambda x: (x * 2).tanh())(hidden)
    hidden.sum().backward()
    np.testing.assert_allclose(weight.grad, 1 + 2 / np.cosh([0.5, -2]) ** 2, rtol=1e-6)
