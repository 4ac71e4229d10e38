"""Puts generated bindings where programs, and the code in YAML, find them."""

from __future__ import annotations

import builtins
import importlib
import importlib.util
import sys
from collections.abc import Mapping
from types import ModuleType, SimpleNamespace
from typing import Any

import pyops
from pyops import _api
from pyops._tensor import Tensor

_METHODS = "Tensor"


def _bindings(namespace: type) -> dict[str, Any]:
    members = vars(namespace).items()
    return {
        name: value for name, value in members if callable(value) or isinstance(value, property)
    }


def bring_into_scope(
    scope: dict[str, Any], namespaces: Mapping[str, type], inherited: SimpleNamespace | None
) -> SimpleNamespace:
    """Makes operators callable by their bare names. Returns all, even those that Python hides."""
    operators = dict(vars(inherited)) if inherited else {}
    # A later owner wins: methods, then the functions of modules, then those of the top level.
    for owner in sorted(namespaces, key=lambda owner: (owner != _METHODS, not owner)):
        for name, binding in _bindings(namespaces[owner]).items():
            if not name.startswith("__"):
                operators[name] = binding.fget if isinstance(binding, property) else binding
    hidden = {*vars(builtins), *scope}
    scope.update({name: binding for name, binding in operators.items() if name not in hidden})
    return SimpleNamespace(**operators)


def _submodule(package: ModuleType, path: str) -> ModuleType:
    for part in filter(None, path.split(".")):
        if part not in vars(package):
            name = f"{package.__name__}.{part}"
            sys.modules[name] = vars(package)[part] = ModuleType(name)
        package = vars(package)[part]
    return package


def methods_of(generated: ModuleType) -> dict[str, Any]:
    namespace = generated._NAMESPACES.get(_METHODS)
    return _bindings(namespace) if namespace else {}


def publish_functions(generated: ModuleType, package: ModuleType) -> list[str]:
    """Returns the names that the package gained."""
    names = set()
    for owner, namespace in generated._NAMESPACES.items():
        if owner != _METHODS:
            module = _submodule(package, owner)
            for name, function in _bindings(namespace).items():
                function.__module__ = module.__name__  # where pickle looks for it
                setattr(module, name, function)
                names.add(owner.partition(".")[0] or name)
    return sorted(names)


def publish_builtin_operators() -> list[str]:
    """Returns the names for `from pyops import *`, which leaves Python's built-ins alone."""
    generated = importlib.import_module("pyops._generated.operators")
    modules = [owner for owner in generated._NAMESPACES if owner not in ("", _METHODS)]
    for module in modules:
        if importlib.util.find_spec(f"pyops.{module}"):
            importlib.import_module(f"pyops.{module}")
    publish_functions(generated, pyops)
    for name, method in methods_of(generated).items():
        setattr(Tensor, name, method)
    names = {*_api.__all__, *modules, *_bindings(generated._NAMESPACES.get("", object))}
    return sorted(name for name in names - set(vars(builtins)) if not name.startswith("_"))
