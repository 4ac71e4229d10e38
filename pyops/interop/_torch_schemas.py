"""An overload as PyTorch's schemas, which have no unions."""

from __future__ import annotations

import itertools
import keyword
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from pyops._calls.overload import Overload
from pyops._calls.parameters import MISSING, Parameter, convert

_KINDS = re.compile(r"Tensor|Scalar|str|ScalarType|(int|float|bool)(\[\d*\])?")


class Inexpressible(Exception):
    """Why PyTorch cannot have an operator."""


def _spelling(value: object) -> str | None:
    """None if PyTorch's parser would not read the value back."""
    if isinstance(value, tuple):
        items = list(map(_spelling, value))
        return None if None in items else f"[{', '.join(map(str, items))}]"
    if isinstance(value, str):
        return f'"{value}"' if re.fullmatch(r"[\w .+-]*", value, re.ASCII) else None
    is_plain = value is None or (isinstance(value, int | float) and math.isfinite(value))
    return repr(value) if is_plain else None


@dataclass(frozen=True)
class Argument:
    parameter: Parameter
    kind: str
    mutable: bool

    @property
    def name(self) -> str:
        return self.parameter.name + "_" * keyword.iskeyword(self.parameter.name)

    @property
    def default(self) -> str | None:
        """Where PyTorch cannot spell a default, None stands for it."""
        default = self.parameter.default
        if default is MISSING:
            return None
        spelled = _spelling(default) if _fits(default, self.kind) else None
        if spelled is None and default is not None and self.parameter.optional:
            return None  # None already has a meaning
        return spelled or "None"

    def declaration(self, position: int) -> str:
        optional = self.parameter.optional or self.default == "None"
        return f"{self.kind}{f'(a{position}!)' * self.mutable}{'?' * optional} {self.name}"


def _fits(value: object, kind: str) -> bool:
    return convert(Parameter("", (kind,), False, False, MISSING), value) is not MISSING


@dataclass(frozen=True)
class Schema:
    overload: Overload
    name: str
    variant: str  # the name of PyTorch's overload
    arguments: tuple[Argument, ...]
    is_seeded: bool = False  # whether a seed comes before the overload's own arguments

    def seeded(self) -> Schema:
        seed = Argument(Parameter("_seed", ("Tensor",), True, False, MISSING), "Tensor", False)
        return replace(
            self, name=f"_{self.name}_seeded", arguments=(seed, *self.arguments), is_seeded=True
        )

    @property
    def full_name(self) -> str:
        return f"{self.name}.{self.variant}".rstrip(".")

    def __str__(self) -> str:
        # PyTorch differentiates no keyword-only tensor.
        keywords = not any(a.parameter.keyword_only and a.kind == "Tensor" for a in self.arguments)
        by_name = [keywords and argument.parameter.keyword_only for argument in self.arguments]
        required = [i for i, a in enumerate(self.arguments) if not (a.default or by_name[i])]
        parts: list[str] = []
        for i, argument in enumerate(self.arguments):
            parts += ["*"] * (by_name[i] and "*" not in parts)
            has_default = argument.default and i > max(required, default=-1)
            parts.append(argument.declaration(i) + f"={argument.default}" * bool(has_default))
        # It also compiles no operator that returns what it changed.
        outputs = 0 if self.overload.mutated else self.overload.outputs
        return f"{self.full_name}({', '.join(parts)}) -> ({', '.join(['Tensor'] * outputs)})"

    def values(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
        """Every argument as pyops takes it. PyTorch leaves out those that equal their default."""
        given = dict(zip((a.name for a in self.arguments), args, strict=False)) | kwargs
        values = []
        for argument in self.arguments:
            parameter, value = argument.parameter, given.get(argument.name)
            if argument.name not in given or (value is None and not parameter.optional):
                value = parameter.default
            elif (converted := convert(parameter, value)) is not MISSING:
                value = converted  # which leaves a symbolic number as it is
            values.append(value)
        return values


def schemas_of(name: str, overload: Overload) -> Iterator[Schema]:
    """One for each choice among the members of its unions."""
    for parameter in overload.parameters:
        if not all(map(_KINDS.fullmatch, parameter.kinds)):
            raise Inexpressible(f"it takes {'|'.join(parameter.kinds)}")
    if not any(parameter.takes_tensors for parameter in overload.parameters):
        raise Inexpressible("it takes no tensor")
    if overload.returns_others:
        raise Inexpressible("it returns something other than tensors")
    if overload.mutated and overload.outputs not in (0, len(overload.mutated)):
        raise Inexpressible("it both changes and returns tensors")
    choices = (sorted(p.kinds, key=lambda kind: kind != "Tensor") for p in overload.parameters)
    for number, kinds in enumerate(itertools.product(*choices)):
        if "Tensor" not in kinds:
            continue
        pairs = list(zip(overload.parameters, kinds, strict=True))
        chosen = [re.sub(r"\[.*", "List", kind) for p, kind in pairs if len(p.kinds) > 1]
        yield Schema(
            overload,
            name,
            "_".join(filter(None, [overload.label, *chosen * bool(number)])),
            tuple(Argument(p, kind, i in overload.mutated) for i, (p, kind) in enumerate(pairs)),
        )
