"""What a NumPy ufunc does when it meets a tensor."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from pyops import _gate

if TYPE_CHECKING:
    from pyops._tensor import Tensor

# `array + tensor` arrives as np.add(array, tensor), and so on.
_REFLECTED: dict[np.ufunc, str] = {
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


def _as_array(value: Any) -> Any:
    return np.asarray(value) if isinstance(value, _gate.TensorBase) else value


def apply(
    tensor: Tensor, ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    """Arrays yield to tensors in Python's operators. The rest, `array += tensor` included, is
    NumPy's own work on the tensor's memory, and so refuses a tensor that requires grad."""
    if method == "__call__" and not options and ufunc in _REFLECTED and inputs[0] is not tensor:
        return getattr(tensor, _REFLECTED[ufunc])(inputs[0])
    options = {
        name: tuple(map(_as_array, value)) if name == "out" else _as_array(value)
        for name, value in options.items()
    }
    return getattr(ufunc, method)(*map(_as_array, inputs), **options)
