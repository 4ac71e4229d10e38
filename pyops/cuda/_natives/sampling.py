"""Random numbers, permutations and choices."""

from __future__ import annotations

import math

from pyops._core import _device, _dtype, _geometry, ops
from pyops._core._limits import FORMATS
from pyops._runtime import _extension
from pyops._tensor import Tensor
from pyops.cuda._natives import kernel
from pyops.cuda._natives.ordering import sort_rows
from pyops.cuda._natives.scratch import empty

_LANES, _COUNTER_BYTES = 64, 16  # as in philox_block.h
# The CPU's choices without replacement follow one from another. Beyond this many, a sort is used.
_MOST_IN_TURN = 256
_SHORT_ROW = 512


def random(
    size: tuple[int, ...],
    seed: int,
    stream: int,
    bits: int,
    normal: bool,
    dtype: _dtype.dtype,
    device: _device.device,
) -> Tensor:
    if not 1 <= bits <= FORMATS[dtype][0]:
        raise RuntimeError("bits exceeds the dtype's precision")
    result = _extension.empty(size, dtype._code, device._code)
    batches = -(-result._numel * dtype.itemsize // (_LANES * _COUNTER_BYTES))
    kernel("random", "_random")(
        batches * _LANES, result=result.view(-1), seed=seed, stream=stream, bits=bits, normal=normal
    )
    return result


def random_permutation(
    n: int, seed: int, stream: int, dtype: _dtype.dtype, device: _device.device
) -> Tensor:
    """The order of random keys."""
    if not n:
        return _extension.empty((0,), dtype._code, device._code)
    drawn = ops._random_integers((1, n), seed, stream, 0, 2**32 - 1, dtype, device)
    keys, order = sort_rows(drawn.to(_dtype.uint32), False)
    kernel("shuffle_ties", "_random_permutation")(
        n, keys=keys, order=order, seed=seed, stream=stream
    )
    return order.view(n)


def weighted_choice(weights: Tensor, noise: Tensor, replacement: bool) -> Tensor:
    batch = _geometry.broadcast(weights._sizes[:-1], noise._sizes[:-1])
    rows, n, count = math.prod(batch), weights._sizes[-1], noise._sizes[-1]
    if not rows * count:
        return empty(weights, (*batch, count), _dtype.int64)
    if not n:
        raise RuntimeError("a row has no positive weight")
    if not replacement and count > n:
        raise RuntimeError(f"without replacement, {n} weights cannot give {count} samples")
    weights = weights.expand((*batch, n)).reshape(rows, n)
    noise = noise.double().expand((*batch, count)).reshape(rows, count)
    trees = empty(weights, (rows, 2 << (n - 1).bit_length()), _dtype.float64)
    block = 32 if n <= _SHORT_ROW else 1024
    kernel("sum_weights", "_weighted_choice", block)(rows * block, weights=weights, trees=trees)
    if not replacement and count > _MOST_IN_TURN:
        times = empty(weights, (rows, n), _dtype.float64)
        kernel("race_weights", "_weighted_choice")(
            rows * n, weights=weights, noise=noise, times=times
        )
        return sort_rows(times, False)[1].view((*batch, n))[..., :count].clone()
    result = empty(weights, (rows, count), _dtype.int64)
    kernel("weighted_choice", "_weighted_choice")(
        rows * count if replacement else rows,
        weights=weights,
        noise=noise,
        trees=trees,
        result=result,
        replacement=replacement,
    )
    return result.view((*batch, count))
