"""A checkpoint records the usual graph, drops what its nodes saved, and refills them on demand."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from pyops._batching.levels import active_levels, only_active, repeating
from pyops._batching.tensors import every_example
from pyops._core import _dtype, _overrides, _trees, ops
from pyops._core._generator import Draw, logging_draws, repeating_draws
from pyops._core._tensor_base import Tensor
from pyops._exchange._foreign import untraced
from pyops._runtime import _extension
from pyops.autograd._journal import Journal
from pyops.autograd._modes import call_in_mode
from pyops.autograd._multiple_outputs import rule_of
from pyops.autograd._node import Node
from pyops.autograd._observers import duals_for, observing, thread
from pyops.autograd._operator_nodes import REFILLS, FormulaNode, with_history

_OTHER_STEPS = "checkpoint(): the function took other steps when it ran again"
_CHANGED = (
    "checkpoint(): an in-place operation has changed a tensor that the function reads, so it "
    "cannot run again; change a clone() instead"
)
_OTHER_VALUES = (
    "checkpoint(): the function computed other values when it ran again; something that it reads "
    "has changed, or it takes random numbers from another library or thread"
)
_BITS = {bits.itemsize: bits for bits in (_dtype.int8, _dtype.int16, _dtype.int32, _dtype.int64)}


def _steps(nodes: Sequence[Node]) -> list[Any]:
    return [(node.name(), [t._sizes for t in node._saved_tensors()]) for node in nodes]


def _collecting(call: Callable[[], Any]) -> tuple[Any, list[Node]]:
    """The result, and the nodes that were recorded."""
    recorded: list[Node] = []
    with observing(collected=recorded):
        return call_in_mode(True, call), recorded


def _holding_elements(recorded: Iterable[Node]) -> list[Node]:
    rules = (rule for rule in map(rule_of, recorded) if isinstance(rule, FormulaNode))
    return [rule for rule in rules if any(t._storage_id for t in rule._saved_tensors())]


def _edges_of(recorded: Iterable[Node]) -> Iterator[Node]:
    return (edge for node in recorded for edge in node._inputs if edge is not None)


def _tensors_in(tree: Any) -> list[Tensor]:
    return [value for value in _trees.leaves(tree) if isinstance(value, Tensor)]


def _checksum(tensor: Tensor) -> Any:
    """Only on the CPU, since a GPU's sums may round otherwise each time."""
    if not (tensor._storage_id and tensor.is_cpu):
        return None
    elements = every_example(tensor._alias())
    if elements.is_complex():
        elements = ops.view_as_real(elements)
    return ops._checksum(elements.view(_BITS[elements.itemsize])).item()


def _fingerprint(nodes: Sequence[Node]) -> list[Any]:
    """Of all that their gradients depend on. As text, a NaN equals itself."""
    saved = _trees.leaves([node._saved for node in nodes])
    return [
        _checksum(value) if isinstance(value, Tensor) else repr(value)
        for value in saved
        if isinstance(value, Tensor | int | float | complex)
    ]


class _Input(NamedTuple):
    tensor: Tensor
    saved: Tensor  # which becomes a copy if the memory is shared with another library
    version: int
    history: Node | None


class _Region:
    """It refers only to what came before its nodes, so it makes no cycle."""

    def __init__(self, function: Callable[..., Any], args: Any, kwargs: Any) -> None:
        self._function, self._arguments = function, (args, kwargs)
        self._levels, self._epochs = active_levels(), list[int]()
        self._draws: list[Draw] = []
        self._overrides, self._journal = _overrides.current(), Journal()
        given = _tensors_in(self._arguments)
        self._inputs = [
            _Input(tensor, saved, tensor._version, tensor._node)
            for tensor, saved in zip(given, _extension.save(*given), strict=True)
        ]
        self._saved: dict[int, tuple[Any, ...]] = {}

    def _called(self, arguments: tuple[Any, Any]) -> tuple[Any, list[Node]]:
        args, kwargs = arguments
        with repeating(self._epochs):
            return _collecting(functools.partial(self._function, *args, **kwargs))

    def run(self) -> Any:
        with logging_draws(self._draws), self._journal.kept():
            result, recorded = self._called(self._arguments)
        if duals_for(_edges_of(recorded)):  # it has met another thread's tangents
            return result
        self._journal.drop_graphs()
        nodes = _holding_elements(recorded)
        self._steps, self._versions = _steps(nodes), _versions(nodes)
        self._fingerprint = _fingerprint(nodes)
        for index, node in enumerate(nodes):
            REFILLS[node], node._saved = functools.partial(self._take, index), None
        return result

    def _first_arguments(self) -> Any:
        """With the values that the first run saw."""
        replaced = {}
        for tensor, saved, version, history in self._inputs:
            if saved._storage_id != tensor._storage_id and saved._version == version:
                replaced[id(tensor)] = with_history(saved, history)
            elif tensor._version != version:
                raise RuntimeError(_CHANGED)
        if not replaced:
            return self._arguments
        return _trees.mapped(lambda value: replaced.get(id(value), value), self._arguments)

    def _run_again(self) -> list[Node]:
        self._journal.undo()
        with repeating_draws(self._draws, _OTHER_STEPS):
            _, recorded = self._called(self._first_arguments())
        nodes = _holding_elements(recorded)
        if _steps(nodes) != self._steps:
            raise RuntimeError(_OTHER_STEPS)
        if _versions(nodes) != self._versions:
            raise RuntimeError(_CHANGED)
        if _fingerprint(nodes) != self._fingerprint:
            raise RuntimeError(_OTHER_VALUES)
        return nodes

    def _take(self, index: int) -> tuple[Any, ...]:
        if index not in self._saved:
            journal = Journal()
            try:
                with (
                    only_active(self._levels),
                    _overrides.overriding(self._overrides),
                    observing(duals=()),
                    journal.kept(),
                ):
                    nodes = self._run_again()
            finally:
                journal.undo()
            self._saved = {position: node._saved or () for position, node in enumerate(nodes)}
        return self._saved.pop(index)


def _versions(nodes: Sequence[Node]) -> list[int]:
    """A new tensor has been written to as often in each run, and a parameter must not have been."""
    return [tensor._version for node in nodes for tensor in node._saved_tensors()]


@untraced
def checkpoint(
    function: Callable[..., Any],
    *args: Any,
    use_reentrant: bool | None = None,
    preserve_rng_state: bool = True,
    **kwargs: Any,
) -> Any:
    """Calls `function(*args, **kwargs)`, and calls it again when a backward pass needs its tensors.

    The second call gets the random numbers of the first, from any generator. What it changes,
    such as running statistics, is changed only once. `use_reentrant` and `preserve_rng_state` have
    no effect. In forward mode the tensors are kept.
    """
    if not _extension.grad_enabled() or duals_for() or thread.observers.is_inference:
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
