"""What an entry's code, and that of the operators it calls, says about how to test it."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Mapping

from pyops.testing._declarations import Code, model
from pyops.testing._tables import EXTEND_MODES

_BOUNDING_CALLS = ("min", "max", "minimum", "maximum", "clamp", "clip")


def body_codes(operator: model.Operator) -> tuple[Code, ...]:
    body = operator.body
    if isinstance(body, model.View | model.Composite):
        return (body.body,)
    return tuple(operator.formula_codes)


def called_names(operator: model.Operator) -> Iterator[str]:
    return names_called_in(body_codes(operator))


def names_called_in(codes: tuple[Code, ...]) -> Iterator[str]:
    for node in (node for code in codes for node in code.nodes):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name | ast.Attribute):
            yield node.func.id if isinstance(node.func, ast.Name) else node.func.attr


def reached(
    pack: model.Pack,
    operator: model.Operator,
    enters: Callable[[model.Operator], bool] = lambda callee: True,
) -> list[model.Operator]:
    """The operator and those that it calls, directly or from within one that `enters` allows."""
    found = [operator]
    for caller in found:
        if caller is operator or enters(caller):
            for name in called_names(caller):
                found += [op for op in pack.owner(caller).named(name)[:1] if op not in found]
    return found


def _compared(operator: model.Operator) -> Iterator[list[ast.AST]]:
    """The syntax of each comparison, and of each call that bounds a value."""
    codes = (
        *body_codes(operator),
        *(check.require for check in operator.checks),
        *(operator.derivative.codes if operator.derivative else ()),
    )
    for node in (node for code in codes for node in code.nodes):
        bounds = isinstance(node, ast.Call) and ast.unparse(node.func) in _BOUNDING_CALLS
        if bounds or isinstance(node, ast.Compare):
            yield list(ast.walk(node))


def _compared_literals(pack: model.Pack, operator: model.Operator) -> Iterator[object]:
    """In the operator, and in those that it calls."""
    for each in reached(pack, operator):
        for comparison in _compared(each):
            yield from (node.value for node in comparison if isinstance(node, ast.Constant))


def thresholds(pack: model.Pack, operator: model.Operator) -> list[float]:
    """The magnitudes of the literals at which the code may change branch."""
    literals = _compared_literals(pack, operator)
    return sorted({float(each) for each in literals if isinstance(each, int | float)} - {0.0})


def _literals_beside(operator: model.Operator, name: str) -> Iterator[object]:
    for comparison in _compared(operator):
        if any(isinstance(node, ast.Name) and node.id == name for node in comparison):
            negated = [
                node.operand
                for node in comparison
                if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub)
            ]
            for node in comparison:
                if isinstance(node, ast.Constant):
                    yield (
                        -node.value
                        if node in negated and isinstance(node.value, int | float)
                        else node.value
                    )


def numbers_for(operator: model.Operator, name: str) -> list[float]:
    """The literals that an argument is compared with."""
    found = _literals_beside(operator, name)
    return list(dict.fromkeys(value for value in found if isinstance(value, int | float)))


def sentinels_for(operator: model.Operator, name: str, options: Mapping[str, object]) -> list[int]:
    """The whole numbers that a tensor is tested to equal, as in `target == ignore_index`."""
    found: list[object] = []
    for node in (node for code in body_codes(operator) for node in code.nodes):
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq | ast.NotEq):
            compared = (node.left, node.comparators[0])
            sides = {ast.unparse(side).partition("[")[0] for side in compared}
            for other in sides - {name} if name in sides else ():
                found.append(int(other) if other.lstrip("-").isdecimal() else options.get(other))
    return [value for value in found if isinstance(value, int)]


def strings_for(pack: model.Pack, operator: model.Operator, name: str) -> list[str]:
    """The strings that an argument is compared with, or else any that a callee knows."""
    anywhere = _compared_literals(pack, operator)
    own = [value for value in _literals_beside(operator, name) if isinstance(value, str)]
    for node in (node for code in operator.formula_codes for node in code.nodes):
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "extend":
            own += EXTEND_MODES if name in map(ast.unparse, node.args[1:]) else ()
    return list(dict.fromkeys(own or (value for value in anywhere if isinstance(value, str))))
