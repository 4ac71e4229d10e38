"""Padding, with a constant or with elements of the input."""

from __future__ import annotations

import math

from pyops._composites.nn.windows import Sizes, channels_apart, require_elements
from pyops._core import _dtype, ops
from pyops._runtime import _extension
from pyops._tensor import Tensor

_FORMULA_DTYPES = (_dtype.float32, _dtype.float64)
_WIDE, _FEW = 32, 4096  # elements in a row, and in all


def _margins(ndim: int, pad: Sizes) -> list[tuple[int, int, int]]:
    return [(ndim - 1 - k, pad[2 * k], pad[2 * k + 1]) for k in range(len(pad) // 2)]


def pad_constant(input: Tensor, pad: Sizes, value: complex) -> Tensor:
    shape, corner = [*input._sizes], {}
    for dim, before, after in _margins(input.ndim, pad):
        if before < 0 or after < 0:
            if (kept := shape[dim] + min(before, 0) + min(after, 0)) < 0:
                raise RuntimeError(f"{[before, after]} cuts off more than {shape[dim]} elements")
            input = input.narrow(dim, max(-before, 0), kept)
        shape[dim] += before + after
        corner[dim] = before if before > 0 else 0
    result = _extension.empty(shape, input.dtype, input._device_code)
    if result._numel > input._numel:
        _extension.copy("_pad_constant", result, value, False)
    strides, offset = result._strides, 0
    for dim, start in corner.items():
        offset += start * strides[dim]
    inside = _extension.view("pad", result, input._sizes, strides, offset, input.dtype._code)
    _extension.copy("pad", inside, input, False)
    return result


def _sources(input: Tensor, dim: int, before: int, after: int, mode: str) -> Tensor:
    size = input._sizes[dim]
    limit = size - 1 if mode == "reflect" else size if mode == "circular" else math.inf
    length, kept = size + before + after, size + min(before, 0) + min(after, 0)
    is_empty = length < 0 or (kept <= 0 < length) if mode == "circular" else length < 1
    if before > limit or after > limit or is_empty:
        raise RuntimeError(f"mode {mode!r} cannot pad {size} elements by {before} and {after}")
    places = ops.arange(-before, size + after, device=input.device)
    if mode == "replicate":
        return places.clamp(0, size - 1)
    if mode == "reflect":
        return size - 1 - (places.abs() - (size - 1)).abs()
    start = max(-before, 0)  # what is cut off does not come round again
    return (places - start) % max(size - start + min(after, 0), 1) + start


def pad(input: Tensor, pad: Sizes, mode: str, value: complex | None) -> Tensor:
    count = len(pad) // 2
    if len(pad) % 2 or count > input.ndim:
        raise RuntimeError(f"{list(pad)} is not a pair for each of at most {input.ndim} dimensions")
    if mode == "constant":
        return ops._pad_constant(input, pad, 0 if value is None else value)
    if mode not in ("reflect", "replicate", "circular"):
        raise NotImplementedError(f"pad(): there is no mode {mode!r}")
    if value:
        raise RuntimeError(f"mode {mode!r} takes no value")
    if not count:
        return input.clone()
    if count == 2 and input.dtype in _FORMULA_DTYPES:
        (left, right, top, bottom), (height, width) = pad, input._sizes[-2:]
        # Gathering by a table of positions is faster for many short rows, and for the gradient.
        needs_table = input._numel > _FEW and (
            width < _WIDE or input._strides[-1] != 1 or _extension.edges(input)
        )
        is_within = min(pad) >= 0 and max(left, right) < width and max(top, bottom) < height
        if is_within and not needs_table:
            return ops._pad_images(
                input, top, left, top + height + bottom, left + width + right, mode
            )
    require_elements(input._sizes, count)
    innermost, *others = _margins(input.ndim, pad)
    index, step = _sources(input, *innermost, mode), input._sizes[-1]
    for dim, before, after in others:
        places = _sources(input, dim, before, after, mode) * step
        index, step = places.view(-1, *[1] * index.ndim) + index, step * input._sizes[dim]
    table = channels_apart(input).flatten(-count)
    if table.dtype in _FORMULA_DTYPES:
        return ops._picked(table, index.view(-1)).view(*table._sizes[:-1], *index._sizes)
    return ops._gather(table, index, table.ndim - 1, 1, False)
