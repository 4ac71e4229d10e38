"""Random numbers on a GPU, against the CPU's and against their distributions."""

import collections
import itertools
import math

import numpy as np
import pytest
import scipy.stats
from cpu_twins import without_waiting

import pyops
from pyops.cuda._natives import kernel

UNLIKELY = 1e-4  # the seeds are fixed, so a test that passes once always does


def assert_same_bits(found, wanted):
    assert found.is_cuda and found.dtype is wanted.dtype and found.shape == wanted.shape
    found, wanted = found.cpu().numpy(), wanted.numpy()
    np.testing.assert_array_equal(found, wanted)
    assert (np.signbit(found) == np.signbit(wanted))[found == found].all()


def agree(function, *tensors):
    assert_same_bits(function(*(each.cuda() for each in tensors)), function(*tensors))


def assert_even(samples, kinds):
    counts = collections.Counter(samples)
    assert set(counts) == set(kinds)
    assert scipy.stats.chisquare(list(counts.values())).pvalue > UNLIKELY


@pytest.mark.parametrize("normal", [False, True])
@pytest.mark.parametrize(
    ("dtype", "bits"), [(pyops.float32, 24), (pyops.float32, 8), (pyops.float64, 53)]
)
def test_uniform_and_normal_numbers_are_the_cpus(dtype, bits, normal):
    for size in [(), (0, 2), (63,), (129,), (256,), (71, 73)]:
        request = size, -0x123456789ABCDEF, 2**40 + 3, bits, normal, dtype
        assert_same_bits(pyops._random(*request, "cuda"), pyops._random(*request))


@pytest.mark.parametrize("bits", [0, -1, 25])
def test_too_many_bits(bits):
    with pytest.raises(RuntimeError, match="bits exceeds"):
        pyops._random((3,), 1, 2, bits, False, pyops.float32, "cuda")


def test_gamma_samples_and_their_drift_are_the_cpus():
    generator = np.random.default_rng(0)
    special = [0, -1, math.inf, math.nan, 1, 5e-324, 1e308]
    a = pyops.tensor(np.array([*special, *np.exp(3 * generator.normal(size=2993))])).view(50, 60)
    agree(lambda a: pyops.manual_seed(1) and pyops._draw_log_gamma(a.T), a)
    agree(lambda a, y: pyops._log_gamma_drift(a.T, y), a, pyops._draw_log_gamma(a.T))


def integers(n, low, last, stream=2):
    return pyops._random_integers((n,), 1, stream, low, last, pyops.int64, "cuda").tolist()


def test_integers_are_even_and_repeatable():
    drawn = integers(6000, -3, 6)
    assert_even(drawn, range(-3, 4))
    assert drawn == integers(6000, -3, 6) != integers(6000, -3, 6, stream=3)
    assert integers(3, 9, 0) == [9, 9, 9]
    assert_even([each >> 62 for each in integers(4000, 0, -1)], range(-2, 2))


@pytest.mark.parametrize("last", [6, 3 * 2**30, 2**32 - 1, 2**32, 3 * 2**62 - 2**64, -1])
def test_integers_are_those_of_the_cpu(last):
    """Across runs, and with a quarter of the words rejected."""
    on_cpu = pyops._random_integers((17000,), 1, 2, 5, last, pyops.int64)
    assert integers(17000, 5, last) == on_cpu.tolist()


def test_integers_reject_the_surplus_words():
    """Without that, half of these would be multiples of 3."""
    drawn = [each % 2**64 for each in integers(6000, 0, 3 * 2**62 - 1 - 2**64)]
    assert_even([(each % 3, each >> 62) for each in drawn], itertools.product(range(3), repeat=2))


def permutation(n, stream):
    return pyops._random_permutation(n, 1, stream, pyops.int64, "cuda").tolist()


@pytest.mark.parametrize("n", [0, 1, 2, 5000])
def test_a_permutation_has_each_number_once(n):
    order = permutation(n, 0)
    assert sorted(order) == list(range(n)) and order == permutation(n, 0)


def test_permutations_are_even():
    assert_even([tuple(permutation(3, k)) for k in range(300)], itertools.permutations(range(3)))


def test_equal_keys_are_shuffled_evenly():
    order = pyops.arange(6000, device="cuda")
    kernel("shuffle_ties", "test")(6000, keys=order // 3, order=order, seed=1, stream=2)
    runs = order.cpu().numpy().reshape(-1, 3) - np.arange(0, 6000, 3)[:, None]
    assert_even(map(tuple, runs.tolist()), itertools.permutations(range(3)))


@pytest.mark.parametrize("replacement", [False, True])
@pytest.mark.parametrize(
    ("dtype", "n", "scale"),
    [
        (pyops.float32, 1, 1),
        (pyops.float32, 11, 1e-42),
        (pyops.float32, 1500, 1),
        (pyops.float16, 16, 1),
        (pyops.float64, 37, 1e308),
    ],
)
def test_choices_are_the_cpus(dtype, n, scale, replacement):
    generator = np.random.default_rng(n)
    weights = generator.random((n, 3)) * (generator.random((n, 3)) < 0.6)
    weights[-1] = 1
    noise = generator.random((2, 1, min(n, 40)))
    noise[0, 0, 0] = 0
    tensors = pyops.tensor(weights * scale).to(dtype), pyops.tensor(noise)
    agree(lambda weights, noise: pyops._weighted_choice(weights.T, noise, replacement), *tensors)


def test_noise_out_of_range_stays_in_the_row():
    weights, noise = pyops.tensor([0.0, 1, 0, 2, 0]), [math.nan, -1, 2, math.inf, math.nan]
    agree(lambda *both: pyops._weighted_choice(*both, False), weights, pyops.tensor(noise).double())


def test_many_choices_without_replacement():
    weights = pyops.zeros(300)
    weights[[5, 100, 299]] = pyops.tensor([1.0, 2, 5])
    noise = pyops.tensor(np.random.default_rng(0).random((200, 290)))
    chosen = pyops._weighted_choice(weights.cuda(), noise.cuda(), False).cpu().numpy()
    assert (chosen[:, 3:] == np.flatnonzero(weights.numpy() == 0)[:287]).all()
    counts = collections.Counter(map(tuple, chosen[:, :3].tolist()))
    orders, w = list(itertools.permutations([5, 100, 299])), weights.tolist()
    expected = [200 * w[a] / 8 * w[b] / (8 - w[a]) for a, b, _ in orders]
    assert scipy.stats.chisquare([counts[order] for order in orders], expected).pvalue > UNLIKELY


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([1, -1, 1], "negative, infinite or NaN"),
        ([1, math.inf, 1], "negative, infinite or NaN"),
        ([1, math.nan, 1], "negative, infinite or NaN"),
        ([0, 0, 0], "no positive weight"),
        ([], "no positive weight"),
        ([1], "1 weights cannot give 2 samples"),
    ],
)
def test_weights_that_are_refused(row, message):
    weights = pyops.tensor(row, dtype=pyops.float32, device="cuda")
    with pytest.raises(RuntimeError, match=message):
        pyops._weighted_choice(weights, weights.new_zeros(2, dtype=pyops.float64), False).cpu()


@pytest.mark.parametrize(
    ("start", "end", "dtype"),
    [
        (-0.3, 7.1, pyops.float32),
        (-1.7e308, 1.7e308, pyops.float64),
        (2**63 - 1, -(2**63), pyops.int64),
        (-7, 3, pyops.int64),
        (2**64 - 1, 5, pyops.uint64),
    ],
)
def test_linspace(start, end, dtype):
    for steps in (0, 1, 2, 3, 300, 301):
        request = start, end, steps, dtype
        assert_same_bits(pyops._linspace(*request, "cuda"), pyops._linspace(*request))


def test_sampling_does_not_synchronise(driver):
    with without_waiting(driver):
        pyops.randn(5, device="cuda")
        pyops.randint(7, (5,), device="cuda")
        pyops.randperm(5, device="cuda")
        pyops.rand(5, device="cuda").multinomial(2)
