"""What `explain` shows of a call, and what `strict` refuses in it."""

from __future__ import annotations

import os
import sys
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pyops._fusion.kernels import Kernel
from pyops._fusion.values import MOVES, Value

if TYPE_CHECKING:
    from pyops._fusion.plans import Plan

_LIBRARIES = ("pyops", "torch", "numpy", "scipy", "contextlib")


def name_of(function: Any) -> str:
    owner = getattr(function, "__self__", None)
    name = getattr(function, "__name__", type(function).__name__)
    if name == "__get__":
        return str(owner.__name__)  # type: ignore[union-attr]
    return f"{owner.__name__}.{name}" if name in ("apply", "reduce", "at") and owner else name


def _counted(names: Sequence[str]) -> str:
    return ", ".join(name if n == 1 else f"{name} x {n}" for name, n in Counter(names).items())


def _shapes(values: Sequence[Value]) -> str:
    return _counted([f"{value.dtype._name}{list(value.sizes)}" for value in values])


class Report:
    def __init__(self, name: str, is_strict: bool) -> None:
        self._name, self._is_strict = name, is_strict
        self.lines: list[str] = []

    def site(self) -> str:
        """The innermost line that is the program's own."""
        frame = sys._getframe()
        while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
            frame = frame.f_back
        return f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"

    def require_allowed(self, name: str, reason: str, site: str = "") -> None:
        if self._is_strict:
            place = site or self.site()
            raise RuntimeError(f"fuse({self._name}): `{name}` at {place} cannot be fused: {reason}")

    def add_refusal(self, reason: str) -> None:
        self.require_allowed(self._name, reason)
        self.lines.append(f"library  everything: {reason}")

    def add_cut(self, name: str, reason: str) -> None:
        self.lines.append(f"library  {name} at {self.site()}: {reason}")

    def add_plan(self, plan: Plan, sites: Sequence[str]) -> None:
        for run, operands, results, values, failure in plan.actions:
            working = [value for value in values if value.form not in (*MOVES, "fill")]
            if not working:
                continue
            names = _counted([value.name for value in working])
            own = [sites[k] for k in sorted({value.call for value in working})]
            place = own[0] if own[0] == own[-1] else f"{own[0]} to {own[-1]}"
            if failure:
                self.require_allowed(working[0].name, failure, place)
            note = f" ({failure})" if failure else ""
            kind = run.kind if isinstance(run, Kernel) else "built in"
            self.lines.append(f"kernel   {names} at {place}{note}")
            self.lines.append(f"         {kind}: {_shapes(operands)} -> {_shapes(results)}")
