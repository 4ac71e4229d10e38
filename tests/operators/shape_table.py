"""The NumPy reference for each operator that rearranges or copies elements."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import as_strided

import pyops


@dataclass(frozen=True)
class Case:
    name: str
    shapes: list  # of the tensor arguments, which come first
    arguments: tuple
    reference: Callable  # of the tensor arguments alone
    shares: bool | None = True  # memory with the first input; None where the layout decides
    any_layout: bool = True

    def __str__(self):
        return f"{self.name}{(*self.shapes, *self.arguments)}".replace(" ", "")

    def __call__(self, first, *others):
        if hasattr(pyops.Tensor, self.name):
            member = getattr(first, self.name)
            return member(*others, *self.arguments) if callable(member) else member
        return getattr(pyops, self.name)(first, *others, *self.arguments)


def _with(index):
    def scatter(base, source):
        result = base.copy()
        result[index] = source
        return result

    return scatter


def _window(shape, strides, offset):
    return lambda x: as_strided(x.ravel()[offset:], shape, [s * x.itemsize for s in strides])


def _reshape(name, before, asked, after=None, **options):
    return Case(name, [before], asked, lambda x: x.reshape(after), **options)


BLOCK = (2, 3, 4)

CASES = [
    _reshape("view", BLOCK, ((6, 4),), (6, 4), any_layout=False),
    _reshape("view", BLOCK, (2, -1), (2, 12), any_layout=False),
    _reshape("view", BLOCK, (2, 3, 1, 2, 2), (2, 3, 1, 2, 2)),
    _reshape("view", (), (1, 1), (1, 1)),
    _reshape("view", (1,), ((),), ()),
    _reshape("view", (0, 3), (3, -1, 2), (3, 0, 2)),
    _reshape("reshape", BLOCK, ((4, -1),), (4, 6), shares=None),
    _reshape("reshape", BLOCK, (2, 3, 2, 2), (2, 3, 2, 2)),
    _reshape("reshape", (), (-1,), (1,)),
    _reshape("reshape", (2, 0), (0, 5), (0, 5)),
    _reshape("flatten", BLOCK, (), (24,), shares=None),
    _reshape("flatten", BLOCK, (1,), (2, 12), shares=None),
    _reshape("flatten", BLOCK, (0, -2), (6, 4), shares=None),
    _reshape("flatten", (), (), (1,)),
    _reshape("flatten", (2, 0, 3), (1,), (2, 0)),
    _reshape("squeeze", (1, 3, 1, 2), (), (3, 2)),
    _reshape("squeeze", (1, 3, 1, 2), (-2,), (1, 3, 2)),
    _reshape("squeeze", (1, 3, 1, 2), (1,), (1, 3, 1, 2)),
    _reshape("squeeze", (1, 3, 1, 1), ((0, 1, 3),), (3, 1)),
    _reshape("squeeze", (1, 3, 1, 1), (0, 3), (3, 1)),
    _reshape("squeeze", (), (0,), ()),
    _reshape("squeeze", (1, 0), (), (0,)),
    _reshape("unsqueeze", (2, 3), (1,), (2, 1, 3)),
    _reshape("unsqueeze", (2, 3), (-1,), (2, 3, 1)),
    _reshape("unsqueeze", (), (0,), (1,)),
    _reshape("unsqueeze", (0,), (-2,), (1, 0)),
    Case("transpose", [BLOCK], (0, -1), lambda x: x.swapaxes(0, 2)),
    Case("transpose", [BLOCK], (1, 1), lambda x: x),
    Case("transpose", [()], (0, -1), lambda x: x),
    Case("transpose", [(0, 2)], (0, 1), np.transpose),
    Case("swapaxes", [BLOCK], (1, 2), lambda x: x.swapaxes(1, 2)),
    Case("swapdims", [BLOCK], (-3, 1), lambda x: x.swapaxes(0, 1)),
    *(Case("t", [shape], (), np.transpose) for shape in [(), (3,), (2, 3), (0, 3)]),
    *(Case("T", [shape], (), np.transpose) for shape in [(), (2, 3), BLOCK]),
    Case("permute", [BLOCK], ((2, 0, 1),), lambda x: x.transpose(2, 0, 1)),
    Case("permute", [BLOCK], (1, -1, 0), lambda x: x.transpose(1, 2, 0)),
    Case("permute", [()], ((),), lambda x: x),
    Case("expand", [(3, 1)], (2, -1, 4), lambda x: np.broadcast_to(x, BLOCK)),
    Case("expand", [()], ((2, 2),), lambda x: np.broadcast_to(x, (2, 2))),
    Case("expand", [(1, 2)], (0, 2), lambda x: np.broadcast_to(x, (0, 2))),
    Case("broadcast_to", [(2, 1, 4)], (BLOCK,), lambda x: np.broadcast_to(x, BLOCK)),
    Case("select", [BLOCK], (1, 2), lambda x: x[:, 2]),
    Case("select", [BLOCK], (-1, -4), lambda x: x[..., 0]),
    Case("select", [(3,)], (0, 1), lambda x: x[1, ...]),
    Case("select", [(2, 0)], (0, 1), lambda x: x[1]),
    Case("slice", [BLOCK], (), lambda x: x),
    Case("slice", [BLOCK], (2, 1, None, 2), lambda x: x[..., 1::2]),
    Case("slice", [BLOCK], (1, -2, 99), lambda x: x[:, -2:]),
    Case("slice", [BLOCK], (1, 2, 1), lambda x: x[:, 2:1]),
    Case("slice", [BLOCK], (-1, None, None, -3), lambda x: x[..., ::-3]),
    *(
        Case("as_strided", [BLOCK], window, _window(*window), any_layout=False)
        for window in [
            ((3, 2), (1, 8), 2),
            ((4, 3), (1, 1), 5),  # overlaps itself
            ((2, 3), (0, 2), 0),
            ((), (), 23),
            ((0, 2), (1, 1), 0),
        ]
    ),
    Case("select_scatter", [BLOCK, (2, 4)], (1, -1), _with(np.s_[:, -1]), shares=False),
    Case("select_scatter", [(3,), ()], (0, 1), _with(1), shares=False),
    Case("slice_scatter", [BLOCK, (2, 3, 2)], (2, 1, None, 2), _with(np.s_[..., 1::2]), False),
    Case("slice_scatter", [(3, 2), (0, 2)], (0, 1, 1), _with(np.s_[1:1]), shares=False),
    *(
        Case(name, [shape], (), lambda x: x, shares)
        for name, shares in [("clone", False), ("contiguous", None), ("detach", True)]
        for shape in [BLOCK, (), (0, 2)]
    ),
    Case("to", [BLOCK], ("cpu",), lambda x: x),
]
