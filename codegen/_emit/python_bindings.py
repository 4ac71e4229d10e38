"""The public functions and methods, as the runtime is told of them."""

from __future__ import annotations

from .._front.model import Named, Operator, Parameter
from .._plan.bindings import METHODS, Binding
from .python_text import as_tuple


def is_method(binding: Binding) -> bool:
    return binding.owner == METHODS


def public_name(binding: Binding, parameter: Parameter, operator: Operator) -> str:
    if is_method(binding) and parameter is operator.receiver:
        return "self"
    return "input" if parameter.name == "self" else parameter.variable


def public_parameters(binding: Binding, operator: Operator) -> list[Parameter]:
    """In the order of the Python signature, where a method's receiver comes first."""
    return sorted(
        operator.parameters, key=lambda p: not (is_method(binding) and p is operator.receiver)
    )


def takes_out(binding: Binding, operator: Operator) -> bool:
    return binding.form == "call" and not is_method(binding) and "out" in operator.variants


def takes_varargs(binding: Binding, operator: Operator) -> bool:
    """Whether `f(2, 3)` may stand for `f((2, 3))`."""
    positional = [
        p for p in public_parameters(binding, operator)[is_method(binding) :] if not p.keyword_only
    ]
    last = positional[-1].kinds if positional else ()
    return last in (("Tensor[]",), ("Any[]",)) or (
        len(positional) == 1 and last in (("int[]",), ("int[1]",))
    )


def signature_text(binding: Binding, operator: Operator) -> str:
    """For docstrings and messages."""
    positional: list[str] = []
    named: list[str] = []
    for p in public_parameters(binding, operator):
        shown = f"pyops.{p.default.name}" if isinstance(p.default, Named) else repr(p.default)
        text = f"{'|'.join(p.kinds)}{'?' * p.optional} {public_name(binding, p, operator)}"
        (named if p.keyword_only else positional).append(text if p.required else f"{text}={shown}")
    named += ["Tensor? out=None"] * takes_out(binding, operator)
    return f"({', '.join(positional + ['*'] * bool(named) + named)})"


def binding_source(binding: Binding) -> str:
    overloads = as_tuple(
        f"(_overload_{op.key}, {takes_out(binding, op)}, {takes_varargs(binding, op)}, "
        f"{signature_text(binding, op)!r})"
        for op in binding.overloads
    )
    return f"_binding({binding.owner!r}, {binding.name!r}, {binding.form!r}, {overloads})"
