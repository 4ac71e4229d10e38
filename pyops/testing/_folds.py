"""Combines the states of a row's elements, for a reduction or a scan."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from pyops.testing._arithmetic import Number, Varies

State = tuple[Number, ...]
Combine = Callable[[State, State], State]


def spread(state: State, rows: int, length: int) -> State:
    """Gives every part a value for each element."""
    return tuple(
        Number(np.broadcast_to(n.values, (len(n.values), rows, length)), n.type, Varies.BY_ELEMENT)
        for n in state
    )


def _part(state: State, start: int | None, stop: int | None = None, step: int = 1) -> State:
    return tuple(replace(number, values=number.values[..., start:stop:step]) for number in state)


def _joined(states: Sequence[State]) -> State:
    def join(parts: Sequence[Number]) -> Number:
        replicas = max(len(part.values) for part in parts)
        arrays = [np.broadcast_to(p.values, (replicas, *p.values.shape[1:])) for p in parts]
        return replace(parts[0], values=np.concatenate(arrays, axis=-1))

    return tuple(map(join, zip(*states, strict=True)))


def _length(state: State) -> int:
    return int(state[0].values.shape[-1])


def fold(identity: State, state: State, combine: Combine) -> State:
    """Pairwise, and in order."""
    while (length := _length(state)) > 1:
        pairs = combine(_part(state, 0, length - 1, 2), _part(state, 1, None, 2))
        state = _joined([pairs, _part(state, -1)]) if length % 2 else pairs
    return combine(identity, state) if length else identity


def scan(identity: State, state: State, combine: Combine, reverse: bool, sequential: bool) -> State:
    length = _length(state)
    if not length:
        return state
    if reverse:
        return _part(
            scan(identity, _part(state, None, None, -1), combine, False, sequential), None, None, -1
        )
    running = [combine(identity, _part(state, 0, 1))]
    if sequential:
        for index in range(1, length):
            running.append(combine(running[-1], _part(state, index, index + 1)))
        return _joined(running)
    state, distance = _joined([running[0], _part(state, 1)]), 1
    while distance < length:
        later = combine(_part(state, 0, -distance), _part(state, distance))
        state, distance = _joined([_part(state, 0, distance), later]), 2 * distance
    return state
