"""One C file per operator: its loops, and the descriptors through which the runtime calls them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from .. import _dtypes
from .._cuda.text import quoted
from .._dtypes import BOOL, DType
from .._front.model import Core, Native, Operator, Parameter, Pointwise
from .._plan.plans import Kernel, NativeCall, Plan, Role, Slot
from .._schedule.choice import Schedule
from .._schedule.elementwise import Elementwise, cost
from .._schedule.folding import Folding
from .._schedule.pipeline.model import Pipeline
from .._schedule.rows import Rows
from . import c_native, c_pipeline, c_pointwise, c_reduction
from .c_columns import ColumnWriter
from .c_expressions import FAULT_PREFIX
from .c_maths import out_of_line
from .c_rowwise import RowWriter, per_row_bits
from .c_signature import Signature, scalar_slots, signature_of
from .rendering import origin, render

_HALF_BITS = _dtypes.BY_NAME["uint16"]


def kernel_symbol(kernel: Kernel) -> str:
    return f"pyops_kernel_{kernel.symbol}"


def _code(dtype: DType | None) -> str:
    return f"PYOPS_{dtype.name.upper()}" if dtype else "PYOPS_UNREAD"


def _mask(dtypes: Iterable[DType]) -> str:
    return hex(sum(1 << _dtypes.ALL.index(dtype) for dtype in dtypes))


@dataclass(frozen=True)
class _Function:
    kind: str  # of its kernel, as in abi.h
    definition: str
    fields: str  # of its pyops_variant
    operands: tuple[DType | None, ...]
    outputs: tuple[DType, ...]

    @property
    def may_fail(self) -> bool:
        return FAULT_PREFIX in self.definition


def _elementwise(
    name: str, signature: Signature, kernel: Kernel, common: DType, schedule: Elementwise
) -> tuple[str, list[str]]:
    """The definition, and its fields."""
    fields = [f".loop = {name}", f".cost = {cost(schedule.outputs)}"]
    may_widen = _dtypes.INT64 in kernel.dtypes and not any(kernel.result_dtypes)
    gives_integers = any(node.dtype.kind is _dtypes.Kind.INTEGRAL for node in schedule.outputs)
    if may_widen and common.kind is _dtypes.Kind.INTEGRAL and not gives_integers:
        fields.append(".widens = true")
    return c_pointwise.pointwise_loop(name, signature, schedule), fields


def _rows(name: str, signature: Signature, scalar_count: int, rows: Rows) -> tuple[str, list[str]]:
    """The definitions, and their fields."""
    writer = RowWriter(name, signature, scalar_count)
    definition, fields = writer.definition(rows, rows.row), [f".loop = {name}"]
    if rows.columns:
        definition += "\n\n" + ColumnWriter(writer).definition(rows, rows.columns)
        fields.append(f".columns = {name}_columns")
    fields += [
        f".cost = {cost(rows.outputs)}",
        f".per_row = {hex(per_row_bits(signature, rows))}",
        f".scratch = {max(form.scratch for form in (rows.row, rows.columns) if form)}",
        f".held = {rows.device.held}",
    ]
    if rows.sequential:
        fields.append(".sequential = true")
    return definition, fields


def _operand_slots(kernel: Kernel) -> list[Slot]:
    return [slot for slot in kernel.slots if slot.role in (Role.OPERAND, Role.SAVED)]


def _pipeline(operator: Operator, kernel: Kernel, common: DType, pipeline: Pipeline) -> _Function:
    """Its stages are in a file of their own."""
    symbol = c_pipeline.pipeline_symbol(kernel, common)
    required = {parameter.name for parameter in operator.tensors if not parameter.optional}
    operands = (
        pipeline.buffers[s.name].dtype if s.name in required else None
        for s in _operand_slots(kernel)
    )
    outputs = (*(node.dtype for node in pipeline.outputs), *[common] * len(kernel.result_dtypes))
    definition = f"extern const pyops_pipeline {symbol};"
    return _Function(
        "PIPELINE",
        definition,
        f".pipeline = &{symbol}",
        tuple(operands),
        outputs[: len(kernel.result_dtypes)],
    )


def _trailing_dims(kernel: Kernel) -> str | None:
    """As a core signature, for `vmap`, which needs only each operand's number of them."""
    pipeline = next(iter(kernel.programs.values()))
    if not isinstance(pipeline, Pipeline):
        return None
    ranks = (len(pipeline.buffers[slot.name].sizes) - 1 for slot in _operand_slots(kernel))
    return ", ".join(f"{rank}{', 0' * rank}" for rank in ranks)


def _function(
    operator: Operator, kernel: Kernel, common: DType, program: Schedule | NativeCall
) -> _Function:
    name = f"op_{kernel.symbol}_{common.suffix}"
    if isinstance(program, NativeCall):
        definition = c_native.native_function(name, operator, kernel, common)
        field = f".native = {name}"
        return _Function("NATIVE", definition, field, program.operands, program.outputs)
    if isinstance(program, Pipeline):
        return _pipeline(operator, kernel, common, program)
    signature, scalar_count = signature_of(kernel, common, program.roots), len(scalar_slots(kernel))
    match program:
        case Elementwise():
            kind = "POINTWISE"
            definition, fields = _elementwise(name, signature, kernel, common, program)
        case Folding():
            kind, fields = "REDUCTION", [f".reducer = &{name}"]
            definition = c_reduction.reduction_functions(name, signature, program, scalar_count)
        case Rows():
            kind = "ROWWISE"
            definition, fields = _rows(name, signature, scalar_count, program)
    outputs = tuple(node.dtype for node in program.outputs)
    return _Function(kind, definition, ", ".join(fields), signature.operand_dtypes, outputs)


def _on_bits(function: _Function, half: DType) -> _Function:
    """The function for uint16, taking a half type as it is."""
    return replace(
        function,
        operands=tuple(half if d is _HALF_BITS else d for d in function.operands),
        outputs=tuple(half if d is _HALF_BITS else d for d in function.outputs),
    )


def _result(
    operator: Operator,
    kernel: Kernel,
    common: DType,
    computed: DType,
    wanted: DType | Parameter | None,
) -> str:
    if isinstance(wanted, Parameter):
        return f"PYOPS_LIKE_ARGUMENT + {operator.parameters.index(wanted)}"
    if wanted:
        return _code(wanted)
    if computed.inexact and not common.inexact:
        return "PYOPS_DEFAULT_FLOAT" if computed.real is computed else "PYOPS_DEFAULT_COMPLEX"
    return _code(common if computed is common.compute and kernel.rounds_to_half else computed)


def _core_dims(core: Core) -> str:
    symbols = list(dict.fromkeys(dim for item in core.dims for dim in item if isinstance(dim, str)))
    coded = (
        [len(item), *(symbols.index(d) if isinstance(d, str) else -1 - d for d in item)]
        for item in core.dims
    )
    return ", ".join(str(value) for item in coded for value in item)


def kernel_source(operator: Operator, kernel: Kernel) -> str:
    functions = {
        dtype: _function(operator, kernel, dtype, program)
        for dtype, program in kernel.programs.items()
    }
    variants = []
    for dtype in (dtype for dtype in _dtypes.ALL if dtype in kernel.dtypes):
        function = functions[dtype.compute]
        if operator.raw_halves and dtype.compute is not dtype:
            function = _on_bits(functions[_HALF_BITS], dtype)
        results = zip(function.outputs, kernel.result_dtypes, strict=True)
        variants.append(
            {
                "code": _code(dtype),
                "dtypes": ", ".join(map(_code, function.operands + function.outputs)),
                "results": ", ".join(
                    _result(operator, kernel, dtype, *result) for result in results
                ),
                "fields": function.fields + ", .may_fail = true" * function.may_fail,
            }
        )
    native = operator.body if isinstance(operator.body, Native) else None
    return render(
        "kernel.c",
        functions=[function.definition.rstrip() for function in functions.values()],
        symbol=kernel_symbol(kernel),
        name=operator.name,
        kind=next(iter(functions.values())).kind,
        kernel=kernel,
        slots=[(slot, _mask(slot.accepts)) for slot in kernel.slots],
        predicate=operator.body.has_implicit_axes
        and all(dtype is BOOL for function in functions.values() for dtype in function.outputs),
        native=native,
        keeps_layout=kernel.is_pipeline and isinstance(operator.body, Pointwise),
        assertions=list(map(quoted, kernel.assertions)),
        dispatches=bool(operator.dispatch),
        core_dims=_core_dims(native.core) if native and native.core else _trailing_dims(kernel),
        variants=variants,
    )


def operator_source(plan: Plan) -> str:
    """The first line alone says where the entry is, so that moving it need recompile nothing."""
    kernels = [kernel_source(plan.operator, kernel) for kernel in plan.kernels]
    programs = (program for kernel in plan.kernels for program in kernel.programs.values())
    maths = out_of_line(p.roots for p in programs if isinstance(p, Folding | Rows))
    return render("operator.c", origin=origin(plan.operator), out_of_line=maths, kernels=kernels)


def pipeline_sources(operator: Operator, kernels: Iterable[Kernel]) -> dict[str, str]:
    """By the names of their files. Each dtype has its own, so that they compile side by side."""
    return {
        f"{kernel.symbol}-{dtype.suffix}": c_pipeline.pipeline_source(
            kernel, dtype, origin(operator)
        )
        for kernel in kernels
        for dtype, program in kernel.programs.items()
        if isinstance(program, Pipeline) and not kernel.shares
    }


def library_source() -> str:
    return render("library.c")
