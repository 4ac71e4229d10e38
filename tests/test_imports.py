"""Imports run one way, and form no cycle. Those inside functions count too."""

import ast
import graphlib
import re
import subprocess
import sys

import pytest

from generator.miniature import ROOT

# From the bottom up. A part may import itself and those before it.
GENERATOR = """
    _process _diagnostics _dtypes _cuda _front _ir _schedule _plan _emit
    _build _explain_pipeline _explain _scaffold _selection _cli __init__
"""
PACKAGE = """
    _installation _aliases return_types _runtime _core _exchange _profiler _batching autograd
    _serialization _tensor _calls _packs _saving cuda _composites interop _fusion _api
    __init__ linalg fft array_api func backends utils nn optim distributions distributed
    nn.parallel testing __main__
"""


def modules_in(folder, package):
    paths = (p for p in folder.rglob("*.py") if "_generated" not in p.parts)
    return {".".join([package, *p.relative_to(folder).with_suffix("").parts]): p for p in paths}


def statements(node):
    if isinstance(node, ast.Import | ast.ImportFrom):
        yield node
    is_for_types = isinstance(node, ast.If) and "TYPE_CHECKING" in ast.unparse(node.test)
    for child in node.orelse if is_for_types else ast.iter_child_nodes(node):
        yield from statements(child)


def imported(name, text):
    """The dotted names, of which some end in a module's member."""
    for node in statements(ast.parse(text)):
        base = []
        if isinstance(node, ast.ImportFrom):
            base = [*name.split(".")[: -node.level], *filter(None, [node.module])]
        yield from (".".join([*base, alias.name]) for alias in node.names)


def graph_of(sources):
    def module_of(name):
        if "._generated" in name or name.startswith("pyops.codegen"):
            return None
        parent = name.rpartition(".")[0]
        guesses = (name, f"{name}.__init__", parent, f"{parent}.__init__")
        return next((guess for guess in guesses if guess in sources), None)

    return {
        name: set(map(module_of, imported(name, text))) - {None, name}
        for name, text in sources.items()
    }


def upward_imports(graph, layers):
    height = {part: k for k, part in enumerate(layers.split())}
    paths = {name: name.partition(".")[2] for name in graph}
    heights = {
        name: height[path if path in height else path.partition(".")[0]]
        for name, path in paths.items()
    }
    return [(a, b) for a, targets in graph.items() for b in targets if heights[b] > heights[a]]


def sources_of(package):
    return {n: path.read_text("utf-8") for n, path in modules_in(ROOT / package, package).items()}


@pytest.mark.parametrize(("package", "layers"), [("codegen", GENERATOR), ("pyops", PACKAGE)])
def test_imports_run_downwards(package, layers):
    graph = graph_of(sources_of(package))
    assert upward_imports(graph, layers) == []
    graphlib.TopologicalSorter(graph).prepare()  # which raises at a cycle


def test_a_wrong_import_is_noticed():
    graph = graph_of({"a.low": "def f():\n from . import high", "a.high": "from a.low import f"})
    assert upward_imports(graph, "low high") == [("a.low", "a.high")]
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(graph).prepare()


def test_the_generator_never_imports_the_package():
    names = [found for n, text in sources_of("codegen").items() for found in imported(n, text)]
    assert "codegen._front.model.Operator" in names
    assert [name for name in names if name.split(".")[0] == "pyops"] == []


def test_the_c_runtime_includes_neither_python_nor_a_kernel():
    text = "".join(path.read_text("utf-8") for path in (ROOT / "csrc/runtime").iterdir())
    headers = re.findall(r'^#include ["<](.*)[">]', text, re.M)
    assert "pyops/abi.h" in headers
    assert [name for name in headers if name.startswith("..") or name == "Python.h"] == []


@pytest.mark.parametrize("enabled", [False, True])
def test_the_import_leaves_the_collector_as_it_was(enabled):
    script = f"""
import gc
gc.enable() if {enabled} else gc.disable()
mine = []
gc.freeze()
import pyops
print(gc.isenabled(), any(each is mine for each in gc.get_objects()))
"""
    found = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert found.split() == [str(enabled), "False"]


def test_modules_of_operators_are_imported_on_first_use():
    script = """
import sys, pyops
print(*[f"pyops.{name}" in sys.modules for name in ("linalg", "fft", "array_api", "nn")])
from pyops import *
print(linalg.det(eye(2) * 2).item(), fft.fftfreq(2).tolist())
"""
    found = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert found.splitlines() == ["False False False False", "4.0 [0.0, -0.5]"]
