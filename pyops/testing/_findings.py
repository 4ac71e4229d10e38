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
    decisive: bool = False  # whether it leaves nothing for the checks that build on this one


def passed(text: str, headline: str = "") -> Finding:
    return Finding(Status.PASSED, text, headline)


def not_run(reason: str) -> Finding:
    return Finding(Status.NOT_RUN, reason)


def warning(position: Position, problem: str, *details: str) -> Finding:
    return Finding(Status.WARNING, "\n".join([f"{position}: {problem}", *details]))


def failed(position: Position, problem: str, *details: str) -> Finding:
    return Finding(Status.FAILED, warning(position, problem, *details).text, decisive=True)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


class HintError(Exception):
    """A mistake in an entry, or under its `test` key, that shows only when its Python runs."""

    def __init__(self, position: Position, message: str) -> None:
        super().__init__(message)
        self.position = position
