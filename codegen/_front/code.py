"""Python syntax inside YAML: formulas, conditions and bodies."""

from __future__ import annotations

import ast
import builtins
import warnings
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from .._diagnostics import SourceError, suggestion
from .document import Text

BUILTINS = frozenset(vars(builtins))
_MAX_DEPTH = 150


@dataclass(frozen=True, eq=False)
class Code:
    text: Text
    statements: tuple[ast.stmt, ...]

    def error(self, node: ast.AST, message: str) -> SourceError:
        lines = self.text.value.split("\n")
        row = getattr(node, "lineno", 1) - 1
        # The parser counts columns in bytes.
        column = len(lines[row].encode()[: getattr(node, "col_offset", 0)].decode(errors="ignore"))
        return self.text.error(message, sum(len(line) + 1 for line in lines[:row]) + column)

    @cached_property
    def nodes(self) -> tuple[ast.AST, ...]:
        return tuple(node for statement in self.statements for node in ast.walk(statement))

    @cached_property
    def assigned(self) -> frozenset[str]:
        return frozenset(name for node in self.nodes for name in _bound_by(node))

    @cached_property
    def reads(self) -> tuple[ast.Name, ...]:
        return tuple(
            node
            for node in self.nodes
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
        )

    @cached_property
    def names_read(self) -> frozenset[str]:
        return frozenset(name.id for name in self.reads)

    @property
    def result(self) -> ast.expr:
        """The expression that a formula ends with."""
        last = self.statements[-1]
        if not isinstance(last, ast.Expr):
            raise self.error(last, "a formula ends with an expression, which is its result")
        return last.value

    def check_names(self, known: Collection[str]) -> None:
        for name in self.reads:
            if name.id not in known and name.id not in self.assigned and name.id not in BUILTINS:
                hint = suggestion(name.id, {*known, *self.assigned})
                raise self.error(name, f"unknown name `{name.id}`{hint}")


def _bound_by(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
        yield node.id
    elif isinstance(node, ast.arg):
        yield node.arg
    elif isinstance(node, ast.alias):
        yield node.asname or node.name.partition(".")[0]
    elif isinstance(name := getattr(node, "name", None), str):
        yield name


def _depth(tree: ast.AST) -> int:
    depth, level = 0, [tree]
    while level:
        depth, level = depth + 1, [child for node in level for child in ast.iter_child_nodes(node)]
    return depth


def _syntax_error(text: Text, error: SyntaxError) -> SourceError:
    lines = text.value.split("\n")[: (error.lineno or 1) - 1]
    offset = sum(len(line) + 1 for line in lines) + (error.offset or 1) - 1
    return text.error(f"invalid syntax: {error.msg}".removesuffix(": invalid syntax"), offset)


def _parse(text: Text) -> Code:
    too_deep = f"this is nested more than {_MAX_DEPTH} deep; give its parts names"
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text.value)
    except SyntaxError as error:
        raise _syntax_error(text, error) from None
    except (RecursionError, MemoryError):
        raise text.error(too_deep) from None
    except ValueError as error:
        raise text.error(str(error)) from None
    if not tree.body:
        raise text.error("there is no code here")
    if _depth(tree) > _MAX_DEPTH:
        raise text.error(too_deep)
    return Code(text, tuple(tree.body))


def _refuse_escapes(code: Code, nodes: Iterable[ast.AST]) -> None:
    """These would change what the generated function is, or reach into its module."""
    for node in nodes:
        if isinstance(node, ast.Global | ast.Yield | ast.YieldFrom):
            word = "global" if isinstance(node, ast.Global) else "yield"
            raise code.error(node, f"an operator's code cannot use `{word}`")
        if not isinstance(node, ast.FunctionDef | ast.Lambda):
            _refuse_escapes(code, ast.iter_child_nodes(node))


def parse_code(text: Text) -> Code:
    """Code that could be the body of a generated function."""
    code = _parse(text)
    _refuse_escapes(code, code.statements)
    module = ast.parse("def body(): pass")
    function = module.body[0]
    assert isinstance(function, ast.FunctionDef)
    function.body = list(code.statements)
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(module, "<body>", "exec")
    except SyntaxError as error:
        raise _syntax_error(text, error) from None
    return code


def parse_expression(text: Text) -> Code:
    code = parse_code(text)
    if len(code.statements) > 1 or not isinstance(code.statements[0], ast.Expr):
        raise code.error(code.statements[0], "expected a single expression")
    return code
