"""Matrix products: by cuBLAS, or by a kernel for integers."""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

from pyops._core import _geometry
from pyops._runtime import _extension
from pyops._tensor import Tensor
from pyops.cuda import _cublas
from pyops.cuda._natives import kernel

# A batch that does not step evenly takes several calls, or a copy that does step evenly. The copy
# is cheaper where the calls are many and each saves copying only a few elements.
_FEW_CALLS, _ELEMENTS_WORTH_A_CALL = 4, 1 << 20
_WARP = 32


class _Run(NamedTuple):
    """Batch dimensions along which the left, the right and the result all step evenly."""

    length: int
    steps: tuple[int, ...]


def _layout(matrices: Tensor) -> tuple[int, bool] | None:
    """The leading dimension, and whether it parts columns, if cuBLAS can read them in place."""
    (rows, columns), (down, along) = matrices._sizes[-2:], matrices._strides[-2:]
    if min(matrices._strides) < 0 or matrices._pointer % matrices.itemsize:
        return None
    if (along == 1 or columns == 1) and (down >= columns or rows == 1):
        return down if rows > 1 else columns, False
    if (down == 1 or rows == 1) and (along >= rows or columns == 1):
        return along if columns > 1 else rows, True
    return None


def _packed(matrices: Tensor) -> Tensor:
    packed = _extension.empty(matrices._sizes, matrices.dtype._code, matrices._device_code)
    return packed.copy_(matrices)


def readable(matrices: Tensor) -> Tensor:
    """The same values where cuBLAS can read them. What the batch repeats is copied only once."""
    if not matrices._numel or _layout(matrices):
        return matrices
    distinct = matrices[tuple(slice(None) if step else slice(1) for step in matrices._strides[:-2])]
    return _packed(distinct).expand(matrices._sizes)


def _runs(*tensors: Tensor) -> list[_Run]:
    """The innermost comes last."""
    runs: list[_Run] = []
    for dim, size in enumerate(tensors[0]._sizes[:-2]):
        if size > 1:
            steps = tuple(each._strides[dim] for each in tensors)
            joins = runs and runs[-1].steps == tuple(size * step for step in steps)
            runs.append(_Run(size * runs.pop().length if joins else size, steps))
    return runs


def _evenly_batched(left: Tensor, right: Tensor, result: Tensor) -> tuple[Tensor, Tensor]:
    lengths = sorted(run.length for run in _runs(left, right, result))
    if (calls := math.prod(lengths[:-1])) <= _FEW_CALLS:
        return left, right
    is_uneven = [len(_runs(each)) > 1 for each in (left, right)]
    if left._numel * is_uneven[0] + right._numel * is_uneven[1] >= calls * _ELEMENTS_WORTH_A_CALL:
        return left, right
    return _packed(left) if is_uneven[0] else left, _packed(right) if is_uneven[1] else right


def _by_cublas(left: Tensor, right: Tensor, result: Tensor, adds: bool) -> None:
    tensors = (*_evenly_batched(readable(left), readable(right), result), result)
    runs, (rows, depth), columns = _runs(*tensors), left._sizes[-2:], right._sizes[-1]
    layouts = [layout for layout in map(_layout, tensors) if layout]
    (left_leading, by_columns), _, (result_leading, _) = layouts
    if (
        runs
        and not by_columns
        and runs[-1].steps == (rows * left_leading, 0, rows * result_leading)
    ):
        rows *= runs.pop().length  # one tall product
    *looped, batched = sorted(runs) or [_Run(1, (0, 0, 0))]
    device = result.device._index or 0
    for place in itertools.product(*(range(run.length) for run in looped)):
        matrices = []
        for which, (each, (leading, is_transposed)) in enumerate(
            zip(tensors, layouts, strict=True)
        ):
            offset = sum(i * run.steps[which] for i, run in zip(place, looped, strict=True))
            pointer, step = each._pointer + offset * each.itemsize, batched.steps[which]
            matrices.append(_cublas.Matrices(pointer, each.dtype, leading, step, is_transposed))
        # cuBLAS sees each row-major matrix transposed, so the factors change places.
        b, a, c = matrices
        _cublas.gemm(device, (columns, rows, depth), batched.length, a, b, c, adds)


def multiply(left: Tensor, right: Tensor, result: Tensor, adds: bool = False) -> Tensor:
    """Sets `result`, whose rows are contiguous, to the product, or adds the product to it before
    rounding. Half types may have a result in float32."""
    if not result._numel:
        return result
    batch, depth = result._sizes[:-2], left._sizes[-1]
    if not depth:
        return result if adds else result.zero_()
    left, right = (
        each if each._sizes[:-2] == batch else each.expand(*batch, *each._sizes[-2:])
        for each in (left, right)
    )
    if _cublas.supports(result.dtype):
        _by_cublas(left, right, result, adds)
    else:
        is_deep = depth >= 8 * _WARP and result._sizes[-1] < _WARP
        kernel("integer_matmul", "_matmul")(
            result._numel * (_WARP if is_deep else 1),
            left=left,
            right=right,
            result=result,
            adds=adds,
            each="warp" if is_deep else "thread",
        )
    return result


def matmul(self: Tensor, other: Tensor) -> Tensor:
    batch = _geometry.broadcast(self._sizes[:-2], other._sizes[:-2])
    return multiply(self, other, self.new_empty((*batch, self._sizes[-2], other._sizes[-1])))


def linear(self: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    fits = self.ndim and weight._sizes[1:] == self._sizes[-1:]
    if not fits or (bias is not None and bias._sizes != weight._sizes[:1]):
        raise RuntimeError("the input, the weight and the bias do not match")
    batch, (width, depth) = self._sizes[:-1], weight._sizes
    result = self.new_empty((math.prod(batch), width))
    if bias is not None:
        result.copy_(bias)
    multiply(self.reshape(math.prod(batch), depth), weight.t(), result, bias is not None)
    return result.view(*batch, width)
