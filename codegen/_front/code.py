"""Python syntax inside YAML: formulas, conditions and bodies."""

from __future__ import annotations

import ast
import builtins
import copy
import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from .._diagnostics import SourceError, raise_all, suggestion
from .document import Text

BUILTINS = frozenset(vars(builtins))
MAX_CODE_DEPTH = 150
MAX_CODE_LENGTH = 100_000  # characters
_FUNCTION = ast.parse("def body(): pass").body[0]

# What a tensor can tell without its elements.
METADATA = frozenset(
    {
        "shape",
        "ndim",
        "dtype",
        "dim",
        "size",
        "numel",
        "stride",
        "storage_offset",
        "is_complex",
        "is_floating_point",
        "_meta",
    }
)

# What other languages write, and what to write here.
_FOREIGN_SYNTAX = {
    r"&&": "write `and`",
    r"\|\|": "write `or`",
    r"!(?!=)": "write `not`",
    r"\?": "write `a if condition else b`",
    r"[^\x00-\x7f\w]": "retype the symbols in plain ASCII",
}
_FOREIGN_NAMES = {
    **dict.fromkeys(("torch", "np", "numpy", "math", "F"), "call operators by their bare names"),
    **{word.lower(): f"did you mean `{word}`?" for word in ("True", "False", "None")},
    "null": "did you mean `None`?",
}


@dataclass(frozen=True, eq=False)
class Code:
    text: Text
    statements: tuple[ast.stmt, ...]

    def error(self, node: ast.AST, message: str) -> SourceError:
        lines = self.text.value.split("\n")
        row = min(getattr(node, "lineno", 1), len(lines)) - 1
        # The parser counts columns in bytes.
        column = len(lines[row].encode()[: getattr(node, "col_offset", 0)].decode(errors="ignore"))
        return self.text.error(message, sum(len(line) + 1 for line in lines[:row]) + column)

    @cached_property
    def nodes(self) -> tuple[ast.AST, ...]:
        return tuple(node for statement in self.statements for node in ast.walk(statement))

    @cached_property
    def assigned(self) -> frozenset[str]:
        return frozenset(name for node in self.nodes for name in bound_by(node))

    @cached_property
    def reads(self) -> tuple[ast.Name, ...]:
        return tuple(
            node
            for node in self.nodes
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
        )

    @cached_property
    def draws(self) -> tuple[ast.Call, ...]:
        """A formula's calls of `rand()` and `randn()`, in the order of the text."""
        calls = (node for node in self.nodes if isinstance(node, ast.Call) and not node.args)
        found = (call for call in calls if getattr(call.func, "id", None) in ("rand", "randn"))
        return tuple(sorted(found, key=lambda call: (call.lineno, call.col_offset)))

    @cached_property
    def names_read(self) -> frozenset[str]:
        return frozenset(name.id for name in self.reads)

    @property
    def result(self) -> ast.expr:
        """The expression that a formula ends with."""
        return self.require_result()

    def require_result(self) -> ast.expr:
        last = self.statements[-1]
        if not isinstance(last, ast.Expr):
            remedy = "add a last line with the value"
            if isinstance(last, ast.Return):
                remedy = "leave out `return`"
            elif isinstance(last, ast.If):
                remedy = "write `a if condition else b`"
            remedy = _joined_lines(self.text) or remedy
            raise self.error(last, f"a formula ends with an expression, its result; {remedy}")
        return last.value

    def check_names(self, known: Collection[str]) -> None:
        """For code that runs as Python."""
        raise_all(
            self.error(name, unknown_name(name.id, {*known, *self.assigned}))
            for name in self.reads
            if name.id not in known and name.id not in self.assigned and name.id not in BUILTINS
        )


def unknown_name(name: str, known: Collection[str]) -> str:
    if name in _FOREIGN_NAMES:
        return f"unknown name `{name}`; {_FOREIGN_NAMES[name]}"
    if name in ("input", "x") and "self" in known:
        return f"unknown name `{name}`; did you mean `self`?"
    hint = suggestion(name, known)
    if not hint and len(known) <= 20:
        hint = f"; this formula sees {', '.join(sorted(known))}"
    return f"unknown name `{name}`{hint}"


def _joined_lines(text: Text) -> str | None:
    return "YAML joins these lines unless the value starts with `|`" if text.joins_lines else None


def bound_by(node: ast.AST) -> Iterator[str]:
    """The names that this node itself binds."""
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
    offset = sum(len(line) + 1 for line in lines) + max(error.offset or 1, 1) - 1
    nearby = text.value[max(offset - 1, 0) : offset + 2]
    remedies = [remedy for sign, remedy in _FOREIGN_SYNTAX.items() if re.search(sign, nearby)]
    if isinstance(error, IndentationError):
        remedies = ["indent the lines of one block alike"]
    message = f"invalid syntax: {error.msg}".replace(": invalid syntax", "")
    remedy = remedies[0] if remedies else _joined_lines(text)
    return text.error(f"{message}; {remedy}" if remedy else message, offset)


def _parse(text: Text) -> Code:
    if "\n" not in text.value.strip() and text.end:
        text = replace(text, value=text.value.strip())  # " x + 1" is not an indented block
    too_deep = f"this is nested more than {MAX_CODE_DEPTH} deep; give its parts names"
    if len(text.value) > MAX_CODE_LENGTH:
        raise text.error(f"this is longer than {MAX_CODE_LENGTH} characters; split it up")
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
        raise text.error("there is no code here, only a comment")
    # Short text cannot be deep, and walking every tree is much of the time that reading takes.
    if len(text.value) > MAX_CODE_DEPTH // 2 and _depth(tree) > MAX_CODE_DEPTH:
        raise text.error(too_deep)
    return Code(text, tuple(tree.body))


def _refuse_escapes(code: Code, nodes: Iterable[ast.AST]) -> None:
    """These would change what the generated function is, or reach into its module."""
    for node in nodes:
        if isinstance(node, ast.Global | ast.Yield | ast.YieldFrom):
            word = "global" if isinstance(node, ast.Global) else "yield"
            raise code.error(node, f"an operator's code cannot use `{word}`; return a value")
        if not isinstance(node, ast.FunctionDef | ast.Lambda):
            _refuse_escapes(code, ast.iter_child_nodes(node))


def parse_code(text: Text) -> Code:
    """Code that could be the body of a generated function."""
    code = _parse(text)
    if "global" in text.value or "yield" in text.value:
        _refuse_escapes(code, code.statements)
    function = copy.copy(_FUNCTION)
    assert isinstance(function, ast.FunctionDef)
    function.body = list(code.statements)
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(ast.Module([function], []), "<body>", "exec")
    except SyntaxError as error:
        raise _syntax_error(text, error) from None
    return code


def parse_expression(text: Text) -> Code:
    code = parse_code(text)
    if len(code.statements) > 1 or not isinstance(code.statements[0], ast.Expr):
        raise code.error(code.statements[0], "expected a single expression, with no assignments")
    return code
