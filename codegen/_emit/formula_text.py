"""A graph as a formula, for people to read. It leaves casts out."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Mapping

from .._ir.calls import Callee
from .._ir.evaluate import BINARY, TextArgument
from .._ir.folds import Along
from .._ir.graph import Node, rewrite, walk

_SYMBOLS: dict[str, type] = {name: symbol for symbol, name in BINARY.items()} | {"pow": ast.Pow}
_LONGEST_PART = 48  # characters; a longer one gets a name


def _operation(name: str, args: list[ast.expr], keywords: list[ast.keyword]) -> ast.expr:
    symbol = _SYMBOLS.get(name) if len(args) == 2 and not keywords else None
    if symbol and issubclass(symbol, ast.cmpop):
        return ast.Compare(args[0], [symbol()], [args[1]])
    if symbol:
        return ast.BinOp(args[0], symbol(), args[1])
    if name == "neg":
        return ast.UnaryOp(ast.USub(), args[0])
    return ast.Call(ast.Name(name), args, keywords)


def _call(callee: Callee, node: Node, parts: Mapping[Node, ast.expr]) -> ast.expr:
    args, keywords, given = [], [], callee.arguments(node.args)
    for parameter in callee.operator.parameters:
        value = given[parameter.name]
        is_usual = value is None or getattr(value, "detail", value) == parameter.default
        if is_usual or isinstance(value, Along):
            continue
        if isinstance(value, Node):
            part = parts[value]
        else:
            part = ast.Name(value.name if isinstance(value, TextArgument) else repr(value))
        if parameter.required:
            args.append(part)
        else:
            keywords.append(ast.keyword(parameter.name, part))
    call = _operation(callee.operator.name, args, keywords)
    several = len(callee.operator.schema.returns) > 1
    return ast.Subscript(call, ast.Constant(callee.output)) if several else call


def _expression(node: Node, parts: Mapping[Node, ast.expr], names: Mapping[str, str]) -> ast.expr:
    args = [parts[arg] for arg in node.args]
    if node.op == "input":
        return ast.Name(names.get(node.detail, node.detail))
    if node.op == "constant":
        return ast.parse(repr(node.detail), mode="eval").body
    if node.op == "select":
        return ast.IfExp(*args)
    if node.op == "call":
        return _call(node.detail, node, parts)
    if node.op == "primitive":
        is_negation = node.detail.name == "bitwise_not" and node.dtype.name == "bool"
        return (
            ast.UnaryOp(ast.Not(), *args) if is_negation else _operation(node.detail.name, args, [])
        )
    reverse = [ast.keyword("reverse", ast.Constant(True))] * getattr(node.detail, "reverse", False)
    scan = "recurrence" if len(args) > 1 else "cumsum"
    return _operation({"fold": "sum", "scan": scan}.get(node.op, node.op), args, reverse)


def formula_lines(root: Node, names: Mapping[str, str]) -> list[str]:
    """`names` has what to call each input."""
    (root,) = rewrite(
        [root], lambda node, args: args[-1] if node.op in ("cast", "gate") else node.with_args(args)
    )
    nodes = walk([root])
    users = Counter(arg for node in nodes for arg in node.args)
    parts: dict[Node, ast.expr] = {}
    lines: list[str] = []
    for node in nodes:
        parts[node] = _expression(node, parts, names)
        text = ast.unparse(parts[node])
        if node is not root and node.args and (users[node] > 1 or len(text) > _LONGEST_PART):
            parts[node] = ast.Name(name := f"t{len(lines)}")
            lines.append(f"{name} = {text}")
    return [*lines, ast.unparse(parts[root])]
