"""The dtypes that products, convolutions and attention accept."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pyops._core import _dtype, ops
from pyops._tensor import Tensor


def require_one_dtype(input: Tensor, **others: Tensor | None) -> None:
    for name, other in others.items():
        if other is not None and other.dtype is not input.dtype:
            raise RuntimeError(
                f"the input is {input.dtype._name}, but {name} is {other.dtype._name}"
            )


def in_kernel_dtype(
    kernel: Callable[..., Tensor], input: Tensor, weight: Tensor, bias: Tensor | None, *options: Any
) -> Tensor:
    """Runs a bilinear kernel that takes only real floats and int64."""
    if not input.dtype is weight.dtype is (input if bias is None else bias).dtype:
        require_one_dtype(input, weight=weight, bias=bias)
    if input.dtype.is_floating_point:
        return kernel(input, weight, bias, *options)
    if not input.dtype.is_complex:
        wide = [None if t is None else t.to(_dtype.int64) for t in (input, weight, bias)]
        return kernel(*wide, *options).to(input.dtype)
    x, y, u, v = input.real, input.imag, weight.real, weight.imag
    real_bias, imag_bias = (None, None) if bias is None else (bias.real, bias.imag)
    return ops.complex(
        kernel(x, u, real_bias, *options) - kernel(y, v, None, *options),
        kernel(x, v, imag_bias, *options) + kernel(y, u, None, *options),
    )
