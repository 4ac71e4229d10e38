"""Hostile values for each type of a schema, and hostile changes to a valid one."""

import math
from contextlib import suppress

import numpy as np

import pyops
from pyops._core._dtype import BY_CODE as DTYPES

EDGES = [sign * (1 << bits) + step for bits in (31, 32, 48, 61, 62, 63, 64) for sign in (1, -1)
         for step in (-1, 0)]  # fmt: skip
SMALL = [0, 0, 1, 1, 2, 2, 3, 4, 5, 7, -1, -1, -2, -3, 17, 64, 65, -65, 257]
FLOATS = [0.0, -0.0, 0.5, 1.0, -1.0, 2.5, 1e-320, 1e19, -1e19, 1e308, math.inf, -math.inf, math.nan]
WORDS = ["", "\0", "%s%n", "\udc80", "é" * 2000, "none", "mean", "sum", "floor", "nearest",
         "bicubic", "reflect", "circular", "ortho", "amax", "prod", "same",
         "U", "r", "ij,jk"]  # fmt: skip
SIZES = [0, 1, 1, 2, 2, 3, 3, 4, 5, 7, 17]


class Saboteur:
    """An integer that takes a tensor's memory away while the arguments are being read."""

    def __init__(self, value, victim):
        self.value, self.victim = value, victim

    def __index__(self):
        self.victim.data = pyops.empty(0)
        pyops.empty_cache()
        return self.value

    def __repr__(self):
        return f"Saboteur({self.value})"


def integer(rng):
    return rng.choice(EDGES if rng.random() < 0.4 else SMALL)


def number(rng):
    return rng.choice([integer(rng), rng.choice(FLOATS), complex(1, rng.choice(FLOATS)), True])


def filled(rng, shape, dtype):
    draws, count = np.random.default_rng(rng.getrandbits(32)), math.prod(shape)
    style = rng.randrange(4)
    if style == 0:  # any bits, even in a bool
        raw = draws.integers(256, size=count * dtype.itemsize, dtype=np.uint8)
        return (
            pyops.tensor(raw).view(dtype).view(shape) if count else pyops.empty(shape, dtype=dtype)
        )
    if style == 1 and not dtype.is_floating_point:
        values = draws.choice([0, 1, -1, *(n for n in EDGES if -(1 << 63) <= n < 1 << 63)], count)
    else:
        values = draws.choice(FLOATS, count) if style == 1 else draws.integers(style - 3, 4, count)
    return pyops.tensor(values).to(dtype).view(shape)


def tensor(rng, dtype=None):
    shape = [rng.choice(SIZES) for _ in range(rng.choice([0, 1, 1, 2, 2, 3, 3, 4]))]
    return filled(rng, shape, dtype or rng.choice(DTYPES))


def _resized(rng, x):
    shape = list(x.shape) or [1]
    for _ in range(rng.randint(1, 2)):
        shape[rng.randrange(len(shape))] = rng.choice([*SIZES, 67, 130])
    return filled(rng, shape, x.dtype) if math.prod(shape) < 50_000 else x


def _vast(rng, x):
    """Huge sizes without elements, since working through 2 ** 50 of them is no fault."""
    shape = [rng.choice([size, size, 1 << 31, 1 << 50]) for size in x.shape] or [1]
    shape[rng.randrange(len(shape))] = 0
    return pyops.empty(shape, dtype=x.dtype)


def _restrided(rng, x):
    """Any stride is valid along a dimension of one element, or in a tensor of none."""
    strides = [
        rng.choice([1 << 58, -(1 << 58), 1 << 40, integer(rng)])
        if size == 1 or not x.numel()
        else rng.choice([stride, stride, 0, 1, -1])
        for size, stride in zip(x.shape, x.stride(), strict=True)
    ]
    return x.as_strided(x.shape, strides, rng.choice([0, x.storage_offset(), integer(rng)]))


def _left_behind(rng, x):
    """A view whose base has since been resized, or given other memory."""
    base = x.clone()
    view = base[...]
    rng.choice(
        [
            lambda: base.resize_(rng.choice([0, 1, 5000])),
            lambda: pyops.neg(pyops.ones(3000), out=base.resize_(0)),
            lambda: setattr(base, "data", pyops.ones(1)),
        ]
    )()
    pyops.empty_cache()
    return rng.choice([view, base])


def _read_only(rng, x):
    array = x.numpy().copy()
    array.flags.writeable = False
    return rng.choice([array, pyops.from_numpy(array)])


_CHANGES = [
    *(_resized, _resized, _resized, _vast, _vast, _restrided, _restrided, _left_behind, _read_only),
    lambda rng, x: filled(rng, x.shape, x.dtype),
    lambda rng, x: filled(rng, x.shape, x.dtype),
    lambda rng, x: tensor(rng, x.dtype),
    lambda rng, x: x.to(rng.choice(DTYPES)),
    lambda rng, x: x.to("meta"),
    lambda rng, x: x.new_empty([rng.choice([n, 1 << 31]) for n in x.shape], device="meta"),
    lambda rng, x: x[(None,) * rng.choice([1, 2, 64 - x.ndim])],
    lambda rng, x: x[..., None],
    lambda rng, x: x[0],
    lambda rng, x: x[..., ::-1],
    lambda rng, x: x.mT.contiguous().mT,
    lambda rng, x: x[..., :1].expand(x.shape),
]


def wrong_type(rng):
    endless = []
    endless.append(endless)
    return rng.choice(
        [None, ..., "x", b"x", object(), {}, [], [None], [[1], 2], endless, slice(None), print,
         10**400, pyops.float32, np.array(["a"]), np.ones(2, ">f4"), np.float16(2), number(rng),
         tensor(rng)]
    )  # fmt: skip


def _index(rng):
    bound = lambda: rng.choice([None, integer(rng)])  # noqa: E731
    items = [integer(rng), slice(bound(), bound(), bound()), None, ..., True, [integer(rng)]]
    return rng.choice([*items, tensor(rng, rng.choice([pyops.int64, pyops.bool]))])


_MAKERS = {
    "Tensor": tensor,
    "Scalar": number,
    "int": integer,
    "float": lambda rng: rng.choice(FLOATS),
    "bool": lambda rng: rng.random() < 0.5,
    "str": lambda rng: rng.choice(WORDS),
    "ScalarType": lambda rng: rng.choice(DTYPES),
    "Device": lambda rng: rng.choice(["cpu", "meta", "cpu:9", "", "nothing:0", -1]),
    "Layout": lambda rng: pyops.strided,
    "MemoryFormat": lambda rng: rng.choice([pyops.channels_last, pyops.channels_last_3d]),
    "Generator": lambda rng: pyops.Generator().manual_seed(rng.getrandbits(64)),
    "Any": lambda rng: rng.choice([_index(rng), (_index(rng), _index(rng)), wrong_type(rng)]),
}


def of_kind(rng, kind):
    base, is_list, _ = kind.partition("[")
    make = _MAKERS[base.rstrip("?")]
    if not is_list:
        return make(rng)
    return [make(rng)] * 65 if rng.random() < 0.05 else [make(rng) for _ in range(rng.randrange(4))]


def changed(rng, kind, value, tensors):
    """In the place of a valid value. `tensors` are those of the same call."""
    chance = rng.random()
    if chance < 0.05:
        return wrong_type(rng)
    if isinstance(value, pyops.Tensor) and value.numel() < 50_000 and chance < 0.95:
        with suppress(RuntimeError, IndexError, TypeError):  # the change itself may be refused
            return rng.choice(tensors) if chance < 0.15 else rng.choice(_CHANGES)(rng, value)
    if isinstance(value, tuple | list) and value and chance < 0.8:
        items, at = list(value), rng.randrange(len(value))
        items[at] = changed(rng, kind.partition("[")[0], items[at], tensors)
        return tuple(items)
    if type(value) is int and chance < 0.3:
        return (
            Saboteur(value, rng.choice(tensors))
            if tensors and chance < 0.1
            else value + rng.choice([-1, 1])
        )
    return of_kind(rng, kind)
