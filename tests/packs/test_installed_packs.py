"""A scaffolded pack, installed by pip beside an installed copy of pyops, with no index."""

import json
import re
import shutil
from importlib import metadata
from pathlib import Path

import pytest

from generator.miniature import ROOT, run_python, write_pack
from packs.environment import Environment

OPERATORS = """
- func: around(Tensor self) -> (Tensor below, Tensor above)
  module: near.by
  dtypes: int64
  pointwise: self - 1, self + 1
- func: twice(Tensor self) -> Tensor
  dtypes: float32
  native:
    source: twice.c
    core: ()->()
- func: thrice(Tensor self) -> Tensor
  composite: helpers.thrice
- func: running_share(Tensor self, int dim) -> Tensor
  dtypes: float32
  scan:
    identity: 0
    map: self
    combine: a + b
    finish: acc / count
- func: centred(Tensor self) -> Tensor
  dtypes: float32
  rowwise: self - mean(self)
"""
DERIVATIVES = "- name: twice\n  self: grad + grad\n"
TWICE = """
PYOPS_KERNEL {
    *(scalar_t *)result->data = 2 * *(const scalar_t *)self->data;
    return PYOPS_OK;
}
"""
EVERY_KIND = """
x = pyops.tensor(1.0, requires_grad=True)
ops.thrice(ops.twice(x)).backward()
print(x.grad.item(), ops.near.by.around(pyops.tensor(1)).above.item())
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    environment = Environment(tmp_path_factory.mktemp("installed"))
    environment.output("-m", "pyops", "new", "my-ops")
    pack = environment.root / "my-ops"
    operators = (pack / "native_functions.yaml").read_text() + OPERATORS
    write_pack(pack, operators, DERIVATIVES, {"twice.c": TWICE})
    (pack / "src/my_ops/helpers.py").write_text("def thrice(x): return 3 * x\n")
    assert "```sh\npip install .\n```" in (pack / "README.md").read_text()
    environment.output("-m", "pip", "install", pack)
    pack.rename(environment.root / "moved")
    return environment


def test_the_readme_prints_what_it_says(installed):
    readme = (installed.root / "moved" / "README.md").read_text()
    program = re.search(r"```python\n(.*?)```", readme, re.S)[1]
    assert installed.output("-c", program) == program.rpartition("# ")[2].strip()


def test_it_needs_no_compiler_and_no_generator(installed):
    program = (
        f"import sys, pyops, my_ops as ops{EVERY_KIND}print('pyops.codegen._front' in sys.modules)"
    )
    assert installed.output("-c", program, PATH="", CC="no-such-cc") == "6.0 2\nFalse"


def test_scans_and_rowwise_operators(installed):
    program = """if True:
        import pyops, my_ops
        x = pyops.tensor([1.0, 3.0], requires_grad=True)
        y = my_ops.centred(my_ops.running_share(x, 0))
        print(y.tolist(), pyops.autograd.grad(y[1], x, create_graph=True)[0].tolist())
    """
    assert installed.output("-c", program) == "[-0.5, 0.5] [-0.25, 0.25]"


def test_an_installed_pyops_loads_packs(installed):
    program = f"import pyops\nops = pyops.load_pack('moved'){EVERY_KIND}print(pyops.__file__)"
    assert installed.output("-c", program) == f"6.0 2\n{installed.site / 'pyops/__init__.py'}"


def test_the_checks_need_the_yaml_that_it_was_built_from(installed):
    program = "import pyops, my_ops; print(*pyops.testing.list_operators(my_ops{}))"
    assert "Pass its folder to list_operators()" in installed.run("-c", program.format("")).stderr
    found = installed.output("-c", program.format(", source='moved'"))
    assert found == "gated near.by.around twice thrice running_share centred"
    assert "7 passed" in installed.output("-m", "pytest", "moved/tests")


def test_an_installed_pyops_tests_and_explains_its_own_operators(installed):
    assert installed.output("-m", "pyops", "test", "erf").startswith("[1/1] erf: ok")
    assert "op_erf_0_f32" in installed.output("-m", "pyops", "explain", "erf")


def test_it_ships_stubs_and_requires_only_the_framework(installed):
    assert "def gated(" in (installed.site / "my_ops/_generated/functions.pyi").read_text()
    assert (installed.site / "my_ops/py.typed").exists()
    (distribution,) = metadata.distributions(name="my-ops", path=[str(installed.site)])
    assert distribution.requires == ["pyops-framework"]
    assert {Path(file).parts[0] for file in distribution.files} == {
        "my_ops",
        "my_ops-0.1.0.dist-info",
    }


def test_pickles_load_in_a_process_that_has_not_imported_it(installed):
    dump = """if True:
        import pickle, pyops, my_ops.near.by
        around = my_ops.near.by.around
        for value in (around(pyops.tensor(1)), around, my_ops.twice):
            print(pickle.dumps(value))
    """
    uses = (".above", "(pyops.tensor(5)).below", "(pyops.tensor(3.0))")
    got = [
        installed.output("-c", f"import pickle, pyops; print(pickle.loads({data}){use}.item())")
        for data, use in zip(installed.output("-c", dump).splitlines(), uses, strict=True)
    ]
    assert got == ["2", "4", "6.0"]


@pytest.mark.parametrize(
    ("name", "pattern", "replacement", "message"),
    [
        ("manifest.json", r'"C": \d+', '"C": 999', "of the C interface, and this is 999"),
        ("manifest.json", r'"Python": \d+', '"Python": 999', "Python interface, and this is 999"),
        ("operators.py", r"schema='mul\(", "schema='mul(int new, ", "it calls `mul("),
    ],
)
def test_an_incompatible_pyops_is_named(installed, name, pattern, replacement, message):
    path = installed.site / "pyops" / "_generated" / name
    original = path.read_text("utf-8")
    try:
        path.write_text(re.sub(pattern, replacement, original), "utf-8")
        last_line = installed.run("-c", "import my_ops").stderr.splitlines()[-1]
    finally:
        path.write_text(original, "utf-8")
    assert last_line.startswith("ImportError: cannot import the pack my_ops: it was built for an")
    assert message in last_line


def test_another_build_of_pyops_does_not_share_the_cache(installed):
    write_pack(installed.root / "small", "")
    program = "import pyops; print(pyops.load_pack('small').__name__)"
    before = installed.output("-c", program)
    assert installed.output("-c", program) == before
    path = installed.site / "pyops" / "_generated" / "manifest.json"
    manifest = json.loads(path.read_text())
    manifest["inputs"]["codegen/_cli.py"][-1] = "another checksum"
    path.write_text(json.dumps(manifest))
    assert installed.output("-c", program) != before


def test_the_build_says_when_pyops_is_missing(installed):
    package = installed.site / "pyops"
    hidden = package.rename(installed.root / "hidden")
    try:
        done = installed.run("moved/setup.py", "--version")
    finally:
        hidden.rename(package)
    assert (done.returncode, done.stderr.startswith("pyops was not found")) == (1, True)


def test_a_manifest_with_the_older_key_for_instruction_sets_asks_for_a_build(tmp_path):
    manifest = json.loads((ROOT / "pyops/_generated/manifest.json").read_text())
    manifest["levels"] = manifest.pop("instruction_sets")
    manifest["interface"]["Python"] = 11
    (tmp_path / "old/_generated").mkdir(parents=True)
    shutil.copy(
        ROOT / "codegen/_emit/templates/pack_init.py.j2", tmp_path / "old/_generated/__init__.py"
    )
    (tmp_path / "old/_generated/manifest.json").write_text(json.dumps(manifest))
    done = run_python("-c", "import old._generated", cwd=tmp_path, PYTHONPATH=str(ROOT))
    assert done.stderr.endswith("Build and install it again\n")
