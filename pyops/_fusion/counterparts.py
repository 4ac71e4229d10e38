"""The operator that does what a function of NumPy, SciPy or PyTorch does.

A function is known by its identity, since anybody can define another of the same name.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from pyops._core import ops
from pyops._core._dtype import FLOATING
from pyops._fusion.values import Unfusable
from pyops._runtime._extension import Binding
from pyops._tensor import Tensor

_RENAMED_UFUNCS = {"power": "pow", "rint": "round", "conjugate": "conj_physical", "equal": "eq",
                   "sign": "sgn"}  # fmt: skip
_OF_SCIPY = {"expit": "sigmoid"} | {
    name: name for name in ("erf", "erfc", "erfinv", "exp2", "expm1", "log1p", "logit", "xlogy")
}
# Other NumPy functions differ from their namesakes in their arguments or their defaults.
_ARRAY_FUNCTIONS = {"max": "amax", "min": "amin"} | {
    name: name for name in ("where", "clip", "sum", "mean", "prod", "amax", "amin", "any", "all",
                            "argmax", "argmin", "conj", "nansum", "nanmean", "var", "std",
                            "zeros_like", "ones_like", "full_like")
}  # fmt: skip
# Ours keep a NaN. PyTorch's give what they give for this number.
NAN_IN_TORCH = {"sign": 0.0, "sgn": 0.0, "heaviside": -1.0}


def missing(name: str) -> Unfusable:
    return Unfusable(f"`{name}` cannot be fused: pyops has no such operator")


def operator(name: str, first: object = ops) -> Callable[..., Any]:
    """The function or method of that name, which is sought in `first` before anywhere else."""
    for namespace in (first, ops, Tensor, ops._modules["nn.functional"]):
        if isinstance(binding := getattr(namespace, name, None), Binding):
            return binding
    raise missing(name)


def _reciprocal(x: Any) -> Any:
    if x._value.example.dtype._kind < FLOATING:
        raise Unfusable("NumPy's `reciprocal` of integers cannot be fused")
    return ops.reciprocal(x)


def of_ufunc(ufunc: np.ufunc, method: str) -> Callable[..., Any]:
    name = ufunc.__name__
    if method != "__call__":
        raise missing(f"{name}.{method}")
    if getattr(np, name, None) is ufunc:
        return _reciprocal if ufunc is np.reciprocal else operator(_RENAMED_UFUNCS.get(name, name))
    if name in _OF_SCIPY and getattr(sys.modules.get("scipy.special"), name, None) is ufunc:
        return operator(_OF_SCIPY[name])
    raise Unfusable(f"`{name}` cannot be fused: it is a ufunc, but not NumPy's")


def _round(a: Any, decimals: int = 0) -> Any:
    """NumPy rounds integers to tens in float64, and converts them back."""
    return operator("to")(operator("round")(a, decimals=decimals), a.dtype)


def of_array_method(name: str) -> Callable[..., Any]:
    if name == "round":
        return _round
    if name not in _ARRAY_FUNCTIONS:
        raise Unfusable(f"NumPy's `{name}` cannot be fused")

    def function(*args: Any, **kwargs: Any) -> Any:
        if any(type(value) is tuple and not value for value in (*args, *kwargs.values())):
            raise Unfusable(f"NumPy's `{name}` cannot be fused along no axis")
        if name in ("var", "std"):
            kwargs["correction"] = kwargs.pop("ddof", kwargs.get("correction", 0))
        return operator(_ARRAY_FUNCTIONS[name])(*args, **kwargs)

    return function


def of_array_function(function: Any) -> Callable[..., Any]:
    module, name = function.__module__, function.__name__
    if getattr(np, name, None) is not function:
        raise Unfusable(f"`{module}.{name}` cannot be fused")
    return of_array_method(name)


def torch_namespace(function: Any, name: str) -> object:
    """Our namespace that corresponds to the one in which PyTorch has this very function."""
    torch = sys.modules["torch"]
    places = [
        (torch, name, ops),
        (torch.Tensor, name, Tensor),
        (torch.Tensor, f"__{name}__", Tensor),
        (torch.nn.functional, name, ops._modules["nn.functional"]),
        (torch.ops.aten, name, ops),
    ]
    for theirs, attribute, ours in places:
        if getattr(theirs, attribute, None) is function:
            return ours
    raise Unfusable(f"`{function}` cannot be fused: no operator of pyops is known to match it")


def of_torch(name: str, namespace: object) -> Callable[..., Any]:
    """`name` ends in an underscore for an in-place form."""
    function, stem = operator(name, namespace), name.removesuffix("_")
    if stem not in NAN_IN_TORCH:
        return function

    def without_nan(input: Any, *args: Any, **kwargs: Any) -> Any:
        if input.is_floating_point():
            input = operator(name.replace(stem, "nan_to_num"))(input, NAN_IN_TORCH[stem])
        return function(input, *args, **kwargs)

    return without_nan
