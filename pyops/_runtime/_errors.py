"""Exceptions. Each is the Python class that fits, and also the RuntimeError that PyTorch raises."""

from __future__ import annotations

import sys
import warnings

from pyops._runtime import _extension


class BadIndexError(IndexError, RuntimeError):
    """An index or a dimension is out of range."""


class NumberOverflowError(OverflowError, RuntimeError):
    """A Python number does not fit in the dtype that it meets."""


class IntegerDivisionError(ZeroDivisionError, RuntimeError):
    """An integer was divided by zero."""


class OutOfMemoryError(MemoryError, RuntimeError):
    """A tensor could not be allocated."""


class OutputShapeError(RuntimeError):
    """A destination does not have the result's shape."""


class ShapeError(RuntimeError):
    """Sizes or dimensions do not fit together."""


class UnsupportedDTypeError(RuntimeError):
    """An operator is not implemented for a dtype."""


class DeviceMismatchError(RuntimeError):
    """Tensors are on two devices."""


class MissingKernelError(NotImplementedError):
    """An operator has no kernel for a device."""


class StorageBoundsError(RuntimeError):
    """A view would reach outside its storage."""


class NoDataError(RuntimeError):
    """The elements of a tensor on the meta device are needed."""


class NoDataToConvertError(NoDataError, TypeError):
    """As above, by a conversion to NumPy or to Python's lists."""


class PerExampleError(RuntimeError):
    """Python needs the elements of a tensor under `vmap`, which differ between examples."""


class VmapLoopWarning(UserWarning):
    """A native operator has no `vmap` rule, and so runs once for each example."""


class MissingDerivativeError(RuntimeError):
    """A gradient is needed that its entry leaves `not_implemented`."""


class LinAlgError(RuntimeError):
    """A matrix is singular or not positive-definite, or a factorisation did not converge."""

    __module__ = "pyops.linalg"


# In the order of the statuses in abi.h.
BY_STATUS = (
    RuntimeError,
    RuntimeError,
    BadIndexError,
    NumberOverflowError,
    IntegerDivisionError,
    OutOfMemoryError,
    OutputShapeError,
    LinAlgError,
    MissingKernelError,
    ShapeError,
    UnsupportedDTypeError,
    DeviceMismatchError,
    StorageBoundsError,
    NoDataError,
    PerExampleError,
)

_extension.register(errors=BY_STATUS)

NAMED_ERRORS = (RuntimeError, ValueError, TypeError, IndexError)


def type_name(value: object) -> str:
    """Tells another library's `Tensor` from ours."""
    cls = type(value)
    is_namesake = (
        cls.__name__ in ("Tensor", "dtype", "device", "layout", "memory_format")
        and cls.__module__ != "pyops"
    )
    return f"{cls.__module__}.{cls.__name__}" if is_namesake else cls.__name__


def name_error(operator: str, error: Exception) -> None:
    """Starts the message with the operator's name, which replaces that of a private helper."""
    if len(error.args) != 1 or not isinstance(message := error.args[0], str):
        return
    inner, found, rest = message.partition("(): ")
    is_private = inner.startswith("_") and not inner.endswith("__")
    if found and inner.isidentifier() and (is_private or inner == operator):
        message = rest
    error.args = (f"{operator}(): {message}",)


def warn_caller(message: str) -> None:
    """Blames the nearest line outside pyops, however many of its layers lie between."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("pyops."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
