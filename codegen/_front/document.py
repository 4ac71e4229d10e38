"""YAML as nodes in which every scalar keeps its text and its position."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from .._diagnostics import (
    Position,
    Report,
    SourceError,
    nearest,
    raise_all,
    read_each,
    suggestion_or_list,
)

T = TypeVar("T")

# What stands in the file for one visible character of a value, by the style of quoting. An escape
# that stands for white space is matched outside the group.
_ESCAPED_SPACE = r"[ \tnrtvfN_LP]|$|(?:x|u00|U000000)(?:0[9a-dA-D]|20|85|[aA]0)"
_CHARACTER = {
    '"': re.compile(rf"\\(?:{_ESCAPED_SPACE})|(\\(?:x.{{2}}|u.{{4}}|U.{{8}}|.)|\S)"),
    "'": re.compile(r"(''|\S)"),
}
_PLAIN_CHARACTER = re.compile(r"(\S)")
_FLAGS = {"true": True, "false": False}


@dataclass(frozen=True)
class Text:
    value: str
    position: Position
    style: str = ""  # the quote, `|` or `>` that it starts with
    end: tuple[int, int] | None = None  # line and column, if the file spells the value otherwise

    @property
    def joins_lines(self) -> bool:
        """Whether YAML made one line of several."""
        if self.style == "|" or not self.end or not self._places:
            return False
        return len({line for line, _ in self._places}) > len(self.value.strip().split("\n"))

    @cached_property
    def _visible(self) -> list[int]:
        """The offset of each character of the value that is not white space."""
        return [found.start() for found in _PLAIN_CHARACTER.finditer(self.value)]

    @cached_property
    def _places(self) -> list[tuple[int, int]]:
        """The line and column of each visible character of the value.

        They are counted from the end, as an anchor, a header or a comment can stand at the start.
        """
        assert self.end is not None
        (last_line, last_column), quoted = self.end, self.style in _CHARACTER
        lines = list(self.position.source[self.position.line - 1 : last_line])
        if self.position.line + len(lines) > last_line:
            lines[-1] = lines[-1][: last_column - 1 - quoted]
        start = self.position.column - 1
        if quoted:
            start = lines[0].find(self.style, start) + 1
        pattern = _CHARACTER.get(self.style, _PLAIN_CHARACTER)
        places = [
            (self.position.line + row, found.start() + 1)
            for row, line in enumerate(lines)
            for found in pattern.finditer(line, 0 if row else start)
            if found[1]
        ]
        return places[max(0, len(places) - len(self._visible)) :]

    def at(self, offset: int) -> Position:
        """Where a character of the value, or the last visible one before it, is in the file."""
        start = self.position
        if self.end is None:
            line, column = start.line, start.column + max(min(offset, len(self.value) - 1), 0)
        elif self._places:
            count = min(bisect_right(self._visible, offset), len(self._places))
            line, column = self._places[max(count - 1, 0)]
        else:
            return start
        return start.at(line, column)

    def part(self, value: str, offset: int) -> Text:
        """A word that stands in this text."""
        return Text(value, self.at(offset))

    def error(self, message: str, offset: int = 0) -> SourceError:
        return SourceError(self.at(offset), message)


@dataclass(frozen=True)
class Sequence:
    items: tuple[Value, ...]
    position: Position


@dataclass(frozen=True)
class Mapping:
    keys: dict[str, Text]
    values: dict[str, Value]
    position: Position
    flow: bool

    def without(self, names: Collection[str]) -> Mapping:
        keys = {name: key for name, key in self.keys.items() if name not in names}
        return Mapping(keys, {name: self.values[name] for name in keys}, self.position, self.flow)

    def allow(
        self, known: Collection[str], what: str = "key", required: Collection[str] = ()
    ) -> None:
        """Refuses unknown keys, and missing ones that are not merely misspelt."""
        raise_all(self._key_errors(known, what, required))

    def _key_errors(
        self, known: Collection[str], what: str, required: Collection[str]
    ) -> Iterator[SourceError]:
        for name, key in self.keys.items():
            if name not in known:
                yield key.error(f"unknown {what} `{name}`{suggestion_or_list(name, sorted(known))}")
        for name in required:
            if not self.mentions(name, known):
                yield self._missing(name)

    def mentions(self, name: str, known: Collection[str]) -> bool:
        """Whether it has the key, or an unknown one that was probably meant as it."""
        unknown = (key for key in self.keys if key not in known)
        return name in self.keys or any(nearest(key, known) == name for key in unknown)

    def _missing(self, name: str) -> SourceError:
        return SourceError(self.position, f"the key `{name}` is missing; add a line `{name}: ...`")

    def require(self, name: str) -> Value:
        if name not in self.values:
            raise self._missing(name)
        return self.values[name]

    def read(self, name: str, reader: Callable[[Value], T], report: Report) -> T | None:
        """What the reader makes of a key's value. None if it is absent, or has a mistake."""
        return report.attempt(reader, self.values[name]) if name in self.values else None


Value = Text | Sequence | Mapping


def text(value: Value) -> Text:
    if not isinstance(value, Text):
        raise SourceError(
            value.position, "expected text here; quote it if it starts with [ or {, or has `: `"
        )
    if not value.value.strip():
        remedy = "write one, or remove the key"
        if value.style in ("|", ">"):
            remedy = "quote a `>` or `|` that is meant as text, or indent the lines under it"
        raise SourceError(value.position, f"a value is missing here; {remedy}")
    return value


def mapping(value: Value, what: str) -> Mapping:
    if not isinstance(value, Mapping):
        raise SourceError(value.position, f"expected {what}, written as `key: value` lines")
    for name, key in value.keys.items() if value.flow else ():
        given = value.values[name]
        if isinstance(given, Text) and not given.value and not given.style:
            raise key.error(
                f"`{name}` was read as a key: inside {{...}}, YAML splits text at its commas. "
                "Write one key per line"
            )
    return value


def items(value: Value, what: str) -> tuple[Value, ...]:
    if not isinstance(value, Sequence):
        raise SourceError(value.position, f"expected a list of {what}, each starting with `- `")
    return value.items


def words(value: Value) -> tuple[Text, ...]:
    """A list written as `a, b` or as `[a, b]`."""
    if isinstance(value, Sequence):
        return tuple(read_each(text, value.items))
    whole = text(value)
    found = re.finditer(r"[^,\s](?:[^,]*[^,\s])?", whole.value)
    return tuple(whole.part(word[0], word.start()) for word in found)


def choice(word: Text, known: Collection[str]) -> str:
    name = word.value.strip()
    if name not in known:
        parts = re.split(r"[\s;|/]+", name)
        if len(parts) > 1 and all(part in known for part in parts):
            raise word.error(f"unknown value `{name}`; only a comma separates the words of a list")
        raise word.error(f"unknown value `{name}`{suggestion_or_list(name, known)}")
    return name


def choices(value: Value, known: Collection[str]) -> list[str]:
    """A list of known words."""
    return read_each(lambda word: choice(word, known), words(value))


def one_of(known: Collection[str]) -> Callable[[Value], str]:
    """A reader of one known word."""
    return lambda value: choice(text(value), known)


def flag(value: Value) -> bool:
    word = text(value)
    return _FLAGS[choice(replace(word, value=word.value.lower()), _FLAGS)]
