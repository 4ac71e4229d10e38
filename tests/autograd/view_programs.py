"""Seeded programs of views, in-place writes and arithmetic, for NumPy, pyops or PyTorch."""

import operator

import numpy as np

SHAPE = (2, 3, 2)
STEPS = 12


def copy_of(x):
    return x * 1


def expanded(x):
    shape = (2, *x.shape)
    return np.broadcast_to(x, shape) if isinstance(x, np.ndarray) else x.expand(shape)


def random_view(rng, array, steps_back):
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
        index.append([*choices, slice(start, None, -1)][rng.integers(4 + steps_back)])
    return lambda x: x[(*index, ...)]


def random_source(rng, pool, shape):
    """A function from the pool to a value that fits `shape`, and that may overlap the target."""
    position = int(rng.integers(len(pool)))
    source = pool[position]
    if source.shape == shape[max(len(shape) - source.ndim, 0) :]:
        return lambda pool: pool[position]
    return lambda pool: pool[position].mean()


def _as_array(value):
    """NumPy gives a scalar, which cannot be written to, for arithmetic on 0-dim arrays."""
    return np.array(value) if isinstance(value, np.generic) else value


def random_step(rng, pool, for_pytorch):
    position = int(rng.integers(len(pool)))
    target = pool[position]
    # NumPy marks its broadcast views read-only, which keeps writes off views that self-overlap.
    if rng.random() < 0.4 or not target.flags.writeable:
        view = random_view(rng, target, steps_back=not for_pytorch)
        return lambda pool: pool.append(view(pool[position]))
    given = random_source(rng, pool, target.shape)

    def source(pool):
        return copy_of(given(pool)) if for_pytorch else given(pool)

    # A product saves its factors, so those must be copies which later writes cannot reach.
    return [
        lambda pool: operator.setitem(pool[position], ..., source(pool)),
        lambda pool: operator.isub(pool[position], source(pool)),
        lambda pool: operator.imul(pool[position], copy_of(source(pool))),
        lambda pool: operator.imul(pool[position], -0.75),
        lambda pool: pool.append(_as_array(pool[position] / 2 + copy_of(source(pool)) ** 2)),
    ][rng.integers(5)]


def random_program(seed, for_pytorch=False):
    """Returns a function of tensors, its inputs, and the outputs that NumPy gives.

    PyTorch has no negative steps, and refuses or garbles a write from overlapping memory. Its
    transforms also take a view of a constant for a leaf, once the constant has been written to.
    """
    rng = np.random.default_rng(seed)
    arrays = [rng.uniform(-1, 1, shape) for shape in (SHAPE, SHAPE[1:])]
    wanted = [*(array.copy() for array in arrays), np.ones(SHAPE)]
    steps = []
    for _ in range(STEPS):
        steps.append(random_step(rng, wanted, for_pytorch))
        steps[-1](wanted)

    def program(*inputs):
        ones = inputs[0] * 0 + 1 if for_pytorch else inputs[0].new_ones(SHAPE)
        pool = [*map(copy_of, inputs), ones]
        for step in steps:
            step(pool)
        return pool

    return program, arrays, wanted
