"""Checks the arguments of convolutions, and finds the sizes of their results."""

from __future__ import annotations

from functools import lru_cache

from pyops._composites.nn.dtypes import in_kernel_dtype
from pyops._composites.nn.windows import (
    Sizes,
    Spread,
    per_dimension,
    require_elements,
    require_rank,
    window_counts,
)
from pyops._core import ops
from pyops._tensor import Tensor


def _check_shapes(
    rank: int, shape: Sizes, weight: Sizes, bias: Sizes | None, groups: int, transposed: bool
) -> None:
    require_rank(shape, rank)
    if len(weight) != rank + 2:
        raise RuntimeError(f"expected a weight of {rank + 2} dimensions, not shape {list(weight)}")
    require_elements(weight, rank)
    if groups < 1 or weight[0] % groups or weight[0] < groups:
        raise RuntimeError(f"a weight of shape {list(weight)} cannot be split in {groups} groups")
    read, written = weight[1] * groups, weight[0]
    if transposed:
        read, written = written, read
    if shape[-rank - 1] != read:
        raise RuntimeError(
            f"a weight of shape {list(weight)} in {groups} groups takes {read} channels, but the "
            f"input of shape {list(shape)} has {shape[-rank - 1]}"
        )
    if bias not in (None, (written,)):
        raise RuntimeError(f"the bias must have shape [{written}], not {list(bias or ())}")


@lru_cache(1024)
def _geometry(
    rank: int,
    shape: Sizes,
    weight: Sizes,
    bias: Sizes | None,
    stride: Spread,
    padding: Spread | str,
    dilation: Spread,
    groups: int,
    output_padding: Spread | None,
) -> tuple[Sizes, Sizes, Sizes, Sizes]:
    """The result's size, the stride, the padding before the input, and the dilation."""
    _check_shapes(rank, shape, weight, bias, groups, output_padding is not None)
    sizes, kernel = shape[-rank:], weight[2:]
    stride = per_dimension("stride", stride, rank)
    dilation = per_dimension("dilation", dilation, rank)
    reach = [gap * (taps - 1) for gap, taps in zip(dilation, kernel, strict=True)]
    if padding == "same":
        if max(stride) > 1:
            raise RuntimeError(f"padding='same' needs a stride of 1, not {list(stride)}")
        return sizes, stride, tuple(length // 2 for length in reach), dilation
    if isinstance(padding, str) and padding != "valid":
        raise RuntimeError(f"padding must be numbers, 'same' or 'valid', not {padding!r}")
    padding = per_dimension("padding", 0 if isinstance(padding, str) else padding, rank, 0)
    if output_padding is None:
        return window_counts(sizes, kernel, stride, padding, dilation), stride, padding, dilation
    extra = per_dimension("output_padding", output_padding, rank, 0)
    if any(more >= max(pair) for more, *pair in zip(extra, stride, dilation, strict=True)):
        raise RuntimeError(f"output_padding {list(extra)} must be less than stride or dilation")
    size = tuple(
        (sizes[d] - 1) * stride[d] - 2 * padding[d] + reach[d] + extra[d] + 1 for d in range(rank)
    )
    if min(size) < 1:
        raise RuntimeError(f"the padding {list(padding)} leaves a result of size {list(size)}")
    return size, stride, padding, dilation


def convolve(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    rank: int,
    stride: Spread,
    padding: Spread | str,
    dilation: Spread,
    groups: int,
    output_padding: Spread | None,
) -> Tensor:
    """It is transposed if there is an `output_padding`."""
    shapes = input._sizes, weight._sizes, None if bias is None else bias._sizes
    geometry = _geometry(rank, *shapes, stride, padding, dilation, groups, output_padding)
    is_batch = input.ndim == rank + 2
    batch = input if is_batch else input.unsqueeze(0)
    transposed = output_padding is not None
    result = in_kernel_dtype(ops._convolution, batch, weight, bias, *geometry, groups, transposed)
    return result if is_batch else result.squeeze(0)
