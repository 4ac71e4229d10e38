"""A checkpoint records the usual graph, drops what its nodes saved, and refills them on demand."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from pyops import _gate, _trees
from pyops._batching.levels import active_levels, only_active, repeating
from pyops._generator import Draw, logging_draws, repeating_draws
from pyops._node import Node
from pyops._observers import observing, thread
from pyops._tensor import Tensor
from pyops.autograd._modes import call_in_mode
from pyops.autograd._multiple_outputs import rule_of
from pyops.autograd._operator_nodes import REFILLS, FormulaNode

_OTHER_STEPS = "checkpoint(): the function took other steps when it ran again"


def _steps(nodes: Sequence[Node]) -> list[Any]:
    return [(node.name(), [t._sizes for t in node._saved_tensors()]) for node in nodes]


def _collecting(call: Callable[[], Any]) -> tuple[Any, list[Node]]:
    """The result, and the nodes that hold elements."""
    recorded: list[Node] = []
    with observing(collected=recorded, duals=()):
        result = call_in_mode(True, call)
    rules = (rule for rule in map(rule_of, recorded) if isinstance(rule, FormulaNode))
    return result, [r for r in rules if any(t._storage_id for t in r._saved_tensors())]


class _Region:
    """It refers only to what came before its nodes, so it makes no cycle."""

    def __init__(self, function: Callable[..., Any], args: Any, kwargs: Any) -> None:
        self._call = functools.partial(function, *args, **kwargs)
        self._levels, self._epochs = active_levels(), list[int]()
        self._draws: list[Draw] = []
        given = (value for value in _trees.leaves((args, kwargs)) if isinstance(value, Tensor))
        self._inputs = [(tensor, tensor._version) for tensor in given]
        self._saved: dict[int, tuple[Any, ...]] = {}

    def run(self) -> Any:
        with repeating(self._epochs), logging_draws(self._draws):
            result, nodes = _collecting(self._call)
        self._steps, self._versions = _steps(nodes), _versions(nodes)
        for index, node in enumerate(nodes):
            REFILLS[node], node._saved = functools.partial(self._take, index), None
        return result

    def _run_again(self) -> list[Node]:
        with (
            only_active(self._levels),
            repeating(self._epochs),
            repeating_draws(self._draws, _OTHER_STEPS),
        ):
            return _collecting(self._call)[1]

    def _take(self, index: int) -> tuple[Any, ...]:
        if index not in self._saved:
            is_intact = all(tensor._version == version for tensor, version in self._inputs)
            nodes = self._run_again() if is_intact else []
            if is_intact and _steps(nodes) != self._steps:
                raise RuntimeError(_OTHER_STEPS)
            if not is_intact or _versions(nodes) != self._versions:
                raise RuntimeError(
                    "checkpoint(): an in-place operation has changed a tensor that the function "
                    "reads, so it cannot run again; change a clone() instead"
                )
            self._saved = {position: node._saved or () for position, node in enumerate(nodes)}
        return self._saved.pop(index)


def _versions(nodes: Sequence[Node]) -> list[int]:
    """A new tensor has been written to as often in each run, and a parameter must not have been."""
    return [tensor._version for node in nodes for tensor in node._saved_tensors()]


def checkpoint(
    function: Callable[..., Any],
    *args: Any,
    use_reentrant: bool | None = None,
    preserve_rng_state: bool = True,
    **kwargs: Any,
) -> Any:
    """Calls `function(*args, **kwargs)`, and calls it again when a backward pass needs its tensors.

    The second call gets the random numbers of the first, from any generator. `use_reentrant` and
    `preserve_rng_state` have no effect. In forward mode the tensors are kept.
    """
    if not _gate.grad_enabled() or thread.observers.duals or thread.observers.is_inference:
        return function(*args, **kwargs)
    return _Region(function, args, kwargs).run()


def _in_sequence(functions: Sequence[Callable[[Any], Any]], value: Any) -> Any:
    return functools.reduce(lambda result, function: function(result), functions, value)


def checkpoint_sequential(
    functions: Iterable[Callable[[Any], Any]], segments: int, input: Any, **options: Any
) -> Any:
    """Applies the functions in turn, in segments of which all but the last are checkpoints."""
    steps = list(functions)
    if not 1 <= segments <= len(steps):
        raise ValueError(
            f"checkpoint_sequential(): {len(steps)} functions are not {segments} segments"
        )
    length = len(steps) // segments
    last = length * (segments - 1)
    for start in range(0, last, length):
        input = checkpoint(_in_sequence, steps[start : start + length], input, **options)
    return _in_sequence(steps[last:], input)
