"""Small services that generated implementations call."""

from __future__ import annotations

import importlib
import sys
from collections import namedtuple
from collections.abc import Callable
from functools import partial
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from pyops import return_types
from pyops._calls import devices
from pyops._core import _dtype, _geometry, _layout, ops
from pyops._core._trees import flattened
from pyops._runtime import _errors, _extension, _library
from pyops._tensor import Tensor
from pyops.autograd._modes import call_unobserved


def kernel_finder(module_path: str) -> Callable[[str], Callable[..., Any]]:
    """Finds the kernels of the library that stands beside a generated module."""
    folder = Path(module_path).parent
    address_of = _library.open_kernels(folder)

    def find(symbol: str) -> Callable[..., Any]:
        devices.ORIGINS[address := address_of(symbol)] = symbol, folder
        return _extension.bind(address)

    return find


def rule_finder(module_path: str) -> Callable[[str], int]:
    """Finds the addresses of its compiled rules."""
    return _library.open_kernels(Path(module_path).parent)


def any_complex(*values: Any) -> bool:
    for value in values:
        dtype = value.dtype if isinstance(value, Tensor) else value
        if dtype.is_complex if isinstance(dtype, _dtype.dtype) else isinstance(value, complex):
            return True
    return False


def require_dtypes(operator: str, allowed: tuple[str, ...], *values: Any) -> None:
    for value in values:
        dtype = value.dtype if isinstance(value, Tensor) else value
        if isinstance(dtype, _dtype.dtype) and dtype._name not in allowed:
            raise _errors.UnsupportedDTypeError(
                f"{operator}(): not implemented for {dtype._name}; it supports {', '.join(allowed)}"
            )


def require_own_dtype(operator: str, name: str, allowed: tuple[str, ...], value: Any) -> None:
    """An empty tensor is let through, since `tensor([])` is floating."""
    if isinstance(value, Tensor) and value.dtype._name not in allowed and value._numel:
        raise RuntimeError(
            f"{operator}(): {name} must have dtype {' or '.join(allowed)}, not {value.dtype._name}"
        )


def on_copy(update: Callable[..., Any], first: Tensor, *others: Any) -> Tensor:
    """The functional form of an operator that `updates` its first argument."""
    result = ops._copy(first, None, None, None if first._contiguous else _layout.contiguous_format)
    result._set_disposable(True)
    update(result, *others)
    result._set_disposable(False)
    return result


def on_untracked_copy(update: Callable[..., Any], first: Tensor, *others: Any) -> Tensor:
    return on_copy(update, first._alias(), *others)


def one_per_row(name: str, value: Any, dim: Any, *others: Any) -> Any:
    """Gives a `per_row` argument the row's dimensions, with size 1, so that it broadcasts."""
    if not isinstance(value, Tensor) or not value.ndim:
        return value
    shape = _geometry.broadcast(*(t._sizes for t in others if isinstance(t, Tensor)))
    dims = _geometry.row_dims(dim, len(shape))
    rows = [size for d, size in enumerate(shape) if d not in dims]
    sizes = [1] * (len(rows) - value.ndim) + list(value._sizes)
    if len(sizes) > len(rows) or any(
        a != b and 1 not in (a, b) for a, b in zip(sizes, rows, strict=True)
    ):
        raise RuntimeError(
            f"{name} has one value a row, so its shape must broadcast to {rows}, and is "
            f"{list(value._sizes)}"
        )
    for d in dims:
        sizes.insert(d, 1)
    return value.view(sizes)


def untracked(body: Callable[..., Any]) -> Callable[..., Any]:
    """The body of a composite whose history is one node, made from its own derivative."""
    return _extension.unless_tracked(body, partial(_run_untracked, body))


def _run_untracked(body: Callable[..., Any], *values: Any) -> Any:
    leaves = tuple(flattened(values))
    if _extension.edges(*leaves) is None:
        return body(*values)
    # That node cannot follow writes through a view, so a result gets memory of its own.
    shared = {value._storage_id for value in leaves if isinstance(value, Tensor)}

    def fresh(result: Any) -> Any:
        if not isinstance(result, Tensor):
            return result
        return (
            result._alias().clone()
            if result._storage_id and result._storage_id in shared
            else result._alias()
        )

    result = call_unobserved(body, *values)
    return tuple(map(fresh, result)) if isinstance(result, tuple | list) else fresh(result)


def imported_on_use(reference: str, scope: dict[str, Any]) -> Callable[..., Any]:
    """The function of a dotted name. A pack's own modules come before any others."""

    def load() -> Any:
        module, _, function = reference.rpartition(".")
        own = scope.get("_own_package")
        if own and PathFinder.find_spec(module.partition(".")[0], sys.modules[own].__path__):
            module = f"{own}.{module}"
        return getattr(importlib.import_module(module), function)

    return _extension.deferred([load])


def result_tuple(operator: str, fields: tuple[str, ...], home: ModuleType = return_types) -> type:
    make: Callable[..., type] = namedtuple
    cls = make(operator, fields, module=home.__name__)
    # Pickle finds a class by this name, which the operator's other overloads may have taken.
    while cls.__qualname__ in vars(home):
        cls.__qualname__ += f"_{'_'.join(fields)}"
    setattr(home, cls.__qualname__, cls)
    return cls
