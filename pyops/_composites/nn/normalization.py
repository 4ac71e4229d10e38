"""Checks the arguments of the norms, and arranges their rows.

The parameters for a half input may be float32, so each result goes back to the input's dtype.
"""

from __future__ import annotations

import math

from pyops._composites.creation import in_dtype
from pyops._composites.nn.windows import Sizes, Spread, channels_apart
from pyops._core import ops
from pyops._core._limits import finfo
from pyops._runtime import _extension
from pyops._tensor import Tensor
from pyops.autograd import no_grad


def _require_shapes(input: Tensor, shape: Sizes, **tensors: Tensor | None) -> None:
    for name, tensor in tensors.items():
        if tensor is None:
            continue
        if tensor._sizes != shape:
            raise RuntimeError(f"{name} must have shape {list(shape)}, not {list(tensor._sizes)}")
        if tensor.dtype is not input.dtype and tensor.dtype is not input.dtype._real:
            raise RuntimeError(
                f"the input is {input.dtype._name}, but {name} is {tensor.dtype._name}"
            )


def _last_dims(input: Tensor, shape: Spread, **parameters: Tensor | None) -> Sizes:
    shape = (shape,) if isinstance(shape, int) else shape
    if not shape or input._sizes[-len(shape) :] != shape:
        raise RuntimeError(
            f"shape {list(input._sizes)} does not end in the normalized_shape {list(shape)}"
        )
    _require_shapes(input, shape, **parameters)
    return tuple(range(-len(shape), 0))


def layer_norm(
    input: Tensor, shape: Spread, weight: Tensor | None, bias: Tensor | None, eps: float
) -> Tensor:
    dims = _last_dims(input, shape, weight=weight, bias=bias)
    return in_dtype(ops._layer_norm(input, weight, bias, eps, dims), input.dtype)


def rms_norm(input: Tensor, shape: Spread, weight: Tensor | None, eps: float | None) -> Tensor:
    dims = _last_dims(input, shape, weight=weight)
    eps = finfo(input.dtype._real).eps if eps is None else eps
    return in_dtype(ops._rms_norm(input, weight, eps, dims), input.dtype)


def group_norm(
    input: Tensor, groups: int, weight: Tensor | None, bias: Tensor | None, eps: float
) -> Tensor:
    if input.ndim < 2 or groups < 1 or input._sizes[1] % groups:
        raise RuntimeError(
            f"the channels of shape {list(input._sizes)} cannot be split in {groups} groups"
        )
    images, channels, *sizes = input._sizes
    _require_shapes(input, (channels,), weight=weight, bias=bias)
    grouped = groups, channels // groups
    rows = input.reshape(images, *grouped, math.prod(sizes))
    weight, bias = (None if t is None else t.reshape(*grouped, 1) for t in (weight, bias))
    result = ops._layer_norm(rows, weight, bias, eps, (2, 3))
    return in_dtype(result.view(input._sizes), input.dtype)


def batch_norm(
    input: Tensor,
    mean: Tensor | None,
    variance: Tensor | None,
    weight: Tensor | None,
    bias: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
) -> Tensor:
    if input._sizes == (0,):
        return input.clone()
    if input.ndim < 2:
        raise RuntimeError(f"an input of shape {list(input._sizes)} has no channels")
    if eps < 0 or (training and eps == 0):
        raise ValueError(f"eps must be positive, not {eps}")
    channels = input._sizes[1:2]
    _require_shapes(
        input, channels, running_mean=mean, running_var=variance, weight=weight, bias=bias
    )
    if (mean is None) != (variance is None):
        raise ValueError("give both running_mean and running_var, or neither")
    weight = input.new_ones(channels) if weight is None else weight
    bias = input.new_zeros(channels) if bias is None else bias
    input, spatial = channels_apart(input), tuple(range(2, input.ndim))
    # With these the kernel promotes, so that no statistic or partial sum is rounded to a half.
    if weight.dtype is not weight.dtype._real:
        weight, bias = weight.float(), bias.float()
    if not training:
        if mean is None or variance is None:
            raise RuntimeError("running_mean and running_var are needed unless training is true")
        if _extension.edges(input, weight, bias) is not None:  # training may change them meanwhile
            mean, variance = mean.clone(), variance.clone()
        result = ops._fixed_batch_norm(input, mean, variance, weight, bias, eps, spatial or (0,))
        return in_dtype(result, input.dtype)

    count = len(input) * math.prod(input._sizes[2:])
    if count == 1:
        raise ValueError(f"shape {list(input._sizes)} has only one value a channel to train on")
    result, centre, spread, _ = ops._batch_norm(input, weight, bias, eps, (0, *spatial))
    if mean is not None and variance is not None and count:
        with no_grad():
            seen = centre.detach(), spread.detach()
            ops._track_statistics_(mean, variance, *seen, momentum, count / (count - 1))
    return in_dtype(result, input.dtype)
