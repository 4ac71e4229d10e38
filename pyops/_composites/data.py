"""Making tensors from Python's and NumPy's containers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pyops._core import _device, _dtype, _settings, ops
from pyops._core._promotion import kind_of
from pyops._exchange import _dlpack, _numpy
from pyops._exchange._foreign import untraced
from pyops._runtime import _errors
from pyops._runtime._library import lib
from pyops._tensor import Tensor

_MAX_DIMS = 64


def from_numpy(ndarray: object) -> Tensor:
    return _numpy.from_array(_as_array(ndarray) if isinstance(ndarray, np.matrix) else ndarray)


def _is_array(data: Any) -> bool:
    if isinstance(data, str | bytes):  # as some of NumPy's scalars are
        return False
    return hasattr(type(data), "__array__") or hasattr(data, "__array_interface__")


def _as_array(data: Any, may_copy: bool = True) -> np.typing.NDArray[Any]:
    """A matrix has other operators than an array, but its numbers mean the same."""
    is_scalar = isinstance(data, np.generic)
    copy = None if may_copy or is_scalar else False
    return np.array(data, copy=copy, subok=not isinstance(data, np.matrix))


def _as_python(item: Any) -> Any:
    """A number or a list. As in PyTorch, a tensor of one element is a number."""
    if isinstance(item, Tensor):
        return item.item() if item._numel == 1 else item.tolist()
    if _is_array(item):
        return _numpy.read_array(_as_array(item)).tolist()
    if isinstance(item, int | float | complex):
        return list(_dtype.BY_PYTHON_TYPE)[kind_of(item)](item)
    if isinstance(item, Sequence) and not isinstance(item, str | bytes):
        return list(item)
    raise TypeError(f"a tensor holds numbers, not {type(item).__name__}")


def _flatten(data: Any) -> tuple[list[int], list[Any], bool]:
    """The shape, the Python numbers in row-major order, and whether any had to be converted."""
    shape: list[int] = []
    level, converted = [data], False
    while len(shape) <= _MAX_DIMS:
        types = set(map(type, level))
        if types <= _dtype.BY_PYTHON_TYPE.keys():
            return shape, level, converted
        if not types <= {list, tuple}:
            level, converted = list(map(_as_python, level)), True
            if not any(isinstance(item, list) for item in level):
                continue
        lengths = {len(item) if isinstance(item, list | tuple) else None for item in level}
        if len(lengths) > 1:
            raise ValueError(f"the rows at dimension {len(shape)} are not all of one length")
        shape.append(len(level[0]))
        level = [item for row in level for item in row]
    raise ValueError(f"a tensor has at most {_MAX_DIMS} dimensions")


def _dtypes_in(data: Any) -> set[_dtype.dtype]:
    if isinstance(data, Tensor):
        return {data.dtype}
    if _is_array(data):
        return {_numpy.read_array(_as_array(data)).dtype}
    if isinstance(data, Sequence):
        return set().union(*map(_dtypes_in, data))
    return {_settings.default_dtype_of_kind(kind_of(data))}


def _promoted(dtypes: set[_dtype.dtype]) -> _dtype.dtype:
    code, *others = [dtype._code for dtype in dtypes or [_settings.get_default_dtype()]]
    for other in others:
        code = lib.pyops_promote(code, other)
    return _dtype.BY_CODE[code]


def _from_sequence(data: Any, dtype: _dtype.dtype | None) -> Tensor:
    shape, numbers, converted = _flatten(data)
    kind = max(
        (_dtype.BY_PYTHON_TYPE[cls]._kind for cls in set(map(type, numbers))),
        default=_dtype.FLOATING,
    )
    if dtype is None:
        dtype = _promoted(_dtypes_in(data)) if converted else _settings.default_dtype_of_kind(kind)
    if kind == _dtype.COMPLEX and _dtype.BOOL < dtype._kind < _dtype.COMPLEX:
        raise TypeError(f"complex numbers cannot be stored as {dtype._name}")
    staged = (dtype._name, dtype._name, np.float64, np.complex128)[dtype._kind]
    try:
        array = np.array(numbers, staged)
    except (OverflowError, ValueError) as error:
        raise _errors.NumberOverflowError(
            f"a number does not fit in {dtype._name}: {error}"
        ) from None
    return ops._copy(_numpy.from_array(array.reshape(shape)), dtype, None, None)


def shared(data: Any, may_copy: bool = True) -> Tensor | None:
    """A tensor on the memory of any kind of array, or None for anything else."""
    if isinstance(data, Tensor):
        return data
    if hasattr(data, "__dlpack__") and not isinstance(data, np.ndarray):
        return _dlpack.from_dlpack(data, copy=None if may_copy else False)
    if hasattr(data, "__cuda_array_interface__"):
        from pyops.cuda import _array_interface  # which few programs need

        return _array_interface.adopt(data)
    if not _is_array(data):
        return None
    return (_numpy.read_array if may_copy else _numpy.from_array)(_as_array(data, may_copy))


@untraced
def as_tensor(data: Any, dtype: _dtype.dtype | None, device: _device.device | None) -> Tensor:
    source = shared(data)
    return (_from_sequence(data, dtype) if source is None else source).to(device, dtype)


@untraced
def tensor(
    data: Any, dtype: _dtype.dtype | None, device: _device.device | None, requires_grad: bool
) -> Tensor:
    if (source := shared(data)) is not None:
        result = ops._copy(source.detach(), dtype, device, None)
    else:
        result = _from_sequence(data, dtype)
    return (result.to(device) if device else result).requires_grad_(requires_grad)
