"""Reads one entry of native_functions.yaml."""

from __future__ import annotations

import keyword
import re
import string
from dataclasses import replace
from functools import partial
from pathlib import Path

from .. import _dtypes
from .._diagnostics import Report, SourceError, read_each
from .._dtypes import DType
from . import bodies, dispatch, document, signatures
from .code import MAX_CODE_LENGTH, parse_expression
from .document import Mapping, Text, Value
from .hints import read_hints
from .keys import CHECK_KEYS, ERRORS, OPERATOR_KEYS, PROMOTIONS, SYMBOLS, VARIANTS, required
from .model import MAX_STEPS, Body, Check, Composite, Hints, Operator, Parameter, View
from .parameters import read_dtypes, read_kinds, read_parameters, with_arg_dtypes, with_per_row
from .schema import Schema, SchemaError, parse_schema

MAX_SCHEMA_VALUES = 255  # arguments and results


def read_schema(text: Text) -> Schema:
    if len(text.value) > MAX_CODE_LENGTH:
        raise text.error(f"this schema is longer than {MAX_CODE_LENGTH} characters")
    try:
        schema = parse_schema(text.value)
    except SchemaError as error:
        example = "name(Tensor self, float scale=1) -> Tensor"
        raise text.error(f"bad schema: {error}; the form is `{example}`", error.offset) from None
    if len(schema.arguments) + len(schema.returns) > MAX_SCHEMA_VALUES:
        raise text.error(
            f"a schema has at most {MAX_SCHEMA_VALUES} arguments and results; pass a list"
        )
    return schema


def _identifier(word: Text) -> Text:
    name = word.value
    if keyword.iskeyword(name):
        raise word.error(f"`{name}` cannot be a name in Python, where it is a keyword; rename it")
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise word.error(f"`{name}` cannot be a name in Python; use ASCII letters, digits and `_`")
    if name.startswith("__") and not name.endswith("__"):
        raise word.error(f"`{name}` would be mangled in a Python class; use one underscore")
    return word


def _signature(func: Text) -> tuple[Schema, tuple[Parameter, ...]]:
    schema, report = read_schema(func), Report()
    report.attempt(_identifier, func.part(schema.name, 0))
    names = set()
    for result in schema.returns:
        report.attempt(read_kinds, result, func)
        if result.name:
            name = func.part(result.name, result.name_offset)
            if report.attempt(_identifier, name) and (name.value[0] == "_" or name.value in names):
                report.add(
                    name.error(
                        f"an output cannot be named `{name.value}`; each needs a name of its own, "
                        "with no leading `_`"
                    )
                )
            names.add(name.value)
    parameters = report.attempt(read_parameters, schema, func) or ()
    report.raise_if_any()
    return schema, parameters


def _fields(message: Text, parameters: tuple[Parameter, ...]) -> tuple[str, ...]:
    """The arguments that a check's message shows."""
    braces = "write a brace as {{ or }}"
    try:
        parts = list(string.Formatter().parse(message.value))
    except ValueError as error:
        raise message.error(f"bad message: {error}; {braces}") from None
    names, fields, report = [parameter.name for parameter in parameters], set(), Report()
    offset = 0
    for _, field, specification, conversion in parts:
        if field is None:
            continue
        offset = message.value.find("{" + field, offset) + 1
        if (
            not re.fullmatch(r"\w+(\.[a-z]\w*)?(\[\d+\])?", field)
            or "{" in (specification or "")
            or conversion not in (None, "r", "s", "a")
        ):
            allowed = "a message can show {argument} or {argument.attribute}"
            report.add(message.error(f"{allowed}; otherwise {braces}", offset))
            continue
        with report.collecting():
            fields.add(document.choice(message.part(re.split(r"\W", field)[0], offset), names))
    report.raise_if_any()
    return tuple(sorted(fields))


def _check(value: Value, parameters: tuple[Parameter, ...]) -> Check:
    keys, report = document.mapping(value, "`require` and `message`"), Report()
    report.attempt(keys.allow, CHECK_KEYS, required=required(CHECK_KEYS))
    require = keys.read("require", lambda code: parse_expression(document.text(code)), report)
    message = keys.read("message", document.text, report)
    fields = report.attempt(_fields, message, parameters) if message else None
    error = keys.read("error", document.one_of(ERRORS), report)
    report.raise_if_any()
    assert require and message
    return Check(require, message.value.strip(), fields or (), error or ERRORS[0])


def _checks(value: Value, parameters: tuple[Parameter, ...]) -> tuple[Check, ...]:
    return tuple(read_each(partial(_check, parameters=parameters), document.items(value, "checks")))


def _result_dtypes(
    value: Value, count: int, parameters: tuple[Parameter, ...]
) -> tuple[DType | Parameter | None, ...]:
    known: dict[str, DType | Parameter] = {
        **_dtypes.BY_NAME,
        **{p.name: p for p in parameters if p.is_tensor},
    }
    chosen = tuple(known[name] for name in document.choices(value, known))
    if len(chosen) not in (1, count):
        raise SourceError(value.position, f"expected one dtype, or one for each of {count} outputs")
    return chosen * count if len(chosen) == 1 else chosen


def _variants(value: Value) -> tuple[Text, ...]:
    names = document.choices(value, VARIANTS)
    if not names or ("out" in names and "function" not in names):
        raise SourceError(value.position, "`variants` needs `function` here")
    return document.words(value)


def _dotted(path: Text) -> Text:
    for name in path.value.strip().split("."):
        _identifier(path.part(name, 0))
    return path


def _aliases(value: Value) -> tuple[Text, ...]:
    return tuple(read_each(_dotted, document.words(value)))


def _module(value: Value) -> str:
    return _dotted(document.text(value)).value.strip()


def _symbol(value: Value) -> Text:
    if isinstance(value, document.Sequence):
        raise SourceError(value.position, 'expected one symbol, in quotes, as in "-"')
    word = document.text(value)
    return word.part(document.choice(word, SYMBOLS), 0)


def _max_steps(value: Value) -> int:
    text = document.text(value)
    if not re.fullmatch(r"[1-9](_?[0-9]){0,14}", text.value.strip()):
        raise text.error("expected a positive whole number of at most 15 digits, such as 100")
    return int(text.value)


def _notes(value: Value) -> list[Text]:
    return [document.text(item) for item in document.items(value, "notes")]


def _shapes_note(shapes: Value | None) -> str:
    if not isinstance(shapes, Text):
        return ""
    # The function calls its `self` by the other name.
    spelt = re.sub(r"\bself\b", "input", " ".join(shapes.value.split()))
    return f"Shapes: `{spelt}`. Any leading axes broadcast."


def _docstring(doc: Text | None, shapes: Value | None, notes: list[Text]) -> str:
    """The shapes and the notes come after the prose, and before any examples."""
    prose, marker, examples = (doc.value.strip() if doc else "").partition("\n\n>>> ")
    paragraphs = [prose, _shapes_note(shapes), *(note.value.strip() for note in notes)]
    return "\n\n".join(filter(None, paragraphs)) + marker + examples


def _body(entry: Mapping, context: bodies.Context, report: Report) -> Body | None:
    kinds = [kind for kind in entry.keys if kind in bodies.READERS]
    if not kinds:
        if not any(entry.mentions(kind, OPERATOR_KEYS) for kind in bodies.READERS):
            message = f"the entry needs one of {', '.join(bodies.READERS)}"
            report.add(SourceError(entry.position, message))
        return None
    kind, *others = kinds
    for other in others:
        message = f"an entry has one kind, and this one is already `{kind}`; remove one"
        report.add(entry.keys[other].error(message))
    article = "an" if kind[0] in "aeiou" else "a"
    for key, described in OPERATOR_KEYS.items():
        if key in entry.keys and described.kinds and not set(kinds) & set(described.kinds):
            report.add(
                entry.keys[key].error(
                    f"`{key}` has no effect on {article} {kind} operator; remove it"
                )
            )
    return entry.read(kind, lambda value: bodies.READERS[kind](value, context), report)


def read_operator(value: Value, directory: Path, builtin: bool, report: Report) -> Operator | None:
    """Reports every mistake, and uses the default of a key that has one.

    Returns None if the schema or the body cannot be read.
    """
    entry = report.attempt(document.mapping, value, "an operator's `func` and kind")
    if entry is None:
        return None
    report.attempt(entry.allow, OPERATOR_KEYS, required=required(OPERATOR_KEYS))
    func = entry.read("func", document.text, report)
    schema, parameters = (report.attempt(_signature, func) if func else None) or (None, ())
    variants = entry.read("variants", _variants, report)
    aliases = entry.read("aliases", _aliases, report)
    module = entry.read("module", _module, report)
    symbol = entry.read("operator", _symbol, report)
    dtypes = entry.read("dtypes", read_dtypes, report)
    promote = entry.read("promote", document.one_of(PROMOTIONS), report)
    doc = entry.read("doc", document.text, report)
    notes = entry.read("notes", _notes, report)
    for key, mark in (("arg_dtypes", with_arg_dtypes), ("per_row", with_per_row)) if schema else ():
        parameters = entry.read(key, partial(mark, parameters=parameters), report) or parameters
    updates = bool(entry.read("updates", document.flag, report))
    source, shapes = dispatch.cpu_source(entry), entry.values.get("shapes")
    context = bodies.Context(directory, schema, parameters, updates, source, shapes)
    body = _body(entry, context, report)
    if func is None or schema is None:
        return None

    count = len(schema.returns)
    read_result_dtypes = partial(_result_dtypes, count=count, parameters=parameters)
    result_dtypes = entry.read("result_dtype", read_result_dtypes, report)
    checks = entry.read("checks", partial(_checks, parameters=parameters), report)
    hints = entry.read("test", partial(read_hints, parameters=parameters), report)
    if body is None:
        return None
    kernels = entry.read(
        "dispatch", partial(dispatch.read_dispatch, body=body, context=context), report
    )

    operator = Operator(
        schema=schema,
        parameters=parameters,
        body=body,
        variants=frozenset(word.value for word in variants or ()),
        aliases=tuple(alias for alias in aliases or () if "." not in alias.value),
        module_aliases=tuple(alias for alias in aliases or () if "." in alias.value),
        module=module or "",
        symbol=symbol.value if symbol else None,
        dtypes=dtypes or _dtypes.SETS["all" if isinstance(body, View | Composite) else "floating"],
        restricts_dtypes=dtypes is not None,
        promote=promote,
        result_dtypes=result_dtypes or (None,) * count,
        checks=checks or (),
        doc=_docstring(doc, shapes, notes or []),
        hints=hints or Hints(),
        position=func.position,
        dispatch=kernels or (),
        split_backward=entry.read("split_backward", document.flag, report) is not False,
        casts_out=entry.read("casts_out", document.flag, report) is not False,
        updates=updates,
        raw_halves=bool(entry.read("raw_halves", document.flag, report)),
        max_steps=entry.read("max_steps", _max_steps, report) or MAX_STEPS,
    )
    report.attempt(signatures.check_signature, operator, func)
    if symbol:
        report.attempt(signatures.check_symbol, operator, symbol)
    if not variants:
        return replace(operator, variants=signatures.usual_variants(operator, builtin))
    report.attempt(signatures.check_variants, operator, variants)
    return operator
