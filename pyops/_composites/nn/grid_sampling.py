"""Reading an image at arbitrary points."""

from __future__ import annotations

import math

from pyops._composites.creation import in_dtype
from pyops._composites.nn.dtypes import require_one_dtype
from pyops._composites.nn.windows import require_elements
from pyops._core import ops
from pyops._tensor import Tensor


def _sampled(images: Tensor, points: Tensor, mode: str, padding_mode: str, corners: int) -> Tensor:
    sizes = images._sizes[:1:-1]  # a point lists the innermost dimension first
    if mode == "bicubic":
        places = ops._pixel_places(points, sizes, "zeros", corners)
        taps = ops._cubic_taps(places, sizes[1], sizes[0], padding_mode, corners)
        return ops._sample_bicubic(images, places, taps)
    places = ops._pixel_places(points, sizes, padding_mode, corners)
    if mode == "nearest":
        return ops._sample_nearest(images if len(sizes) == 3 else images.unsqueeze(2), places)
    if len(sizes) == 3:
        return ops._sample_trilinear(images, places)
    return ops._sample_bilinear(images, places)


def grid_sample(
    input: Tensor, grid: Tensor, mode: str, padding_mode: str, align_corners: bool | None
) -> Tensor:
    require_one_dtype(input, grid=grid)
    rank = input.ndim - 2
    if (
        rank not in (2, 3)
        or grid.ndim != input.ndim
        or grid._sizes[:: rank + 1] != (len(input), rank)
    ):
        raise RuntimeError(
            "expected shapes [n, c, h, w] and [n, *, *, 2], or [n, c, d, h, w] and "
            f"[n, *, *, *, 3], not {list(input._sizes)} and {list(grid._sizes)}"
        )
    if mode == "bicubic" and rank == 3:
        raise RuntimeError("mode 'bicubic' takes only inputs of 4 dimensions")
    require_elements(input._sizes, rank)
    images, shape = in_dtype(input, input.dtype._real), grid._sizes[1:-1]
    points = in_dtype(grid, images.dtype).reshape(len(grid), math.prod(shape), rank)
    result = _sampled(images, points, mode, padding_mode, 1 if align_corners else 0)
    return in_dtype(result.view(*input._sizes[:2], *shape), input.dtype)
