"""What the emitters are given: every decision about an operator, already made."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property

from .._dtypes import DType, Kind
from .._front.model import Operator, Parameter
from .._ir.cases import Branch, Question, leaves
from .._ir.graph import Node
from .._ir.properties import assertions
from .._schedule.choice import Schedule
from .._schedule.pipeline.model import Pipeline

MAX_SLOTS = 32  # PYOPS_MAX_ARGUMENTS
MAX_ASSERTIONS = 28  # each has a bit of a kernel's faults


class Role(Enum):
    """As in abi.h."""

    OPERAND = "OPERAND"
    SCALAR = "SCALAR"
    CONSTANT = "CONSTANT"
    DTYPE = "DTYPE"
    DIMS = "DIMS"
    KEEPDIM = "KEEPDIM"
    SUMMED = "SUMMED"
    OPAQUE = "OPAQUE"
    DEVICE = "DEVICE"
    SAVED = "SAVED"
    WANTED = "WANTED"


@dataclass(frozen=True)
class Slot:
    """One argument of a kernel."""

    name: str
    role: Role
    promotes: bool = False
    accepts: frozenset[DType] = frozenset()


@dataclass(frozen=True)
class NativeCall:
    operands: tuple[DType, ...]
    outputs: tuple[DType, ...]


@dataclass(frozen=True)
class Kernel:
    """A descriptor that the runtime can call, with a scheduled program per compute dtype."""

    symbol: str
    slots: tuple[Slot, ...]
    programs: dict[DType, Schedule | NativeCall]
    dtypes: frozenset[DType]
    result_dtypes: tuple[DType | Parameter | None, ...]
    promote: str | None = None
    rounds_to_half: bool = True
    shares: str | None = None  # the symbol of the kernel whose pipelines these are
    # For a pipeline's messages: the name of each argument and output, and then of each size.
    size_names: dict[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def is_pipeline(self) -> bool:
        return isinstance(next(iter(self.programs.values())), Pipeline)

    @cached_property
    def assertions(self) -> tuple[str, ...]:
        """Their messages, in the order in which the formulas make them."""
        formulas = [p for p in self.programs.values() if not isinstance(p, NativeCall)]
        return tuple(dict.fromkeys(assertions(node for each in formulas for node in each.roots)))


@dataclass(frozen=True)
class FusedGradient:
    """Gradients that are pointwise: as kernels, and as graphs to render for `create_graph`."""

    # By the inputs whose gradients each writes. An input in none gets the output's own gradient.
    kernels: dict[tuple[int, ...], Kernel]
    graphs: dict[Kind, tuple[Node, ...]]
    selects: bool  # the operator only picks among its inputs


@dataclass(frozen=True)
class DerivedGradient:
    """One pipeline for the gradients of all inputs, of which a call says which it wants."""

    kernel: Kernel
    saving: Kernel | None  # the forward kernel, with further outputs that the gradient reads
    answers: tuple[tuple[Question, bool], ...]  # of its case, for compiling the higher orders


@dataclass(frozen=True)
class Gradient:
    inputs: tuple[Parameter, ...]
    values: tuple[str, ...]  # what the formulas are given after the outputs' gradients
    reads: tuple[frozenset[str], ...]  # per input, the values whose elements it needs
    inspects: frozenset[str]  # values of which only the shape, strides or dtype are needed
    fused: FusedGradient | None  # if None, the entry's formulas run as Python
    state: Plan | None = None  # a reduction's `acc`, recomputed by an operator of its own
    derived: DerivedGradient | None = None  # in place of `fused`


@dataclass(frozen=True)
class Case:
    symbol: str
    kernel: Kernel | None
    gradient: Gradient | None
    draws: bool = False  # random numbers


@dataclass(frozen=True)
class Plan:
    operator: Operator
    tree: Branch[Case] | Case

    @property
    def cases(self) -> list[Case]:
        return list(leaves(self.tree))

    @property
    def helpers(self) -> list[Plan]:
        return [case.gradient.state for case in self.cases if case.gradient and case.gradient.state]

    @property
    def kernels(self) -> list[Kernel]:
        forward = [case.kernel for case in self.cases if case.kernel]
        fused = [
            case.gradient.fused for case in self.cases if case.gradient and case.gradient.fused
        ]
        derived = [c.gradient.derived for c in self.cases if c.gradient and c.gradient.derived]
        return [
            *forward,
            *(kernel for gradient in fused for kernel in gradient.kernels.values()),
            *(kernel for each in derived for kernel in (each.saving, each.kernel) if kernel),
        ]
