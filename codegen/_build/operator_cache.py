"""Keeps each operator's emitted code from one build to the next.

Code is reused only if the generator and the operator's entries are the same, and every name that
its planning looked up still means the same. Those lookups are recorded as they happen, so they
include the operators that no formula names, such as the primitives that give derivatives.
"""

from __future__ import annotations

import ast
import json
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, is_dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import jinja2

from .._diagnostics import Position
from .._dtypes import DType
from .._front.code import Code
from .._front.document import Text
from .._front.model import Indexed, Operator, Pack, Required
from . import files

# A kernel's error at run time says on which line one of these is.
_LOCATED_SYNTAX = (ast.While, ast.Subscript, ast.comprehension)
_ATOMS = (str, bool, int, float, complex, type(None), DType, type(Path()))


class _WatchedNames(frozenset[str]):
    looked_up: set[str]

    def __contains__(self, name: object) -> bool:
        self.looked_up.add(str(name))
        return super().__contains__(name)


@dataclass(frozen=True, eq=False)
class WatchedPack(Pack):
    """Notes the names that it is asked about."""

    looked_up: set[str] = field(default_factory=set)

    @cached_property
    def names(self) -> frozenset[str]:
        names = _WatchedNames(Pack(self.directory, self.operators, self.builtin).names)
        names.looked_up = self.looked_up
        return names

    def named(self, name: str) -> list[Operator]:
        self.looked_up.add(name)
        return super().named(name)


@cache
def _sorted(members: frozenset[object]) -> str:
    return repr(sorted(map(repr, members)))


def _plain(value: Any, with_lines: bool) -> object:
    """A part of the model, as a value whose `repr` is the same in every process."""
    kind = type(value)
    if kind in _ATOMS:
        return value
    if kind is tuple:
        return [_plain(item, with_lines) for item in value]
    if kind is Position or kind is Required:
        return kind.__name__
    if kind is frozenset:
        return _sorted(value)
    if kind is Code:
        text: Text = value.text
        if not with_lines:
            return text.value
        first, last = text.position.line, text.end[0] if text.end else text.position.line
        return text.value, text.position.path_in_pack, first, text.position.source[first - 1 : last]
    if kind is dict:
        return {key: _plain(item, with_lines) for key, item in value.items()}
    if isinstance(value, ast.AST):
        return ast.dump(value)
    if kind is Text:
        return value.value
    assert is_dataclass(value), kind
    return kind.__name__, [
        _plain(getattr(value, name), with_lines) for name in kind.__dataclass_fields__
    ]


def _names_its_lines(operator: Operator) -> bool:
    if not (codes := operator.formula_codes):
        return False
    codes += operator.derivative.codes if operator.derivative else ()
    nodes = (node for code in codes for node in code.nodes)
    return isinstance(operator.body, Indexed) or any(isinstance(n, _LOCATED_SYNTAX) for n in nodes)


class OperatorCache:
    """A file for each operator: a checksum, and then JSON. A damaged file counts as none."""

    def __init__(self, folder: Path, pack: Pack, c_prefix: str) -> None:
        self._folder, self._pack = folder, pack
        self._generator = files.generator_files()
        context = [
            files.digest_files(self._generator),
            sys.version,
            jinja2.__version__,
            c_prefix,
            *(pack.builtin.texts.values() if pack.builtin else ()),
        ]
        shared = files.digest(context)
        self._digests = {
            operator: files.digest([shared, ascii(_plain(operator, _names_its_lines(operator)))])
            for operator in pack.operators
        }
        self._meaning = cache(self._find_meaning)
        # An edit since the generator was imported is in the digest, but not in what runs.
        self._is_running_generator = not files.changed_since_start(self._generator)

    def _find_meaning(self, name: str) -> str:
        overloads = (self._digests.get(each, "built in") for each in self._pack.named(name))
        return files.digest([str(name in self._pack.names), *overloads])[:32]

    def _path(self, operator: Operator) -> Path:
        return self._folder / self._digests[operator][:32]

    def load(self, operator: Operator) -> list[Any] | None:
        try:
            checksum, _, content = self._path(operator).read_bytes().partition(b"\n")
        except OSError:
            return None
        if checksum != files.digest([self._digests[operator], content]).encode():
            return None
        meanings, code = json.loads(content)
        is_current = all(self._meaning(name) == meaning for name, meaning in meanings.items())
        return code if is_current and self._is_running_generator else None

    def store(self, operator: Operator, looked_up: Iterable[str], code: Sequence[object]) -> None:
        if self._is_running_generator:
            content = json.dumps([{name: self._meaning(name) for name in sorted(looked_up)}, code])
            checksum = files.digest([self._digests[operator], content])
            files.write(self._path(operator), f"{checksum}\n{content}")

    def remove_unused(self) -> None:
        files.remove_others(self._folder, set(map(self._path, self._pack.operators)))
