"""Every code block of the manual is run by some test, and every link leads somewhere."""

import collections
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pyops
from generator.miniature import ROOT, double, load, python_output
from manual import blocks
from packs.environment import Environment

PAGES = ["README.md", *(f"docs/{page.name}" for page in sorted(ROOT.glob("docs/*.md")))]
EXAMPLES, HERE = "generator/test_documented_examples.py", "test_manual.py"
# By page and language, the test that runs those blocks. Output and diagrams are `text`.
RUN_BY = {
    "README": {"sh": HERE, "yaml": EXAMPLES, "python": EXAMPLES},
    "accuracy": {"sh": HERE},
    "array-api": {"python": "ecosystem/test_array_api.py"},
    "blas-and-lapack": {"c": HERE},
    "c-functions": dict.fromkeys(["c", "sh", "python"], "native/test_c_functions.py"),
    "cookbook": {"yaml": "packs/test_catalogue_pack.py"},
    "cuda": {"cpp": "cuda/test_cuda_dispatch.py"},
    "declaring-operators": {"yaml": EXAMPLES},
    "devices": {"python": "tensor/test_without_a_gpu.py", "yaml": HERE, "toml": HERE},
    "distributed": {"python": "ecosystem/test_distributed.py"},
    "distributions": {"python": "optim/test_training_manual.py"},
    "errors": {"sh": HERE},
    "functional": {"python": EXAMPLES},
    "fusion": {"python": EXAMPLES},
    "indexed": {"yaml": "generator/test_pack_indexed_blocks.py"},
    "ir": {"yaml": "generator/test_pack_indexed_blocks.py"},
    "native-kernels": {"yaml": EXAMPLES, "c": EXAMPLES},
    "nn": {"python": "nn/test_layers.py"},
    "numpy-and-pytorch": {"python": "peers/test_torch_examples.py"},
    "packs": {"sh": HERE, "toml": HERE},
    "profiling": {"python": "tensor/test_profiler.py"},
    "saving": {"python": "optim/test_training_manual.py", "py": "peers/test_files_of_pytorch.py"},
    "testing": {"yaml": "toolkit/test_hints.py", "python": HERE},
    "training": {"python": "optim/test_training_manual.py"},
    "transforms": {"python": "transforms/test_func.py"},
    "tutorial": dict.fromkeys(["sh", "yaml", "python"], "peers/test_tutorial.py"),
}


def text_of(page):
    return (ROOT / page).read_text("utf-8")


def shell(script, **options):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    options = {"cwd": ROOT, "env": os.environ | {"PATH": path}} | options
    done = subprocess.run(["sh", "-ec", script], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("page", PAGES)
def test_each_block_has_a_test(page):
    languages = set(re.findall(r"^ *```(.*)", text_of(page), re.M)[::2]) - {"text"}
    tests = RUN_BY.get(Path(page).stem, {})
    assert languages == tests.keys()
    assert all(Path(page).stem in text_of(f"tests/{test}") for test in tests.values())


@pytest.mark.parametrize("page", PAGES)
def test_the_links(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        path = (ROOT / page).parent / (target or Path(page).name)
        assert path.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


def test_the_readme_lists_every_page():
    assert [page for page in PAGES[1:] if f"]({page})" not in text_of("README.md")] == []


def test_ci_runs_the_commands_of_the_readme():
    targets = re.findall(r"^make (\S+)", "".join(blocks("sh", "README.md")), re.M)
    assert targets == ["demo", "test"]
    assert set(targets) <= set(re.search(r'^lines="([^"]*)"', text_of(".ci/run"), re.M)[1].split())


def test_the_overview_of_the_operators():
    reference, page = python_output("-m", "pyops", "docs"), text_of("docs/operators.md")
    titles = re.findall(r"^### `(.*)`", reference, re.M)
    counts = collections.Counter(f"pyops.{title}".rpartition(".")[0] for title in titles)
    assert {name: int(n) for name, n in re.findall(r"^\| `(\S+)` \| (\d+)", page, re.M)} == counts
    assert blocks("text", "docs/operators.md")[0] in reference


def test_measuring_accuracy():
    assert "tanh" in shell(*blocks("sh", "docs/accuracy.md"))


def test_the_folder_of_the_schemas():
    folder = Path(shell(*blocks("sh", "docs/errors.md")).strip())
    assert (folder / "codegen/_schemas/native_functions.schema.json").exists()


def test_calling_lapack(tmp_path):
    operators = """
    - func: factor(Tensor self) -> Tensor
      dtypes: float64
      native:
        source: factor.c
        core: (n,n)->(n,n)
        blas: true
    """
    sources = {"factor.c": blocks("c", "docs/blas-and-lapack.md")[0]}
    ops = load(tmp_path, operators, "- name: factor\n  self: non_differentiable\n", sources)
    np.testing.assert_allclose(ops.factor(double([[4, 2], [2, 10]])), [[2, 0], [1, 3]])
    with pytest.raises(pyops.linalg.LinAlgError, match="not positive-definite"):
        ops.factor(double([[-1]]))


def test_excerpts_are_those_of_the_examples():
    assert blocks("yaml", "docs/devices.md")[0] in text_of(
        "examples/layer_ops/native_functions.yaml"
    )
    assert blocks("toml", "docs/devices.md")[0] in text_of("examples/xpu_backend/pyproject.toml")


def test_a_new_pack_and_its_test(tmp_path):
    environment = Environment(tmp_path)
    shell(*blocks("sh", "docs/packs.md"), cwd=tmp_path, env=environment.variables())
    pack = tmp_path / "my_ops"
    project = (pack / "pyproject.toml").read_text()
    assert blocks("toml", "docs/packs.md")[0].strip() in project
    (test,) = blocks("python", "docs/testing.md")
    (pack / "test_it.py").write_text(f"import my_ops, pyops, pytest\n{test}")
    assert "1 passed" in shell("pytest test_it.py", cwd=pack, env=environment.variables())
