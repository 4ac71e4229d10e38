"""The C function of a row-wise program. It takes one row, in passes.

Each pass is a pointwise loop, and then the folds of what that loop stored. To later passes,
a fold's result is a scalar. The row and its buffers stay in cache throughout.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .._ir import graph
from .._ir.folds import Fold
from .._ir.graph import Node
from .._ir.reductions import COUNT, INDEX, Reducer
from .._plan.plans import Rows
from . import c_pointwise, c_reduction
from .c_expressions import Block, find_faults, load
from .c_signature import Operand, Signature
from .rendering import indented

_WORTH_KEEPING = 4  # the cost, in additions, from which a value is stored instead of recomputed


def _depths(nodes: Sequence[Node]) -> dict[Node, int]:
    """How many folds, one after another, each node waits for."""
    depths: dict[Node, int] = {}
    for node in nodes:
        depths[node] = max((depths[arg] for arg in node.args), default=0) + (node.op == "fold")
    return depths


def _states(fold: Node) -> tuple[Node, ...]:
    return fold.args[: len(fold.detail.identity)]


class RowWriter:
    def __init__(self, name: str, signature: Signature, scalar_count: int) -> None:
        self._name, self._signature, self._scalar_count = name, signature, scalar_count
        self._reads = {COUNT.detail: "n", INDEX.detail: "i", **signature.scalars}
        self._known: dict[Node, Node] = {}  # the input that stands for each computed node
        self._arrays: dict[Node, str] = {}  # the pointer to each node whose row is in memory
        self._functions: dict[Fold, tuple[str, str]] = {}
        self._lines: list[str] = []
        self.scratch = 0  # bytes per element

    def _learn(self, node: Node, place: str, varies: bool) -> None:
        name = f"_known{len(self._known)}"
        self._reads[name] = load(place, node.dtype)
        self._known[node] = graph.make(
            "input", node.type, detail=name, uniform=not varies, varies=varies
        )

    def _remaining(self, roots: Sequence[Node]) -> tuple[Node, ...]:
        """The roots, in terms of what has been computed."""
        new = dict(self._known)
        for node in graph.walk(roots, self._known):
            if node not in new:
                new[node] = node.with_args(tuple(new[arg] for arg in node.args))
        return tuple(new[root] for root in roots)

    def _buffer(self, node: Node) -> str:
        pointer = f"buffer{self.scratch}"
        self._lines.append(
            f"{node.dtype.c_type} *{pointer} = (void *)(scratch + {self.scratch} * pitch);"
        )
        self.scratch += node.dtype.size
        return pointer

    def _store(self, targets: list[tuple[Node, str]]) -> None:
        if not targets:
            return
        nodes = self._remaining([node for node, _ in targets])
        pointers = [
            f"{node.dtype.c_type} *out{k} = {pointer};" for k, (node, pointer) in enumerate(targets)
        ]
        signature = replace(self._signature, operands=(), scalars=self._reads)
        self._lines += [
            "{",
            *indented(pointers + c_pointwise.loop_statements(signature, nodes)),
            "}",
        ]
        for node, pointer in targets:
            self._arrays[node] = pointer
            if node.varies and node not in self._known:
                self._learn(node, f"{pointer}[i]", varies=True)

    def _fold_function(self, node: Node) -> str:
        fold: Fold = node.detail._replace(component=0)
        if fold not in self._functions:
            name = f"{self._name}_{len(self._functions)}"
            operands = tuple(
                Operand(f"_state{k}", k, state.dtype) for k, state in enumerate(_states(node))
            )
            elements = tuple(graph.element(operand.name, operand.dtype) for operand in operands)
            reducer = Reducer(fold.identity, elements, fold.combine, (), fold.commutative)
            signature = replace(self._signature, operands=operands)
            self._functions[fold] = (
                name,
                c_reduction.reduction_functions(name, signature, reducer, self._scalar_count, None),
            )
        return self._functions[fold][0]

    def _fold(self, folds: Sequence[Node]) -> None:
        totals: dict[tuple[str, str], str] = {}
        for node in folds:
            function = self._fold_function(node)
            data = ", ".join(f"(void *){self._arrays[state]}" for state in _states(node))
            if (function, data) not in totals:
                totals[function, data] = total = f"total{len(self._known)}"
                self._lines.append(
                    f"const {function}_state {total} = {function}_row((void *[]){{{data}}}, "
                    "scalars, n, &faults);"
                )
            self._learn(node, f"{totals[function, data]}.part{node.detail.component}", varies=False)

    def _worth_keeping(self, now: Sequence[Node], later: Sequence[Node]) -> list[Node]:
        computed = set(graph.walk(now, self._known))
        shared = (
            node for node in graph.walk(later, computed | set(self._known)) if node in computed
        )
        return [
            n
            for n in shared
            if n.varies and c_pointwise.cost(self._remaining([n])) > _WORTH_KEEPING
        ]

    def _passes(self, program: Rows, nodes: Sequence[Node]) -> None:
        depths = _depths(nodes)
        folds = [node for node in nodes if node.op == "fold"]
        outputs = [
            (node, f"result{k}") for k, node in enumerate(program.outputs) if not program.per_row[k]
        ]
        for depth in range(max(depths.values()) + 1):
            ready = [fold for fold in folds if depths[fold] == depth + 1]
            targets = [(node, pointer) for node, pointer in outputs if depths[node] == depth]
            states = [state for fold in ready for state in _states(fold)]
            later = [node for node in program.outputs if depths[node] > depth]
            needed = states + self._worth_keeping([*states, *(node for node, _ in targets)], later)
            stored = {*self._arrays, *(node for node, _ in targets)}
            targets += [
                (node, self._buffer(node)) for node in dict.fromkeys(needed) if node not in stored
            ]
            self._store(targets)
            self._fold(ready)

    def definition(self, program: Rows) -> str:
        nodes = graph.walk(program.outputs)
        inputs = {node.detail: node for node in nodes if node.op == "input"}
        first_output = len(self._signature.operand_dtypes)
        for operand in self._signature.operands:
            node, pointer = inputs[operand.name], operand.pointer
            self._lines.append(f"const {operand.dtype.c_type} *{pointer} = data[{operand.index}];")
            self._learn(node, f"{pointer}[{'i' if node.varies else 0}]", node.varies)
            self._arrays[node] = pointer
        self._lines += [
            *(
                f"{node.dtype.c_type} *result{k} = data[{first_output + k}];"
                for k, node in enumerate(program.outputs)
            ),
            f"char *scratch = data[{first_output + len(program.outputs)}];",
            "const int64_t pitch = PYOPS_ROW_PITCH(n);",
            "int faults = 0;",
        ]
        self._passes(program, nodes)
        singles = {k: node for k, node in enumerate(program.outputs) if program.per_row[k]}
        values, block = self._remaining(list(singles.values())), Block(self._reads)
        stores = [
            f"*result{k} = {value};" for k, value in zip(singles, block.values(values), strict=True)
        ]
        block.report(find_faults(values, self._signature.checked))
        head = (
            f"static int {self._name}(void *const *data, const pyops_scalar *scalars, int64_t n) {{"
        )
        body = indented([*self._lines, *block.lines, *stores, "return faults;"])
        return "\n".join([*(source for _, source in self._functions.values()), head, *body, "}"])
