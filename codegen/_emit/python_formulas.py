"""A derivative formula that is not pointwise, as Python in which each symbol is the operator."""

from __future__ import annotations

import ast
import copy
from collections.abc import Collection

from .._front.code import BUILTINS, Code
from .._front.model import Operator, Pack
from .._ir.calls import TWO_ARGUMENT, resolve
from .._ir.evaluate import CONSTANTS
from .._plan.python_code import needed_statements
from .python_text import literal, statements


def _call(function: str, *args: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(function, ast.Load()), list(args), [])


def _deferred(body: ast.expr) -> ast.Lambda:
    return ast.Lambda(ast.arguments([], [], None, [], [], None, []), body)


class _TensorMeaning(ast.NodeTransformer):
    """Rewrites what Python would otherwise apply to a tensor as a whole."""

    def __init__(self, pack: Pack, local_names: Collection[str]) -> None:
        self._pack, self._locals = pack, local_names

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        test, yes, no = map(self.visit, (node.test, node.body, node.orelse))
        return _call("_choose", test, _deferred(yes), _deferred(no))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        operands = (_deferred(self.visit(value)) for value in node.values)
        return _call("_all_of" if isinstance(node.op, ast.And) else "_any_of", *operands)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if isinstance(node.op, ast.Not):
            return _call("_negation", self.visit(node.operand))
        return self.generic_visit(node)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        # `grad *= 2` must rebind the name, and leave the tensor that others share alone.
        value = ast.BinOp(
            ast.parse(ast.unparse(node.target), mode="eval").body, node.op, self.visit(node.value)
        )
        return ast.copy_location(ast.Assign([node.target], value), node)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in CONSTANTS and node.id not in self._locals:
            return ast.parse(literal(CONSTANTS[node.id]), mode="eval").body
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        if not isinstance(node.func, ast.Name) or node.func.id in self._locals:
            return node
        name = node.func.id
        name = TWO_ARGUMENT.get(name, name) if len(node.args) == 2 else name
        if name == "is_scalar":
            return _call("_is_scalar", *node.args)
        if name in self._pack.names:
            function = ast.parse(
                f"_operators.{name}" if name in BUILTINS else name, mode="eval"
            ).body
            node.func = (
                _call("_on_numbers_too", function) if resolve(self._pack, name) else function
            )
        return node


def formula_statements(
    pack: Pack, operator: Operator, code: Code, values: Collection[str]
) -> list[str]:
    assert operator.derivative is not None
    *body, _ = needed = needed_statements(operator.derivative, code)
    rewriter = _TensorMeaning(pack, {*values, *Code(code.text, tuple(needed)).assigned})
    return statements(
        rewriter.visit(copy.deepcopy(statement)) for statement in (*body, ast.Return(code.result))
    )
