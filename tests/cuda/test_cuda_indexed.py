"""Indexed operators, whose stages run as CUDA kernels, against the CPU."""

import functools

import numpy as np
import pytest
import yaml
from cpu_twins import (
    assert_same,
    check,
    is_floating,
    normal,
    on_gpu,
    whole,
    with_gradients,
    without_waiting,
)

import pyops
from cuda_on_host import TARGETS, compile_with_nvrtc
from generator.indexed_examples import RECURRENCES
from generator.miniature import ROOT, load, write_pack
from packs.catalogue_cases import cases
from pyops.codegen._build.sources import BUILTIN
from pyops.codegen._cuda import text
from pyops.codegen._emit import cuda_programs
from pyops.codegen._front.packs import read_callees, read_pack
from pyops.codegen._plan.planner import plan_operator

CATALOGUE = ROOT / "examples/catalogue"
OWN = """
- func: row_total(Tensor self) -> Tensor
  shapes: self[N, M] -> result
  indexed: result = sum(self[n, m] for n in N for m in M)
- func: extremes(Tensor self, Tensor group, int groups) -> (Tensor total, Tensor most, Tensor least)
  arg_dtypes:
    group: integral
  shapes: self[E], group[E] -> total[groups], most[groups], least[groups]
  indexed: |
    for e in E:
        total[group[e]] += self[e]
        most[group[e]] = max(most[group[e]], self[e])
        least[group[e]] = min(least[group[e]], self[e])
- func: binned(Tensor self, Tensor group, int groups) -> Tensor
  arg_dtypes:
    group: integral
  shapes: self[E], group[E] -> result[groups]
  indexed: result[group[e]] += self[e]
- func: picked(Tensor self, Tensor scale, int[] places, float[] weights) -> Tensor
  shapes: self[N] -> result[len(places)]
  indexed: |
    assert scale > 0, "scale must be in {x: x > 0}, not in {}"
    result[k] = scale * weights[k] * self[places[k]]
"""
ENTRIES = {
    entry["func"].partition("(")[0]: entry
    for source in ((CATALOGUE / "native_functions.yaml").read_text("utf-8"), OWN, RECURRENCES)
    for entry in yaml.safe_load(source)
}
EXAMPLES = [
    "rope",
    "gaussian_sum",
    "capped_attention",
    "linear_cross_entropy",
    "causal_conv1d",
    "laplacian",
    "bilinear_sample",
    "segment_sum",
    "scatter_mean",
]


def source_of(name, dtypes):
    return yaml.safe_dump([{**ENTRIES[name], "dtypes": dtypes}], sort_keys=False)


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """Gives one operator in a few dtypes, so that a sample of the tests builds little."""

    @functools.cache
    def built(name, dtypes="float64"):
        return getattr(load(tmp_path_factory.mktemp(name), source_of(name, dtypes)), name)

    return built


def arguments_of(name, scale=1):
    return [pyops.tensor(a) if isinstance(a, np.ndarray) else a for a in cases(scale, 0)[name]]


@pytest.mark.parametrize("name", EXAMPLES)
def test_values_and_two_orders_of_gradient(build, name):
    check(with_gradients(build(name), 2), *arguments_of(name), tolerance=1e-10)


@pytest.mark.parametrize("name", EXAMPLES)
def test_broadcasting(build, name):
    """The others are shared, so threads meet at their gradients."""
    first, *rest = arguments_of(name, 2)
    batch = normal(3, 2, *first.shape).transpose(0, 1)
    check(with_gradients(build(name), 1), batch, *rest, tolerance=1e-10)


LOOPS = {
    "selective_scan": [(2, 19, 3), (2, 19, 3), (3, 2), (19, 2), (2, 19, 2), (3,)],
    "gated_delta": [(18, 2), (18, 2), (18, 3), (18,), (18,)],
    "lfilter": [(2, 7), (3,), (2,)],
    "soft_dtw": [(2, 3, 2), (4, 2)],
}


@pytest.mark.parametrize("name", LOOPS)
def test_loops_with_state(build, name):
    given = [1 + 0.1 * normal(*shape) for shape in LOOPS[name]]
    given = {"soft_dtw": [*given, 0.5], "selective_scan": [-each for each in given]}.get(
        name, given
    )
    check(with_gradients(build(name), 1), *given, tolerance=1e-10)


@pytest.mark.parametrize("dtype", [pyops.float16, pyops.bfloat16], ids=str)
@pytest.mark.parametrize("name", ["rope", "segment_sum"])
def test_halves(build, name, dtype):
    given = arguments_of(name)
    given = [whole(*a.shape, dtype=dtype, bound=2) if is_floating(a) else a for a in given]
    check(with_gradients(build(name, "float16, bfloat16"), 1), *given)


def test_each_argument_is_read_in_its_own_dtype(build):
    x, start = arguments_of("segment_sum")
    check(build("segment_sum"), x.flip(0).T.contiguous().T, start.to(pyops.uint8), tolerance=1e-12)
    check(build("rope"), normal(3, 4), whole(3, 2, dtype=pyops.int16), whole(3, 2), tolerance=1e-12)


@pytest.mark.parametrize(
    "dtype", ["int8", "bool", "uint8", "int16", "int32", "int64", "uint64", "float32", "float64"]
)
def test_scatters_that_meet(build, dtype):
    values = whole(300, dtype=pyops.int64, bound=100).to(getattr(pyops, dtype))
    if values.is_floating_point():
        values[7] = np.nan
    check(build("extremes", dtype), values, whole(300, dtype=pyops.int64, bound=2, seed=1) + 2, 5)


def test_a_complex_scatter(build):
    group = whole(300, dtype=pyops.int32, bound=2) + 2
    check(build("binned", "complex64"), whole(300, dtype=pyops.complex64), group, 6)


@pytest.mark.parametrize("shape", [(2, 50, 70), (1, 9000), (300, 3), (0, 200), (0, 2, 2)], ids=str)
def test_a_long_reduction_is_cut_among_threads(build, shape):
    check(build("row_total"), whole(*shape, dtype=pyops.float64))


@pytest.mark.parametrize("name", ["laplacian", "segment_sum"])
def test_a_second_derivative_without_a_compiler(tmp_path, monkeypatch, name):
    function = with_gradients(getattr(load(tmp_path, source_of(name, "float64")), name), 2)
    monkeypatch.setenv("CC", "no-such-compiler")
    monkeypatch.setenv("PYOPS_CACHE_DIR", str(tmp_path / "empty"))
    check(function, *arguments_of(name), tolerance=1e-10)


def test_long_sums_within_a_pipeline(build):
    function = with_gradients(build("gaussian_sum"), 1)
    check(function, normal(2, 3), normal(300, 3), normal(300, 2), 0.8, tolerance=1e-10)


def test_lists_and_a_scalar_on_the_cpu(build):
    function, x = with_gradients(build("picked"), 2), whole(2, 5, dtype=pyops.float64)
    rest = (pyops.tensor(2.0, dtype=pyops.float64), [4, 0, 4], [0.5, 2.0, 3.0])
    found, expected = function(x.cuda(), *rest), function(x, *rest)
    assert [each.is_cuda for each in found] == [True, True, False, True, False]
    for each, wanted in zip(found, expected, strict=True):
        assert_same(each.cuda(), wanted)


def assert_raises_alike(function, *arguments):
    with pytest.raises((IndexError, RuntimeError, ValueError)) as expected:
        function(*arguments)
    with pytest.raises(expected.type) as found:
        function(*on_gpu(arguments)).cpu()
    assert str(expected.value).partition("(): ")[2] in str(found.value)
    assert f"in {function.__name__}() on cuda:0" in str(found.value)
    pyops.cuda.synchronize()


@pytest.mark.parametrize("bad", [-1, 3, 1 << 62])
def test_a_bad_subscript(build, bad):
    assert_raises_alike(build("scatter_mean"), normal(4, 2), pyops.tensor([0, bad, 2, 1]), 3)


def test_a_bad_range_never_runs(build):
    assert_raises_alike(build("segment_sum"), normal(4, 2), pyops.tensor([0, 2, 1 << 62]))


def test_an_assertion_keeps_its_braces(build):
    assert_raises_alike(build("picked"), normal(3), pyops.tensor(-1.0).double(), [0], [1.0])


def test_a_checked_scatter_does_not_wait(build, driver):
    arguments = on_gpu(arguments_of("scatter_mean"))
    build("scatter_mean")(*arguments)
    with without_waiting(driver):
        build("scatter_mean")(*arguments)


def test_a_frame_beyond_the_parameters_of_a_kernel(tmp_path):
    """Each sum has an array of its own, which takes 7 of the 512 words."""
    terms = " + ".join(f"abs(sum(self[i, j, m] ^ {k} for m in M))" for k in range(1, 81))
    source = f"""
- func: wide(Tensor self) -> Tensor
  dtypes: int32
  shapes: self[I, J, M] -> result[I, J]
  indexed: result[i, j] = {terms}
"""
    check(load(tmp_path, source).wide, whole(2, 3, 5, dtype=pyops.int32))


def assert_compiles(folder, name, dtypes, targets):
    write_pack(folder, source_of(name, dtypes))
    pack = read_pack(folder, read_callees(BUILTIN))
    kernels = [k for k in plan_operator(pack, pack.named(name)[0]).kernels if not k.shares]
    source = "".join(cuda_programs.usual_kernel(k, dtype) for k in kernels for dtype in k.programs)
    for target in targets:
        image = compile_with_nvrtc(text.prelude() + source, target)
        assert image.startswith(b"\x7fELF") and b"op_" in image


@pytest.mark.parametrize("name", [name for name in ENTRIES if name in cases(1, 0)])
@pytest.mark.compiles_only
def test_nvrtc_compiles_the_catalogue(tmp_path, name):
    assert_compiles(tmp_path, name, "float32", TARGETS[-1:])


@pytest.mark.parametrize(
    ("name", "dtypes"), [("extremes", "bool, integral, floating"), ("binned", "complex")]
)
@pytest.mark.compiles_only
def test_nvrtc_compiles_the_atomics_of_every_dtype(tmp_path, name, dtypes):
    assert_compiles(tmp_path, name, dtypes, ("sm_75", *TARGETS))
