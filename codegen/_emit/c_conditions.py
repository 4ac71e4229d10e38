"""Tests on a C function's arguments: an entry's checks, and the questions that pick its case."""

from __future__ import annotations

import ast

from .._cuda.text import quoted
from .._dtypes import BY_NAME
from .._front.model import Check, Operator
from .._ir.cases import Question

_COMPARISONS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">",
                ast.GtE: ">=", ast.Is: "==", ast.IsNot: "!="}  # fmt: skip
_NUMBERS = (("bool",), ("int",), ("float",), ("Scalar",))
_QUESTIONS = {"none": "{} is None", "true": "{}", "equals": "{} == {!r}"}


class _NeedsPython(Exception):
    pass


class _Translator:
    """Gives a C condition that holds only if the Python one does."""

    def __init__(self, operator: Operator) -> None:
        self._operator = operator
        self.is_exact = True  # whether it also holds whenever the Python one does

    def _argument(self, node: ast.expr, *kinds: tuple[str, ...]) -> str:
        parameter = self._operator.parameter(node.id) if isinstance(node, ast.Name) else None
        if parameter is None or (kinds and parameter.kinds not in kinds):
            raise _NeedsPython
        return f"arguments[{self._operator.parameters.index(parameter)}]"

    def _field(self, node: ast.expr, field: str) -> str:
        tensor = self._argument(node, *(p.kinds for p in self._operator.tensors))
        return f"({tensor} ? {tensor}->{field} : -1)"

    def _number(self, node: ast.expr) -> str:
        match node:
            case ast.Constant(int(value) | float(value)) if abs(value) < 2**63:
                return repr(+value)
            case ast.UnaryOp(ast.USub(), operand):
                return f"-({self._number(operand)})"
            case ast.Call(ast.Name("min" | "max" as name), [first, second], []):
                a, b = self._number(first), self._number(second)
                return f"({b} {'<' if name == 'min' else '>'} {a} ? {b} : {a})"
            case ast.Attribute(ast.Name("pyops"), name) if name in BY_NAME:
                return f"PYOPS_{BY_NAME[name].name.upper()}"
            case ast.Attribute(tensor, "dtype" | "ndim" as field):
                return self._field(tensor, field)
        return f"pyops_number_in({self._argument(node, *_NUMBERS)})"

    def _comparison(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> str:
        negation = "!" if isinstance(op, ast.NotEq | ast.IsNot | ast.NotIn) else ""
        match op, right:
            case ast.In() | ast.NotIn(), ast.Tuple(items) | ast.List(items) if items:
                tests = (self._comparison(left, ast.Eq(), item) for item in items)
                return f"{negation}({' || '.join(tests)})"
            case ast.Is() | ast.IsNot() | ast.Eq() | ast.NotEq(), ast.Constant(None):
                return f"{negation}!{self._argument(left)}"
            case ast.Eq() | ast.NotEq(), ast.Constant(str(text)) if "\0" not in text:
                return f"{negation}pyops_text_is({self._argument(left, ('str',))}, {quoted(text)})"
        if type(op) not in _COMPARISONS:
            raise _NeedsPython
        return f"({self._number(left)} {_COMPARISONS[type(op)]} {self._number(right)})"

    def _exactly(self, node: ast.expr) -> str:
        match node:
            case ast.Compare(left, ops, rights):
                pairs = zip([left, *rights], ops, rights, strict=False)
                return f"({' && '.join(self._comparison(*pair) for pair in pairs)})"
            case ast.Call(ast.Attribute(ast.Name("pyops"), "is_tensor"), [tensor]):
                return f"({self._field(tensor, 'ndim')} >= 0)"
            case ast.Call(ast.Attribute(tensor, "is_floating_point"), []):
                dtype = self._field(tensor, "dtype")
                return f"({dtype} >= PYOPS_FLOAT16 && {dtype} <= PYOPS_FLOAT64)"
        value = self._argument(node, *_NUMBERS)
        return f"({value} && pyops_number_in({value}) != 0)"

    def condition(self, node: ast.expr, unknown: bool = False) -> str:
        """`unknown` is the value given to a part that only Python can evaluate."""
        match node:
            case ast.BoolOp(op, values):
                joint = " && " if isinstance(op, ast.And) else " || "
                return f"({joint.join(self.condition(value, unknown) for value in values)})"
            case ast.UnaryOp(ast.Not(), operand):
                return f"!{self.condition(operand, not unknown)}"
        try:
            return self._exactly(node)
        except _NeedsPython:
            self.is_exact = False
            return "true" if unknown else "false"


def check_condition(operator: Operator, check: Check) -> tuple[str, bool]:
    """A condition under which the check passes, and whether it passes under no other."""
    translator = _Translator(operator)
    return translator.condition(check.require.result), translator.is_exact


def question_condition(operator: Operator, question: Question) -> str:
    if question.test == "number":
        return "false"  # a number comes as an array with no dimensions
    parameter = operator.parameter(question.argument)
    assert parameter is not None
    text = _QUESTIONS[question.test].format(parameter.variable, question.value)
    return _Translator(operator).condition(ast.parse(text, mode="eval").body)
