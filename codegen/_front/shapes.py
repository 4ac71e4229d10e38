"""Reads `shapes`: the trailing axes of each tensor, and which of them gives each named size."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from .._diagnostics import raise_all, suggestion_or_list
from . import document
from .code import Code, parse_expression
from .document import Value
from .model import NamedSize, Parameter, Shapes

MAX_RANK = 8  # trailing axes of one tensor
_FORM = "the form is `x[I, D], y[J, D] -> result[I, J]`"
_ARITHMETIC = ast.Add | ast.Sub | ast.Mult | ast.FloorDiv | ast.Mod | ast.Pow
_FUNCTIONS = ("len", "min", "max")


def _parsed(value: Value) -> tuple[Code, list[ast.expr], list[ast.expr]]:
    """The items before and after the arrow."""
    text = document.text(value)
    before, arrow, after = text.value.replace("\n", " ").partition("->")
    if not arrow or "->" in after or not before.strip() or not after.strip():
        raise text.error(f"`shapes` needs one `->`, with tensors on each side; {_FORM}")
    # Every character keeps its offset, so errors find their place.
    code = parse_expression(replace(text, value=f"{before}, {after}"))
    if not isinstance(code.result, ast.Tuple):
        raise text.error(f"these are not shapes; {_FORM}")
    split = len(before.encode())
    items = code.result.elts
    inputs = [item for item in items if item.col_offset < split]
    return code, inputs, items[len(inputs) :]


def _listed(
    code: Code, items: Sequence[ast.expr], known: Collection[str], what: str
) -> dict[str, tuple[ast.expr, ...]]:
    found: dict[str, tuple[ast.expr, ...]] = {}
    for item in items:
        match item:
            case ast.Name(id=name):
                sizes = []
            case ast.Subscript(value=ast.Name(id=name), slice=ast.Tuple(elts=sizes)):
                pass
            case ast.Subscript(value=ast.Name(id=name), slice=size):
                sizes = [size]
            case _:
                raise code.error(item, f"expected a tensor's name, and its sizes; {_FORM}")
        if name not in known:
            raise code.error(item, f"`{name}` is not {what}{suggestion_or_list(name, known)}")
        if name in found:
            raise code.error(item, f"`{name}` is listed twice; remove one")
        if len(sizes) > MAX_RANK:
            raise code.error(item, f"a tensor has at most {MAX_RANK} trailing axes")
        found[name] = tuple(sizes)
    return {name: found.get(name, ()) for name in known}


def _names(code: Code, size: ast.expr, parameters: dict[str, Parameter]) -> Iterator[ast.Name]:
    """Those that are no argument. It refuses what is not integer arithmetic."""
    parts: Sequence[ast.expr] = ()
    match size:
        case ast.Constant(value=int(literal)) if not isinstance(literal, bool):
            pass
        case ast.Name(id=name) if name not in parameters:
            yield size
        case ast.Name(id=name):
            if parameters[name].kinds not in (("int",), ("bool",)) or parameters[name].optional:
                raise code.error(size, f"`{name}` is not a plain `int`, so it cannot be a size")
        case (
            ast.Subscript(value=ast.Name(id=name), slice=ast.Constant(value=int()))
            | ast.Call(func=ast.Name(id="len"), args=[ast.Name(id=name)], keywords=[])
        ):
            if name not in parameters or not parameters[name].is_list or parameters[name].optional:
                raise code.error(size, f"`{name}` is not a list argument that is always given")
        case ast.BinOp(left=left, op=op, right=right) if isinstance(op, _ARITHMETIC):
            parts = (left, right)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            parts = (operand,)
        case ast.Call(func=ast.Name(id="min" | "max"), args=[_, _] as parts, keywords=[]):
            pass
        case ast.Constant(value=literal) if literal is ...:
            raise code.error(size, "leading axes always broadcast; list only the trailing ones")
        case _:
            raise code.error(
                size,
                "a size is a name, a literal, an `int` argument, or `+ - * // % **`, "
                f"{', '.join(_FUNCTIONS)} of those",
            )
    for part in parts:
        yield from _names(code, part, parameters)


def _solved(size: ast.expr, unknown: ast.Name, length: ast.expr) -> ast.expr | None:
    """What the unknown must be for the size to equal `length`, if the size is linear in it."""
    if size is unknown:
        return length
    if isinstance(size, ast.UnaryOp):
        return _solved(size.operand, unknown, ast.UnaryOp(ast.USub(), length))
    if not isinstance(size, ast.BinOp):
        return None
    on_left = unknown in ast.walk(size.left)
    inner, other = (size.left, size.right) if on_left else (size.right, size.left)
    match size.op:
        case ast.Add():
            length = ast.BinOp(length, ast.Sub(), other)
        case ast.Sub() if on_left:
            length = ast.BinOp(length, ast.Add(), other)
        case ast.Sub():
            length = ast.BinOp(other, ast.Sub(), length)
        case ast.Mult():
            # A factor of zero leaves the unknown open, and any value will do.
            factor = ast.IfExp(other, other, ast.Constant(1))
            length = ast.BinOp(length, ast.FloorDiv(), factor)
        case _:
            return None
    return _solved(inner, unknown, length)


def _bind(
    axes: Sequence[tuple[Parameter, int, ast.expr, list[ast.Name]]],
) -> dict[str, NamedSize]:
    """Required tensors bind before optional ones, and a name alone before one in an expression."""
    bound: dict[str, NamedSize] = {}
    waiting = sorted(axes, key=lambda axis: (axis[0].optional, not isinstance(axis[2], ast.Name)))
    while True:
        for tensor, axis, size, names in waiting:
            unknown = [name for name in names if name.id not in bound]
            length = ast.Name(NamedSize.LENGTH, ast.Load())
            if len(unknown) == 1 and (solution := _solved(size, unknown[0], length)):
                bound[unknown[0].id] = NamedSize(unknown[0].id, tensor, axis, solution)
                break
        else:
            return bound


def read_shapes(value: Value, parameters: Sequence[Parameter], outputs: Sequence[str]) -> Shapes:
    code, before, after = _parsed(value)
    by_name = {parameter.variable: parameter for parameter in parameters}
    tensors = [name for name, parameter in by_name.items() if parameter.is_tensor]
    inputs = _listed(code, before, tensors, "a tensor argument")
    results = _listed(code, after, outputs, "an output")
    names = {
        size: list(_names(code, size, by_name))
        for sizes in (*inputs.values(), *results.values())
        for size in sizes
    }
    bound = _bind(
        [
            (by_name[name], axis, size, names[size])
            for name, sizes in inputs.items()
            for axis, size in enumerate(sizes)
        ]
    )
    used = {name.id: name for found in reversed(names.values()) for name in found}
    raise_all(
        code.error(
            syntax,
            f"no input gives the size `{name}`; put it alone or linearly (`2 * {name} + 1`) on an "
            "input's axis, or make it an `int` argument",
        )
        for name, syntax in used.items()
        if name not in bound
    )
    raise_all(
        code.error(used[name], f"`{name}` is an output, so it cannot name a size")
        for name in outputs
        if name in used
    )
    return Shapes(
        code,
        {by_name[name].name: sizes for name, sizes in inputs.items()},
        tuple(results.values()),
        tuple(bound.values()),
    )
