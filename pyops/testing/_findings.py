"""What a check reports. One that does not apply to an operator reports nothing."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

from pyops.testing._declarations import Position


class Status(IntEnum):
    """In the order of severity."""

    PASSED = 0
    NOT_RUN = 1
    WARNING = 2
    FAILED = 3

    def __str__(self) -> str:
        return ("ok", "not run", "warning", "FAILED")[self]


@dataclass(frozen=True)
class Finding:
    status: Status
    text: str
    headline: str = ""  # a figure for the operator's one line in a summary


def passed(text: str, headline: str = "") -> Finding:
    return Finding(Status.PASSED, text, headline)


def not_run(reason: str) -> Finding:
    return Finding(Status.NOT_RUN, reason)


def failed(position: Position, problem: str, *details: str) -> Finding:
    return Finding(Status.FAILED, "\n".join([f"{position}: {problem}", *details]))


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


class HintError(Exception):
    """A mistake under an entry's `test` key that shows only when its Python runs."""

    def __init__(self, position: Position, message: str) -> None:
        super().__init__(message)
        self.position = position
