"""Turns a schema's arguments into parameters that pyops can bind."""

from __future__ import annotations

import ast
import math
import re
import warnings
from dataclasses import replace

from .. import _dtypes
from .._diagnostics import Report, SourceError, read_each, suggestion, suggestion_or_list
from .._dtypes import DType
from . import document
from .document import Text, Value
from .model import Default, Named, Parameter, Required
from .schema import Argument, Return, Schema

_SYNONYMS = {"SymInt": "int", "DeviceIndex": "int", "SymBool": "bool", "SymFloat": "float"}
_LISTABLE = ("Tensor", "Scalar", "int", "float", "bool", "str", "Any")
_BASES = (*_LISTABLE, "ScalarType", "Device", "Layout", "MemoryFormat", "Generator")
_NAMED_DEFAULTS = {
    "ScalarType": {*_dtypes.BY_NAME, "long", "float", "double"},
    "MemoryFormat": {"contiguous_format", "preserve_format", "channels_last"},
    "Layout": {"strided"},
}
_LITERALS: dict[str, tuple[type, ...]] = {
    "Scalar": (bool, int, float, complex),
    "int": (int,),
    "float": (int, float),
    "bool": (bool,),
    "str": (str,),
    "Device": (str,),
    "Any": (bool, int, float, complex, str, type(None)),
}


def read_dtypes(value: Value) -> frozenset[DType]:
    names = document.choices(value, _dtypes.SETS)
    if not names:
        raise SourceError(
            value.position, "the list of dtypes is empty; name one, such as `floating`"
        )
    return frozenset(dtype for name in names for dtype in _dtypes.SETS[name])


def read_kinds(argument: Argument | Return, text: Text) -> tuple[str, ...]:
    kinds = []
    for member in argument.type.members:
        base = _SYNONYMS.get(member.base, member.base)
        if base not in _BASES:
            hint = suggestion_or_list(base, _BASES)
            raise text.error(f"unknown type `{base}`{hint}", argument.offset)
        suffix = member.unmarked.removeprefix(member.base).removesuffix("?")
        if suffix and not (base in _LISTABLE and re.fullmatch(r"\??\[\d{0,3}\]", suffix)):
            raise text.error(
                f"pyops cannot bind the type `{member}`; `Any` takes every Python object",
                argument.offset,
            )
        kinds.append(base + suffix)
    return tuple(kinds)


def _literal(source: str) -> object:
    if source in ("inf", "-inf", "nan"):
        return float(source)
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(source)
    except (ValueError, SyntaxError):
        return Named(source)


def _as_kind(value: object, kind: str) -> Default:
    """The value as a default of that kind, or `Required` if it is none."""
    base, is_list, size = kind.rstrip("]").partition("[")
    if isinstance(value, Named):
        return value if value.name in _NAMED_DEFAULTS.get(kind, ()) else Required()
    accepted = _LITERALS.get(base, ())
    if is_list:
        values = [value] * int(size) if size and not isinstance(value, list) else value
        fits = isinstance(values, list) and all(type(item) in accepted for item in values)
        return tuple(values) if isinstance(values, list) and fits else Required()
    if type(value) not in accepted or (type(value) is int and abs(value) >= 1 << 63):
        return Required()
    assert value is None or isinstance(value, bool | int | float | complex | str)
    if isinstance(value, complex) and not math.isfinite(value.imag):
        return Required()
    if kind == "Device":
        return Named(f"device({value!r})") if value in ("cpu", "meta") else Required()
    return float(value) if kind == "float" and isinstance(value, int) else value


def _default(argument: Argument, kinds: tuple[str, ...], text: Text) -> Default:
    if argument.default is None:
        return Required()
    value = _literal(argument.default)
    if value is None and argument.type.optional:
        return None
    for kind in kinds:
        if not isinstance(default := _as_kind(value, kind), Required):
            return default
    hint = f"; write `{argument.type}?` to allow None" if value is None else ""
    if isinstance(value, Named):
        named = [name for kind in kinds for name in _NAMED_DEFAULTS.get(kind, ())]
        hint = suggestion(value.name.capitalize(), ["None", "True", "False"]) or suggestion(
            value.name, named
        )
        if "str" in kinds:
            hint = hint or f'; did you mean "{value.name}", in quotes?'
    raise text.error(
        f"`{argument.default}` is not a valid default for `{argument.type} {argument.name}`{hint}",
        len(text.value) - len(text.value[argument.offset :].partition("=")[2].lstrip()),
    )


def _parameter(argument: Argument, text: Text) -> Parameter:
    if argument.name.startswith("_") or argument.name in ("pyops", "None", "True", "False"):
        raise text.error(
            f"the name `{argument.name}` is reserved for generated code; rename it", argument.offset
        )
    kinds, alias = read_kinds(argument, text), argument.type.alias
    return Parameter(
        name=argument.name,
        kinds=kinds,
        optional=argument.type.optional,
        keyword_only=argument.keyword_only,
        mutable=bool(alias and alias.writes),
        default=_default(argument, kinds, text),
        position=text.at(argument.offset),
    )


def read_parameters(schema: Schema, text: Text) -> tuple[Parameter, ...]:
    parameters = read_each(lambda argument: _parameter(argument, text), schema.arguments)
    names = {parameter.name for parameter in parameters}
    report, after_default = Report(), False
    for parameter in parameters:
        if after_default and parameter.required and not parameter.keyword_only:
            message = (
                f"`{parameter.name}` needs a default, because an earlier argument has one; "
                "or put `*` before it"
            )
            report.add(SourceError(parameter.position, message))
        after_default |= not parameter.required
        twin = "input" if parameter.name == "self" else parameter.variable
        if twin != parameter.name and twin in names:
            message = (
                f"`{parameter.name}` is called `{twin}` in Python, and that name is taken; "
                "rename one"
            )
            report.add(SourceError(parameter.position, message))
    report.raise_if_any()
    return tuple(parameters)


def with_arg_dtypes(value: Value, parameters: tuple[Parameter, ...]) -> tuple[Parameter, ...]:
    table, report = document.mapping(value, "arguments and their dtypes"), Report()
    with report.collecting():
        table.allow([p.name for p in parameters if p.promotes], "tensor or Scalar argument")

    def marked(parameter: Parameter) -> Parameter:
        if parameter.is_tensor:
            return replace(parameter, own_dtypes=table.read(parameter.name, read_dtypes, report))
        word = table.read(parameter.name, document.one_of(("common",)), report)
        return replace(parameter, follows=bool(word))

    parameters = tuple(marked(p) if p.promotes else p for p in parameters)
    report.raise_if_any()
    return parameters


def with_per_row(names: Value, parameters: tuple[Parameter, ...]) -> tuple[Parameter, ...]:
    chosen = set(document.choices(names, [p.name for p in parameters if p.is_tensor]))
    required = {p.name for p in parameters if p.kinds == ("Tensor",) and not p.optional}
    if not required - chosen:
        raise SourceError(names.position, "a required tensor must be left to give the row")
    return tuple(replace(p, per_row=p.name in chosen) for p in parameters)
