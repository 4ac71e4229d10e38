"""The slow path of every binding: picks an overload, converts arguments, or says why it cannot."""

from __future__ import annotations

import inspect
import keyword
from collections.abc import Callable
from typing import Any

from pyops import _errors
from pyops._calls.guests import Call, answer_in_kind, opaque_to_compilers
from pyops._calls.overload import Overload
from pyops._calls.parameters import MISSING, Parameter, convert

_NUMPY_SPELLINGS = {"axis": "dim", "keepdims": "keepdim"}
_OUT = Parameter("out", ("Any",), optional=True, keyword_only=True, default=None)


class _Mismatch(Exception):
    """Why a call does not fit a signature."""


def _type_name(value: object) -> str:
    if isinstance(value, tuple | list):
        items = ", ".join(dict.fromkeys(map(_errors.type_name, value)))
        return f"{type(value).__name__} of {items}" if items else f"empty {type(value).__name__}"
    return "None" if value is None else _errors.type_name(value)


class _Signature:
    """An overload as one function or method presents it."""

    def __init__(self, overload: Overload, is_method: bool, takes_out: bool) -> None:
        self.overload = overload
        receiver = overload.receiver if is_method else None
        self.names = [
            "self"
            if index == receiver
            else "input"
            if p.name == "self"
            else p.name + "_" * keyword.iskeyword(p.name)
            for index, p in enumerate(overload.parameters)
        ]
        ordered = sorted(
            zip(self.names, overload.parameters, strict=True), key=lambda pair: pair[0] != "self"
        )
        self.tensors = [
            (i, self.names[i]) for i, p in enumerate(overload.parameters) if p.takes_tensors
        ]
        self.parameters = dict(ordered + [("out", _OUT)] * takes_out)
        self.positional = [name for name, p in self.parameters.items() if not p.keyword_only]
        rest = self.positional[is_method:]
        last = self.parameters[rest[-1]].kinds if rest else ()
        self.takes_varargs = last in (("Tensor[]",), ("Any[]",)) or (
            len(rest) == 1 and last in (("int[]",), ("int[1]",))
        )

    def __str__(self) -> str:
        parts = []
        for name, p in self.parameters.items():
            if p.keyword_only and "*" not in parts:
                parts.append("*")
            kinds = "Tensor" if p is _OUT else "|".join(p.kinds)
            default = "" if p.default is MISSING else f"={p.default!r}"
            parts.append(f"{kinds}{'?' * p.optional} {name}{default}")
        return f"({', '.join(parts)})"

    def for_inspect(self) -> inspect.Signature:
        P = inspect.Parameter
        return inspect.Signature(
            [
                P(
                    name,
                    P.KEYWORD_ONLY if p.keyword_only else P.POSITIONAL_OR_KEYWORD,
                    default=P.empty if p.default is MISSING else p.default,
                )
                for name, p in self.parameters.items()
            ]
        )

    def match(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        """The arguments by name, as they were passed."""
        last = len(self.positional) - 1
        if (
            self.takes_varargs
            and len(args) > last
            and not isinstance(args[last], tuple | list | range | None)
        ):
            args = (*args[:last], args[last:])
        if len(args) > len(self.positional):
            raise _Mismatch(f"it takes at most {len(self.positional)} positional arguments")
        given = dict(zip(self.positional, args, strict=False))
        for spelling, value in kwargs.items():
            name = spelling + "_" * keyword.iskeyword(spelling)
            if name not in self.parameters:
                name = _NUMPY_SPELLINGS.get(name, "")
            if name not in self.parameters:
                raise _Mismatch(f"it has no argument {spelling!r}")
            if name in given:
                raise _Mismatch(f"{name!r} is given twice")
            given[name] = value
        return given

    def values(self, given: dict[str, Any]) -> list[Any]:
        """The converted arguments, in the schema's order."""
        values = []
        for name in self.names:
            parameter = self.parameters[name]
            value = convert(parameter, given[name]) if name in given else parameter.default
            if value is MISSING and name not in given:
                raise _Mismatch(f"{name!r} is missing")
            if value is MISSING:
                needs_grad = " that requires grad" * (
                    getattr(given[name], "requires_grad", None) is True
                )
                raise _Mismatch(
                    f"{name!r} must be {' or '.join(parameter.kinds)}, not "
                    f"{_type_name(given[name])}{needs_grad}"
                )
            values.append(value)
        return values


class Dispatcher:
    def __init__(
        self, owner: str, name: str, form: str, overloads: tuple[tuple[Overload, bool], ...]
    ) -> None:
        self._owner, self._name, self.form = owner, name, form
        is_method = owner == "Tensor"
        self._signatures = [
            _Signature(overload, is_method, takes_out) for overload, takes_out in overloads
        ]

    def describe(self, function: Callable[..., Any]) -> Any:
        """Gives a binding the name, signature and docstring of a function written by hand."""
        is_method = self._owner == "Tensor"
        function.__module__ = "pyops"  # until a function is published in its module
        function.__qualname__ = f"Tensor.{self._name}" if is_method else self._name
        vars(function)["_dispatcher"] = self
        paragraphs = []
        if self.form in ("call", "inplace"):
            paragraphs.append(
                "\n".join(f"{self._name}{signature}" for signature in self._signatures)
            )
            # A function has one signature, so the overload with the most arguments stands for all.
            fullest = max(self._signatures, key=lambda signature: len(signature.parameters))
            vars(function)["__signature__"] = fullest.for_inspect()
        first = self._signatures[0].overload
        if self.form == "inplace":
            paragraphs.append(f"The in-place form of `{first.name}`.")
        paragraphs += dict.fromkeys(s.overload.doc for s in self._signatures if s.overload.doc)
        function.__doc__ = "\n\n".join(paragraphs) or first.schema
        return property(function) if self.form == "property" else function

    @property
    def overloads(self) -> list[Overload]:
        return [signature.overload for signature in self._signatures]

    def _invoke(self, signature: _Signature, given: dict[str, Any], values: list[Any]) -> Any:
        out = given.get("out") if signature.parameters.get("out") is _OUT else None
        call = Call(signature.overload, values, out, self.form in ("inplace", "augmented"))
        call.passed = {i: given.get(name) for i, name in signature.tensors}
        return answer_in_kind(call)

    def _resolve(
        self, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[_Signature, dict[str, Any], list[Any]]:
        reasons = []
        for signature in self._signatures:
            try:
                given = signature.match(args, kwargs)
                return signature, given, signature.values(given)
            except _Mismatch as mismatch:
                reasons.append(f"\n  {self._name}{signature}\n    {mismatch}")
            except _errors.NAMED_ERRORS as error:
                _errors.name_error(self._name, error)
                raise
        passed = ", ".join(
            [
                *map(_type_name, args),
                *(f"{name}={_type_name(value)}" for name, value in kwargs.items()),
            ]
        )
        raise _Mismatch(f"{self._name}() cannot take ({passed}). It accepts:{''.join(reasons)}")

    @opaque_to_compilers
    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        try:
            resolved = self._resolve(args, kwargs)
        except _Mismatch as mismatch:
            raise TypeError(str(mismatch)) from None
        return self._invoke(*resolved)

    @opaque_to_compilers
    def rebind(self, values: tuple[Any, ...], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Continues a call that Python has bound. `args` and `kwargs` are the surplus."""
        if not (args or kwargs):
            signature = self._signatures[0]
            given = dict(zip(signature.parameters, values, strict=True))
            try:
                converted = signature.values(given)
            except (_Mismatch, *_errors.NAMED_ERRORS):
                pass  # which is explained below
            else:
                return self._invoke(signature, given, converted)
        positional: list[Any] = []
        named: dict[str, Any] = {}
        gap = False
        for (name, parameter), value in zip(
            self._signatures[0].parameters.items(), values, strict=True
        ):
            passed = value is not parameter.default
            if not parameter.keyword_only and (args or (passed and not gap)):
                positional.append(value)
                continue
            gap = True
            if passed:
                named[name] = value
        return self.call((*positional, *args), named | kwargs)

    def operate(self, left: Any, right: Any) -> Any:
        """A Python operator, which leaves operands that it does not know to the other side."""
        for signature in self._signatures:
            given = dict(zip(signature.names, (left, right), strict=False))
            try:
                values = signature.values(given)
            except _Mismatch:
                continue
            return self._invoke(signature, given, values)
        return NotImplemented
