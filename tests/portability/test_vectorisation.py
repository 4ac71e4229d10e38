"""gcc's own report says that the generated float32 loops are vectorised.

The target is AVX2 on every machine, so that one list of exceptions holds for all.
"""

import re
import subprocess

import pytest

from native import GENERATED, ROOT
from pyops.codegen._build.builder import _GCC_FORMULA_FLAGS, _GCC_KERNEL_FLAGS
from pyops.codegen._build.compiler import _FLAGS

# By function, how many of its loops stay scalar.
SCALAR_LOOPS = {
    "op__norm_p_0_f32_columns": 4,
    "op_mean_0_f32_finish": 1,
    "op_nanmean_0_f32_finish": 1,
    "op_nanmean_0_backward_0_f32": 1,
    "op_polygamma_0_f32": 1,
    "op_polygamma_0_backward_0_f32": 1,
}

FUNCTION = re.compile(r"^static (?:int|const pyops_reducer) (op_\w+_f32\w*)[( ]", re.MULTILINE)
# A loop that is marked, one that fills a block that may be tried again, or one over lanes.
LOOP = re.compile(
    r"(?:PYOPS_INDEPENDENT|int hard = \d;|i \+= (?:32|64)\) \{)\n(?= *for \()", re.MULTILINE
)
SOURCES = [
    path
    for path in sorted(GENERATED.glob("kernels/*.c"))
    if LOOP.search(text := path.read_text()) and FUNCTION.search(text)
]


def scalar_loops(text, *flags):
    """The other dtypes are left unused, and so cost no time."""
    kept = ", ".join(f"(const void *)&{name}" for name in FUNCTION.findall(text))
    text = text.replace("PYOPS_EXPORT const", "static const")
    command = [
        "x86_64-linux-gnu-gcc",
        *_FLAGS,
        "-O3",
        *_GCC_KERNEL_FLAGS,
        *_GCC_FORMULA_FLAGS,
        "-march=x86-64-v3",
        *flags,
    ]
    # Neither a merged function nor a loop that becomes memset would be reported.
    command += ["-fno-ipa-icf", "-fno-tree-loop-distribute-patterns"]
    command += [f"-I{ROOT}/csrc/include", "-fopt-info-vec-optimized", "-S", "-o-", "-xc", "-"]
    source = f"{text}\nconst void *kept[] = {{{kept}}};\n"
    report = subprocess.run(
        command, input=source, capture_output=True, text=True, check=True
    ).stderr
    vectorised = set(map(int, re.findall(r"<stdin>:(\d+):\d+: optimized: loop vectorized", report)))
    found = {}
    for loop in LOOP.finditer(text):
        name = re.findall(r"^static \w+ (op_\w+)\(", text[: loop.start()], re.MULTILINE)[-1]
        if "_f32" in name and text.count("\n", 0, loop.end()) + 1 not in vectorised:
            found[name] = found.get(name, 0) + 1
    return found


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.stem)
def test_the_loops_of(source):
    text = source.read_text()
    own = {name: count for name, count in SCALAR_LOOPS.items() if f" {name}(" in text}
    assert scalar_loops(text) == own


def test_a_scalar_loop_is_noticed():
    text = (GENERATED / "kernels/exp.c").read_text()
    assert scalar_loops(text, "-fno-tree-vectorize")["op_exp_0_f32"] == 1
