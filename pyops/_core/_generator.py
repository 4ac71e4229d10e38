"""The state of random number generation."""

from __future__ import annotations

import operator
import os
import struct
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Self

from pyops._core import _device, _dtype, ops
from pyops._core._tensor_base import Tensor
from pyops._runtime import _errors

_STREAMS = (1 << 63) - 1
_STATE = struct.Struct("<QQ")

Draw = tuple[int, int]  # a seed, as the signed integer that kernels take, and a stream


class Generator:
    """A seed and a count of draws. Each draw is one stream of the Philox generator.

    A new one takes its seed from the operating system. Until it is given a seed or a state, it
    takes another in each forked child.

    >>> generator = pyops.Generator().manual_seed(7)
    >>> state = generator.get_state()
    >>> first = pyops.rand(3, generator=generator)
    >>> again = pyops.rand(3, generator=generator.set_state(state))
    >>> first.tolist() == again.tolist()
    True
    """

    __module__ = "pyops"
    _place = _device.CPU

    def __init__(self, device: str | _device.device = "cpu") -> None:
        self._place = _device.device(device)
        if self._place == _device.META:
            raise RuntimeError(f"Generator(): there are no random numbers on the {device} device")
        self.seed()

    @property
    def device(self) -> _device.device:
        """What it was made for. It can draw on any device all the same."""
        return self._place

    def manual_seed(self, seed: int) -> Self:
        """Starts again from `seed`, of which a negative one counts from `2 ** 64`."""
        seed = operator.index(seed)
        if not -(1 << 63) <= seed < 1 << 64:
            raise _errors.NumberOverflowError(f"the seed {seed} does not fit in 64 bits")
        self.__setstate__((seed % (1 << 64), 0))
        return self

    def seed(self) -> int:
        """Takes a seed from the operating system, and returns it."""
        self.manual_seed(int.from_bytes(os.urandom(8)))
        _unseeded.add(self)
        return self._seed

    def initial_seed(self) -> int:
        """The seed that was set last."""
        return self._seed

    def get_state(self) -> Tensor:
        """The state as 16 bytes, in a tensor of uint8."""
        return ops.tensor(list(_STATE.pack(*self.__getstate__())), dtype=_dtype.uint8)

    def set_state(self, new_state: Tensor) -> Self:
        """Goes back to a state that `get_state` gave."""
        if not isinstance(new_state, Tensor) or new_state.dtype is not _dtype.uint8:
            raise TypeError("set_state(): a state is a tensor of uint8, as get_state() gives it")
        if new_state.shape != (_STATE.size,):
            raise RuntimeError(
                f"set_state(): a state has shape [{_STATE.size}], not {list(new_state.shape)}"
            )
        seed, draws = _STATE.unpack(bytes(new_state.tolist()))
        if draws > _STREAMS // 2:
            raise RuntimeError("set_state(): these bytes are not the state of a generator")
        self.__setstate__((seed, draws))
        return self

    def clone_state(self) -> Generator:
        """Another generator that goes on from the same state."""
        return Generator(self._place).set_state(self.get_state())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._place,), self.__getstate__()

    def __getstate__(self) -> tuple[int, int]:
        return self._seed, _STREAMS - operator.length_hint(self._streams)

    def __setstate__(self, state: tuple[int, int]) -> None:
        if _thread.reseeded is not None and self not in _thread.reseeded:
            _thread.reseeded[self] = dict(vars(self)), self in _unseeded
        _unseeded.discard(self)
        # An iterator steps atomically, so two threads never get the same stream.
        self._seed, self._streams = state[0], iter(range(state[1], _STREAMS))

    def _draw(self) -> Draw:
        return self._seed - (self._seed >> 63 << 64), next(self._streams)


class _Thread(threading.local):
    default: Generator | None = None  # takes the place of `default_generator`
    draw: Callable[[Generator], Draw] = staticmethod(Generator._draw)
    # While draws are repeated: how to put back each generator whose state has been set.
    reseeded: dict[Generator, tuple[dict[str, Any], bool]] | None = None


def _reseed_after_fork() -> None:
    for generator in list(_unseeded):
        generator.seed()


_thread = _Thread()
_unseeded: weakref.WeakSet[Generator] = weakref.WeakSet()
default_generator = Generator()
os.register_at_fork(after_in_child=_reseed_after_fork)


def draw(generator: Generator | None) -> Draw:
    """What the next random kernel of this thread is keyed by."""
    return _thread.draw(generator or _thread.default or default_generator)


@contextmanager
def _in_this_thread(**changes: Any) -> Iterator[None]:
    previous = {name: getattr(_thread, name) for name in changes}
    vars(_thread).update(changes)
    try:
        yield
    finally:
        vars(_thread).update(previous)


def as_default(generator: Generator) -> AbstractContextManager[None]:
    """Within it, this thread's calls that name no generator draw from this one."""
    return _in_this_thread(default=generator)


def logging_draws(log: list[Draw]) -> AbstractContextManager[None]:
    """Within it, this thread's draws from any generator are added to the log."""
    outer = _thread.draw

    def logged(generator: Generator) -> Draw:
        log.append(outer(generator))
        return log[-1]

    return _in_this_thread(draw=logged)


@contextmanager
def repeating_draws(log: Sequence[Draw], mismatch: str) -> Iterator[None]:
    """Within it, this thread's draws are those of the log. No generator is left changed."""
    remaining = iter(log)
    reseeded: dict[Generator, tuple[dict[str, Any], bool]] = {}

    def repeated(generator: Generator) -> Draw:
        if (found := next(remaining, None)) is None:
            raise RuntimeError(mismatch)
        return found

    try:
        with _in_this_thread(draw=repeated, reseeded=reseeded):
            yield
    finally:
        for generator, (attributes, was_unseeded) in reseeded.items():
            vars(generator).update(attributes)
            if was_unseeded:
                _unseeded.add(generator)


def seed() -> int:
    """Gives the default generator a seed from the operating system, and returns that."""
    return default_generator.seed()


def initial_seed() -> int:
    """The seed of the default generator."""
    return default_generator.initial_seed()


def get_rng_state() -> Tensor:
    """The state of the default generator, for `set_rng_state`."""
    return default_generator.get_state()


def set_rng_state(new_state: Tensor) -> None:
    """Puts the default generator back in a state that `get_rng_state` gave."""
    default_generator.set_state(new_state)


class _Undrawn(threading.local):
    count = 0  # how many random tensors this thread has asked for on the meta device


undrawn = _Undrawn()


def undrawn_on_meta() -> None:
    """A run on the meta device takes no numbers, but can show that an operator is random."""
    undrawn.count += 1
