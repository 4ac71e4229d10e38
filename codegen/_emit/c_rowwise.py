"""The C function of a row-wise program. It takes one row, in passes.

Each pass is a pointwise loop, and then the folds and scans of what that loop stored. To later
passes, a fold's result is a scalar. The row and its buffers stay in cache throughout.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

from .._ir import graph
from .._ir.folds import Fold
from .._ir.graph import BATCH, ROW, Node
from .._ir.rare_folds import guard_rare_folds, is_guarded
from .._ir.reductions import COUNT, INDEX, Reducer
from .._ir.scans import Running
from .._plan.plans import Rows
from . import c_pointwise, c_reduction
from .c_expressions import Block, find_faults, load
from .c_signature import Operand, Signature
from .rendering import indented

_WORTH_KEEPING = 4  # the cost, in additions, from which a value is stored instead of recomputed


def depths_of(nodes: Sequence[Node]) -> dict[Node, int]:
    """How many folds, scans and shifts, one after another, each node waits for."""
    depths: dict[Node, int] = {}
    for node in nodes:
        depths[node] = max((depths[arg] for arg in node.args), default=0) + bool(node.bound)
    return depths


def states_of(node: Node) -> tuple[Node, ...]:
    """The arguments that a fold, a scan or a shift needs as arrays."""
    return node.args[: 1 if node.op == "shift" else len(node.detail.combine)]


class RowWriter:
    _ELEMENT, _SINGLE = "i", "0"  # where a loop finds an element, and a row's one value

    def __init__(self, name: str, signature: Signature, scalar_count: int) -> None:
        self._name, self._signature, self._scalar_count = name, signature, scalar_count
        self._reads = {COUNT.detail: "n", INDEX.detail: "i", **signature.scalars}
        self._known: dict[Node, Node] = {}  # the input that stands for each computed node
        self._arrays: dict[Node, str] = {}  # the pointer to each node whose row is in memory
        self._functions: dict[Fold | Running, tuple[str, str]] = {}
        self._lines: list[str] = []
        self._spare: list[tuple[Node, str]] = []  # outputs that only the last pass writes
        self._unfetched: list[str] = []  # the rows that folds, which read only cache, will fetch
        self.scratch = 0  # bytes per element
        self.per_row = 0  # one bit for each operand, then each output, that has one value a row

    def _learn(self, node: Node, place: str, varies: bool) -> None:
        name = f"_known{len(self._known)}"
        self._reads[name] = load(place, node.dtype)
        uniform = not varies and self._SINGLE != "i"
        axes = frozenset() if uniform else (ROW if varies else BATCH).axes
        self._known[node] = graph.make("input", node.type, detail=name, axes=axes)

    def _learn_array(self, node: Node, pointer: str) -> None:
        self._arrays[node] = pointer
        if ROW in node.axes and node not in self._known:
            self._learn(node, f"{pointer}[{self._ELEMENT}]", varies=True)

    def _remaining(self, roots: Sequence[Node]) -> tuple[Node, ...]:
        """The roots, in terms of what has been computed."""
        return graph.substitute(roots, self._known)

    def _buffer(self, node: Node) -> str:
        pointer = f"buffer{self.scratch}"
        self._lines.append(
            f"{node.dtype.c_type} *{pointer} = (void *)(scratch + {self.scratch} * pitch);"
        )
        self.scratch += node.dtype.size
        return pointer

    def _home(self, node: Node) -> str:
        """An output serves as a buffer until it is written. Fetching its memory then overlaps with
        the arithmetic of an earlier pass."""
        for index, (output, pointer) in enumerate(self._spare):
            if output.dtype is node.dtype:
                del self._spare[index]
                return pointer
        return self._buffer(node)

    def _loop(self, targets: Sequence[tuple[Node, str]], facts: tuple[Node, ...] = ()) -> list[str]:
        nodes = self._remaining([node for node, _ in targets])
        pointers = [
            f"{node.dtype.c_type} *out{k} = {pointer};" for k, (node, pointer) in enumerate(targets)
        ]
        signature = replace(self._signature, operands=(), scalars=self._reads)
        return indented(pointers + c_pointwise.loop_statements(signature, nodes, facts))

    def _store(self, targets: Sequence[tuple[Node, str]]) -> None:
        self._lines += ["{", *self._loop(targets), "}"]

    def _fold_function(self, node: Node) -> str:
        fold: Fold = node.detail._replace(component=0, guarded=False)
        if fold not in self._functions:
            name = f"{self._name}_{len(self._functions)}"
            operands = tuple(
                Operand(f"_state{k}", k, state.dtype) for k, state in enumerate(states_of(node))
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
        totals: dict[tuple[str, tuple[Node, ...]], list[str]] = {}
        for node in folds:
            function, name = self._fold_function(node), f"total{len(self._known)}"
            if (key := (function, node.args)) not in totals:
                run = self._guarded_total if is_guarded(node) else self._total
                totals[key] = run(name, function, node)
            self._learn(node, totals[key][node.detail.component], varies=False)

    def _total_of(self, function: str, pointers: Sequence[str], ahead: str) -> str:
        data = ", ".join(f"(void *)({pointer})" for pointer in (*pointers, ahead))
        return f"{function}_total((void *[]){{{data}}}, scalars, n, &faults)"

    def _total(self, name: str, function: str, fold: Node) -> list[str]:
        """Folds the states, and returns how each component of the result is read."""
        pointers = [self._arrays[state] for state in states_of(fold)]
        ahead = self._unfetched.pop(0) if self._unfetched else pointers[0]
        total = self._total_of(function, pointers, ahead)
        self._lines.append(f"const {function}_state {name} = {total};")
        return [f"{name}.part{k}" for k in range(len(pointers))]

    def _guarded_total(self, name: str, function: str, fold: Node) -> list[str]:
        """The same if the row needs it, and then with a loop of its own for the states."""
        targets = [(state, self._buffer(state)) for state in states_of(fold)]
        pointers, block = [pointer for _, pointer in targets], Block(self._reads)
        guard = self._remaining(fold.args[-1:])
        (is_needed,), loop = block.values(guard), self._loop(targets, guard)
        total = f"{name} = {self._total_of(function, pointers, pointers[0])};"
        test = [*block.lines, f"if ({is_needed}) {{", *loop, *indented([total]), "}"]
        self._lines += [f"{function}_state {name} = {{0}};", "{", *indented(test), "}"]
        return [f"{name}.part{k}" for k in range(len(pointers))]

    def _scan(self, scans: Sequence[Node], outputs: dict[Node, str]) -> None:
        for node in scans:
            if node in self._known:
                continue
            running: Running = node.detail._replace(component=0)
            if running not in self._functions:
                name = f"{self._name}_{len(self._functions)}"
                self._functions[running] = (
                    name,
                    c_reduction.scan_functions(name, self._signature, running, self._scalar_count),
                )
            states = states_of(node)
            parts = [
                graph.make("scan", state.type, node.args, running._replace(component=k))
                for k, state in enumerate(states)
            ]
            results = [outputs.get(part) or self._buffer(part) for part in parts]
            self._run_scan(self._functions[running][0], running, states, results)
            for part, pointer in zip(parts, results, strict=True):
                self._learn_array(part, pointer)

    def _run_scan(
        self, function: str, running: Running, states: Sequence[Node], results: Sequence[str]
    ) -> None:
        arrays = [*results, *(self._arrays[state] for state in states), *map(self._buffer, states)]
        self._lines.append(f"faults |= {function}_run({', '.join(arrays)}, scalars, n);")

    def _shift(self, node: Node) -> None:
        source, target = self._arrays[node.args[0]], self._buffer(node)
        block = Block(self._reads)
        (first,) = block.values([node.args[1]])
        moved = f"{target}, {source} + 1" if node.detail.reverse else f"{target} + 1, {source}"
        lines = [
            *block.lines,
            f"{target}[{'n - 1' if node.detail.reverse else 0}] = {first};",
            f"pyops_store_block({moved}, (n - 1) * sizeof *{target});",
        ]
        self._lines += ["if (n > 0) {", *indented(lines), "}"]
        self._learn_array(node, target)

    def _worth_keeping(self, now: Sequence[Node], later: Sequence[Node]) -> list[Node]:
        computed = set(graph.walk(now, self._known))
        shared = (
            node for node in graph.walk(later, computed | set(self._known)) if node in computed
        )
        return [
            n
            for n in shared
            if ROW in n.axes and c_pointwise.cost(self._remaining([n])) > _WORTH_KEEPING
        ]

    def _passes(self, program: Rows, nodes: Sequence[Node]) -> None:
        depths = depths_of(nodes)
        last = max(depths.values())
        across = [node for node in nodes if node.bound]
        outputs = [
            (node, f"result{k}") for k, node in enumerate(program.outputs) if not program.per_row[k]
        ]
        self._spare = [
            (node, pointer)
            for node, pointer in outputs
            if depths[node] == last and node.op != "scan"
        ]
        for depth in range(last + 1):
            ready = [node for node in across if depths[node] == depth + 1]
            due = (output for output in outputs if depths[output[0]] == depth)
            targets = [
                (node, pointer) for node, pointer in due if self._arrays.get(node) != pointer
            ]
            always = (node for node in ready if not is_guarded(node))
            states = [state for node in always for state in states_of(node)]
            later = [node for node in program.outputs if depths[node] > depth]
            kept = self._worth_keeping([*states, *(node for node, _ in targets)], later)
            stored = {*self._arrays, *(node for node, _ in targets)}
            for node in dict.fromkeys(states + kept):
                if node not in stored:
                    targets.append((node, self._home(node) if node in kept else self._buffer(node)))
            if targets:
                self._store(targets)
            for node, pointer in targets:
                self._learn_array(node, pointer)
            self._fold([node for node in ready if node.op == "fold"])
            self._scan([node for node in ready if node.op == "scan"], dict(outputs))
            for node in ready:
                if node.op == "shift":
                    self._shift(node)

    def _store_singles(self, targets: Sequence[tuple[Node, str]]) -> None:
        values, block = self._remaining([node for node, _ in targets]), Block(self._reads)
        names = block.values(values)
        block.report(find_faults(values, self._signature))
        stores = (
            f"*{pointer} = {name};" for (_, pointer), name in zip(targets, names, strict=True)
        )
        self._lines += [*block.lines, *stores]

    def _body(self, program: Rows, pitch: str) -> list[str]:
        nodes = graph.walk(program.outputs)
        inputs = {node.detail: node for node in nodes if node.op == "input"}
        first_output = len(self._signature.operand_dtypes)
        results = [(node, f"result{k}") for k, node in enumerate(program.outputs)]
        singles = list(compress(results, program.per_row))
        for operand in self._signature.operands:
            node, pointer = inputs[operand.name], operand.pointer
            self._lines.append(f"const {operand.dtype.c_type} *{pointer} = data[{operand.index}];")
            if ROW in node.axes:
                self._learn_array(node, pointer)
                self._unfetched.append(f"{pointer} + n")
            else:
                self._learn(node, f"{pointer}[{self._SINGLE}]", varies=False)
                self.per_row |= 1 << operand.index
        self._unfetched[:0] = [
            pointer for node, pointer in results if (node, pointer) not in singles
        ]
        self.per_row |= sum(flag << k for k, flag in enumerate(program.per_row, first_output))
        self._lines += [
            *(
                f"{node.dtype.c_type} *{pointer} = data[{k}];"
                for k, (node, pointer) in enumerate(results, first_output)
            ),
            f"char *scratch = data[{first_output + len(results)}];",
            f"const int64_t pitch = {pitch};",
            "int faults = 0;",
        ]
        self._passes(program, nodes)
        if singles:
            self._store_singles(singles)
        return indented([*self._lines, "return faults;"])

    def definition(self, program: Rows) -> str:
        guarded = replace(program, outputs=guard_rare_folds(program.outputs))
        body = self._body(guarded, "PYOPS_ROW_PITCH(n)")
        head = (
            f"static int {self._name}(void *const *data, const pyops_scalar *scalars, int64_t n) {{"
        )
        return "\n".join([*(source for _, source in self._functions.values()), head, *body, "}"])
