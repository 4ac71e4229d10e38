"""The longer functions of the Python array API standard."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from pyops._composites.data import shared
from pyops._core import _device, _dtype, _geometry, _layout, _promotion, ops
from pyops._tensor import Tensor

_Axes = tuple[int, ...] | None


def promoted(x1: Tensor | complex, x2: Tensor | complex) -> tuple[Tensor, Tensor]:
    """Only a Python number yields to an array. In PyTorch's rules, a 0-dim tensor does too."""
    if not isinstance(x1, Tensor):
        if not isinstance(x2, Tensor):
            raise TypeError("at least one operand must be an array")
        return promoted(x2, x1)[::-1]
    if not isinstance(x2, Tensor):
        x2 = x1.new_full((), x2, dtype=_promotion.result_type(x1, x2))
    if x1.dtype is x2.dtype:
        return x1, x2
    dtype = _promotion.promote_types(x1.dtype, x2.dtype)
    return x1.to(dtype), x2.to(dtype)


def _widened(x: Tensor, dtype: _dtype.dtype | None) -> _dtype.dtype | None:
    is_unsigned = x.dtype._kind == _dtype.INTEGRAL and not x.dtype.is_signed
    return dtype or (_dtype.uint64 if is_unsigned else None)


def total(x: Tensor, axis: _Axes, dtype: _dtype.dtype | None, keepdims: bool) -> Tensor:
    if axis == ():
        x, axis, keepdims = x[None], (0,), False
    return x.sum(axis, keepdims, dtype=_widened(x, dtype))


def product(x: Tensor, axis: _Axes, dtype: _dtype.dtype | None, keepdims: bool) -> Tensor:
    dims = range(x.ndim) if axis is None else _geometry.wrap_dims(axis, x.ndim)
    kept = [dim for dim in range(x.ndim) if dim not in dims]
    rows = x.permute(*kept, *dims) if x.ndim else x
    result = rows[..., None].flatten(len(kept)).prod(-1, dtype=_widened(x, dtype))
    shape = [1 if dim in dims else size for dim, size in enumerate(x.shape)]
    return result.reshape(shape) if keepdims else result


def _only_axis(x: Tensor, axis: int | None) -> int:
    if axis is None and x.ndim != 1:
        raise ValueError(f"an array of shape {list(x.shape)} needs an axis")
    return _geometry.existing_dim(axis or 0, x.ndim)


def _cumulative(scan: Callable[..., Tensor], identity: int) -> Callable[..., Tensor]:
    def run(x: Tensor, axis: int | None, dtype: _dtype.dtype | None, with_first: bool) -> Tensor:
        dim = _only_axis(x, axis)
        result = scan(x, dim, dtype=_widened(x, dtype))
        if not with_first:
            return result
        first = result.new_full(_geometry.replaced(x.shape, dim, 1), identity)
        return ops.cat((first, result), dim)

    return run


cumulative_sum = _cumulative(ops.cumsum, 0)
cumulative_prod = _cumulative(ops.cumprod, 1)


def _distinct(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    if not x.is_complex():
        values, inverse, counts = x.unique(True, True, True)
        return values, inverse, counts
    pairs, inverse, counts = ops.view_as_real(x).reshape(x.numel(), 2).unique(True, True, True, 0)
    return ops.complex(*pairs.unbind(1)), inverse.reshape(x.shape), counts


def unique_counts(x: Tensor) -> tuple[Tensor, Tensor]:
    return _distinct(x)[::2]


def unique_inverse(x: Tensor) -> tuple[Tensor, Tensor]:
    return _distinct(x)[:2]


def unique_all(x: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    values, inverse, counts = _distinct(x)
    places = ops.arange(x.numel(), device=x.device)
    first = ops.full_like(counts, x.numel()).scatter_reduce(0, inverse.flatten(), places, "amin")
    return values, first, inverse, counts


def take(x: Tensor, indices: Tensor, axis: int | None) -> Tensor:
    return x[(*[slice(None)] * _only_axis(x, axis), _as_int64(indices))]


def _as_int64(indices: Tensor) -> Tensor:
    """The largest unsigned indices must not wrap around to valid ones."""
    return (indices.clamp(max=(1 << 63) - 1) if indices.dtype is _dtype.uint64 else indices).long()


def take_along_axis(x: Tensor, indices: Tensor, axis: int) -> Tensor:
    if indices.ndim != x.ndim:
        raise ValueError(f"the indices have {indices.ndim} axes, and the array has {x.ndim}")
    indices, size = _as_int64(indices), x.size(axis)
    from_end = (indices < 0) & (indices >= -size)
    shape = _geometry.broadcast(*(_geometry.replaced(each.shape, axis, 1) for each in (x, indices)))
    places = ops.where(from_end, indices + size, indices)
    x, places = (each.expand(_geometry.replaced(shape, axis, -1)) for each in (x, places))
    return x.gather(axis, places)


def reshape(x: Tensor, shape: tuple[int, ...], copy: bool | None) -> Tensor:
    if copy:
        return x.clone(memory_format=_layout.contiguous_format).view(shape)
    sizes = _geometry.infer_shape(shape, x.numel())
    if copy is False and _geometry.reshaped_strides(x, sizes) is None:
        raise ValueError(f"strides {list(x.stride())} cannot give shape {sizes} without a copy")
    return x.reshape(sizes)


def _as_buffer(obj: Any) -> Any:
    try:
        return obj if hasattr(obj, "dtype") else np.asarray(memoryview(obj))
    except TypeError:
        return obj


def asarray(
    obj: Any, dtype: _dtype.dtype | None, device: _device.device | None, copy: bool | None
) -> Tensor:
    source = shared(_as_buffer(obj), may_copy=copy is not False)
    if source is not None:
        result = source.to(device, dtype, copy=bool(copy))
    else:
        result = ops.tensor(obj, dtype=dtype, device=device)
    if copy is False and result is not source:
        raise ValueError(f"making {result._summary} from this {type(obj).__name__} needs a copy")
    return result


def arange(
    start: Any, stop: Any, step: Any, dtype: _dtype.dtype | None, device: _device.device | None
) -> Tensor:
    if stop is None:
        start, stop = 0, start
    if (stop - start) * step < 0:  # empty, where PyTorch raises
        stop = start + 0 * stop
    return ops.arange(start, stop, step, dtype=dtype, device=device)


def vecdot(x1: Tensor, x2: Tensor, axis: int) -> Tensor:
    x1, x2 = promoted(x1.movedim(axis, -1), x2.movedim(axis, -1))
    if x1.size(-1) != x2.size(-1):
        raise ValueError(f"the vectors have lengths {x1.size(-1)} and {x2.size(-1)}")
    if x1.dtype._kind < _dtype.FLOATING:
        return (x1 * x2).sum(-1, dtype=x1.dtype)
    return ops.linalg.vecdot(x1, x2)


def solve(x1: Tensor, x2: Tensor) -> Tensor:
    x1, x2 = promoted(x1, x2)
    if x2.ndim == 1:
        return solve(x1, x2[:, None]).squeeze(-1)
    # With fewer axes than `x1`, it could be taken for a batch of vectors.
    return ops.linalg.solve(x1, x2[(None,) * (x1.ndim - x2.ndim)])
