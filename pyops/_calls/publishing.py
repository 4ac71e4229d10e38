"""Puts generated bindings where programs, and the code in YAML, find them."""

from __future__ import annotations

import builtins
import importlib
import importlib.util
import sys
from collections.abc import Collection, Mapping
from types import ModuleType, SimpleNamespace
from typing import Any

from pyops._core import ops
from pyops._tensor import Tensor

_METHODS = "Tensor"
Bindings = Mapping[str, Any]  # by name


def bring_into_scope(
    scope: dict[str, Any], namespaces: Mapping[str, Bindings], inherited: SimpleNamespace | None
) -> SimpleNamespace:
    """Makes operators callable by their bare names. Returns all, even those that Python hides."""
    operators = dict(vars(inherited)) if inherited else {}
    for namespace in namespaces.values():  # the generator has put the winners last
        for name, binding in namespace.items():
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
    return dict(generated._NAMESPACES.get(_METHODS, {}))


def _fill(module: ModuleType, functions: Bindings) -> list[str]:
    for name, function in functions.items():
        function.__module__ = module.__name__  # where pickle looks for it
        setattr(module, name, function)
    return list(functions)


def publish_functions(
    generated: ModuleType, package: ModuleType, left_out: Collection[str] = ()
) -> list[str]:
    """Returns the names that the package gained."""
    names: set[str] = set()
    for owner, namespace in generated._NAMESPACES.items():
        if owner != _METHODS and owner not in left_out:
            published = _fill(_submodule(package, owner), namespace)
            names.update([owner.partition(".")[0]] if owner else published)
    return sorted(names)


def receive_operators(module_name: str) -> None:
    """For one of pyops's modules, which is imported only when it is used."""
    namespaces = importlib.import_module("pyops._generated.operators")._NAMESPACES
    _fill(sys.modules[module_name], namespaces[module_name.removeprefix("pyops.")])


def publish_builtin_operators(package: ModuleType, written_by_hand: Collection[str]) -> list[str]:
    """Returns the names for `from pyops import *`, which leaves Python's built-ins alone."""
    generated = importlib.import_module("pyops._generated.operators")
    modules = [owner for owner in generated._NAMESPACES if owner not in ("", _METHODS)]
    for owner in modules:
        ops._modules[owner] = SimpleNamespace(**generated._NAMESPACES[owner])
    vars(ops).update(ops._modules | generated._NAMESPACES[""])
    # A module that has a file receives its operators when it is imported, which is on first use.
    written = [m for m in modules if importlib.util.find_spec(f"pyops.{m.partition('.')[0]}")]
    gained = [*publish_functions(generated, package, written), "fft", "linalg"]
    for name, method in methods_of(generated).items():
        setattr(Tensor, name, method)
    names = {*written_by_hand, *gained}
    return sorted(name for name in names - set(vars(builtins)) if not name.startswith("_"))
