"""One call of a fused function. Its calls wait until a result is needed, and are then fused."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

from pyops._core._trees import leaves, mapped
from pyops._fusion import computing, signatures
from pyops._fusion.libraries import library_of
from pyops._fusion.library import Function, Layout, Library
from pyops._fusion.nodes import Call, Node, operands_of, pending
from pyops._fusion.plans import Plan
from pyops._fusion.reports import Report, name_of
from pyops._fusion.steps import Step
from pyops._fusion.tracers import Proxy, Tracer
from pyops._fusion.values import Unfusable
from pyops._fusion.watching import ALWAYS_WHOLE


def _is_pending(value: Any) -> bool:
    return isinstance(value, Tracer) and value._node is not None


def _live_views(tracer: Tracer) -> Iterator[Tracer]:
    views = (reference() for reference in tracer._views or ())
    return (view for view in views if view is not None and _is_pending(view))


def _index_of(view: Tracer) -> tuple[Any, ...]:
    """What its base was subscripted with, or nothing if that is not how it was made."""
    assert view._node is not None and view._node.call is not None
    step = view._node.call.step
    return step.arguments[0][1:] if step.function is step.library.getitem else ()


class Trace:
    def __init__(self, name: str, report: Report | None, compares_whole: bool) -> None:
        self.name, self._report = name, report
        self.numbers: list[Any] = []  # among the function's arguments
        self.is_busy = False  # with work of its own or a library's, which is not traced
        self.watches_large_tensors = False
        self.only_run: computing.Run | None = None  # if all its work was one plan, at its end
        self._has_worked = False
        self._compares_whole = compares_whole  # or else samples them, to find writes
        self.is_open, self._serials = True, itertools.count()
        self._outer_modes: dict[Library, tuple[Any, ...]] = {}
        self._tracers: list[weakref.ref[Tracer]] = []  # that may be pending
        self._proxies: list[weakref.ref[Proxy]] = []
        self._inputs: dict[int, weakref.ref[Node]] = {}
        self._copies: dict[int, Any] = {}  # the latest of each captured tensor

    def begin(self, library: Library) -> bool:
        """False if the library is in a mode in which nothing can be fused."""
        try:
            self._outer_modes[library] = library.modes()
        except Unfusable as reason:
            if self._report:
                self._report.add_refusal(str(reason))
            return False
        return True

    def outer_modes(self, library: Library) -> tuple[Any, ...]:
        return self._outer_modes.get(library) or self._outer_modes.setdefault(
            library, library.modes()
        )

    # Recording

    def wrapped(self, tensor: Any) -> Any:
        """A tracer for a real tensor, where its library needs one."""
        library = library_of(type(tensor))
        if not (library and tensor.ndim and self.is_open):
            return tensor
        if (proxy := library.wrapper(tensor)) is None:
            return tensor
        vars(proxy).update(_trace=self, _tensor=tensor)
        self._proxies.append(weakref.ref(proxy))
        return proxy

    def _node_of(self, value: Any, layout: Layout) -> Node:
        library = layout.library
        if isinstance(value, Tracer):
            if value._node is not None:
                return value._node
            tensor = value._tensor
        elif (tensor := library.captured(value, self._copies.get(id(value)))) is not value:
            self._copies[id(value)] = tensor
            return Node(signatures.layout_of(tensor), None, 0, tensor)
        node = reference() if (reference := self._inputs.get(id(tensor))) else None
        if node is None or node.layout is not layout:
            node = Node(layout, None, 0, tensor)
            node.state = library.state(tensor, self._compares_whole)
            self.watches_large_tensors |= tensor.nbytes > ALWAYS_WHOLE
            self._inputs[id(tensor)] = weakref.ref(node)
        return node

    def _tracer(self, call: Call, index: int, tensors: Sequence[Any]) -> Tracer:
        layout = call.step.results[index]
        node, tracer = Node(layout, call, index), layout.library.tracer(layout)
        node.tracer = reference = weakref.ref(tracer)
        fields = vars(tracer)
        fields["_trace"], fields["_node"] = self, node
        self._tracers.append(reference)
        if isinstance(tracer, Proxy):
            self._proxies.append(reference)
        if (position := call.step.bases[index]) is not None:
            base = fields["_viewed"] = tensors[position]
            if _is_pending(base):
                vars(base).setdefault("_views", []).append(reference)
        return tracer  # type: ignore[no-any-return]

    def _record(self, step: Step, tensors: Sequence[Any]) -> list[Tracer]:
        parts = zip(tensors, step.operands, step.is_read, strict=True)
        operands = [self._node_of(t, layout) if is_read else None for t, layout, is_read in parts]
        call = Call(step, operands, next(self._serials))
        if self._report:
            call.site = self._report.site()
        reference = weakref.ref(call)
        for operand in operands:
            if operand is not None and operand.call is not None:
                operand.readers.append(reference)
        return [self._tracer(call, index, tensors) for index in range(len(step.results))]

    def _call(
        self, library: Library | None, function: Function, args: Any, options: dict[str, Any]
    ) -> Any:
        tensors: list[Any] = []
        layouts: list[Layout] = []
        try:
            signed = signatures.signature(args, tensors, layouts)
            if options:
                signed += (*options, signatures.signature(options.values(), tensors, layouts))
            library = layouts[0].library if layouts else library
            if library is None or not self.is_open:
                raise Unfusable("its function has returned")
            if self._needs_no_kernel(library, function, tensors, layouts):
                return self._run(
                    function, args, options, None, library.may_write(function, options)
                )
            modes = library.modes(self.outer_modes(library))
            step = signatures.step_of(library, function, modes, signed, (args, options), layouts)
            if step.written is not None:
                self._write(step, tensors)
                return None if step.returned is None else tensors[step.returned]
        except Unfusable as unfusable:
            reason = str(unfusable)
        else:
            if step.returned is not None:
                return tensors[step.returned]
            results = self._record(step, tensors)
            return results[0] if step.pack is None else step.pack(results)
        writes = library is None or library.may_write(function, options)
        return self._run(function, args, options, reason, writes)

    def _needs_no_kernel(
        self,
        library: Library,
        function: Function,
        tensors: Sequence[Any],
        layouts: Sequence[Layout],
    ) -> bool:
        """Work on 0-dim tensors alone is done at once."""
        has_shape = False
        for tensor, layout in zip(tensors, layouts, strict=True):
            if not _is_pending(tensor):
                has_shape = has_shape or bool(layout.sizes)
            elif tensor._trace is not self:
                raise Unfusable("it gets a tensor of another thread's fused function")
            elif layout.device is not layouts[0].device:
                raise Unfusable("its tensors are on two devices")
            else:
                has_shape = True
        return not has_shape and (bool(tensors) or not library.is_factory(function))

    def call(
        self, library: Library | None, function: Function, args: Any, options: dict[str, Any]
    ) -> Any:
        """`library` is needed only for a call that may have no tensors."""
        if self.is_busy:
            return self._run(function, args, options, None, True, wraps=False)
        self.is_busy = True
        try:
            return self._call(library, function, args, options)
        finally:
            self.is_busy = False

    # Writes. A pending tensor just gets a new value, and its views are taken again.

    def _has_only_subscripts(self, tracer: Tracer, records: bool) -> bool:
        return all(
            _index_of(view)
            and view._node.call.step.records is records  # type: ignore[union-attr]
            and self._has_only_subscripts(view, records)
            for view in _live_views(tracer)
        )

    def _take_node(self, tracer: Tracer, source: Tracer) -> None:
        old, new = tracer._node, source._node
        assert old is not None and new is not None
        old.tracer, new.tracer = None, weakref.ref(tracer)
        vars(tracer)["_node"], vars(source)["_node"] = new, None
        for view in [*_live_views(tracer)]:
            arguments = (tracer, *_index_of(view))
            self._take_node(view, self._call(None, new.layout.library.getitem, arguments, {}))

    def _write(self, step: Step, tensors: Sequence[Any]) -> None:
        root = target = tensors[step.written or 0]
        while _is_pending(root) and root._viewed is not None:
            root = root._viewed
        if not _is_pending(root):
            raise Unfusable("it changes a tensor that is in memory")
        if root._layout.requires_grad and not step.records:
            raise Unfusable("it changes a tensor that requires grad, without recording")
        if not self._has_only_subscripts(root, step.records):
            raise Unfusable("it changes a tensor that has views other than subscripts")
        is_assignment = step.function is step.library.setitem and _is_pending(source := tensors[-1])
        if (
            is_assignment
            and source._viewed is target
            and _index_of(source) == step.arguments[0][1:2]
        ):
            return  # which is how `x[i] += y` ends
        (changed,) = self._record(step, tensors)
        if target is root:
            self._take_node(target, changed)
        else:
            self._call(
                None, step.library.setitem, (target._viewed, *_index_of(target), changed), {}
            )

    # Computing

    def _pending_tracers(self) -> list[Tracer]:
        alive = (reference() for reference in self._tracers)
        found = [each for each in alive if each is not None and _is_pending(each)]
        self._tracers = [weakref.ref(each) for each in found]
        return found

    def realize(self, tracers: Sequence[Tracer]) -> None:
        was_busy, self.is_busy = self.is_busy, True
        try:
            computing.compute(self, [each._node for each in tracers if each._node])
        finally:
            self.is_busy = was_busy

    def publish(self, node: Node, tensor: Any) -> Any:
        if (tracer := node.tracer and node.tracer()) is not None:
            vars(tracer).update(_node=None, _tensor=tensor, _viewed=None)
            tensor = node.layout.library.become(tracer, tensor)
        node.tensor, node.call, node.tracer = tensor, None, None
        return tensor

    def require_unchanged(self, inputs: Sequence[Node]) -> None:
        for node in inputs:
            state = node.state
            if state is not None and state != node.layout.library.state(
                node.tensor, self._compares_whole
            ):
                raise RuntimeError(
                    f"fuse({self.name}): it changes a tensor that a kernel has yet to read, by way "
                    "of another name for its memory; write to it through the argument itself"
                )

    def _readers_of(self, tensors: Sequence[Any]) -> list[Tracer]:
        tracers = self._pending_tracers()
        reading: dict[Node, bool] = {}

        def reads(node: Node) -> bool:
            if node not in reading:
                library = node.layout.library
                reading[node] = any(
                    library_of(type(each)) is not library or library.may_overlap(node.tensor, each)
                    for each in tensors
                )
            return reading[node]

        for node in pending(each._node for each in tracers if each._node):
            reading[node] = any(map(reads, operands_of(node)))
        return [each for each in tracers if each._node and reading[each._node]]

    def _run(
        self,
        function: Function,
        args: Any,
        options: dict[str, Any],
        reason: str | None,
        writes: bool,
        wraps: bool = True,
    ) -> Any:
        """Without `wraps` its caller is a library, which needs real tensors back."""
        given = [
            each
            for each in leaves((args, options))
            if signatures.is_tensor(each) or hasattr(type(each), "__dlpack__")
        ]
        if self.is_open:
            self.note_work(None)
        if self._report and reason and given:
            self._report.require_allowed(name_of(function), reason)
        tracers = [each for each in given if isinstance(each, Tracer)]
        for trace in {each._trace: None for each in tracers if each._node}:
            trace.realize([each for each in tracers if _is_pending(each) and each._trace is trace])
        real = {id(each): each._tensor for each in tracers if isinstance(each, Tracer)}
        if wraps and name_of(function) == "backward":  # which writes to any tensor's `grad`
            self.realize(self._pending_tracers())
        elif writes and given and self._tracers and (tracers or wraps):
            self.realize(self._readers_of([real.get(id(each), each) for each in given]))
        if self._report and reason and given:
            self._report.add_cut(name_of(function), reason)
        if not real:
            return function(*args, **options)
        args, options = mapped(lambda each: real.get(id(each), each), (args, options))
        result = function(*args, **options)
        if not wraps or not (isinstance(result, tuple | list) or signatures.is_tensor(result)):
            return result
        same = {id(each): each for each in given}
        same |= {id(each._tensor): each for each in tracers if isinstance(each, Proxy)}
        return mapped(
            lambda each: same[id(each)] if id(each) in same else self.wrapped(each), result
        )

    def run_in_library(
        self,
        function: Function,
        args: Any,
        options: dict[str, Any],
        reason: str,
        writes: bool,
        wraps: bool = True,
    ) -> Any:
        was_busy, self.is_busy = self.is_busy, True
        try:
            return self._run(
                function,
                args,
                options,
                None if was_busy else reason,
                writes,
                wraps and not was_busy,
            )
        finally:
            self.is_busy = was_busy

    def note_work(self, run: computing.Run | None) -> None:
        """Of any work that has been done. None is for what is no plan."""
        self.only_run = None if self._has_worked or self.is_open else run
        self._has_worked = True

    def note_plan(self, plan: Plan, calls: dict[Call, int]) -> None:
        if self._report:
            self._report.add_plan(plan, [call.site for call in calls])

    def note_failure(self) -> None:
        if self._report:
            self._report.add_cut("the plan above", "it raised, so its library has run each call")

    def close(self) -> None:
        """Computes whatever the program still holds."""
        self.is_open = False
        self.realize(self._pending_tracers())

    def surviving_proxies(self) -> list[Proxy]:
        self._copies.clear()
        return [each for reference in self._proxies if (each := reference()) is not None]
