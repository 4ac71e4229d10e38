"""Building a copy of the checkout: incremental, never stale, and clear about what to run.

The tests share one copy, so that its runtime is compiled once. They build without optimisation,
and all but one cut the YAML down to a few entries.
"""

import json
import os
import platform
import re
import shutil
import textwrap

import pytest

from builtin_yaml import copy_builtin_yaml
from generator.miniature import ROOT, run_python, write_pack

FLAGS = f"{os.environ.get('CFLAGS', '')} -O0"
LEVELS = ["avx512", "avx2", "sse2"] if platform.machine() == "x86_64" else ["neon"]

OPERATORS = """
- func: from_numpy(Any ndarray) -> Tensor
  composite: pyops._composites.data.from_numpy
- func: bump(Tensor self) -> Tensor
  dtypes: int32
  pointwise: self + 1
- func: constant(Tensor self) -> Tensor
  dtypes: int32
  native:
    source: constant.c
    core: ()->()
"""
SOURCES = {
    "constant.c": """
        #include "constant.h"
        PYOPS_KERNEL {
            *(scalar_t *)result->data = 10 + TWENTY;
        #ifdef EXTRA
            *(scalar_t *)result->data += EXTRA;
        #endif
            return PYOPS_OK;
        }
    """,
    "constant.h": "#define TWENTY 20\n",
}
PROBE = """
import numpy, pyops
x = pyops.from_numpy(numpy.ones(1, "int32"))
print(x.bump().item(), x.constant().item())
"""


class Checkout:
    def __init__(self, root):
        self.root = root

    def python(self, *arguments, **environment):
        defaults = {"CFLAGS": FLAGS, "PYOPS_LEVELS": "native", "PYOPS_USE_LEVEL": ""}
        return run_python(*arguments, cwd=self.root, PYTHONPATH="", **defaults | environment)

    def output(self, *arguments, **environment):
        done = self.python(*arguments, **environment)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def build(self, **environment):
        """Returns how many files were compiled."""
        return int(
            re.search(r"(\d+) C files", self.output("-m", "pyops", "build", **environment))[1]
        )

    def probe(self, **environment):
        return self.output("-c", PROBE, **environment)

    def import_error(self, **environment):
        last_line = self.python("-c", "import pyops", **environment).stderr.splitlines()[-1]
        assert last_line.startswith("ImportError: ")
        return last_line

    def edit(self, name, old, new):
        text = (self.root / name).read_text("utf-8")
        assert old in text
        (self.root / name).write_text(text.replace(old, new), "utf-8")

    def generated(self):
        files = (self.root / "pyops" / "_generated").iterdir()
        return {path.name: path.read_bytes() for path in files if path.is_file()}


def copy_sources(root):
    skipped = shutil.ignore_patterns("__pycache__", "_generated")
    for folder in ("pyops", "codegen", "csrc"):
        shutil.copytree(ROOT / folder, root / folder, ignore=skipped, dirs_exist_ok=True)
    copy_builtin_yaml(root)
    return Checkout(root)


@pytest.fixture(scope="module")
def shared_root(tmp_path_factory):
    return tmp_path_factory.mktemp("a checkout")


@pytest.fixture
def small(shared_root):
    checkout = copy_sources(shared_root)
    write_pack(shared_root, OPERATORS, "", SOURCES)
    checkout.build()
    return checkout


def test_two_appended_lines_make_an_operator(shared_root):
    checkout = copy_sources(shared_root)
    checkout.build()
    with open(shared_root / "native_functions.yaml", "a") as file:
        file.write("- func: cubic(Tensor self) -> Tensor\n  pointwise: self * self * self + self\n")
    assert "native_functions.yaml has changed" in checkout.import_error()
    assert checkout.build() == 3  # its kernels, the C functions, and their cffi wrappers
    program = """
        import pyops
        x = pyops.tensor(2.0, requires_grad=True)
        (first,) = pyops.autograd.grad(pyops.cubic(x), x, create_graph=True)
        (second,) = pyops.autograd.grad(first, x)
        x.cubic().backward()
        changed, out = pyops.tensor(1.0), pyops.empty(())
        changed.cubic_()
        pyops.cubic(pyops.tensor(3.0), out=out)
        print(*(t.item() for t in (x.cubic(), first, x.grad, second, changed, out)))
    """
    assert checkout.output("-c", textwrap.dedent(program)) == "10.0 13.0 13.0 12.0 2.0 30.0"
    assert b"def cubic_(" in checkout.generated()["methods.pyi"]
    checkout.edit("derivatives/views.yaml", "# Views", "# Edited")
    assert "derivatives/views.yaml has changed" in checkout.import_error()


def test_an_unbuilt_checkout_says_what_to_run_and_can_be_checked(tmp_path):
    checkout = copy_sources(tmp_path)
    assert "not built. Run `pyops build`" in checkout.import_error()
    script = tmp_path / "bin" / "pyops"  # as an installer writes it
    script.parent.mkdir()
    script.write_text(
        f"import sys\nsys.path.append({str(tmp_path)!r})\nfrom pyops.__main__ import main\nmain()\n"
    )
    write_pack(tmp_path, OPERATORS, "", SOURCES)
    for command in (["-m", "pyops"], ["-B", "-mpyops"], [script]):
        assert checkout.output(*command, "check") == "3 operators, no errors"
    assert not (tmp_path / "build").exists()
    script.write_text(f"import sys\nsys.path.append({str(tmp_path)!r})\nimport pyops\n")
    assert "not built. Run `pyops build`" in checkout.python(script).stderr  # whatever its name


def test_another_checkout_is_checked_by_its_own_generator(tmp_path):
    checkout = copy_sources(tmp_path)
    write_pack(tmp_path, OPERATORS, "", SOURCES)
    checkout.edit("codegen/_cli.py", "no errors", "says the copy")
    assert run_python("-m", "pyops", "check", tmp_path).stdout == "3 operators, says the copy\n"


def test_a_build_that_changes_nothing_does_not_disturb_an_import(small):
    with open(small.root / "pyops/_generated/manifest.json") as manifest:
        small.build()
        assert os.fstat(manifest.fileno()).st_nlink == 1


def test_only_a_change_of_content_needs_a_build(small):
    before = small.generated()
    os.utime(small.root / "native_functions.yaml")
    assert small.probe() == "2 30"
    small.edit("native_functions.yaml", "- func: bump", "# Every later line moves.\n- func: bump")
    assert small.output("-m", "pyops", "check") == "3 operators, no errors"
    assert small.build() == 0
    libraries = {name: content for name, content in before.items() if name.endswith(".so")}
    assert libraries and libraries.items() <= small.generated().items()


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("native_functions.yaml", "self + 1", "self + 2", "3 30"),
        ("csrc/constant.c", "10 +", "11 +", "2 31"),
        ("csrc/constant.h", "20", "22", "2 32"),
        ("csrc/include/pyops/scalar.h", "(W)a + (W)b", "(W)a - (W)b", "0 30"),
        ("codegen/_emit/templates/native.c.j2", "#include", "#define EXTRA 5\n#include", "2 35"),
    ],
)
def test_a_changed_file_is_noticed_and_rebuilt(small, name, old, new, expected):
    small.edit(name, old, new)
    assert f"{name} has changed since pyops was built. Run `pyops build`" in small.import_error()
    small.build()
    assert small.probe() == expected


def test_a_changed_flag_is_rebuilt(small):
    small.build(CFLAGS=f"{FLAGS} -DEXTRA=7")
    assert small.probe() == "2 37"


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("native_functions.yaml", "self + 1", "slef + 1", "native_functions.yaml:5:14: unknown"),
        ("csrc/constant.c", "10 +", "ten +", "constant.c:3:"),
    ],
)
def test_a_failed_build_leaves_nothing_half_written(small, name, old, new, message):
    before = small.generated()
    small.edit(name, old, new)
    done = small.python("-m", "pyops", "build")
    assert (done.returncode, message in done.stderr, "Traceback" in done.stderr) == (1, True, False)
    assert small.generated() == before
    assert not list(small.root.rglob("*.partial"))
    assert "has changed" in small.import_error()
    small.edit(name, new, old)
    assert small.probe() == "2 30"


def test_a_build_that_cannot_start_says_why(small):
    for setting, message in (
        ({"CC": "no-such-cc"}, "`no-such-cc` was not found"),
        ({"PYOPS_LEVELS": "nativ"}, "did you mean `native`?"),
        ({"CFLAGS": "-DNAME='open"}, "CFLAGS"),
    ):
        done = small.python("-m", "pyops", "build", **setting)
        assert (done.returncode, message in done.stderr) == (1, True)
        assert "Traceback" not in done.stderr


def test_several_levels_are_chosen_from_at_run_time(small):
    ask = ("-c", "import pyops; print(pyops.get_cpu_level())")
    best = small.output(*ask)
    small.build(PYOPS_LEVELS="all")
    assert {f"kernels-{level}.so" for level in LEVELS} <= set(small.generated())
    assert small.output(*ask) == best
    for level in LEVELS[LEVELS.index(best) :]:
        assert small.output(*ask, PYOPS_USE_LEVEL=level) == level
        assert small.probe(PYOPS_USE_LEVEL=level) == "2 30"
    assert f"this build and CPU offer {best}" in small.import_error(PYOPS_USE_LEVEL="mmx")


def test_a_level_that_the_cpu_cannot_run_gives_a_message(small):
    # No CPU runs the other architecture's level.
    foreign = "avx2" if LEVELS == ["neon"] else "neon"
    path = small.root / "pyops" / "_generated" / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"instruction_sets": [foreign]}))
    assert f"built for {foreign}, which this CPU cannot run" in small.import_error()
