"""Repeats a call without tracing it. That takes a pure function whose work was one plan, and the
same layouts, numbers and modes as before."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pyops._fusion import purity, signatures
from pyops._fusion.computing import LIBRARY_ERRORS, Run
from pyops._fusion.libraries import library_of
from pyops._fusion.library import Layout
from pyops._fusion.values import Unfusable

_KEPT = 64
MISS: Any = object()


class _Shortcut(NamedTuple):
    run: Run  # without its tensors
    inputs: list[int]  # among the call's tensors
    outputs: list[int] | int


def _position(tensor: Any, tensors: Sequence[Any]) -> int:
    return [*map(id, tensors)].index(id(tensor))


class Shortcuts:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._reads: purity.Reads | None = None
        self._objects: tuple[int, ...] | None = None  # see `purity.reads_of`
        self._known: dict[Any, _Shortcut] = {}

    def _key(self, args: Sequence[Any], options: dict[str, Any]) -> tuple[Any, list[Any]] | None:
        if (reads := self._reads) is None:
            return None
        tensors: list[Any] = []
        layouts: list[Layout] = []
        try:
            for read, expected in reads.fixed:
                if read(args) is not expected:
                    self._reads = self._objects = None
                    return None
            values = (
                [v for k, v in enumerate(args) if k not in self._objects]
                if self._objects
                else [*args]
            )
            values += [*options.values(), *[read(args) for read in reads.varying]]
            signed = signatures.signature(values, tensors, layouts)
            modes = layouts[0].library.modes_of_shortcut()
        except (Unfusable, LookupError, AttributeError, ValueError):
            return None
        ids = [*map(id, tensors)]
        return (signed, modes, *options, *map(type, tensors), *map(ids.index, ids)), tensors

    def repeat(self, args: Sequence[Any], options: dict[str, Any]) -> Any:
        found = self._key(args, options)
        if found is None or (shortcut := self._known.get(found[0])) is None:
            return MISS
        (library, overload, layouts, *_), inputs, outputs = shortcut
        tensors = found[1]
        try:
            results = library.run(overload, [tensors[k] for k in inputs], layouts)
        except LIBRARY_ERRORS:
            return MISS
        return results[outputs] if type(outputs) is int else tuple([results[k] for k in outputs])  # type: ignore[union-attr]

    def learn(self, args: Sequence[Any], options: dict[str, Any], run: Run, result: Any) -> None:
        def is_understood(value: Any) -> bool:
            library = library_of(type(value))
            is_traced = library is run.library and (library.sees_every_call or value.ndim)
            return bool(is_traced) or purity.is_leaf(value)

        objects = tuple(k for k, value in enumerate(args) if not is_understood(value))
        if objects != self._objects:
            self._known.clear()
            self._objects, self._reads = objects, purity.reads_of(self._function, args, objects)
        if not all(map(is_understood, options.values())) or not (found := self._key(args, options)):
            return
        key, tensors = found
        try:
            inputs = [_position(each, tensors) for each in run.inputs]
            results = result if type(result) is tuple else [result]
            outputs = [_position(each, run.outputs) for each in results]
        except ValueError:  # it made a tensor of its own, or returns something else
            return
        if len(self._known) >= _KEPT:
            self._known.clear()
        bare = run._replace(inputs=(), outputs=())
        self._known[key] = _Shortcut(bare, inputs, outputs if type(result) is tuple else outputs[0])
