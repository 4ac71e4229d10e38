"""Errors that point into a pack's files."""

from __future__ import annotations

import difflib
import os
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import ParamSpec, TypeVar, cast

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")

MAX_ERRORS = 200
_WINDOW = 100  # characters of a source line
_LONGEST_MESSAGE = 600
_TAB = "    "


def _printable(text: str) -> str:
    """Control characters would break the line, or act on the terminal."""
    hidden = ("Cc", "Cf", "Cs", "Zl", "Zp")
    return "".join(
        "\N{REPLACEMENT CHARACTER}" if unicodedata.category(character) in hidden else character
        for character in text.replace("\t", _TAB)
    )


def _width(text: str) -> int:
    """In a terminal's columns."""
    return sum(
        2 if unicodedata.east_asian_width(character) in "WF" else 1
        for character in text
        if unicodedata.category(character) not in ("Mn", "Me")
    )


def shown_path(path: Path) -> str:
    """What messages call a file."""
    relative = os.path.relpath(path)
    return str(path) if relative.startswith("..") else relative


@dataclass(frozen=True, order=True)
class Position:
    file: str
    line: int
    column: int  # in characters
    source: tuple[str, ...] = field(default=(), compare=False, repr=False)  # the file's lines
    # Generated code shows this, because `file` depends on the current folder.
    path_in_pack: str = field(default="", compare=False, repr=False)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"

    def at(self, line: int, column: int) -> Position:
        """Another place in the same file."""
        return Position(self.file, line, column, self.source, self.path_in_pack)

    def seen_from(self, other: Position) -> str:
        """How a message about `other` refers to this line."""
        return f"line {self.line}" + ("" if other.file == self.file else f" of {self.file}")

    def excerpt(self) -> list[str]:
        """The source line, or a window on a long one, and a caret under this column."""
        if self.line > len(self.source):
            return []
        line, at = self.source[self.line - 1], self.column - 1
        start = max(0, min(at - _WINDOW // 2, len(line) - _WINDOW))
        end = start + _WINDOW
        before = "..." * bool(start) + _printable(line[start:at])
        after = _printable(line[at:end]) + "..." * (end < len(line))
        number = f"{self.line:5}"
        return [
            f"{number} | {before}{after}".rstrip(),
            f"{' ' * len(number)} | {' ' * _width(before)}^",
        ]


class BuildError(Exception):
    """Why a pack cannot be built, in words meant for its author."""

    @property
    def reason(self) -> str:
        """The first mistake without its position, for someone who has not seen the YAML."""
        return str(self)


class SourceError(BuildError):
    """One mistake, and where it is."""

    def __init__(self, position: Position, message: str) -> None:
        super().__init__(position, message)
        self.position, self.message = position, message

    @property
    def reason(self) -> str:
        return self.message.partition(";")[0]  # the rest is advice on the YAML

    def __str__(self) -> str:
        message, half = self.message.replace("\n", " "), _LONGEST_MESSAGE // 2
        if len(message) > _LONGEST_MESSAGE:
            message = f"{message[:half]}...{message[-half:]}"
        return "\n".join([f"{self.position}: {_printable(message)}", *self.position.excerpt()])


class SourceErrors(BuildError):
    """Independent mistakes, in the order of their files and lines."""

    def __init__(self, errors: Iterable[SourceError]) -> None:
        self.errors = sorted(errors, key=lambda error: error.position)
        super().__init__(self.errors)

    @property
    def reason(self) -> str:
        return self.errors[0].reason

    def __str__(self) -> str:
        stopped = [f"stopped after {MAX_ERRORS} errors"] * (len(self.errors) >= MAX_ERRORS)
        return "\n".join([*map(str, self.errors), *stopped])


class Report:
    """Gathers mistakes, so that one run shows them all. Reports nest."""

    def __init__(self) -> None:
        self._errors: dict[tuple[Position, str], SourceError] = {}
        self.failures = 0  # counts repeats too, such as those of an anchor's mistake

    def add(self, error: SourceError) -> None:
        self.failures += 1
        if len(self._errors) < MAX_ERRORS:
            self._errors.setdefault((error.position, error.message), error)
        if len(self._errors) == MAX_ERRORS:
            self.raise_if_any()

    @contextmanager
    def collecting(self) -> Iterator[None]:
        try:
            yield
        except SourceError as error:
            self.add(error)
        except SourceErrors as several:
            for each in several.errors:
                self.add(each)

    def attempt(self, step: Callable[P, T], *args: P.args, **keywords: P.kwargs) -> T | None:
        """The step's result, or None if it has mistakes."""
        try:
            return step(*args, **keywords)
        except (SourceError, SourceErrors):
            with self.collecting():
                raise
        return None

    def raise_if_any(self) -> None:
        if self._errors:
            raise SourceErrors(self._errors.values())


def raise_all(errors: Iterable[SourceError]) -> None:
    report = Report()
    for error in errors:
        report.add(error)
    report.raise_if_any()


def read_each(read: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Like `map`, but one item's mistake does not hide the next one's."""
    report = Report()
    results = [report.attempt(read, item) for item in items]
    report.raise_if_any()
    return cast("list[R]", results)


def nearest(word: str, known: Iterable[str]) -> str | None:
    # Case is the commonest slip, and the one that similarity is worst at: `DOC` for `doc`.
    by_folded = {name.lower(): name for name in sorted(known)}
    near = difflib.get_close_matches(word.lower(), list(by_folded), n=1, cutoff=0.65)
    return by_folded[near[0]] if near else None


def suggestion(word: str, known: Iterable[str]) -> str:
    """A clause to append to a message, or nothing if no known word is near."""
    near = nearest(word, known)
    return f"; did you mean `{near}`?" if near else ""


def suggestion_or_list(word: str, known: Collection[str]) -> str:
    """For words of which there are few enough to list."""
    listed = f"; expected one of {', '.join(known)}" if known else "; there is none to name here"
    return suggestion(word, known) or listed
