"""Plans a whole pack, which finds the mistakes that depend on types."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial

from .._diagnostics import Position, Report, SourceError
from .._dtypes import FLOAT64, DType
from .._front.model import Native, Operator, Pack, Parameter, Reduction, Scan, Traced
from .._ir import graph
from .._ir.algebra import TypingError
from .._ir.calls import own_dtype
from .._ir.cases import Answers, ask, explore
from .._ir.evaluate import TooLarge, too_large
from .._ir.loops import NeedsLoops
from .._ir.programs import Program
from .._schedule.choice import Schedule, schedule
from . import arguments, forward, gradients, inlining, python_code
from .associativity import require_associative
from .indexed import IndexedCase, plan_indexed
from .plans import MAX_ASSERTIONS, Case, Gradient, Kernel, NativeCall, Plan


def _work(program: Program) -> list[graph.Node]:
    """What it computes from its arguments, up to the terms of a reduction."""
    if program.state:
        return graph.walk(program.state[0].args[: len(program.state)])
    return graph.walk(program.values)


def _deserves_number_case(
    pack: Pack, operator: Operator, answers: Answers, parameter: Parameter
) -> bool:
    """Whether passing a number for this tensor leaves work that can be done once, in double.

    If not, the tensor's kernel serves, and the runtime repeats the number for it.
    """
    assumed = {**answers, arguments.number_question(parameter): True}
    for dtype in {dtype.kind: dtype for dtype in arguments.compute_dtypes(operator)}.values():
        as_number, as_tensor = (
            _work(forward.elaborate(pack, operator, case, dtype).lowered())
            for case in (assumed, answers)
        )
        for node in as_number:
            if (
                node.uniform
                and node.op == "primitive"
                and parameter.name in graph.input_names([node])
            ):
                return True
        if sum(node.op == "primitive" for node in as_number) != sum(
            node.op == "primitive" for node in as_tensor
        ):
            return True
    return False


def _check_regrouping(operator: Operator, body: Reduction, forwards: list[forward.Forward]) -> None:
    """In the widest dtype of each kind that has a `combine` of its own."""
    by_range = sorted(forwards, key=lambda each: (not each.common.unsigned, each.common.size))
    distinct = {(each.common.kind, body.combine.for_dtype(each.common)): each for each in by_range}
    for each in distinct.values():
        if reducer := each.lowered_steps():
            require_associative(operator, each.common, reducer)


class _FormulaPlanner:
    """Plans the cases of an operator that is declared by formulas."""

    def __init__(self, pack: Pack, operator: Operator, rounds_to_half: bool = True) -> None:
        self._pack, self._operator, self._rounds_to_half = pack, operator, rounds_to_half
        self._count = 0

    def case(self, answers: Answers) -> Case:
        operator, symbol = self._operator, f"{self._operator.key}_{self._count}"
        case = None
        if operator.body.has_implicit_axes and not operator.draws:
            try:
                case = self._broadcasting(answers, symbol)
            except NeedsLoops as error:
                if isinstance(operator.body, Reduction):
                    raise error.error from None
        by_entry = partial(self._by_entry, answers, symbol)
        case = case or plan_indexed(self._pack, operator, answers, symbol, by_entry)
        self._count += 1
        return case

    def _by_entry(self, answers: Answers, symbol: str, case: IndexedCase) -> Gradient | None:
        pack, operator = self._pack, self._operator
        if operator.body.has_implicit_axes and python_code.can_fuse(pack, operator):
            forwards = [
                forward.with_results_of(p, pack, operator, answers, d)
                for d, p in case.programs.items()
            ]
            helper = partial(_plan_helper, pack, answers)
            with suppress(NeedsLoops):  # of the entry itself
                return gradients.plan_fused_gradient(symbol, operator, answers, forwards, helper)
        return gradients.plan_python_gradient(operator)

    def _broadcasting(self, answers: Answers, symbol: str) -> Case:
        pack, operator = self._pack, self._operator
        for parameter in operator.tensors:
            question = arguments.number_question(parameter)
            undecided = parameter.takes_numbers and parameter.promotes and question not in answers
            if undecided and _deserves_number_case(pack, operator, answers, parameter):
                ask(answers, question)
        forwards = [
            forward.elaborate(pack, operator, answers, dtype)
            for dtype in arguments.compute_dtypes(operator)
        ]
        if isinstance(operator.body, Reduction):
            _check_regrouping(operator, operator.body, forwards)
        if isinstance(operator.body, Scan) and operator.body.finish is None:
            rounds = self._rounds_to_half and any(d.compute is not d for d in operator.dtypes)
            exact = not rounds and not any(operator.result_dtypes)
            forwards = [replace(each, results_are_states=exact) for each in forwards]
        kernel = Kernel(
            symbol=symbol,
            slots=arguments.slots(operator, answers),
            programs={each.common: schedule(each.lowered(), each.common) for each in forwards},
            dtypes=operator.dtypes,
            result_dtypes=operator.stored_dtypes,
            promote=operator.promote,
            rounds_to_half=self._rounds_to_half,
        )
        if len(kernel.assertions) > MAX_ASSERTIONS:
            message = f"a kernel's assertions can have {MAX_ASSERTIONS} different messages at most"
            raise SourceError(operator.position, message)
        if operator.mutated:
            gradient = None
        elif operator.derivative and not python_code.can_fuse(pack, operator):
            gradient = gradients.plan_python_gradient(operator)
        else:
            helper = partial(_plan_helper, pack, answers)
            gradient = gradients.plan_fused_gradient(symbol, operator, answers, forwards, helper)
        return Case(symbol, kernel, gradient)


def _plan_helper(pack: Pack, answers: Answers, operator: Operator) -> Plan:
    return Plan(operator, _FormulaPlanner(pack, operator, rounds_to_half=False).case(answers))


def _native_call(operator: Operator, common: DType) -> NativeCall:
    default_float = common.real if common.inexact else FLOAT64
    operands = {
        p: own_dtype(p, default_float) if p.own_dtypes else common for p in operator.tensors
    }
    outputs = (
        operands[wanted] if isinstance(wanted, Parameter) else (wanted or common).compute
        for wanted in operator.result_dtypes
    )
    return NativeCall(tuple(operands.values()), tuple(outputs))


def plan_operator(pack: Pack, operator: Operator) -> Plan:
    if operator.formula_codes or isinstance(operator.body, Traced):
        try:
            return Plan(operator, explore(_FormulaPlanner(pack, operator).case, operator.position))
        except TypingError as error:
            raise SourceError(operator.position, str(error)) from None
        except TooLarge as error:
            raise SourceError(operator.position, too_large(error)) from None
        except RecursionError:
            message = "with its calls inlined, the formula is nested too deep; give its parts names"
            raise SourceError(operator.position, message) from None
    symbol, kernel = f"{operator.key}_0", None
    if isinstance(operator.body, Native):
        programs: dict[DType, Schedule | NativeCall] = {
            dtype: _native_call(operator, dtype) for dtype in arguments.compute_dtypes(operator)
        }
        kernel = Kernel(
            symbol,
            arguments.slots(operator, {}),
            programs,
            operator.dtypes,
            operator.result_dtypes,
            operator.promote,
        )
    return Plan(operator, Case(symbol, kernel, gradients.plan_python_gradient(operator)))


def _origin(error: SourceError) -> Position:
    """Where a mistake was first seen: inlining reports a callee's again, at each call."""
    origin, cause = error.position, error.__context__
    while cause is not None:
        origin = cause.position if isinstance(cause, SourceError) else origin
        cause = cause.__context__
    return origin


def plan_pack(pack: Pack, report: Report, skipped: Collection[Operator] = ()) -> list[Plan]:
    plans, errors, skipped = {}, [], set(skipped)
    for operator in inlining.callees_first(pack):
        if operator in skipped:
            continue
        try:
            plans[operator] = plan_operator(pack, operator)
        except SourceError as error:
            errors.append(error)
            if isinstance(error.__context__, TooLarge):  # each caller would take as long to fail
                skipped |= inlining.callers(pack, operator.names)
    own = {error.position for error in errors if _origin(error) == error.position}
    for each in errors:
        if each.position in own or _origin(each) not in own:
            report.add(each)
    return list(plans.values())
