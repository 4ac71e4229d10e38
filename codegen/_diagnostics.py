"""Errors that point into a pack's files."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True, order=True)
class Position:
    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class SourceError(Exception):
    """One mistake, and where it is."""

    def __init__(self, position: Position, message: str) -> None:
        super().__init__(f"{position}: {message}")
        self.position, self.message = position, message


class BuildError(Exception):
    """Why a pack cannot be built, in words meant for its author."""


class Report:
    """Gathers mistakes, so that one run shows those of every entry."""

    def __init__(self) -> None:
        self._errors: dict[Position, SourceError] = {}

    @contextmanager
    def collecting(self) -> Iterator[None]:
        try:
            yield
        except SourceError as error:
            self._errors.setdefault(error.position, error)

    def raise_if_any(self) -> None:
        if self._errors:
            raise BuildError("\n".join(str(self._errors[at]) for at in sorted(self._errors)))


def suggestion(word: str, known: Iterable[str]) -> str:
    """A clause to append to a message, or nothing if no known word is near."""
    near = difflib.get_close_matches(word, sorted(known), n=1, cutoff=0.65)
    return f"; did you mean `{near[0]}`?" if near else ""
