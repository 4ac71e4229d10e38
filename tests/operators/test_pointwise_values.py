"""Every pointwise operator against its reference, in every dtype, size and layout."""

import itertools

import numpy as np
import pytest

from operators import catalogue
from operators.arrays import LARGE_SIZES, LAYOUTS, SMALL_SIZES, to_tensor
from operators.pointwise_table import CASES, REFERENCED

each_case = pytest.mark.parametrize("case", CASES, ids=str)

BROADCAST_SHAPES = [
    [(3, 37), (37,), (3, 1)],
    [(3, 1), (3, 37), ()],
    [(), (2, 3, 5), (3, 1)],
    [(2, 1, 5), (3, 1), (1,)],
    [(), (), ()],
    [(0,), (0,), (1,)],
    [(2, 0, 3), (3,), ()],
    [(1, 3), (0, 1), (0, 3)],
]


def run(case, arrays, dtype, note, layouts=None):
    case.check(case(*case.tensors(arrays, dtype, layouts)), arrays, dtype, note)


def check_sizes(case, dtype, sizes):
    arrays = case.sample(np.random.default_rng(0), (max(sizes),), dtype)
    for size in sizes:
        run(case, [array[-size:] for array in arrays], dtype, f"at size {size}")


@each_case
def test_sizes_around_vector_widths(case):
    for dtype in case.dtypes:
        check_sizes(case, dtype, SMALL_SIZES)


@each_case
def test_sizes_around_blocks_and_threads(case):
    # The runtime splits the work alike for every dtype, so all but the first share out the sizes.
    first = "float32" if "float32" in case.dtypes else case.dtypes[0]
    for turn, dtype in enumerate(case.dtypes):
        check_sizes(case, dtype, LARGE_SIZES if dtype == first else LARGE_SIZES[turn % 7 :: 7])


@each_case
def test_strided_inputs(case):
    rng = np.random.default_rng(1)
    count = len(case.operands)
    for dtype, shape in itertools.product(case.dtypes, [(3, 4, 19), (2, 515)]):
        arrays = case.sample(rng, shape, dtype)
        for name, layout in LAYOUTS.items():
            run(case, arrays, dtype, f"{name} {shape}", [layout] * count)
            if count > 1:
                mixed = [to_tensor] * count
                mixed[rng.integers(count)] = layout
                run(case, arrays, dtype, f"partly {name} {shape}", mixed)


@each_case
def test_strided_inputs_across_threads(case):
    dtype = "float32" if "float32" in case.dtypes else case.dtypes[-1]
    arrays = case.sample(np.random.default_rng(2), (7, 41, 233), dtype)
    for names in (["padded", "transposed", "stepped"], ["reversed", "contiguous", "padded"]):
        layouts = [LAYOUTS[name] for name, _ in zip(itertools.cycle(names), arrays)]
        run(case, arrays, dtype, str(names), layouts)


@each_case
def test_broadcast_zero_dim_and_empty_inputs(case):
    rng = np.random.default_rng(3)
    for dtype, shapes in itertools.product(case.dtypes, BROADCAST_SHAPES):
        shapes = [shape for shape, _ in zip(itertools.cycle(shapes), case.operands)]
        arrays = case.sample(rng, shapes, dtype)
        run(case, arrays, dtype, f"with shapes {shapes}")
        full = (2, *np.broadcast_shapes(*shapes))
        expanded = [tensor.expand(full) for tensor in case.tensors(arrays, dtype)]
        arrays = [np.broadcast_to(array, full) for array in arrays]
        case.check(case(*expanded), arrays, dtype, f"expanded from {shapes}")


@pytest.mark.parametrize("case", [c for c in REFERENCED if set(c.special) & set(c.dtypes)], ids=str)
def test_special_values(case):
    for dtype in case.dtypes:
        if dtype in case.special:
            grids = np.meshgrid(*(operand.special(dtype) for operand in case.operands))
            run(case, [grid.ravel() for grid in grids], dtype, "on special values")


@pytest.mark.parametrize(
    "case",
    {case.name: case for case in reversed(CASES) if catalogue.refused_dtypes(case.name)}.values(),
    ids=str,
)
def test_undeclared_dtypes_are_refused(case):
    rng = np.random.default_rng(4)
    for dtype in catalogue.refused_dtypes(case.name):
        with pytest.raises(RuntimeError, match=catalogue.overloads(case.name)[0].schema.name):
            case(*case.tensors(case.sample(rng, (3,), dtype), dtype))
