"""When a fused function is traced again, and when it is compiled again."""

import math
import os
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyops
from generator.miniature import double, run_python

SCALE = 2.0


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


def test_a_size_that_equals_a_literal_compiles_nothing():
    mean_square = pyops.fuse(lambda x: (x**2).sum(1) / x.shape[1])
    mean_square(pyops.ones(1, 3))
    before = compiled()
    assert (mean_square(pyops.full((1, 2), 3.0)).item(), compiled()) == (9, before)


def test_the_function_runs_once_for_the_same_arguments_and_may_branch_on_them():
    traces = set()

    @pyops.fuse
    def step(x, rate, mode="up", bias=None):
        traces.add(object())
        y = x * rate if rate > 0 and mode == "up" else x - 1
        return y if bias is None else y + bias

    x = double([3])
    assert [step(x, 2.0).item(), step(x + 1, 2.0).item(), len(traces)] == [6, 8, 1]
    assert [step(x, -2.0).item(), step(x, 2.0, mode="down", bias=x).item()] == [2, 5]


def test_the_sign_of_a_zero_is_part_of_the_key():
    quotient = pyops.fuse(lambda x, zero: x / zero)
    assert [quotient(double(1), zero).item() for zero in (0.0, -0.0)] == [math.inf, -math.inf]


def test_what_the_function_reads_elsewhere_is_never_stale(monkeypatch):
    settings, table, shifts, offset = types.SimpleNamespace(gain=3.0), {"bias": 5.0}, [7.0], 11.0

    def helper(x):
        return x * SCALE

    @pyops.fuse
    def affine(x):
        return helper(x) * settings.gain + table["bias"] + shifts[0] + offset

    x = double(1)
    found = [affine(x).item()]
    before = compiled()
    monkeypatch.setitem(globals(), "SCALE", 20.0)
    found.append(affine(x).item())
    settings.gain = 30.0
    found.append(affine(x).item())
    table["bias"] = 50.0
    found.append(affine(x).item())
    shifts[0] = 70.0
    found.append(affine(x).item())
    offset = 110.0
    found.append(affine(x).item())
    assert (found, compiled()) == ([29, 83, 623, 668, 731, 830], before)


def test_a_bound_method_follows_its_object():
    class Layer:
        def forward(self, x):
            return x * self.gain

    layer = Layer()
    fused, found = pyops.fuse(layer.forward), []
    for layer.gain in (2.5, 3.5):
        found.append(fused(double(2)).item())
    assert found == [5, 7]


def test_another_process_needs_no_compiler():
    script = "import pyops; print(pyops.fuse(lambda x: x * 1.25 + x)(pyops.ones(())).item())"
    runs = [run_python("-c", script), run_python("-c", script, PATH="", CC="")]
    assert [(run.stdout, run.stderr) for run in runs] == [("2.25\n", "")] * 2


def test_threads_can_share_a_first_call():
    fused = pyops.fuse(lambda x, k: x * k - 0.75)
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda k: fused(double(2), float(k)).item(), range(8))
    assert list(results) == [2 * k - 0.75 for k in range(8)]
