"""`rand()` and `randn()` in formulas."""

import numpy as np
import pytest
import scipy.stats

import pyops
from generator.interpreted import interpret
from generator.looping_operators import Operators
from generator.miniature import assert_close, double, normal
from pyops.testing._check_layouts import LAYOUTS
from pyops.testing._check_threads import thread_count
from pyops.testing._draws import threefry
from pyops.utils.checkpoint import checkpoint


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    return Operators(tmp_path_factory)


def seeded(function, *arguments):
    pyops.manual_seed(7)
    return function(*arguments)


def ones(*shape):
    return pyops.ones(shape, dtype=pyops.float64)


# Random123's, with the first word of each pair in the low half.
@pytest.mark.parametrize(
    ("counter", "key", "words"),
    [
        (0, 0, (0x9D1C5EC6, 0x8BD50731)),
        (2**64 - 1, 2**64 - 1, (0xFD36D048, 0x2D17272C)),
        (0x85A308D3_243F6A88, 0x03707344_13198A2E, (0xBA3E4725, 0xF27D669E)),
    ],
)
def test_known_answers_of_the_interpreter(counter, key, words):
    assert tuple(word.item() for word in threefry(key, np.array([counter], np.uint64))) == words


def test_every_form_draws_what_the_interpreter_does(ops):
    assert "formula        ok" in pyops.testing.check_operator(ops.noise)


def test_an_indexed_formula_draws_what_the_interpreter_does(ops):
    (subject,), x = pyops.testing.list_operators(ops.pack("walk")), normal(2, 5, 3)
    assert_close(subject.call({"self": double(x)})[0], interpret(subject, self=x)[0])


def test_distributions(ops):
    zeros = 0 * ones(100_000)
    draws = [each.numpy() for each in (*seeded(ops.noise, zeros), *ops.noise(zeros))]
    for values, name in zip(draws, ["uniform", "norm", "norm"] * 2, strict=True):
        assert scipy.stats.kstest(values, name).pvalue > 1e-3
    assert draws[0].min() >= 0 and draws[0].max() < 1 and len(np.unique(draws[0])) == 100_000
    # Between draws of a formula, between calls, and between neighbours. 0.015 is 4.7 deviations.
    correlations = np.corrcoef([*draws, np.roll(draws[0], 1), np.roll(draws[1], 1)])
    assert np.abs(correlations - np.eye(8)).max() < 0.015


def test_each_step_of_a_while_draws_again(ops):
    times = seeded(ops.waiting_time, ones(50_000) / 4).numpy()
    counts = np.bincount(times.astype(int).clip(max=16))[1:]
    shares = [*scipy.stats.geom.pmf(range(1, 16), 0.25), 0.75**15]
    assert scipy.stats.chisquare(counts, 50_000 * np.array(shares)).pvalue > 1e-3


def test_each_index_and_term_draws_again(ops):
    steps = np.diff(seeded(ops.walk, ones(3, 100, 100)).numpy(), axis=1)
    assert len(np.unique(steps)) == steps.size
    assert scipy.stats.kstest(steps.ravel(), "norm").pvalue > 1e-3


@pytest.mark.parametrize("name", ["thinned", "jittered", "walk"])
def test_threads_and_layouts_change_no_number(ops, name):
    values, others = np.tile(normal(31, 67), (40, 1, 1)), {"thinned": [0.5], "jittered": [1]}
    runs = []
    for threads, layout in [(1, np.copy), *((3, each) for each in LAYOUTS.values())]:
        with thread_count(threads):
            x = pyops.from_numpy(layout(values))
            runs.append(seeded(getattr(ops, name), x, *others.get(name, ())).numpy())
    for run in runs[1:]:
        np.testing.assert_allclose(run, runs[0], rtol=0, atol=1e-12)


def test_gradients_draw_the_same_again(ops):
    values = normal(50, 1)
    x = double(values, True)
    # In a row of one element it is x sin(x + n), from which two other x give sin(n) and cos(n).
    sine = seeded(ops.jittered, ones(50, 1) * 1e-200).numpy() * 1e200
    cosine = seeded(ops.jittered, ones(50, 1) * np.pi / 2).numpy() / (np.pi / 2)
    sin = np.sin(values) * cosine + np.cos(values) * sine
    cos = np.cos(values) * cosine - np.sin(values) * sine
    result = seeded(ops.jittered, x)
    pyops.manual_seed(8)
    (first,) = pyops.autograd.grad(result.sum(), x, create_graph=True)
    assert_close(first, sin + values * cos)
    assert_close(pyops.autograd.grad(first.sum(), x)[0], 2 * cos - values * sin)


def test_a_generator_of_its_own(ops):
    x, generator = ones(200), pyops.Generator().manual_seed(7)
    before = pyops.get_rng_state()
    first, second = ops.thinned(x, 0.5, generator), ops.thinned(x, 0.5, generator)
    assert pyops.get_rng_state().equal(before) and not first.equal(second)
    assert first.equal(seeded(ops.thinned, x, 0.5)) and second.equal(ops.thinned(x, 0.5))


def test_vmap(ops):
    def mapped(randomness):
        slope = pyops.func.grad_and_value(lambda x: ops.thinned(x, 0.5).sum())
        return seeded(pyops.vmap(slope, randomness=randomness), ones(3, 200))

    (same, _), (different, totals) = mapped("same"), mapped("different")
    assert same.equal(seeded(ops.thinned, ones(200), 0.5).expand(3, 200))
    assert different.equal(seeded(ops.thinned, ones(3, 200), 0.5))
    assert totals.equal(different.sum(1))
    with pytest.raises(RuntimeError, match="randomness"):
        mapped("error")


def test_examples_differ_though_no_argument_does(ops):
    draw = pyops.vmap(lambda _: ops.thinned(ones(200), 0.5), randomness="different")
    assert seeded(draw, ones(3)).equal(seeded(ops.thinned, ones(3, 200), 0.5))


def test_a_checkpoint_draws_the_same_again(ops):
    x = ones(200).requires_grad_()
    result = checkpoint(lambda x: ops.thinned(x, 0.5).square(), x, use_reentrant=False)
    assert pyops.autograd.grad(result.sum(), x)[0].equal(2 * result.detach())


def test_meta_draws_nothing(ops):
    before, x = pyops.get_rng_state(), ones(3, 4).to("meta").requires_grad_()
    (slope,) = pyops.autograd.grad(ops.thinned(x, 0.5).sum(), x)
    assert slope.is_meta and slope.shape == (3, 4) and pyops.get_rng_state().equal(before)


def test_no_mask_is_saved(ops):
    x = ones(200).requires_grad_()
    result = ops.thinned(x, 0.5)
    assert [each for each in result.grad_fn._saved_tensors() if not each.is_meta] == []
    assert pyops.autograd.grad(result.sum(), x)[0].equal(result.detach())
