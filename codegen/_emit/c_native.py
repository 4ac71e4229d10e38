"""Instantiates a native kernel's C source for one dtype."""

from __future__ import annotations

from .._dtypes import COMPLEX64, COMPLEX128, FLOAT32, FLOAT64, WIDEST, DType, Kind
from .._front.model import Native, Operator, Parameter
from .._ir.calls import scalar_dtype
from .._plan.plans import Kernel, Role
from .c_signature import scalar_field, scalar_slots
from .rendering import render

_NATIVE_TYPES = {COMPLEX64: "float _Complex", COMPLEX128: "double _Complex"}
_BLAS_LETTERS = {FLOAT32: "s", FLOAT64: "d", COMPLEX64: "c", COMPLEX128: "z"}
_RESERVED_WORDS = """api auto bool break case char const continue default do double
    else enum extern false float for goto if inline int long register restrict return short signed
    sizeof static struct switch true typedef union unsigned void volatile while NULL"""
_RESERVED = frozenset(_RESERVED_WORDS.split())
_TENSOR = "const pyops_tensor *"


def _identifier(name: str) -> str:
    """A name that C has a use for gets a trailing underscore."""
    is_type_or_macro = name.endswith("_t") or name.startswith("PYOPS_")
    return f"{name}_" if name in _RESERVED or is_type_or_macro else name


def _native_type(dtype: DType) -> str:
    return _NATIVE_TYPES.get(dtype, dtype.c_type)


def _argument(kernel: Kernel, index: int, parameter: Parameter, common: DType) -> tuple[str, str]:
    """A parameter's C type, and the expression that passes it."""
    given = f"arguments[{index}]"
    if parameter.is_tensor or parameter.optional:
        return _TENSOR, given
    if kernel.slots[index].role in (Role.SCALAR, Role.CONSTANT):
        dtype, at = scalar_dtype(parameter, common), scalar_slots(kernel).index(parameter.name)
        if dtype.kind is Kind.COMPLEX:
            return "double _Complex ", f"__builtin_complex(scalars[{at}].real, scalars[{at}].imag)"
        return f"{dtype.c_type} ", scalar_field(at, dtype)
    if parameter.kinds == ("str",):
        return "const char *", f"{given}->data"
    return "pyops_ints ", f"(pyops_ints){{{given}->data, {given}->numel}}"


def native_function(name: str, operator: Operator, kernel: Kernel, common: DType) -> str:
    assert isinstance(operator.body, Native)
    arguments = [
        (parameter.name, *_argument(kernel, index, parameter, common))
        for index, parameter in enumerate(operator.parameters)
        if kernel.slots[index].role not in (Role.DTYPE, Role.DEVICE)
    ]
    for index, result in enumerate(operator.result_names, len(operator.parameters)):
        arguments.append(
            (result + "_" * bool(operator.parameter(result)), _TENSOR, f"arguments[{index}]")
        )
    blas = operator.body.blas
    calls_blas = blas == "all" or (blas == "complex" and common.kind is Kind.COMPLEX)
    return render(
        "native.c",
        name=name,
        source=operator.body.source.as_posix(),
        dtype=common,
        scalar_t=_native_type(common),
        acc_t="uint64_t"
        if common.unsigned
        else _native_type(WIDEST[max(common.kind, Kind.INTEGRAL)]),
        real_t=_native_type(common).removesuffix(" _Complex"),
        blas_letter=calls_blas and _BLAS_LETTERS.get(common),
        parameters=", ".join(c_type + _identifier(name) for name, c_type, _ in arguments),
        values=", ".join(value for _, _, value in arguments),
    )
