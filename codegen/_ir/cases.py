"""Questions about arguments that are settled before the loop, and the tree of their answers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Generic, Literal, NamedTuple, TypeVar

from .._diagnostics import Position, SourceError

T = TypeVar("T")
Test = Literal["none", "true", "equals", "number"]
_MAX_CASES = 64


class Question(NamedTuple):
    argument: str
    test: Test
    value: object = None


Answers = Mapping[Question, bool]


class Undecided(Exception):
    """Raised when a formula depends on a question that has no answer yet."""

    def __init__(self, question: Question) -> None:
        self.question = question


def ask(answers: Answers, question: Question) -> bool:
    if question in answers:
        return answers[question]
    for known, answer in answers.items():
        if answer and known.argument == question.argument and known.test in ("none", "equals"):
            return False
    raise Undecided(question)


@dataclass(frozen=True)
class Branch(Generic[T]):
    question: Question
    yes: Branch[T] | T
    no: Branch[T] | T


def explore(analyse: Callable[[Answers], T], position: Position) -> Branch[T] | T:
    """Runs `analyse` once per case, splitting only on the questions that it really asks."""
    cases = 1

    def visit(answers: dict[Question, bool]) -> Branch[T] | T:
        nonlocal cases
        try:
            return analyse(answers)
        except Undecided as undecided:
            question = undecided.question
        cases += 1
        if cases > _MAX_CASES:
            raise SourceError(
                position,
                f"its str, bool and optional arguments make more than {_MAX_CASES} kernels; "
                "pass some as numbers, or choose among several operators in a composite",
            )
        return Branch(
            question, visit(answers | {question: True}), visit(answers | {question: False})
        )

    return visit({})


def leaves(tree: Branch[T] | T) -> Iterator[T]:
    stack = [tree]
    while stack:
        if isinstance(top := stack.pop(), Branch):
            stack += [top.no, top.yes]
        else:
            yield top
