"""The CUDA program that makes the passes over a row."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from .._ir.reductions import COUNT, INDEX
from .._schedule.elementwise import Branch, Loop
from .._schedule.row_registers import PlacedTask, Sweep, SweptPass
from .._schedule.rows import Rows
from .c_expressions import Block, find_faults, value_type
from .c_signature import Signature
from .cuda_steps import steps_struct
from .rendering import indented, render


class _Target(NamedTuple):
    """Where some of a sweep's values go."""

    size: int  # how many
    type: str  # of them together
    call: str  # that takes them


def _name(placed: PlacedTask) -> str:
    return f"{placed.task.op}{placed.number}"


def _element_type(placed: PlacedTask) -> str:
    if placed.task.op == "shift":
        return value_type(placed.task.parts[0].dtype)
    return f"{_name(placed)}_steps::state"


def _target(placed: PlacedTask, method: str) -> _Target:
    return _Target(len(placed.task.terms), _element_type(placed), f"{_name(placed)}.{method}")


class RowProgram:
    def __init__(self, signature: Signature, rows: Rows) -> None:
        self._signature, self._rows = signature, rows
        self._first_output = len(signature.operand_dtypes)
        self._reads = {COUNT.detail: "row.count()", INDEX.detail: "row.position(c) + i"}
        self._reads |= signature.scalars
        self._arrays: dict[str, str] = {}  # the input or buffer that each name is read from
        self._unloaded: dict[str, str] = {}  # the declaration of each input that no pass has read
        self._structs: list[str] = []
        self._lines: list[str] = []

    def _read_from(self, name: str, array: str, part: str = "") -> None:
        self._reads[name], self._arrays[name] = f"{array}_at[i]{part}", array

    def _declare(self, placed: PlacedTask) -> None:
        name, op, detail = _name(placed), placed.task.op, placed.task.detail
        if op != "shift":
            traits = (
                {"commutative": detail.commutative}
                if op == "fold"
                else {"sequential": detail.sequential, "has_identity": bool(detail.identity)}
            )
            self._structs.append(
                steps_struct(
                    f"{name}_steps", self._signature, detail.identity, detail.combine, **traits
                )
            )
        if op == "fold":
            self._lines.append(f"kind::fold<{name}_steps> {name}(row, &faults);")
        else:
            element = _element_type(placed)
            self._lines.append(f"kind::buffer<{element}, {placed.offset}> {name}(row);")

    def _lanes(self, loops: Branch | Loop, targets: Sequence[_Target]) -> list[str]:
        """Sets `out0`, `out1` and so on, one for each target."""
        block = Block(self._reads)
        if isinstance(loops, Branch):
            (test,) = block.values([loops.condition])
            yes, no = self._lanes(loops.yes, targets), self._lanes(loops.no, targets)
            return [*block.lines, f"if ({test}) {{", *indented(yes), "} else {", *indented(no), "}"]
        values = iter(block.values(loops.outputs))
        block.report(find_faults(loops.outputs, self._signature), "if (row.is_live(c)) faults")
        stores = [
            f"out{k}[i] = {{{', '.join(islice(values, target.size))}}};"
            for k, target in enumerate(targets)
        ]
        return ["PYOPS_EACH_LANE(i, kind::width) {", *indented([*block.lines, *stores]), "}"]

    def _sweep(self, sweep: Sweep, targets: Sequence[_Target]) -> list[str]:
        arrays = dict.fromkeys(self._arrays[name] for name in sweep.reads)
        # An input that is loaded late leaves its registers to the earlier passes.
        self._lines += [self._unloaded.pop(name) for name in sweep.reads if name in self._unloaded]
        loop, read = ("EACH_CHUNK_ROLLED", "load") if sweep.rolled else ("EACH_CHUNK", "get")
        chunk = [
            *(f"const auto {array}_at = {array}.{read}(c);" for array in arrays),
            *(f"kind::lanes<{target.type}> out{k};" for k, target in enumerate(targets)),
            *self._lanes(sweep.loops, targets),
            *(f"{target.call}(c, out{k});" for k, target in enumerate(targets)),
        ]
        return [f"PYOPS_{loop}(c, row) {{", *indented(chunk), "}"]

    def _total(self, placed: PlacedTask) -> list[str]:
        def passing(method: str) -> list[str]:
            assert placed.own_sweep is not None
            return self._sweep(placed.own_sweep, [_target(placed, method)])

        name = _name(placed)
        lines = [f"{name}_total = {name}.total();"]
        if placed.redoes:
            again = [*passing("add_in_order"), f"{name}_total = {name}.better({name}_total);"]
            lines += [f"if ({name}.starts_again({name}_total)) {{", *indented(again), "}"]
        if not placed.guard:
            return lines
        block = Block(self._reads)
        (is_needed,) = block.values([placed.guard])
        test = f"if (pyops_rows_any<kind::group>({is_needed})) {{"
        guarded = [*block.lines, test, *indented(passing("add") + lines), "}"]
        return ["{", *indented(guarded), "}"]

    def _complete(self, placed: PlacedTask) -> None:
        name, task = _name(placed), placed.task
        parts = zip(placed.names, task.parts, strict=True)
        if task.op == "fold":
            self._lines.append(f"{name}_steps::state {name}_total = {{}};")
            self._lines.extend(self._total(placed))
            for known, node in parts:
                self._reads[known] = f"{name}_total.part{node.detail.component}"
            return
        reverse = str(task.detail.reverse).lower()
        if task.op == "scan":
            self._lines.append(f"row.scan<{name}_steps, {reverse}>({name}, &faults);")
        else:
            block = Block(self._reads)
            (value,) = block.values([task.args[1]])
            call = f"row.shift<{reverse}>({name}, ({_element_type(placed)}){value});"
            self._lines += ["{", *indented([*block.lines, call]), "}"]
        for known, node in parts:
            part = f".part{node.detail.component}" if task.op == "scan" else ""
            self._read_from(known, name, part)

    def _pass(self, each: SweptPass) -> None:
        for placed in each.tasks:
            self._declare(placed)
        targets = [
            _target(placed, "add" if placed.task.op == "fold" else "put")
            for placed in each.tasks
            if not placed.guard
        ]
        for k in each.outputs:
            type_ = value_type(self._rows.outputs[k].dtype)
            targets.append(_Target(1, type_, f"row.store<{self._first_output + k}>"))
        if each.sweep:
            self._lines.extend(self._sweep(each.sweep, targets))
        for placed in each.tasks:
            self._complete(placed)

    def _read_inputs(self) -> None:
        for operand in self._signature.operands:
            type_, variable = value_type(operand.dtype), operand.pointer
            if operand.name in self._rows.single_inputs:
                single = f"row.single<{operand.index}, {type_}>()"
                self._lines.append(f"const {type_} {variable} = {single};")
                self._reads[operand.name] = variable
            else:
                declaration = f"const kind::input<{operand.index}, {type_}> {variable}(row);"
                self._unloaded[operand.name] = declaration
                self._read_from(operand.name, variable)

    def _store_singles(self) -> None:
        singles, block = self._rows.device.last, Block(self._reads)
        values = block.values(singles.values())
        stores = [
            f"row.store_single<{self._first_output + k}, {value_type(node.dtype)}>({value});"
            for (k, node), value in zip(singles.items(), values, strict=True)
        ]
        block.report(find_faults(singles.values(), self._signature))
        self._lines += block.lines + stores

    def text(self, scalar_count: int) -> str:
        self._read_inputs()
        for each in self._rows.device.passes:
            self._pass(each)
        self._store_singles()
        body = "\n".join(indented(self._lines))
        return render("rowwise.cu", scalar_count=scalar_count, structs=self._structs, body=body)
