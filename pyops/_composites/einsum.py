"""Reads the two notations of `einsum`."""

from __future__ import annotations

import operator
import re
import string
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from pyops._composites.contraction import Labels, contract
from pyops._core import ops
from pyops._tensor import Tensor

_LETTERS = string.ascii_uppercase + string.ascii_lowercase  # in the order of an implicit output
_TERM = re.compile(r"([A-Za-z]*)(\.\.\.)?([A-Za-z]*)")


def _split(term: str) -> tuple[str, bool, str]:
    """The letters before the ellipsis, whether there is one, and those after it."""
    if not (match := _TERM.fullmatch(term)):
        raise RuntimeError(f"{term!r} must consist of letters, with at most one '...'")
    return match[1], bool(match[2]), match[3]


def _input_labels(term: str, position: int, ndim: int) -> Labels:
    """The dimensions of an ellipsis count from -1 backwards, so that they broadcast."""
    before, has_ellipsis, after = _split(term)
    spare = ndim - len(before) - len(after)
    if spare < 0 or (spare and not has_ellipsis):
        raise RuntimeError(f"{term!r} does not fit operand {position}, which has {ndim} dimensions")
    return (*before, *range(-spare, 0), *after)


@lru_cache(maxsize=512)
def _parse(equation: str, ndims: tuple[int, ...]) -> tuple[tuple[Labels, ...], Labels]:
    left, arrow, right = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    if len(terms) != len(ndims):
        raise RuntimeError(f"{equation!r} needs {len(terms)} operands, not {len(ndims)}")
    inputs = tuple(map(_input_labels, terms, range(len(terms)), ndims))
    spare = sorted({label for labels in inputs for label in labels if isinstance(label, int)})
    if not arrow:
        return inputs, (*spare, *(letter for letter in _LETTERS if left.count(letter) == 1))
    before, has_ellipsis, after = _split(right)
    for letter in before + after:
        if letter not in left:
            raise RuntimeError(f"the output's label {letter!r} is not in any operand")
        if right.count(letter) > 1:
            raise RuntimeError(f"the output has the label {letter!r} twice")
    return inputs, (*before, *spare * has_ellipsis, *after)


def einsum(equation: str, operands: Sequence[Tensor]) -> Tensor:
    return contract(operands, *_parse(equation, tuple([operand.ndim for operand in operands])))


def _spelled(sublist: object) -> str:
    if not isinstance(sublist, list | tuple | range):
        raise TypeError(f"expected a list of labels, not {type(sublist).__name__}")
    for label in sublist:
        if label is not ... and not 0 <= operator.index(label) < len(_LETTERS):
            raise ValueError(f"a label must be in range({len(_LETTERS)}), not {label}")
    return "".join("..." if label is ... else _LETTERS[label] for label in sublist)


def einsum_of_sublists(arguments: Sequence[Any]) -> Tensor:
    if len(arguments) < 2:
        raise ValueError("expected an equation and operands, or an operand and its labels")
    if isinstance(arguments[0], str):
        kinds = ", ".join(type(argument).__name__ for argument in arguments[1:])
        raise TypeError(f"the operands must be tensors, not ({kinds})")
    paired = len(arguments) // 2 * 2
    equation = ",".join(map(_spelled, arguments[1:paired:2]))
    if paired < len(arguments):
        equation += f"->{_spelled(arguments[-1])}"
    operands: Sequence[Tensor] = arguments[:paired:2]
    return ops.einsum(equation, tuple(operands))
