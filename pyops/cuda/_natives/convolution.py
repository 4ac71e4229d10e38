"""Convolution, its transpose, and the gradient of its weight.

The `narrow` tensor has a channel for each filter, and the `wide` one those that the filters read.
Dense ones are matrix products with `columns`, which hold what each tap of each channel reads for a
box of narrow places. Depthwise and integer ones have kernels of their own.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from pyops._core import _dtype, ops
from pyops._tensor import Tensor
from pyops.cuda import _cublas
from pyops.cuda._natives import kernel, slicing
from pyops.cuda._natives.products import multiply
from pyops.cuda._natives.windows import Axis, as_volumes, axes_of, passed

_FEW_FILTERS = 4  # of one channel, which make a matrix too thin for cuBLAS
_BLOCK = 256
_SUMMED_BY_A_BLOCK = 64 * _BLOCK
_ALIGNED = 8  # elements; tensor cores want rows to start at multiples of 16 bytes


def _check_channels(wide: int, narrow: int, weight: Sequence[int], groups: int) -> None:
    if groups < 1 or narrow != weight[0] or narrow % groups or wide != weight[1] * groups:
        raise RuntimeError("the channels do not match the weight and its groups")


def _summed_in(tensor: Tensor) -> _dtype.dtype:
    return tensor.dtype._real if tensor.is_floating_point() else tensor.dtype


def _is_direct(weight: Tensor, groups: int) -> bool:
    filters, channels = weight._sizes[:2]
    is_depthwise = channels == 1 and filters <= _FEW_FILTERS * groups
    return is_depthwise or not _cublas.supports(weight.dtype)


def _is_pointwise(wide: Tensor, narrow: Tensor, axes: Sequence[Axis]) -> bool:
    """Images whose rows would not be aligned are multiplied faster after unfolding."""
    places = wide._sizes[2:]
    is_one_to_one = places == narrow._sizes[2:] and all(axis[:3] == (1, 1, 0) for axis in axes)
    return is_one_to_one and math.prod(places) % _ALIGNED == 0


def _as_matrices(weight: Tensor, groups: int) -> Tensor:
    return weight.contiguous().view(groups, weight._sizes[0] // groups, -1)


def _rows(like: Tensor, groups: int, rows: int, length: int, for_sums: bool = False) -> Tensor:
    """A matrix for each group, not initialised."""
    dtype = _summed_in(like) if for_sums else like.dtype
    pitch = -(-length // _ALIGNED) * _ALIGNED
    return like.new_empty((groups, rows, pitch), dtype=dtype).narrow(2, 0, length)


def _as_images(rows: Tensor, like: Tensor) -> Tensor:
    """A view of one row for each channel, in the shape of `like`."""
    images, channels, *places = like._sizes
    return rows.view(channels, images, *places).transpose(0, 1)


def _by_channel(narrow: Tensor, groups: int) -> Tensor:
    channels = narrow._sizes[1]
    rows = _rows(narrow, groups, channels // groups, narrow._numel // channels)
    _as_images(rows, narrow).copy_(narrow)
    return rows


def _bytes_per_place(weight: Tensor, groups: int) -> int:
    """The columns, and a row for each filter."""
    filters = weight._sizes[0]
    return (weight._numel // filters * groups + filters) * _summed_in(weight).itemsize


def _shifted(axes: Sequence[Axis], wide: Sequence[int], narrow: Sequence[int]) -> tuple[int, ...]:
    """The same windows, between parts of the tensors that start at these places."""
    starts = zip(axes, wide, narrow, strict=True)
    return passed([a._replace(padding=a.padding + i - o * a.stride) for a, i, o in starts])


def _unfolded(wide: Tensor, box: Sequence[slice], axes: Sequence[Axis], groups: int) -> Tensor:
    sizes, channels = [part.stop - part.start for part in box], wide._sizes[1]
    taps, places = math.prod(axis.taps for axis in axes), math.prod(sizes)
    columns = _rows(wide, groups, channels // groups * taps, places)
    kernel("unfold_windows", "_convolution")(
        channels * places,
        wide=wide[box[0]],
        columns=columns.view(channels, taps, places),
        box=sizes,
        window=_shifted(axes, (0, 0, 0), [part.start for part in box[1:]]),
    )
    return columns


def _part(tensor: Tensor, box: Sequence[slice]) -> Tensor:
    return tensor[(box[0], slice(None), *box[1:])]


def _correlate(
    wide: Tensor, weight: Tensor, bias: Tensor | None, narrow: Tensor, axes: list[Axis], groups: int
) -> None:
    matrices, (images, filters, *places) = _as_matrices(weight, groups), narrow._sizes
    for box in slicing.boxes((images, *places), _bytes_per_place(weight, groups)):
        target = _part(narrow, box)
        sums = _rows(wide, groups, filters // groups, target._numel // filters, bias is not None)
        multiply(matrices, _unfolded(wide, box, axes, groups), sums)
        if bias is None:
            target.copy_(_as_images(sums, target))
        else:
            ops.add(_as_images(sums, target), bias.view(-1, 1, 1, 1), out=target)
        del sums  # so that the next box can have its memory


def _readers(part: slice, axis: Axis, count: int) -> slice:
    """The narrow places whose windows reach into these wide ones."""
    first = -(((axis.taps - 1) * axis.dilation - part.start - axis.padding) // axis.stride)
    end = min((part.stop - 1 + axis.padding) // axis.stride + 1, count)
    return slice(min(max(first, 0), end), end)


def _spread(
    narrow: Tensor, weight: Tensor, bias: Tensor | None, wide: Tensor, axes: list[Axis], groups: int
) -> None:
    """Its boxes are of wide places, so that each sum is complete before it is rounded."""
    matrices, (images, channels, *places) = _as_matrices(weight, groups).mT, wide._sizes
    taps, counts = math.prod(axis.taps for axis in axes), narrow._sizes[2:]
    # A stride leaves fewer narrow places than wide ones, and padding can make more.
    share = -(-_bytes_per_place(weight, groups) * math.prod(counts) // math.prod(places))
    for box in slicing.boxes((images, *places), share):
        read = [*map(_readers, box[1:], axes, counts)]
        source, target = _part(narrow, (box[0], *read)), _part(wide, box)
        length = source._numel // source._sizes[1]
        columns = _rows(narrow, groups, channels // groups * taps, length, for_sums=True)
        if length:
            multiply(matrices, _by_channel(source, groups), columns)
        kernel("fold_windows", "_convolution")(
            target._numel,
            wide=target,
            columns=columns.view(channels, taps, length),
            bias=bias,
            box=source._sizes[2:],
            window=_shifted(axes, [part.start for part in box[1:]], [part.start for part in read]),
        )
        del columns


def _mix_channels(source: Tensor, matrices: Tensor, bias: Tensor | None, target: Tensor) -> None:
    """With windows of one element, each image is already a matrix of columns."""
    if bias is not None:
        target.copy_(bias.view(-1, 1, 1, 1))
    shape = (source._sizes[0], matrices._sizes[0], -1, math.prod(source._sizes[2:]))
    multiply(matrices, source.reshape(shape), target.view(shape), bias is not None)


def convolution(
    self: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    size: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    groups: int,
    transposed: bool,
) -> Tensor:
    shape = (self._sizes[0], weight._sizes[1] * groups if transposed else weight._sizes[0], *size)
    wide, narrow = (shape, self._sizes) if transposed else (self._sizes, shape)
    axes = axes_of(wide, narrow, weight._sizes[2:], stride, padding, dilation)
    _check_channels(wide[1], narrow[1], weight._sizes, groups)
    if bias is not None and bias._sizes != shape[1:2]:
        raise RuntimeError("the bias must have one element for each channel")
    result = self.new_empty(shape)
    if not result._numel:
        return result
    source, weight, target = map(as_volumes, (self, weight, result))
    if not source._numel:
        target.zero_() if bias is None else target.copy_(bias.view(-1, 1, 1, 1))
    elif _is_direct(weight, groups):
        kernel("convolve_transposed" if transposed else "convolve", "_convolution")(
            target._numel,
            source=source,
            weight=weight,
            bias=bias,
            target=target,
            filters=weight._sizes[0] // groups,
            window=passed(axes),
        )
    elif _is_pointwise(source, target, axes):
        matrices = _as_matrices(weight, groups)
        _mix_channels(source, matrices.mT if transposed else matrices, bias, target)
    else:
        (_spread if transposed else _correlate)(source, weight, bias, target, axes, groups)
    return result


def _sum_directly(
    wide: Tensor, narrow: Tensor, sums: Tensor, axes: list[Axis], groups: int
) -> Tensor:
    """A block sums one part of the places for one weight, and the parts are added afterwards."""
    places = narrow._numel // narrow._sizes[1]
    fitting = slicing.WORKSPACE_BYTES // (sums._numel * sums.itemsize)
    parts = max(min(-(-places // _SUMMED_BY_A_BLOCK), fitting), 1)
    partial = sums.new_empty((parts, sums._numel))
    kernel("convolve_weight", "_convolution_weight", _BLOCK)(
        partial._numel * _BLOCK,
        wide=wide,
        narrow=narrow,
        partial=partial,
        weight=sums._sizes,
        filters=sums._sizes[0] // groups,
        length=-(-places // parts),
        window=passed(axes),
    )
    return partial.sum(0) if parts > 1 else partial


def convolution_weight(
    self: Tensor,
    filtered: Tensor,
    kernel: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    groups: int,
) -> Tensor:
    shape = (filtered._sizes[1], self._sizes[1] // (groups or 1), *kernel)
    axes = axes_of(self._sizes, filtered._sizes, kernel, stride, padding, dilation)
    _check_channels(self._sizes[1], filtered._sizes[1], shape, groups)
    if not self._numel or not filtered._numel:
        return self.new_zeros(shape)
    result = self.new_empty(shape, dtype=_summed_in(self))
    wide, narrow, sums = map(as_volumes, (self, filtered, result))
    if _is_direct(sums, groups):
        return _sum_directly(wide, narrow, sums, axes, groups).view(shape)
    matrices, (images, _, *places) = _as_matrices(sums, groups), narrow._sizes
    for done, box in enumerate(slicing.boxes((images, *places), _bytes_per_place(sums, groups))):
        rows = _by_channel(_part(narrow, box), groups)
        multiply(rows, _unfolded(wide, box, axes, groups).mT, matrices, adds=done > 0)
        del rows
    return result
