"""Fourier transforms: their arguments, and the calls to scipy.fft, on shared memory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pyops._batching.tensors import every_example, gathered, levels_of
from pyops._calls.devices import no_kernel
from pyops._core import _dtype, _geometry, _settings, ops
from pyops._exchange import _numpy
from pyops._tensor import Tensor

_NORMS = ("backward", "ortho", "forward")
_THREADED = 32768  # the elements that repay waking SciPy's threads
_Ints = Sequence[int] | None


def _by_scipy(
    name: str, tensor: Tensor, dims: Sequence[int], norm: str, length: int, dtype: _dtype.dtype,
    sizes: _Ints = None,
) -> Tensor:  # fmt: skip
    """`length` is that of the result along the last of `dims`."""
    examples = every_example(tensor)
    if tensor.is_meta or not examples._numel:
        shape = list(tensor._sizes)
        shape[dims[-1]] = length
        return ops.empty(shape, dtype=dtype, device=tensor.device)
    if not tensor.is_cpu:
        raise no_kernel(tensor.device)
    import scipy.fft  # slow to import

    axes: Any = [dim % tensor.ndim - tensor.ndim for dim in dims]
    lengths: Any = sizes
    if len(dims) == 1:  # whose functions spend less time on their arguments
        name, axes, lengths = name.removesuffix("n"), axes[0], sizes and sizes[0]
    threads = _settings.get_num_threads() if examples._numel >= _THREADED else 1
    transform = getattr(scipy.fft, name)
    array = transform(_numpy.to_array(examples), lengths, axes, norm, workers=threads)
    result = _numpy.from_array(array)
    return gathered(result.contiguous(), levels_of((tensor,))) if tensor._batch else result


def complex_to_complex(tensor: Tensor, dims: Sequence[int], norm: str, forward: bool) -> Tensor:
    name = "fftn" if forward else "ifftn"
    return _by_scipy(name, tensor, dims, norm, tensor._sizes[dims[-1]], tensor.dtype._complex)


def real_to_complex(tensor: Tensor, dims: Sequence[int], norm: str, forward: bool) -> Tensor:
    name, length = "rfftn" if forward else "ihfftn", tensor._sizes[dims[-1]] // 2 + 1
    return _by_scipy(name, tensor, dims, norm, length, tensor.dtype._complex)


def complex_to_real(
    tensor: Tensor, dims: Sequence[int], length: int, norm: str, forward: bool
) -> Tensor:
    sizes = [*(tensor._sizes[d] for d in dims[:-1]), length]
    name = "hfftn" if forward else "irfftn"
    return _by_scipy(name, tensor, dims, norm, length, tensor.dtype._real, sizes)


def _resized(tensor: Tensor, dim: int, size: int) -> Tensor:
    missing = size - tensor._sizes[dim]
    if missing <= 0:
        return tensor.narrow(dim, 0, size) if missing else tensor
    shape = [missing if d == dim else old for d, old in enumerate(tensor._sizes)]
    return ops.cat((tensor, tensor.new_zeros(()).expand(shape)), dim)


def _dims_and_sizes(tensor: Tensor, sizes: _Ints, dim: _Ints) -> tuple[tuple[int, ...], list[int]]:
    """A size of -1 is one that was not given."""
    ndim = tensor.ndim
    if dim is None:
        if len(sizes or ()) > ndim:
            raise RuntimeError(f"{list(sizes or ())} are too many sizes for {ndim} dimensions")
        dims = list(range(0 if sizes is None else ndim - len(sizes), ndim))
    else:
        dims = _geometry.wrap_dims([_geometry.existing_dim(d, ndim) for d in dim], ndim)
    if sizes is not None and len(sizes) != len(dims):
        raise RuntimeError(f"s {list(sizes)} and dim {dims} must be equally long")
    return tuple(dims), [-1] * len(dims) if sizes is None else list(sizes)


def transform(
    tensor: Tensor, sizes: _Ints, dim: _Ints, norm: Any, kind: str, forward: bool
) -> Tensor:
    """`kind` says which side is real, so that the other holds half a spectrum: `input`, `output`
    or `neither`."""
    norm = "backward" if norm is None else norm
    if norm not in _NORMS:
        raise RuntimeError(f"norm must be 'backward', 'ortho' or 'forward', not {norm!r}")
    if tensor.dtype._kind < _dtype.FLOATING:
        tensor = tensor.to(_settings.get_default_dtype()._real)
    dims, lengths = _dims_and_sizes(tensor, sizes, dim)
    if not dims:
        if kind != "neither":
            raise RuntimeError("a transform of real data needs at least one dimension")
        return tensor.to(tensor.dtype._complex, copy=True)
    for d, length in zip(dims, lengths, strict=True):
        is_halved = kind == "output" and d == dims[-1]
        if length == -1:
            length = 2 * (tensor._sizes[d] - 1) if is_halved else tensor._sizes[d]
        if length < 1:
            raise RuntimeError(f"a transform needs at least one point, not {length}")
        tensor = _resized(tensor, d, length // 2 + 1 if is_halved else length)
    if kind == "output":
        return ops._fft_c2r(tensor.to(tensor.dtype._complex), dims, length, norm, forward)
    return (ops._fft_r2c if kind == "input" else ops._fft_c2c)(tensor, dims, norm, forward)


def transform_one(
    tensor: Tensor, n: int | None, dim: int, norm: Any, kind: str, forward: bool
) -> Tensor:
    if n is not None and n < 1:
        raise RuntimeError(f"a transform needs at least one point, not {n}")
    return transform(tensor, None if n is None else (n,), (dim,), norm, kind, forward)


def frequencies(
    n: int, spacing: float, one_sided: bool, dtype: _dtype.dtype | None, device: Any
) -> Tensor:
    if n < 0:
        raise RuntimeError(f"n must not be negative, got {n}")
    steps = ops.arange(n // 2 + 1 if one_sided else n, dtype=_dtype.float64, device=device)
    cycles = ops._frequency(steps, n + 1 if one_sided else (n + 1) // 2, n, n * spacing)
    return cycles.to(dtype or _settings.get_default_dtype())


def shift(tensor: Tensor, dim: _Ints, inverse: bool) -> Tensor:
    dims = (
        range(tensor.ndim) if dim is None else [_geometry.existing_dim(d, tensor.ndim) for d in dim]
    )
    shifts = [(tensor._sizes[d] + inverse) // 2 for d in dims]
    return tensor.roll(shifts, tuple(dims)) if dims else tensor.clone()
