"""Finds the stores that lie end to end along one dimension, as the parts of a join do."""

from __future__ import annotations

from collections.abc import Sequence

from . import algebra, arrays, graph
from .adjoints import Adjoint, merged
from .arrays import Store
from .graph import Node
from .linear import Linear, linear


def joined(stores: Sequence[Store], sizes: Sequence[Node]) -> list[Store] | None:
    """Stores that add the same and reach each entry once, if these are such parts."""
    places = list(dict.fromkeys(each.places for each in stores))
    dims = [dim for dim in range(len(sizes)) if len({each[dim] for each in places}) > 1]
    if len(dims) != 1 or not dims[0]:
        return None
    (dim,) = dims
    others = [(p, sizes[d]) for d, p in enumerate(places[0]) if d not in (0, dim)]
    axes = [graph.axis_of(place) for place, _ in others]
    pairs = zip(axes, others, strict=True)
    if not all(a and a.extent is size for a, (_, size) in pairs) or len(set(axes)) < len(axes):
        return None
    starts: dict[Linear, Linear] = {}  # the length of the part that begins at each
    for form in (linear(each[dim]) for each in places):
        own = next(iter(form.axes), None)
        if len(form.axes) != 1 or not own or own in axes or form.slope(own) != Linear((), 1):
            return None
        starts[form.without(own)] = linear(own.extent)
    end, count = Linear(()), len(starts)
    while end in starts:
        end += starts.pop(end)
    if starts or count < len(places) or end != linear(sizes[dim]):
        return None
    parts = ([s for s in stores if s.places == each] for each in places)
    sums = (merged([Adjoint(algebra.conjuncts(s.guard), s.value) for s in own]) for own in parts)
    return [Store(algebra.TRUE, s.everywhere, each) for s, each in zip(sums, places, strict=True)]


def joined_stores(array: Node) -> list[Store] | None:
    is_sum = array.detail.combiner == "add"
    return joined(arrays.stores_of(array), arrays.sizes_of(array)) if is_sum else None
