"""Reads an entry's `test` key, which guides `pyops test`."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection
from dataclasses import replace
from enum import StrEnum

from .._diagnostics import SourceError, suggestion
from . import document
from .code import BUILTINS, parse_code, parse_expression
from .document import Sequence, Text, Value
from .keys import TEST_KEYS
from .model import Domain, Example, Hints, Parameter, Reference


class Check(StrEnum):
    """The checks of `pyops test`, in the order in which they run."""

    INPUTS = "inputs"
    MEMORY = "memory"
    IDENTITY = "identity"
    SIZES = "sizes"
    VARIANTS = "variants"
    LAYOUTS = "layouts"
    THREADS = "threads"
    FORMULA = "formula"
    REFERENCE = "reference"
    GRADIENT = "gradient"
    SECOND_ORDER = "second order"
    BRANCH_POINTS = "branch points"
    FORWARD_MODE = "forward mode"
    VMAP = "vmap"
    META = "meta"
    DEVICE = "device"  # which runs in the others' place, if a device is asked for


CHECK_NAMES = tuple(check.value for check in Check if check is not Check.INPUTS)  # for `skip`
_COMMON_NAMES = ("pyops", "np", "scipy", "math", "inf", "nan", "pi")
_DOMAIN_FORMS = "(low, high), [low, high], range(...) or one_of(...)"


def _domain(value: Value, parameter: Parameter, parameters: tuple[Parameter, ...]) -> Domain:
    # Scalars are chosen first, and so cannot depend on the tensors' shapes.
    others = ("count", *(p.variable for p in parameters)) if parameter.is_tensor else ()
    known = (*_COMMON_NAMES, *others, "one_of")
    if isinstance(value, Sequence):
        codes = [parse_expression(document.text(item)) for item in value.items]
        whole: ast.expr = ast.List([code.result for code in codes])
    else:
        text = document.text(value)
        if text.value.strip()[0] + text.value.strip()[-1] in ("(]", "[)"):
            raise text.error(f"an interval is open or closed at both ends; write {_DOMAIN_FORMS}")
        codes = [parse_expression(text)]
        whole = codes[0].result
    for code in codes:
        code.check_names(known)
    match whole:
        case ast.Tuple(elts=[_, _] as terms):
            return Domain("open", tuple(map(ast.unparse, terms)), value.position)
        case ast.List(elts=[_, _] as terms):
            return Domain("closed", tuple(map(ast.unparse, terms)), value.position)
        case ast.Call(func=ast.Name(id="range"), args=[_] | [_, _] as terms, keywords=[]):
            return Domain("range", tuple(map(ast.unparse, terms)), value.position)
        case ast.Call(func=ast.Name(id="one_of"), args=[_, *_] as terms, keywords=[]):
            return Domain("one_of", tuple(map(ast.unparse, terms)), value.position)
    raise SourceError(value.position, f"expected a domain: {_DOMAIN_FORMS}")


def _domains(value: Value, parameters: tuple[Parameter, ...]) -> dict[str, Domain]:
    table = document.mapping(value, "arguments and their domains")
    table.allow([p.name for p in parameters], "argument")
    domains = {}
    for parameter in (p for p in parameters if p.name in table.values):
        domain = _domain(table.values[parameter.name], parameter, parameters)
        numeric = any(k.startswith("Tensor") for k in parameter.kinds) or parameter.takes_numbers
        if domain.form != "one_of" and not numeric:
            raise SourceError(
                domain.position, f"`{parameter.name}` is no number; list its values in one_of(...)"
            )
        domains[parameter.name] = domain
    return domains


def _call_syntax(text: Text, known: Collection[str]) -> ast.Call:
    try:
        call = ast.parse(f"_({text.value}\n)", mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        call = None
    if (
        not isinstance(call, ast.Call)
        or not isinstance(call.func, ast.Name)
        or any(isinstance(argument, ast.Starred) for argument in call.args)
    ):
        raise text.error("a sample is the arguments of a call, as in `random(2, 3), dim=0`")
    names = [node for node in ast.walk(call) if isinstance(node, ast.Name)]
    bound = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    for name in names:
        if name is not call.func and name.id not in {*known, *bound}:
            offset = max(text.value.find(name.id), 0)
            raise text.error(f"unknown name `{name.id}`{suggestion(name.id, known)}", offset)
    return call


def _example(value: Value, parameters: tuple[Parameter, ...]) -> Example:
    text = document.text(value)
    call = _call_syntax(text, (*_COMMON_NAMES, "random", "dtype", *BUILTINS))
    positional = [p for p in parameters if not p.keyword_only]
    if len(call.args) > len(positional):
        raise text.error(f"the operator takes at most {len(positional)} positional arguments")
    arguments = {p.name: ast.unparse(arg) for p, arg in zip(positional, call.args, strict=False)}
    by_spelling = {name: p.name for p in parameters for name in (p.name, p.variable)}
    for keyword in call.keywords:
        spelling = "self" if keyword.arg == "input" and "self" in by_spelling else keyword.arg
        word = replace(text, value=str(spelling))
        name = by_spelling[document.choice(word, by_spelling)]
        if name in arguments:
            raise text.error(f"`{name}` is given twice")
        arguments[name] = ast.unparse(keyword.value)
    for parameter in parameters:
        if parameter.required and parameter.name not in arguments:
            raise text.error(f"the sample lacks `{parameter.name}`")
    return Example(arguments, text.position)


def _reference(value: Value, parameters: tuple[Parameter, ...]) -> Reference:
    text = document.text(value)
    code, variables = parse_code(text), [p.variable for p in parameters]
    name = text.value.strip()
    if re.fullmatch(r"\w+(\.\w+)+", name) and name.partition(".")[0] not in variables:
        return Reference(code, name)
    if not isinstance(code.statements[-1], ast.Expr):
        raise code.error(code.statements[-1], "a reference ends with an expression, its result")
    for node in code.nodes:
        if isinstance(node, ast.Return):
            raise code.error(node, "a reference has no `return`; end it with an expression")
    code.check_names((*_COMMON_NAMES, *variables))
    return Reference(code, None)


def _tolerance(value: Value) -> float:
    text = document.text(value)
    if not re.fullmatch(r"(\d+\.?\d*|\.\d+)([eE]-?\d+)?", text.value) or float(text.value) >= 1:
        raise text.error("expected a relative error below one, such as 1e-4")
    return float(text.value)


def _skipped(value: Value) -> dict[str, str]:
    table = document.mapping(value, "checks, each with the reason why it cannot apply")
    table.allow(CHECK_NAMES, "check")
    return {name: document.text(reason).value.strip() for name, reason in table.values.items()}


def read_hints(value: Value | None, parameters: tuple[Parameter, ...]) -> Hints:
    if value is None:
        return Hints()
    keys = document.mapping(value, "`domain`, `samples` or `reference`")
    keys.allow(TEST_KEYS)
    matrix = keys.values.get("hermitian")
    tensors = [p.name for p in parameters if p.is_tensor]
    domain, samples, reference, tolerance, skip = map(
        keys.values.get, ("domain", "samples", "reference", "tolerance", "skip")
    )
    if tolerance and not reference:
        raise keys.keys["tolerance"].error("`tolerance` has no effect without a `reference`")
    examples = document.items(samples, "calls' arguments") if samples else ()
    return Hints(
        hermitian=document.choice(document.text(matrix), tensors) if matrix else None,
        domains=_domains(domain, parameters) if domain else {},
        samples=tuple(_example(example, parameters) for example in examples),
        reference=_reference(reference, parameters) if reference else None,
        tolerance=_tolerance(tolerance) if tolerance else None,
        skipped=_skipped(skip) if skip else {},
    )
