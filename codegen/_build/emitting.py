"""Plans each operator of a pack and emits its code, unless an earlier build has done so."""

from __future__ import annotations

import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from .._diagnostics import BuildError, Report
from .._emit import c_functions, c_kernels, c_rules, cuda_programs
from .._emit.python_operators import implementation_source
from .._emit.rendering import origin
from .._front.model import Operator, Pack
from .._plan.planner import plan_operator, plan_pack
from .._plan.plans import Plan
from .cores import on_every_core
from .operator_cache import OperatorCache, WatchedPack


class Emitted(NamedTuple):
    """One operator's code, or that of a helper which its gradient needs."""

    key: str
    origin: str
    python: list[str]
    c: str
    rules: list[str]  # the C of each
    cuda: dict[str, str]  # the programs of each kernel, as JSON
    stages: dict[str, str]
    has_pipelines: bool
    functions: c_functions.Functions | None


def _emit(pack: Pack, part: Plan, c_prefix: str | None, is_helper: bool) -> Emitted:
    operator, kernels = part.operator, part.kernels if c_prefix else []
    python = implementation_source(pack, part)
    c = c_kernels.operator_source(part) if kernels else ""
    rules = [*c_rules.rules_of(operator).values()] if c_prefix else []
    programs = {kernel.symbol: cuda_programs.programs_of(kernel) for kernel in kernels}
    cuda = {symbol: json.dumps(each) for symbol, each in programs.items() if each}
    stages = c_kernels.pipeline_sources(operator, kernels)
    has_pipelines, functions = any(kernel.is_pipeline for kernel in part.kernels), None
    if c_prefix and not is_helper and operator.formula_codes:
        functions = c_functions.operator_functions(c_prefix, part)
    code = (python, c, rules, cuda, stages, has_pipelines, functions)
    return Emitted(operator.key, origin(operator), *code)


def _restored(fields: list[Any], operator: Operator) -> Emitted:
    """From JSON, and with the line that the entry is on now."""
    part = Emitted(*fields)
    now = f"{part.origin.partition(',')[0]},{origin(operator).partition(',')[2]}"
    return part._replace(
        origin=now,
        c=part.c.replace(part.origin, now, 1),
        stages={name: text.replace(part.origin, now, 1) for name, text in part.stages.items()},
        functions=part.functions and c_functions.Functions(*part.functions),
    )


def emit_all(
    pack: Pack,
    skipped: Collection[Operator],
    c_prefix: str | None,
    cache: OperatorCache | None,
    report: Report,
) -> dict[Operator, list[Emitted]]:
    """In the pack's order. With no prefix for the C functions, only Python is emitted."""

    def emit_share(share: Sequence[Operator]) -> dict[str, list[Emitted]]:
        """Stops at a mistake, which one process then reports along with all the others."""
        emitted, watched = {}, WatchedPack(pack.directory, pack.operators, pack.builtin)
        with suppress(BuildError):
            for operator in share:
                watched.looked_up.clear()
                plan = plan_operator(watched, operator)
                parts = [_emit(watched, p, c_prefix, p is not plan) for p in (*plan.helpers, plan)]
                emitted[operator.key] = parts
                if cache and c_prefix:
                    cache.store(operator, watched.looked_up, parts)
        return emitted

    done: dict[str, list[Emitted]] = {}
    if not report.failures:
        for operator in pack.operators:
            if cache and (stored := cache.load(operator)):
                done[operator.key] = [_restored(fields, operator) for fields in stored]
        rest = [operator for operator in pack.operators if operator.key not in done]
        for share in on_every_core(emit_share, rest) or [emit_share(rest)]:
            done |= share
    if len(done) < len(pack.operators):
        finished = [operator for operator in pack.operators if operator.key in done]
        for plan in plan_pack(pack, report, [*skipped, *finished]):
            parts = done[plan.operator.key] = []
            for part in (*plan.helpers, plan):
                with report.collecting():
                    parts.append(_emit(pack, part, c_prefix, part is not plan))
    elif cache and c_prefix:
        cache.remove_unused()
    return {operator: done.get(operator.key, []) for operator in pack.operators}
