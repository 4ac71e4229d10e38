"""One schema of an operator, and its in-place and `out=` forms."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import InitVar, dataclass
from typing import Any

import numpy as np

from pyops._calls.parameters import Parameter
from pyops._core import _device, _resizing
from pyops._core._trees import flattened, mapped
from pyops._exchange import _numpy
from pyops._runtime import _errors, _extension
from pyops._runtime._library import lib
from pyops._tensor import Tensor
from pyops.autograd import _writes
from pyops.autograd._node import Node
from pyops.autograd._observers import thread

Step = Callable[..., Any]  # a function of an operator's arguments, in the schema's order
_edges = _extension.edges


def _with_scalars_moved(values: tuple[Any, ...], kept: list[Any]) -> tuple[Any, ...] | None:
    """A 0-dim CPU tensor goes with any device, until a composite gives it dimensions. It is moved
    only then, since many composites read its value, which would cost a copy each way."""
    tensors = [value for value in flattened(values) if isinstance(value, Tensor)]
    scalars = {id(each) for each in tensors if each.is_cpu and not each.ndim}
    scalars -= set(map(id, flattened(kept)))
    places = [each.device for each in tensors if not each.is_cpu]
    if not (scalars and places):
        return None
    return tuple(mapped(lambda each: each.to(places[0]) if id(each) in scalars else each, values))


def _check_destination(name: str, target: Tensor, result: Tensor, may_resize: bool) -> None:
    if result.dtype._kind > target.dtype._kind:
        raise RuntimeError(
            f"{name}(): a {result.dtype._name} result cannot be stored in a tensor of "
            f"{target.dtype._name}"
        )
    if result._device_code != target._device_code:
        raise RuntimeError(f"{name}(): {_device.misplaced_output(target.device, result.device)}")
    if result._sizes != target._sizes and not may_resize:
        raise _errors.OutputShapeError(
            f"{name}(): a result of shape {list(result._sizes)} cannot be stored in a tensor of "
            f"shape {list(target._sizes)}"
        )
    if target._read_only:
        raise RuntimeError(f"{name}(): cannot write to a tensor whose memory is read-only")
    if target._overlaps_itself():
        raise RuntimeError(
            f"{name}(): cannot write to a tensor whose elements overlap in memory; clone() it first"
        )


@dataclass(eq=False)
class Overload:
    name: str
    schema: str
    doc: str
    kind: str  # as the YAML spells it
    is_view: bool
    parameters: tuple[Parameter, ...]
    receiver: int | None
    outputs: int
    body: InitVar[Step]
    check: InitVar[Step | None] = None
    writing: InitVar[Step | None] = None  # a pointwise kernel, straight into given outputs
    updating: InitVar[Step | None] = None  # a body that changes the first argument itself
    nodes: tuple[type[Node], ...] = ()  # the classes that it records
    pack: Callable[[Any], Any] = tuple  # makes the tuple that several outputs are returned in
    mutated: tuple[int, ...] = ()  # the positions of the arguments that it writes to
    has_inplace_flag: bool = False  # whether its argument `inplace` picks the in-place form
    exact_out: bool = False  # whether `out=` must have the result's dtype
    draws: bool = False  # whether its formula has `rand()` or `randn()`
    moves_rows: bool = False  # whether views around its kernel make `dim` the last dimension
    has_entry: bool = False  # in derivatives.yaml
    saves_results: bool = False  # whether its gradient may read them
    per_row: tuple[int, ...] = ()  # the positions of the arguments that have one value a row
    promoting: tuple[int, ...] = ()  # the positions of those that choose a kernel's dtype
    core: tuple[tuple[str | int, ...], ...] = ()  # the gufunc dimensions of each tensor and output
    # Of an indexed operator: each tensor's number of trailing axes; each named size with the
    # tensor and the axis that give it, as an expression of `_length`; and each output's sizes.
    shapes: tuple[dict[str, int], tuple[Any, ...], tuple[tuple[str, ...], ...]] | None = None
    label: str = ""  # what follows the dot in its schema's name
    returns_others: bool = False  # than plain tensors

    def __post_init__(
        self, body: Step, check: Step | None, writing: Step | None, updating: Step | None
    ) -> None:
        make, name, pack = _extension.operator, self.name, None if self.pack is tuple else self.pack
        self.run = make(name, check, body, pack, self._after_failure)
        self.write = writing and make(f"{name}_", check, writing, None, self._after_failure)
        self.update = updating and make(f"{name}_", check, updating, None, self._after_update)

    def _after_failure(
        self, error: BaseException, values: tuple[Any, ...], written: tuple[int, ...] = ()
    ) -> tuple[Any, ...] | None:
        """Names the error, unless there are other arguments to try."""
        has_two_devices = (
            isinstance(error, _errors.DeviceMismatchError) and self.kind == "composite"
        )
        if has_two_devices and not self.is_view:
            kept = [values[i] for i in (*self.mutated, *written)]
            if moved := _with_scalars_moved(values, kept):
                return moved
        if isinstance(error, _errors.NAMED_ERRORS):
            _errors.name_error(self.name, error)
            vars(error).setdefault("_schemas", []).append(self.schema)
        return None

    def _after_update(self, error: BaseException, values: tuple[Any, ...]) -> Any:
        return self._after_failure(error, values, written=(0,))

    @property
    def may_draw(self) -> bool:
        return self.draws or self.kind == "composite"

    def in_place(self, *values: Any) -> Tensor:
        position = self.receiver or 0
        target = values[position]
        if not isinstance(target, Tensor):
            raise TypeError(
                f"{self.name}_(): only a tensor can be changed in place, not {target!r}"
            )
        if target._view is None and _edges(*values) is None:
            if self.write:
                self.write(*values, target)
                return target
            if self.update and self.kind == "native":  # which takes no lists of tensors
                self.update(*values)
                return target
        return self._change(target, *values)

    def _change(self, target: Tensor, *values: Any) -> Tensor:
        def run_on(receiver: Tensor) -> Any:
            return self.run(*[receiver if value is target else value for value in values])

        name = f"{self.name}_"
        if self.is_view:
            _writes.become_view(name, target, run_on)
            return target
        recorded = _writes.is_recorded(target, flattened(values))
        has_own_node = self.kind != "composite"
        if self.update and not (recorded and (has_own_node or self.has_entry)):
            self.update(*values)
            return target
        if self.write and not recorded:
            self.write(*values, target)
            return target
        if recorded:
            _writes.check_recorded_write(name, target)
        # The nodes of a composite or of a tangent are out of reach, so they must be given a copy.
        saves_own_copy = (
            self.write or (self.update and has_own_node)
        ) and not thread.observers.duals
        result = run_on(target.clone() if recorded and not saves_own_copy else target)
        _check_destination(name, target, result, may_resize=False)
        if recorded:
            _writes.store_result(name, target, result)
        else:
            _extension.copy(name, target, result, False)
        return target

    def _destinations(self, out: Any) -> tuple[list[Any], list[Tensor]]:
        given = list(out) if self.outputs > 1 and isinstance(out, tuple | list) else [out]
        if len(given) != self.outputs or not all(
            isinstance(each, Tensor | np.ndarray) for each in given
        ):
            wanted = "a tensor" if self.outputs == 1 else f"a tuple of {self.outputs} tensors"
            raise TypeError(f"{self.name}(): out must be {wanted}, not {_errors.type_name(out)}")
        return given, [
            each if isinstance(each, Tensor) else _numpy.from_array(each) for each in given
        ]

    def into(self, out: Any, *values: Any, resizable: bool = True) -> Any:
        given, targets = self._destinations(out)
        _writes.refuse_recording(self.name, targets, *flattened(values))
        try:
            # A write that is refused has already taken its random numbers.
            if self.write and not (self.exact_out or self.draws):
                self.write(*values, *targets)
                return out if self.outputs == 1 else self.pack(given)
        except _errors.OutputShapeError:
            pass
        # A factory takes the destination's dtype, and so does a sum if that is the wider one.
        code = targets[0].dtype._code
        if all(
            lib.pyops_promote(v.dtype._code, code) == code for v in values if isinstance(v, Tensor)
        ):
            values = tuple(
                targets[0].dtype if value is None and parameter.kinds == ("ScalarType",) else value
                for parameter, value in zip(self.parameters, values, strict=True)
            )
        if not targets[0].is_cpu:  # and its device
            values = tuple(
                targets[0].device if value is None and parameter.kinds == ("Device",) else value
                for parameter, value in zip(self.parameters, values, strict=True)
            )
        results = [self.run(*values)] if self.outputs == 1 else self.run(*values)
        if len(set(map(id, given))) < len(given):
            raise RuntimeError(f"{self.name}(): two outputs are the same tensor")
        for each, target, result in zip(given, targets, results, strict=True):
            may_resize = resizable and each is target and not _resizing.is_window(target)
            _check_destination(self.name, target, result, may_resize)
            if self.exact_out and target.dtype is not result.dtype:
                raise RuntimeError(
                    f"{self.name}(): out must have dtype {result.dtype._name}, not "
                    f"{target.dtype._name}"
                )
            if target._sizes != result._sizes:
                _resizing.require_room(target, result, f"{self.name}(): ")
            if target._numel and target._sizes != result._sizes:
                shapes = f"{list(target._sizes)} to {list(result._sizes)}"
                _errors.warn_caller(
                    f"{self.name}(): out is not empty, yet it is resized from {shapes}"
                )
        for target, result in zip(targets, results, strict=True):
            if target._sizes != result._sizes:
                model = _extension.empty_like(result, target.dtype._code, _device.META._code)
                _resizing.resize(target, model)
            _extension.copy(self.name, target, result, False)
        return out if self.outputs == 1 else self.pack(given)
