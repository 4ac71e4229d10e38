"""What NumPy's ufuncs and functions do when they meet a tensor."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from pyops._core import _trees, ops
from pyops._core._tensor_base import Tensor
from pyops._exchange import _numpy
from pyops._exchange._foreign import is_foreign
from pyops._runtime import _extension

# `array + tensor` arrives as np.add(array, tensor), and so on.
REFLECTED: dict[np.ufunc, str] = {
    np.add: "__radd__",
    np.subtract: "__rsub__",
    np.multiply: "__rmul__",
    np.divide: "__rtruediv__",
    np.floor_divide: "__rfloordiv__",
    np.remainder: "__rmod__",
    np.divmod: "__rdivmod__",
    np.power: "__rpow__",
    np.matmul: "__rmatmul__",
    np.bitwise_and: "__rand__",
    np.bitwise_or: "__ror__",
    np.bitwise_xor: "__rxor__",
    np.left_shift: "__rlshift__",
    np.right_shift: "__rrshift__",
    np.equal: "__eq__",
    np.not_equal: "__ne__",
    np.less: "__gt__",
    np.less_equal: "__ge__",
    np.greater: "__lt__",
    np.greater_equal: "__le__",
}
# Beyond those of the array API standard, these ufuncs have an operator.
_OF_TOP_LEVEL = ("exp2", "deg2rad", "rad2deg", "fmax", "fmin", "fmod", "logaddexp2", "heaviside",
                 "divmod", "frexp", "gcd", "lcm")  # fmt: skip
_SYNONYMS = {"rint": "round", "fabs": "abs", "radians": "deg2rad", "degrees": "rad2deg"}
_READ_NO_ELEMENTS = (np.shape, np.ndim, np.size)
# The functions that write to their first argument, and its name.
_IN_PLACE = {
    np.copyto: "dst",
    np.put: "a",
    np.putmask: "a",
    np.place: "arr",
    np.put_along_axis: "arr",
    np.fill_diagonal: "a",
}


def _promoting(operator: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *inputs: operator(*ops._promoted(*inputs) if inputs[1:] else inputs)


def _ldexp(x: Any, exponent: Any) -> Any:
    x, exponent = ops.as_tensor(x), ops.as_tensor(exponent)
    if exponent.is_floating_point() or exponent.is_complex():
        raise TypeError(f"NumPy's ldexp() needs integer exponents, not {exponent.dtype._name}")
    return ops.ldexp(x, exponent)


@cache
def _operators() -> dict[np.ufunc, Callable[..., Any]]:
    named: dict[str, Any] = {"float_power": ops.float_power, "ldexp": _ldexp}
    named |= vars(ops._modules["array_api"])
    named |= {name: _promoting(getattr(ops, name)) for name in _OF_TOP_LEVEL}
    named |= {name: named[other] for name, other in _SYNONYMS.items()}
    ufuncs = {name: each for name, each in vars(np).items() if isinstance(each, np.ufunc)}
    return {ufunc: named[name] for name, ufunc in ufuncs.items() if name in named}


def _has_own_ufuncs(value: Any) -> bool:
    """As Dask's arrays, pandas's series and arrays with units do. NumPy passes the call to them."""
    if isinstance(value, np.ndarray):
        return _numpy.has_own_arithmetic(value)
    if not hasattr(value, "__array_ufunc__") or isinstance(value, Tensor):
        return False
    return not is_foreign(value)


def _as_operand(value: Any) -> Any:
    return np.asarray(value) if isinstance(value, list | tuple | range) else value


def _suits_an_operator(value: Any) -> bool:
    """NumPy keeps its own rules for other dtypes: `np.sqrt` of integers is float64, and complex
    numbers are ordered."""
    if not isinstance(value, Tensor):
        return False
    is_beyond_numpy = not value.is_cpu or value._batch or _extension.edges(value)
    return value.is_floating_point() or bool(is_beyond_numpy)


def _as_array(name: str, value: Any) -> Any:
    if not isinstance(value, Tensor):
        return value
    if _extension.edges(value) is not None:
        raise RuntimeError(
            f"NumPy's {name}() cannot take a tensor that requires grad, or has a tangent; use a "
            "pyops operator, or detach()"
        )
    return _numpy.to_array(value)


def _in_numpy(name: str, function: Callable[..., Any], args: Any, options: dict[str, Any]) -> Any:
    args, options = _trees.mapped(partial(_as_array, name), (args, options))
    return function(*args, **options)


def _as_tensor(result: Any) -> Any:
    fits = type(result) is np.ndarray or isinstance(result, np.generic)
    return (
        _numpy.from_array(np.asarray(result)) if fits and _numpy.dtype_of(result.dtype) else result
    )


def _written(targets: Any) -> None:
    """Tells autograd of a write that NumPy is about to make, so that no saved value goes stale."""
    for target in targets if isinstance(targets, tuple) else (targets,):
        if isinstance(target, Tensor) and _extension.edges(target) is None:
            _extension.copy("out", target, target, False)


def apply_ufunc(
    tensor: Tensor, ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    """A call gives a tensor, and by an operator where there is one, so that it has a gradient."""
    if method == "__call__" and not options and not any(map(_has_own_ufuncs, inputs)):
        if ufunc in REFLECTED and isinstance(inputs[0], np.ndarray | np.generic):
            return getattr(tensor, REFLECTED[ufunc])(inputs[0])
        if any(map(_suits_an_operator, inputs)) and (operator := _operators().get(ufunc)):
            return operator(*map(_as_operand, inputs))
    given = options.get("out", ())
    _written(inputs[0] if method == "at" else given)
    result = _in_numpy(ufunc.__name__, getattr(ufunc, method), inputs, options)
    if method != "__call__" and not given:
        return result
    results = result if isinstance(result, tuple) else (result,)
    targets = given or (None,) * len(results)
    results = tuple(
        _as_tensor(r) if t is None else t for r, t in zip(results, targets, strict=True)
    )
    return results if isinstance(result, tuple) else results[0]


@cache
def _positional(function: Any) -> tuple[str, ...]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # older NumPy has none for those in C
        return {np.dot: ("a", "b", "out"), np.concatenate: ("arrays", "axis", "out")}.get(
            function, (_IN_PLACE.get(function, "a"),)
        )
    return tuple(each.name for each in parameters if each.kind < each.VAR_POSITIONAL)


def _overwritten(function: Any, named: dict[str, Any]) -> Any:
    """The input that a function is about to change, if any."""
    if function is np.nan_to_num and not named.get("copy", True):
        return named.get("x")
    return named.get("a" if named.get("overwrite_input") else _IN_PLACE.get(function, ""))


def _has_own_functions(value: Any) -> bool:
    """By NEP 18, NumPy then asks that value's type, which may know what to do with a tensor."""
    own = getattr(type(value), "__array_function__", np.ndarray.__array_function__)
    return own is not np.ndarray.__array_function__ and not isinstance(value, Tensor)


def apply_function(function: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """NumPy's own work on the tensors' memory. It would otherwise call their methods, which have
    PyTorch's meanings."""
    if any(map(_has_own_functions, _trees.leaves((args, options)))):
        return NotImplemented
    named = dict(zip(_positional(function), args, strict=False)) | options
    if function in _READ_NO_ELEMENTS:
        return function(**named | {"a": np.broadcast_to(False, named["a"].shape)})
    _written((out := named.get("out"), _overwritten(function, named)))
    implementation = getattr(function, "_implementation", function)  # which does not ask again
    result = _in_numpy(function.__name__, implementation, args, options)
    return out if isinstance(out, Tensor) else result
