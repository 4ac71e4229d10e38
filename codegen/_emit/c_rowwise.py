"""The C function that makes the passes over one row."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .._ir.reductions import COUNT, INDEX
from .._ir.scans import Running
from .._schedule.folding import Folding
from .._schedule.row_buffers import Argument, Array, Buffer, Buffered, Fill, Scanned, Shifted, Total
from .._schedule.rows import Rows
from . import c_pointwise, c_reduction
from .c_expressions import Block, find_faults, load
from .c_signature import Operand, Signature
from .rendering import indented


def per_row_bits(signature: Signature, rows: Rows) -> int:
    """One bit for each operand, and then each output, that has one value a row."""
    operands = sum(1 << o.index for o in signature.operands if o.name in rows.single_inputs)
    first_output = len(signature.operand_dtypes)
    return operands | sum(flag << k for k, flag in enumerate(rows.per_row, first_output))


class RowWriter:
    _ELEMENT, _SINGLE = "i", "0"  # where a loop finds an element, and a row's one value

    def __init__(self, name: str, signature: Signature, scalar_count: int) -> None:
        self._name, self._signature, self._scalar_count = name, signature, scalar_count
        self._reads = {COUNT.detail: "n", INDEX.detail: "i", **signature.scalars}
        self._functions: dict[Folding | Running, tuple[str, str]] = {}
        self._lines: list[str] = []
        self._declared: set[Buffer] = set()
        self._unfetched: list[str] = []  # the rows that folds, which read only cache, will fetch

    def _pointer(self, array: Array) -> str:
        if isinstance(array, Argument):
            return next(o.pointer for o in self._signature.operands if o.name == array.name)
        return f"buffer{array.offset}" if isinstance(array, Buffer) else f"result{array.index}"

    def _pointers(self, arrays: Sequence[Array]) -> list[str]:
        """Each buffer is declared before its first use."""
        for array in arrays:
            if isinstance(array, Buffer) and array not in self._declared:
                self._declared.add(array)
                start = f"(void *)(scratch + {array.offset} * pitch)"
                self._lines.append(f"{array.dtype.c_type} *{self._pointer(array)} = {start};")
        return [self._pointer(array) for array in arrays]

    def _loop(self, fill: Fill, offset: str = "") -> list[str]:
        targets = zip(fill.loop.outputs, self._pointers(fill.targets), strict=True)
        pointers = [
            f"{node.dtype.c_type} *out{k} = {pointer}{offset};"
            for k, (node, pointer) in enumerate(targets)
        ]
        signature = replace(self._signature, operands=(), scalars=self._reads)
        return indented(pointers + c_pointwise.loop_statements(signature, fill.loop))

    def _fill(self, fill: Fill) -> None:
        loop = self._loop(fill)
        self._lines += ["{", *loop, "}"]

    def _function(self, steps: Folding | Running) -> str:
        """The prefix of the names of a fold's or a scan's functions, which are defined once."""
        if steps not in self._functions:
            name, count = f"{self._name}_{len(self._functions)}", self._scalar_count
            if isinstance(steps, Folding):
                terms = enumerate(steps.steps.map)
                operands = tuple(Operand(term.detail, k, term.dtype) for k, term in terms)
                signature = replace(self._signature, operands=operands)
                source = c_reduction.reduction_functions(name, signature, steps, count)
            else:
                source = c_reduction.scan_functions(name, self._signature, steps, count)
            self._functions[steps] = name, source
        return self._functions[steps][0]

    def _fold(self, step: Total) -> None:
        name, function = f"total{step.number}", self._function(step.folding)
        components = self._total(name, function, step)
        for node, component in step.parts:
            self._reads[node.detail] = load(components[component], node.dtype)

    def _total(self, name: str, function: str, step: Total) -> list[str]:
        """Folds the terms, and returns how each component of the result is read."""
        pointers = self._pointers(step.terms)
        ahead = self._unfetched.pop(0) if self._unfetched and not step.guarded else pointers[0]
        data = ", ".join(f"(void *)({pointer})" for pointer in (*pointers, ahead))
        total = f"{name} = {function}_total((void *[]){{{data}}}, scalars, n, &faults);"
        if step.guarded:
            (guard, fill), block = step.guarded, Block(self._reads)
            (is_needed,), loop = block.values([guard]), self._loop(fill)
            test = [*block.lines, f"if ({is_needed}) {{", *loop, *indented([total]), "}"]
            self._lines += [f"{function}_state {name} = {{0}};", "{", *indented(test), "}"]
        else:
            self._lines.append(f"const {function}_state {total}")
        return [f"{name}.part{k}" for k in range(len(pointers))]

    def _scan(self, step: Scanned) -> None:
        arrays = ", ".join(self._pointers([*step.results, *step.terms, *step.work]))
        self._lines.append(f"faults |= {self._function(step.running)}_run({arrays}, scalars, n);")

    def _shift(self, step: Shifted) -> None:
        source, target = self._pointers([step.source, step.target])
        block = Block(self._reads)
        (first,) = block.values([step.first])
        moved = f"{target}, {source} + 1" if step.reverse else f"{target} + 1, {source}"
        lines = [
            *block.lines,
            f"{target}[{'n - 1' if step.reverse else 0}] = {first};",
            f"pyops_store_block({moved}, (n - 1) * sizeof *{target});",
        ]
        self._lines += ["if (n > 0) {", *indented(lines), "}"]

    def _store_singles(self, fill: Fill) -> None:
        block = Block(self._reads)
        names = block.values(fill.loop.outputs)
        block.report(find_faults(fill.loop.outputs, self._signature))
        stores = zip(self._pointers(fill.targets), names, strict=True)
        self._lines += [*block.lines, *(f"*{pointer} = {name};" for pointer, name in stores)]

    def _declare(self, rows: Rows, buffered: Buffered, pitch: str) -> None:
        operands, first_output = self._signature.operands, len(self._signature.operand_dtypes)
        self._lines += [
            *(f"const {o.dtype.c_type} *{o.pointer} = data[{o.index}];" for o in operands),
            *(
                f"{node.dtype.c_type} *result{k} = data[{first_output + k}];"
                for k, node in enumerate(rows.outputs)
            ),
            f"char *scratch = data[{first_output + len(rows.outputs)}];",
            f"const int64_t pitch = {pitch};",
            "int faults = 0;",
        ]
        for node, array in buffered.elements.items():
            self._reads[node.detail] = load(f"{self._pointer(array)}[{self._ELEMENT}]", node.dtype)
        for node, array in buffered.singles.items():
            self._reads[node.detail] = load(f"{self._pointer(array)}[{self._SINGLE}]", node.dtype)
        self._unfetched = [
            *(f"result{k}" for k, is_single in enumerate(rows.per_row) if not is_single),
            *(f"{o.pointer} + n" for o in operands if o.name not in rows.single_inputs),
        ]

    def _body(self, rows: Rows, buffered: Buffered, pitch: str) -> list[str]:
        self._declare(rows, buffered, pitch)
        for step in buffered.steps:
            match step:
                case Fill():
                    self._fill(step)
                case Total():
                    self._fold(step)
                case Scanned():
                    self._scan(step)
                case Shifted():
                    self._shift(step)
        if buffered.last:
            self._store_singles(buffered.last)
        return indented([*self._lines, "return faults;"])

    def definition(self, rows: Rows, buffered: Buffered) -> str:
        body = self._body(rows, buffered, "PYOPS_ROW_PITCH(n)")
        head = (
            f"static int {self._name}(void *const *data, const pyops_scalar *scalars, int64_t n) {{"
        )
        return "\n".join([*(source for _, source in self._functions.values()), head, *body, "}"])
