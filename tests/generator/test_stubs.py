"""The generated type stubs describe the bindings that exist."""

import ast
import inspect
from collections import defaultdict

import pytest

import pyops
from generator.miniature import ROOT
from pyops._runtime import _extension

OWNERS = {"functions.pyi": pyops, "methods.pyi": pyops.Tensor}


def definitions(name):
    found = defaultdict(list)
    for node in ast.walk(ast.parse((ROOT / "pyops" / "_generated" / name).read_text("utf-8"))):
        if isinstance(node, ast.FunctionDef):
            found[node.name].append(node)
    return found


def outline(signature):
    return [(p.name, p.kind, p.default is p.empty) for p in signature.parameters.values()]


def signature_of(definition):
    scope = {}
    exec(f"from __future__ import annotations\ndef f({ast.unparse(definition.args)}): ...", scope)
    return inspect.signature(scope["f"])


@pytest.mark.parametrize("stub", OWNERS)
def test_the_stubs_have_every_binding_and_no_other(stub):
    functions = {name: getattr(value, "fget", value) for name, value in vars(OWNERS[stub]).items()}
    generated = {
        name for name, function in functions.items() if isinstance(function, _extension.Binding)
    }
    assert "lerp_" in generated
    assert set(definitions(stub)) == generated


@pytest.mark.parametrize("stub", OWNERS)
def test_the_stubs_have_the_bindings_signatures(stub):
    compared = []
    for name, overloads in definitions(stub).items():
        binding = vars(OWNERS[stub])[name]
        # Python's operators and properties keep the signatures of their code.
        if not name.startswith("__") and callable(binding):
            declared = [outline(signature_of(overload)) for overload in overloads]
            assert outline(inspect.signature(binding)) in declared, name
            compared.append(name)
    assert {"lerp", "sum", "reshape", "div_", "where"} <= set(compared)


def test_the_annotations_follow_the_schema():
    definition, for_arrays = definitions("functions.pyi")["div"]
    assert ast.unparse(definition.args).replace("_builtins.", "") == (
        "input: Tensor | complex, other: Tensor | complex, *, rounding_mode: str | None=..., "
        "out: Tensor | None=..."
    )
    assert ast.unparse(definition.returns) == "Tensor"
    assert ast.unparse(for_arrays.args) == ast.unparse(definition.args).replace("Tensor", "_Array")
