"""The random operators follow their distributions, and repeat themselves from a state."""

import collections
import copy
import itertools
import math
import pickle

import numpy as np
import pytest
import scipy.stats

import pyops
from operators.arrays import FLOATING, INTEGRAL

N = 100_003
SIGNIFICANCE = 1e-3

DRAWS = {
    "rand_like": lambda g: pyops.rand_like(pyops.empty(N), generator=g),
    "randn_like": lambda g: pyops.randn_like(pyops.empty(N), generator=g),
    "randint": lambda g: pyops.randint(3 << 30, (N,), generator=g),
    "randint_like": lambda g: pyops.randint_like(pyops.empty(N), -5, 5, generator=g),
    "randperm": lambda g: pyops.randperm(N, generator=g),
    "normal": lambda g: pyops.normal(pyops.zeros(N), 2.0, generator=g),
    "bernoulli": lambda g: pyops.full((N,), 0.3).bernoulli(generator=g),
    "multinomial": lambda g: pyops.ones(700, 100).multinomial(9, generator=g),
    "uniform_": lambda g: pyops.empty(N).uniform_(2, 3, generator=g),
    "normal_": lambda g: pyops.empty(N).normal_(generator=g),
    "exponential_": lambda g: pyops.empty(N).exponential_(generator=g),
    "bernoulli_": lambda g: pyops.empty(N).bernoulli_(generator=g),
    "random_": lambda g: pyops.empty(N).random_(generator=g),
}


@pytest.fixture(autouse=True)
def seeded():
    pyops.manual_seed(0)


def assert_follows(tensor, law):
    assert scipy.stats.kstest(tensor.double().numpy().ravel(), law.cdf).pvalue > SIGNIFICANCE


def assert_frequencies(outcomes, chances):
    counts = collections.Counter(outcomes)
    assert counts.keys() <= chances.keys()
    expected = [chance * counts.total() for chance in chances.values()]
    assert scipy.stats.chisquare([counts[key] for key in chances], expected).pvalue > SIGNIFICANCE


def evenly(outcomes):
    outcomes = list(outcomes)
    return dict.fromkeys(outcomes, 1 / len(outcomes))


def philox(counter, key):
    """Philox4x32-10, as its paper defines it."""
    (x0, x1, x2, x3), (k0, k1) = counter, key
    for _ in range(10):
        (high0, low0), (high1, low1) = (
            divmod(x0 * 0xD2511F53, 2**32),
            divmod(x2 * 0xCD9E8D57, 2**32),
        )
        x0, x1, x2, x3 = high1 ^ x1 ^ k0, low1, high0 ^ x3 ^ k1, low0
        k0, k1 = (k0 + 0x9E3779B9) % 2**32, (k1 + 0xBB67AE85) % 2**32
    return x0, x1, x2, x3


def test_the_words_are_those_of_philox():
    assert philox((0, 0, 0, 0), (0, 0)) == (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)
    generator = pyops.Generator().manual_seed(0xFEDCBA98_76543210)
    for stream in range(2):
        words = pyops.randint(2**32, (2, 4, 64), generator=generator).transpose(1, 2).reshape(-1, 4)
        want = [list(philox((i, 0, stream, 0), (0x76543210, 0xFEDCBA98))) for i in range(128)]
        assert words.tolist() == want


@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_a_state_decides_the_values_at_any_thread_count(draw):
    generator, threads = pyops.Generator().manual_seed(5), pyops.get_num_threads()
    untouched, state = pyops.get_rng_state().tolist(), generator.get_state()
    first = draw(generator).numpy()
    assert (draw(generator).numpy() != first).any()
    try:
        for count in (1, 3):
            pyops.set_num_threads(count)
            np.testing.assert_array_equal(draw(generator.set_state(state)), first)
    finally:
        pyops.set_num_threads(threads)
    assert pyops.get_rng_state().tolist() == untouched
    pyops.set_rng_state(state)
    np.testing.assert_array_equal(draw(None), first)


@pytest.mark.parametrize(
    "duplicate",
    [
        copy.copy,
        copy.deepcopy,
        pyops.Generator.clone_state,
        lambda g: pickle.loads(pickle.dumps(g)),
    ],
)
def test_a_copy_of_a_generator_goes_on_independently(duplicate):
    generator = pyops.Generator("cpu").manual_seed(-1)
    pyops.rand(1, generator=generator)
    other = duplicate(generator)
    assert pyops.rand(9, generator=other).tolist() == pyops.rand(9, generator=generator).tolist()
    assert (other.initial_seed(), other.device) == (2**64 - 1, pyops.device("cpu"))


def test_seed_reports_what_it_chose():
    chosen = pyops.seed()
    first = pyops.rand(4).tolist()
    assert pyops.initial_seed() == chosen != pyops.seed()
    pyops.manual_seed(chosen)
    assert pyops.rand(4).tolist() == first


@pytest.mark.parametrize("dtype", [pyops.float32, pyops.float64], ids=str)
def test_continuous_distributions(dtype):
    x = pyops.empty(N, dtype=dtype)
    assert_follows(pyops.rand_like(x), scipy.stats.uniform())
    assert_follows(pyops.randn_like(x), scipy.stats.norm())
    assert_follows(x.uniform_(-3, 5), scipy.stats.uniform(-3, 8))
    assert_follows(x.normal_(2, 0.5), scipy.stats.norm(2, 0.5))
    assert_follows(x.exponential_(4), scipy.stats.expon(scale=0.25))
    assert_follows(pyops.normal(1, 3, (N,), dtype=dtype), scipy.stats.norm(1, 3))
    mean, std = pyops.arange(300, dtype=dtype), pyops.arange(1, 301, dtype=dtype)[:, None]
    assert_follows((pyops.normal(mean, std) - mean) / std, scipy.stats.norm())


def test_normal_pairs_are_independent():
    """Each batch of 256 holds the cosines of its pairs, and then their sines."""
    x, y = pyops.randn(1000, 2, 128).unbind(1)
    assert_follows(x * x + y * y, scipy.stats.chi2(2))
    assert_follows(pyops.atan2(y, x), scipy.stats.uniform(-math.pi, 2 * math.pi))


def test_complex_tensors_are_filled_in_both_parts():
    z = pyops.empty(N, dtype=pyops.complex64)
    for fill, law in [
        (lambda: z.uniform_(1, 3), scipy.stats.uniform(1, 2)),
        (lambda: z.normal_(1, 2), scipy.stats.norm(1, math.sqrt(2))),
    ]:
        fill()
        assert_follows(z.real, law)
        assert_follows(z.imag, law)


@pytest.mark.parametrize("name", FLOATING)
def test_uniform_never_rounds_up_to_its_end(name):
    dtype = getattr(pyops, name)
    step = pyops.finfo(dtype).eps
    values = pyops.empty(N, dtype=dtype).uniform_(1, 1 + 4 * step).double()
    assert_frequencies(((values - 1) / step).tolist(), evenly(range(4)))


@pytest.mark.parametrize("count", [1 << 32, 3 << 30, (1 << 32) + 1, 3 << 61, 3 << 62, 1 << 64])
def test_integers_have_no_bias_where_a_remainder_or_a_product_would(count):
    values = pyops.randint(-(2**63), count - 2**63, (N,)).tolist()
    cells = [((value + 2**63) * 3 // count, value % 3) for value in values]
    assert_frequencies(cells, evenly(itertools.product(range(3), repeat=2)))


@pytest.mark.parametrize("name", INTEGRAL)
def test_integers_reach_both_ends_of_a_dtype(name):
    dtype, info = getattr(pyops, name), np.iinfo(name)
    for low in (int(info.min), int(info.max) - 4):
        values = pyops.randint(low, low + 5, (1000,), dtype=dtype)
        assert values.dtype is dtype
        assert_frequencies(values.tolist(), evenly(range(low, low + 5)))


@pytest.mark.parametrize(("name", "last"), [("bool", 1), ("int8", 127), ("bfloat16", 256)])
def test_random_covers_what_the_dtype_holds(name, last):
    x = pyops.empty(N, dtype=getattr(pyops, name))
    assert_frequencies(x.random_().tolist(), evenly(range(last + 1)))


def test_every_permutation_is_as_likely():
    orders = [tuple(pyops.randperm(4).tolist()) for _ in range(2400)]
    assert_frequencies(orders, evenly(itertools.permutations(range(4))))
    for n in (0, 1, 63, 64, 65, N):
        assert sorted(pyops.randperm(n, dtype=pyops.int32).tolist()) == list(range(n))


@pytest.mark.parametrize("p", [1e-4, 0.3, 0.9999])
def test_bernoulli(p):
    x = pyops.full((1_000_000,), p)
    for ones in (x.bernoulli(), x.bernoulli(p), x.bool().bernoulli_(p), x.char().bernoulli_(x[:1])):
        assert scipy.stats.binomtest(int(ones.sum()), len(x), p).pvalue > SIGNIFICANCE
    assert pyops.tensor([0.0, 1.0]).expand(N, 2).bernoulli().sum(0).tolist() == [0, N]


@pytest.mark.parametrize("scale", [1, 4e307, 1e-322])
def test_multinomial_with_replacement(scale):
    weights = pyops.tensor([0, 1, 4, 0, 3, 2, 0], dtype=pyops.float64) * scale
    picks = pyops.multinomial(weights, N, replacement=True)
    assert_frequencies(picks.tolist(), {1: 0.1, 2: 0.4, 4: 0.3, 5: 0.2})


def test_multinomial_without_replacement():
    p = {0: 0.5, 2: 0.3, 4: 0.2}
    picks = pyops.tensor([5.0, 0, 3, 0, 2]).expand(20_000, 5).multinomial(5)
    orders = itertools.permutations(p)
    chances = {(a, b, c, 1, 3): p[a] * p[b] / (1 - p[a]) for a, b, c in orders}
    assert_frequencies(map(tuple, picks.tolist()), chances)


def test_a_sample_passes_no_gradient():
    mean, std = (pyops.full((3,), 0.5, requires_grad=True) for _ in range(2))
    total = pyops.normal(mean, std) + pyops.bernoulli(std) + (mean * 2).uniform_()
    assert [g.tolist() for g in pyops.autograd.grad(total.sum(), (mean, std))] == [[0] * 3] * 2


def test_like_functions_keep_the_order_of_dimensions():
    model = pyops.empty(3, 4).t()
    for like in (pyops.rand_like, pyops.randn_like, lambda x, **k: pyops.randint_like(x, 9, **k)):
        assert like(model).stride() == (1, 4)
        assert like(model, memory_format=pyops.contiguous_format).stride() == (3, 1)


def test_meta_tensors_get_shapes_and_use_no_numbers():
    x, state = pyops.empty(1 << 20, 1 << 20, device="meta"), pyops.get_rng_state().tolist()
    same = [pyops.rand_like(x), pyops.randint_like(x, 3), pyops.normal(x, x), x.bernoulli()]
    same += [x.uniform_(), x.normal_(), x.exponential_(), x.random_(), x.bernoulli_(x)]
    assert all(each.is_meta and each.shape == x.shape for each in same)
    assert x.multinomial(2).shape == (1 << 20, 2)
    assert pyops.randperm(1 << 40, device="meta").shape == (1 << 40,)
    assert pyops.get_rng_state().tolist() == state


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x.uniform_(2, 1), "not a range"),
        (lambda x: x.uniform_(0, math.nan), "not a range"),
        (lambda x: x.half().uniform_(0, 1e5), "not a range"),
        (lambda x: x.long().uniform_(), "int64"),
        (lambda x: x.expand(2, 3).normal_(), "overlap"),
        (lambda x: x.requires_grad_().normal_(), "leaf"),
        (lambda x: x.normal_(0, -1), "negative"),
        (lambda x: pyops.normal(x, -x), "negative"),
        (lambda x: pyops.normal(x, pyops.ones(2)), "broadcast"),
        (lambda x: x.exponential_(0), "positive"),
        (lambda x: (x * 2).bernoulli(), "between 0 and 1"),
        (lambda x: x.bernoulli_(math.nan), "between 0 and 1"),
        (lambda x: x.bernoulli_(x.long()), "floating"),
        (lambda x: pyops.randint(3, 3, (1,)), "no integer"),
        (lambda x: pyops.randint(3, (-1,)), "negative"),
        (lambda x: pyops.randint(3, (1,), dtype=pyops.complex64), "complex64"),
        (lambda x: pyops.randperm(-1), "negative"),
        (lambda x: x.multinomial(4), "without replacement"),
        (lambda x: (-x).multinomial(1), "negative"),
        (lambda x: (x * math.inf).multinomial(1), "infinite"),
        (lambda x: (x * 0).multinomial(1), "no positive weight"),
        (lambda x: x[:0].multinomial(1, True), "no positive weight"),
        (lambda x: pyops.Generator("meta"), "meta"),
        (lambda x: pyops.set_rng_state(x.byte()), "shape"),
        (lambda x: pyops.set_rng_state(pyops.full((16,), 255).byte()), "not the state"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(RuntimeError, match=message):
        call(pyops.ones(3))


@pytest.mark.parametrize("name", ["uniform_", "normal_"])
def test_filling_needs_one_temporary(name):
    x = pyops.empty(1 << 20)
    pyops.empty_cache()
    getattr(x, name)()
    assert pyops.memory_cached() < 1.5 * x.nbytes
