"""Plans an operator's gradient: what computes it, and what the forward call must save."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from .._diagnostics import SourceError
from .._dtypes import BOOL, DType, Kind
from .._front.model import Composite, Operator, Parameter, Reduction, Scan
from .._front.schema import Return
from .._ir import algebra, graph
from .._ir.algebra import TypingError
from .._ir.calls import position_names
from .._ir.cases import Answers, Question, ask
from .._ir.differentiate import apply_entry, differentiate, gradient_scope
from .._ir.folds import ALONG_ROW, state_inputs, state_name, total
from .._ir.graph import BATCH, ROW, Node, Type
from .._ir.programs import Dims, Program, broadcast_program
from .._ir.properties import only_selects
from .._ir.reductions import COUNT, INDEX
from .._ir.scans import differentiate_scan
from .._schedule.choice import schedule
from . import arguments, python_code
from .forward import Forward
from .plans import MAX_SLOTS, FusedGradient, Gradient, Kernel, Plan, Role, Slot

ROW_MODEL = "_rows"  # an operand that is never read, and gives a backward kernel its shape
_ADVICE = (
    "give it an entry in derivatives.yaml, with a formula, `non_differentiable` or "
    "`not_implemented` for each input"
)


def underivable(operator: Operator, cause: TypingError) -> SourceError:
    message = f"the gradient of `{operator.name}` cannot be derived, as {cause}; {_ADVICE}"
    return SourceError(operator.position, message)


def grad_name(index: int) -> str:
    return f"_grad{index}"


def used_name(index: int) -> str:
    return f"_used{index}"


def _used(outputs: Sequence[Node]) -> list[Node]:
    """An unused output is an untaken branch: its zero gradient must not meet an infinite slope."""
    if sum(node.dtype.inexact for node in outputs) < 2:
        return []
    return [graph.scalar(used_name(k), BOOL) for k in range(len(outputs))]


def _summed_name(index: int) -> str:
    return f"_summed{index}"


def result_name(index: int) -> str:
    return f"_result{index}"


def _explicit_inputs(operator: Operator) -> tuple[Parameter, ...]:
    formulas = operator.derivative.formulas if operator.derivative else {}
    return tuple(parameter for parameter in operator.parameters if parameter.name in formulas)


def plan_python_gradient(operator: Operator) -> Gradient | None:
    """For an operator whose formulas, if it has any, run as tensor operations."""
    if operator.derivative is None:
        exact = not operator.has_floating_result
        if isinstance(operator.body, Composite) or exact or not operator.differentiable:
            return None
        raise SourceError(
            operator.position,
            f"`{operator.name}` has a floating result but no derivative; {_ADVICE}",
        )
    inputs = _explicit_inputs(operator)
    if not inputs:
        return None
    extra = ("count", "index") if operator.has_rows else ()
    values = (
        *(parameter.variable for parameter in operator.parameters),
        *operator.result_names,
        *extra,
    )
    if len(set(values)) < len(values):
        raise SourceError(
            operator.position,
            "an argument has the name of an output, which hides it in derivatives; rename it",
        )
    uses = [python_code.find_uses(operator, parameter.name, values) for parameter in inputs]
    reads = tuple(frozenset(read) for read, _ in uses)
    return Gradient(
        inputs, values, reads, frozenset(name for _, names in uses for name in names), None
    )


def _derived(
    operator: Operator, forward: Forward, grads: Sequence[Node], inputs: Sequence[Node]
) -> tuple[Node, ...]:
    elaborator, program, steps = forward.elaborator, forward.program, forward.steps
    guards = _used(program.values)
    if steps and isinstance(operator.body, Scan):
        acc = state_inputs("acc", steps.map)
        if forward.results_are_states:
            acc = tuple(graph.element(result_name(k), n.dtype) for k, n in enumerate(acc))
        return differentiate_scan(elaborator, steps, operator.body, acc, grads, inputs, guards)
    # A reduction's final state is read as `acc`, so that its gradient is elementwise.
    kept = dict(zip(program.state, state_inputs("acc", program.state), strict=True))
    return differentiate(elaborator, program.values, grads, inputs, guards, kept)


def _gradients(
    operator: Operator, forward: Forward, parameters: Sequence[Parameter]
) -> tuple[Node, ...]:
    elaborator, program = forward.elaborator, forward.program
    types = [
        wanted.compute
        if isinstance(wanted, DType) and wanted.kind is not output.dtype.kind
        else output.dtype
        for output, wanted in zip(program.values, operator.result_dtypes, strict=True)
    ]
    along = [BATCH if flag else ROW for flag in program.per_row]
    grads = [
        graph.element(grad_name(k), dtype, along[k]) if dtype.inexact else algebra.ZERO
        for k, dtype in enumerate(types)
    ]
    inputs = [arguments.operand(parameter, forward.common, elaborator) for parameter in parameters]
    if operator.derivative is None:
        try:
            return _derived(operator, forward, grads, inputs)
        except TypingError as error:
            raise underivable(operator, error) from None
    results = [graph.element(result_name(k), dtype, along[k]) for k, dtype in enumerate(types)]
    scope = {**gradient_scope(operator, grads, results), **forward.scope}
    if program.dims:
        scope = {**position_names(ALONG_ROW), **scope}
    common = algebra.cast(algebra.FALSE, Type(forward.common))
    row = ALONG_ROW if operator.body.sees_row else None
    gradients = (
        apply_entry(elaborator, operator, scope, common, parameter.name, row)
        if node.dtype.inexact
        else algebra.ZERO
        for parameter, node in zip(parameters, inputs, strict=True)
    )
    return tuple(
        total(algebra.cast(gradient, node.type), gradient.axes - node.axes)
        for gradient, node in zip(gradients, inputs, strict=True)
    )


def _is_differentiable(operator: Operator, forward: Forward) -> bool:
    floating_input = any(
        arguments.operand(p, forward.common, forward.elaborator).dtype.inexact
        for p in operator.differentiable
    )
    outputs = zip(forward.program.values, operator.result_dtypes, strict=True)
    return floating_input and any(
        (wanted if isinstance(wanted, DType) else node.dtype).inexact for node, wanted in outputs
    )


def _attached(operator: Operator, forwards: Sequence[Forward]) -> tuple[Parameter, ...]:
    """An input that is used only inside `detach` has no gradient, and so needs no kernel."""
    roots = [node for each in forwards for node in each.program.state or each.program.values]
    nodes = graph.walk(roots)
    reached = graph.walk(roots, {node for node in nodes if node.op == "detach"})
    detached = {node.detail for node in nodes if node.op == "input"}
    detached -= {node.detail for node in reached if node.op == "input"}
    return tuple(p for p in operator.differentiable if p.name not in detached)


def _state_operator(operator: Operator, symbol: str, components: int) -> Operator:
    """The same reduction without its `finish`. Each case has its own, as states can differ."""
    assert isinstance(operator.body, Reduction)
    returns = (Return(operator.schema.returns[0].type),) * components
    overload = f"{operator.schema.overload}_state{symbol.removeprefix(operator.key)}"
    schema = replace(operator.schema, overload=overload, returns=returns)
    body = replace(operator.body, finish=None)
    # It is called with saved values, which already broadcast.
    parameters = tuple(replace(p, per_row=False) for p in operator.parameters)
    return replace(
        operator,
        schema=schema,
        parameters=parameters,
        body=body,
        result_dtypes=(None,) * components,
        checks=(),
    )


def _kernel(
    symbol: str,
    operator: Operator,
    slots: Sequence[Slot],
    group: tuple[int, ...],
    programs: dict[DType, Program],
) -> Kernel:
    read = graph.input_names(node for each in programs.values() for node in each.values)
    first = next(iter(programs.values()))
    if first.dims:
        read = read - {INDEX.detail} | {"dim", ROW_MODEL, *map(_summed_name, group)}
    # The gradients always take part, since they give the results their shape.
    kept = [
        Slot(
            slot.name,
            slot.role if slot.name in read or slot.name.startswith("_grad") else Role.OPAQUE,
        )
        for slot in slots
    ]
    count = len(first.outputs)
    if 1 + len(kept) + count > MAX_SLOTS:
        raise SourceError(
            operator.position,
            f"its backward kernel would have more than {MAX_SLOTS} arguments and results",
        )
    return Kernel(
        symbol=symbol,
        slots=(Slot("_dtype", Role.DTYPE), *kept),
        programs={dtype: schedule(program, dtype) for dtype, program in programs.items()},
        dtypes=frozenset(dtype for dtype in operator.dtypes if dtype.compute in programs),
        result_dtypes=(None,) * count,
    )


def _require_use_of_grad(
    operator: Operator, inputs: Sequence[Parameter], graphs: Iterable[tuple[Node, ...]]
) -> None:
    """A formula that gives the bare slope is right only while the operator is the last one."""
    for gradients in graphs:
        for parameter, node in zip(inputs, gradients, strict=True):
            is_zero = node.op == "constant" and node.detail == 0
            if (
                operator.derivative
                and not is_zero
                and not any(name.startswith("_grad") for name in graph.input_names([node]))
            ):
                position = operator.derivative.formulas[parameter.name].position
                raise SourceError(
                    position, "this ignores `grad`; multiply the slope by it, or write 0"
                )


def plan_fused_gradient(
    symbol: str,
    operator: Operator,
    answers: Answers,
    forwards: Sequence[Forward],
    plan_helper: Callable[[Operator], Plan],
) -> Gradient | None:
    forwards = [forward for forward in forwards if _is_differentiable(operator, forward)]
    candidates = (
        _explicit_inputs(operator) if operator.derivative else _attached(operator, forwards)
    )
    if not forwards or not candidates:
        return None
    inputs = tuple(
        p
        for p in candidates
        if not answers.get(arguments.number_question(p))
        and not (p.optional and ask(answers, Question(p.name, "none")))
    )
    if not inputs:
        return None
    graphs = {forward.common: _gradients(operator, forward, inputs) for forward in forwards}
    lowered = {
        forward.common: forward.elaborator.lower(graphs[forward.common]) for forward in forwards
    }
    # Inlining a reduction can bring in `index` and `count`.
    both = [*graphs.values(), *lowered.values()]
    reads = tuple(graph.input_names(nodes[i] for nodes in both) for i in range(len(inputs)))

    _require_use_of_grad(operator, inputs, lowered.values())

    outputs = range(len(operator.schema.returns))
    slots = [
        *arguments.slots(operator, answers),
        *(Slot(result_name(k), Role.OPERAND) for k in outputs),
    ]
    state = None
    if forwards[0].program.dims:
        slots += [Slot(COUNT.detail, Role.CONSTANT), Slot(INDEX.detail, Role.OPERAND)]
    if steps := forwards[0].steps:
        accumulators = [state_name("acc", k) for k in range(len(steps.map))]
        if any(name in read for read in reads for name in accumulators):
            state = plan_helper(_state_operator(operator, symbol, len(accumulators)))
            slots += [Slot(name, Role.OPERAND) for name in accumulators]
            reads = tuple(
                read | {parameter.name for parameter in operator.tensors} for read in reads
            )

    dims = Dims() if operator.along_rows else None
    if dims:
        slots += [Slot(ROW_MODEL, Role.OPERAND)]
        slots += [Slot(_summed_name(i), Role.SUMMED) for i in range(len(inputs))]

    if len(outputs) > 1:
        slots += [Slot(used_name(k), Role.CONSTANT) for k in outputs]

    def is_grad(node: Node) -> bool:
        return node.op == "input" and node.detail == grad_name(0) and len(outputs) == 1

    unchanged = frozenset(
        i for i in range(len(inputs)) if all(is_grad(nodes[i]) for nodes in graphs.values())
    )
    computed = tuple(i for i in range(len(inputs)) if i not in unchanged)
    # One kernel for each input alone and one for all together: the other subsets are rare.
    singles = [(i,) for i in computed if operator.split_backward]
    groups = dict.fromkeys([*singles, *([computed] if computed else [])])
    if not operator.split_backward:
        reads = (frozenset().union(*reads),) * len(reads)
    every_slot = [*(Slot(grad_name(k), Role.OPERAND) for k in outputs), *slots]

    def program(nodes: Sequence[Node], group: tuple[int, ...]) -> Program:
        along = [BATCH if inputs[i].per_row else ROW for i in group]
        return broadcast_program([nodes[i] for i in group], along, dims)

    kernels = {
        group: _kernel(
            f"{symbol}_backward_{'_'.join(map(str, group))}",
            operator,
            every_slot,
            group,
            {dtype: program(nodes, group) for dtype, nodes in lowered.items()},
        )
        for group in groups
    }
    widest: dict[Kind, Forward] = {forward.common.kind: forward for forward in forwards}
    recordable = {k: f.elaborator.without_faults(graphs[f.common]) for k, f in widest.items()}
    selects = (
        not operator.has_rows
        and forwards[0].may_select
        and only_selects(forwards[0].lowered().values)
    )
    fused = FusedGradient(kernels, recordable, selects)
    return Gradient(inputs, tuple(slot.name for slot in slots), reads, frozenset(), fused, state)
