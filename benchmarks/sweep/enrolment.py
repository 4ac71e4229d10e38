"""Makes the rows from the YAML. An operator is called as its schema suggests, unless calls.yaml
says how."""

import functools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import yaml

import pyops
from pyops._core._trees import leaves
from pyops.codegen._front.model import Operator, Pointwise

from . import inputs, running
from .rows import SIZES, Row

COMMON = """add mul div abs exp log tanh sigmoid sqrt gt where maximum sum mean amax argmax cumsum
    softmax layer_norm sort gather index_select cat clone matmul""".split()  # noqa: SIM905
OTHER_DTYPES = ("float64", "bfloat16", "int64", "complex64")


@functools.cache
def _written_calls() -> dict[str, list[str]]:
    table = yaml.safe_load(Path(__file__).with_name("calls.yaml").read_text())
    return {
        name: [calls] if isinstance(calls, str) else calls
        for names, calls in table.items()
        for name in names.split()
    }


def _name(operator: Operator) -> str:
    return ".".join(filter(None, [operator.module.replace("nn.functional", "F"), operator.name]))


def _suggested_calls(operator: Operator, maker: str) -> Iterator[str]:
    required = [p for p in operator.parameters if p.required and p.is_tensor]
    tensors = [f"{maker}(m, n)"] * len(required)
    dim = operator.parameter("dim")
    if dim:
        yield ", ".join([*tensors, "dim=-1"])
    if not dim or (dim.optional and dim.default is None):
        yield ", ".join(tensors)
    if isinstance(operator.body, Pointwise) and len(required) == 2 and required[1].takes_numbers:
        yield f"{tensors[0]}, 3"


def _is_finite(row: Row) -> bool:
    call = running.Call(pyops, row, 0)
    found = (leaf for leaf in leaves(call.run()) if isinstance(leaf, pyops.Tensor))
    return all(leaf.isfinite().all() for leaf in found) or "empty" in row.operator


def _calls(overloads: list[Operator], row: Row) -> Iterator[Row]:
    if written := _written_calls().get(_name(overloads[0])):
        for arguments, _, operations in (text.partition(" @ ") for text in written):
            dtype = "float32" if "complex_normal" in arguments else row.dtype
            yield replace(row, arguments=arguments, operations=operations, dtype=dtype)
        return
    for operator in overloads:
        if all(p.is_tensor or p.name == "dim" for p in operator.parameters if p.required):
            for maker in ("normal", "unit", "above_one"):
                rows = [replace(row, arguments=text) for text in _suggested_calls(operator, maker)]
                if all(map(_is_finite, rows)):
                    yield from rows
                    break


def _layouts(operator: Operator, row: Row) -> Iterator[tuple[str, ...]]:
    yield ()
    operands = inputs.parse(row)[1]
    if inputs.transposable(operands) is not None:
        yield ("transposed",)
    if isinstance(operator.body, Pointwise) and len(operands) > 1:
        yield from [("broadcast",), ("broadcast", "short")]
    elif row.arguments.endswith("(m, n), dim=-1") and _name(operator) != "F.glu":
        yield ("short",)


def _has_gradient(row: Row) -> bool:
    if row.dtype == "int64" or row.operator.endswith("_") != row.operator.endswith("__"):
        return False
    return bool(running.Call(pyops, replace(row, backward=True), 0).outputs)


def _rows_of(overloads: list[Operator]) -> Iterator[Row]:
    first = overloads[0]
    is_function = any("function" in operator.variants for operator in overloads)
    path = ".".join(filter(None, [first.module if is_function else "Tensor", first.name]))
    accepted = {dtype.name for dtype in first.dtypes}
    usual = next(name for name in ("float32", *OTHER_DTYPES) if name in accepted)
    names = tuple(path.removesuffix(first.name) + name for name in first.names)
    calls = list(dict.fromkeys(_calls(overloads, Row(path, "", dtype=usual, numpy_names=names))))
    if not calls:
        raise LookupError(f"calls.yaml must say how to call `{_name(first)}`")
    yield from (replace(row, layout=each) for row in calls for each in _layouts(first, row))
    if _name(first) in COMMON:
        yield from (replace(calls[0], dtype=name) for name in OTHER_DTYPES if name in accepted)


def enrol() -> list[Row]:
    """Every public operator's rows. Those that PyTorch cannot run are left out later."""
    by_name: dict[str, list[Operator]] = {}
    for operator in (each.operator for each in pyops.testing.list_operators(pyops)):
        if not operator.name.startswith("_") and not operator.module.startswith("array_api"):
            by_name.setdefault(_name(operator), []).append(operator)
    rows = [row for overloads in by_name.values() for row in _rows_of(overloads)]
    for name in sorted(_written_calls().keys() - by_name.keys()):  # methods that are no operators
        rows += [Row(name, arguments) for arguments in _written_calls()[name]]
    rows = [
        replace(row, backward=backward)
        for row in rows
        for backward in (False, True)[: 1 + _has_gradient(row)]
    ]
    return [
        replace(row, size=size)
        for size in SIZES
        for row in rows
        if not (row.backward and size == "inference")
    ]
