"""Reads one entry of native_functions.yaml."""

from __future__ import annotations

import keyword
import re
import string
from dataclasses import replace
from pathlib import Path

from .. import _dtypes
from .._diagnostics import SourceError
from .._dtypes import DType
from . import bodies, document, symbols
from .code import parse_expression
from .document import Mapping, Text, Value
from .hints import read_hints
from .model import (
    Check,
    Composite,
    Native,
    Operator,
    Parameter,
    Pointwise,
    Reduction,
    Rowwise,
    View,
)
from .parameters import read_dtypes, read_kinds, read_parameters
from .schema import Schema, SchemaError, parse_schema

_KEYS = ("func", "variants", "aliases", "module", "operator", "dtypes", "promote", "arg_dtypes",
         "result_dtype", "checks", "doc", "test", "per_row", *bodies.READERS)  # fmt: skip
_VARIANTS = ("function", "method", "inplace", "out", "property")
_ERRORS = ("RuntimeError", "ValueError", "TypeError", "IndexError")
# A backward kernel takes the arguments, the outputs, their gradients, and writes one gradient per
# input; the runtime allows 32 in all.
_MAX_KERNEL_VALUES = 12


def read_schema(text: Text) -> Schema:
    try:
        return parse_schema(text.value)
    except SchemaError as error:
        raise text.error(f"bad schema: {error}", error.offset) from None


def _identifier(name: str, text: Text) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or keyword.iskeyword(name):
        raise text.error(f"`{name}` cannot be a name in Python")
    if name.startswith("__") and not name.endswith("__"):
        raise text.error(f"`{name}` would be mangled in a Python class; use one underscore")
    return name


def _check(value: Value, parameters: tuple[Parameter, ...]) -> Check:
    keys = document.mapping(value, "`require` and `message`")
    keys.allow(("require", "message", "error"))
    message = document.text(keys.require("message"))
    try:
        parts = list(string.Formatter().parse(message.value))
    except ValueError as error:
        raise message.error(f"bad message: {error}; write a brace as {{{{ or }}}}") from None
    names = [parameter.name for parameter in parameters]
    fields = set()
    for _, field, specification, _ in parts:
        if field is None:
            continue
        offset = message.value.find("{" + field) + 1
        if not re.fullmatch(r"\w+(\.[a-z]\w*)?(\[\d+\])?", field) or "{" in (specification or ""):
            raise message.error("a message can show {argument} or {argument.attribute}", offset)
        name = re.split(r"\W", field)[0]
        fields.add(document.choice(Text(name, message.at(offset), message.source), names))
    error_class = keys.values.get("error")
    return Check(
        require=parse_expression(document.text(keys.require("require"))),
        message=message.value.strip(),
        fields=tuple(sorted(fields)),
        error=document.choice(document.text(error_class), _ERRORS)
        if error_class
        else "RuntimeError",
    )


def _result_dtypes(
    value: Value | None, schema: Schema, parameters: tuple[Parameter, ...]
) -> tuple[DType | Parameter | None, ...]:
    count = len(schema.returns)
    if value is None:
        return (None,) * count
    known: dict[str, DType | Parameter] = {
        **_dtypes.BY_NAME,
        **{p.name: p for p in parameters if p.is_tensor},
    }
    chosen = tuple(known[document.choice(word, known)] for word in document.words(value))
    if len(chosen) not in (1, count):
        raise SourceError(value.position, f"expected one dtype, or one for each of {count} outputs")
    return chosen * count if len(chosen) == 1 else chosen


def _mark_per_row(names: Value, parameters: tuple[Parameter, ...]) -> tuple[Parameter, ...]:
    tensors = [parameter.name for parameter in parameters if parameter.is_tensor]
    chosen = {document.choice(word, tensors) for word in document.words(names)}
    required = {p.name for p in parameters if p.kinds == ("Tensor",) and not p.optional}
    if not required - chosen:
        raise SourceError(names.position, "a required tensor must be left to give the row")
    return tuple(replace(p, per_row=p.name in chosen) for p in parameters)


def _possible_variants(operator: Operator) -> dict[str, str | None]:
    """Each variant, with the reason why the operator cannot have it, if there is one."""
    returns = [str(result.type.members[0].unmarked) for result in operator.schema.returns]
    no_receiver = None if operator.receiver else "it has no tensor `self` or first argument"
    mutates = "it already changes its arguments" if operator.mutated else None
    return {
        "function": None,
        "method": no_receiver,
        "inplace": no_receiver
        or mutates
        or (None if returns == ["Tensor"] else "it must return one tensor"),
        "out": mutates
        or ("a view has no memory of its own" if isinstance(operator.body, View) else None)
        or ("an argument is named `out`" if operator.parameter("out") else None)
        or (None if set(returns) == {"Tensor"} else "it must return only tensors"),
        "property": no_receiver
        or (None if len(operator.parameters) == 1 else "it takes arguments"),
    }


def _variants(value: Value | None, operator: Operator, builtin: bool) -> frozenset[str]:
    obstacles = _possible_variants(operator)
    if value is None:
        usual = {"function", "method"} if builtin else {"function"}
        if isinstance(operator.body, Pointwise | Reduction | Rowwise | Native):
            usual.add("out")
        if isinstance(operator.body, Pointwise) and not operator.name.endswith("_"):
            usual.add("inplace")
        if operator.module or operator.name.startswith("_"):
            usual.discard("method")
        return frozenset(variant for variant in usual if not obstacles[variant])
    words = document.words(value)
    for word in words:
        if obstacle := obstacles[document.choice(word, _VARIANTS)]:
            raise word.error(
                f"`{operator.name}` cannot have the variant `{word.value}`: {obstacle}"
            )
    variants = frozenset(word.value for word in words)
    if not variants or ("out" in variants and "function" not in variants):
        raise SourceError(value.position, "`variants` needs `function` here")
    return variants


def _check_reduction_argument(parameter: Parameter) -> None:
    if parameter.name == "dim" and not all(kind.startswith("int") for kind in parameter.kinds):
        raise SourceError(
            parameter.position, "a reduction's `dim` must be an int, or a list of them"
        )
    if parameter.name == "keepdim" and parameter.kinds != ("bool",):
        raise SourceError(parameter.position, "a reduction's `keepdim` must be a bool")


def _check_signature(operator: Operator, func: Text) -> None:
    """What the kinds that compile to C, and views, ask of a schema."""
    body, returns = operator.body, operator.schema.returns
    if isinstance(body, Composite):
        return
    arrow = func.value.rindex("->")
    if any(
        result.type.members[0].unmarked != "Tensor" or len(result.type.members) > 1
        for result in returns
    ):
        raise func.error("only a composite can return something other than tensors", arrow)
    if isinstance(body, View):
        if len(returns) != 1 or operator.tensors != operator.parameters[:1] or not operator.tensors:
            raise func.error("a view takes one tensor, as its first argument, and returns one")
        return
    if operator.mutated and not isinstance(body, Pointwise):
        raise SourceError(
            operator.mutated[0].position,
            "only a pointwise or composite operator can change an argument",
        )
    if operator.mutated and len(returns) not in (0, len(operator.mutated)):
        raise func.error("an operator that changes its arguments returns them all, or ()", arrow)
    if not returns and not operator.mutated:
        raise func.error("the operator returns nothing, and changes no argument", arrow)
    if not operator.tensors and not isinstance(body, Native):
        raise func.error("the operator needs a tensor argument")
    if (
        len(operator.parameters) + 2 * len(returns) > 2 * _MAX_KERNEL_VALUES
        or len(operator.tensors) > _MAX_KERNEL_VALUES
    ):
        raise func.error(
            f"a kernel takes at most {_MAX_KERNEL_VALUES} tensors, and {2 * _MAX_KERNEL_VALUES} "
            "arguments less two per output"
        )
    scalars = {"Scalar", "int", "float", "bool", "str", "ScalarType"}
    for parameter in operator.parameters:
        kinds = set(parameter.kinds)
        if isinstance(body, Reduction | Rowwise):
            _check_reduction_argument(parameter)
        takes_lists = isinstance(body, Native) or (
            isinstance(body, Reduction | Rowwise) and parameter.name == "dim"
        )
        integers = takes_lists and all(kind.startswith("int") for kind in kinds)
        operand = parameter.is_tensor and kinds <= {"Tensor", "Scalar", "float", "int"}
        if not (integers or operand or (len(kinds) == 1 and kinds <= scalars)):
            raise SourceError(
                parameter.position,
                f"a kernel cannot take `{'|'.join(parameter.kinds)}`; a composite can",
            )
        if parameter.mutable and (parameter.kinds != ("Tensor",) or parameter.optional):
            raise SourceError(parameter.position, "only a plain Tensor can be changed")


def _symbol(value: Value | None, operator: Operator) -> str | None:
    if value is None:
        return None
    text = document.text(value)
    symbol = document.choice(text, symbols.ARITHMETIC | symbols.COMPARISONS | symbols.UNARY)
    operands = sum(parameter.required for parameter in operator.parameters)
    if not symbols.method_stem(symbol, operands) or operator.receiver is not operator.parameters[0]:
        raise text.error(
            f"`{symbol}` does not suit the {operands} required arguments of `{operator.name}`"
        )
    return symbol


def _kind(entry: Mapping) -> str:
    kinds = [kind for kind in entry.keys if kind in bodies.READERS]
    if not kinds:
        raise SourceError(entry.position, f"the entry needs one of {', '.join(bodies.READERS)}")
    if len(kinds) > 1:
        raise entry.keys[kinds[1]].error(
            f"an entry has one kind, and this one is already `{kinds[0]}`"
        )
    return kinds[0]


def read_operator(value: Value, directory: Path, builtin: bool) -> Operator:
    entry = document.mapping(value, "an operator's `func` and kind")
    entry.allow(_KEYS)
    get = entry.values.get
    func = document.text(entry.require("func"))
    schema = read_schema(func)
    _identifier(schema.name, func)
    for result in schema.returns:
        read_kinds(result, func)
    named = [result.name for result in schema.returns if result.name]
    for name in named:
        if name.startswith("_") or named.count(_identifier(name, func)) > 1:
            raise func.error(f"an output cannot be named `{name}`", func.value.rindex(name))
    parameters = read_parameters(schema, func, get("arg_dtypes"))
    kind = _kind(entry)
    if names := get("per_row"):
        if kind not in ("rowwise", "scan"):
            raise entry.keys["per_row"].error(f"`per_row` has no effect on a {kind}")
        parameters = _mark_per_row(names, parameters)
    body = bodies.READERS[kind](entry.values[kind], bodies.Context(directory, schema, parameters))
    if isinstance(body, View | Composite):
        for key in entry.keys.keys() & {"promote", "result_dtype"}:
            raise entry.keys[key].error(f"`{key}` has no effect on a {kind}")

    aliases = document.words(names) if (names := get("aliases")) else ()
    for alias in aliases:
        _identifier(alias.value, alias)
    module = ""
    if path := get("module"):
        text = document.text(path)
        module = ".".join(_identifier(part, text) for part in text.value.split("."))
    dtypes, promote, checks, doc = get("dtypes"), get("promote"), get("checks"), get("doc")
    usual_dtypes = _dtypes.SETS["all" if isinstance(body, View | Composite) else "floating"]
    operator = Operator(
        schema=schema,
        parameters=parameters,
        body=body,
        variants=frozenset(),
        aliases=aliases,
        module=module,
        symbol=None,
        dtypes=read_dtypes(dtypes) if dtypes else usual_dtypes,
        restricts_dtypes=dtypes is not None,
        promote=document.choice(document.text(promote), ("float", "int64")) if promote else None,
        result_dtypes=_result_dtypes(get("result_dtype"), schema, parameters),
        checks=tuple(_check(check, parameters) for check in document.items(checks, "checks"))
        if checks
        else (),
        doc=document.text(doc).value.strip() if doc else "",
        hints=read_hints(get("test"), parameters),
        position=func.position,
    )
    _check_signature(operator, func)
    return replace(
        operator,
        variants=_variants(get("variants"), operator, builtin),
        symbol=_symbol(get("operator"), operator),
    )
