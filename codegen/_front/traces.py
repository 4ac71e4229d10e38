"""Reads the description of one kernel of `pyops.fuse` as an operator. Its body is no formula, but
the steps of a trace, from which `_ir/traces.py` builds the graph."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from .._diagnostics import Position
from .._dtypes import BY_NAME
from .model import (
    Hints,
    Operator,
    Pack,
    Parameter,
    Required,
    TracedIndexed,
    TracedPointwise,
    TracedRowwise,
    TraceStep,
    YamlFile,
)
from .schema import Argument, Member, Return, Schema, Type

TRACE_FILE = "trace.json"
_BODIES = {"pointwise": TracedPointwise, "rowwise": TracedRowwise, "indexed": TracedIndexed}
_POSITION = Position(TRACE_FILE, 1, 1, path_in_pack=TRACE_FILE)


def _parameter(name: str, kind: str, dtype: str | None = None, per_row: bool = False) -> Parameter:
    own = frozenset([BY_NAME[dtype]]) if dtype else None
    return Parameter(
        name, (kind,), False, False, False, Required(), _POSITION, own, per_row=per_row
    )


def _type(kind: str) -> Type:
    return Type((Member(kind),))


def _operator(trace: dict[str, Any]) -> Operator:
    parameters = tuple(_parameter(**each) for each in trace["parameters"])
    steps = tuple(TraceStep(**each) for each in trace["steps"])
    arguments = tuple(Argument(p.name, _type(p.kinds[0])) for p in parameters)
    return Operator(
        schema=Schema("fused", "", arguments, (Return(_type("Tensor")),) * len(trace["outputs"])),
        parameters=parameters,
        body=_BODIES[trace["kind"]](steps, tuple(trace["outputs"]), trace["sizes"]),
        variants=frozenset(["function"]),
        aliases=(),
        module_aliases=(),
        module="",
        symbol=None,
        dtypes=frozenset([BY_NAME[trace["precision"]]]),
        restricts_dtypes=True,
        promote=None,
        result_dtypes=tuple(BY_NAME[steps[k].dtype] for k in trace["outputs"]),
        checks=(),
        doc="",
        hints=Hints(),
        position=_POSITION,
        split_backward=False,
    )


def read_trace(directory: Path, builtin: Pack) -> Pack:
    content = (directory / TRACE_FILE).read_bytes()
    files: dict[str, YamlFile | None] = {TRACE_FILE: YamlFile(content, 0)}
    return Pack(directory, (_operator(json.loads(content)),), builtin, files)
