"""One C file per operator: its loops, and the descriptors through which the runtime calls them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from .. import _dtypes
from .._cuda.text import quoted
from .._dtypes import BOOL, DType
from .._front.model import Core, Native, Operator, Parameter, Reduction
from .._ir.reductions import Reducer
from .._plan.plans import Kernel, Loop, NativeCall, Plan, Program, Rows
from . import c_native, c_pointwise, c_reduction, cuda_rowwise
from .c_columns import ColumnWriter
from .c_expressions import FAULT_PREFIX
from .c_rowwise import RowWriter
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
    definition: str
    fields: str  # of its pyops_variant
    operands: tuple[DType | None, ...]
    outputs: tuple[DType, ...]

    @property
    def may_fail(self) -> bool:
        return FAULT_PREFIX in self.definition


def _row_functions(
    name: str, signature: Signature, kernel: Kernel, common: DType, program: Rows
) -> tuple[str, str]:
    """Their definitions, and their fields."""
    by_columns = common.kind is _dtypes.Kind.FLOATING  # other dtypes do not repay the compiler
    writers = [RowWriter(name, signature, len(scalar_slots(kernel)))]
    if by_columns:
        writers.append(ColumnWriter(writers[0]))
    definition = "\n\n".join([writer.definition(program) for writer in writers])
    fields = [
        f".loop = {name}",
        *[f".columns = {name}_columns"] * by_columns,
        f".cost = {c_pointwise.cost(program.outputs)}",
        f".per_row = {hex(writers[0].per_row)}",
        f".scratch = {max(writer.scratch for writer in writers)}",
        f".held = {cuda_rowwise.held_bytes(program)}",
        *[".sequential = true"] * cuda_rowwise.is_sequential(program),
    ]
    return definition, ", ".join(fields)


def _function(operator: Operator, kernel: Kernel, common: DType, program: Program) -> _Function:
    name = f"op_{kernel.symbol}_{common.suffix}"
    if isinstance(program, NativeCall):
        definition = c_native.native_function(name, operator, kernel, common)
        return _Function(definition, f".native = {name}", program.operands, program.outputs)
    outputs = tuple(node.dtype for node in program.outputs)
    if isinstance(program, Reducer):
        assert isinstance(operator.body, Reduction)
        signature = signature_of(
            kernel, common, program.identity + program.map + program.combine + program.outputs
        )
        definition = c_reduction.reduction_functions(
            name, signature, program, len(scalar_slots(kernel)), operator.body
        )
        return _Function(definition, f".reducer = &{name}", signature.operand_dtypes, outputs)
    signature = signature_of(kernel, common, program.outputs)
    if isinstance(program, Rows):
        definition, fields = _row_functions(name, signature, kernel, common, program)
        return _Function(definition, fields, signature.operand_dtypes, outputs)
    fields = f".loop = {name}, .cost = {c_pointwise.cost(program.outputs)}"
    may_widen = _dtypes.INT64 in kernel.dtypes and not any(kernel.result_dtypes)
    gives_integers = any(dtype.kind is _dtypes.Kind.INTEGRAL for dtype in outputs)
    if may_widen and common.kind is _dtypes.Kind.INTEGRAL and not gives_integers:
        fields += ", .widens = true"
    return _Function(
        c_pointwise.pointwise_loop(name, signature, program.outputs),
        fields,
        signature.operand_dtypes,
        outputs,
    )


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
    program = next(iter(kernel.programs.values()))
    native = operator.body if isinstance(operator.body, Native) else None
    return render(
        "kernel.c",
        functions=[function.definition.rstrip() for function in functions.values()],
        symbol=kernel_symbol(kernel),
        name=operator.name,
        kind={Loop: "POINTWISE", Rows: "ROWWISE", Reducer: "REDUCTION", NativeCall: "NATIVE"}[
            type(program)
        ],
        kernel=kernel,
        slots=[(slot, _mask(slot.accepts)) for slot in kernel.slots],
        predicate=not native
        and all(dtype is BOOL for function in functions.values() for dtype in function.outputs),
        native=native,
        assertions=list(map(quoted, kernel.assertions)),
        dispatches=bool(operator.dispatch),
        core_dims=_core_dims(native.core) if native and native.core else None,
        variants=variants,
    )


def operator_source(plan: Plan) -> str:
    """The first line alone says where the entry is, so that moving it need recompile nothing."""
    kernels = [kernel_source(plan.operator, kernel) for kernel in plan.kernels]
    return render("operator.c", origin=origin(plan.operator), kernels=kernels)


def library_source() -> str:
    return render("library.c")
