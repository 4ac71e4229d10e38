"""Loads a folder's YAML files as a pack."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from .._diagnostics import Position, Report, SourceError, nearest, shown_path
from . import derivatives, document, operators
from .document import Mapping, Sequence, Text, Value
from .includes import FileReader
from .keys import DERIVATIVE_KEYS, OPERATOR_KEYS
from .missing_derivatives import with_refusals
from .model import Composite, Derivative, Operator, Pack
from .pytorch_dialect import foreign_entries
from .yaml_file import Unreadable

OPERATORS_FILE = "native_functions.yaml"
DERIVATIVES_FILE = "derivatives.yaml"

_Entry = Value | Unreadable


@dataclass(frozen=True)
class Draft:
    """What could be read of a pack, so that later checks find more mistakes but no false ones."""

    pack: Pack
    flawed: frozenset[Operator] = frozenset()  # those with defaults in place of their mistakes
    doubtful: frozenset[str] = frozenset()  # every name of an entry that has a mistake


def _misnamed(path: Path) -> Path | None:
    """A file that is meant to be this one, and would otherwise be ignored."""
    if path.with_suffix(".yml").exists():
        return path.with_suffix(".yml")
    if path.exists():
        return None
    stems = {other.stem.lower(): other for other in path.parent.glob("*.y*ml")}
    near = difflib.get_close_matches(path.stem, stems, n=1, cutoff=0.9)
    return stems[near[0]] if near else None


def _outline(entry: _Entry) -> list[tuple[str, str]]:
    """An entry's keys and their text, as far as they can be made out."""
    if isinstance(entry, Unreadable | Text):
        text = entry.value if isinstance(entry, Text) else "\n".join(entry.lines)
        return re.findall(r"\b(\w++)\s*+:[\s>|]*+(.*)", text)
    found = []
    for key, value in entry.values.items() if isinstance(entry, Mapping) else ():
        parts = value.items if isinstance(value, Sequence) else (value,)
        found.append((key, " ".join(part.value for part in parts if isinstance(part, Text))))
    return found


def _names_in(entry: _Entry) -> set[str]:
    """The operators that an entry of either file is about, even if it is otherwise unreadable."""
    known, names = (*OPERATOR_KEYS, *DERIVATIVE_KEYS), set()
    for key, value in _outline(entry):
        meant = key if key in known else nearest(key, known)
        if meant == "aliases":
            names.update(re.findall(r"\w+", value))
        elif meant in ("func", "name"):
            names.update(re.findall(r"\w+", value)[:1])
    return names


def without_gradient(operator: Operator) -> Operator:
    """For an operator whose derivative has a mistake, so that nothing asks for another."""
    unknown = Derivative(None, {}, False, operator.position)
    return replace(operator, derivative=None if isinstance(operator.body, Composite) else unknown)


class _Reader:
    def __init__(
        self, directory: Path, builtin: Pack | None, report: Report, unread: Collection[str] = ()
    ) -> None:
        self._directory, self._builtin, self._report = directory, builtin, report
        self._unread = unread
        self._files = FileReader(directory, (OPERATORS_FILE, DERIVATIVES_FILE), report)
        self._operators: dict[str, Operator] = {}
        self._flawed: set[Operator] = set()
        self._doubtful: set[str] = set()
        self._knows_every_name = True
        self._derivatives: dict[Operator, Derivative] = {}
        self._lost_derivatives: set[str] = set()  # by their operators' names

    def _entries(self, name: str) -> list[_Entry] | None:
        """None if the file cannot be read at all."""
        path = self._directory / name
        if misnamed := _misnamed(path):
            remedy = "move its entries to" if path.exists() else "rename this file to"
            message = f"pyops does not read this name; {remedy} {name}"
            self._report.add(SourceError(Position(shown_path(misnamed), 1, 1), message))
            return None
        if name == DERIVATIVES_FILE and not path.exists():
            return []
        return self._report.attempt(self._files.entries, name)

    def _operator(self, entry: _Entry) -> None:
        report, failures = self._report, self._report.failures
        operator = None
        if self._unread and isinstance(entry, Mapping):
            entry = entry.without(self._unread)
        if not isinstance(entry, Unreadable):
            operator = operators.read_operator(
                entry, self._directory, self._builtin is None, report
            )
        first = self._operators.setdefault(operator.key, operator) if operator else None
        if operator and report.failures > failures:
            self._flawed.add(operator)
        elif operator and first and first is not operator and first not in self._flawed:
            message = (
                f"`{operator.schema.full_name}` is already declared on "
                f"{first.position.seen_from(operator.position)}; "
                f"an overload needs a name of its own, as in `{operator.name}.other`"
            )
            report.add(SourceError(operator.position, message))
        if operator is None or first is not operator or operator in self._flawed:
            self._doubtful |= _names_in(entry)
            named = any(
                re.match(r"\W*\w[\w.]*\s*\(", text)
                for key, text in _outline(entry)
                if key == "func"
            )
            self._knows_every_name &= named

    def _owner(self, entry: Mapping) -> Operator | None:
        try:
            return derivatives.find_operator(entry, list(self._operators.values()))
        except SourceError as error:
            if "name" not in entry.keys and entry.mentions("name", DERIVATIVE_KEYS):
                key = next(key for key in entry.keys if nearest(key, DERIVATIVE_KEYS) == "name")
                self._report.add(
                    entry.keys[key].error(f"unknown key `{key}`; did you mean `name`?")
                )
            elif self._knows_every_name and not _names_in(entry) & self._doubtful:
                self._report.add(error)
            return None

    def _derivative(self, entry: _Entry, can_find: bool) -> None:
        report, keys, operator = self._report, None, None
        if not isinstance(entry, Unreadable):
            keys = report.attempt(document.mapping, entry, "`name` and a formula per input")
        if keys and can_find:
            operator = self._owner(keys)
        if keys is None or operator is None:
            declared = {operator.name for operator in self._operators.values()}
            names = _names_in(entry)
            misspelt = (nearest(name, declared) for name in names - declared - self._doubtful)
            self._lost_derivatives.update(names or declared, filter(None, misspelt))
            if keys:
                derivatives.check_syntax(keys, report)
            return
        sound = operator.name not in self._doubtful
        derivative = report.attempt(derivatives.read_derivative, keys, operator, sound, report)
        if earlier := self._derivatives.get(operator):
            message = (
                f"`{operator.name}` already has a derivative on "
                f"{earlier.position.seen_from(keys.position)}; remove one"
            )
            report.add(SourceError(keys.position, message))
        elif derivative:
            self._derivatives[operator] = derivative

    def draft(self) -> Draft:
        entries = self._entries(OPERATORS_FILE)
        rules = self._entries(DERIVATIVES_FILE)
        foreign = set(map(id, foreign_entries(entries or (), rules or (), self._report)))
        for entry in entries or ():
            if id(entry) in foreign:
                self._doubtful |= _names_in(entry)
            else:
                self._operator(entry)
        for rule in rules or ():
            if id(rule) in foreign:
                self._lost_derivatives |= _names_in(rule)
            else:
                self._derivative(rule, can_find=entries is not None)
        complete = {}
        for operator in self._operators.values():
            derivative = self._derivatives.get(operator)
            lost = not derivative and (rules is None or operator.name in self._lost_derivatives)
            complete[operator] = (
                without_gradient(operator) if lost else replace(operator, derivative=derivative)
            )
        complete = dict(zip(complete, with_refusals(list(complete.values())), strict=True))
        return Draft(
            Pack(self._directory, tuple(complete.values()), self._builtin, self._files.files),
            frozenset(new for old, new in complete.items() if old in self._flawed),
            frozenset(self._doubtful),
        )


def read_draft(directory: Path, builtin: Pack | None, report: Report) -> Draft:
    """Adds the mistakes of both files to the report."""
    return _Reader(directory, builtin, report).draft()


def read_pack(directory: Path, builtin: Pack | None, unread: Collection[str] = ()) -> Pack:
    """Raises `BuildError` with every mistake that reading alone can find."""
    report = Report()
    draft = _Reader(directory, builtin, report, unread).draft()
    report.raise_if_any()
    return draft.pack


def read_callees(directory: Path) -> Pack:
    """The built-in pack, without the keys that its callers have no use for, which saves time."""
    pack = _callees(directory, shown_path(directory))
    paths = {name: directory / name for name in pack.files}
    if pack.texts != {name: path.read_bytes() for name, path in paths.items() if path.is_file()}:
        _callees.cache_clear()
    return _callees(directory, shown_path(directory))


@lru_cache(maxsize=1)
def _callees(directory: Path, _shown_as: str) -> Pack:
    return read_pack(directory, None, ("test", "doc", "notes"))
