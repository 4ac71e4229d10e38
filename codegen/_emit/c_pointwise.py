"""The C loop of a pointwise program."""

from __future__ import annotations

from .._ir import algebra
from .._ir.graph import Node, rewrite, walk
from .._ir.implication import decided
from .c_expressions import Block, find_faults, has_hard_inputs, load
from .c_signature import Signature
from .rendering import indented

_MAX_LOOPS = 10


def assuming(outputs: tuple[Node, ...], condition: Node, holds: bool) -> tuple[Node, ...]:
    def rule(node: Node, args: tuple[Node, ...]) -> Node:
        taken = node.op == "select" and node.args[0] is condition
        return args[1 if holds else 2] if taken else node.with_args(args)

    return rewrite(outputs, rule)


def _within(
    outputs: tuple[Node, ...], facts: tuple[Node, ...], condition: Node, holds: bool
) -> tuple[tuple[Node, ...], tuple[Node, ...]]:
    """The outputs and the facts in one branch."""
    fact = condition if holds else algebra.negate(condition)
    return assuming(outputs, condition, holds), (*assuming(facts, condition, holds), fact)


def _scalar_condition(outputs: tuple[Node, ...]) -> Node | None:
    """The outermost condition that is the same for every element, unless testing it can raise."""
    choices = (node for node in reversed(walk(outputs)) if node.op == "select" and not node.uniform)
    condition = next((node.args[0] for node in choices if node.args[0].uniform), None)
    return None if condition is None or algebra.may_raise(condition) else condition


class Writer:
    def __init__(self, signature: Signature) -> None:
        self._signature = signature
        self._inputs = signature.scalars | {
            o.name: load(f"{o.pointer}[i]", o.dtype) for o in signature.operands
        }
        self._loops = 1

    def branches(
        self, outputs: tuple[Node, ...], facts: tuple[Node, ...] = (), outer: Block | None = None
    ) -> list[str]:
        """Tests scalar conditions before the loop, so that each outcome has a loop of its own.

        An outcome that the `facts` rule out has none.
        """
        block = Block(self._inputs, outer)
        while condition := _scalar_condition(outputs):
            if (holds := decided(condition, facts)) is None:
                break
            outputs, facts = _within(outputs, facts, condition, holds)
        if condition is None or self._loops == _MAX_LOOPS:
            return self._loop(outputs, block)
        self._loops += 1
        (test,) = block.values([condition])
        yes, no = (
            self.branches(*_within(outputs, facts, condition, holds), block)
            for holds in (True, False)
        )
        return [*block.lines, f"if ({test}) {{", *indented(yes), "} else {", *indented(no), "}"]

    def _element(
        self,
        outputs: tuple[Node, ...],
        faults: dict[str, Node],
        block: Block,
        place: str,
        flags: str = "faults",
    ) -> list[str]:
        values = block.values(outputs)
        block.report(faults, flags)
        return indented(
            [*block.lines, *(f"{place.format(k)} = {value};" for k, value in enumerate(values))]
        )

    def _loop(self, outputs: tuple[Node, ...], before: Block) -> list[str]:
        faults = find_faults(outputs, self._signature)
        nodes = walk([*outputs, *faults.values()])
        before.values(node for node in nodes if node.uniform)
        if not any(has_hard_inputs(node) and not node.uniform for node in nodes):
            body = self._element(outputs, faults, Block(self._inputs, before), "out{}[i]")
            return [
                *before.lines,
                "PYOPS_INDEPENDENT",
                "for (int64_t i = 0; i < n; i++) {",
                *body,
                "}",
            ]

        # Results wait in a buffer, because an output may be an input that a retry has to read.
        fast = self._element(
            outputs, faults, Block(self._inputs, before, fast=True), "block{}[i - start]", "hard"
        )
        exact = self._element(outputs, faults, Block(self._inputs, before), "block{}[i - start]")
        each = "for (int64_t i = start; i < end; i++) {"
        chunk = [
            "const int64_t end = n - start < PYOPS_RETRY_BLOCK ? n : start + PYOPS_RETRY_BLOCK;",
            *(
                f"{node.dtype.c_type} block{k}[PYOPS_RETRY_BLOCK];"
                for k, node in enumerate(outputs)
            ),
            "int hard = 0;",
            *(each, *fast, "}"),
            *("if (hard) {", *indented([each, *exact, "}"]), "}"),
            *(
                f"pyops_store_block(out{k} + start, block{k}, (end - start) * sizeof *out{k});"
                for k in range(len(outputs))
            ),
        ]
        return [
            *before.lines,
            "for (int64_t start = 0; start < n; start += PYOPS_RETRY_BLOCK) {",
            *indented(chunk),
            "}",
        ]


def loop_statements(
    signature: Signature, outputs: tuple[Node, ...], facts: tuple[Node, ...] = ()
) -> list[str]:
    """They store `n` elements through `out0`, `out1` and so on, and may add to `faults`."""
    return Writer(signature).branches(outputs, facts)


def pointwise_loop(name: str, signature: Signature, outputs: tuple[Node, ...]) -> str:
    first_output = len(signature.operand_dtypes)
    body = [
        *(f"const {o.dtype.c_type} *{o.pointer} = data[{o.index}];" for o in signature.operands),
        *(
            f"{node.dtype.c_type} *out{k} = data[{first_output + k}];"
            for k, node in enumerate(outputs)
        ),
        "int faults = 0;",
        *loop_statements(signature, outputs),
        "return faults;",
    ]
    head = f"static int {name}(void *const *data, const pyops_scalar *scalars, int64_t n) {{"
    return "\n".join([head, *indented(body), "}"])


def cost(outputs: tuple[Node, ...]) -> int:
    varying = (node for node in walk(outputs) if not node.uniform)
    return min(1000, sum(node.detail.cost if node.op == "primitive" else 0 for node in varying) + 1)
