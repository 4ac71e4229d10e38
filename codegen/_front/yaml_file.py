"""Reads a YAML file as a list of entries, of which a broken one hides no other."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import yaml

from .._diagnostics import Position, Report, SourceError, SourceErrors, shown_path, suggestion
from . import yaml_syntax
from .document import Mapping, Sequence, Text, Value, items, mapping, text
from .model import YamlFile

MAX_BYTES = 2 << 20
MAX_DEPTH = 32
MAX_ALIASED = 2 << 20  # characters that a file's aliases stand for, in all

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TOO_DEEP = f"the YAML is nested more than {MAX_DEPTH} deep"
_NOTHING = ("", "~", "null", "Null", "NULL")
_ENTRY_START = re.compile(r" *-(?= |$)")
# Editors do not show these as line breaks, so YAML would read what the author cannot see.
_UNSEEN_BREAK = re.compile("[\x85\u2028\u2029]")


@dataclass(frozen=True)
class Unreadable:
    """An entry that is not valid YAML."""

    lines: tuple[str, ...]


class _LostAnchor(Exception):
    """An alias of an anchor whose own mistake is already reported."""


class _Composer:
    """Builds nodes from the parser's events, which bounds their size and applies merge keys."""

    def __init__(self, start: Position) -> None:
        self._start, self._lines = start, start.source
        self._first_line = 0
        self._events: Iterator[yaml.Event] = iter(())
        self._anchors: dict[str, tuple[Value, int]] = {}  # each with its size
        self.lost_anchors: set[str] = set()
        self._size = self._aliased = 0

    @property
    def overflowed(self) -> bool:
        return self._aliased > MAX_ALIASED

    def _place(self, mark: object) -> tuple[int, int]:
        return self._first_line + getattr(mark, "line", 0) + 1, getattr(mark, "column", 0) + 1

    def _position(self, mark: object) -> Position:
        return self._start.at(*self._place(mark))

    def entries(self, first_line: int, end_line: int) -> tuple[Value, ...]:
        self._first_line = first_line
        ending = "\n" * (end_line < len(self._lines))
        self._events = yaml.parse("\n".join(self._lines[first_line:end_line]) + ending, _LOADER)
        try:
            roots = [self._value(e, 0) for e in self._events if isinstance(e, yaml.NodeEvent)]
        except yaml.MarkedYAMLError as error:
            at = self._position(error.problem_mark)
            if "nesting depth" in str(error.problem):  # the parser looks ahead, and has a limit too
                raise SourceError(at, _TOO_DEEP) from None
            opened = self._position(error.context_mark or error.problem_mark)
            raise (
                yaml_syntax.false_space(self._position(None), at.line - first_line)
                or yaml_syntax.syntax_error(error, at, opened)
            ) from None
        roots = [root for root in roots if not isinstance(root, Text) or root.value not in _NOTHING]
        if len(roots) > 1:
            raise SourceError(
                roots[1].position, "the file has a second YAML document; remove the `---`"
            )
        return items(roots[0], "entries") if roots else ()

    def _children(self, depth: int) -> Iterator[Value]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield self._value(event, depth + 1)

    def _value(self, event: yaml.Event, depth: int) -> Value:
        position, size_before = self._position(event.start_mark), self._size
        if depth > MAX_DEPTH:
            raise SourceError(position, _TOO_DEEP)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), position)
        if getattr(event, "tag", None) not in (None, "tag:yaml.org,2002:str"):
            raise SourceError(position, "YAML reads a leading `!` as a tag; quote the text")
        self._size += 1
        value: Value
        if isinstance(event, yaml.ScalarEvent):
            value = self._text(event, position)
        elif isinstance(event, yaml.MappingStartEvent):
            value = self._mapping(list(self._children(depth)), position, bool(event.flow_style))
        else:
            value = Sequence(tuple(self._children(depth)), position)
        if anchor := getattr(event, "anchor", None):
            self._anchors[anchor] = value, self._size - size_before
        return value

    def _text(self, event: yaml.ScalarEvent, position: Position) -> Text:
        self._size += len(event.value)
        end = self._place(event.end_mark)
        verbatim = end == (position.line, position.column + len(event.value))
        return Text(event.value, position, event.style or "", None if verbatim else end)

    def _alias(self, anchor: str, position: Position) -> Value:
        if anchor not in self._anchors:
            if anchor in self.lost_anchors:
                raise _LostAnchor
            hint = suggestion(anchor, self._anchors) or "; quote text that starts with `*`"
            raise SourceError(position, f"no anchor `&{anchor}` is complete before this{hint}")
        value, size = self._anchors[anchor]
        self._size += size
        self._aliased += size
        if self.overflowed:
            raise SourceError(
                position,
                f"the file's aliases stand for more than {MAX_ALIASED >> 20} MiB of text; "
                "share a formula by declaring it as an operator",
            )
        return value

    def _mapping(self, children: list[Value], position: Position, flow: bool) -> Mapping:
        keys: dict[str, Text] = {}
        values: dict[str, Value] = {}
        duplicates = Report()
        for key, value in zip(map(text, children[::2]), children[1::2], strict=True):
            if not key.value.isascii() and (error := yaml_syntax.false_space(key.position, 1)):
                raise error
            if first := keys.get(key.value):
                message = (
                    f"duplicate key `{key.value}`; it is already on line {first.position.line}"
                )
                if first is children[0] and not flow:
                    raise key.error(f"{message}. If a new entry starts here, put `- ` before it")
                duplicates.add(key.error(f"{message}, so remove one"))
            keys[key.value], values[key.value] = key, value
        duplicates.raise_if_any()
        if keys.pop("<<", None):
            merged = values.pop("<<")
            for source in merged.items if isinstance(merged, Sequence) else (merged,):
                defaults = mapping(source, "keys to merge")
                for name, key in defaults.keys.items():
                    keys.setdefault(name, key)
                    values.setdefault(name, defaults.values[name])
        return Mapping(keys, values, position, flow)


def _split(content: str) -> tuple[str, ...]:
    return tuple(content.replace("\r\n", "\n").replace("\r", "\n").split("\n"))


def _position_after(name: str, before: str, content: str) -> Position:
    lines = _split(before)
    return Position(name, len(lines), len(lines[-1]) + 1, _split(content))


def read_file(path: Path) -> YamlFile:
    top = Position(shown_path(path), 1, 1)
    try:
        modified = path.stat().st_mtime_ns  # first, so that an edit meanwhile is noticed
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise SourceError(top, f"cannot read this: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        message = f"the file is larger than {MAX_BYTES >> 20} MiB; split it with `include`"
        raise SourceError(top, message)
    return YamlFile(content, modified)


def _lines_of(raw: bytes, name: str) -> tuple[str, ...]:
    try:
        content = raw.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        before, whole = error.object[: error.start], error.object
        position = _position_after(name, before.decode(), whole.decode(errors="replace"))
        raise SourceError(position, "the file is not UTF-8; save it as UTF-8") from None
    if found := yaml.reader.Reader.NON_PRINTABLE.search(content) or _UNSEEN_BREAK.search(content):
        remedy = "save the file as UTF-8" if found[0] == "\0" else "delete it"
        raise SourceError(
            _position_after(name, content[: found.start()], content),
            f"YAML does not allow the character {found[0]!r} here; {remedy}",
        )
    return _split(content)


def _entry_by_entry(top: Position, report: Report) -> Iterator[Value | Unreadable]:
    """The parser stops at its first error, so each entry gets a parser of its own."""
    lines = top.source
    dashes = {
        row: dash.end() for row, line in enumerate(lines) if (dash := _ENTRY_START.match(line))
    }
    outermost = min(dashes.values(), default=0)
    starts = [row for row, column in dashes.items() if column == outermost]
    composer = _Composer(top)
    for start, end in pairwise([0, *starts[1:], len(lines)]):
        try:
            entries = report.attempt(composer.entries, start, end)
        except _LostAnchor:
            entries = None
        if composer.overflowed:
            yield Unreadable(lines[start:])
            return
        if entries is None:
            composer.lost_anchors.update(re.findall(r"&([\w-]+)", "\n".join(lines[start:end])))
        yield from (Unreadable(lines[start:end]),) if entries is None else entries


def read_entries(
    directory: Path, name: str, content: bytes, report: Report
) -> list[Value | Unreadable]:
    """The top-level list of the pack's file `name`.

    Raises the mistakes that leave nothing to read, and reports the others.
    """
    shown = shown_path(directory / name)
    top = Position(shown, 1, 1, _lines_of(content, shown), name)
    try:
        return list(_Composer(top).entries(0, len(top.source)))
    except (SourceError, SourceErrors):
        failures = report.failures
        entries = list(_entry_by_entry(top, report))
        if report.failures == failures:
            raise  # the mistake lies between the entries
        return entries
