"""Random programs of PyTorch and of NumPy, with mixed dtypes, views and writes.

A program is a seed. It picks each step from those that suit the tensors so far, by their shapes and
dtypes alone, so that it takes the same steps fused and unfused.
"""

import random

import numpy as np
import torch

SIZES = (1, 2, 3, 4, 6, 6, 8, 12)


class Torch:
    floats = (torch.float32, torch.float64)
    dtypes = (*floats, *floats, torch.int32, torch.int64, torch.uint8)
    module, join, permute = torch, torch.cat, staticmethod(torch.permute)
    copy, expand, along = torch.clone, torch.broadcast_to, torch.gather

    @staticmethod
    def cast(x, dtype):
        return x.to(dtype)

    @staticmethod
    def make(array):
        return torch.from_numpy(array.copy())

    @staticmethod
    def reduce(x, name, dim, keeps):
        return getattr(x, name)(dim, keepdim=keeps)

    @staticmethod
    def pad(x, dim, before, after):
        return torch.nn.functional.pad(x, [0, 0] * (x.ndim - 1 - dim) + [before, after], value=1)


class NumPy:
    floats = (np.dtype("f4"), np.dtype("f8"))
    dtypes = (*floats, *floats, np.dtype("i4"), np.dtype("i8"), np.dtype("u1"))
    module, make = np, staticmethod(np.copy)
    join, permute = staticmethod(np.concatenate), staticmethod(np.transpose)
    copy, expand = staticmethod(np.copy), staticmethod(np.broadcast_to)

    @staticmethod
    def along(x, dim, index):
        return np.take_along_axis(x, index, dim)

    @staticmethod
    def cast(x, dtype):
        return x.astype(dtype)

    @staticmethod
    def reduce(x, name, dim, keeps):
        return getattr(np, name)(x, dim, keepdims=keeps)

    @staticmethod
    def pad(x, dim, before, after):
        widths = [(before, after) if d == dim else (0, 0) for d in range(x.ndim)]
        return np.pad(x, widths, ("constant", "edge", "wrap")[before])


def inputs(library, seed):
    """Their values are multiples of 1/4, so that most sums are exact and ties stay ties."""
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    shape = [rng.choice(SIZES) for _ in range(rng.randint(1, 3))]
    found = []
    for k in range(3):
        own = [n if not k or rng.random() < 0.8 else 1 for n in shape][
            k and rng.randint(0, len(shape) - 1) :
        ]
        dtype = rng.choice(library.dtypes if k else library.floats)
        values = (
            numbers.integers(-8, 9, own) / 4
            if dtype in library.floats
            else numbers.integers(0, 5, own)
        )
        found.append(library.cast(library.make(values), dtype))
    return found


class Program:
    def __init__(self, library, seed, tensors):
        self.library, self.rng, self.tensors = library, random.Random(seed), list(tensors)
        self.writable = set(range(1, len(tensors)))  # the first input is a leaf

    def pick(self):
        count = len(self.tensors)
        return count - 1 - min(int(self.rng.expovariate(0.6)), count - 1)

    def as_float(self, x):
        return x if x.dtype in self.library.floats else self.library.cast(x, self.library.floats[0])

    def partner(self, x):
        fits = [
            y
            for y in self.tensors
            if all(
                a == b or 1 in (a, b) for a, b in zip(x.shape[::-1], y.shape[::-1], strict=False)
            )
        ]
        return self.rng.choice(fits)

    def region(self, x, steps=(1,)):
        parts = []
        for size in x.shape:
            start = self.rng.randrange(size)
            part = slice(start, self.rng.randint(start + 1, size), self.rng.choice(steps))
            part = slice(start, None, -1) if part.step < 0 else part
            parts.append(self.rng.choice([slice(None), slice(None), part, part, start]))
        return (*parts[:-1], slice(None) if all(type(p) is int for p in parts) else parts[-1])

    def indices(self, size, *shape):
        numbers = np.random.default_rng(self.rng.randrange(1000))
        return self.library.make(numbers.integers(0, size, shape))

    def computed(self, x, dim):
        library, rng, xp = self.library, self.rng, self.library.module
        y, size, number = self.partner(x), x.shape[dim], rng.choice([2, 3, 0.5, 1.25])
        return rng.choice(
            [
                *[lambda: x + y, lambda: x * y, lambda: self.as_float(x) - y] * 2,
                lambda: x * number + 1,
                lambda: xp.sin(self.as_float(x)),
                lambda: xp.maximum(x, y),
                lambda: xp.where(y > 0.3, x, number),
                lambda: xp.clip(x, 1, 3),
                lambda: library.cast(x, rng.choice(library.floats)),
                lambda: library.cast(x > 0.3, rng.choice(library.dtypes)),
                lambda: library.reduce(
                    x, rng.choice(["sum", "amax"]), dim, x.ndim < 2 or rng.random() < 0.5
                ),
                lambda: x - library.reduce(self.as_float(x), "mean", dim, True),
                lambda: xp.cumsum(x, dim),
                lambda: library.join([x, xp.sin(self.as_float(x)), x][: rng.randint(2, 3)], dim),
                lambda: xp.stack([x, x * 2], dim) if x.ndim < 4 else x + 1,
                lambda: xp.roll(x, rng.randint(-7, 7), dim),
                lambda: library.pad(
                    x, dim, min(rng.randint(0, 2), size), min(rng.randint(0, 2), size)
                ),
                lambda: x[(*[slice(None)] * dim, self.indices(2 * size, 5) - size)],
                lambda: library.along(x, dim, self.indices(size, *x.shape)),
                lambda: x * xp.arange(x.shape[-1]),
                lambda: (x[..., None] * x[..., None, :]).sum(-1),
                lambda: (
                    self.as_float(x) @ self.as_float(x).swapaxes(-1, -2) if x.ndim > 1 else x * x
                ),
                lambda: xp.tril(x) if x.ndim > 1 else library.copy(x),
                lambda: x + y if library is NumPy else xp.softmax(self.as_float(x), dim),
                lambda: (
                    x * y if library is NumPy else x.index_add(dim, self.indices(size, size), x)
                ),
                lambda: xp.sort(x)[0] if library is Torch and not x.requires_grad else x * x,
            ]
        )()

    def viewed(self, x, dim):
        library, rng = self.library, self.rng
        count = int(np.prod(x.shape))
        factor = rng.choice([k for k in range(1, count + 1) if count % k == 0])
        return rng.choice(
            [
                *[lambda: x[self.region(x, (1, 1, 2, 3, -1) if library is NumPy else (1, 1, 2, 3))]]
                * 3,
                lambda: library.permute(x, rng.sample(range(x.ndim), x.ndim)),
                lambda: x.reshape(factor, -1),
                lambda: x.reshape(*x.shape[:dim], -1),
                lambda: x[..., None] if x.ndim < 4 else x[0],
            ]
        )()

    def write(self, target):
        index = self.region(target)
        part = target[index]
        values = self.library.cast(
            self.library.module.flip(part * 2, (0,) if self.library is Torch else 0), part.dtype
        )
        match self.rng.randrange(4):
            case 0:
                target[index] = values
            case 1:
                target[index] += values
            case 2:
                target[index] = 3
            case _:
                target += 1

    def run(self, length):
        for _ in range(length):
            k, kind = self.pick(), self.rng.random()
            x = self.tensors[k]
            dim = self.rng.randrange(x.ndim)
            if kind < 0.12 and k in self.writable:
                self.write(x)
                continue
            is_view = kind > 0.72 or np.prod(x.shape) > 2000
            if not is_view or k in self.writable:
                self.writable.add(len(self.tensors))
            self.tensors.append(self.viewed(x, dim) if is_view else self.computed(x, dim))
        return self.tensors[-1], self.tensors[self.pick()]


def program(library, seed, length=10):
    return lambda *tensors: Program(library, seed, tensors).run(length)
