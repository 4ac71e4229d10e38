"""Runs the kernels that `dispatch`, or a back end, gives an operator on a device. The shape and
dtype rules are still the entry's own, and so is the gradient."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pyops._core import _device, _dtype, _geometry
from pyops._core._kernels import DEVICE, DTYPE, OPERAND, SCALAR, Kernel, described, on_meta
from pyops._runtime import _backends, _errors, _extension
from pyops._tensor import Tensor

_NUMBERS = {_dtype.FLOATING: float, _dtype.COMPLEX: complex}


class DeviceSource(NamedTuple):
    text: str
    names: tuple[str, ...]  # of the arguments, and then of the outputs
    threads: Callable[..., int] | None


ORIGINS: dict[int, tuple[str, Path]] = {}  # each kernel's symbol and build, by its address
_own: dict[tuple[int, str], Callable[..., Any] | DeviceSource] = {}


def with_kernel(kernel: Any, device_type: str, own: Callable[..., Any] | DeviceSource) -> None:
    _own[kernel.__self__, device_type] = own


def no_kernel(device: _device.device) -> _errors.MissingKernelError:
    """The message gets the operator's name on its way out."""
    return _errors.MissingKernelError(
        f"there is no kernel for {device}; move the tensors with to()"
    )


def _operand(value: Any, dtype: _dtype.dtype | None, device: _device.device) -> Tensor:
    """It has no history, and nothing of vmap's."""
    if isinstance(value, Tensor):
        dtype = dtype or value.dtype
        if value.dtype is dtype and value._device_code == device._code:
            return value._as_result(dtype._code)
    elif dtype is None:
        dtype = _dtype.BY_PYTHON_TYPE[type(value)]
    staged = _extension.empty(getattr(value, "_sizes", ()), dtype._code, device._code)
    _extension.copy("_copy", staged, value, False)
    return staged


def _values(
    kernel: Kernel, arguments: Sequence[Any], common: _dtype.dtype, device: _device.device
) -> list[Any]:
    values = []
    for value, role, promotes in zip(arguments, kernel.roles, kernel.promotes, strict=False):
        if role == DEVICE:
            value = device
        elif value is None:
            pass
        elif role == OPERAND:
            value = _operand(value, common if promotes else None, device)
        elif role == SCALAR:
            value = _NUMBERS.get(common._kind, int)(value)
        elif role == DTYPE:
            value = _dtype.BY_CODE[value]
        values.append(value)
    return values


def _run_source(
    kernel: Kernel,
    source: DeviceSource,
    values: list[Any],
    outputs: list[Tensor],
    common: _dtype.dtype,
    device: _device.device,
) -> None:
    if not kernel.takes_whole_tensors:
        cores = {i: core for i, core in kernel.operands.items() if values[i] is not None}
        parts = {i: values[i].ndim - core for i, core in cores.items()}
        batch = _geometry.broadcast(*(values[i]._sizes[:outer] for i, outer in parts.items()))
        for i, outer in parts.items():
            values[i] = values[i].expand((*batch, *values[i]._sizes[outer:]))
    threads = source.threads(*values, *outputs) if source.threads else outputs[0]._numel
    if not isinstance(threads, int):
        raise TypeError(f"`threads` must be an integer, not {threads!r}")
    named = zip(source.names, (*values, *outputs), strict=True)
    passed = {k: v for k, v in named if not isinstance(v, _dtype.dtype | _device.device)}
    backend = _backends.get(device._type)
    backend.run_source(device._index or 0, kernel.name, source.text, common, threads, passed)


def _as_result(result: Any, model: Tensor, device: _device.device, taken: set[int]) -> Tensor:
    """As a kernel's would be: in the rule's dtype, contiguous, and in memory of its own."""
    fits = isinstance(result, Tensor) and result._sizes == model._sizes
    if not fits or result._device_code != device._code:
        found = result._summary if isinstance(result, Tensor) else _errors.type_name(result)
        raise RuntimeError(
            f"the kernel for {device} must give a tensor of shape {list(model._sizes)} there, "
            f"and gave {found}"
        )
    is_fresh = result._storage_id not in taken and not result._read_only
    if not (is_fresh and result.dtype is model.dtype and result._contiguous):
        result, source = _extension.empty(model._sizes, model.dtype._code, device._code), result
        _extension.copy("_copy", result, source, False)
    taken.add(result._storage_id)
    return result._as_result(model._common_code)  # type: ignore[no-any-return]


def _run(kernel: Kernel, arguments: Sequence[Any]) -> Any:
    device = _device.of_operands(each for each in arguments if isinstance(each, Tensor))
    count = len(kernel.roles)
    own = _own.get((kernel.address, device._type))
    if own is None and not kernel.is_native:
        return NotImplemented
    targets = [each for each in arguments[count:] if isinstance(each, Tensor)]
    fills = bool(targets) and not kernel.is_native
    models = on_meta(kernel.run, arguments[:count] if fills else arguments)
    models = (models,) if kernel.outputs == 1 else models
    if (own := own or _backends.get(device._type).native_kernel(kernel.name)) is None:
        raise no_kernel(device)
    if fills:
        on_meta(kernel.run, arguments)
    for target in targets:
        if target._device_code != device._code:
            raise RuntimeError(_device.misplaced_output(target.device, device))
        _extension.copy(kernel.name, target, target, False)  # refuses it, or counts the write

    updates = bool(targets) and not fills
    common = targets[0].dtype if updates else _dtype.BY_CODE[models[0]._common_code]
    values = _values(kernel, arguments, common, device)
    if updates:
        for i in kernel.operands:
            if i and values[i] is not None and values[i]._may_overlap(values[0]):
                values[i] = values[i].clone()
        values[0]._set_disposable(targets[0]._disposable)
    if isinstance(own, DeviceSource):
        results = [
            _extension.empty(m._sizes, m.dtype._code, device._code) for m in models[updates:]
        ]
        _run_source(kernel, own, values, results or values[:1], common, device)
    else:
        results = own(*values)
        is_several = kernel.outputs > 1 and isinstance(results, tuple | list)
        results = results if is_several else [results]
    if updates:
        return targets[0]._alias()
    if len(results) != len(models):
        raise RuntimeError(f"the kernel for {device} must give {len(models)} tensors")
    taken = {each._storage_id for each in arguments if isinstance(each, Tensor)}
    results = [_as_result(*pair, device, taken) for pair in zip(results, models, strict=True)]
    for target, result in zip(targets, results, strict=False):
        _extension.copy(kernel.name, target, result, False)
    return None if fills else results[0] if kernel.outputs == 1 else tuple(results)


def _call(address: int, arguments: tuple[Any, ...]) -> Any:
    kernel = described(address)
    try:
        return _run(kernel, arguments)
    except _errors.NAMED_ERRORS as error:
        _errors.name_error(kernel.name, error)
        raise


def _load_kernel(code: int, address: int, common: int, request: bytes) -> int:
    device, dtype, program = _device.BY_CODE[code], _dtype.BY_CODE[common], None
    if address:
        symbol, folder = ORIGINS[address]
        is_half = dtype in (_dtype.float16, _dtype.bfloat16)
        program = _backends.Program(symbol, "float32" if is_half else dtype._name, folder)
    return _backends.get(device._type).load_kernel(device._index or 0, program, request)


_extension.register(call_dispatched=_call, load_kernel=_load_kernel)
