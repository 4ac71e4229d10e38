"""The stand-in for a tensor while a function is traced, and what operators do with it."""

from __future__ import annotations

import importlib
import keyword
from collections.abc import Callable
from typing import Any, NoReturn

import pyops
from pyops import _dtype, _geometry
from pyops._calls.dispatcher import Dispatcher
from pyops._calls.guests import Call, flattened, is_guest, mapped
from pyops._calls.overload import Overload
from pyops._fusion.values import Row, Unfusable, Value, passed
from pyops._tensor import Tensor

_BUILTIN = importlib.import_module("pyops._generated.operators")._operators
_METADATA = frozenset(
    {"shape", "size", "ndim", "dim", "ndimension", "numel", "nelement", "dtype", "device",
     "is_floating_point", "is_complex", "is_contiguous"}
)  # fmt: skip
_FILLS: dict[str, Any] = {"zeros_like": 0, "ones_like": 1, "full_like": None}
_NUMPY_NAMES = {"power": "pow", "rint": "round", "conjugate": "conj_physical"}
_KINDS = {"scan": "a scan", "view": "a view", "native": "written in C"}


def _needs_elements(what: str) -> NoReturn:
    raise Unfusable(
        f"{what} needs a tensor's elements, which a trace lacks; choose with `where` instead"
    )


class Traced:
    """It has the operator methods of Tensor, and its shape and dtype."""

    requires_grad = False

    def __init__(self, value: Value, trace: object, shared: bool = False) -> None:
        self._value, self._trace = value, trace
        self._shared = shared  # with an argument or another tensor, which a write would change

    def __getattr__(self, name: str) -> Any:
        if name in _METADATA:
            found = getattr(self._value.example, name)
            if callable(found):
                return lambda *args, **kwargs: passed(found(*args, **kwargs))
            return passed(found)
        if name.startswith("_") or not hasattr(Tensor, name):
            raise AttributeError(f"a tensor has no attribute {name!r}")
        raise Unfusable(f"`{name}` needs a real tensor")

    def __repr__(self) -> str:
        return f"<traced {self._value.example.dtype._name} tensor of shape {list(self.shape)}>"

    def __len__(self) -> int:
        return len(self._value.example)

    def __bool__(self) -> NoReturn:
        _needs_elements("a Python condition")

    def __float__(self) -> NoReturn:
        _needs_elements("converting to a Python number")

    __int__ = __complex__ = __float__

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise Unfusable("of NumPy's functions, only ufuncs can be fused")

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        return _namesake("numpy", _NUMPY_NAMES.get(name, name))(*inputs, **options)

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        name = function.__name__
        # torch.nn.functional passes every option on, even those that were left out.
        given = {
            key: value
            for key, value in (kwargs or {}).items()
            if not key.startswith("_") and (key, value is False) != ("inplace", True)
        }
        return _namesake("torch", name)(*args, **given)

    __hash__ = object.__hash__


def _namesake(library: str, name: str) -> Any:
    if not hasattr(function := getattr(pyops, name, None), "_dispatcher"):
        raise Unfusable(f"{library}'s `{name}` has no counterpart in pyops")
    return function


def _method(dispatcher: Dispatcher) -> Any:
    def method(self: Traced, *args: Any, **kwargs: Any) -> Any:
        if dispatcher.form == "reflected":
            return dispatcher.operate(args[0], self)
        if args and dispatcher.form in ("operator", "augmented"):
            return dispatcher.operate(self, args[0])
        return dispatcher.call((self, *args), kwargs)

    return property(method) if dispatcher.form == "property" else method


for _name, _member in vars(Tensor).items():
    if _dispatcher := getattr(getattr(_member, "fget", _member), "_dispatcher", None):
        setattr(Traced, _name, _method(_dispatcher))


def _is_builtin(overload: Overload) -> bool:
    """Whether a formula that calls its name gets this very operator."""
    binding = getattr(_BUILTIN, overload.name, None)
    return binding is not None and overload in binding._dispatcher.overloads


def _derived(example: Tensor, template: str, *operands: Any) -> Value:
    values = [operand for operand in operands if isinstance(operand, Value)]
    dropped = any(value.dropped for value in values)
    if dropped and any(value.reduced and not value.dropped for value in values):
        raise Unfusable("it mixes reductions that keep their dimension with ones that drop it")
    reduced = any(value.reduced for value in values)
    return Value(example, None, template, operands, reduced, dropped)


def _cast(value: Value, dtype: _dtype.dtype) -> Value:
    """Every float has the kernel's precision, so only a change of kind needs arithmetic."""
    source, example = value.example.dtype, value.example.to(dtype)
    if dtype is source or _dtype.FLOATING <= source._kind == dtype._kind:
        return _derived(example, "{}", value)
    if dtype is _dtype.bool:
        return _derived(example, "{} != 0", value)
    if dtype.is_floating_point and not source.is_complex:
        return _derived(example, "{} * 1.0", value)
    if (source, dtype) == (_dtype.bool, _dtype.int64):
        return _derived(example, "{} * 1", value)
    raise Unfusable(f"it converts {source._name} to {dtype._name}")


def _call_text(overload: Overload, named: dict[str, Any]) -> tuple[str, list[Any]]:
    given = {
        p.name + "_" * keyword.iskeyword(p.name): named[p.name]
        for p in overload.parameters
        if p.name in named and named[p.name] is not p.default
    }
    return f"{overload.name}({', '.join(f'{name}={{}}' for name in given)})", [*given.values()]


def _formula_call(
    overload: Overload, values: list[Any], examples: tuple[Tensor, ...]
) -> list[Value]:
    named = {p.name: value for p, value in zip(overload.parameters, values, strict=True)}
    for parameter in overload.parameters:
        if parameter.kinds == ("ScalarType",) and (dtype := named.pop(parameter.name)):
            named = {k: _cast(v, dtype) if isinstance(v, Value) else v for k, v in named.items()}
    row, lacks_row = None, False
    if overload.kind != "pointwise":
        tensors = [value for value in named.values() if isinstance(value, Value)]
        if any(value.dropped for value in tensors):
            raise Unfusable("it reduces what is already reduced, and a kernel has one row")
        shape = _geometry.broadcast(*(value.example._sizes for value in tensors))
        dims = _geometry.row_dims(named.pop("dim", None), len(shape))
        named.pop("keepdim", None)
        row = Row(overload.name, tuple(d - len(shape) for d in dims), tuple(shape[d] for d in dims))
        # Without its leading dimensions, a tensor still broadcasts as it would with them.
        lacks_row = list(dims) != list(range(len(dims)))
    text, operands = _call_text(overload, named)
    results = []
    for index, example in enumerate(examples):
        value = _derived(example, text + f"[{index}]" * (len(examples) > 1), *operands)
        if row is not None:
            dropped = lacks_row and example.ndim < len(shape)
            value = Value(example, None, value.template, value.operands, True, dropped, row)
        results.append(value)
    return results


def _results(overload: Overload, values: list[Any], examples: tuple[Tensor, ...]) -> list[Value]:
    if not _is_builtin(overload):
        raise Unfusable("it belongs to a pack; call it from a formula in that pack's YAML instead")
    if overload.mutated:
        raise Unfusable("it changes its arguments")
    if overload.kind in ("pointwise", "reduction", "rowwise"):
        return _formula_call(overload, values, examples)
    if overload.name == "detach":
        return [_derived(examples[0], "detach({})", values[0])]
    if overload.name == "_copy":
        return [_cast(values[0], examples[0].dtype)]
    if overload.name in _FILLS:
        fill = values[1] if _FILLS[overload.name] is None else _FILLS[overload.name]
        exact = pyops.full((), fill, dtype=examples[0].dtype).item()
        return [_derived(examples[0], "{}", exact, values[0])]
    raise Unfusable(f"it is {_KINDS.get(overload.kind, 'neither pointwise nor a reduction')}")


def _through_body(overload: Overload, values: list[Any], expected: Any) -> Any:
    """Traces a composite, and makes sure that the stand-ins did not send it another way."""
    try:
        result = overload.run(*values)
        found = [(t.shape, t.dtype) for t in flattened([result])]
    except (Unfusable, AttributeError, TypeError):
        found = None
    if found != [(t.shape, t.dtype) for t in flattened([expected])]:
        raise Unfusable("it does more than pointwise operators and reductions")
    return result


def _record(call: Call, trace: object) -> Any:
    overload = call.overload
    if call.out is not None:
        raise Unfusable("it writes to `out`")
    for parameter, given in zip(overload.parameters, call.values, strict=True):
        for value in flattened([given] * parameter.takes_tensors):
            is_stale = isinstance(value, Traced) and value._trace is not trace
            is_real = not isinstance(value, Traced) and (
                isinstance(value, Tensor) or is_guest(value)
            )
            if is_stale or is_real:
                raise Unfusable(
                    f"its `{parameter.name}` does not come from the function's arguments; pass "
                    "that tensor as one"
                )

    def unwrapped(field: Callable[[Value], Any]) -> Any:
        return mapped(lambda v: field(v._value) if isinstance(v, Traced) else v, call.values)

    expected = overload.run(*unwrapped(lambda value: value.example))
    if overload.kind == "composite" and not (overload.has_entry or overload.name in _FILLS):
        return _through_body(overload, call.values, expected)
    examples = tuple(flattened([expected]))
    values = iter(_results(overload, unwrapped(lambda value: value), examples))
    if overload.is_view:
        call.values[0]._shared = True
    return mapped(lambda _: Traced(next(values), trace, overload.is_view), expected)


def take(call: Call) -> Any:
    trace = next(v._trace for v in flattened([*call.values, call.out]) if isinstance(v, Traced))
    try:
        result = _record(call, trace)
        if not call.in_place:
            return result
        target = call.values[call.overload.receiver or 0]
        if target._shared or call.overload.is_view:
            raise Unfusable("it changes an argument, or a tensor that shares its memory")
        if result.shape != target.shape or result.dtype._kind > target.dtype._kind:
            raise Unfusable(f"its result does not fit in {target}")
        target._value = _cast(result._value, target.dtype)
        return target
    except Unfusable as reason:
        name = call.overload.name + "_" * call.in_place
        raise Unfusable(f"`{name}` cannot be fused: {reason}") from None
