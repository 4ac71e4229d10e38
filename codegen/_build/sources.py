"""Checks a pack and generates its sources, in memory. Nothing is compiled or written here."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from pathlib import Path

from .._diagnostics import Report, SourceError
from .._emit import c_kernels, python_module, stubs
from .._emit.rendering import render
from .._front.model import Pack
from .._front.packs import read_pack
from .._plan.bindings import Binding, Taken, plan_bindings, top_level_names
from .._plan.mistakes import check_attributes
from .._plan.planner import plan_pack
from .._plan.plans import PackPlan
from .project import package_of

# The built-in pack: the checkout that this file is in, or what an installed copy keeps of it.
_HOME = Path(__file__).resolve().parents[2]
BUILTIN = _HOME / "_sources" if (_HOME / "_sources").is_dir() else _HOME


@dataclass(frozen=True)
class Checked:
    plan: PackPlan
    python_files: dict[str, str]

    def c_files(self) -> dict[str, str]:
        """By operator key."""
        return {
            plan.operator.key: c_kernels.operator_source(plan)
            for plan in self.plan.with_helpers
            if plan.kernels
        }


def _defined_names(body: list[ast.stmt]) -> set[str]:
    names = set()
    for statement in body:
        if isinstance(statement, ast.FunctionDef):
            names.add(statement.name)
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            names |= {
                n.id
                for n in ast.walk(statement)
                if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
            }
        elif isinstance(statement, ast.ClassDef):
            names |= _defined_names(statement.body)
    return names


def _taken_names(package: Path) -> Taken:
    """Read from the source, because the runtime may be unbuilt."""
    trees = {
        name: ast.parse((package / name).read_text("utf-8"))
        for name in ("_api.py", "_tensor.py", "_gate.pyi")
    }
    exported = {
        alias.asname or alias.name
        for node in trees["_api.py"].body
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }
    classes: list[ast.stmt] = [
        node
        for name in ("_tensor.py", "_gate.pyi")
        for node in trees[name].body
        if isinstance(node, ast.ClassDef)
    ]
    modules = {path.stem for path in package.iterdir() if path.stem != "__pycache__"}
    return Taken(exported | modules | {"codegen", "return_types"}, _defined_names(classes))


def _refuse_hidden_modules(pack: Pack, bindings: list[Binding], report: Report) -> None:
    """An installed pack's operators share one namespace with its Python modules."""
    if (package := package_of(pack.directory)) is None:
        return
    for binding in bindings:
        name = binding.owner.partition(".")[0] or binding.name
        for path in (package / f"{name}.py", package / name / "__init__.py"):
            with report.collecting():
                if (pack.directory / path).exists():
                    raise SourceError(
                        binding.overloads[0].position, f"`{name}` would hide {path}; rename one"
                    )


def check_pack(pack: Pack, package: Path) -> Checked:
    """Raises `BuildError` with every mistake. `package` is the folder of the pyops package."""
    report = Report()
    taken = _taken_names(package)
    bindings = plan_bindings(pack, taken, report)
    _refuse_hidden_modules(pack, bindings, report)
    exported = {*taken.functions, *top_level_names(pack.builtin or pack)}
    for operator in pack.operators:
        with report.collecting():
            check_attributes(operator, exported)
    plan = plan_pack(pack, report)
    module = python_module.module_source(plan, bindings, report)
    report.raise_if_any()
    python_files = {"operators.py": module, **stubs.stub_sources(bindings, pack.builtin is None)}
    if pack.builtin:
        python_files["__init__.py"] = render("pack_init.py")
    return Checked(plan, python_files)


def check_against(directory: Path, root: Path) -> Checked:
    """Checks the pack in `directory`, which can call the built-in one at `root`."""
    package = root / "pyops" if (root / "pyops").is_dir() else root.parent
    return check_pack(read_pack(directory, read_pack(root, None)), package)
