"""Products with a weight."""

from __future__ import annotations

import math

from pyops._composites.nn.dtypes import in_kernel_dtype, require_one_dtype
from pyops._core import ops
from pyops._tensor import Tensor


def linear(input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    sizes = weight._sizes
    if not 0 < len(sizes) < 3 or input._sizes[-1:] != sizes[-1:]:
        raise RuntimeError(
            f"an input of shape {list(input._sizes)} does not fit a weight of shape {list(sizes)}"
        )
    if len(sizes) == 2 and (bias is None or bias._sizes == sizes[:1]):
        rows = input if input._contiguous or input.ndim < 3 else input.contiguous()
        return in_kernel_dtype(ops._linear, rows, weight, bias)
    require_one_dtype(input, weight=weight, bias=bias)
    product = ops.matmul(input, weight.t())
    return product if bias is None else product + bias.expand(product._sizes)


def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    require_one_dtype(input1, input2=input2, weight=weight, bias=bias)
    batch = input1._sizes[:-1]
    if (
        weight.ndim != 3
        or input1._sizes != (*batch, weight.size(1))
        or input2._sizes != (*batch, weight.size(2))
        or (bias is not None and bias._sizes != weight._sizes[:1])
    ):
        shapes = [list(t._sizes) for t in (input1, input2, weight, bias) if t is not None]
        raise RuntimeError(f"expected shapes [*, m], [*, n], [k, m, n] and [k], not {shapes}")
    outputs, left, right = weight._sizes
    count = math.prod(batch)
    partial = ops.matmul(input2.reshape(count, right), weight.reshape(outputs * left, right).t())
    result = ops.matmul(partial.view(count, outputs, left), input1.reshape(count, left, 1))
    result = result.view(*batch, outputs)
    return result if bias is None else result + bias
