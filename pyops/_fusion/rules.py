"""What a built-in operator is on symbols, where its own body will not do: it is in C, allocates
its result, or reads elements. Each rule gets the result on the meta device, and the arguments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from pyops._core import _dtype, _geometry, _layout, ops
from pyops._core._limits import iinfo
from pyops._fusion import formulas, views
from pyops._fusion.symbols import Symbol
from pyops._fusion.values import Unfusable, Value
from pyops._tensor import Tensor

Rule = Callable[..., Value]
RULES: dict[str, Rule] = {}  # by the operator's key


def _rule(*keys: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(keys, rule))
        return rule

    return register


def _like(model: Symbol, value: Value) -> Any:
    return Symbol(value, model.context)


def _laid_out(symbol: Any, example: Tensor) -> Value:
    """For the result of other operators, which nothing else sees."""
    value: Value = symbol.value
    return replace(value, example=example)


@_rule("detach")
def _detach(example: Tensor, self: Symbol) -> Value:
    return formulas.detached(self.value)


@_rule("_copy")
def _copy(example: Tensor, self: Any, *_: Any) -> Value:
    value = self.value
    if self.dtype.is_floating_point and example.dtype._kind == _dtype.INTEGRAL:
        # What a float beyond the range becomes differs by library and processor.
        limits = iinfo(example.dtype)
        fits = (self > limits.min - 1.0) & (self < limits.max + 1.0)
        value = formulas.checked(value, fits.value, "a float does not fit in its integer dtype")
    return formulas.copied(value, example)


@_rule("real")
def _real(example: Tensor, self: Any) -> Value:
    return formulas.part(self.value, "real") if self.is_complex() else _view(example, self)


@_rule("imag")
def _imag(example: Tensor, self: Symbol) -> Value:
    return formulas.part(self.value, "imag")


@_rule("view_as_real")
def _view_as_real(example: Tensor, self: Any) -> Value:
    return replace(_laid_out(ops.stack((self.real, self.imag), -1), example), is_alias=True)


@_rule("view_as_complex")
def _view_as_complex(example: Tensor, self: Any) -> Value:
    return replace(_laid_out(ops.complex(self[..., 0], self[..., 1]), example), is_alias=True)


@_rule("view")
def _view(example: Tensor, self: Symbol, *_: Any) -> Value:
    return views.reshaped(self.value, example._sizes)


@_rule("reshape")
def _reshape(example: Tensor, self: Any, shape: Sequence[int]) -> Value:
    if _geometry.reshaped_strides(self.value.example, example._sizes) is None:
        self = self.clone(memory_format=_layout.contiguous_format)
    return _view(example, self)


@_rule("full_like")
def _full_like(example: Tensor, self: Symbol, number: complex, *_: Any) -> Value:
    return formulas.filled(example, number, self.device)


@_rule("new_full")
def _new_full(example: Tensor, self: Symbol, size: Any, number: complex, *_: Any) -> Value:
    return formulas.filled(example, number, self.device)


@_rule("cat")
def _cat(example: Tensor, tensors: Sequence[Symbol], dim: int) -> Value:
    parts = [formulas.cast(each.value, example.dtype) for each in tensors]
    if len(parts) == 1:
        return formulas.copied(parts[0], example)
    return views.joined(parts, dim % example.ndim, example)


@_rule("stack")
def _stack(example: Tensor, tensors: Sequence[Any], dim: int) -> Value:
    return _cat(example, [each.unsqueeze(dim) for each in tensors], dim)


@_rule("flip")
def _flip(example: Tensor, self: Any, dims: Sequence[int]) -> Value:
    for dim in dims:
        self = ops.slice(self, dim, None, None, -1)
    return formulas.copied(self.value, example)


@_rule("roll")
def _roll(example: Tensor, self: Any, shifts: Sequence[int], dims: Sequence[int]) -> Value:
    if not dims:
        return _view(example, self.reshape(-1).roll(shifts, 0))
    sizes, starts = example._sizes, dict[int, int]()
    for shift, dim in zip(shifts, dims, strict=True):
        dim, half = dim % len(sizes), sizes[dim] // 2
        starts[dim] = (starts.get(dim, 0) + shift + half) % sizes[dim] - half
    return views.wrapped(
        self.value, starts, "circular", "roll", lambda t: t.roll(shifts, dims), example
    )


def _margins(ndim: int, pad: Sequence[int]) -> dict[int, int]:
    if min(pad, default=0) < 0:
        raise Unfusable("it pads by a negative amount")
    return {ndim - 1 - k: before for k, before in enumerate(pad[::2])}


@_rule("nn__functional__pad")
def _pad(example: Tensor, self: Symbol, pad: Sequence[int], mode: str, number: Any) -> Value:
    starts = _margins(example.ndim, pad)
    if not any(pad):
        return formulas.copied(self.value, example)
    if mode == "constant":
        base = formulas.filled(example, number or 0, self.device)
        return views.pasted(
            self.value, base, [starts.get(d, 0) for d in range(example.ndim)], "pad"
        )
    run = ops._modules["nn.functional"].pad
    return views.wrapped(self.value, starts, mode, "pad", lambda t: run(t, pad, mode), example)


@_rule("_gather")
def _gather(example: Tensor, self: Any, index: Symbol, dim: int, span: int, wraps: bool) -> Value:
    if span < 0:
        return views.gathered_along(self.value, index.value, dim, wraps)
    if not span:
        raise Unfusable("it indexes a single element")
    table = self.flatten(dim, dim + span - 1) if span > 1 else self
    return views.gathered(table.value, [index.value], dim, wraps)


def _scatter(name: str, self: Any, dim: int, index: Symbol, source: Any) -> Value:
    if (
        self.dtype in formulas.HALVES
        or self.dtype is _dtype.bool
        or not self.ndim
        or not index.value.sizes
    ):
        raise Unfusable(f"it adds to {self.ndim} dimensions of {self.dtype._name}")
    return views.scattered(self.value, index.value, source.value, dim % self.ndim, name)


@_rule("index_add")
def _index_add(example: Tensor, self: Any, dim: int, index: Any, source: Any, alpha: Any) -> Value:
    return _scatter("index_add", self, dim, index, source if alpha == 1 else source * alpha)


@_rule("scatter_add")
def _scatter_add(example: Tensor, self: Any, dim: int, index: Any, source: Any) -> Value:
    return _scatter("scatter_add", self, dim, index, source[tuple(map(slice, index.shape))])


@_rule("_offsets_of")
def _offsets_of(example: Tensor, self: Any) -> Value:
    rows, columns = (_like(self, formulas.counted(n, self.device)) for n in example._sizes)
    offsets: Value = (columns - rows.unsqueeze(1)).value
    return offsets


@_rule("cross", "linalg__cross")
def _cross(example: Tensor, self: Any, other: Any, dim: int | None) -> Value:
    if self.dtype in formulas.HALVES:
        raise Unfusable("it rounds only once")
    dim = self._sizes.index(3) if dim is None else dim
    a, b = self.unbind(dim), other.unbind(dim)
    parts = [a[k - 2] * b[k - 1] - a[k - 1] * b[k - 2] for k in range(3)]
    return _laid_out(ops.stack(parts, dim), example)


def require_fast_product(example: Tensor, self: Symbol) -> None:
    if not self.is_cpu or example.dtype not in (_dtype.float32, _dtype.float64):
        raise Unfusable(f"its library multiplies {example.dtype._name} on {self.device} faster")


@_rule("matmul")
def _matmul(example: Tensor, self: Any, other: Any) -> Value:
    require_fast_product(example, self)
    left = self if self.ndim > 1 else self.unsqueeze(0)
    right = other if other.ndim > 1 else other.unsqueeze(1)
    return views.reshaped(views.multiplied(left.value, right.value), example._sizes)
