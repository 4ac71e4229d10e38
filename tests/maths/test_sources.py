"""The headers as source code: where their numbers come from, and what compilers make of them."""

import re
import runpy
from pathlib import Path

import pytest

from maths import samples
from maths.harness import ROOT, levels, run_compiler

# Many selects in one loop are what a vectoriser gives up on first.
COMBINED = """
#include <pyops/math.h>
int combined(int64_t n, const float *xs, const float *ys, float *restrict out) {
    int hard = 0;
    for (int64_t i = 0; i < n; i++) {
        const float x = xs[i], y = ys[i];
        const float a = pyops_tanh_f32(pyops_log1p_f32(pyops_exp_f32(x))) * pyops_erf_f32(y);
        const float b = pyops_pow_f32(pyops_sigmoid_f32(x), pyops_log_f32(y));
        const float c = pyops_log2_f32(pyops_expm1_f32(x)) + pyops_log10_f32(pyops_exp2_f32(y));
        const float d = pyops_sin_f32_fast(x) + pyops_cos_f32_fast(y) + pyops_tan_f32_fast(x);
        const float e = pyops_scalbn_f32(pyops_hypot_f32(x, y), pyops_exponent_f32(y));
        out[i] = (x > y ? a : b) + c + d + pyops_floor_divide_f32_fast(e, y);
        hard |= pyops_sin_f32_is_hard(x) | pyops_floor_divide_f32_is_hard(e, y);
    }
    return hard;
}
"""


def vectorised_lines(source: Path) -> set[int]:
    level = "x86-64-v3" if "x86-64" in levels() else levels()[0]
    is_clang = "__clang__" in run_compiler("-dM", "-E", str(source)).stdout
    report = "-Rpass=loop-vectorize" if is_clang else "-fopt-info-vec-optimized"
    remarks = run_compiler(f"-march={level}", report, "-S", "-o", "-", str(source)).stderr
    return set(map(int, re.findall(r":(\d+):\d+: .*(?:loop vectorized|vectorized loop)", remarks)))


def test_committed_coefficients_are_what_the_script_derives() -> None:
    script = runpy.run_path(str(ROOT / "tools/derive_coefficients.py"))
    assert script["HEADER"].read_text() == script["render_header"]()


@pytest.mark.parametrize(("c_type", "suffix"), [("float", "f32"), ("double", "f64")])
def test_combined_functions_vectorise(tmp_path: Path, c_type: str, suffix: str) -> None:
    source = tmp_path / "combined.c"
    source.write_text(COMBINED.replace("float", c_type).replace("f32", suffix))
    assert vectorised_lines(source)


@pytest.mark.parametrize(("c_type", "suffix"), [("float", "f32"), ("double", "f64")])
def test_each_function_vectorises(tmp_path: Path, c_type: str, suffix: str) -> None:
    names = [name for name in samples.UNARY if name not in ("sin", "cos", "tan")]
    calls = [f"pyops_{name}_{suffix}(x[i])" for name in names]
    calls += [f"pyops_{name}_{suffix}(x[i], x[n + i])" for name in samples.BINARY]
    loops = (
        f"void loop{k}(int64_t n, const {c_type} *x, {c_type} *restrict out) "
        f"{{ for (int64_t i = 0; i < n; i++) out[i] = {call}; }}"
        for k, call in enumerate(calls)
    )
    source = tmp_path / "each.c"
    source.write_text("\n".join(["#include <pyops/math.h>", *loops]))
    lines = vectorised_lines(source)
    assert [call for line, call in enumerate(calls, 2) if line not in lines] == []


def test_header_leaks_no_macros(tmp_path: Path) -> None:
    """Kernels name their variables after users' arguments, such as `I` or `complex`."""

    def macros(header: str) -> set[str]:
        source = tmp_path / "include.c"
        source.write_text(f"#include <{header}>\n")
        return set(re.findall(r"#define (\w+)", run_compiler("-dM", "-E", str(source)).stdout))

    added = macros("pyops/math.h") - macros("stdint.h")
    assert {name for name in added if not name.startswith("PYOPS_MATH_")} == set()
