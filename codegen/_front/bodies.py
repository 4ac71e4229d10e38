"""Reads the key that gives an entry its kind."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .. import _dtypes
from .._diagnostics import SourceError, suggestion
from .._dtypes import DType
from . import document
from .code import Code, parse_code, parse_expression
from .document import Mapping, Text, Value
from .model import (
    Body,
    Composite,
    Core,
    Formula,
    Native,
    Parameter,
    Pointwise,
    Reduction,
    Rowwise,
    Scan,
    View,
)
from .parameters import read_dtypes
from .schema import Schema

_CORE_ITEM = r"\((?:\w+(?:,\w+)*)?\)"
_CORE_LIST = rf"{_CORE_ITEM}(?:,{_CORE_ITEM})*"


@dataclass(frozen=True)
class Context:
    directory: Path
    schema: Schema
    parameters: tuple[Parameter, ...]


def read_formula(value: Value) -> Formula:
    if not isinstance(value, Mapping):
        return Formula(((_dtypes.SETS["all"], parse_code(document.text(value))),), value.position)
    choices: list[tuple[frozenset[DType], Code]] = []
    for name, key in value.keys.items():
        if ":" in name or not re.fullmatch(r"[\w, ]+", name):
            raise key.error(
                "YAML read this formula as a mapping, because it has `: `; start it with `|`"
            )
        dtypes = read_dtypes(key)
        if any(dtypes & earlier for earlier, _ in choices):
            raise key.error(f"`{name}` overlaps an earlier class of dtypes")
        choices.append((dtypes, parse_code(document.text(value.values[name]))))
    return Formula(tuple(choices), value.position)


def _pointwise(value: Value, context: Context) -> Pointwise:
    return Pointwise(read_formula(value))


def _steps(
    value: Value, *options: str
) -> tuple[Mapping, tuple[Formula, Formula, Formula | None, Formula | None]]:
    """The keys, and the formulas that reductions and scans share."""
    keys = document.mapping(value, "`identity` and `combine`")
    keys.allow(("identity", "combine", "map", "finish", *options))
    identity, combine = (read_formula(keys.require(name)) for name in ("identity", "combine"))
    map_, finish = (
        read_formula(keys.values[name]) if name in keys.values else None
        for name in ("map", "finish")
    )
    return keys, (identity, combine, map_, finish)


def _reduction(value: Value, context: Context) -> Reduction:
    keys, formulas = _steps(value, "commutative", "allow_empty", "empty_dim")
    return Reduction(
        *formulas,
        commutative=keys.flag("commutative"),
        allow_empty=keys.flag("allow_empty", default=True),
        empty_dim_is_all=keys.word("empty_dim", ("everything", "nothing")) == "everything",
    )


def _scan(value: Value, context: Context) -> Scan:
    keys, formulas = _steps(value, "reverse", "sequential")
    for parameter in context.parameters:
        if parameter.name == "keepdim" or (
            parameter.name == "dim" and (parameter.optional or parameter.kinds != ("int",))
        ):
            raise SourceError(parameter.position, "a scan runs along one `int dim`, and keeps it")
    return Scan(
        *formulas,
        commutative=False,
        allow_empty=True,
        empty_dim_is_all=True,
        reverse=keys.flag("reverse"),
        sequential=keys.flag("sequential"),
    )


def _rowwise(value: Value, context: Context) -> Rowwise:
    return Rowwise(read_formula(value))


def _view(value: Value, context: Context) -> View:
    body = parse_code(document.text(value))
    for node in body.nodes:
        if isinstance(node, ast.Return):
            raise body.error(
                node, "a view changes `sizes`, `strides` and `offset`, and does not return"
            )
    return View(body)


def _composite(value: Value, context: Context) -> Composite:
    text = document.text(value)
    body = parse_code(text)
    if re.fullmatch(r"\w+(\.\w+)+", text.value.strip()):
        module = text.value.strip().partition(".")[0]
        if all(parameter.name != module for parameter in context.parameters):
            return Composite(body, text.value.strip())
    if context.schema.returns and not any(isinstance(node, ast.Return) for node in body.nodes):
        raise body.error(body.statements[-1], "a composite's body needs a `return`")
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
            raise text.error(f"no required input gives the size of `{dim}`")
    return Core(compact, (*inputs, *outputs))


def _native(value: Value, context: Context) -> Native:
    keys = document.mapping(value, "`source`, and `core` or `shape`")
    keys.allow(("source", "core", "shape", "strided", "blas"))
    name = document.text(keys.require("source"))
    folder = context.directory / "csrc"
    if not re.fullmatch(r"[\w./ -]+", name.value) or not (folder / name.value).is_file():
        sources = [path.relative_to(folder).as_posix() for path in folder.rglob("*.c")]
        raise name.error(f"there is no file csrc/{name.value}{suggestion(name.value, sources)}")
    core, shape = keys.values.get("core"), keys.values.get("shape")
    if (core is None) == (shape is None):
        raise SourceError(keys.position, "a native kernel needs exactly one of `core` and `shape`")
    return Native(
        source=Path(name.value),
        core=None if core is None else _core(document.text(core), context),
        shape=None if shape is None else parse_expression(document.text(shape)),
        strided=keys.flag("strided"),
        blas=keys.flag("blas"),
    )


READERS: dict[str, Callable[[Value, Context], Body]] = {
    "pointwise": _pointwise,
    "reduction": _reduction,
    "scan": _scan,
    "rowwise": _rowwise,
    "view": _view,
    "composite": _composite,
    "native": _native,
}
