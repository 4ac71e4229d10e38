"""The shapes of an operator's tensors, as functions of one overall shape."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from pyops.testing._arrays import Shape
from pyops.testing._declarations import model
from pyops.testing._kinds import traits

Form = Callable[[Shape], Shape]
# What to try, in order. Distinct sizes show up a confusion of dimensions.
USUAL_SHAPES: tuple[Shape, ...] = ((3, 4, 5), (3, 5), (4, 4), (5,), (2, 4, 4), (2, 3, 4, 6), (3,))
_FORMS: tuple[Form, ...] = (
    lambda shape: shape,
    lambda shape: shape[-1:],
    lambda shape: shape[:-1],
    lambda shape: (),
)
_MAX_ARRANGEMENTS = 24


def row_axes(operator: model.Operator, options: Mapping[str, Any], ndim: int) -> tuple[int, ...]:
    """The dimensions that a reduction, scan or row-wise operator runs along."""
    dim = options.get("dim", -1 if operator.along_rows else None)
    dims = (dim,) if isinstance(dim, int) else dim
    body = operator.body
    if not ndim or (dims == () and isinstance(body, model.Reduction) and not body.empty_dim_is_all):
        return ()
    return tuple(sorted(d % ndim for d in dims)) if dims else tuple(range(ndim))


def row_length(operator: model.Operator, options: Mapping[str, Any], shape: Shape) -> int:
    if traits(operator).rows:
        return math.prod(shape[axis] for axis in row_axes(operator, options, len(shape)))
    return shape[-1] if shape else 1


def _without_row(operator: model.Operator, options: Mapping[str, Any], shape: Shape) -> Shape:
    axes = row_axes(operator, options, len(shape))
    return tuple(size for axis, size in enumerate(shape) if axis not in axes)


def core_rank(core: model.Core) -> int:
    """How many of the overall shape's last sizes go to the core's named dimensions."""
    return max(sum(isinstance(dim, str) for dim in item) for item in core.dims)


def _core_shape(core: model.Core, position: int, shape: Shape) -> Shape:
    split = max(len(shape) - core_rank(core), 0)
    names = dict.fromkeys(dim for item in core.dims for dim in item if isinstance(dim, str))
    sizes = dict(zip(names, itertools.cycle(shape[split:] or (1,)), strict=False))
    item = (sizes[dim] if isinstance(dim, str) else dim for dim in core.dims[position])
    return (*shape[:split], *item)


def arrangements(
    operator: model.Operator, options: Mapping[str, Any], keys: Sequence[str]
) -> Iterator[dict[str, Form]]:
    """Forms for the tensors, the likeliest first. Only the operator can tell which it accepts."""
    known: dict[str, Form] = {}
    for position, parameter in enumerate(operator.tensors):
        if isinstance(operator.body, model.Native) and operator.body.core:
            known[parameter.name] = partial(_core_shape, operator.body.core, position)
        elif parameter.per_row:
            known[parameter.name] = partial(_without_row, operator, options)
    free = [key for key in keys if key not in known]
    # The first has the whole shape, and those after the third share one form.
    choices = itertools.product(_FORMS, repeat=min(max(len(free) - 1, 0), 3))
    for forms in itertools.islice(choices, _MAX_ARRANGEMENTS):
        chosen = dict(zip(free, (_FORMS[0], *forms, *forms[-1:] * len(free)), strict=False))
        yield {key: known.get(key) or chosen[key] for key in keys}


def has_batch_axis(operator: model.Operator, options: Mapping[str, Any], shape: Shape) -> bool:
    """Whether the operator's kind says that it treats each index of dimension 0 apart."""
    body = operator.body
    if traits(operator).rows:
        return bool(shape) and 0 not in row_axes(operator, options, len(shape))
    if isinstance(body, model.Native):
        return body.core is not None and len(shape) > core_rank(body.core)
    return traits(operator).formula and bool(shape)
