"""NumPy's and SciPy's functions on symbols, as those libraries compute them.

A function is known by its identity, since anybody can define another of the same name. One that
is not known, or gets an argument that is not, raises, and runs in NumPy.
"""

from __future__ import annotations

import operator
import sys
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from pyops._calls.array_promotion import loop_dtypes
from pyops._core import _dtype, _layout, ops
from pyops._exchange import _numpy
from pyops._fusion import formulas, views
from pyops._fusion.library import Function
from pyops._fusion.symbols import Symbol, refuse_halves
from pyops._fusion.values import Unfusable

_SAME_UFUNCS = """add subtract multiply divide floor_divide remainder fmod negative absolute square
    sqrt exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh
    arcsinh arccosh arctanh hypot deg2rad rad2deg logaddexp logaddexp2 copysign signbit heaviside
    floor ceil trunc maximum minimum fmax fmin greater greater_equal less less_equal not_equal
    isnan isinf isfinite logical_and logical_or logical_xor logical_not bitwise_and bitwise_or
    bitwise_xor reciprocal matmul"""
_UFUNCS = {name: name for name in _SAME_UFUNCS.split()} | {
    "power": "pow", "rint": "round", "conjugate": "conj_physical", "equal": "eq", "sign": "sgn",
    "fabs": "abs", "radians": "deg2rad", "degrees": "rad2deg", "invert": "bitwise_not",
    "positive": "clone", "left_shift": "bitwise_left_shift", "right_shift": "bitwise_right_shift",
}  # fmt: skip
_OF_SCIPY = {"expit": "sigmoid", "gammaln": "lgamma"} | {
    name: name for name in ("erf", "erfc", "erfinv", "exp2", "expm1", "log1p", "logit", "xlogy")
}
UNARY: dict[Function, np.ufunc] = {
    operator.neg: np.negative, operator.pos: np.positive, operator.abs: np.absolute,
    operator.invert: np.invert,
}  # fmt: skip
BINARY: dict[Function, np.ufunc] = {
    operator.add: np.add, operator.sub: np.subtract, operator.mul: np.multiply,
    operator.truediv: np.divide, operator.floordiv: np.floor_divide, operator.mod: np.remainder,
    operator.pow: np.power, operator.matmul: np.matmul, operator.and_: np.bitwise_and,
    operator.or_: np.bitwise_or, operator.xor: np.bitwise_xor, operator.lshift: np.left_shift,
    operator.rshift: np.right_shift, operator.lt: np.less, operator.le: np.less_equal,
    operator.gt: np.greater, operator.ge: np.greater_equal, operator.eq: np.equal,
    operator.ne: np.not_equal,
}  # fmt: skip
IN_PLACE = {
    changing: function
    for function in BINARY
    if (changing := getattr(operator, f"i{function.__name__.rstrip('_')}", None))
}


@cache
def member(name: str) -> Function:
    """A method or a property of arrays and scalars, as a function."""

    def function(array: Any, *args: Any, **options: Any) -> Any:
        found = getattr(array, name)
        return found(*args, **options) if callable(found) else found

    function.__name__ = name
    return function


def _type_of(value: Any) -> Any:
    if type(value) is Symbol:
        return _numpy.numpy_dtype(value.value.dtype)
    return value if type(value) in (bool, int, float, complex) else value.dtype


def _converted(values: Sequence[Any], dtypes: Sequence[np.dtype[Any]]) -> list[Any]:
    context = next(each.context for each in values if type(each) is Symbol)

    def convert(value: Any, dtype: np.dtype[Any]) -> Symbol:
        if (ours := _numpy.dtype_of(dtype)) is None:
            raise Unfusable(f"pyops has no dtype like {dtype}")
        if type(value) is Symbol:
            return Symbol(formulas.cast(value.value, ours), context)
        with np.errstate(over="ignore"):
            number = np.array(value, dtype).item()
        return Symbol(formulas.constant(number, ours, context.device), context)

    return [*map(convert, values, dtypes)]


def _promoted(*values: Any) -> list[Any]:
    return _converted(values, [np.result_type(*map(_type_of, values))] * len(values))


def _ufunc(ufunc: np.ufunc, name: str, *inputs: Any, out: tuple[Any] | None = None) -> Any:
    operands = _converted(inputs, loop_dtypes(ufunc, [*map(_type_of, inputs)]))
    is_exact = operands[0].dtype._kind < _dtype.FLOATING
    if name == "reciprocal" and is_exact:
        raise Unfusable("it takes the reciprocal of integers")
    if name == "pow" and type(inputs[1]) in (int, float) and inputs[1] in (2, 3, -1, -2):
        operands[1] = inputs[1] if not is_exact else int(inputs[1])
    result = getattr(ops, name)(*operands)
    return result if out is None else out[0].assign(result.value)


def _power(base: Any, exponent: Any) -> Any:
    """An array's `**` takes a root, which differs from a power at -inf and -0."""
    is_root = type(exponent) is float and exponent == 0.5 and base.ndim
    if is_root and base.dtype._kind >= _dtype.FLOATING:
        return base.sqrt()
    return _ufunc(np.power, "pow", base, exponent)


def _in_place(function: Function, target: Any, other: Any) -> Any:
    return target.assign(function(target, other).value)


def _reduction(name: str) -> Function:
    def function(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
        given = {} if dtype is None else {"dtype": np.dtype(dtype)}
        refuse_halves(a.to(given["dtype"]) if given else a)
        if name == "prod" and axis is None:
            return a.reshape(-1).prod(0, **given).view((1,) * a.ndim if keepdims else ())
        return getattr(ops, name)(a, axis, keepdims, **given)

    return function


def _choice(name: str, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return getattr(ops, name)(a, axis, keepdims)


def _spread(name: str, a: Any, axis: Any = None, *, ddof: float = 0, keepdims: bool = False) -> Any:
    refuse_halves(a)
    return getattr(ops, name)(a, axis, correction=ddof, keepdim=keepdims)


def _scan(name: str, a: Any, axis: int | None = None) -> Any:
    refuse_halves(a)
    return getattr(ops, name)(a.reshape(-1) if axis is None else a, axis or 0)


def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    """As NumPy's, it overflows where the squares do."""
    if x.dtype._kind != _dtype.FLOATING or not (ord is None or (ord == 2 and type(axis) is int)):
        raise Unfusable("it is not the Euclidean norm of real numbers")
    refuse_halves(x)
    return (x * x).sum(axis, keepdims).sqrt()


def _getitem(array: Any, index: Any) -> Any:
    result = array[index]
    return (
        result
        if result.ndim or ... in (index if type(index) is tuple else (index,))
        else result.clone()
    )


def _astype(a: Any, dtype: Any, *, copy: bool = True) -> Any:
    return a.to(np.dtype(dtype), copy=copy)


def _copy(a: Any, order: str | None = None, *, usual: str = "K") -> Any:
    formats = {"C": _layout.contiguous_format, "K": _layout.preserve_format}
    return a.clone(memory_format=formats[order or usual])


def _reshape(a: Any, *shape: Any) -> Any:
    return a.reshape(*shape)


def _transpose(a: Any, *axes: Any) -> Any:
    given = axes[0] if len(axes) == 1 and type(axes[0]) is not int else axes
    return a.permute(given or [*reversed(range(a.ndim))])


def _squeeze(a: Any, axis: Any = None) -> Any:
    dims = (axis,) if type(axis) is int else axis
    if any(a.shape[dim] != 1 for dim in dims or ()):
        raise Unfusable("a squeezed dimension is longer than 1")
    return a.squeeze() if axis is None else a.squeeze(dims)


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    bounds = {
        "maximum": min if a_min is None else a_min,
        "minimum": max if a_max is None else a_max,
    }
    given = {name: bound for name, bound in bounds.items() if bound is not None}
    result, *others = _promoted(a, *given.values())
    for name, bound in zip(given, others, strict=True):
        result = getattr(ops, name)(result, bound)
    return result if given else a.clone()


def _round(a: Any, decimals: int = 0) -> Any:
    if a.dtype._kind != _dtype.FLOATING:
        if decimals < 0 or a.dtype._kind != _dtype.INTEGRAL:
            raise Unfusable(f"it rounds {a.dtype._name}")
        return a.clone()
    a, scale = _promoted(a, 10.0 ** abs(decimals))
    if decimals < 0:
        return (a / scale).round() * scale
    return (a * scale).round() / scale if decimals else a.round()


def _where(condition: Any, x: Any, y: Any, /) -> Any:
    dtypes = [np.dtype(bool), *[np.result_type(_type_of(x), _type_of(y))] * 2]
    return ops.where(*_converted((condition, x, y), dtypes))


def _filled(a: Any, fill_value: Any, dtype: Any = None) -> Any:
    chosen = np.dtype(_type_of(a) if dtype is None else dtype)
    return ops.full_like(a, np.array(fill_value, chosen).item(), dtype=chosen)


def _roll(a: Any, shift: Any, axis: Any = None) -> Any:
    return a.roll(shift, () if axis is None else axis)


def _pad(array: Any, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0) -> Any:
    widths = np.broadcast_to(pad_width, (array.ndim, 2)).tolist()
    name = {"constant": "constant", "edge": "replicate", "reflect": "reflect", "wrap": "circular"}
    value = np.array(constant_values, _type_of(array)).item() if mode == "constant" else None
    pad = [width for pair in reversed(widths) for width in pair]
    return ops._modules["nn.functional"].pad(array, pad, name[mode], value)


def _take(a: Any, indices: Any, axis: int | None = None) -> Any:
    table = a.reshape(-1) if axis is None else a
    dim = range(table.ndim)[axis or 0]
    return table[(*[slice(None)] * dim, indices)].clone(memory_format=_layout.contiguous_format)


def _take_along_axis(arr: Any, indices: Any, axis: int = -1) -> Any:
    dim = range(arr.ndim)[axis]
    pairs = enumerate(zip(arr.shape, indices.shape, strict=True))
    if any(size != count for d, (size, count) in pairs if d != dim):
        raise Unfusable("its indices broadcast")
    return Symbol(views.gathered_along(arr.value, indices.value, dim, wraps=True), arr.context)


def _dot(a: Any, b: Any) -> Any:
    if not 0 < b.ndim < 3:
        raise Unfusable("it is no matrix product")
    return ops.matmul(*_promoted(a, b))


def _einsum(subscripts: str, *operands: Any, optimize: Any = False) -> Any:
    if len(operands) < 2:
        raise Unfusable("it may give a view")
    return ops.einsum(subscripts, *_promoted(*operands))


def _cross(a: Any, b: Any) -> Any:
    a, b = ops.broadcast_tensors(*_promoted(a, b))
    return ops.cross(a, b, -1)


def _split(ary: Any, indices_or_sections: Any, axis: int = 0) -> Any:
    if type(indices_or_sections) is int and ary.shape[axis] % indices_or_sections:
        raise Unfusable("its parts are unequal")
    return list(ary.tensor_split(indices_or_sections, axis))


# By their names as functions of NumPy, and as methods.
_SHARED: dict[str, Function] = {
    **{name: _reduction(name) for name in ("sum", "mean", "prod")},
    **{name: partial(_choice, name) for name in ("any", "all", "argmax", "argmin")},
    **{name: partial(_choice, f"a{name}") for name in ("max", "min")},
    **{name: partial(_spread, name) for name in ("var", "std")},
    **{name: partial(_scan, name) for name in ("cumsum", "cumprod")},
    "astype": _astype,
    "clip": _clip,
    "round": _round,
    "squeeze": _squeeze,
    "take": _take,
    "dot": _dot,
    "reshape": _reshape,
    "ravel": lambda a: a.reshape(-1),
    "transpose": _transpose,
    "swapaxes": lambda a, axis1, axis2: a.transpose(axis1, axis2),
    "repeat": lambda a, repeats, axis=None: a.repeat_interleave(operator.index(repeats), axis),
    "real": lambda val: val.real if val.is_complex() else val,
    "imag": lambda val: val.imag,
}
_METHODS: dict[str, Function] = {
    **_SHARED,
    "T": _transpose,
    "mT": lambda a: a.transpose(-2, -1),
    "copy": partial(_copy, usual="C"),
    "flatten": lambda a: _copy(a, "C").view(-1),
    "conj": lambda a: a.conj_physical() if a.is_complex() else a,
}
_FUNCTIONS: dict[str, Function] = {
    **_SHARED,
    **{name: _reduction(name) for name in ("nansum", "nanmean")},
    **{name: _SHARED[name[1:]] for name in ("amax", "amin", "around")},
    "copy": _copy,
    "where": _where,
    "roll": _roll,
    "pad": _pad,
    "einsum": _einsum,
    "split": _split,
    "take_along_axis": _take_along_axis,
    "full_like": _filled,
    "zeros_like": lambda a, dtype=None: _filled(a, 0, dtype),
    "empty_like": lambda prototype, dtype=None: _filled(prototype, 0, dtype),
    "ones_like": lambda a, dtype=None: _filled(a, 1, dtype),
    "count_nonzero": lambda a, axis: ops.count_nonzero(a, axis),
    "concatenate": lambda arrays, axis=0: ops.cat(_promoted(*arrays), axis),
    "stack": lambda arrays, axis=0: ops.stack(_promoted(*arrays), axis),
    "hstack": lambda tup: ops.hstack(_promoted(*tup)),
    "vstack": lambda tup: ops.vstack(_promoted(*tup)),
    "column_stack": lambda tup: ops.column_stack(_promoted(*tup)),
    "expand_dims": lambda a, axis: a.unsqueeze(axis),
    "moveaxis": lambda a, source, destination: a.movedim(source, destination),
    "broadcast_to": lambda array, shape: array.expand(shape),
    "flip": lambda m, axis: m[(*[slice(None)] * range(m.ndim)[axis], slice(None, None, -1))],
    "diff": lambda a, n=1, axis=-1: a.diff(n, axis),
    "tril": lambda m, k=0: m.tril(k),
    "triu": lambda m, k=0: m.triu(k),
    "outer": lambda a, b: ops.mul(*_promoted(a.reshape(-1, 1), b.reshape(1, -1))),
    "cross": _cross,
    "nan_to_num": lambda x, *, nan=0.0, posinf=None, neginf=None: x.nan_to_num(nan, posinf, neginf),
}


@cache
def _by_identity() -> dict[Function, Function]:
    table = {
        getattr(np, name): function for name, function in _FUNCTIONS.items() if hasattr(np, name)
    }
    table |= {member(name): function for name, function in _METHODS.items()}
    for name, ours in _UFUNCS.items():
        table[getattr(np, name)] = partial(_ufunc, getattr(np, name), ours)
    table |= {function: table[ufunc] for function, ufunc in (UNARY | BINARY).items()}
    table |= {operator.pow: _power, operator.getitem: _getitem, np.linalg.norm: _norm}
    return table


def _known(function: Function) -> Function | None:
    name = getattr(function, "__name__", "")
    if name in _OF_SCIPY and getattr(sys.modules.get("scipy.special"), name, None) is function:
        return partial(_ufunc, function, _OF_SCIPY[name])
    return _by_identity().get(function)


def is_pure(function: Function) -> bool:
    return _known(function) is not None


def translated(function: Function) -> Function:
    if function in IN_PLACE:
        return partial(_in_place, translated(IN_PLACE[function]))
    if (found := operator.setitem if function is operator.setitem else _known(function)) is None:
        raise Unfusable("pyops has no formula for it")
    return found
