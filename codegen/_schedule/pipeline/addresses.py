"""Leaves each subscript as a sum of affine terms and of loads, which a vector loop can follow."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..._dtypes import INT64
from ..._ir import algebra, costs, graph
from ..._ir.algebra import TRUE
from ..._ir.graph import BATCH, Axis, Node
from ..._ir.linear import Linear, linear, within
from .model import NOWHERE, Buffer, is_known_ahead

_Term = tuple[int, Node, int]  # a dimension, an atom of its subscript, and that atom's factor


def is_wrapped(place: Node) -> bool:
    """Whether it is an affine subscript of an extended array."""
    return algebra.is_primitive(place, "_wrap") and costs.is_affine(place.args[0])


def _irregular_terms(buffer: Buffer, places: Sequence[Node]) -> list[_Term]:
    """A state's subscript may be any function of its loop's index, which is never in the lanes."""
    fixed = {BATCH, *(buffer.recurrence.time.axes if buffer.recurrence else ())}
    return [
        (dim, atom, factor)
        for dim, place in enumerate(places)
        for atom, factor in (() if is_wrapped(place) else linear(place).terms)
        if atom.axes - fixed and not costs.is_affine(atom)
    ]


def irregular_axes(places: Sequence[Node]) -> frozenset[Axis]:
    """Those along which the address does not move in even steps."""
    atoms = (atom for place in places for atom in linear(place).atoms)
    return graph.axes_of(atom for atom in atoms if not costs.is_affine(atom))


def _clusters(terms: Sequence[_Term]) -> list[list[_Term]]:
    """Terms that share an axis belong together."""
    clusters: list[list[_Term]] = []
    for term in terms:
        own = term[1].axes - {BATCH}
        linked = [each for each in clusters if any(own & atom.axes for _, atom, _ in each)]
        clusters = [each for each in clusters if each not in linked]
        clusters.append([*(other for each in linked for other in each), term])
    return clusters


def _is_ragged_row(place: Node, size: Node, axes: frozenset[Axis]) -> bool:
    """Whether, from a start along `axes`, it moves evenly along one axis of varying length. The
    size then bounds that axis's loop."""
    others = [*(place.axes - axes)]
    if len(others) != 1 or not is_known_ahead(size):
        return False
    return not others[0].extent.uniform and linear(place).slope(others[0]) == Linear((), 1)


def addressed(
    buffer: Buffer,
    places: Sequence[Node],
    mask: Node,
    stored: Callable[[Node], Node],
    is_store: bool,
) -> tuple[tuple[Node, ...], Node]:
    """The new subscripts, and what is left of the mask. Where the rest of the mask fails, they
    point nowhere. `stored` gives a value a buffer of its own."""
    forms, offset = [linear(place) for place in places], Linear(())
    left = list(algebra.conjuncts(mask))
    clusters = _clusters(_irregular_terms(buffer, places))
    for cluster in clusters:
        axes = graph.axes_of(atom for _, atom, _ in cluster) | {BATCH}
        own = [c for c in left if c.axes <= axes and c.axes - {BATCH}]
        if is_store and cluster is clusters[-1] and len(own) < len(left):
            # A masked term may have any subscript, and must not touch another thread's entries.
            bounds = [(places[dim], buffer.sizes[dim]) for dim, _, _ in cluster]
            is_bounded = all(p.axes <= axes and is_known_ahead(size) for p, size in bounds)
            inside = [within(*pair) for pair in bounds]
            if len(clusters) == 1 and all(_is_ragged_row(*pair, axes) for pair in bounds):
                left += [c for each in inside for c in algebra.conjuncts(each) if c not in left]
            else:
                own = [*own, *inside] if is_bounded and len(clusters) == 1 else left
        own = own if not offset.terms and (is_store or not buffer.is_large) else []
        if len(cluster) == 1 and cluster[0][1].op == "load" and not own:
            continue
        parts: dict[int, Linear] = {}
        for dim, atom, factor in cluster:
            parts[dim] = parts.get(dim, Linear(())) + Linear(((atom, factor),))
            forms[dim] -= Linear(((atom, factor),))
        if len(parts) == 1 and not own:
            forms[cluster[0][0]] += linear(stored(parts[cluster[0][0]].node))
            continue
        buffer.flat_dims = buffer.flat_dims.union(parts)
        steps = [
            algebra.apply("mul", (p.node, buffer.stride(dim)), INT64) for dim, p in parts.items()
        ]
        total = steps[0]
        for step in steps[1:]:
            total = algebra.apply("add", (total, step), INT64)
        offset += linear(stored(algebra.select(algebra.all_of(own), total, NOWHERE)))
        left = [each for each in left if each not in own]
    lowered = [form.node for form in forms] + ([offset.node] if offset.terms else [])
    return tuple(lowered), algebra.all_of(left) if left else TRUE
