"""Times building, checking, importing, `load_pack` and `fuse`, in a copy of the tracked files.
Also times the builds of two long formulas, and measures their memory."""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import yaml

from . import machine, report

ROOT = Path(__file__).parent.parent
IMPORT_ROUNDS = 9

NEW_ENTRY = """
- func: benchmark_gate(Tensor self, Tensor other) -> Tensor
  pointwise: self * sigmoid(other)
"""
FUSED_CALL = (
    "pyops.fuse(lambda x, y: x * pyops.sigmoid(1.702 * x) * y + 0.1 * x)(x, y).sum().backward()"
)
EDITED_FILE = "native_functions/pointwise.yaml"
EDITED_OPERATOR, EDITED_FORMULA = "frac", "self - floor(self)"

RK4 = """
- func: formula(Tensor x, Tensor v, float h=0.01) -> (Tensor angle, Tensor speed)
  pointwise: |
    for _ in range(1000):
        a1, b1 = v, -sin(x)
        a2, b2 = v + h / 2 * b1, -sin(x + h / 2 * a1)
        a3, b3 = v + h / 2 * b2, -sin(x + h / 2 * a2)
        a4, b4 = v + h * b3, -sin(x + h * a3)
        x, v = x + h / 6 * (a1 + 2 * a2 + 2 * a3 + a4), v + h / 6 * (b1 + 2 * b2 + 2 * b3 + b4)
    x, v
"""
STRAIGHT_LINE = "\n    ".join(
    [
        "- func: formula(Tensor x, Tensor v) -> Tensor\n  pointwise: |",
        *["x = sin(x) + v"] * 2000,
        "x\n",
    ]
)
LONG_FORMULAS = {
    "`range(1000)` of an RK4 step": RK4,
    "a straight line of 2,000 steps with `sin`": STRAIGHT_LINE,
}
# It prints the seconds from an empty cache to a gradient, and the KiB of two peaks.
LONG_BUILD = """
import os, resource, sys, time, pyops
os.environ["PYOPS_CACHE_DIR"] = sys.argv[1] + "/cache"
x, v = pyops.ones(8, requires_grad=True), pyops.full((8,), 0.01, requires_grad=True)
start = time.perf_counter()
sum(pyops.load_pack(sys.argv[1] + "/pack").formula(x, v)).sum().backward()
print(time.perf_counter() - start)
assert (v.grad.isfinite() & (v.grad != 0)).all()
for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN):
    print(resource.getrusage(who).ru_maxrss)
"""
CHECKOUT = "the checkout"


def copy_tracked_files(target: Path) -> None:
    listing = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True)
    for name in listing.split("\0"):
        if (ROOT / name).is_file():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, target / name)


def run_python(checkout: Path, *arguments: str) -> str:
    """Runs in `checkout`, which therefore shadows any installed pyops."""
    done = subprocess.run(
        [sys.executable, *arguments], cwd=checkout, capture_output=True, text=True, check=False
    )
    if done.returncode:
        sys.exit(f"python {' '.join(arguments)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def time_build(checkout: Path, proof: str) -> float:
    """Builds, then checks with the expression `proof` that the build took effect."""
    start = time.perf_counter()
    run_python(checkout, "-m", "pyops", "build")
    seconds = time.perf_counter() - start
    run_python(checkout, "-c", f"import pyops; x = pyops.tensor(-0.25); assert {proof}")
    return seconds


def with_edited_formula(text: str) -> str:
    document = yaml.compose(text, yaml.SafeLoader)
    for entry in document.value if document else []:
        fields = {key.value: value for key, value in entry.value}
        if fields["func"].value.startswith(f"{EDITED_OPERATOR}("):
            old = fields["pointwise"]
            return f"{text[: old.start_mark.index]}{EDITED_FORMULA}\n{text[old.end_mark.index :]}"
    sys.exit(f"{EDITED_FILE} declares no {EDITED_OPERATOR} to edit")


def time_imports(checkout: Path) -> tuple[float, float]:
    """The median seconds to import pyops and numpy, taking turns in fresh processes."""
    script = "from time import perf_counter as now; t = now(); import {}; print(now() - t)"
    rounds = [
        [float(run_python(checkout, "-c", script.format(name))) for name in ("pyops", "numpy")]
        for _ in range(IMPORT_ROUNDS)
    ]
    return median(ours for ours, _ in rounds), median(theirs for _, theirs in rounds)


def time_first_uses(checkout: Path, statement: str, proof: str) -> tuple[float, float]:
    """The median seconds for a statement: with an empty cache, and then in another process."""
    script = (
        "import os, sys, pyops; from time import perf_counter as now; "
        "os.environ['PYOPS_CACHE_DIR'] = sys.argv[1]; "
        "x, y = pyops.zeros(8, requires_grad=True), pyops.ones(8, requires_grad=True); "
        f"t = now(); {statement}; print(now() - t); assert {proof}"
    )
    caches = [tempfile.mkdtemp(dir=checkout) for _ in range(IMPORT_ROUNDS)]
    rounds = [[float(run_python(checkout, "-c", script, c)) for _ in range(2)] for c in caches]
    return median(first for first, _ in rounds), median(cached for _, cached in rounds)


def time_check(checkout: Path) -> float:
    def once() -> float:
        start = time.perf_counter()
        run_python(checkout, "-m", "pyops", "check")
        return time.perf_counter() - start

    return median(once() for _ in range(IMPORT_ROUNDS))


def long_formula_row(name: str) -> list[str]:
    """Builds every floating dtype. The compiler's peak is that of its largest process."""
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "pack").mkdir()
        (Path(folder) / "pack/native_functions.yaml").write_text(LONG_FORMULAS[name])
        seconds, *peaks = map(float, run_python(ROOT, "-c", LONG_BUILD, folder).split())
    return [name, report.duration(seconds), *(f"{peak * 1024 / 1e6:.0f} MB" for peak in peaks)]


def checkout_table() -> str:
    with tempfile.TemporaryDirectory() as folder:
        checkout = Path(folder)
        copy_tracked_files(checkout)
        declarations = checkout / "native_functions.yaml"
        clean = time_build(checkout, "x.frac().item() == -0.25")
        ours, numpy = time_imports(checkout)
        check = time_check(checkout)
        (checkout / "pack").mkdir()
        (checkout / "pack" / "native_functions.yaml").write_text(NEW_ENTRY)
        first_load, cached_load = time_first_uses(
            checkout, "ops = pyops.load_pack('pack')", "ops.benchmark_gate(y, x).sum() == 4"
        )
        first_call, cached_call = time_first_uses(checkout, FUSED_CALL, "x.grad.sum() > 4.7")
        declarations.write_text(declarations.read_text() + NEW_ENTRY)
        appended = time_build(checkout, "pyops.benchmark_gate(x, x).item() < 0")
        (checkout / EDITED_FILE).write_text(with_edited_formula((ROOT / EDITED_FILE).read_text()))
        edited = time_build(checkout, "x.frac().item() == 0.75")

    results = [
        ("clean build", clean),
        ("rebuild after adding an operator", appended),
        ("rebuild after editing an operator", edited),
        (f"`import pyops`, {ours / numpy:.2f}x `import numpy`", ours),
        ("first `load_pack` of a one-operator pack", first_load),
        ("cached `load_pack`", cached_load),
        ("first call of a fused function, forward and backward", first_call),
        ("the same in a later process", cached_call),
        ("`pyops check` of the built-in library", check),
    ]
    lines = [[name, report.duration(seconds)] for name, seconds in results]
    return report.table(["work", "time"], lines)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.build", description=__doc__)
    parser.add_argument("names", nargs="*", help="time only work whose name contains one of these")
    names, works = parser.parse_args().names or [""], [CHECKOUT, *LONG_FORMULAS]
    chosen = [work for work in works if any(name in work for name in names)]
    if not chosen:
        parser.error(f"no work matches; it has {'; '.join(works)}")
    print(f"{machine.describe()}.")
    print(f"Each build runs once; the rest are medians of {IMPORT_ROUNDS} runs.")
    if CHECKOUT in chosen:
        print(f"\n{checkout_table()}", flush=True)
    if lines := [long_formula_row(work) for work in chosen if work in LONG_FORMULAS]:
        header = ["first `load_pack`, with a gradient", "time", "Python's peak", "compiler's peak"]
        print(f"\n{report.table(header, lines)}")


if __name__ == "__main__":
    main()
