"""A derivative formula that is not pointwise, as Python in which each symbol is the operator."""

from __future__ import annotations

import ast
import copy
from collections.abc import Collection

from .._front.code import BUILTINS, Code
from .._front.model import Operator, Pack
from .._ir.evaluate import CONSTANTS
from .._ir.lookup import TWO_ARGUMENT, resolve
from .._plan.python_code import needed_statements, shared_statements
from .python_text import literal, statements

_DTYPE = ast.Name("_dtype", ast.Load())
_ARITHMETIC = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv",
    ast.Mod: "mod", ast.Pow: "pow",
}  # fmt: skip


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
        return _call("_choose", _DTYPE, test, _deferred(yes), _deferred(no))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        operands = (_deferred(self.visit(value)) for value in node.values)
        return _call("_all_of" if isinstance(node.op, ast.And) else "_any_of", *operands)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if isinstance(node.op, ast.Not):
            return _call("_negation", self.visit(node.operand))
        return self.generic_visit(node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        if type(node.op) not in _ARITHMETIC:
            return node
        function = ast.Name(f"_arithmetic.{_ARITHMETIC[type(node.op)]}", ast.Load())
        return _call("_in_precision", _DTYPE, function, node.left, node.right)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        if len(node.ops) == 1:
            return self.generic_visit(node)
        links = zip([node.left, *node.comparators], node.ops, node.comparators, strict=False)
        tests = [copy.deepcopy(ast.Compare(left, [op], [right])) for left, op, right in links]
        return self.visit_BoolOp(ast.BoolOp(ast.And(), [*tests]))

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        # `grad *= 2` must rebind the name, and leave the tensor that others share alone.
        current = ast.parse(ast.unparse(node.target), mode="eval").body
        value = self.visit_BinOp(ast.BinOp(current, node.op, node.value))
        return ast.copy_location(ast.Assign([node.target], value), node)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in CONSTANTS and node.id not in self._locals:
            return ast.parse(literal(CONSTANTS[node.id]), mode="eval").body
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        if not isinstance(node.func, ast.Name) or node.func.id in self._locals:
            return node
        written = node.func.id
        name = TWO_ARGUMENT.get(written, written) if len(node.args) == 2 else written
        if name == "is_scalar":
            return _call("_is_scalar", *node.args)
        if name not in self._pack.names:
            return node
        hidden = name in BUILTINS or name.startswith("_")
        node.func = ast.Name(f"_operators.{name}" if hidden else name, ast.Load())
        if resolve(self._pack, name):
            node.func = _call("_pointwise", _DTYPE, node.func)
        if written in BUILTINS:
            node.func = _call("_or_builtin", node.func, ast.Name(written, ast.Load()))
        return node


def formula_statements(
    pack: Pack, operator: Operator, code: Code, values: Collection[str]
) -> list[str]:
    assert operator.derivative is not None
    *body, _ = needed = needed_statements(operator.derivative, code)
    rewriter = _TensorMeaning(pack, {*values, *Code(code.text, tuple(needed)).assigned})
    shared, rewritten = shared_statements(operator.derivative), []
    for statement in (*body, ast.Return(code.result)):
        line = rewriter.visit(copy.deepcopy(statement))
        if statement in shared and isinstance(line, ast.Assign):
            key = ast.Constant(shared.index(statement))
            line.value = _call("_grads.once", key, _deferred(line.value))
        rewritten.append(line)
    return statements(rewritten)
