"""Chooses the sizes that an indexed operator is tried at, by how much work they make."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from pyops.testing._arrays import Shape
from pyops.testing._cases import Case
from pyops.testing._domains import Fill
from pyops.testing._inputs import Inputs
from pyops.testing._named_sizes import NamedAxes
from pyops.testing._samples import Sample
from pyops.testing._work import Work, estimate

_PAST_A_VECTOR, _PAST_A_BLOCK = 37, 259
# Several sizes at once, which reach both the full tiles and the edges. The first that fits is used.
_TILED = ((19, 35, 17), (17, 9, 19), (7, 9), (5, 3, 7))
_MOST_LANES = 60_000  # as the product of the sizes
_THREAD_ACCESSES, _THREAD_ELEMENTS = 1_000_000, 70_000
_QUICK_STEPS = 600
_MOST_ELEMENTS = 2**25


def _axes(case: Case) -> tuple[NamedAxes, Shape]:
    assert case.axes and case.shape is not None
    return case.axes, case.shape


def elements(case: Case, shape: Shape) -> int:
    """Of the largest input or output."""
    axes = _axes(case)[0]
    outputs = ((*axes.leading(shape), *output) for output in axes.sizes(shape).outputs)
    return max(map(math.prod, [*outputs, *(form(shape) for form in case.forms.values())]))


def tiled_shape(case: Case) -> Shape:
    axes, usual = _axes(case)
    shapes = map(axes.repeating, _TILED)
    return next((shape for shape in shapes if math.prod(shape) <= _MOST_LANES), usual)


def _each_in_turn(case: Case, *sizes: int) -> list[Shape]:
    axes, usual = _axes(case)
    shapes = (shape for size in sizes for shape in axes.each_in_turn(usual, size))
    return [shape for shape in shapes if elements(case, shape) <= _THREAD_ELEMENTS]


def edge_shapes(case: Case) -> list[Shape]:
    """Each size as one and as zero; all as one; and no items."""
    axes, usual = _axes(case)
    return [*_each_in_turn(case, 1, 0), axes.repeating([1]), (0, *usual[1:])]


def other_shapes(case: Case) -> list[Shape]:
    axes, usual = _axes(case)
    many_items = (_PAST_A_VECTOR, *usual[len(axes.leading(usual)) :])
    shapes = [*_each_in_turn(case, _PAST_A_VECTOR), many_items, *edge_shapes(case)]
    return list(dict.fromkeys([tiled_shape(case), *shapes]))


def long_shapes(case: Case) -> list[Shape]:
    return _each_in_turn(case, _PAST_A_BLOCK)


def quick_to_interpret(case: Case, shape: Shape) -> Shape:
    """The interpreter runs loops step by step, so where they nest, only the largest size stays."""
    axes, largest = _axes(case)[0], max(shape, default=0)
    kept = shape.index(largest) if shape else None
    for most in (largest, 3, 2, 1):
        lower = tuple(size if axis == kept else min(size, most) for axis, size in enumerate(shape))
        if axes.steps(lower) <= _QUICK_STEPS:
            return lower
    # If shrinking the other sizes saves nothing, they had better differ from each other.
    return shape if axes.steps(shape) == axes.steps(lower) else lower


def uniform(case: Case, size: int) -> Shape:
    return _axes(case)[0].repeating([size]) or (size,)


def grown(
    inputs: Inputs,
    case: Case,
    shape_of: Callable[[int], Shape],
    enough: Callable[[int, Work], bool],
) -> Sample | None:
    """Doubles a size until it has `enough` elements or work. It is odd, unless that is refused."""
    found = None
    for power in range(2, _MOST_ELEMENTS.bit_length()):
        shapes = [shape_of(2**power + odd) for odd in (3, 0)]
        if elements(case, shapes[0]) > _MOST_ELEMENTS:
            break
        sample = next(filter(None, (inputs.sample(case, s, Fill.SMALL) for s in shapes)), None)
        if sample is None:
            if found:
                break
            continue
        # A loop whose steps cannot be estimated may take as many as the largest size, as in a sort.
        found, guess = sample, math.prod(shapes[0]) * max(shapes[0])
        if enough(
            elements(case, shapes[0]), estimate(inputs.subject, sample) or Work(guess, guess)
        ):
            break
    return found


def for_threads(inputs: Inputs, case: Case) -> Iterator[Sample]:
    """With every size large, then each alone, and then many items, as each is split otherwise."""
    axes, usual = _axes(case)
    own = usual[len(axes.leading(usual)) :]

    def enough(count: int, work: Work) -> bool:
        return count >= _THREAD_ELEMENTS or work.accesses >= _THREAD_ACCESSES

    def alone(axis: int) -> Callable[[int], Shape]:
        return lambda size: axes.each_in_turn(usual, size)[axis]

    growths: list[Callable[[int], Shape]] = [partial(uniform, case), *map(alone, range(axes.rank))]
    for shape_of in growths if axes.rank > 1 else growths[1:]:
        yield from filter(None, [grown(inputs, case, shape_of, enough)])
    items = _THREAD_ELEMENTS // max(elements(case, own), 1) + 1
    yield from filter(None, [inputs.sample(case, (items, *own), Fill.SMALL)])


def out_of_range(inputs: Inputs, case: Case) -> Iterator[Sample]:
    """With one subscript or bound just past those that were found to be valid, on each side."""
    sample = inputs.sample(case)
    for key, array in sample.tensors.items() if sample else ():
        if sample and key in inputs.steering.checked and array.values.size:
            wide = array.wide.astype(np.float64) if array.dtype.unsigned else array.wide
            for value in (wide.real.max() + 1, wide.real.min() - 1)[: 2 - array.dtype.unsigned]:
                values = wide.copy()
                values.flat[inputs.rng.integers(values.size)] = value
                yield sample.with_tensors({key: array.holding(values)})
