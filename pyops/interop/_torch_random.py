"""Random numbers for PyTorch's tensors are seeded from PyTorch's generators, so that its
`manual_seed` and its checkpoints govern them."""

from __future__ import annotations

import hashlib
import operator
from collections.abc import Iterable
from typing import Any

import torch

from pyops._core._generator import Generator
from pyops._runtime._locks import Lock, cached_property

_OFFSET_STEP = 4  # of which a CUDA generator's offset must be a multiple
_STREAMS = range(1 << 62)
_lock = Lock()


def device_of(values: Iterable[Any]) -> torch.device:
    """The one whose generator a call draws from."""
    on_cuda = (v.device for v in values if isinstance(v, torch.Tensor) and v.is_cuda)
    return next(on_cuda, None) or torch.device("cpu")


def seed_tensor(device: torch.device) -> torch.Tensor:
    """PyTorch's compiler sees this draw, and so keeps apart the calls that use it."""
    return torch.randint(1 << 62, (), device=device)


def _next_seed(device: torch.device) -> int:
    if device.type == "cpu":
        return int(seed_tensor(device))
    # Reading a seed from the GPU would wait for all of its work.
    generator = torch.cuda.default_generators[device.index]
    with _lock:
        generator.set_offset((offset := generator.get_offset()) + _OFFSET_STEP)
    digest = hashlib.sha256(f"{generator.initial_seed()} {offset}".encode()).digest()
    return int.from_bytes(digest[:8])


class CallGenerator(Generator):
    """The default generator during one call. Unless it is given a seed, it takes one at its first
    draw, so that a call which draws nothing leaves PyTorch's generator alone."""

    def __init__(self, values: Iterable[Any], seed: int | None = None) -> None:
        self._values, self._streams = values, iter(_STREAMS)
        if seed is not None:
            self._seed = seed

    @cached_property
    def _seed(self) -> int:
        return _next_seed(device_of(self._values))

    @property
    def has_drawn(self) -> bool:
        return operator.length_hint(self._streams) < len(_STREAMS)
