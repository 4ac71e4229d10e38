"""`pyops check` repeats its last answer only while nothing that a check reads has changed."""

import shutil

import pytest

from builtin_yaml import copy_builtin_yaml
from generator.miniature import ROOT, python_output, write_pack
from pyops.codegen._build import files, last_check
from pyops.codegen._cli import main

OPERATORS = """
- include: more/entries.yaml
- func: own(Tensor self) -> Tensor
  composite: helpers.deep.body
- func: foreign(Tensor self) -> Tensor
  composite: third_party.body
- func: in_c(Tensor self) -> Tensor
  dtypes: int32
  native:
    source: in_c.c
    core: ()->()
  dispatch:
    cuda: in_c.cu
"""
OTHER_FILES = {
    "more/entries.yaml": "- func: twice(Tensor self) -> Tensor\n  pointwise: self * 2\n",
    "helpers/deep.py": "def body(x):\n    return x\n",
    "csrc/in_c.c": "",
    "csrc/in_c.cu": '#include "../../outside.cuh"\n',
    "../outside.cuh": "",
    "../site/third_party.py": "",
    "build/pyops/lock": "",
}


@pytest.fixture
def pack(tmp_path, monkeypatch):
    pack = write_pack(tmp_path / "pack", OPERATORS)
    for name, text in OTHER_FILES.items():
        (pack / name).parent.mkdir(parents=True, exist_ok=True)
        (pack / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path / "site")
    return pack


@pytest.fixture
def check(pack, monkeypatch, capsys):
    def run():
        with monkeypatch.context() as patch:
            patch.setattr(files, "STARTED", float("inf"))  # as if this were a new process
            return main(["check", str(pack)]), *capsys.readouterr()

    return run


def test_an_unchanged_pack_is_not_read_again(pack, check, monkeypatch):
    assert check() == (0, "4 operators, no errors\n", "")
    monkeypatch.delattr("pyops.codegen._build.sources.read_draft")
    assert check() == (0, "4 operators, no errors\n", "")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("more/entries.yaml", OTHER_FILES["more/entries.yaml"].replace("2", "x"), "unknown name"),
        ("more/entries.yaml", None, "has no file"),
        ("derivatives.yaml", "- name: nothing", "no operator `nothing`"),
        ("derivatives.yml", "", "does not read this name"),
        ("helpers/deep.py", "def head(x):\n    return x\n", "defines no `body`"),
        ("helpers/deep/__init__.py", "", "defines no `body`"),
        ("third_party.py", "", "defines no `body`"),
        ("../site/third_party.py", None, "no module `third_party`"),
        ("csrc/in_c.c", None, "no file csrc/in_c.c"),
        ("../outside.cuh", '#include "missing.cuh"', "does not exist"),
        ("pyproject.toml", "[tool.pyops]", "takes one key"),
    ],
)
def test_a_change_is_checked(pack, check, name, text, message):
    check()
    assert last_check.count_if_unchanged(pack) == 4
    if text is None:
        (pack / name).unlink()
    else:
        (pack / name).parent.mkdir(exist_ok=True)
        (pack / name).write_text(text)
    for _ in range(2):
        status, _, errors = check()
        assert status == 1 and message in errors


def test_a_damaged_record_is_ignored(pack, check):
    check()
    record = pack / "build/pyops/last-check"
    text = record.read_text()
    for damaged in (text[:-9], text.replace("\n[4,", "\n[5,"), "\xff"):
        assert damaged != text
        record.write_text(damaged)
        assert check() == (0, "4 operators, no errors\n", "")


def test_files_that_changed_during_the_process_are_not_vouched_for(pack):
    assert main(["check", str(pack)]) == 0
    assert last_check.count_if_unchanged(pack) is None


# It prints the paths of the checkout that a check opens, lists or asks for, and does not record.
UNRECORDED = """
import os, sys
from pathlib import Path
from codegen._build import last_check, sources

root, touched, stat = Path.cwd(), set(), os.stat
def note(path):
    if not isinstance(path, int):
        touched.add(Path(os.path.abspath(path)))
sys.addaudithook(lambda event, a: event in ("open", "os.listdir", "os.scandir") and note(a[0]))
os.stat = lambda path, **options: note(path) or stat(path, **options)
if sys.argv[1:]:
    root = Path(sys.argv[1])
    pack = sources.check_against(root, Path.cwd(), with_c=False).pack
else:
    pack = sources.check_folder(root, None, root / "pyops", with_c=False).pack
ours = {p for p in set(touched) if p.is_relative_to(root) or p.is_relative_to(Path.cwd())}
ours = {path for path in ours if "__pycache__" not in path.parts}
recorded = last_check.paths_read(pack, Path.cwd() / "pyops")
assert root / "native_functions.yaml" in ours
def is_recorded(path):
    return path in recorded or (not path.is_file() and is_listed(path))
def is_listed(path):
    return path.parent in recorded or (not path.parent.exists() and is_listed(path.parent))
print([str(path) for path in ours if not is_recorded(path)])
"""


@pytest.mark.parametrize("examples", [[], ["layer_ops"], ["catalogue"]])
def test_every_path_that_a_check_touches_is_recorded(examples):
    folders = [ROOT / "examples" / name for name in examples]
    assert python_output("-c", UNRECORDED, *folders) == "[]\n"


def test_the_generator_and_the_package_count(tmp_path):
    def output(*arguments):
        return python_output("-B", *arguments, cwd=tmp_path, PYTHONPATH="")

    skipped = shutil.ignore_patterns("__pycache__", "_generated")
    for folder in ("pyops", "codegen", "csrc"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=skipped)
    copy_builtin_yaml(tmp_path)
    (tmp_path / "build/pyops").mkdir(parents=True)
    output("-c", "import time; time.sleep(0.1)")  # files this new would not be vouched for
    count = output("-m", "pyops", "check").split()[0]
    ask = (
        "from pathlib import Path; from codegen._build import last_check; "
        "print(last_check.count_if_unchanged(Path.cwd()))"
    )
    for name in ("codegen/_ir/graph.py", "pyops/_tensor.py", "pyops/_composites/data.py"):
        assert output("-c", ask) == f"{count}\n"
        text = (tmp_path / name).read_bytes()
        (tmp_path / name).write_bytes(text + b"\n")
        assert output("-c", ask) == "None\n"
        (tmp_path / name).write_bytes(text)
