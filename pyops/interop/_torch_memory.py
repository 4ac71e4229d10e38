"""Reading PyTorch's memory, and handing it ours."""

from __future__ import annotations

import torch
from torch.autograd import forward_ad

from pyops._core import _device, _dtype
from pyops._exchange import _dlpack
from pyops._runtime import _extension
from pyops._tensor import Tensor

TO_TORCH = {each: getattr(torch, each._name) for each in _dtype.BY_CODE}
FROM_TORCH = {theirs: ours for ours, theirs in TO_TORCH.items()}
_PROXY = torch._C._TorchDispatchModeKey.PROXY
_REGISTER = "a pack's operators can be traced through pyops.interop.register_torch"


def _refuse_unreadable(tensor: torch.Tensor) -> None:
    if tensor.layout is not torch.strided or tensor.is_nested:
        raise TypeError("a sparse or nested PyTorch tensor cannot be read")
    if tensor.dtype not in FROM_TORCH:
        raise TypeError(f"pyops has no dtype like {tensor.dtype}")
    if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        raise TypeError(f"a {type(tensor).__name__} has no memory to read; {_REGISTER}")
    if not (tensor.is_cpu or tensor.is_meta or tensor.is_cuda):
        raise RuntimeError(f"a PyTorch tensor must be on the CPU or CUDA, not on {tensor.device}")
    if forward_ad._current_level >= 0 and forward_ad.unpack_dual(tensor).tangent is not None:
        raise NotImplementedError("PyTorch's forward-mode tangents cannot pass through pyops")
    if torch._C._is_tracing() or torch._C._get_dispatch_mode(_PROXY) is not None:
        raise RuntimeError(f"PyTorch's tracer would take the result for a constant; {_REGISTER}")


def meta_tensor(sizes: list[int], strides: list[int], dtype: torch.dtype) -> Tensor:
    base = _extension.empty(
        (), FROM_TORCH[dtype]._code, _device.META._code
    )._meta()  # which has no bounds
    return _extension.view("meta", base, sizes, strides, 0, base.dtype._code)


def _order(step: str, device: _device.device) -> None:
    """Between pyops's stream and PyTorch's current one."""
    from pyops.cuda import _streams  # which few programs need

    getattr(_streams, step)(device, torch.cuda.current_stream(device.index).cuda_stream)


def hand_back(tensor: Tensor) -> None:
    """Once pyops has queued its work on a tensor that PyTorch can reach."""
    if tensor._device_code > _device.META._code:
        _order("hand_over", tensor.device)


def borrow(tensor: torch.Tensor) -> Tensor:
    """The same memory, with no history. A lazy conjugate or negation has to be copied."""
    _refuse_unreadable(tensor)
    device = _device.CPU
    if not tensor.is_cpu:
        if tensor.is_meta:
            return meta_tensor(tensor.shape, tensor.stride(), tensor.dtype)
        device = _device.device("cuda", tensor.get_device())
    if tensor.is_conj() or tensor.is_neg():
        tensor = tensor.detach().resolve_conj().resolve_neg()
    try:
        storage, address = tensor.untyped_storage(), tensor.data_ptr()
    except RuntimeError:
        raise TypeError("a tensor inside a torch.func transform has no memory to read") from None
    dtype = FROM_TORCH[tensor.dtype]
    if address % (dtype.itemsize >> dtype.is_complex):
        raise ValueError("the tensor's memory is not aligned to its elements; clone it first")
    borrowed = _extension.adopt(
        storage, address, tensor.shape, tensor.stride(), dtype._code, False, device._code
    )
    start, needed = storage.data_ptr(), borrowed._storage_bytes
    if needed and not (start and address + needed <= start + storage.nbytes()):
        raise RuntimeError("the storage of a PyTorch tensor is too small for its elements")
    if device is not _device.CPU:
        _order("follow", device)
    return borrowed


def lend(tensor: Tensor, taken: set[int]) -> torch.Tensor:
    """A PyTorch tensor on the same memory, unless that is one of the storages already `taken`.

    PyTorch would not know that two such tensors are aliases, and so could miss a write.
    """
    if tensor._device_code == _device.META._code:
        strides = [abs(stride) for stride in tensor._strides]
        dtype = TO_TORCH[tensor.dtype]
        return torch.empty_strided(tensor._sizes, strides, dtype=dtype, device="meta")
    if tensor._storage_id in taken or tensor._read_only or _dlpack.runs_backwards(tensor):
        tensor = tensor._alias().clone()
    taken.add(tensor._storage_id)
    hand_back(tensor)
    return torch._C._from_dlpack(_dlpack.capsule_of(tensor, versioned=False))
