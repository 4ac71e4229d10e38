"""The operator that does what a function of PyTorch does.

A function is known by its identity, since anybody can define another of the same name.
"""

from __future__ import annotations

from functools import cache, partial
from typing import Any

import torch
from torch.nn import functional

from pyops._core import _dtype, _layout, ops
from pyops._core._trees import flattened, mapped
from pyops._fusion import formulas
from pyops._fusion.library import Function
from pyops._fusion.symbols import Context, Symbol, bindings_of_tensor, refuse_halves
from pyops._fusion.values import Unfusable
from pyops._runtime._extension import Binding
from pyops.interop._torch_memory import FROM_TORCH

_SPECIAL = {"expit": "sigmoid", "gammaln": "lgamma"} | {
    name: name
    for name in ("erf", "erfc", "erfinv", "exp2", "expm1", "log1p", "logit", "xlogy", "digamma",
                 "sinc", "softmax", "log_softmax", "logsumexp")
}  # fmt: skip
# Ours keep a NaN. PyTorch's give what they give for this number.
_FOR_NAN = {"sign": 0.0, "sgn": 0.0, "heaviside": -1.0}
# In a half type, PyTorch rounds the parts of these, and of a sum with `alpha`. Ours round once.
_ROUNDED_IN_PARTS = ("rsub", "logit", "trapezoid", "trapz", "cov", "corrcoef", "vecdot",
                     "normalize", "cosine_similarity",
                     "binary_cross_entropy_with_logits")  # fmt: skip
_CONSTANTS = {
    getattr(torch, name): getattr(_layout, name)
    for name in ("strided", "contiguous_format", "preserve_format", "channels_last")
}
_EXACT_IN_FLOAT32 = 1 << 24


def _without_nan(name: str, function: Function, input: Any, *args: Any, **options: Any) -> Any:
    if input.is_floating_point():
        replace = input.nan_to_num_ if name.endswith("_") else input.nan_to_num
        input = replace(_FOR_NAN[name.removesuffix("_")])
    return function(input, *args, **options)


def _subscripted(function: Function, tensor: Any, index: Any, *value: Any) -> Any:
    if any(type(item) is slice and (item.step or 1) < 0 for item in flattened([index])):
        raise Unfusable("PyTorch has no negative steps")
    return function(tensor, index, *value)


def _of_real(function: Function, input: Any, *args: Any) -> Any:
    if input.is_complex():
        raise Unfusable("PyTorch's conjugate is a view")
    return function(input, *args)


def _factory_dtype(number: Any, options: dict[str, Any]) -> _dtype.dtype:
    options.pop("device", None)
    dtype = options.pop("dtype", None)
    if any(value not in (None, False, _layout.strided) for value in options.values()):
        raise Unfusable("it makes a leaf, or has an option that pyops lacks")
    return FROM_TORCH[dtype or torch.tensor(number).dtype]


def _full(context: Context, size: Any, fill_value: Any, **options: Any) -> Symbol:
    example = ops.empty(size, dtype=_factory_dtype(fill_value, options), device="meta")
    return Symbol(formulas.filled(example, fill_value, context.device), context)


def _repeated(number: float, context: Context, *size: Any, **options: Any) -> Symbol:
    return _full(context, options.pop("size", None) or flattened(size), number, **options)


def _arange(context: Context, *bounds: int, **options: Any) -> Any:
    """Only of integers, since PyTorch's floats depend on where its vectors begin."""
    numbers, dtype = range(*bounds), _factory_dtype(0, options)
    if dtype.itemsize < 4 or max(abs(numbers.start), abs(numbers.stop)) > _EXACT_IN_FLOAT32:
        raise Unfusable("its numbers may be rounded")
    result: Any = Symbol(formulas.counted(len(numbers), context.device), context)
    result = result if numbers.step == 1 else result * numbers.step
    return (result + numbers.start if numbers.start else result).to(dtype)


FACTORIES: dict[Function, Function] = {
    torch.full: _full,
    torch.zeros: partial(_repeated, 0.0),
    torch.ones: partial(_repeated, 1.0),
    torch.arange: _arange,
}


def _bindings(namespace: object) -> dict[str, Any]:
    return {name: each for name, each in vars(namespace).items() if isinstance(each, Binding)}


@cache
def counterparts() -> dict[Function, Function]:
    table: dict[Function, Function] = {}
    special = {theirs: getattr(ops, ours) for theirs, ours in _SPECIAL.items()}
    for namespace, ours in (
        (torch, _bindings(ops)),
        (torch.Tensor, bindings_of_tensor()),
        (torch.linalg, _bindings(ops._modules["linalg"])),
        (torch.special, special),
        (functional, _bindings(ops) | _bindings(ops._modules["nn.functional"])),
    ):
        for name, function in ours.items():
            theirs = (
                vars(namespace).get(name) if namespace is torch else getattr(namespace, name, None)
            )
            if theirs is None or (name.startswith("_") and not name.endswith("__")):
                continue
            if name.removesuffix("_") in _FOR_NAN:
                function = partial(_without_nan, name, function)
            elif name in ("conj", "H", "mH", "adjoint"):
                function = partial(_of_real, function)
            elif name in ("__getitem__", "__setitem__"):
                function = partial(_subscripted, function)
            table[theirs if callable(theirs) else theirs.__get__] = function
    table[torch.Tensor.type] = lambda self, dtype: self.to(FROM_TORCH[dtype])
    return table


def translated(function: Function, context: Context) -> Function:
    if function in FACTORIES:
        ours: Function = partial(FACTORIES[function], context)
    elif (ours := counterparts().get(function)) is None:  # type: ignore[assignment]
        raise Unfusable("pyops has no formula for it")

    name = getattr(function, "__name__", "").removeprefix("special_").removeprefix("linalg_")
    is_in_parts = name.removesuffix("_") in _ROUNDED_IN_PARTS

    def constant(value: Any) -> Any:
        return _CONSTANTS[value] if isinstance(value, torch.layout | torch.memory_format) else value

    def call(*args: Any, **options: Any) -> Any:
        if is_in_parts or options.get("alpha", 1) != 1:
            refuse_halves(*flattened([*args, *options.values()]))
        # torch.nn.functional passes on every option, its private ones too.
        given = {
            name: constant(value)
            for name, value in options.items()
            if not (name.startswith("_") or (name == "out" and value is None))
        }
        return ours(*mapped(constant, args), **given)

    return call
