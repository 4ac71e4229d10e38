"""Loops that carry state, against SciPy, or one tensor operation a step."""

import textwrap

import numpy as np
import pytest
import scipy.signal

import pyops
from generator.indexed_examples import RECURRENCES
from generator.marked import assert_reported, entry
from generator.miniature import assert_close, double, load, normal, run_python, write_pack
from generator.threaded import leaf, on_any_threads

OPERATORS = """
- func: running_product(Tensor self) -> (Tensor each, Tensor last)
  shapes: self[T] -> each[T], last
  indexed: |
    product = 1
    for t in T:
        product *= self[t]
        each[t] = product
    last = product
- func: pendulum(Tensor angle, Tensor speed, int steps) -> Tensor
  shapes: angle, speed -> result
  indexed: |
    x, v = angle, speed
    for _ in steps:
        v -= 0.01 * sin(x)
        x += 0.01 * v
    result = x
- func: settled(Tensor self, int rounds) -> Tensor
  shapes: self[T, F] -> result[T, F]
  indexed: |
    state = zeros(F)
    for t in range(T - 1, -1, -1):
        for _ in rounds:
            state[f] = 0.5 * cos(state[f] + self[t, f])
        result[t, f] = state[f]
- func: packed_weights(Tensor self, Tensor start) -> Tensor
  arg_dtypes: {start: int64}
  shapes: self[E], start[R + 1] -> result[E]
  indexed: |
    for r in R:
        through = 1
        for e in range(start[r], start[r + 1]):
            result[e] = through * self[e]
            through *= 1 - self[e]
- func: backwards(Tensor self) -> Tensor
  shapes: self[T] -> result[T]
  indexed: |
    state = 0
    for t in range(T - 1, -1, -1):
        state = tanh(0.8 * state + self[t])
        result[t] = state
- func: repeated_sine(Tensor self, Tensor count) -> (Tensor first, Tensor picked)
  arg_dtypes: {count: int64}
  shapes: self[N], count -> first, picked
  indexed: |
    state[n] = self[n]
    for _ in count:
        state[n] = sin(state[n])
    first, picked = state[0], self[max(count, 0)]
- func: in_place(Tensor self) -> Tensor
  shapes: self[T] -> result[T]
  indexed: |
    result[t] = self[t]
    for s in range(1, T - 1):
        result[s] += 0.5 * result[s - 1] * sin(result[s + 1])
- func: roots(Tensor self) -> Tensor
  shapes: self[T] -> result[T]
  indexed: |
    level = 1
    for t in T:
        result[t] = level
        level = sqrt(level * self[t])
"""


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    entries = (RECURRENCES + OPERATORS).replace("\n  shapes:", "\n  dtypes: float64\n  shapes:")
    return load(tmp_path_factory.mktemp("loops"), entries)


def assert_like(operator, by_steps, arrays, *others):
    """In values and gradients, on any number of threads."""
    inputs = [leaf(array) for array in arrays]
    want = by_steps(*inputs, *others)
    grad = normal(*want.shape)
    slopes = pyops.autograd.grad(want, inputs, double(grad), allow_unused=True)
    found = on_any_threads(operator, inputs, grad, *others)
    for got, each in zip(found, (want, *slopes), strict=True):
        np.testing.assert_allclose(got, 0 if each is None else each.detach(), rtol=1e-9, atol=1e-10)


def scan_by_steps(x, dt, a, b, c, skip):
    state, outputs = 0, []
    for t in range(x.size(-2)):
        step = pyops.nn.functional.softplus(dt[..., t, :, None])
        state = (step * a).exp() * state + step * b[..., t, None, :] * x[..., t, :, None]
        outputs.append((state * c[..., t, None, :]).sum(-1) + skip * x[..., t, :])
    return pyops.stack(outputs, -2), state


# The checkpoints are 16 steps apart, up to 288 steps.
@pytest.mark.parametrize(
    ("batch", "steps", "channels", "width"),
    [(1, 1, 1, 1), (2, 16, 3, 2), (1, 17, 1, 1), (3, 32, 70, 16), (1, 301, 150, 5), (40, 33, 2, 3)],
)
def test_a_selective_scan(ops, batch, steps, channels, width):
    def both(scan):
        return lambda *inputs: pyops.cat([each.flatten(1) for each in scan(*inputs)], 1)

    series = [normal(batch, steps, size) for size in (channels, channels, width, width)]
    arrays = [*series[:2], -abs(normal(channels, width)), *series[2:], normal(channels)]
    assert_like(both(ops.selective_scan), both(scan_by_steps), arrays)


@pytest.mark.parametrize(
    ("steps", "keys", "values"), [(5, 1, 1), (49, 7, 3), (70, 32, 96), (300, 64, 64)]
)
def test_a_delta_rule(ops, steps, keys, values):
    def by_steps(q, k, v, decay, beta):
        state, outputs = pyops.zeros(2, keys, values).double(), []
        for t in range(steps):
            state = decay[:, t, None, None].exp() * state
            error = beta[:, t, None, None] * (v[:, t, None] - k[:, t, None] @ state)
            state = state + k[:, t, :, None] * error
            outputs.append(q[:, t, None] @ state)
        return pyops.cat(outputs, 1)

    q, k = normal(2, 2, steps, keys) / keys
    decay, beta = np.random.default_rng(0).random((2, 2, steps))
    assert_like(ops.gated_delta, by_steps, [q, k, normal(2, steps, values), -decay, beta])


@pytest.mark.parametrize("shape", [(0,), (1,), (100_003,), (300, 57)], ids=str)
def test_a_recursive_filter(ops, shape):
    x, (b, a) = normal(*shape), scipy.signal.butter(3, 0.3)
    grad = normal(*shape)
    found = on_any_threads(lambda x: ops.lfilter(x, double(b), double(a)), [leaf(x)], grad)
    wanted = scipy.signal.lfilter(b, a, x), scipy.signal.lfilter(b, a, grad[..., ::-1])[..., ::-1]
    np.testing.assert_allclose(found, wanted, rtol=0, atol=1e-12)


@pytest.mark.parametrize(("batch", "rows", "columns"), [(1, 1, 1), (1, 9, 14), (130, 5, 4)])
def test_a_table_that_nested_loops_fill(ops, batch, rows, columns):
    def by_steps(x, y, gamma):
        cost = {(-1, -1): pyops.zeros(batch).double()}
        for i, j in np.ndindex(rows, columns):
            ways = [cost[at] for at in [(i - 1, j - 1), (i - 1, j), (i, j - 1)] if at in cost]
            best = -gamma * (-pyops.stack(ways) / gamma).logsumexp(0)
            cost[i, j] = best + (x[:, i] - y[:, j]).square().sum(-1)
        return cost[rows - 1, columns - 1]

    assert_like(ops.soft_dtw, by_steps, [normal(batch, rows, 3), normal(batch, columns, 3)], 0.7)


def test_a_product_with_a_zero_in_it(ops):
    x = double([2, 3, 0, 5]).requires_grad_()
    each, last = ops.running_product(x)
    assert each.tolist() == [2, 6, 0, 0]
    assert pyops.autograd.grad(last, x, retain_graph=True)[0].tolist() == [0, 0, 30, 0]
    assert pyops.autograd.grad(each.sum(), x)[0].tolist() == [4, 2, 36, 0]
    assert ops.running_product(double([]))[1].item() == 1


@pytest.mark.parametrize("steps", [-3, 0, 1, 1000])
@pytest.mark.parametrize("batch", [1, 3001])
def test_numbers_that_an_argument_steps(ops, batch, steps):
    def by_steps(x, v, steps):
        for _ in range(steps):
            v = v - 0.01 * x.sin()
            x = x + 0.01 * v
        return x * 1

    assert_like(ops.pendulum, by_steps, normal(2, batch), steps)


@pytest.mark.parametrize("rounds", [1, 11])
def test_a_loop_within_one_that_runs_backwards(ops, rounds):
    def by_steps(x, rounds):
        state, outputs = 0, []
        for row in x.flip(0):
            for _ in range(rounds):
                state = 0.5 * (state + row).cos()
            outputs.append(state)
        return pyops.stack(outputs).flip(0)

    assert_like(ops.settled, by_steps, [normal(37, 130)], rounds)


@pytest.mark.parametrize("shape", [(3,), (70, 40)], ids=str)
def test_a_loop_that_runs_backwards(ops, shape):
    def by_steps(x):
        states = [0]
        for column in x.flip(-1).unbind(-1):
            states.append((0.8 * states[-1] + column).tanh())
        return pyops.stack(states[:0:-1], -1)

    assert_like(ops.backwards, by_steps, [normal(*shape)])


def test_loops_whose_bounds_are_read_from_a_tensor(ops):
    def by_steps(x, start):
        rays = x.tensor_split(start[1:-1].tolist())
        return pyops.cat([ray * (1 - ray).cumprod(0) / (1 - ray) for ray in rays])

    start = pyops.tensor([0, 0, 1, 40, 40, 47, 90])
    assert_like(ops.packed_weights, by_steps, [np.random.default_rng(0).random(90) / 2], start)


@pytest.mark.parametrize("output", [0, 1])
def test_each_item_reads_the_state_after_its_own_last_step(ops, output):
    def by_steps(x, counts):
        state = x[:, 0]
        for step in range(4):
            state = pyops.where(step < counts, state.sin(), state)
        return (state, x.gather(1, counts[:, None])[:, 0])[output]

    counts = pyops.tensor([1, 3, 0, 4, 2])
    assert_like(lambda *a: ops.repeated_sine(*a)[output], by_steps, [normal(5, 5)], counts)


def test_a_table_gives_its_old_entry_until_that_is_written(ops):
    def by_steps(x):
        entries = list(x)
        for s in range(1, len(x) - 1):
            entries[s] = entries[s] + 0.5 * entries[s - 1] * entries[s + 1].sin()
        return pyops.stack(entries)

    assert_like(ops.in_place, by_steps, [normal(50)])


def test_a_last_step_that_nothing_reads_adds_no_nan(ops):
    x = double([4, 8, 0]).requires_grad_()
    ops.roots(x).sum().backward()
    assert_close(x.grad, np.array([0.5, 0.25, 0]))


def test_a_tuple_cannot_be_state(tmp_path):
    body = "pair = 0, 1\n▸for t in T:\n    pair = pair[1], pair[0] + self[t]\nresult = pair[0]"
    declared = entry("shapes: self[T] -> result", "indexed: |\n" + textwrap.indent(body, " " * 4))
    assert "make it a number, an output, or a temporary" in assert_reported(tmp_path, declared)


MEMORY = """
import re, sys, pyops
def peak():
    return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
scan = pyops.load_pack(sys.argv[1]).gated_delta
def run(steps):
    sizes = [(steps, 128)] * 3 + [(steps,)] * 2
    inputs = [pyops.full(size, -0.01, requires_grad=True) for size in sizes]
    pyops.autograd.grad(scan(*inputs), inputs, inputs[0].detach())
run(20)
before = peak()
run(4096)
print(peak() - before)
"""


def test_a_large_state_is_not_kept_for_every_step(tmp_path):
    (declared,) = (each for each in RECURRENCES.split("\n\n") if "gated_delta" in each)
    write_pack(tmp_path, f"{declared}\n  dtypes: float32\n")
    finished = run_python("-c", MEMORY, tmp_path, PYOPS_CACHE_DIR=str(tmp_path / "build"))
    assert finished.returncode == 0, finished.stderr
    assert int(finished.stdout) < 4096 * 128 * 128 * 4 // 4  # a quarter of all the states
