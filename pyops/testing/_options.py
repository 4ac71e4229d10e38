"""The values to try for each argument that is not simply a tensor."""

from __future__ import annotations

import math
from enum import Enum
from typing import Any

import numpy as np

import pyops
from pyops.testing._declarations import Kind, dtypes, model
from pyops.testing._domains import Fill, evaluate_domain
from pyops.testing._kinds import traits
from pyops.testing._named_sizes import size_arguments
from pyops.testing._reading import numbers_for, strings_for
from pyops.testing._subjects import Subject


class Placeholder(Enum):
    """Stands for a value that depends on the dtype or shape under test."""

    TENSOR = "a tensor"
    TENSORS = "a list of tensors"
    SAME_DTYPE = "the dtype under test"
    WIDEST_DTYPE = "the widest dtype of its kind"


_MAX_COMPARED = 8
OTHER = "other"  # a string that reaches the last `else`, unless a check refuses it
_SCALARS: dict[Kind, list[Any]] = {
    Kind.BOOL: [True, False],
    Kind.INTEGRAL: [3, 2, -2],
    Kind.FLOATING: [0.7, 2.0, -1.3],
    Kind.COMPLEX: [0.7 - 0.4j, 2.0],
}
_NUMBERS: dict[str, list[Any]] = {"int": [1, 2, 0, -1], "float": [0.7, 2.0, 0.1, -1.3]}
_LISTS: dict[str, list[tuple[Any, ...]]] = {
    "int": [(2, 3, 1, 4) * 4, (1, 0, 2, 0) * 4],
    "float": [(0.7, -1.3, 2.0, 0.1) * 4],
}
_BY_TYPE: dict[str, list[Any]] = {
    "Tensor": [Placeholder.TENSOR],
    "Tensor[]": [Placeholder.TENSORS],
    "ScalarType": [Placeholder.SAME_DTYPE, Placeholder.WIDEST_DTYPE],
    "bool": [False, True],
    "int[]": [(3, 4, 5), (2, 0, 1), (-1,), (1, 0)],
    "MemoryFormat": [pyops.contiguous_format],
    "Device": ["cpu"],
}


def is_shape(name: str, value: Any) -> bool:
    """A list of integers is only a guess at a shape or an order, which few tensors will fit."""
    return name != "dim" and isinstance(value, tuple) and all(type(n) is int for n in value)


def default_of(parameter: model.Parameter) -> Any:
    default = parameter.default
    return eval(default.name, dict(vars(pyops))) if isinstance(default, model.Named) else default


def _numbers(
    operator: model.Operator, parameter: model.Parameter, type_: str, kind: Kind
) -> list[Any]:
    usual = _NUMBERS.get(type_) or _SCALARS[kind]
    compared = numbers_for(operator, parameter.name)[:_MAX_COMPARED]
    if isinstance(usual[0], bool):
        return usual
    if isinstance(usual[0], int):
        return [*usual, *(int(number) for number in compared if number % 1 == 0)]
    # Each argument has values of its own, so that taking one for another shows.
    earlier = (
        [p for p in operator.parameters if p.takes_numbers].index(parameter)
        if parameter.takes_numbers
        else 0
    )
    return [*(number * (1 + earlier / 4) for number in usual), *map(float, compared)]


def _for_indexed(operator: model.Operator, parameter: model.Parameter, type_: str) -> list[Any]:
    """Its integers are windows, strides and the like, of which 1 would hide a mistake."""
    if type_ == "int":
        if (parameter, None) in size_arguments(operator):
            return [2]  # every shape that is tried gives it a value
        return [2, 3, *_numbers(operator, parameter, type_, Kind.INTEGRAL)]
    item, _, length = type_[:-1].partition("[")
    lengths = [int(length)] if length else [3, 2, 1, 4]
    return [items[:n] for items in _LISTS[item] for n in lengths]


def _guesses(subject: Subject, parameter: model.Parameter, type_: str, kind: Kind) -> list[Any]:
    if parameter.name == "dim" and type_.startswith("int"):
        return [-1, 0, 1] if type_ == "int" else [(-1,), (0,), (0, 2), ()]
    if parameter is subject.operator.inplace_flag:
        return [False]  # `variants` tries True
    if type_ == "str":
        strings = strings_for(subject.pack, subject.operator, parameter.name)
        return [*strings, OTHER]
    if traits(subject.operator).indexed and type_.startswith(("int", "float[")):
        return _for_indexed(subject.operator, parameter, type_)
    if type_ in ("Scalar", "float", "int"):
        return _numbers(subject.operator, parameter, type_, kind)
    if type_.endswith("]") and type_ not in _BY_TYPE:
        item, _, length = type_[:-1].partition("[")
        items = _guesses(subject, parameter, item.rstrip("?"), kind)
        if items == [Placeholder.TENSOR]:
            return [Placeholder.TENSORS]
        return [(each,) * int(length or 2) for each in items]
    return _BY_TYPE.get(type_, [])


def _within_domain(parameter: model.Parameter, domain: model.Domain, kind: Kind) -> list[Any]:
    try:
        region = evaluate_domain(domain, {})
    except Exception:
        if parameter.is_tensor:
            return []  # it depends on the shapes, so only a tensor can be drawn from it
        raise
    if region.listed:
        return list(region.listed)
    kinds = {"int": Kind.INTEGRAL, "float": Kind.FLOATING}
    dtype = dtypes.WIDEST[kinds.get(parameter.kinds[-1], kind)]
    drawn = region.draw((3,), dtype, Fill.ORDINARY, (), np.random.default_rng(0))
    ends = [end for end in (region.low, region.high) if region.closed and math.isfinite(end)]
    default = [parameter.default] if isinstance(parameter.default, int | float) else []
    if not dtype.inexact:
        inward = ((region.low, 1), (region.high, -1))
        ends = [int(end) + step * k for end, step in inward if math.isfinite(end) for k in (0, 1)]
        ends = [n for n in ends if abs(n) < 2**63] * (dtype.kind is Kind.INTEGRAL)
    values = [*default, *([] if drawn is None else drawn.tolist()), *ends]
    return [value for value in values if region.contains(np.array(value))]


def candidates(subject: Subject, parameter: model.Parameter, kind: Kind) -> list[Any]:
    """For tensors of that kind of dtype. The first is the most typical."""
    domain = subject.operator.hints.domains.get(parameter.name)
    values = [] if parameter.required else [default_of(parameter)]
    guesses = [v for type_ in parameter.kinds for v in _guesses(subject, parameter, type_, kind)]
    tensors = [v for v in guesses if v in (Placeholder.TENSOR, Placeholder.TENSORS)]
    if domain:
        numbers = not tensors or parameter.takes_numbers
        values, guesses = [], _within_domain(parameter, domain, kind) if numbers else []
    elif parameter.kinds == ("ScalarType",) and not subject.operator.tensors:
        values = []  # this argument alone puts a dtype under test
    ordered = [*tensors, *values, *guesses, *[None] * parameter.optional]
    return list({(type(value), repr(value)): value for value in ordered}.values())


def branches(operator: model.Operator, parameter: model.Parameter, values: list[Any]) -> list[Any]:
    """One value for each way in which the argument can select a kernel."""
    if not traits(operator).formula or parameter.name in ("dim", "keepdim"):
        return []
    if parameter.kinds in (("str",), ("bool",)):
        return values

    def branch(value: Any) -> object:
        neutral = value == parameter.default and value in (0, 1)
        return value if value is None or value is Placeholder.TENSOR or neutral else "a number"

    by_branch = {branch(value): value for value in reversed(values)}
    chosen = [value for value in values if any(value is each for each in by_branch.values())]
    return chosen if len(chosen) > 1 and parameter.kinds != ("ScalarType",) else []
