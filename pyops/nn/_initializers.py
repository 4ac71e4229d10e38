"""Functions that fill a tensor in place, unseen by autograd, and return it."""

from __future__ import annotations

import math
import numbers
from typing import TypeVar

import pyops
from pyops._core._generator import Generator
from pyops._tensor import Tensor

T = TypeVar("T", bound=Tensor)

_CONVOLUTIONS = [f"{kind}{n}d" for kind in ("conv", "conv_transpose") for n in (1, 2, 3)]
_GAINS = {
    **dict.fromkeys(("linear", "sigmoid", *_CONVOLUTIONS), 1.0),
    "tanh": 5 / 3,
    "relu": math.sqrt(2),
    "selu": 3 / 4,
}


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor on a weight's spread that makes up for a nonlinearity. `param` is a slope."""
    if nonlinearity == "leaky_relu":
        slope = 0.01 if param is None else param
        if isinstance(slope, bool) or not isinstance(slope, numbers.Real):
            raise ValueError(f"calculate_gain(): the slope must be a number, not {param!r}")
        return math.sqrt(2 / (1 + slope**2))
    if nonlinearity not in _GAINS:
        known = ", ".join([*_GAINS, "leaky_relu"])
        raise ValueError(f"calculate_gain(): {nonlinearity!r} is none of {known}")
    return _GAINS[nonlinearity]


def _require_ndim(name: str, tensor: Tensor, least: int, most: float = math.inf) -> None:
    if not least <= tensor.ndim <= most:
        wanted = {least: f"{least}", math.inf: f"{least} or more"}.get(most, f"{least} to {most}")
        raise ValueError(f"{name}: expected {wanted} dimensions, not shape {list(tensor.shape)}")


def fans(tensor: Tensor) -> tuple[int, int]:
    """How many inputs feed an output, and how many outputs an input feeds."""
    _require_ndim("fan in and fan out", tensor, 2)
    outputs, inputs, *window = tensor.shape
    return inputs * math.prod(window), outputs * math.prod(window)


def uniform_(tensor: T, a: float = 0.0, b: float = 1.0, generator: Generator | None = None) -> T:
    """Uniform from `a` to `b`."""
    with pyops.no_grad():
        tensor.uniform_(a, b, generator=generator)
    return tensor


def normal_(
    tensor: T, mean: float = 0.0, std: float = 1.0, generator: Generator | None = None
) -> T:
    """Normal."""
    with pyops.no_grad():
        tensor.normal_(mean, std, generator=generator)
    return tensor


def _overwritten(tensor: T, values: Tensor) -> T:
    with pyops.no_grad():
        tensor.copy_(values)
    return tensor


def trunc_normal_(
    tensor: T,
    mean: float = 0.0,
    std: float = 1.0,
    a: float = -2.0,
    b: float = 2.0,
    generator: Generator | None = None,
) -> T:
    """Normal, given that it lies from `a` to `b`. Those are values, not multiples of `std`."""
    if not (std > 0 and a <= b):
        raise ValueError(f"trunc_normal_(): expected std > 0 and a <= b, not {std}, {a} and {b}")
    scale = std * math.sqrt(2)
    low, high = math.erf((a - mean) / scale), math.erf((b - mean) / scale)
    if a < b and high - low < 1e-12 * max(abs(low), abs(high)):
        raise ValueError(
            f"trunc_normal_(): {a} to {b} is too far in the tail of mean {mean} and std {std}"
        )
    # The inverse of the distribution function, in float64 so that the tails are resolved.
    levels = pyops.empty(tensor.shape, dtype=pyops.float64, device=tensor.device)
    values = levels.uniform_(low, high, generator=generator).erfinv_().mul_(scale).add_(mean)
    return _overwritten(tensor, values.clamp_(a, b))


def constant_(tensor: T, val: float) -> T:
    """`val` everywhere."""
    with pyops.no_grad():
        tensor.fill_(val)
    return tensor


def ones_(tensor: T) -> T:
    """One everywhere."""
    return constant_(tensor, 1)


def zeros_(tensor: T) -> T:
    """Zero everywhere."""
    return constant_(tensor, 0)


def eye_(tensor: T) -> T:
    """The identity matrix, which need not be square."""
    _require_ndim("eye_()", tensor, 2, 2)
    constant_(zeros_(tensor).detach().diagonal(), 1)
    return tensor


def dirac_(tensor: T, groups: int = 1) -> T:
    """The weight of a convolution that passes on as many channels of each group as it can."""
    _require_ndim("dirac_()", tensor, 3, 5)
    outputs, _, *window = tensor.shape
    if groups <= 0 or outputs % groups:
        raise ValueError(f"dirac_(): {outputs} output channels are not {groups} equal groups")
    if zeros_(tensor).numel():
        centres = tensor.detach()[(..., *(size // 2 for size in window))]
        for group in centres.split(outputs // groups):
            eye_(group)
    return tensor


def _xavier_std(tensor: Tensor, gain: float) -> float:
    return gain * math.sqrt(2 / max(sum(fans(tensor)), 1))


def xavier_uniform_(tensor: T, gain: float = 1.0, generator: Generator | None = None) -> T:
    """Uniform, with variance `2 * gain**2 / (fan_in + fan_out)`."""
    bound = math.sqrt(3) * _xavier_std(tensor, gain)
    return uniform_(tensor, -bound, bound, generator)


def xavier_normal_(tensor: T, gain: float = 1.0, generator: Generator | None = None) -> T:
    """Normal, with variance `2 * gain**2 / (fan_in + fan_out)`."""
    return normal_(tensor, 0.0, _xavier_std(tensor, gain), generator)


def _kaiming_std(tensor: Tensor, slope: float, mode: str, nonlinearity: str) -> float:
    if mode.lower() not in ("fan_in", "fan_out"):
        raise ValueError(f"mode must be 'fan_in' or 'fan_out', not {mode!r}")
    fan = fans(tensor)[mode.lower() == "fan_out"]
    return calculate_gain(nonlinearity, slope) / math.sqrt(max(fan, 1))


def kaiming_uniform_(
    tensor: T,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> T:
    """Uniform, with variance `gain**2 / fan`. `a` is the slope of a leaky ReLU."""
    bound = math.sqrt(3) * _kaiming_std(tensor, a, mode, nonlinearity)
    return uniform_(tensor, -bound, bound, generator)


def kaiming_normal_(
    tensor: T,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> T:
    """Normal, with variance `gain**2 / fan`. `a` is the slope of a leaky ReLU."""
    return normal_(tensor, 0.0, _kaiming_std(tensor, a, mode, nonlinearity), generator)


def orthogonal_(tensor: T, gain: float = 1, generator: Generator | None = None) -> T:
    """Orthonormal rows or columns, times `gain`. The dimensions after the first count as one."""
    _require_ndim("orthogonal_()", tensor, 2)
    if not tensor.numel() or tensor.is_meta:
        return tensor
    rows, columns = len(tensor), tensor.numel() // len(tensor)
    dtype = pyops.promote_types(tensor.dtype, pyops.float32)
    tall = pyops.empty(max(rows, columns), min(rows, columns), dtype=dtype)
    q, r = pyops.linalg.qr(tall.normal_(generator=generator))
    q = q * r.diagonal().sgn() * gain  # without these signs, Q would not be uniformly distributed
    return _overwritten(tensor, (q if rows >= columns else q.T).reshape(tensor.shape))


def sparse_(tensor: T, sparsity: float, std: float = 0.01, generator: Generator | None = None) -> T:
    """Normal, except for zeros at the fraction `sparsity` of each column."""
    _require_ndim("sparse_()", tensor, 2, 2)
    if not 0 <= sparsity <= 1:
        raise ValueError(f"sparse_(): sparsity must be from 0 to 1, not {sparsity}")
    shuffled = pyops.rand(tensor.shape, generator=generator, device=tensor.device).argsort(0)
    is_zero = shuffled < math.ceil(sparsity * len(tensor))
    normal_(tensor, 0.0, std, generator).detach().masked_fill_(is_zero, 0)
    return tensor


def within_fan(fan: int, *tensors: Tensor | None) -> None:
    """The default of linear, convolutional and recurrent layers: uniform within 1 / sqrt(fan)."""
    bound = 1 / math.sqrt(fan) if fan else 0.0
    for tensor in tensors:
        if tensor is not None:
            uniform_(tensor, -bound, bound)
