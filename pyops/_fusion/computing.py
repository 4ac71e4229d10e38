"""Computes pending results, by a plan or else call by call in their library."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from pyops._calls.overload import Overload
from pyops._core._trees import flattened
from pyops._fusion.dimensions import Classes
from pyops._fusion.library import Layout, Library
from pyops._fusion.nodes import Call, Node, operands_of, pending
from pyops._fusion.plans import Plan
from pyops._fusion.steps import filled

if TYPE_CHECKING:
    from pyops._fusion.trace import Trace

_KEPT_PLANS = 2000
_plans: dict[Any, Plan] = {}
# Where a plan raises one of these, its library raises its own error instead, or has an answer.
LIBRARY_ERRORS = (RuntimeError, LookupError, ArithmeticError, TypeError, ValueError)


class Run(NamedTuple):
    """Of a plan."""

    library: Library
    overload: Overload
    layouts: Sequence[Layout]  # of the outputs
    inputs: Sequence[Any]
    outputs: Sequence[Any]


def waves(wanted: Sequence[Node]) -> list[list[Node]]:
    """The nodes to compute, in groups that follow each other.

    The program can ask for the gradient of any tensor that it still holds, or hook it. So what is
    computed from such a one reads it as a tensor of its library's graph.
    """
    nodes = pending(wanted)
    real = {node for node in nodes if node.layout.requires_grad and node.is_held}.union(wanted)
    for node in reversed(nodes):
        if node in real and (base := node.base):
            real.add(base)
    levels: dict[Node, int] = {}
    groups: dict[int, list[Node]] = defaultdict(list)
    for node in nodes:
        has_grad = node.layout.requires_grad
        earlier = (
            levels[each] + (has_grad and each.layout.requires_grad and each in real)
            for each in operands_of(node)
            if each in levels
        )
        levels[node] = max(earlier, default=0)
        if node in real:
            groups[levels[node]].append(node)
    return [groups[level] for level in sorted(groups)]


def _branches(wanted: list[Node]) -> list[list[Node]]:
    """The results that can be one node of their library's graph.

    A backward pass from one of them visits all that node's inputs, and frees what it has saved. So
    they must have the same inputs that require grad, and share work that unfused would be freed.
    """
    recorded = [node for node in wanted if node.layout.requires_grad]
    if len(recorded) < 2:
        return [wanted]
    classes = Classes[Any]()
    sources: dict[Node, frozenset[int]] = {}
    is_view_of_input: set[Node] = set()
    for node in pending(recorded):
        operands = [each for each in operands_of(node) if each.layout.requires_grad]
        parts = (sources[each] if each.call else [id(each.tensor)] for each in operands)
        sources[node] = frozenset[int]().union(*parts if node.layout.requires_grad else ())
        if (base := node.base) and (not base.call or base in is_view_of_input):
            is_view_of_input.add(node)
        for each in operands if node.layout.requires_grad else ():
            if each.call and each not in is_view_of_input:
                classes.unite(each.call, node.call)
    groups: dict[Any, list[Node]] = defaultdict(list)
    for node in recorded:
        groups[classes.find(node.call), sources[node]].append(node)
    if len(groups) == 1:
        return [wanted]
    first, *others = groups.values()
    return [first + [node for node in wanted if not node.layout.requires_grad], *others]


def _worth_keeping(nodes: Sequence[Node], calls: dict[Call, int]) -> list[Node]:
    """Those that are needed later too, and cost more to compute again than to store."""

    def is_needed(node: Node) -> bool:
        readers = (reference() for reference in node.readers)
        return node.is_held or any(each is not None and each not in calls for each in readers)

    needed = set(filter(is_needed, nodes))
    for node in reversed(nodes):
        if node in needed and (base := node.base):
            needed.add(base)
    if not needed:
        return []
    kept = []
    sources: dict[Node, tuple[Node | None, bool, int]] = {}
    for node in nodes:
        assert node.call is not None
        parts = [
            sources.get(each) or (each, False, math.prod(each.layout.sizes))
            for each in operands_of(node)
        ]
        inputs = {source for source, _, _ in parts if source}
        is_costly = len(inputs) > 1 or any(part[1] for part in parts) or node.call.step.is_costly
        size = math.prod(node.layout.sizes)
        largest = size if node.call.step.is_costly else max((p[2] for p in parts), default=0)
        sources[node] = next(iter(inputs), None), is_costly, largest
        if node in needed and is_costly and size <= 2 * largest and not node.base:
            kept.append(node)
    return kept


def _made_by_library(trace: Trace, call: Call, tensors: dict[Node, Any]) -> list[Any]:
    step, library = call.step, call.step.library
    with library.recording(step.records, trace.outer_modes(library)):
        operands = [
            library.ones(layout) if node is None else tensors.get(node, node.tensor)
            for node, layout in zip(call.operands, step.operands, strict=True)
        ]
        if step.written is not None:  # others may still read its old value
            operands[step.written] = library.copy(operands[step.written])
        args, options = filled(step.arguments, operands)
        result = step.function(*args, **options)
        if step.written is not None:
            return [operands[step.written]]
        given = set(map(id, operands))
        return [each[...] if id(each) in given else each for each in flattened([result])]


def _in_library(trace: Trace, nodes: Sequence[Node]) -> dict[Node, Any]:
    tensors: dict[Node, Any] = {}
    results: dict[Call, list[Any]] = {}
    for node in nodes:
        assert node.call is not None
        if node.call not in results:
            results[node.call] = _made_by_library(trace, node.call, tensors)
        tensors[node] = results[node.call][node.index]
    return tensors


def _planned(
    trace: Trace, calls: dict[Call, int], inputs: Sequence[Node], wanted: Sequence[Node]
) -> tuple[Plan, list[Any]]:
    """`calls` has the number of each one's first result, as if there were no inputs."""
    numbers: dict[tuple[int, Any], int] = {}
    tensors: list[Any] = []
    for node in inputs:
        if numbers.setdefault((id(node.tensor), node.layout), len(tensors)) == len(tensors):
            tensors.append(node.tensor)

    def number(node: Any) -> Any:
        if node is None:
            return None
        if node.call:
            return len(tensors) + calls[node.call] + node.index
        return numbers[id(node.tensor), node.layout]

    structure = tuple([(call.step, tuple(map(number, call.operands))) for call in calls])
    key = trace.name, structure, tuple(map(number, wanted))
    if (plan := _plans.get(key)) is None:
        if len(_plans) > _KEPT_PLANS:
            _plans.clear()
        plan = _plans[key] = Plan(trace.name, len(tensors), structure, key[2], trace.numbers)
    return plan, tensors


def _compute(trace: Trace, library: Library, wanted: list[Node], is_last: bool) -> None:
    nodes, calls, count = pending(wanted), dict[Call, int](), 0
    for node in nodes:
        if node.call and node.call not in calls:
            calls[node.call] = count
            count += len(node.call.step.outputs)
    if len(nodes) > len(wanted) and not is_last:
        wanted = [*dict.fromkeys([*wanted, *_worth_keeping(nodes, calls)])]
    inputs = [*{each: None for call in calls for each in call.operands if each and not each.call}]
    trace.require_unchanged(inputs)
    results = None
    if inputs:
        layouts = [node.layout for node in wanted]
        records = any(each.requires_grad for each in layouts)
        with library.recording(records, trace.outer_modes(library)):
            plan, tensors = _planned(trace, calls, inputs, wanted)
            trace.note_plan(plan, calls)
            try:
                results = library.run(plan.overload, tensors, layouts)
            except LIBRARY_ERRORS:
                trace.note_failure()
    has_run = results is not None
    if results is None:
        results = [*map(_in_library(trace, nodes).get, wanted)]
    outputs = [*map(trace.publish, wanted, results)]
    trace.note_work(Run(library, plan.overload, layouts, tensors, outputs) if has_run else None)


def _make_view(trace: Trace, node: Node) -> None:
    call = node.call
    assert call is not None
    trace.note_work(None)
    call.results = call.results or _made_by_library(trace, call, {})
    call.results[node.index] = trace.publish(node, call.results[node.index])


def compute(trace: Trace, wanted: Sequence[Node]) -> None:
    groups = waves(wanted)
    for wave in groups:
        by_library: dict[Library, list[Node]] = defaultdict(list)
        for node in wave:
            if node.call and not node.base:
                by_library[node.layout.library].append(node)
        for library, nodes in by_library.items():
            branches = _branches(nodes)
            is_last = wave is groups[-1] and not trace.is_open and len(branches) == 1
            for branch in branches:
                if waiting := [node for node in branch if node.call]:
                    _compute(trace, library, waiting, is_last)
        for node in wave:
            if node.call:
                _make_view(trace, node)
