"""Imports run one way, and form no cycle. Those inside functions count too.

Operators are called as `pyops.name`, which is looked up at the call, and is no import of a part.
"""

import ast
import graphlib
import re
import subprocess
import sys

import pytest

from generator.miniature import ROOT

# From the bottom up. A part may import its own layer and those below.
GENERATOR = [
    "_diagnostics _dtypes _cuda",
    "_front",
    "_ir",
    "_schedule",
    "_plan",
    "_emit",
    "_build _explain _explain_pipeline _scaffold _selection",
    "_cli __init__",
]
PACKAGE = [
    "_installation _aliases _resources _files _locks _guests _printing return_types",
    "_gate _errors _runtime _blas _backends _device _dtype _layout _geometry _size _trees _settings"
    " _limits _numpy _dlpack _generator _hooks _node _observers _profiler"
    " _overrides _storage",
    "_tensor _repr _serialization _copying _resizing _ufuncs _promotion _kernels",
    "_batching",
    "autograd",
    "_calls",
    "_packs _saving",
    "_composites _fusion interop cuda",
    "func linalg fft array_api backends utils testing distributions optim nn distributed _api",
    "__init__ __main__",
]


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
        parent = name.rpartition(".")[0]
        guesses = (name, f"{name}.__init__", parent, f"{parent}.__init__")
        return next((guess for guess in guesses if guess in sources), None)

    return {
        name: set(map(module_of, imported(name, text))) - {None, name, "pyops.__init__"}
        for name, text in sources.items()
    }


def upward_imports(graph, layers):
    height = {part: k for k, layer in enumerate(layers) for part in layer.split()}
    heights = {name: height[name.split(".")[1]] for name in graph}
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
    assert upward_imports(graph, ["low", "high"]) == [("a.low", "a.high")]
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
