"""Checks a composite's dotted reference by reading Python files, without running them."""

from __future__ import annotations

import ast
import importlib.util
import os
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from importlib.machinery import all_suffixes
from pathlib import Path

from .._diagnostics import Position, SourceError, shown_path, suggestion
from .._front.code import Code, bound_by
from .._front.model import Operator
from .python_calls import OperatorScope

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)


def _module_level(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    stack = list(nodes)
    while stack:
        yield (node := stack.pop())
        if not isinstance(node, _SCOPES):
            stack.extend(ast.iter_child_nodes(node))


def _definitions(path: Path) -> dict[str, list[ast.AST]] | None:
    """What binds each name of a module. None if it can have names that reading does not show."""
    source = path.read_bytes()
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError) as error:
        line, column = getattr(error, "lineno", 1) or 1, max(getattr(error, "offset", 1) or 1, 1)
        lines = tuple(text.decode("utf-8-sig", "replace") for text in source.splitlines())
        message = f"invalid syntax: {error.args[0]}".removesuffix(": invalid syntax")
        raise SourceError(Position(shown_path(path), line, column, lines), message) from None
    except (RecursionError, MemoryError):
        return None
    found: dict[str, list[ast.AST]] = {}
    for node in _module_level(tree.body):
        for name in bound_by(node):
            found.setdefault(name, []).append(node)
    reflective = (b"global ", b"globals(", b"vars()", b"setattr(", b"exec(", b"sys.modules")
    is_open = "*" in found or "__getattr__" in found or any(word in source for word in reflective)
    return None if is_open else found


def _arity_problem(function: ast.FunctionDef, count: int) -> str | None:
    arguments = function.args
    positional = len(arguments.posonlyargs) + len(arguments.args)
    for argument, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
        if default is None:
            return f"requires the keyword `{argument.arg}`"
    if count < positional - len(arguments.defaults) or (
        count > positional and not arguments.vararg
    ):
        return f"takes ({ast.unparse(arguments)})"
    return None


def _locate(folder: Path, name: str) -> Path | None:
    """The file of a module or package, or else the folder of a namespace package."""
    stems = (f"{name}/__init__", name)
    files = (folder / f"{stem}{suffix}" for stem in stems for suffix in all_suffixes())
    return next(filter(os.path.exists, (*files, folder / name)), None)


def _modules_in(folder: Path) -> set[str]:
    return {path.stem for path in folder.glob("*.py")} | {
        path.parent.name for path in folder.glob("*/__init__.py")
    }


def _is_installed(name: str) -> bool:
    try:
        return importlib.util.find_spec(name) is not None
    except ValueError:  # it is imported already, but has no spec
        return True


@dataclass(frozen=True)
class References:
    """Where the runtime will look for a reference's module."""

    own: Path | None  # the folder of the pack's own modules, which come first
    packages: dict[str, Path]  # by name: pyops, and the package that the pack installs as
    has_dependencies: bool  # which pip installs only after it has built the pack
    scope: OperatorScope
    _parsed: dict[Path, dict[str, list[ast.AST]] | None] = field(default_factory=dict)

    def _file(self, body: Code, module: list[str]) -> Path | None:
        """None if the module is somebody else's, or is not Python source."""
        top, problem = module[0], f"there is no module `{'.'.join(module)}`"
        if self.own and _locate(self.own, top):
            folder, parts = self.own, module
        elif top in self.packages:
            folder, parts = self.packages[top], module[1:] or ["__init__"]
        else:
            hint = suggestion(top, [*(_modules_in(self.own) if self.own else ()), *self.packages])
            if _is_installed(top) or (self.has_dependencies and not hint):
                return None
            place = f"add {shown_path(self.own / f'{top}.py')}, or " if self.own else ""
            raise body.text.error(problem + (hint or f"; {place}install it"))
        found = None
        for part in parts:
            if not folder.is_dir():
                raise body.text.error(f"{problem}; name a function at the top of `{folder.name}`")
            if (found := _locate(folder, part)) is None:
                raise body.text.error(problem + suggestion(part, _modules_in(folder)))
            folder /= part
        return found if found and found.suffix == ".py" else None

    def check(self, operator: Operator) -> None:
        for each in operator.references:
            self._check(operator, each.body, str(each.reference))

    def _check(self, operator: Operator, body: Code, reference: str) -> None:
        *module, name = reference.split(".")
        if module[0] == "pyops" and self.scope.is_module(module[1:]):
            if problem := self.scope.missing_attribute([*module[1:], name]):
                raise body.text.error(problem)
            return
        if (path := self._file(body, module)) is None:
            return
        if path not in self._parsed:
            self._parsed[path] = _definitions(path)
        if (definitions := self._parsed[path]) is None:
            return
        offset = body.text.value.rindex(name)
        match definitions.get(name):
            case None:
                hint = suggestion(name, definitions) or f"; add `def {name}` to it"
                raise body.text.error(f"{shown_path(path)} defines no `{name}`{hint}", offset)
            case [ast.FunctionDef(decorator_list=[]) as function]:
                if problem := _arity_problem(function, len(operator.parameters)):
                    passed = ", ".join(parameter.variable for parameter in operator.parameters)
                    message = f"`{reference}` {problem}, but it is passed ({passed}) by position"
                    raise body.text.error(message, offset)
