"""The C loops of an elementwise schedule."""

from __future__ import annotations

from .._ir.graph import Node, walk
from .._schedule.elementwise import Branch, Elementwise, Loop
from .._schedule.tapes import tape_of
from .c_blocks import tape_statements, with_retry
from .c_expressions import Block, find_faults, load
from .c_signature import Signature
from .rendering import indented


class Writer:
    def __init__(self, signature: Signature, counter: str = "int64_t", pragmas: str = "") -> None:
        self._signature, self._counter, self._pragmas = signature, counter, pragmas
        self._inputs = signature.scalars | {
            o.name: load(f"{o.pointer}[i]", o.dtype) for o in signature.operands
        }

    def statements(self, loops: Branch | Loop, outer: Block | None = None) -> list[str]:
        block = Block(self._inputs, outer)
        if isinstance(loops, Loop):
            faults = find_faults(loops.outputs, self._signature)
            block.values(n for n in walk([*loops.outputs, *faults.values()]) if n.uniform)
            return [*block.lines, *self._loop(loops, faults, block)]
        (test,) = block.values([loops.condition])
        yes, no = self.statements(loops.yes, block), self.statements(loops.no, block)
        return [*block.lines, f"if ({test}) {{", *indented(yes), "} else {", *indented(no), "}"]

    def _loop(self, loop: Loop, faults: dict[str, Node], before: Block) -> list[str]:
        """`before` has computed the values that are the same for every element."""
        outputs = loop.outputs
        if tape := tape_of([*outputs, *faults.values()]):
            return tape_statements(tape, outputs, faults, self._inputs, before)
        if not loop.retries:
            body = Block(self._inputs, before).stores(outputs, "out{}[i]", faults)
            head = f"{self._pragmas}for ({self._counter} i = 0; i < n; i++) {{"
            return ["PYOPS_INDEPENDENT", head, *indented(body), "}"]

        # Results wait in a buffer, because an output may be an input that a retry has to read.
        chunk = [
            "const int64_t end = n - start < PYOPS_RETRY_BLOCK ? n : start + PYOPS_RETRY_BLOCK;",
            *(
                f"{node.dtype.c_type} block{k}[PYOPS_RETRY_BLOCK];"
                for k, node in enumerate(outputs)
            ),
            *with_retry(self._inputs, before, outputs, "block{}[i - start]", faults),
            *(
                f"pyops_store_block(out{k} + start, block{k}, (end - start) * sizeof *out{k});"
                for k in range(len(outputs))
            ),
        ]
        return [
            "for (int64_t start = 0; start < n; start += PYOPS_RETRY_BLOCK) {",
            *indented(chunk),
            "}",
        ]


def loop_statements(
    signature: Signature, schedule: Elementwise, counter: str = "int64_t", pragmas: str = ""
) -> list[str]:
    """They store `n` elements through `out0`, `out1` and so on, and may add to `faults`."""
    return Writer(signature, counter, pragmas).statements(schedule.loops)


def pointwise_loop(name: str, signature: Signature, schedule: Elementwise) -> str:
    first_output = len(signature.operand_dtypes)
    body = [
        *(f"const {o.dtype.c_type} *{o.pointer} = data[{o.index}];" for o in signature.operands),
        *(
            f"{node.dtype.c_type} *out{k} = data[{first_output + k}];"
            for k, node in enumerate(schedule.outputs)
        ),
        "int faults = 0;",
        *loop_statements(signature, schedule),
        "return faults;",
    ]
    head = f"static int {name}(void *const *data, const pyops_scalar *scalars, int64_t n) {{"
    return "\n".join([head, *indented(body), "}"])
