"""Plans a formula that has subscripts, loops or random numbers: its pipeline and its gradients."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from .._diagnostics import SourceError
from .._dtypes import DType
from .._front.model import Indexed, Operator, Pack, Parameter
from .._ir import draws, graph
from .._ir.algebra import TypingError
from .._ir.calls import Elaborator
from .._ir.cases import Answers, Question, ask
from .._ir.faults import unasserted
from .._ir.programs import Program
from .._ir.recurrences import reached
from .._schedule.choice import schedule
from .._schedule.pipeline.model import Pipeline, Role as BufferRole
from .._schedule.pipeline.scheduling import schedule_pair
from . import arguments, gradients
from .indexed_programs import forward_program, gradient_program, seed_name, used_name
from .plans import MAX_SLOTS, Case, DerivedGradient, Gradient, Kernel, Role, Slot


def lowered(elaborator: Elaborator, program: Program) -> Program:
    """Inlining a call may bring in a loop, which has calls of its own."""
    while True:
        known = program.definitions.keys()
        program = program.mapped(lambda roots: graph.rewrite(elaborator.lower(roots), unasserted))
        program = program.with_loops(elaborator.loops)
        if program.definitions.keys() <= known:
            return program


def _slots(operator: Operator) -> tuple[Slot, ...]:
    keys = (
        *(Slot(each.detail, Role.SAVED) for each in (draws.ITEMS, draws.FIRSTS)),
        *(Slot(each.detail, Role.CONSTANT) for each in (draws.SEED, draws.STREAM)),
    )
    return arguments.slots(operator, {}) + (keys if operator.draws else ())


def _size_names(operator: Operator) -> dict[str, tuple[str, ...]]:
    if not isinstance(operator.body, Indexed):
        return {}
    shapes = operator.body.shapes
    givers = {size.name: size.tensor.variable for size in shapes.names}

    def described(size: ast.expr) -> str:
        names = dict.fromkeys(n.id for n in ast.walk(size) if isinstance(n, ast.Name))
        origins = [f"{givers[name]} gives {name}" for name in names if name in givers]
        return f"`{ast.unparse(size)}`" + (f", where {' and '.join(origins)}" if origins else "")

    outputs = zip(operator.result_names, shapes.outputs, strict=True)
    return {
        **{name: (name, *map(described, sizes)) for name, sizes in shapes.inputs.items()},
        **{
            f"_result{k}": (name, *map(described, sizes)) for k, (name, sizes) in enumerate(outputs)
        },
    }


def _attached(
    parameters: Iterable[Parameter], programs: Iterable[Program]
) -> tuple[Parameter, ...]:
    """An input that is used only inside `detach` has no gradient."""
    programs = list(programs)
    used, attached = (
        {
            node.detail
            for each in programs
            for node in reached(each.outputs, each.definitions, floor)
            if node.op == "tensor"
        }
        for floor in ((), graph.Where(lambda node: node.op == "detach"))
    )
    return tuple(p for p in parameters if p.name not in used - attached)


class IndexedCase:
    """One case of the operator, in some dtypes."""

    def __init__(self, pack: Pack, operator: Operator, answers: Answers, dtypes: Sequence[DType]):
        self.operator, self._answers = operator, answers
        self.elaborators = {dtype: Elaborator(pack, answers, dtype, "keep") for dtype in dtypes}
        self.programs = {d: forward_program(e, operator) for d, e in self.elaborators.items()}

    def inputs(self) -> tuple[Parameter, ...]:
        """Those that get a gradient."""
        given = (
            p
            for p in self.operator.differentiable
            if not (p.optional and ask(self._answers, Question(p.name, "none")))
        )
        return _attached(given, self.programs.values())

    def is_differentiable(self, dtype: DType, inputs: Sequence[Parameter]) -> bool:
        program = self.programs[dtype]
        results = zip(program.outputs, self.operator.result_dtypes, strict=True)
        names = {parameter.name for parameter in inputs}
        return any(t.detail in names and t.dtype.inexact for t in program.tensors) and any(
            (wanted if isinstance(wanted, DType) else node.dtype).inexact
            for node, wanted in results
        )

    def gradient(self, dtype: DType, inputs: Sequence[Parameter], order: int) -> Program:
        """Lowered. Each order also differentiates by the gradients that those before were given."""
        program, names = self.programs[dtype], [parameter.name for parameter in inputs]
        for each in range(1, order + 1):
            seeds = [seed_name(each, k) for k in range(len(program.outputs))]
            try:
                program = gradient_program(self.elaborators[dtype], program, names, each)
            except TypingError as error:
                raise gradients.underivable(self.operator, error) from None
            names += seeds
        return lowered(self.elaborators[dtype], program)

    def gradient_slots(self, inputs: int, order: int) -> tuple[list[Slot], int]:
        """The arguments of a gradient's kernel, and the number of its outputs."""
        roles = {Role.OPERAND: Role.SAVED, Role.DTYPE: Role.OPAQUE}
        slots = [Slot("_dtype", Role.DTYPE), Slot("_wanted", Role.WANTED)]
        slots += [Slot(s.name, roles.get(s.role, s.role)) for s in _slots(self.operator)]
        count = len(self.operator.schema.returns)
        for each in range(1, order + 1):
            role = Role.OPERAND if each == order else Role.SAVED
            slots += [Slot(seed_name(each, k), role) for k in range(count)]
            slots.append(Slot(used_name(each), Role.CONSTANT))
            count, inputs = inputs, inputs + count
        return slots, count

    def gradient_kernel(
        self, symbol: str, slots: Sequence[Slot], pipelines: dict[DType, Pipeline]
    ) -> Kernel:
        count = len(next(iter(pipelines.values())).outputs)
        dtypes = frozenset(dtype for dtype in self.operator.dtypes if dtype.compute in pipelines)
        return Kernel(symbol, tuple(slots), {**pipelines}, dtypes, (None,) * count)


def _reads(pipeline: Pipeline, output: int) -> frozenset[str]:
    stages = (
        s
        for g in pipeline.groups
        for s, bits in zip(g.stages, g.serves, strict=True)
        if bits >> output & 1
    )
    return frozenset(load.args[0].detail for stage in stages for load in stage.loads)


def _pairs(
    case: IndexedCase, inputs: Sequence[Parameter], room: int
) -> dict[DType, tuple[Pipeline, Pipeline]]:
    programs = {
        dtype: (lowered(case.elaborators[dtype], program), case.gradient(dtype, inputs, 1))
        for dtype, program in case.programs.items()
        if case.is_differentiable(dtype, inputs)
    }
    pairs = {dtype: schedule_pair(*both, room) for dtype, both in programs.items()}
    ranks = {tuple(len(b.sizes) for b in f.with_role(BufferRole.SAVED)) for f, _ in pairs.values()}
    # One descriptor serves every dtype.
    return (
        pairs if len(ranks) <= 1 else {d: schedule_pair(*both, 0) for d, both in programs.items()}
    )


def plan_indexed(
    pack: Pack,
    operator: Operator,
    answers: Answers,
    symbol: str,
    by_entry: Callable[[IndexedCase], Gradient | None],
) -> Case:
    """`by_entry` plans a gradient that derivatives.yaml gives."""
    case = IndexedCase(pack, operator, answers, arguments.compute_dtypes(operator))
    inputs = () if operator.derivative or operator.mutated else case.inputs()
    slots, count = case.gradient_slots(len(inputs), 1)
    if inputs and len(slots) + count > MAX_SLOTS:
        message = f"its backward kernel would have more than {MAX_SLOTS} arguments and results"
        raise SourceError(operator.position, message)
    # A device's own kernel saves nothing.
    pairs = _pairs(case, inputs, 0 if operator.dispatch else MAX_SLOTS - len(slots) - count)
    pipelines = {
        dtype: pairs[dtype][0]
        if dtype in pairs
        else schedule(lowered(case.elaborators[dtype], program), dtype)
        for dtype, program in case.programs.items()
    }
    kernel = Kernel(
        symbol,
        _slots(operator),
        {**pipelines},
        operator.dtypes,
        operator.stored_dtypes,
        operator.promote,
        size_names=_size_names(operator),
    )
    is_random = any(draws.ITEMS in program.nodes() for program in case.programs.values())
    if not pairs:
        return Case(symbol, kernel, by_entry(case) if operator.derivative else None, is_random)
    saved = len(next(iter(pairs.values()))[0].with_role(BufferRole.SAVED))
    slots += [Slot(f"_saved{k}", Role.SAVED) for k in range(saved)]
    backward = case.gradient_kernel(
        f"{symbol}_backward", slots, {d: b for d, (_, b) in pairs.items()}
    )
    saving = replace(
        kernel,
        symbol=f"{symbol}_saving",
        shares=symbol,
        result_dtypes=kernel.result_dtypes + (None,) * saved,
    )
    # What was saved may have to be computed again, from all the tensors.
    everything = frozenset(parameter.name for parameter in operator.tensors if saved)
    reads = tuple(
        everything.union(*(_reads(b, k) for _, b in pairs.values())) for k in range(len(inputs))
    )
    derived = DerivedGradient(backward, saving if saved else None, tuple(answers.items()))
    values = tuple(parameter.name for parameter in operator.parameters)
    gradient = Gradient(inputs, values, reads, frozenset(values), None, derived=derived)
    return Case(symbol, kernel, gradient, is_random)
