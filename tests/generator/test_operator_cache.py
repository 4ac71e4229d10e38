"""Code that is reused from an earlier build is exactly what a clean build would generate."""

import shutil
from dataclasses import replace

import pytest

from builtin_yaml import copy_builtin_yaml
from generator.miniature import ROOT, python_output, write_pack
from pyops.codegen._build import cores, emitting, sources
from pyops.codegen._diagnostics import BuildError

OPERATORS = """
- func: mul(Tensor self, Tensor other) -> Tensor
  dtypes: floating
  pointwise: self * other
- func: add(Tensor self, Tensor other) -> Tensor
  dtypes: floating
  pointwise: self + other
- func: exp(Tensor self) -> Tensor
  dtypes: floating
  pointwise: exp(self)
- func: inner(Tensor self, float gain=2.0) -> Tensor
  dtypes: floating
  pointwise: exp(self) * gain
- func: middle(Tensor self) -> Tensor
  dtypes: floating
  pointwise: inner(self) + 1
- func: outer(Tensor self) -> Tensor
  dtypes: floating
  pointwise: middle(self) * 3
- func: _hidden(Tensor self) -> Tensor
  composite: return self
- func: wrapper(Tensor self) -> Tensor
  composite: return _hidden(self)
- func: climb(Tensor self) -> Tensor
  dtypes: int32
  pointwise: |
    x = self
    while x < 9:
        x = x + 2
    x
- func: climber(Tensor self) -> Tensor
  dtypes: int32
  pointwise: climb(self)
"""
DERIVATIVES = """
- name: mul
  self: grad * other
  other: grad * self
- name: add
  self: grad
  other: grad
- name: exp
  self: grad * result
- name: middle
  self: grad * 5
"""
NAMES = {"mul", "add", "exp", "inner", "middle", "outer", "_hidden", "wrapper", "climb", "climber"}
WRAPPER = "- func: wrapper(Tensor self) -> Tensor\n  composite: return _hidden(self)\n"
FUNCTIONS, RULES = "native_functions.yaml", "derivatives.yaml"


def generate(folder, work, builtin=None):
    """Everything that a build goes on to write or compile, or else the report of mistakes."""
    try:
        if builtin:
            return replace(sources.check_against(folder, builtin, work=work), pack=None)
        return replace(sources.check_folder(folder, None, ROOT / "pyops", work=work), pack=None)
    except BuildError as error:
        return str(error)


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), "utf-8")


@pytest.fixture
def regenerate(monkeypatch):
    """Compares with a clean build, and returns the result and the operators that were planned."""

    def run(folder, builtin=None):
        planned, plan = set(), emitting.plan_operator
        with monkeypatch.context() as patch:
            patch.setattr(cores, "usable_cores", lambda: 1)
            patch.setattr(
                emitting, "plan_operator", lambda pack, op: planned.add(op.name) or plan(pack, op)
            )
            result = generate(folder, folder / "work", builtin)
        assert repr(result) == repr(generate(folder, None, builtin))
        return result, planned

    return run


@pytest.fixture
def library(tmp_path):
    return write_pack(tmp_path / "library", OPERATORS, DERIVATIVES)


@pytest.mark.parametrize(
    ("name", "old", "new", "affected"),
    [
        (FUNCTIONS, "* 3", "* 4", {"outer"}),
        (FUNCTIONS, "* gain", "* gain * self", {"inner", "middle", "outer"}),
        (FUNCTIONS, "gain=2.0", "gain=7.0", {"inner", "middle", "outer"}),
        (FUNCTIONS, "outer(Tensor self)", "outer(Tensor self, bool b=True)", {"outer"}),
        (FUNCTIONS, "* 3", "* 3\n  doc: Three times.", {"outer", "climb", "climber"}),
        (FUNCTIONS, "- func: mul", "\n- func: mul", {"climb", "climber"}),
        (FUNCTIONS, "    while", "    # Its error has the line.\n    while", {"climb", "climber"}),
        (FUNCTIONS, WRAPPER, "", {"climb", "climber"}),
        (RULES, "grad * 5", "grad * 6", {"middle", "outer"}),
        (RULES, "- name: middle\n  self: grad * 5\n", "", {"middle", "outer"}),
        (RULES, "grad * result", "grad * result * 2", {"exp", "inner", "middle", "outer"}),
        (RULES, "grad * other", "grad * other * 2", {"mul", "exp", "inner", "middle", "outer"}),
    ],
)  # fmt: skip
def test_an_edit_regenerates_what_it_affects(library, regenerate, name, old, new, affected):
    before, planned = regenerate(library)
    assert planned == NAMES and not isinstance(before, str), before
    assert regenerate(library) == (before, set())
    edit(library / name, old, new)
    after, planned = regenerate(library)
    assert after != before and not isinstance(after, str), after
    assert planned == affected
    assert len(list((library / "work/emitted").iterdir())) == (
        library / FUNCTIONS
    ).read_text().count("- func")


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        (FUNCTIONS, "func: inner", "func: gone"),
        (FUNCTIONS, "func: _hidden", "func: _gone"),
        (FUNCTIONS, "gain=2.0", "gain"),
        (FUNCTIONS, "* gain", "& gain"),
        (RULES, "- name: exp\n  self: grad * result\n", ""),
    ],
)
def test_mistakes_are_reported_as_by_a_clean_build(library, regenerate, name, old, new):
    before, _ = regenerate(library)
    assert not isinstance(before, str), before
    text = (library / name).read_text()
    edit(library / name, old, new)
    for _ in range(2):
        assert f"{FUNCTIONS}:" in regenerate(library)[0]
    (library / name).write_text(text)
    assert regenerate(library)[0] == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda own, _: own[: len(own) // 2],
        lambda own, _: own.replace(b"_run_", b"_ran_"),
        lambda _, other: other,
        lambda *_: b"",
    ],
    ids=["half written", "altered", "another's", "empty"],
)
def test_a_damaged_file_is_generated_again(library, regenerate, damage):
    before, _ = regenerate(library)
    stored = {path: path.read_bytes() for path in (library / "work/emitted").iterdir()}
    others = [*stored.values()]
    for (path, own), other in zip(stored.items(), [*others[1:], others[0]], strict=True):
        path.write_bytes(damage(own, other))
    assert regenerate(library) == (before, NAMES)
    assert regenerate(library) == (before, set())


def test_a_pack_follows_the_built_in_operators_that_it_calls_or_hides(
    library, regenerate, tmp_path
):
    shutil.copytree(ROOT / "pyops", library / "pyops", ignore=shutil.ignore_patterns("_generated"))
    entry = "- func: {}(Tensor self) -> Tensor\n  dtypes: floating\n  pointwise: {}\n"
    pack = write_pack(tmp_path / "pack", entry.format("own", "outer(self) + self"))
    first, _ = regenerate(pack, library)
    assert regenerate(pack, library) == (first, set())
    edit(library / FUNCTIONS, "* gain", "* gain * self")
    second, _ = regenerate(pack, library)
    with open(pack / FUNCTIONS, "a") as file:
        file.write(entry.format("outer", "self * self"))
    third, _ = regenerate(pack, library)
    assert len({each.c_files["own"] for each in (first, second, third)}) == 3


def test_every_line_of_the_built_in_library_can_move(tmp_path, regenerate):
    copy_builtin_yaml(tmp_path)
    shutil.copytree(ROOT / "csrc", tmp_path / "csrc")
    generate(tmp_path, tmp_path / "work")
    for path in tmp_path.glob("*/*.yaml"):
        path.write_bytes(b"\n" + path.read_bytes())
    result, planned = regenerate(tmp_path)
    assert "add" in result.c_files and "add" not in planned


PROGRAM = """
import sys, time
time.sleep(0.1)  # A generator that has only just changed uses no cache.
from pathlib import Path
from codegen._build import sources
if sys.argv[2:]:
    path = Path("codegen/_emit/python_text.py")
    path.write_text(path.read_text().replace("}_run_", "}_edited_"))
library, package = Path("library"), Path(sys.argv[1])
checked = sources.check_folder(library, None, package, work=library / "work")
print(checked.python_files["operators.py"], checked.c_files)
"""


def test_an_edit_of_the_generator_regenerates_everything(library, tmp_path):
    def output(*flags):
        return python_output("-B", "-c", PROGRAM, ROOT / "pyops", *flags, cwd=tmp_path)

    skipped = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "codegen", tmp_path / "codegen", ignore=skipped)
    before = output()
    assert len(list((library / "work/emitted").iterdir())) == len(NAMES)
    assert output("edit it after its import") == before
    assert "_edited_" in output() and "_edited_" not in before
    edit(tmp_path / "codegen/_emit/templates/operator.c.j2", "Generated:", "Made:")
    assert "Made:" in output()
