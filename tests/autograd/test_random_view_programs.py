"""Seeded programs of views and in-place writes, against NumPy and finite differences."""

import operator

import numpy as np
import pytest

import pyops
from operators.arrays import to_array, to_tensor
from operators.finite_differences import check_first_order, check_second_order

SHAPE = (2, 3, 2)
STEPS = 12


def copy_of(x):
    return x * 1


def expanded(x):
    return (np if isinstance(x, np.ndarray) else pyops).broadcast_to(x, (2, *x.shape))


def random_view(rng, array):
    """A function that takes the same view of an array or a tensor shaped like `array`."""
    kind = rng.choice(["index", "index", "index", "swap", "expand"])
    if kind == "expand" and array.ndim < 4:
        return expanded
    if kind == "swap" and array.ndim:
        axes = rng.integers(array.ndim, size=2).tolist()
        return lambda x: x.swapaxes(*axes)
    index = []
    for size in array.shape:
        start = int(rng.integers(size))
        choices = [start, slice(start, None), slice(None), slice(None, None, 2)]
        index.append([*choices, slice(start, None, -1)][rng.integers(5)])
    return lambda x: x[(*index, ...)]


def random_source(rng, pool, shape):
    """A function from the pool to a value that fits `shape`, and that may overlap the target."""
    position = int(rng.integers(len(pool)))
    source = pool[position]
    if source.shape == shape[max(len(shape) - source.ndim, 0) :]:
        return lambda pool: pool[position]
    return lambda pool: pool[position].mean()


def random_step(rng, pool):
    position = int(rng.integers(len(pool)))
    target = pool[position]
    # NumPy marks its broadcast views read-only, which keeps writes off views that self-overlap.
    if rng.random() < 0.45 or not target.flags.writeable:
        view = random_view(rng, target)
        return lambda pool: pool.append(view(pool[position]))
    source = random_source(rng, pool, target.shape)
    return [
        lambda pool: operator.setitem(pool[position], ..., source(pool)),
        lambda pool: operator.isub(pool[position], source(pool)),
        # The product saves its factor, so that must be a copy which later writes cannot reach.
        lambda pool: operator.imul(pool[position], copy_of(source(pool))),
        lambda pool: operator.imul(pool[position], -0.75),
    ][rng.integers(4)]


def random_program(seed):
    """Returns a function of tensors, its inputs, and the outputs that NumPy gives."""
    rng = np.random.default_rng(seed)
    arrays = [rng.uniform(-1, 1, shape) for shape in (SHAPE, SHAPE[1:])]
    wanted = [*(array.copy() for array in arrays), np.ones(SHAPE)]
    steps = []
    for _ in range(STEPS):
        steps.append(random_step(rng, wanted))
        steps[-1](wanted)

    def program(*inputs):
        pool = [*map(copy_of, inputs), pyops.ones(SHAPE, dtype=pyops.float64)]
        for step in steps:
            step(pool)
        return pool

    return program, arrays, wanted


@pytest.mark.parametrize("seed", range(120))
def test_random_program(seed):
    program, arrays, wanted = random_program(seed)
    for got, want in zip(program(*map(to_tensor, arrays)), wanted, strict=True):
        np.testing.assert_allclose(to_array(got), want, rtol=1e-12, atol=1e-14, strict=True)
    check_first_order(program, arrays)
    if seed % 8 == 0:
        check_second_order(lambda *inputs: sum(x.sin().sum() for x in program(*inputs)), arrays)
