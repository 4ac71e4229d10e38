"""A fused function follows whatever changes, and is rarely compiled again."""

import itertools
import math
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import pyops
from generator.miniature import double, run_python


def compiled():
    return len(list(Path(os.environ["PYOPS_CACHE_DIR"]).glob("packs/*/*.json")))


def test_new_sizes_and_numbers_compile_nothing():
    @pyops.fuse
    def scaled(x, scale, power, dim):
        return x.sum(dim) ** power * scale * 2.0 / math.sqrt(x.shape[dim])

    scaled(pyops.ones(2, 3), 0.5, 2, -1)
    before = compiled()
    for shape, scale, power, dim in [
        ((5, 4), 1.0, 1, 1),
        ((1, 1), 2.0, 0, -1),
        ((2, 9, 3), 0.0, 3, 1),
        ((16,), -math.inf, 2, 0),
    ]:
        result = scaled(pyops.ones(shape), scale, power, dim)
        assert result.shape == pyops.ones(shape).sum(dim).shape
        assert (result == shape[dim] ** power * scale * 2 / math.sqrt(shape[dim])).all()
    assert compiled() == before


def test_numbers_that_happen_to_be_equal_compile_nothing():
    blend = pyops.fuse(lambda x, a: ((x**2).sum(1) * a + (1 - a) + 0.5) / x.shape[1])
    blend(pyops.ones(1, 3), 0.25)
    before = compiled()
    found = [blend(pyops.full((1, 2), 3.0), a).item() for a in (0.5, 1, 0)]
    assert (found, compiled()) == ([5, 9.25, 0.75], before)


def test_an_argument_stays_a_variable_among_many_numbers():
    @pyops.fuse
    def iterate(x, rate):
        for k in range(30):
            x = x * rate + k / 64
        return x

    iterate(double([1]), 0.7)
    before = compiled()
    assert (iterate(double([1]), 1.0).item(), compiled()) == (1 + 435 / 64, before)


def test_one_kernel_serves_every_subset_of_the_gradients(tmp_path, monkeypatch):
    monkeypatch.setenv("PYOPS_CACHE_DIR", str(tmp_path))
    x, y, z = (double([value], requires_grad=True) for value in (2, 3, 5))
    product = pyops.fuse(lambda x, y, z: x * y * z * 7)
    assert [g.item() for g in pyops.autograd.grad(product(x, y, z), (x, z))] == [105, 42]
    (source,) = tmp_path.glob("packs/*/work/kernels/fused*.c")
    assert source.read_text().count("const pyops_kernel ") == 2


def test_the_sign_of_a_zero_counts():
    quotient = pyops.fuse(lambda x, zero: x / zero)
    assert [quotient(double([1]), zero).item() for zero in (0.0, -0.0)] == [math.inf, -math.inf]


def test_nothing_that_the_function_reads_goes_stale():
    class Layer:
        def __init__(self):
            self.training, self.options, self.weight = True, {}, double([2], requires_grad=True)

        @pyops.fuse
        def forward(self, x, shifts):
            y = x * self.weight.square() * self.options.get("gain", 1.0) + shifts[-1]
            return y if self.training else -y

    layer, x, shifts = Layer(), double([1]), [0.5]
    found = [layer.forward(x, shifts).item()]
    before = compiled()
    layer.options["gain"] = 10.0
    found.append(layer.forward(x, shifts).item())
    shifts.append(1.5)
    found.append(layer.forward(x, shifts).item())
    layer.weight.data += 1
    found.append(layer.forward(x, shifts).item())
    assert (found, compiled()) == ([4.5, 40.5, 41.5, 91.5], before)
    layer.training = False
    layer.forward(x, shifts).backward()
    assert layer.weight.grad.item() == -60


def test_random_numbers_are_drawn_on_every_call():
    noisy = pyops.fuse(lambda x: x + pyops.rand(x.shape))
    assert noisy(pyops.zeros(4)).tolist() != noisy(pyops.zeros(4)).tolist()


def test_another_process_needs_no_compiler():
    script = "import pyops; print(pyops.fuse(lambda x: x * 1.25 + x)(pyops.ones(1)).item())"
    runs = [run_python("-c", script), run_python("-c", script, PATH="", CC="")]
    assert [(run.returncode, run.stdout, run.stderr) for run in runs] == [(0, "2.25\n", "")] * 2


def test_threads_can_share_a_first_call():
    fused = pyops.fuse(lambda x, k: x * k - 0.75)
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda k: fused(double([2]), float(k)).item(), range(8))
    assert list(results) == [2 * k - 0.75 for k in range(8)]


def test_new_sizes_offsets_and_complex_numbers_compile_nothing():
    @pyops.fuse
    def mixed(x, start, turn):
        first, second = x[start:].chunk(2, 1)
        return pyops.cat((second * turn, first[:, 1:].roll(1, 0)), 1).sum(0)

    mixed(pyops.ones(17, 20), 5, 1j)
    before = compiled()
    for shape, start, turn in [((30, 14), 7, 2 + 1j), ((41, 22), 11, -3j)]:
        x = pyops.rand(shape)
        assert pyops.allclose(mixed(x, start, turn), mixed.__wrapped__(x, start, turn))
    assert compiled() == before


def test_a_longer_loop_compiles_next_to_nothing():
    @pyops.fuse
    def smoothed(x, keep):
        state, states = x[0] * 0, []
        for row in x:
            state = (keep * state + 0.5 * row).tanh()
            states.append(state)
        return pyops.stack(states)

    keep = pyops.rand(5, requires_grad=True)
    smoothed(pyops.rand(40, 5), keep)
    before, x = compiled(), pyops.rand(600, 5)
    assert pyops.allclose(smoothed(x, keep), smoothed.__wrapped__(x, keep))
    assert compiled() - before <= 1  # for the steps that are left over


GAIN, TABLE = 2.0, [1.0]


def bent(x):
    return x.abs()


def amplified(x, layer):
    return bent(x) * GAIN + layer.bias


def lines_run(function, *arguments):
    """The names of the test's own functions whose Python runs, and the result."""
    names = []

    def note(frame, event, _):
        if event == "call" and frame.f_code.co_filename == __file__:
            names.append(frame.f_code.co_name)

    sys.setprofile(note)
    try:
        result = function(*arguments)
    finally:
        sys.setprofile(None)
    return names, result.item()


def test_a_repeated_call_skips_the_python_until_what_it_reads_changes(monkeypatch):
    class Layer:
        bias = 0.5

    fused, layer, x = pyops.fuse(amplified), Layer(), double([-3])
    traced = ["amplified", "bent"]
    assert [lines_run(fused, x, layer) for _ in range(2)] == [(traced, 6.5), ([], 6.5)]
    assert lines_run(fused, double([1]), layer) == ([], 2.5)
    layer.bias = 1.5
    assert lines_run(fused, x, layer) == (traced, 7.5)
    monkeypatch.setitem(globals(), "GAIN", 3.0)
    assert lines_run(fused, x, layer) == (traced, 10.5)
    monkeypatch.setattr(bent, "__code__", (lambda x: x * x).__code__)
    assert [fused(x, layer).item() for _ in range(2)] == [28.5] * 2
    monkeypatch.setitem(globals(), "bent", pyops.neg)
    assert [fused(x, layer).item() for _ in range(2)] == [10.5] * 2
    assert fused(x.clone().requires_grad_(), layer).requires_grad


def test_a_function_that_may_be_impure_always_runs():
    class Counter:
        count = 0

        @property
        def next(self):
            self.count += 1
            return self.count

    weight, array, numbers = double([1]), np.ones(1), itertools.count(1)
    for function in (
        lambda x, counter: x * counter.next + 1,
        lambda x, counter: x * next(numbers) + 1,
        lambda x, counter: x * TABLE[0] + 1,
        lambda x, counter: x * (weight * 1) + 1,
        lambda x, counter: x * float(array[0]) + 1,
    ):
        fused, counter, found = pyops.fuse(function), Counter(), []
        for k in (1.0, 2.0, 3.0):
            TABLE[0] = weight[0] = array[0] = k
            found.append(fused(double([1]), counter).item())
        assert found == [2, 3, 4]
