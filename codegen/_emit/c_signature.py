"""The calling convention of generated loops: where each input of a program is found."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass

from .._dtypes import DType, Kind
from .._ir import algebra
from .._ir.graph import Node, Type, walk
from .._plan.plans import Kernel, Role


@dataclass(frozen=True)
class Operand:
    name: str
    index: int
    dtype: DType

    @property
    def pointer(self) -> str:
        return f"in_{self.name.lstrip('_')}{self.index}"


@dataclass(frozen=True)
class Signature:
    operand_dtypes: tuple[DType | None, ...]  # None where the program does not read the operand
    operands: tuple[Operand, ...]
    scalars: dict[str, str]  # the C expression for each
    checked: Container[Node]  # casts whose range the runtime has already checked
    assertions: tuple[str, ...]  # the messages of the kernel's, each of which has a fault bit


def scalar_field(index: int, dtype: DType) -> str:
    scalar = f"scalars[{index}]"
    if dtype.kind is Kind.COMPLEX:
        return f"PYOPS_MATH_MAKE(pyops_c128){{{scalar}.real, {scalar}.imag}}"
    return (
        f"{scalar}.real"
        if dtype.inexact
        else f"({dtype.c_type}){scalar}.integer"
        if dtype.kind
        else f"{scalar}.integer != 0"
    )


def scalar_slots(kernel: Kernel) -> list[str]:
    return [slot.name for slot in kernel.slots if slot.role in (Role.SCALAR, Role.CONSTANT)]


def signature_of(kernel: Kernel, common: DType, roots: tuple[Node, ...]) -> Signature:
    inputs = {node.detail: node for node in walk(roots) if node.op == "input"}
    operands = [slot.name for slot in kernel.slots if slot.role is Role.OPERAND]
    scalars = enumerate(scalar_slots(kernel))
    checked = (inputs.get(slot.name) for slot in kernel.slots if slot.role is Role.SCALAR)
    return Signature(
        operand_dtypes=tuple(inputs[name].dtype if name in inputs else None for name in operands),
        operands=tuple(
            Operand(name, i, inputs[name].dtype)
            for i, name in enumerate(operands)
            if name in inputs
        ),
        scalars={
            name: scalar_field(i, inputs[name].dtype) for i, name in scalars if name in inputs
        },
        checked=frozenset(algebra.cast(node, Type(common)) for node in checked if node),
        assertions=kernel.assertions,
    )
