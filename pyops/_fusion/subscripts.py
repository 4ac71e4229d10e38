"""`x[index]` and `x[index] = value`, on symbols."""

from __future__ import annotations

from typing import Any

from pyops._core import _dtype, ops
from pyops._fusion import formulas, views
from pyops._fusion.symbols import Symbol
from pyops._fusion.values import Unfusable, Value

_BASIC = (int, slice, type(None), type(...))


def _items(index: Any) -> tuple[Any, ...]:
    items = index if type(index) is tuple else (index,)
    for item in items:
        if type(item) is Symbol and item.value.dtype not in (_dtype.int64, _dtype.int32):
            raise Unfusable("the size of its result depends on a mask")
        if type(item) not in (*_BASIC, Symbol):
            raise Unfusable(f"its index has a {type(item).__name__}")
    return items


def read(base: Value, index: Any) -> Value:
    items = _items(index)
    tensors = [k for k, item in enumerate(items) if type(item) is Symbol]
    basic = tuple(slice(None) if type(item) is Symbol else item for item in items)
    view = views.viewed(base, "__getitem__", lambda tensor: tensor[basic])
    if not tensors:
        return view
    # Where tensors and integers stand apart, the libraries differ on the result's dimensions.
    picks = [k for k, item in enumerate(items) if type(item) in (Symbol, int)]
    if any(group[-1] - group[0] >= len(group) for group in (tensors, picks)):
        raise Unfusable("its indices are not neighbours")
    if not all(items[k].value.sizes for k in tensors):
        raise Unfusable("a 0-dim index gives a view")
    before, after = items[: tensors[0]], items[tensors[0] :]
    if any(item is ... for item in before):
        dim = len(view.sizes) - sum(type(item) is not int for item in after)
    else:
        dim = sum(type(item) is not int for item in before)
    return views.gathered(view, [items[k].value for k in tensors], dim, wraps=True)


def _fitted(target: Symbol, source: Any, shape: tuple[int, ...]) -> Value:
    dtype = target.value.dtype
    if type(source) is not Symbol:
        value = formulas.constant(source, dtype, target.device)
    else:
        converted: Any = source
        value = converted.to(dtype).value
    extra = max(len(value.sizes) - len(shape), 0)
    if any(size != 1 for size in value.sizes[:extra]):
        raise Unfusable("its value does not fit")
    return views.viewed(value, "expand", lambda tensor: tensor[(0,) * extra].expand(shape))


def written(target: Symbol, index: Any, source: Any) -> Value:
    """The target's new value."""
    base = target.value
    if type(index) is Symbol and index.value.dtype is _dtype.bool:
        sizes = index.value.sizes
        if sizes != base.sizes[: len(sizes)] or (type(source) is Symbol and source.value.sizes):
            raise Unfusable("how many values it writes depends on a mask")
        mask = Symbol(
            views.reshaped(index.value, sizes + (1,) * (len(base.sizes) - len(sizes))),
            target.context,
        )
        filler = Symbol(_fitted(target, source, ()), target.context)
        chosen: Any = ops.where(*[mask, filler, target])  # type: ignore[call-overload]
        return formulas.copied(chosen.value, base.example)
    if any(type(item) is Symbol for item in _items(index)):
        raise Unfusable("it writes at the places that a tensor gives")
    region = read(base, index)
    places = [place for place in region.reads[0] if place is not None]
    if any(step != 1 for place in places for _, step in place.steps):
        raise Unfusable("it writes to a slice with a step")
    lengths = [region.sizes[place.steps[0][0]] if place.steps else 1 for place in places]
    part = views.reshaped(_fitted(target, source, region.sizes), lengths)
    if part.sizes == base.sizes and not base.requires_grad:
        return formulas.copied(part, base.example)
    if part.sizes == base.sizes:
        raise Unfusable("what it overwrites must get a gradient of zeros")
    return views.pasted(part, base, [place.start for place in places], "__setitem__")
