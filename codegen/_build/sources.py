"""Checks a pack and generates its sources, in memory. Nothing is compiled here."""

from __future__ import annotations

import ast
import re
import tomllib
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from .._diagnostics import Report, SourceError
from .._emit import c_functions, c_rules, python_module, stubs
from .._emit.rendering import render
from .._front.model import Operator, Pack
from .._front.packs import Draft, read_callees, read_draft
from .._front.traces import TRACE_FILE, read_trace
from .._plan.bindings import Binding, Taken, plan_bindings
from .._plan.mistakes import Inspector
from .._plan.python_calls import OperatorScope
from .._plan.references import References
from .._plan.triage import triage
from .._process import collector_paused
from .emitting import emit_all
from .operator_cache import OperatorCache
from .project import package_of

HOME = Path(__file__).resolve().parents[2]  # the checkout, or the installed package
# The built-in pack: the checkout, or what an installed copy keeps of it.
BUILTIN = HOME / "_sources" if (HOME / "_sources").is_dir() else HOME


@dataclass(frozen=True)
class Checked:
    pack: Pack
    python_files: dict[str, str]
    c_files: dict[str, str]  # by operator key, if they were asked for
    cuda_programs: dict[str, str]  # with the C: JSON, by kernel
    stage_files: dict[str, str]  # with the C: the pipelines, by the names of their files
    functions: c_functions.Functions | None = None  # with the C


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
        for name in ("_api.py", "_tensor.py", "_runtime/_extension.pyi")
    }
    exported = {
        alias.asname or alias.name
        for node in trees["_api.py"].body
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }
    classes: list[ast.stmt] = [
        node
        for name in ("_tensor.py", "_runtime/_extension.pyi")
        for node in trees[name].body
        if isinstance(node, ast.ClassDef)
    ]
    modules = {path.stem for path in package.iterdir() if path.stem != "__pycache__"}
    # A module that imports the stub of its operators is there to receive them.
    for path in (*package.glob("[!_]*.py"), *package.glob("[!_]*/[!_]*.py")):
        parts = path.relative_to(package).with_suffix("").parts
        if f"_generated.module_{'__'.join(parts)} import" in path.read_text("utf-8"):
            modules.discard(parts[0])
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


def _has_dependencies(directory: Path) -> bool:
    """Whether installing the pack may bring modules that are not here yet."""
    project = tomllib.loads((directory / "pyproject.toml").read_text("utf-8-sig")).get("project")
    if not isinstance(project, dict):
        return True  # setup.py can list them
    if project.get("optional-dependencies") or "dependencies" in str(project.get("dynamic")):
        return True
    return any("pyops" not in str(name) for name in project.get("dependencies") or ())


def _references(pack: Pack, package: Path, scope: OperatorScope) -> References:
    if pack.builtin is None:
        return References(None, {"pyops": package}, False, scope)
    if (own := package_of(pack.directory)) is None:
        return References(pack.directory, {"pyops": package}, False, scope)
    packages = {own.name: pack.directory / own, "pyops": package}
    return References(pack.directory / own, packages, _has_dependencies(pack.directory), scope)


def c_prefix(pack: Pack) -> str:
    """What the names of the pack's C functions start with."""
    if pack.builtin is None:
        return "pyops"
    name = (package_of(pack.directory) or pack.directory).name[:64]
    name = re.sub(r"\W", "_", name, flags=re.ASCII)
    return name if name[:1].isalpha() and name != "pyops" else f"pack_{name}"


def _check(draft: Draft, package: Path, with_c: bool, work: Path | None, report: Report) -> Checked:
    pack, taken = draft.pack, _taken_names(package)
    sound = tuple(operator for operator in pack.operators if operator not in draft.flawed)
    bindings = plan_bindings(replace(pack, operators=sound), taken, report)
    _refuse_hidden_modules(pack, bindings, report)
    doubtful = draft.doubtful.union(f"{name}_" for name in draft.doubtful)
    scope = OperatorScope(pack, taken.functions, doubtful)
    references = _references(pack, package, scope)
    for operator in pack.operators:
        report.attempt(references.check, operator)
    pack, skipped = triage(draft, Inspector(pack, scope, doubtful, report), report)
    return _generate(pack, bindings, skipped, with_c, work, report)


def _generate(
    pack: Pack,
    bindings: list[Binding],
    skipped: Collection[Operator],
    with_c: bool,
    work: Path | None,
    report: Report,
) -> Checked:
    prefix = c_prefix(pack)
    cache = OperatorCache(work / "emitted", pack, prefix) if work else None
    by_operator = emit_all(pack, skipped, prefix if with_c else None, cache, report)
    report.raise_if_any()
    emitted = [part for parts in by_operator.values() for part in parts]
    operators = [(each.origin, each.python) for each in emitted]
    has_pipelines = any(each.has_pipelines for each in emitted)
    module = python_module.module_source(pack, operators, bindings, has_pipelines)
    python_files = {"operators.py": module, **stubs.stub_sources(bindings, pack.builtin is None)}
    if pack.builtin:
        python_files["__init__.py"] = render("pack_init.py")
    programs = {symbol: text for each in emitted for symbol, text in each.cuda.items()}
    stages = {name: text for each in emitted for name, text in each.stages.items()}
    c_files = {each.key: each.c for each in emitted if each.c}
    c_files |= c_rules.rule_files(
        (operator.position.path_in_pack, rule)
        for operator, parts in by_operator.items()
        for part in parts
        for rule in part.rules
    )
    parts = [each.functions for each in emitted if each.functions]
    functions = c_functions.library_functions(prefix, parts) if with_c else None
    return Checked(pack, python_files, c_files, programs, stages, functions)


@collector_paused()
def check_folder(
    directory: Path,
    builtin: Pack | None,
    package: Path,
    with_c: bool = True,
    work: Path | None = None,
) -> Checked:
    """Reads a pack and checks it, so that the mistakes of both steps are raised together.
    `work` is the folder of its builds, whose code is reused."""
    report = Report()
    return _check(read_draft(directory, builtin, report), package, with_c, work, report)


def package_at(root: Path) -> Path:
    """The folder of the package whose built-in pack is at `root`."""
    return root / "pyops" if (root / "pyops").is_dir() else root.parent


@collector_paused()
def check_against(
    directory: Path, root: Path, with_c: bool = True, work: Path | None = None
) -> Checked:
    """Checks the pack in `directory`, which can call the built-in one at `root`."""
    if (directory / TRACE_FILE).exists():  # no author wrote it, so there is nothing to check
        pack, report = read_trace(directory, read_callees(root)), Report()
        bindings = plan_bindings(pack, Taken(set(), set()), report)
        return _generate(pack, bindings, (), with_c, None, report)
    return check_folder(directory, read_callees(root), package_at(root), with_c, work)
