"""`pyops test`, `pyops bench` and `pyops explain`, as a user runs them."""

import re
import shutil

import pytest

from builtin_yaml import copy_builtin_yaml
from generator.miniature import ROOT, python_output, run_python, write_pack
from pyops.codegen._cli import main

OPERATORS = """
- func: wave(Tensor self, Tensor other) -> Tensor
  dtypes: float64
  pointwise: self * sin(other)
- func: halve(Tensor self, bool twice=False) -> Tensor
  module: a.b
  aliases: half_of
  dtypes: float64
  pointwise: self / 4 if twice else self / 2
  test:
    reference: helpers.halve
- func: again(Tensor self) -> Tensor
  dtypes: float64
  composite: return halve(self)
"""
DERIVATIVES = """
- name: wave
  self: grad * sin(other)
  other: grad * self * sin(other)
"""


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    folder = write_pack(tmp_path_factory.mktemp("commands") / "pack", OPERATORS, DERIVATIVES)
    (folder / "helpers.py").write_text("def halve(x, twice): return x / (4 if twice else 2)\n")
    return folder


def command(folder, *arguments):
    """Runs in `folder`."""
    environment = {"PYTHONPATH": str(ROOT), "PYOPS_CACHE_DIR": str(folder.parent / "cache")}
    return run_python("-m", "pyops", *arguments, cwd=folder, **environment)


def test_a_wrong_derivative_fails_the_command_as_the_manual_shows(pack):
    done = command(pack, "test")
    assert done.returncode == 1
    shown = re.search(r"  gradient +FAILED.*?\n```", (ROOT / "docs/testing.md").read_text(), re.S)
    assert shown[0].removesuffix("```") in done.stdout
    assert re.findall(r"^\[(\d)/3\] ([\w.]+): (\w+)", done.stdout, re.M) == [
        ("1", "wave", "FAILED"),
        ("2", "a.b.halve", "ok"),
        ("3", "again", "ok"),
    ]
    assert done.stdout.splitlines()[-1].startswith("2 passed, 1 failed (wave)")


def test_named_operators_show_every_check(pack):
    done = command(pack, "test", "a.b.half_of", "--pack", pack)
    assert (done.returncode, done.stdout.count("/1]")) == (0, 1)
    assert re.search(r"reference +ok", done.stdout)


def test_the_table_of_transforms_gives_each_gap_its_reason(tmp_path):
    lines = command(tmp_path, "test", "--table", "sin", "equal").stdout.splitlines()
    assert lines[2:4] == [
        "| `sin` | ok | ok | ok | ok | ok |",
        "| `equal` | - (1) | - (1) | - (1) | - (2) | - (3) |",
    ]
    assert lines[-1] == "3. a Python bool needs the elements"


def test_outside_a_pack_the_built_in_library_is_meant(tmp_path):
    done = command(tmp_path, "test", "erf")
    assert (done.returncode, done.stdout[:13]) == (0, "[1/1] erf: ok")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["test", "wav"], "has no operator `wav`; did you mean `wave`?"),
        (["bench", "lerp"], "it is built in"),
        (["bench", "wave", "--dtype", "int8"], "`wave` takes float64, not int8"),
        (["bench", "wave", "--shape", "0,4"], "expected positive sizes"),
        (["test", "--pack", "nowhere"], "there is no native_functions.yaml in"),
    ],
)
def test_a_mistake_gets_a_message(pack, arguments, message):
    done = command(pack, *arguments)
    assert done.returncode != 0
    assert message in done.stderr and "Traceback" not in done.stderr


def test_a_pack_with_a_mistake_is_not_tested(tmp_path):
    done = command(write_pack(tmp_path / "pack", OPERATORS.replace("sin(", "sni(")), "test")
    assert (done.returncode, done.stdout) == (1, "")
    assert "native_functions.yaml:3:21: unknown function `sni`" in done.stderr


def test_a_crash_in_c_fails_only_its_operator(tmp_path):
    operators = """
    - func: crashes(Tensor self) -> Tensor
      dtypes: int8
      result_dtype: int8
      native:
        source: crashes.c
        core: ()->()
    - func: works(Tensor self) -> Tensor
      composite: return self
    """
    sources = {"crashes.c": "PYOPS_KERNEL { __builtin_trap(); }"}
    done = command(write_pack(tmp_path / "pack", operators, None, sources), "test")
    assert done.returncode == 1
    assert "the process crashed in this operator" in done.stdout
    assert "1 passed, 1 failed (crashes)" in done.stdout


def test_bench_counts_the_bytes_of_inputs_and_results(pack):
    done = command(pack, "bench", "wave", "--shape", "30x100")
    assert "wave(self, other) in float64" in done.stdout
    row = re.search(r"30 x 100 +(\S+) (\w+) +(\S+) +(\S+) +(\S+)% +\S+ \w*s\n", done.stdout)
    seconds = float(row[1]) * {"us": 1e-6, "ms": 1e-3, "s": 1}[row[2]]
    assert float(row[3]) * 1e9 * seconds == pytest.approx(3 * 3000 * 8, rel=0.02)
    share = 100 * float(row[3]) / float(row[4])
    # It is printed whole, and each rate to three digits, so these roundings add up.
    assert abs(share - float(row[5])) <= 0.5 + 0.0101 * share


def explained(capsys, *arguments):
    status = main(["explain", *map(str, arguments)])
    output = capsys.readouterr()
    return output.err if status else output.out


def test_explain_shows_rules_and_code(pack, capsys):
    text = explained(capsys, "wave", "--pack", pack)
    assert re.search(r"gradient +given at \S*derivatives.yaml:1:3", text)
    assert "of self is a fused kernel, and saves other\n        grad * sin(other)\n" in text
    assert "static int op_wave_0_f64(" in text and "def " not in text
    text = explained(capsys, "halve", "--pack", pack, "--target", "python")
    assert "when twice:" in text and "when not twice:" in text
    assert "_overload_a__b__halve = _Overload(" in text and "static int" not in text


def test_explain_writes_a_derived_gradient_as_a_formula(capsys):
    assert "saves self\n        t0 = grad * self\n        t0 + t0\n" in explained(capsys, "square")
    brief, whole = (explained(capsys, "lerp", *more) for more in ((), ("--target", "c")))
    assert brief.count("const pyops_kernel") == 1 < whole.count("const pyops_kernel")


def test_explain_shows_one_dtype_or_the_file_that_is_compiled(capsys):
    assert set(re.findall(r"static int op_\w+_(\w+)\(", explained(capsys, "lerp"))) == {"f32"}
    compiled = (ROOT / "build/pyops/kernels/lerp.c").read_text()
    assert explained(capsys, "lerp", "--dtype", "all").endswith(compiled)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["again", "--target", "cuda"], "It has no kernel of its own"),
        (["again", "--target", "c"], "`again` is a composite, which has no C"),
        (["wave", "--dtype", "int8"], "`wave` has no int8 kernel; it has float64"),
    ],
)
def test_explain_says_what_it_cannot_show(pack, capsys, arguments, message):
    assert message in explained(capsys, *arguments, "--pack", pack)


def test_explain_needs_no_build(tmp_path):
    for name in ("pyops", "codegen", "csrc"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("_generated"))
    copy_builtin_yaml(tmp_path)
    done = run_python("-m", "pyops", "explain", "exp", cwd=tmp_path)
    assert (done.returncode, "op_exp_0_f32" in done.stdout) == (0, True)
    assert not (tmp_path / "pyops" / "_generated").exists()


def test_importing_pyops_does_not_import_the_checks():
    program = "import sys, pyops; print('pyops.testing' in sys.modules, pyops.testing.__all__)"
    assert (
        python_output("-c", program)
        == "False ['assert_close', 'check_operator', 'list_operators']\n"
    )
