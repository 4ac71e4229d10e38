"""`pyops new` and `pyops build`, and the import of a pack from its own folder."""

import ast
import os

import pytest

from generator.miniature import ROOT, python_output, run_python, write_pack
from pyops.codegen._cli import main


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("2fast", "a letter first"),
        ("my ops", "use letters, digits"),
        ("lambda", "a Python keyword"),
        ("json", "needs one of that name"),
        ("PyOps", "needs one of that name"),
    ],
)
def test_new_refuses_a_bad_name(tmp_path, capsys, name, message):
    assert main(["new", str(tmp_path / name)]) == 1
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_new_leaves_existing_files_alone(tmp_path, capsys):
    pack = write_pack(tmp_path / "mine", "# Mine.\n")
    assert main(["new", str(pack)]) == 1
    assert "already exists" in capsys.readouterr().err
    assert [path.read_text() for path in pack.iterdir()] == ["# Mine.\n"]


@pytest.fixture
def scaffold(tmp_path):
    assert main(["new", str(tmp_path / "mine")]) == 0
    return tmp_path / "mine"


def test_the_scaffolds_commented_derivative_passes_its_test(scaffold):
    rules = scaffold / "derivatives.yaml"
    rules.write_text("\n".join(line[2:] for line in rules.read_text().splitlines()[3:]))
    assert rules.read_text().startswith("- name: gated")
    assert main(["build", str(scaffold)]) == 0
    path = os.pathsep.join([str(ROOT), str(scaffold / "src")])
    assert "2 passed" in python_output("-m", "pytest", cwd=scaffold, PYTHONPATH=path)


def test_build_compiles_only_what_changed(tmp_path, capsys):
    entry = "- func: {}(Tensor self) -> Tensor\n  dtypes: int8\n  pointwise: ~self\n"
    for names, compiled in (("f", 4), ("f", 0), ("fg", 3)):  # two are for the C functions
        write_pack(tmp_path, "".join(map(entry.format, names)))
        assert main(["build", str(tmp_path)]) == 0
        assert f"; {compiled} C files compiled" in capsys.readouterr().out


def test_a_pack_imported_from_its_folder_notices_an_edit(scaffold):
    def attempt():
        return run_python("-c", "import mine; print(mine.f(1))", PYTHONPATH=str(scaffold / "src"))

    write_pack(scaffold, "- func: f(int n) -> int\n  composite: return n\n")
    assert main(["build", str(scaffold)]) == 0
    write_pack(scaffold, "- func: f(int n) -> int\n  composite: return -n\n")
    assert "native_functions.yaml has changed since its build. Run `pyops" in attempt().stderr
    assert main(["build", str(scaffold)]) == 0
    assert attempt().stdout == "-1\n"


def test_an_operator_cannot_hide_a_module_of_the_package(scaffold, capsys):
    (scaffold / "src" / "mine" / "gated.py").touch()
    assert main(["check", str(scaffold)]) == 1
    assert "yaml:4:9: `gated` would hide src/mine/gated.py" in capsys.readouterr().err


def test_the_stubs_lead_to_every_module(scaffold):
    write_pack(scaffold, "- func: f(int n) -> int\n  module: a.b\n  composite: return n\n")
    assert main(["build", str(scaffold)]) == 0

    def statements(stub):
        return ast.parse((scaffold / "src/mine/_generated" / f"{stub}.pyi").read_text()).body

    stub = statements("__init__")[0].module
    for name in ("a", "b"):
        imports = [node for node in statements(stub) if getattr(node, "level", 0)]
        (stub,) = [node.names[0].name for node in imports if node.names[0].asname == name]
    assert statements(stub)[-1].name == "f"
