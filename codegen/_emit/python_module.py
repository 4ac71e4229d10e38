"""The one generated Python module of a pack."""

from __future__ import annotations

from .._front.model import Pack
from .._plan.bindings import Binding, weakest_first
from .python_bindings import binding_source
from .rendering import render


def module_source(
    pack: Pack, operators: list[tuple[str, list[str]]], bindings: list[Binding], has_pipelines: bool
) -> str:
    """`operators` has the origin and the implementation of each."""
    namespaces: dict[str, dict[str, str]] = {}
    for binding in weakest_first(bindings):
        namespaces.setdefault(binding.owner, {})[binding.name] = binding_source(binding)
    return render(
        "operators.py",
        is_builtin=pack.builtin is None,
        # A pipeline's higher derivatives are compiled from these when they are first needed.
        declarations=repr(pack.texts) if has_pipelines and pack.builtin else None,
        operators=operators,
        namespaces=namespaces,
    )
