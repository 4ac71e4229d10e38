"""The slow path of every binding: picks an overload, converts arguments, or says why it cannot."""

from __future__ import annotations

import inspect
import keyword
from collections.abc import Callable
from typing import Any

import numpy as np

from pyops._calls.guests import Call, answer_in_kind, opaque_to_compilers
from pyops._calls.overload import Overload
from pyops._calls.parameters import MISSING, Parameter, convert
from pyops._runtime import _errors, _extension
from pyops._runtime._locks import cached_property

# NumPy's names for arguments, and those that PyTorch uses in some signatures only.
_OTHER_SPELLINGS = {
    **dict.fromkeys(("x", "a", "A", "x1", "tensor"), "input"),
    "x2": "other",
    "axis": "dim",
    "keepdims": "keepdim",
    "split_size": "split_size_or_sections",
}
_OF_NUMPY = (np.generic, np.ndarray)
_MOST_CLASSES = 8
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

    def __init__(self, overload: Overload, takes_out: bool, text: str, is_method: bool) -> None:
        self.overload, self.text = overload, text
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
        # The numbers that take part in promotion, where a NumPy scalar's dtype counts.
        self.scalars = [
            (i, self.names[i])
            for i in overload.promoting
            if self.tensors and not overload.parameters[i].takes_tensors
        ]
        self.parameters = dict(ordered + [("out", _OUT)] * takes_out)
        # Each with the classes that it has been seen to take as they are.
        self._slots = [(name, self.parameters[name], set[type]()) for name in self.names]
        self.positional = [name for name, p in self.parameters.items() if not p.keyword_only]
        rest = self.positional[is_method:]
        last = self.parameters[rest[-1]].kinds if rest else ()
        self.takes_varargs = last in (("Tensor[]",), ("Any[]",)) or (
            len(rest) == 1 and last in (("int[]",), ("int[1]",))
        )

    def for_inspect(self) -> list[inspect.Parameter]:
        P = inspect.Parameter
        return [
            P(
                name,
                P.KEYWORD_ONLY if p.keyword_only else P.POSITIONAL_OR_KEYWORD,
                default=P.empty if p.default is MISSING else p.default,
            )
            for name, p in self.parameters.items()
        ]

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
                if name == "pin_memory" and not value and "device" in self.parameters:
                    continue
                name = _OTHER_SPELLINGS.get(name, "")
            if name not in self.parameters:
                raise _Mismatch(f"it has no argument {spelling!r}")
            if name in given:
                raise _Mismatch(f"{name!r} is given twice")
            given[name] = value
        return given

    def values(self, given: dict[str, Any]) -> list[Any]:
        """The converted arguments, in the schema's order."""
        values = []
        for name, parameter, unconverted in self._slots:
            value = given.get(name, parameter.default)
            if type(value) not in unconverted and name in given:
                value = convert(parameter, value)
                if (
                    value is given[name]
                    and len(unconverted) < _MOST_CLASSES
                    and type(value) is not tuple
                ):
                    unconverted.add(type(value))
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


class _DeferredSignature(inspect.Signature):
    """Is filled in when it is first read, which for most operators is never."""

    __slots__ = ("_dispatcher",)
    _dispatcher: Dispatcher

    def __getattr__(self, name: str) -> Any:
        if name != "_dispatcher" and hasattr(self, "_dispatcher"):
            # A function has one signature, so the overload with the most arguments stands for all.
            fullest = max(self._dispatcher._signatures, key=lambda each: len(each.parameters))
            super().__init__(fullest.for_inspect())
        return super().__getattribute__(name)


class Dispatcher:
    """Each overload comes with whether it takes `out`, and with its signature as text."""

    def __init__(
        self, owner: str, name: str, form: str, overloads: tuple[tuple[Overload, bool, str], ...]
    ) -> None:
        self._owner, self._name, self.form, self._overloads = owner, name, form, overloads

    @cached_property
    def _signatures(self) -> list[_Signature]:
        return [_Signature(*each, is_method=self._owner == "Tensor") for each in self._overloads]

    def describe(self, function: Any) -> Any:
        """Gives a binding the name, signature and docstring of a function written by hand."""
        function.__module__ = "pyops"  # until a function is published in its module
        function.__qualname__ = f"Tensor.{self._name}" if self._owner == "Tensor" else self._name
        function._dispatcher = self
        first, paragraphs = self._overloads[0][0], []
        if self.form in ("call", "inplace"):
            paragraphs.append("\n".join([self._name + text for _, _, text in self._overloads]))
            function.__signature__ = object.__new__(_DeferredSignature)
            function.__signature__._dispatcher = self
        if self.form == "inplace":
            paragraphs.append(f"The in-place form of `{first.name}`.")
        for overload, _, _ in self._overloads:
            if overload.doc and overload.doc not in paragraphs:
                paragraphs.append(overload.doc)
        function.__doc__ = "\n\n".join(paragraphs) or first.schema
        return property(function) if self.form == "property" else function

    @property
    def overloads(self) -> list[Overload]:
        return [overload for overload, _, _ in self._overloads]

    def _invoke(self, signature: _Signature, given: dict[str, Any], values: list[Any]) -> Any:
        out = given.get("out") if signature.parameters.get("out") is _OUT else None
        in_place = self.form in ("inplace", "augmented")
        if signature.overload.has_inplace_flag and not in_place:
            in_place = values[signature.names.index("inplace")]
        passed = {}
        for position, name in signature.tensors:
            passed[position] = given.get(name)
        for position, name in signature.scalars:
            if isinstance(given.get(name), _OF_NUMPY):
                passed[position] = given[name]
        return answer_in_kind(Call(signature.overload, values, out, in_place, False, passed))

    def _resolve(
        self, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[_Signature, dict[str, Any], list[Any]]:
        reasons = []
        for signature in self._signatures:
            try:
                given = signature.match(args, kwargs)
                return signature, given, signature.values(given)
            except _Mismatch as mismatch:
                reasons.append(f"\n  {self._name}{signature.text}\n    {mismatch}")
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

    @cached_property
    def _ways(self) -> tuple[Callable[..., Any], ...]:
        ways: tuple[Callable[..., Any], ...] = (self._call, self._rebind)
        return tuple(map(_extension.replayed, ways)) if self.overloads[0].is_builtin else ways

    @opaque_to_compilers
    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return self._ways[0](args, kwargs)

    @opaque_to_compilers
    def rebind(self, values: tuple[Any, ...], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Continues a call that Python has bound. `args` and `kwargs` are the surplus."""
        return self._ways[1](values, args, kwargs)

    def _call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        try:
            resolved = self._resolve(args, kwargs)
        except _Mismatch as mismatch:
            raise TypeError(str(mismatch)) from None
        return self._invoke(*resolved)

    def _rebind(
        self, values: tuple[Any, ...], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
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
        return self._call((*positional, *args), named | kwargs)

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
