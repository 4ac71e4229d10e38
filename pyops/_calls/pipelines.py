"""Prepares the arguments of formulas that have loops or random numbers."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from pyops._batching.levels import active_levels, varying_levels
from pyops._batching.tensors import gathered
from pyops._core import _device, _dtype, _geometry, _promotion, ops
from pyops._core._generator import Generator, draw, undrawn_on_meta
from pyops._runtime import _extension
from pyops._tensor import Tensor

_META, _INT64 = _device.META._code, _dtype.int64._code


def keyed(generator: Generator | None, ranks: Sequence[int], *given: Any) -> tuple[Any, ...]:
    """The further arguments of a kernel that draws: see codegen/_ir/draws.py. `ranks` has the
    number of trailing axes of each given tensor."""
    pairs = [pair for pair in zip(given, ranks, strict=True) if isinstance(pair[0], Tensor)]
    shapes = [each._sizes[: each.ndim - rank] if rank else each._sizes for each, rank in pairs]
    shape = shapes[0] if len(shapes) == 1 else _geometry.broadcast(*shapes)
    items = _extension.empty(shape, _INT64, _META)
    if any(each._device_code == _META for each, _ in pairs):
        undrawn_on_meta()
        return items, None, 0, 0
    if not active_levels() or not (levels := varying_levels()):
        return items, None, *draw(generator)
    sizes, device = [level.size for level in levels], _device.of_operands(t for t, _ in pairs)
    firsts = ops.arange(math.prod(sizes), device=device) * math.prod(shape)
    return items, gathered(firsts.view(sizes), levels), *draw(generator)


def along_last(
    run: Callable[..., Any],
    dim: int | Sequence[int] | None,
    keepdim: bool,
    roles: str,
    *values: Any,
) -> Any:
    """Runs a kernel whose row is its last dimension. Each value has a letter in `roles`: `r` for a
    row that promotes, `o` for any other, `s` for a single value a row, and `-` for no tensor."""
    present = [k for k, role in enumerate(roles) if role != "-" and values[k] is not None]
    shape = _geometry.broadcast(*(getattr(values[k], "_sizes", ()) for k in present))
    dims, ndim = sorted(_geometry.row_dims(dim, len(shape))) if shape else [], len(shape)
    ends, sizes = [*range(ndim - len(dims), ndim)], [shape[d] for d in dims]
    given = [*values]
    for k in present:
        if (
            roles[k] != "s"
            and dims == [ndim - 1]
            and getattr(given[k], "_sizes", ())[-1:] == shape[-1:]
        ):
            continue
        if not getattr(value := given[k], "ndim", 0):
            value = _promoted(value, [values[i] for i in present if roles[i] == "r"], roles[k])
        own = [1] * (ndim - value.ndim) + [*value._sizes]
        rest = [size for d, size in enumerate(own) if d not in dims]
        if roles[k] == "s":
            given[k] = value.reshape(rest) if value.ndim else value
        else:
            whole = value.expand([shape[d] if d in dims else size for d, size in enumerate(own)])
            given[k] = whole.movedim(dims, ends).reshape(*rest, math.prod(sizes))

    def restored(result: Tensor) -> Tensor:
        if result.ndim == ndim - len(dims):
            kept = [1 if d in dims else size for d, size in enumerate(shape)]
            return result.view(kept) if keepdim else result
        if dims == [ndim - 1]:
            return result
        return result.view((*result._sizes[:-1], *sizes)).movedim(ends, dims).contiguous()

    results = run(*given)
    return tuple(map(restored, results)) if isinstance(results, tuple) else restored(results)


def _promoted(value: Any, promoting: Sequence[Any], role: str) -> Tensor:
    """Once it has dimensions, a number would no longer yield to the others' dtype."""
    device = _device.of_operands(each for each in promoting if isinstance(each, Tensor))
    dtypes = (_promotion.result_type(value, each) for each in promoting)
    shaped = [_promotion.result_type(value, each) for each in promoting if getattr(each, "ndim", 0)]
    dtype = reduce(_promotion.promote_types, shaped or dtypes) if role == "r" else None
    return ops.as_tensor(value, dtype, device)


_extension.watch_signals(threading.main_thread().ident)
