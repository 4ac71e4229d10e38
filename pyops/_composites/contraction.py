"""Sums of products over labelled dimensions, as a sequence of matrix products."""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from pyops._core import _dtype, ops
from pyops._tensor import Tensor

Labels = tuple[Hashable, ...]
_Dims = tuple[int, ...]


class _Preparation(NamedTuple):
    """What an operand needs before it meets another, in this order."""

    diagonals: tuple[tuple[int, int], ...]
    squeezed: _Dims  # those that broadcast
    summed: _Dims  # those that nothing else has


class _Product(NamedTuple):
    """Replaces two operands by their product, which comes last."""

    positions: tuple[int, int]
    orders: tuple[_Dims, _Dims]
    shapes: tuple[_Dims, _Dims]
    result: _Dims | None  # None if nothing is summed, so that the shapes just broadcast


class _Plan(NamedTuple):
    preparations: tuple[_Preparation, ...]
    products: tuple[_Product, ...]
    order: _Dims


def _sizes_of(inputs: Sequence[Labels], shapes: Sequence[_Dims]) -> dict[Hashable, int]:
    sizes: dict[Hashable, int] = {}
    for position, (labels, shape) in enumerate(zip(inputs, shapes, strict=True)):
        own: dict[Hashable, int] = {}
        for dim, (label, size) in enumerate(zip(labels, shape, strict=True)):
            subject = f"dimension {dim} of operand {position} has size {size}"
            if own.setdefault(label, size) != size:
                raise RuntimeError(f"{subject}, but repeats the label of one of size {own[label]}")
            if sizes.get(label, 1) == 1:
                sizes[label] = size
            elif size not in (1, sizes[label]):
                raise RuntimeError(f"{subject}, but is paired with one of size {sizes[label]}")
    return sizes


def _prepare(
    labels: Labels, shape: _Dims, sizes: Mapping[Hashable, int], needed: set[Hashable]
) -> tuple[_Preparation, Labels]:
    left, diagonals = list(labels), []
    for label in dict.fromkeys(labels):
        while left.count(label) > 1:
            first = left.index(label)
            second = left.index(label, first + 1)
            diagonals.append((first, second))
            del left[second], left[first]
            left.append(label)
    own = dict(zip(labels, shape, strict=True))
    squeezed = tuple(dim for dim, label in enumerate(left) if own[label] != sizes[label])
    left = [label for label in left if own[label] == sizes[label]]
    summed = tuple(dim for dim, label in enumerate(left) if label not in needed)
    kept = tuple(label for label in left if label in needed)
    return _Preparation(tuple(diagonals), squeezed, summed), kept


def _needed_besides(terms: Sequence[Labels], taken: Iterable[int], output: Labels) -> set[Hashable]:
    return set(output).union(*(terms[i] for i in set(range(len(terms))).difference(taken)))


def _cheapest_pair(
    terms: Sequence[Labels], sizes: Mapping[Hashable, int], output: Labels
) -> tuple[int, int]:
    """The least work now, which is a greedy choice. An outer product is the last resort."""

    def cost(pair: tuple[int, int]) -> tuple[bool, int]:
        a, b = (set(terms[position]) for position in pair)
        kept = (a | b) & _needed_besides(terms, pair, output)
        work = math.prod(sizes[x] for x in a | b) + math.prod(sizes[x] for x in kept)
        return bool(a and b and not a & b), work

    return min(itertools.combinations(range(len(terms)), 2), key=cost)


def _multiply(
    terms: Sequence[Labels], pair: tuple[int, int], sizes: Mapping[Hashable, int], output: Labels
) -> tuple[_Product, Labels]:
    a, b = (terms[position] for position in pair)
    needed = _needed_besides(terms, pair, output)
    batch = tuple(x for x in a if x in b and x in needed)
    inner = tuple(x for x in a if x in b and x not in needed)
    rows, columns = tuple(x for x in a if x not in b), tuple(x for x in b if x not in a)

    def shape(labels: Labels) -> _Dims:
        return tuple(sizes[x] for x in labels)

    labels = batch + rows + columns
    if not inner:
        # The output's own order spares the result a permutation, and so keeps it contiguous.
        labels = output if len(terms) == 2 else labels
        first, second = (tuple(t.index(x) for x in labels if x in t) for t in (a, b))
        left, right = (tuple(sizes[x] if x in t else 1 for x in labels) for t in (a, b))
        return _Product(pair, (first, second), (left, right), None), labels
    n, k, m = (math.prod(shape(group)) for group in (rows, inner, columns))
    orders = tuple(map(a.index, batch + rows + inner)), tuple(map(b.index, batch + inner + columns))
    shapes = (*shape(batch), n, k), (*shape(batch), k, m)
    return _Product(pair, orders, shapes, shape(labels)), labels


@lru_cache(maxsize=512)
def _plan(inputs: tuple[Labels, ...], shapes: tuple[_Dims, ...], output: Labels) -> _Plan:
    sizes = _sizes_of(inputs, shapes)
    spanned = [
        tuple(label for label, size in zip(labels, shape, strict=True) if size == sizes[label])
        for labels, shape in zip(inputs, shapes, strict=True)
    ]
    prepared = [
        _prepare(labels, shapes[position], sizes, _needed_besides(spanned, [position], output))
        for position, labels in enumerate(inputs)
    ]
    terms, products = [labels for _, labels in prepared], []
    while len(terms) > 1:
        pair = _cheapest_pair(terms, sizes, output)
        product, labels = _multiply(terms, pair, sizes, output)
        products.append(product)
        terms = [term for position, term in enumerate(terms) if position not in pair] + [labels]
    preparations = tuple(preparation for preparation, _ in prepared)
    return _Plan(preparations, tuple(products), tuple(map(terms[0].index, output)))


def _permuted(tensor: Tensor, order: _Dims) -> Tensor:
    return tensor if order == tuple(range(len(order))) else tensor.permute(order)


def _reshaped(tensor: Tensor, shape: _Dims) -> Tensor:
    return tensor if tensor._sizes == shape else tensor.reshape(shape)


def _matrix_product(a: Tensor, b: Tensor) -> Tensor:
    # One kernel for all the rows beats a call to BLAS for each.
    is_dot = a._sizes[-2] == b._sizes[-1] == 1
    if is_dot and a.dtype is b.dtype and a.dtype._kind >= _dtype.FLOATING:
        return ops._dot(a, b.mT, (-1,))
    return ops.matmul(a, b)


def contract(operands: Sequence[Tensor], inputs: tuple[Labels, ...], output: Labels) -> Tensor:
    """Multiplies the operands, whose dimensions `inputs` labels, and sums what `output` lacks."""
    plan = _plan(inputs, tuple([operand._sizes for operand in operands]), output)
    terms = []
    for term, (diagonals, squeezed, summed) in zip(operands, plan.preparations, strict=True):
        for first, second in diagonals:
            term = term.diagonal(0, first, second)
        if squeezed:
            term = term.squeeze(squeezed)
        if summed:  # a narrow integer widens only if it has no other operand to match
            keeps_dtype = plan.products and term.dtype is not _dtype.bool
            term = term.sum(summed, dtype=term.dtype if keeps_dtype else None)
        terms.append(term)
    for (i, j), orders, shapes, result in plan.products:
        b = _reshaped(_permuted(terms.pop(j), orders[1]), shapes[1])
        a = _reshaped(_permuted(terms.pop(i), orders[0]), shapes[0])
        terms.append(a * b if result is None else _reshaped(_matrix_product(a, b), result))
    return _permuted(terms[0], plan.order)
