"""Remembers where nodes were made, to say which line a failed backward pass is about."""

from __future__ import annotations

import os
import weakref
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from pyops._batching.tensors import holds_anywhere
from pyops._core._tensor_base import Tensor
from pyops.autograd._node import Node

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_FRAMES_SHOWN = 4


class _Origin(NamedTuple):
    frames: Any  # the program's own, innermost last
    gave_nan: bool


_origins: weakref.WeakKeyDictionary[Node, _Origin] = weakref.WeakKeyDictionary()


def has_nan(tensor: Tensor) -> bool:
    return holds_anywhere(tensor._alias().isnan())


def remember(node: Node, results: Sequence[Tensor]) -> None:
    import traceback  # which `import pyops` need not pay for

    frames = traceback.StackSummary.extract(
        (
            (frame, line)
            for frame, line in traceback.walk_stack(None)
            if not frame.f_code.co_filename.startswith(_PACKAGE)
            and "_kernel_finder" not in frame.f_globals  # a pack's generated module
        ),
        limit=_FRAMES_SHOWN,
    )
    frames.reverse()
    _origins[node] = _Origin(frames, any(map(has_nan, results)))


def origin_of(node: Node) -> str:
    if (origin := _origins.get(node)) is None:
        return "Its forward pass ran outside detect_anomaly, so its line is not known."
    return f"Its forward call was:\n{''.join(origin.frames.format()).rstrip()}"


def nan_error(node: Node, position: int, upstream: Iterable[Node]) -> RuntimeError:
    """`upstream` has the nodes that this one depends on, the earliest first."""
    lines = [f"{node.name()} gave NaN as the gradient of input {position}. {origin_of(node)}"]
    first = next((n for n in upstream if n in _origins and _origins[n].gave_nan), node)
    if first is not node:
        lines.append(f"The forward pass had NaN already, first from {first.name()}.")
        lines[-1] += f" {origin_of(first)}"
    return RuntimeError("\n".join(lines))
