"""The one generated Python module of a pack."""

from __future__ import annotations

from .._front.model import Pack
from .._front.packs import DERIVATIVES_FILE, OPERATORS_FILE
from .._plan.bindings import Binding, weakest_first
from .python_bindings import binding_source, dispatcher_source
from .rendering import render


def _declarations(pack: Pack) -> str | None:
    """The text of its YAML files, from which a pipeline's higher derivatives are compiled."""
    if pack.builtin is None:
        return None
    paths = (pack.directory / name for name in (OPERATORS_FILE, DERIVATIVES_FILE))
    return repr({path.name: path.read_bytes() for path in paths if path.exists()})


def module_source(
    pack: Pack, operators: list[tuple[str, list[str]]], bindings: list[Binding], has_pipelines: bool
) -> str:
    """`operators` has the origin and the implementation of each."""
    namespaces: dict[str, list[str]] = {}
    for binding in weakest_first(bindings):
        namespaces.setdefault(binding.owner, []).append(binding_source(binding))
    return render(
        "operators.py",
        is_builtin=pack.builtin is None,
        declarations=_declarations(pack) if has_pipelines else None,
        operators=operators,
        dispatchers=[dispatcher_source(binding) for binding in bindings],
        namespaces=namespaces,
    )
