"""Ways to call an operator, apart from the tensors' values, and those that an entry gives."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pyops._tensor import Tensor
from pyops.testing._arrays import Shape, Values, runtime_dtype
from pyops.testing._declarations import DType, model
from pyops.testing._domains import Region
from pyops.testing._findings import HintError
from pyops.testing._named_sizes import NamedAxes
from pyops.testing._options import default_of
from pyops.testing._shapes import Form
from pyops.testing._subjects import hint_scope


@dataclass(frozen=True)
class Case:
    dtype: DType
    options: dict[str, Any]
    forms: dict[str, Form]
    shape: Shape | None  # the overall one. An entry's own sample has none, and cannot be resized
    fixed: dict[str, Values] = field(default_factory=dict)
    region: Region = field(default_factory=Region)  # a guess, for floating tensors without a domain
    axes: NamedAxes | None = None  # what the overall shape means to an indexed operator


@dataclass(frozen=True)
class _Random:
    """What `random(...)` gives in an entry's `samples`."""

    shape: Shape


def _constantly(shape: Shape) -> Form:
    return lambda overall: shape


def _values(operator: model.Operator, example: model.Example, dtype: DType) -> dict[str, Any]:
    scope = {**hint_scope(), "random": lambda *shape: _Random(shape), "dtype": runtime_dtype(dtype)}
    try:
        given = {name: eval(term, scope) for name, term in example.arguments.items()}
    except Exception as error:
        raise HintError(example.position, f"cannot evaluate this: {error}") from None
    return {
        p.name: given[p.name] if p.name in given else default_of(p) for p in operator.parameters
    }


def _is_list_to_make(value: Any) -> bool:
    """A list of finished tensors, such as indices, is passed as it is."""
    return isinstance(value, tuple | list) and not all(isinstance(item, Tensor) for item in value)


def given_case(operator: model.Operator, example: model.Example, dtype: DType) -> Case:
    options: dict[str, Any] = {}
    tensors: dict[str, Any] = {}
    values = _values(operator, example, dtype)
    for parameter, (name, value) in zip(operator.parameters, values.items(), strict=True):
        is_number = isinstance(value, int | float | complex) and parameter.takes_numbers
        is_number |= isinstance(value, tuple) and "int[]" in parameter.kinds
        if isinstance(value, _Random) or (
            parameter.is_tensor and value is not None and not is_number
        ):
            tensors[name] = value
        elif parameter.kinds[0].startswith("Tensor") and _is_list_to_make(value):
            tensors |= {f"{name}[{index}]": item for index, item in enumerate(value)}
        else:
            options[name] = value
    try:
        fixed = {k: np.asarray(v) for k, v in tensors.items() if not isinstance(v, _Random)}
        shapes = {key: np.empty(fixed.get(key, v).shape, bool).shape for key, v in tensors.items()}
        if any(elements.dtype.kind not in "biufc" for elements in fixed.values()):
            raise ValueError("its elements must be numbers")
    except (TypeError, ValueError) as error:
        raise HintError(example.position, f"cannot make a tensor of this: {error}") from None
    return Case(dtype, options, {k: _constantly(shape) for k, shape in shapes.items()}, None, fixed)
