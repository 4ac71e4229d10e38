"""The values that only read others at new places: views, reshapes, joins, padding and gathers."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

from pyops._core import _geometry, ops
from pyops._fusion.values import (
    Place,
    Read,
    Unfusable,
    Value,
    Window,
    aligned,
    along,
    derived,
    example_of,
)
from pyops._tensor import Tensor

View = Callable[[Tensor], Tensor]


def reshaped_tensor(tensor: Tensor, sizes: tuple[int, ...]) -> Tensor:
    return tensor if tensor._sizes == sizes else tensor.reshape(sizes)


def places_of(value: Value, view: View) -> tuple[Place, ...]:
    """Where a view reads. It is taken of strides so far apart that its own show the subscripts."""
    sizes, units, unit = value.sizes, [], 1
    for size in reversed(sizes):
        units.append(unit if size > 1 else 0)
        unit *= 2 * size if size > 1 else 1
    if unit >= 1 << 62:
        raise Unfusable("it has too many elements")
    units.reverse()
    seen = view(example_of(sizes, units, value.dtype))

    def digits(number: int) -> list[int]:
        found = []
        for each in units:
            found.append((number + each // 2) // each if each else 0)
            number -= found[-1] * each
        return found

    steps = [
        digits(step if n > 1 else 0) for step, n in zip(seen._strides, seen._sizes, strict=True)
    ]
    return tuple(
        Place(start, tuple((loop, each[d]) for loop, each in enumerate(steps) if each[d]))
        for d, start in enumerate(digits(seen._offset))
    )


def viewed(value: Value, name: str, view: View) -> Value:
    example = view(value.example)
    reads = (places_of(value, view),) if example._numel else ()
    return derived("view", name, example, view, value, reads=reads, is_alias=True)


def reshaped(value: Value, sizes: Sequence[int]) -> Value:
    """The example's strides must allow it."""
    example = value.example.view(sizes)
    shape = example._sizes

    def run(tensor: Tensor) -> Tensor:
        return tensor.reshape(shape)

    if [n for n in value.sizes if n > 1] != [n for n in shape if n > 1]:
        return derived("reshape", "reshape", example, run, value, reads=(), is_alias=True)
    loops = (d for d, n in enumerate(shape) if n > 1)
    read = tuple(along(next(loops)) if n > 1 else Place() for n in value.sizes)
    return derived("view", "reshape", example, run, value, reads=(read,), is_alias=True)


def _shifted(value: Value, starts: dict[int, int]) -> Read:
    return tuple(
        along(d, -starts.get(d, 0)) if n > 1 else Place() for d, n in enumerate(value.sizes)
    )


def joined(parts: Sequence[Value], dim: int, example: Tensor) -> Value:
    starts = itertools.accumulate((part.sizes[dim] for part in parts), initial=0)
    windows = [Window(dim, at, part.sizes[dim]) for at, part in zip(starts, parts, strict=False)]
    return derived(
        "join",
        "cat",
        example,
        lambda *tensors: ops.cat(tensors, dim),
        *parts,
        reads=tuple(_shifted(p, {dim: w.start}) for p, w in zip(parts, windows, strict=True)),
        detail=tuple((window,) for window in windows[:-1]),
    )


def pasted(part: Value, base: Value, starts: Sequence[int], name: str) -> Value:
    """`part` has as many dimensions as `base`."""
    lengths = zip(starts, part.sizes, base.sizes, strict=True)
    windows = tuple(Window(d, start, n) for d, (start, n, whole) in enumerate(lengths) if n < whole)
    region = tuple(slice(start, start + n) for start, n in zip(starts, part.sizes, strict=True))

    def run(tensor: Tensor, under: Tensor) -> Tensor:
        result = under.clone()
        result[region] = tensor
        return result

    reads = _shifted(part, dict(enumerate(starts))), aligned(base.sizes, len(starts))
    return derived("paste", name, base.example, run, part, base, reads=reads, detail=(windows,))


def wrapped(
    value: Value, starts: dict[int, int], mode: str, name: str, run: View, example: Tensor
) -> Value:
    return derived("wrap", name, example, run, value, reads=(_shifted(value, starts),), detail=mode)


def _require_several(sizes: Sequence[int]) -> None:
    if min(sizes, default=1) < 2:
        raise Unfusable("it indexes a single element")


def gathered(table: Value, indices: Sequence[Value], dim: int, wraps: bool) -> Value:
    """Each index addresses one dimension, from `dim` on. Their shape takes the place of those."""
    sizes, end = table.sizes, dim + len(indices)
    _require_several(sizes[dim:end])
    picked = tuple(_geometry.broadcast(*(index.sizes for index in indices)))
    shape = (*sizes[:dim], *picked, *sizes[end:])

    def run(source: Tensor, *given: Tensor) -> Tensor:
        if len(given) == 1:
            return ops._gather(source, given[0], dim, 1, wraps)
        return source[(*[slice(None)] * dim, *given)]

    own = (*aligned(sizes[:dim], dim), *[None] * len(indices), *aligned(sizes[end:], len(shape)))
    reads = (own, *(aligned(index.sizes, dim + len(picked)) for index in indices))
    example = ops.empty(shape, dtype=table.dtype, device="meta")
    return derived("gather", "gather", example, run, table, *indices, reads=reads, detail=wraps)


def gathered_along(table: Value, index: Value, dim: int, wraps: bool) -> Value:
    """The index has an entry for each value."""
    _require_several(table.sizes[dim : dim + 1])

    def run(source: Tensor, given: Tensor) -> Tensor:
        return ops._gather(source, given, dim, -1, wraps)

    each = aligned(index.sizes, len(index.sizes))
    own = tuple(None if d == dim else place for d, place in enumerate(each))
    example = run(table.example, index.example)
    return derived("gather", "gather", example, run, table, index, reads=(own, each), detail=wraps)


def scattered(base: Value, index: Value, source: Value, dim: int, name: str) -> Value:
    """Adds at the places that a vector gives along `dim`, or an index of the source's shape."""
    ndim = len(base.sizes)
    _require_several(base.sizes[dim : dim + 1])
    if source.sizes != _geometry.replaced(base.sizes, dim, source.sizes[dim]):
        raise Unfusable("it adds to only a part of the tensor")
    entry = along(ndim) if source.sizes[dim] > 1 else Place()
    read = tuple(entry if d == dim else at for d, at in enumerate(aligned(source.sizes, ndim)))
    is_vector = index.sizes != source.sizes
    reads = (aligned(base.sizes, ndim), (entry,) if is_vector else read, read)

    def run(under: Tensor, places: Tensor, values: Tensor) -> Tensor:
        return (ops.index_add if is_vector else ops.scatter_add)(under, dim, places, values)

    example = run(base.example, index.example, source.example)
    fields: dict[str, Any] = {"loops": (*base.sizes, source.sizes[dim]), "reduced": (ndim,)}
    return derived(
        "scatter", name, example, run, base, index, source, reads=reads, detail=dim, **fields
    )


def multiplied(left: Value, right: Value) -> Value:
    """Matrices, or batches of them."""
    example = ops._matmul(left.example, right.example)
    ndim, depth = example.ndim, left.sizes[-1]

    def read(value: Value, *loops: int) -> Read:
        own = (along(k) if n > 1 else Place() for k, n in zip(loops, value.sizes[-2:], strict=True))
        return (*aligned(value.sizes[:-2], ndim - 2), *own)

    def run(a: Tensor, b: Tensor) -> Tensor:
        is_tall = a.ndim > 2 == b.ndim and math.prod(a._sizes[:-2]) > 1
        return ops.matmul(a, b) if is_tall else ops._matmul(a, b)

    reads = read(left, ndim - 2, ndim), read(right, ndim, ndim - 1)
    fields: dict[str, Any] = {"loops": (*example._sizes, depth), "reduced": (ndim,)}
    return derived("product", "matmul", example, run, left, right, reads=reads, **fields)
