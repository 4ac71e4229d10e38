"""Operator schemas: PyTorch's grammar, with free white space and unions."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

T = TypeVar("T")

_TOKEN = re.compile(
    r"""\s*(?:
        (?P<name>[A-Za-z_][A-Za-z0-9_]*)
      | (?P<number>[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?j?|-inf\b)
      | (?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
      | (?P<symbol>->|::|\S)
    )""",
    re.VERBOSE,
)


class SchemaError(ValueError):
    """Text that is not a schema. `offset` counts characters from its start."""

    def __init__(self, message: str, offset: int) -> None:
        super().__init__(message)
        self.offset = offset


@dataclass(frozen=True)
class Alias:
    """An alias mark, such as `(a!)` or `(a -> *)`."""

    sets: tuple[str, ...]
    writes: bool = False
    after: tuple[str, ...] = ()

    def __str__(self) -> str:
        after = " -> " + "|".join(self.after) if self.after else ""
        return f"({'|'.join(self.sets)}{'!' if self.writes else ''}{after})"


@dataclass(frozen=True)
class Member:
    """A type that is not a union. Its suffixes are `?`, `[]`, `[N]` and alias marks, in order."""

    base: str
    suffixes: tuple[str | Alias, ...] = ()

    def __str__(self) -> str:
        return self.base + "".join(map(str, self.suffixes))

    @property
    def unmarked(self) -> str:
        return self.base + "".join(s for s in self.suffixes if isinstance(s, str))


@dataclass(frozen=True)
class Type:
    members: tuple[Member, ...]

    def __str__(self) -> str:
        return "|".join(map(str, self.members))

    @property
    def optional(self) -> bool:
        return any(member.unmarked.endswith("?") for member in self.members)

    @property
    def alias(self) -> Alias | None:
        suffixes = (suffix for member in self.members for suffix in member.suffixes)
        return next((suffix for suffix in suffixes if isinstance(suffix, Alias)), None)


@dataclass(frozen=True)
class Argument:
    name: str
    type: Type
    default: str | None = None
    keyword_only: bool = False
    offset: int = field(default=0, compare=False)

    def __str__(self) -> str:
        return f"{self.type} {self.name}" + ("" if self.default is None else f"={self.default}")


@dataclass(frozen=True)
class Return:
    type: Type
    name: str | None = None
    offset: int = field(default=0, compare=False)
    name_offset: int = field(default=0, compare=False)

    def __str__(self) -> str:
        return f"{self.type} {self.name}" if self.name else str(self.type)


@dataclass(frozen=True)
class Schema:
    name: str
    overload: str
    arguments: tuple[Argument, ...]
    returns: tuple[Return, ...]

    @property
    def full_name(self) -> str:
        return f"{self.name}.{self.overload}" if self.overload else self.name

    def __str__(self) -> str:
        positional = [str(argument) for argument in self.arguments if not argument.keyword_only]
        named = [str(argument) for argument in self.arguments if argument.keyword_only]
        arguments = ", ".join([*positional, "*", *named] if named else positional)
        returns = ", ".join(map(str, self.returns))
        return f"{self.full_name}({arguments}) -> " + (
            returns if len(self.returns) == 1 else f"({returns})"
        )


class _Token(NamedTuple):
    kind: str
    text: str
    offset: int


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens = [_Token("end", "", len(text.rstrip()))]
        for match in reversed(list(_TOKEN.finditer(text.rstrip()))):
            kind = str(match.lastgroup)
            self._tokens.append(_Token(kind, match[kind], match.start(kind)))
        self._keyword_only = False

    @property
    def _next(self) -> _Token:
        return self._tokens[-1]

    def _unexpected(self, wanted: str) -> SchemaError:
        found = f"`{self._next.text}`" if self._next.text else "the end of the schema"
        return SchemaError(f"expected {wanted}, found {found}", self._next.offset)

    def _accept(self, symbol: str) -> bool:
        return self._next.text == symbol and bool(self._tokens.pop())

    def _expect(self, symbol: str, wanted: str = "") -> None:
        if not self._accept(symbol):
            raise self._unexpected(wanted or f"`{symbol}`")

    def _name(self, wanted: str) -> str:
        if self._next.kind != "name":
            raise self._unexpected(wanted)
        return self._tokens.pop().text

    def _separated(self, item: Callable[[], T], separator: str) -> tuple[T, ...]:
        items = [item()]
        while self._accept(separator):
            items.append(item())
        return tuple(items)

    def _until(self, closing: str, item: Callable[[], T]) -> tuple[T, ...]:
        if self._accept(closing):
            return ()
        items = self._separated(item, ",")
        self._expect(closing, f"`,` or `{closing}`")
        return items

    def _alias_set(self) -> str:
        return "*" if self._accept("*") else self._name("an alias name, such as `a`")

    def _alias(self) -> Alias:
        sets = self._separated(self._alias_set, "|")
        writes = self._accept("!")
        after = self._separated(self._alias_set, "|") if self._accept("->") else ()
        self._expect(")")
        return Alias(sets, writes, after)

    def _member(self) -> Member:
        base = self._name("a type")
        suffixes: list[str | Alias] = []
        while True:
            if self._accept("("):
                suffixes.append(self._alias())
            elif self._accept("?"):
                suffixes.append("?")
            elif self._accept("["):
                sized = self._next.kind == "number" and self._next.text.isdigit()
                suffixes.append(f"[{self._tokens.pop().text if sized else ''}]")
                self._expect("]")
            else:
                return Member(base, tuple(suffixes))

    def _type(self) -> Type:
        return Type(self._separated(self._member, "|"))

    def _constant(self) -> str:
        if self._next.kind in ("symbol", "end"):
            raise self._unexpected("a default value")
        return self._tokens.pop().text

    def _default(self) -> str:
        if self._accept("["):
            return f"[{','.join(self._until(']', self._constant))}]"
        return self._constant()

    def _argument(self) -> Argument:
        if not self._keyword_only and self._accept("*"):
            self._keyword_only = True
            self._expect(",", "`,` and a keyword-only argument")
        offset = self._next.offset
        type_ = self._type()
        name = self._name(f"a name after the type `{type_}`")
        default = self._default() if self._accept("=") else None
        return Argument(name, type_, default, self._keyword_only, offset)

    def _return(self) -> Return:
        offset, type_ = self._next.offset, self._type()
        name_offset = self._next.offset
        name = self._name("") if self._next.kind == "name" else None
        return Return(type_, name, offset, name_offset)

    def schema(self) -> Schema:
        name = "::".join(self._separated(lambda: self._name("the operator's name"), "::"))
        overload = self._name("an overload name") if self._accept(".") else ""
        self._expect("(")
        arguments = self._until(")", self._argument)
        self._expect("->", "`->` and the result's type")
        returns = self._until(")", self._return) if self._accept("(") else (self._return(),)
        if self._next.kind != "end":
            raise self._unexpected("the end of the schema")
        seen = set()
        for argument in arguments:
            if argument.name in seen:
                raise SchemaError(
                    f"there are two arguments named `{argument.name}`", argument.offset
                )
            seen.add(argument.name)
        return Schema(name, overload, arguments, returns)


def parse_schema(text: str) -> Schema:
    """Parses a schema. The result's `str()` is its canonical text.

    Raises `SchemaError`, a `ValueError`, for text that does not follow the grammar.
    """
    return _Parser(text).schema()
