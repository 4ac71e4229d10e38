"""Checks a pack and generates its sources, in memory. Nothing is compiled or written here."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from pathlib import Path

from .._diagnostics import Report
from .._emit import c_kernels, python_module, stubs
from .._front.model import Pack
from .._plan.bindings import Taken, plan_bindings, top_level_names
from .._plan.mistakes import check_attributes
from .._plan.planner import plan_pack
from .._plan.plans import PackPlan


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


def check_pack(pack: Pack, package: Path) -> Checked:
    """Raises `BuildError` with every mistake. `package` is the folder of the pyops package."""
    report = Report()
    taken = _taken_names(package)
    bindings = plan_bindings(pack, taken, report)
    exported = {*taken.functions, *top_level_names(pack.builtin or pack)}
    for operator in pack.operators:
        with report.collecting():
            check_attributes(operator, exported)
    plan = plan_pack(pack, report)
    module = python_module.module_source(plan, bindings, report)
    report.raise_if_any()
    return Checked(plan, {"operators.py": module, **stubs.stub_sources(bindings)})
