"""The CUDA program of a row-wise kernel. It has the passes of the C function, but stores only what
a scan or a shift needs. The rest it computes again, and in registers the compiler merges that."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from .._ir import graph
from .._ir.graph import BATCH, ROW, Node
from .._ir.properties import may_overflow
from .._ir.rare_folds import guard_rare_folds, is_guarded
from .._ir.reductions import COUNT, INDEX
from .._plan.plans import Rows
from .c_expressions import Block, find_faults, value_type
from .c_pointwise import assuming
from .c_rowwise import depths_of, states_of
from .c_signature import Signature
from .cuda_steps import steps_struct
from .rendering import indented, render


def _tasks(nodes: Sequence[Node]) -> list[list[Node]]:
    """The nodes of each fold, scan and shift. The parts of one state belong together."""
    tasks: dict[object, list[Node]] = {}
    for node in nodes:
        detail = node.detail if node.op == "shift" else node.detail._replace(component=0)
        tasks.setdefault((node.op, detail, node.args), []).append(node)
    return list(tasks.values())


def _held_by(node: Node) -> int:
    sizes = [state.dtype.size for state in states_of(node)]
    return 0 if node.op == "fold" else len(sizes) * max(sizes)


def _across(program: Rows) -> list[Node]:
    return [node for node in graph.walk(program.outputs) if node.bound]


def held_bytes(program: Rows) -> int:
    """What its buffers take for each element of a row, at most."""
    return sum(_held_by(task[0]) for task in _tasks(_across(program)))


def is_sequential(program: Rows) -> bool:
    return any(node.op == "scan" and node.detail.sequential for node in _across(program))


class RowProgram:
    def __init__(self, signature: Signature, program: Rows) -> None:
        self._signature = signature
        self._program = replace(program, outputs=guard_rare_folds(program.outputs))
        self._reads = {COUNT.detail: "row.count()", INDEX.detail: "row.position(c) + i"}
        self._reads |= signature.scalars
        self._arrays: dict[str, str] = {}  # the input or buffer that each name is read from
        self._known: dict[Node, Node] = {}
        self._unloaded: dict[str, str] = {}  # the declaration of each input that no pass has read
        self._structs: list[str] = []
        self._lines: list[str] = []
        self._held = self._count = 0

    def _read_from(self, name: str, array: str, part: str = "") -> None:
        self._reads[name], self._arrays[name] = f"{array}_at[i]{part}", array

    def _learn(self, node: Node) -> str:
        name = f"_known{len(self._known)}"
        self._known[node] = graph.make("input", node.type, detail=name, axes=node.axes)
        return name

    def _declare(self, node: Node) -> tuple[str, str]:
        """Returns the variable of a fold, a scan or a shift, and the type of its elements."""
        name, detail = f"{node.op}{self._count}", node.detail
        self._count += 1
        element = value_type(node.dtype) if node.op == "shift" else f"{name}_steps::state"
        if node.op != "shift":
            traits = (
                {"commutative": detail.commutative}
                if node.op == "fold"
                else {"sequential": detail.sequential, "has_identity": bool(detail.identity)}
            )
            self._structs.append(
                steps_struct(
                    f"{name}_steps", self._signature, detail.identity, detail.combine, **traits
                )
            )
        if node.op == "fold":
            self._lines.append(f"kind::fold<{name}_steps> {name}(row, &faults);")
        else:
            self._lines.append(f"kind::buffer<{element}, {self._held}> {name}(row);")
        self._held += _held_by(node)
        return name, element

    def _lanes(self, roots: tuple[Node, ...], sizes: Sequence[int]) -> list[str]:
        """Sets `out0`, `out1` and so on, which take that many of the roots each."""
        block = Block(self._reads)
        values = iter(block.values(roots))
        block.report(find_faults(roots, self._signature), "if (row.is_live(c)) faults")
        stores = [
            f"out{k}[i] = {{{', '.join(islice(values, size))}}};" for k, size in enumerate(sizes)
        ]
        return ["PYOPS_EACH_LANE(i, kind::width) {", *indented([*block.lines, *stores]), "}"]

    def _branches(self, roots: tuple[Node, ...], sizes: Sequence[int]) -> list[str]:
        """A row that has skipped a guarded fold also skips the arithmetic on its result."""
        guards = [node.args[-1] for node in self._known if is_guarded(node)]
        deciding = set(graph.walk(graph.substitute(guards, self._known)))
        choices = (node.args[0] for node in reversed(graph.walk(roots)) if node.op == "select")
        if not (condition := next((each for each in choices if each in deciding), None)):
            return self._lanes(roots, sizes)
        block = Block(self._reads)
        (test,) = block.values([condition])
        yes, no = (self._lanes(assuming(roots, condition, holds), sizes) for holds in (True, False))
        return [*block.lines, f"if ({test}) {{", *indented(yes), "} else {", *indented(no), "}"]

    def _loop(
        self, targets: Sequence[tuple[Sequence[Node], str, str]], is_rare: bool = False
    ) -> list[str]:
        """Each target has its parts, their type together, and the call that takes them."""
        roots = graph.substitute([node for parts, _, _ in targets for node in parts], self._known)
        names = sorted(graph.input_names(roots) & self._arrays.keys())
        arrays = dict.fromkeys(self._arrays[name] for name in names)
        # An input that is loaded late leaves its registers to the earlier passes.
        self._lines.extend(self._unloaded.pop(name) for name in names if name in self._unloaded)
        # Unrolled, a rare pass would take registers from the rest. A buffer needs constant indices.
        is_rolled = is_rare and arrays.keys() <= {each.pointer for each in self._signature.operands}
        loop, read = ("EACH_CHUNK_ROLLED", "load") if is_rolled else ("EACH_CHUNK", "get")
        chunk = [
            *(f"const auto {array}_at = {array}.{read}(c);" for array in arrays),
            *(f"kind::lanes<{type_}> out{k};" for k, (_, type_, _) in enumerate(targets)),
            *self._branches(roots, [len(parts) for parts, _, _ in targets]),
            *(f"{call}(c, out{k});" for k, (_, _, call) in enumerate(targets)),
        ]
        return [f"PYOPS_{loop}(c, row) {{", *indented(chunk), "}"]

    def _total(self, fold: Node, name: str) -> list[str]:
        def passing(method: str) -> list[str]:
            target = states_of(fold), f"{name}_steps::state", f"{name}.{method}"
            return self._loop([target], is_rare=True)

        lines = [f"{name}_total = {name}.total();"]
        if may_overflow(fold.detail.combine):
            again = [*passing("add_in_order"), f"{name}_total = {name}.better({name}_total);"]
            lines += [f"if ({name}.starts_again({name}_total)) {{", *indented(again), "}"]
        if not is_guarded(fold):
            return lines
        block = Block(self._reads)
        (is_needed,) = block.values(graph.substitute(fold.args[-1:], self._known))
        test = f"if (pyops_rows_any<kind::group>({is_needed})) {{"
        guarded = [*block.lines, test, *indented(passing("add") + lines), "}"]
        return ["{", *indented(guarded), "}"]

    def _complete(self, task: Sequence[Node], name: str) -> None:
        first = task[0]
        if first.op == "fold":
            self._lines.append(f"{name}_steps::state {name}_total = {{}};")
            self._lines.extend(self._total(first, name))
            for node in task:
                self._reads[self._learn(node)] = f"{name}_total.part{node.detail.component}"
            return
        reverse = str(first.detail.reverse).lower()
        if first.op == "scan":
            self._lines.append(f"row.scan<{name}_steps, {reverse}>({name}, &faults);")
        else:
            block = Block(self._reads)
            (value,) = block.values([first.args[1]])
            call = f"row.shift<{reverse}>({name}, ({value_type(first.dtype)}){value});"
            self._lines += ["{", *indented([*block.lines, call]), "}"]
        for node in task:
            part = f".part{node.detail.component}" if node.op == "scan" else ""
            self._read_from(self._learn(node), name, part)

    def _read_inputs(self, nodes: Sequence[Node]) -> None:
        varying = {node.detail for node in nodes if node.op == "input" and ROW in node.axes}
        for operand in self._signature.operands:
            type_, variable = value_type(operand.dtype), operand.pointer
            if operand.name in varying:
                declaration = f"const kind::input<{operand.index}, {type_}> {variable}(row);"
                self._unloaded[operand.name] = declaration
                self._read_from(operand.name, variable)
            else:
                single = f"row.single<{operand.index}, {type_}>()"
                self._lines.append(f"const {type_} {variable} = {single};")
                self._reads[operand.name] = variable

    def _store_singles(self, singles: dict[int, Node]) -> None:
        roots, block = graph.substitute(list(singles.values()), self._known), Block(self._reads)
        stores = [
            f"row.store_single<{k}, {value_type(node.dtype)}>({value});"
            for (k, node), value in zip(singles.items(), block.values(roots), strict=True)
        ]
        block.report(find_faults(roots, self._signature))
        self._lines += block.lines + stores

    def text(self, scalar_count: int) -> str:
        program, first_output = self._program, len(self._signature.operand_dtypes)
        nodes = graph.walk(program.outputs)
        depths, tasks = depths_of(nodes), _tasks(_across(program))
        outputs = dict(enumerate(program.outputs, first_output))
        singles = {k: node for k, node in outputs.items() if program.per_row[k - first_output]}
        self._read_inputs(nodes)
        for depth in range(max(depths.values()) + 1):
            ready = [
                (task, *self._declare(task[0])) for task in tasks if depths[task[0]] == depth + 1
            ]
            targets: list[tuple[Sequence[Node], str, str]] = [
                (states_of(task[0]), type_, f"{name}.{'add' if task[0].op == 'fold' else 'put'}")
                for task, name, type_ in ready
                if not is_guarded(task[0])
            ]
            targets += [
                ([node], value_type(node.dtype), f"row.store<{k}>")
                for k, node in outputs.items()
                if k not in singles and depths[node] == depth
            ]
            if targets:
                self._lines.extend(self._loop(targets))
            for task, name, _ in ready:
                self._complete(task, name)
        self._store_singles(singles)
        body = "\n".join(indented(self._lines))
        return render("rowwise.cu", scalar_count=scalar_count, structs=self._structs, body=body)
