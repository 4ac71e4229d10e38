"""Cutting images into patches, and putting them together."""

from __future__ import annotations

import math

from pyops._composites.nn.padding import pad
from pyops._composites.nn.windows import (
    Sizes,
    Spread,
    per_dimension,
    require_elements,
    require_rank,
    window_counts,
)
from pyops._core import _layout, ops
from pyops._tensor import Tensor


def _patches(images: Tensor, kernel: Sizes, dilation: Sizes, stride: Sizes) -> Tensor:
    """Of shape [..., kernel height, kernel width, rows, columns], from padded images."""
    window_counts(images._sizes[-2:], kernel, stride, (0, 0), dilation)
    first = images.ndim - 2
    for d in range(2):
        images = images.unfold(first + d, dilation[d] * (kernel[d] - 1) + 1, stride[d])
    return images[..., :: dilation[0], :: dilation[1]].movedim((-2, -1), (first, first + 1))


def _window(kernel: Spread, dilation: Spread, padding: Spread, stride: Spread) -> list[Sizes]:
    return [
        per_dimension("kernel_size", kernel, 2),
        per_dimension("dilation", dilation, 2),
        per_dimension("padding", padding, 2, 0),
        per_dimension("stride", stride, 2),
    ]


def unfold(
    input: Tensor, kernel_size: Spread, dilation: Spread, padding: Spread, stride: Spread
) -> Tensor:
    require_rank(input._sizes, 2)
    require_elements(input._sizes, 3)
    kernel, gaps, (top, left), steps = _window(kernel_size, dilation, padding, stride)
    padded = pad(input, (left, left, top, top), "constant", 0) if top or left else input
    patches = _patches(padded, kernel, gaps, steps).clone(memory_format=_layout.contiguous_format)
    return patches.flatten(-5, -3).flatten(-2)


def fold(
    input: Tensor,
    output_size: Spread,
    kernel_size: Spread,
    dilation: Spread,
    padding: Spread,
    stride: Spread,
) -> Tensor:
    require_rank(input._sizes, 1)
    kernel, gaps, (top, left), steps = _window(kernel_size, dilation, padding, stride)
    height, width = per_dimension("output_size", output_size, 2)
    padded = height + 2 * top, width + 2 * left
    places = ops.arange(math.prod(padded), device=input.device).view(padded)
    places = _patches(places, kernel, gaps, steps)
    taps, patches = math.prod(kernel), math.prod(places._sizes[2:])
    *batch, rows, columns = input._sizes
    if rows % taps or columns != patches:
        raise RuntimeError(
            f"expected a multiple of {taps} rows, and {patches} columns, not shape "
            f"{list(input._sizes)}"
        )
    values = input.reshape(*batch, rows // taps, taps * patches)
    blank = input.new_zeros(*batch, rows // taps, math.prod(padded))
    images = blank.index_add(-1, places.flatten(), values).unflatten(-1, padded)
    return images[..., top : top + height, left : left + width].contiguous()
