"""Reads the key that gives an entry its kind."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from .. import _dtypes
from .._diagnostics import Report, SourceError, suggestion
from .._dtypes import DType
from . import document
from .code import Code, parse_code, parse_expression
from .document import Mapping, Text, Value
from .keys import EMPTY_DIMS, FOLD_KEYS, NATIVE_KEYS, REDUCTION_KEYS, SCAN_KEYS, Keys, required
from .model import (
    Body,
    Composite,
    Core,
    Formula,
    Indexed,
    Native,
    Parameter,
    Pointwise,
    Reduction,
    Rowwise,
    Scan,
    View,
    result_names,
)
from .parameters import read_dtypes
from .schema import Schema
from .shapes import read_shapes

_CORE_ITEM = r"\((?:\w+(?:,\w+)*)?\)"
_CORE_LIST = rf"{_CORE_ITEM}(?:,{_CORE_ITEM})*"


@dataclass(frozen=True)
class Context:
    directory: Path
    schema: Schema | None  # None if it has mistakes, which need not hide the body's
    parameters: tuple[Parameter, ...]
    updates: bool
    cpu_source: Value | None = None  # what `dispatch` gives in place of a native's `source`
    shapes: Value | None = None


def read_code(value: Value) -> Code:
    return parse_code(document.text(value))


def read_formula(value: Value) -> Formula:
    if not isinstance(value, Mapping):
        return Formula(((_dtypes.SETS["all"], read_code(value)),), value.position)
    choices: list[tuple[frozenset[DType], Code]] = []
    report, covered = Report(), set[DType]()
    for name, key in document.mapping(value, "formulas").keys.items():
        if not re.fullmatch(r"[\w, ]+", name):
            raise key.error(
                "YAML read this formula as a mapping, because it has `: `; start it with `|`"
            )
        dtypes, code = report.attempt(read_dtypes, key), value.read(name, read_code, report)
        if dtypes and dtypes & covered:
            report.add(key.error(f"`{name}` overlaps an earlier class of dtypes; narrow one"))
        covered.update(dtypes or ())
        if dtypes and code:
            choices.append((dtypes, code))
    report.raise_if_any()
    return Formula(tuple(choices), value.position)


def _pointwise(value: Value, context: Context) -> Pointwise:
    return Pointwise(read_formula(value))


def _steps(
    keys: Mapping, known: Keys, report: Report
) -> tuple[Formula, Formula, Formula | None, Formula | None]:
    """The formulas that reductions and scans share. Raises the report's mistakes with its own."""
    report.attempt(keys.allow, known, required=required(known))
    identity, combine, map_, finish = (keys.read(name, read_formula, report) for name in FOLD_KEYS)
    report.raise_if_any()
    assert identity and combine
    return identity, combine, map_, finish


def _reduction(value: Value, context: Context) -> Reduction:
    keys, report = document.mapping(value, "`identity` and `combine`"), Report()
    commutative = keys.read("commutative", document.flag, report)
    allow_empty = keys.read("allow_empty", document.flag, report)
    empty_dim = keys.read("empty_dim", document.one_of(EMPTY_DIMS), report)
    return Reduction(
        *_steps(keys, REDUCTION_KEYS, report),
        commutative=bool(commutative),
        allow_empty=allow_empty is not False,
        empty_dim_is_all=empty_dim != "nothing",
    )


def _scan(value: Value, context: Context) -> Scan:
    keys, report = document.mapping(value, "`identity` and `combine`"), Report()
    reverse = keys.read("reverse", document.flag, report)
    sequential = keys.read("sequential", document.flag, report)
    for parameter in context.parameters:
        if parameter.name == "keepdim" or (
            parameter.name == "dim" and (parameter.optional or parameter.kinds != ("int",))
        ):
            message = "a scan runs along one `int dim`, and keeps it"
            report.add(SourceError(parameter.position, message))
    return Scan(
        *_steps(keys, SCAN_KEYS, report),
        commutative=False,
        allow_empty=True,
        empty_dim_is_all=True,
        reverse=bool(reverse),
        sequential=bool(sequential),
    )


def _rowwise(value: Value, context: Context) -> Rowwise:
    return Rowwise(read_formula(value))


def _indexed(value: Value, context: Context) -> Indexed | None:
    report, shapes = Report(), None
    formula = report.attempt(read_formula, value)
    if context.shapes is None:
        example = "shapes: self[N] -> result[N]"
        report.add(SourceError(value.position, f"`indexed` needs a line such as `{example}`"))
    elif context.schema:
        outputs = result_names(context.schema)
        shapes = report.attempt(read_shapes, context.shapes, context.parameters, outputs)
    report.raise_if_any()
    return Indexed(formula, shapes) if formula and shapes else None


def _view(value: Value, context: Context) -> View:
    body = read_code(value)
    for node in body.nodes:
        if isinstance(node, ast.Return):
            raise body.error(
                node, "a view changes `sizes`, `strides` and `offset`, and does not return"
            )
    return View(body)


def read_composite(value: Value, context: Context) -> Composite:
    text = document.text(value)
    body = parse_code(text)
    if re.fullmatch(r"\w+(\.\w+)+", text.value.strip()):
        module = text.value.strip().partition(".")[0]
        if all(parameter.name != module for parameter in context.parameters):
            return Composite(body, text.value.strip())
    returns = context.schema and context.schema.returns
    if returns and not any(isinstance(node, ast.Return) for node in body.nodes):
        raise body.error(
            body.statements[-1], "a composite's body needs a `return`; put one before its result"
        )
    return Composite(body, None)


def _core(text: Text, context: Context) -> Core:
    compact = "".join(text.value.split())
    if not re.fullmatch(rf"{_CORE_LIST}->{_CORE_LIST}", compact, re.ASCII):
        raise text.error("expected a gufunc signature, such as (n,k),(k,m)->(n,m)")
    inputs, outputs = (
        [
            tuple(int(dim) if dim.isdigit() else dim for dim in re.findall(r"\w+", item))
            for item in re.findall(_CORE_ITEM, side)
        ]
        for side in compact.split("->")
    )
    core = Core(compact, (*inputs, *outputs))
    if context.schema is None:
        return core
    tensors = [parameter for parameter in context.parameters if parameter.is_tensor]
    if (len(inputs), len(outputs)) != (len(tensors), len(context.schema.returns)):
        raise text.error(
            f"the signature has {len(inputs)} inputs and {len(outputs)} outputs, but "
            "the schema has "
            f"{len(tensors)} and {len(context.schema.returns)}"
        )
    known = {dim for p, item in zip(tensors, inputs, strict=True) if not p.optional for dim in item}
    every = [dim for item in inputs + outputs for dim in item]
    if len(every) > 64 or any(isinstance(dim, int) and dim >= 1 << 31 for dim in every):
        raise text.error("a signature has at most 64 dimensions, with fixed sizes below 2**31")
    for dim in (dim for item in outputs for dim in item):
        if isinstance(dim, str) and dim not in known:
            raise text.error(
                f"no required input gives the size of `{dim}`; "
                "use a number, or `shape` in place of `core`"
            )
    return core


def source_path(name: Text, folder: Path) -> Path:
    if not re.fullmatch(r"[\w./ -]+", name.value):
        raise name.error("a source's path can have only letters, digits, spaces and `_-./`")
    if not os.path.isfile(folder / name.value):
        pattern = f"*{Path(name.value).suffix or '.c'}"
        sources = [path.relative_to(folder).as_posix() for path in folder.rglob(pattern)]
        hint = suggestion(name.value, sources) or "; the path starts inside the pack's csrc/"
        raise name.error(f"there is no file csrc/{name.value}{hint}")
    return Path(name.value)


def _blas(value: Value) -> Literal["all", "complex"] | None:
    if document.text(value).value == "complex":
        return "complex"
    return "all" if document.flag(value) else None


def _vmap_rule(value: Value) -> Code:
    rule = read_code(value)
    if not any(isinstance(node, ast.Return) for node in rule.nodes):
        raise rule.error(
            rule.statements[-1], "a `vmap` rule needs a `return`; put one before its result"
        )
    return rule


def _native(value: Value, context: Context) -> Native:
    keys, report = document.mapping(value, "`source`, and `core` or `shape`"), Report()
    report.attempt(keys.allow, NATIVE_KEYS, required=() if context.cpu_source else ("source",))
    folder = context.directory / "csrc"
    source = keys.read("source", lambda name: source_path(document.text(name), folder), report)
    if context.cpu_source and "source" in keys.keys:
        report.add(keys.keys["source"].error("`dispatch` has the CPU's source too; remove one"))
    elif given := context.cpu_source:
        source = report.attempt(lambda: source_path(document.text(given), folder))
    core = keys.read("core", lambda text: _core(document.text(text), context), report)
    shape = keys.read("shape", lambda text: parse_expression(document.text(text)), report)
    strided, threads = (
        bool(keys.read(name, document.flag, report)) for name in ("strided", "threads")
    )
    blas = keys.read("blas", _blas, report)
    vmap = keys.read("vmap", _vmap_rule, report)
    shapings = sum(keys.mentions(name, NATIVE_KEYS) for name in ("core", "shape"))
    if context.updates and shapings:
        message = "a kernel that `updates` takes whole tensors, and needs no `core` or `shape`"
        report.add(SourceError(keys.position, message))
    if not context.updates and shapings != 1:
        message = "a native kernel needs exactly one of `core` and `shape`"
        report.add(SourceError(keys.position, message))
    report.raise_if_any()
    assert source is not None
    return Native(source, core, shape, strided, blas, threads or bool(blas), vmap)


READERS: dict[str, Callable[[Value, Context], Body | None]] = {
    "pointwise": _pointwise,
    "reduction": _reduction,
    "scan": _scan,
    "rowwise": _rowwise,
    "indexed": _indexed,
    "view": _view,
    "composite": read_composite,
    "native": _native,
}
