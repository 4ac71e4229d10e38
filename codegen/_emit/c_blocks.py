"""C loops over one block of elements, from `start` to `end`: with a retry, or as a tape's steps."""

from __future__ import annotations

from collections.abc import Sequence

from .._ir.graph import Node
from .._ir.properties import has_hard_inputs
from .._schedule.tapes import Tape
from .c_expressions import Block, load
from .rendering import indented

_STEPS_A_LINE = 200


def _each_element(lines: Sequence[str]) -> list[str]:
    return ["for (int64_t i = start; i < end; i++) {", *indented(lines), "}"]


def with_retry(
    inputs: dict[str, str],
    before: Block,
    outputs: Sequence[Node],
    place: str,
    faults: dict[str, Node],
) -> list[str]:
    """Runs the block with fast maths, and again if one of its inputs was hard for that."""
    fast, exact = (
        _each_element(Block(inputs, before, is_fast).stores(outputs, place, faults))
        for is_fast in (True, False)
    )
    return ["int hard = 0;", *fast, "if (hard) {", *indented(exact), "}"]


def _pointer(node: Node, place: int | str) -> str:
    return f"({node.dtype.c_type} *)(area + {place})"


def _case(number: int, kind: Node, inputs: dict[str, str]) -> list[str]:
    lines = [f"{kind.dtype.c_type} *restrict result = {_pointer(kind, 'step[1]')};"]
    for k, operand in enumerate(kind.args, 2):
        name, pointer = operand.detail.lstrip("_"), _pointer(operand, f"step[{k}]")
        if operand.uniform:
            lines.append(f"const {operand.dtype.c_type} {name} = *{pointer};")
        else:
            lines.append(f"const {operand.dtype.c_type} *restrict {name} = {pointer};")
        read = name if operand.uniform else f"{name}[i - start]"
        inputs = inputs | {operand.detail: load(read, operand.dtype)}
    if has_hard_inputs(kind):
        lines += with_retry(inputs, Block({}), [kind], "result[i - start]", {})
    else:
        body = Block(inputs).stores([kind], "result[i - start]", {})
        lines += ["PYOPS_INDEPENDENT", *_each_element(body)]
    return [f"case {number}: {{", *indented([*lines, "break;"]), "}"]


def _table(tape: Tape) -> list[str]:
    width = max(map(len, tape.steps))
    rows = [f"{{{', '.join(map(str, step))}}}," for step in tape.steps]
    lines = [" ".join(rows[k : k + _STEPS_A_LINE]) for k in range(0, len(rows), _STEPS_A_LINE)]
    return [f"static const int32_t steps[][{width}] = {{", *indented(lines), "};"]


def tape_statements(
    tape: Tape,
    outputs: Sequence[Node],
    faults: dict[str, Node],
    inputs: dict[str, str],
    before: Block,
) -> list[str]:
    """`before` has computed the values that are the same for every element."""

    def read(root: Node) -> str:
        if root.uniform:
            return before.values([root])[0]
        return f"({_pointer(root, tape.results[root])})[i - start]"

    singles = zip(tape.uniforms.items(), before.values(tape.uniforms), strict=True)
    cases = [line for number, kind in enumerate(tape.kinds) for line in _case(number, kind, inputs)]
    step = ["const int32_t *step = steps[k];", "switch (step[0]) {", *cases, "}"]
    endings = [
        *(f"out{k}[i] = {read(node)};" for k, node in enumerate(outputs)),
        *(f"faults |= {read(happens)} ? {fault} : 0;" for fault, happens in faults.items()),
    ]
    chunk = [
        f"const int64_t end = n - start < {tape.block} ? n : start + {tape.block};",
        *(f"for (int k = 0; k < {len(tape.steps)}; k++) {{", *indented(step), "}"),
        *(line for ending in endings for line in _each_element([ending])),
    ]
    return [
        *_table(tape),
        f"_Alignas(64) char area[{tape.size}];",
        *(f"*{_pointer(node, place)} = {value};" for (node, place), value in singles),
        f"for (int64_t start = 0; start < n; start += {tape.block}) {{",
        *indented(chunk),
        "}",
    ]
