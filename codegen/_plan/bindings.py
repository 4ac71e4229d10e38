"""Plans the Python names that a pack defines, and refuses those that clash."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Literal

from .._diagnostics import Position, Report, SourceError
from .._front import symbols
from .._front.model import Operator, Pack

Form = Literal["call", "inplace", "property", "operator", "reflected", "augmented"]
METHODS = "Tensor"  # the owner of methods; any other owner is a module, and "" the top level


@dataclass(frozen=True)
class Binding:
    owner: str
    name: str
    form: Form
    overloads: list[Operator] = field(default_factory=list)


@dataclass(frozen=True)
class Taken:
    """Names that pyops defines by hand."""

    functions: Collection[str] = ()
    methods: Collection[str] = ()


def _claims(operator: Operator) -> Iterator[tuple[str, str, Form, Position]]:
    variants = operator.variants
    owners = [
        owner
        for owner, variant in ((operator.module, "function"), (METHODS, "method"))
        if variant in variants
    ]
    positions = (operator.position, *(alias.position for alias in operator.aliases))
    for name, position in zip(operator.names, positions, strict=True):
        for owner in owners:
            yield owner, name, "call", position
        if "inplace" in variants:
            for owner in owners or [operator.module]:
                yield owner, f"{name}_", "inplace", position
        if "property" in variants:
            yield METHODS, name, "property", position
    for alias in operator.module_aliases:
        module, _, name = alias.value.rpartition(".")
        yield module, name, "call", alias.position
    if operator.symbol:
        operands = sum(parameter.required for parameter in operator.parameters)
        stem = symbols.method_stem(operator.symbol, operands)
        yield METHODS, f"__{stem}__", "operator", operator.position
        if operands == 2 and operator.symbol in symbols.ARITHMETIC:
            yield METHODS, f"__r{stem}__", "reflected", operator.position
            if "inplace" in variants:
                yield METHODS, f"__i{stem}__", "augmented", operator.position


def _modules(operator: Operator) -> list[str]:
    return [operator.module, *(alias.value.rpartition(".")[0] for alias in operator.module_aliases)]


def callables(pack: Pack) -> dict[tuple[str, str], Binding]:
    """By owner and name, whether or not they clash."""
    bindings: dict[tuple[str, str], Binding] = {}
    for operator in pack.operators:
        for owner, name, form, _ in _claims(operator):
            bindings.setdefault((owner, name), Binding(owner, name, form)).overloads.append(
                operator
            )
    return bindings


def weakest_first(bindings: Collection[Binding]) -> list[Binding]:
    """A bare name means a function of the top level, or else a method, or else a function of the
    module whose first entry comes first."""
    homes = [binding.overloads[0].module for binding in bindings]
    owners = list(dict.fromkeys(["", METHODS, *homes, *(binding.owner for binding in bindings)]))
    return sorted(bindings, key=lambda binding: -owners.index(binding.owner))


def plan_bindings(pack: Pack, taken: Taken, report: Report) -> list[Binding]:
    methods = set(taken.methods)
    if pack.builtin:
        methods |= {name for owner, name in callables(pack.builtin) if owner == METHODS}
    functions = () if pack.builtin else taken.functions
    paths = [module.split(".") for operator in pack.operators for module in _modules(operator)]
    modules = {(".".join(path[:k]), part) for path in paths for k, part in enumerate(path)}
    bindings: dict[tuple[str, str], Binding] = {}
    for operator in pack.operators:
        with report.collecting():
            for top in (module.split(".")[0] for module in _modules(operator)):
                if top in functions or top == METHODS:
                    raise SourceError(
                        operator.position,
                        f"`pyops.{top}` already exists, so it cannot be a module of operators; "
                        "choose another name",
                    )
            for owner, name, form, position in _claims(operator):
                if name in {METHODS: methods, "": functions}.get(owner, ()):
                    raise SourceError(
                        position, f"`{owner or 'pyops'}.{name}` already exists; choose another name"
                    )
                if (owner, name) in modules:
                    path = f"{owner}.{name}".lstrip(".")
                    raise SourceError(position, f"`{path}` is also a module; choose another name")
                binding = bindings.setdefault((owner, name), Binding(owner, name, form))
                for other in binding.overloads:
                    special = form in ("operator", "reflected", "augmented")
                    if (
                        binding.form != form
                        or other is operator
                        or form == "property"
                        or (other.name != operator.name and not special)
                        or other.module != operator.module
                    ):
                        raise SourceError(
                            position,
                            f"`{name}` is already defined by `{other.schema.full_name}` on "
                            f"{other.position.seen_from(position)}; choose another name",
                        )
                binding.overloads.append(operator)
    return list(bindings.values())
