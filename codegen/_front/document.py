"""YAML as nodes in which every scalar keeps its text and its position."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import yaml

from .._diagnostics import BuildError, Position, SourceError, suggestion

_MAX_DEPTH = 32
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
# Text that is pasted from a web page can have no-break spaces where YAML needs plain ones.
_FALSE_SPACE = re.compile(r"^[ -]*(?:\w+:)?([^\S \t\n])", re.MULTILINE)


@dataclass(frozen=True)
class Text:
    value: str
    position: Position
    source: tuple[str, ...] = field(default=(), repr=False)  # the file's lines
    block: bool = False

    def at(self, offset: int) -> Position:
        """Where a character of the value stands in the file.

        Quoting, folding and indentation only add characters or change white space, so the value's
        other characters can be matched, in order, against the file's.
        """
        wanted = [character for character in self.value[: offset + 1] if not character.isspace()]
        wanted.reverse()
        line, column = self.position.line - 1, self.position.column - 1
        if self.block:
            line, column = line + 1, 0
        for number in range(line, len(self.source)):
            for index in range(column if number == line else 0, len(self.source[number])):
                if wanted and self.source[number][index] == wanted[-1]:
                    wanted.pop()
                    if not wanted:
                        return Position(self.position.file, number + 1, index + 1)
        return self.position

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

    def allow(self, known: Collection[str], what: str = "key") -> None:
        for name, key in self.keys.items():
            if name in known:
                continue
            value = self.values[name]
            if self.flow and isinstance(value, Text) and not value.value:
                raise key.error(
                    f"`{name}` was read as a key: inside {{...}}, YAML splits text at its commas. "
                    "Write one key per line"
                )
            hint = suggestion(name, known) or f"; expected one of {', '.join(sorted(known))}"
            raise key.error(f"unknown {what} `{name}`{hint}")

    def require(self, name: str) -> Value:
        if name not in self.values:
            raise SourceError(self.position, f"the key `{name}` is missing")
        return self.values[name]

    def word(self, name: str, known: tuple[str, ...]) -> str:
        """One of the known words, of which the first is the default."""
        return choice(text(self.values[name]), known) if name in self.values else known[0]

    def flag(self, name: str, default: bool = False) -> bool:
        if name not in self.values:
            return default
        word = text(self.values[name])
        return choice(replace(word, value=word.value.lower()), ("true", "false")) == "true"


Value = Text | Sequence | Mapping


def text(value: Value) -> Text:
    if not isinstance(value, Text):
        raise SourceError(
            value.position, "expected text here; quote it if it starts with [ or {, or has `: `"
        )
    if not value.value.strip():
        hint = "; quote a `>` or `|` that is meant as text" if value.block else ""
        raise SourceError(value.position, f"a value is missing here{hint}")
    return value


def mapping(value: Value, what: str) -> Mapping:
    if not isinstance(value, Mapping):
        raise SourceError(value.position, f"expected {what}, written as `key: value` lines")
    return value


def items(value: Value, what: str) -> tuple[Value, ...]:
    if not isinstance(value, Sequence):
        raise SourceError(value.position, f"expected a list of {what}, each starting with `- `")
    return value.items


def words(value: Value) -> tuple[Text, ...]:
    """A list written as `a, b` or as `[a, b]`."""
    if isinstance(value, Sequence):
        return tuple(map(text, value.items))
    whole, found, offset = text(value), [], 0
    for part in whole.value.split(","):
        start = offset + len(part) - len(part.lstrip())
        found.append(text(Text(part.strip(), whole.at(start), whole.source)))
        offset += len(part) + 1
    return tuple(found)


def choice(word: Text, known: Collection[str]) -> str:
    if word.value not in known:
        hint = suggestion(word.value, known) or f"; expected one of {', '.join(known)}"
        raise word.error(f"unknown value `{word.value}`{hint}")
    return word.value


class _Composer:
    """Builds nodes from the parser's events, which bounds the depth and applies merge keys."""

    def __init__(self, name: str, content: str) -> None:
        self._name = name
        self._lines = tuple(content.split("\n"))
        self._events: Iterator[yaml.Event] = yaml.parse(content, Loader=_LOADER)
        self._anchors: dict[str | None, Value] = {}

    def position(self, mark: object) -> Position:
        return Position(self._name, getattr(mark, "line", 0) + 1, getattr(mark, "column", 0) + 1)

    def document(self) -> Value | None:
        roots = [
            self._value(event, 0) for event in self._events if isinstance(event, yaml.NodeEvent)
        ]
        roots = [root for root in roots if not isinstance(root, Text) or root.value]
        if len(roots) > 1:
            raise SourceError(
                roots[1].position, "the file has a second YAML document; remove the `---`"
            )
        return roots[0] if roots else None

    def _children(self, depth: int) -> Iterator[Value]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield self._value(event, depth + 1)

    def _value(self, event: yaml.Event, depth: int) -> Value:
        position = self.position(event.start_mark)
        if depth > _MAX_DEPTH:
            raise SourceError(position, f"the YAML is nested more than {_MAX_DEPTH} deep")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise SourceError(position, f"no anchor `&{event.anchor}` stands before this")
            return self._anchors[event.anchor]
        if getattr(event, "tag", None):
            raise SourceError(position, "YAML reads a leading `!` as a tag; quote the text")
        value: Value
        if isinstance(event, yaml.ScalarEvent):
            value = Text(event.value, position, self._lines, event.style in ("|", ">"))
        elif isinstance(event, yaml.MappingStartEvent):
            value = self._mapping(list(self._children(depth)), position, bool(event.flow_style))
        else:
            value = Sequence(tuple(self._children(depth)), position)
        self._anchors[getattr(event, "anchor", None)] = value
        return value

    def _mapping(self, children: list[Value], position: Position, flow: bool) -> Mapping:
        keys: dict[str, Text] = {}
        values: dict[str, Value] = {}
        for key, value in zip(map(text, children[::2]), children[1::2], strict=True):
            if _FALSE_SPACE.match(key.value):
                _refuse_false_spaces(self._name, "\n".join(self._lines))
            if key.value in keys:
                first = keys[key.value].position.line
                raise key.error(f"duplicate key `{key.value}`; it is already on line {first}")
            keys[key.value], values[key.value] = key, value
        if keys.pop("<<", None):
            merged = values.pop("<<")
            for source in merged.items if isinstance(merged, Sequence) else (merged,):
                defaults = mapping(source, "keys to merge")
                keys, values = defaults.keys | keys, defaults.values | values
        return Mapping(keys, values, position, flow)


def _position_after(name: str, before: str) -> Position:
    lines = before.split("\n")
    return Position(name, len(lines), len(lines[-1]) + 1)


def _refuse_false_spaces(name: str, content: str) -> None:
    if found := _FALSE_SPACE.search(content):
        raise SourceError(
            _position_after(name, content[: found.start(1)]),
            f"YAML does not read U+{ord(found[1]):04X} as a space; type a plain one",
        )


def read_entries(path: Path, name: str) -> tuple[Value, ...]:
    """The file's top-level list. `name` is what messages call the file."""
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise BuildError(f"{name}: {error.strerror}") from None
    try:
        content = raw.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        before = raw[: error.start].split(b"\n")
        position = Position(name, len(before), len(before[-1]) + 1)
        raise SourceError(position, "the file is not UTF-8; save it as UTF-8") from None
    if unprintable := yaml.reader.Reader.NON_PRINTABLE.search(content):
        position = _position_after(name, content[: unprintable.start()])
        raise SourceError(position, f"YAML does not allow the character {unprintable[0]!r}")
    composer = _Composer(name, content)
    try:
        root = composer.document()
    except yaml.MarkedYAMLError as error:
        _refuse_false_spaces(name, content)
        context = f" ({error.context})" if error.context else ""
        position = composer.position(error.problem_mark)
        if "cannot start any token" in str(error.problem):
            found = "".join(content.split("\n")[position.line - 1 : position.line])
            context = f" ({found[position.column - 1 : position.column]!r})"
        raise SourceError(position, f"invalid YAML: {error.problem}{context}") from None
    return () if root is None else items(root, "entries")
