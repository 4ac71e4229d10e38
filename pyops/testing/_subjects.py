"""An operator under test: its entry in the YAML, and the bindings that were built from it."""

from __future__ import annotations

import importlib
import math
import operator as python_operators
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial, reduce
from importlib.machinery import PathFinder
from types import ModuleType
from typing import Any

import numpy as np

import pyops
from pyops._core._trees import leaves
from pyops._tensor import Tensor
from pyops.testing._arrays import Array, Layout
from pyops.testing._declarations import Check, model, qualified_name
from pyops.testing._samples import Sample, assemble

Arguments = Mapping[str, Any]
Invoke = Callable[[Arguments], Any]


def hint_scope() -> dict[str, Any]:
    """What the Python under an entry's `test` key sees."""
    import scipy

    modules = {"pyops": pyops, "np": np, "scipy": scipy, "math": math}
    return {**modules, "inf": math.inf, "nan": math.nan, "pi": math.pi}


def as_arrays(result: Any) -> list[Array]:
    """The tensors and numbers of a result. Nothing else in it can be compared."""
    found = (
        pyops.from_numpy(np.array(leaf)) if isinstance(leaf, int | float | complex) else leaf
        for leaf in leaves(result)
    )
    return [Array.from_tensor(leaf) for leaf in found if isinstance(leaf, Tensor)]


def with_fixed_seed(invoke: Invoke, arguments: Arguments) -> Any:
    """Makes a random operator repeat itself, and leaves the caller's random numbers alone."""
    generator = pyops.default_generator
    state = dict(vars(generator))
    generator.manual_seed(0)
    try:
        return invoke(arguments)
    finally:
        vars(generator).update(state)


@dataclass(frozen=True, repr=False)
class Subject:
    operator: model.Operator
    pack: model.Pack
    module: ModuleType
    own_package: ModuleType | None  # where the pack's own Python modules are
    # Is told what is about to run, in case that never returns.
    witness: Callable[[Check | Sample], None] = field(default=lambda event: None, compare=False)

    @property
    def __name__(self) -> str:
        """pytest makes a test's id of it."""
        return qualified_name(self.operator)

    def __str__(self) -> str:
        return self.__name__

    def __repr__(self) -> str:
        return f"<operator {self}>"

    def function(self, name: str) -> Callable[..., Any]:
        path = filter(None, (*self.operator.module.split("."), name))
        found: Any = reduce(getattr, path, self.module)
        return found  # type: ignore[no-any-return]

    def imported(self, dotted_name: str) -> Any:
        """As for a composite, the pack's own modules come before any others."""
        first, _, rest = dotted_name.partition(".")
        own = self.own_package
        if first in hint_scope():
            return python_operators.attrgetter(rest)(hint_scope()[first])
        if own and PathFinder.find_spec(first, own.__path__):
            dotted_name = f"{own.__name__}.{dotted_name}"
        module, _, name = dotted_name.rpartition(".")
        return getattr(importlib.import_module(module), name)

    def as_function(self, name: str, **extra: Any) -> Invoke:
        function, parameters = self.function(name), self.operator.parameters
        return lambda arguments: _call(function, parameters, arguments, extra)

    def as_method(self, name: str) -> Invoke:
        receiver = self.operator.receiver
        assert receiver is not None
        others = tuple(p for p in self.operator.parameters if p is not receiver)
        return lambda given: _call(getattr(given[receiver.name], name), others, given, {})

    def as_property(self, name: str) -> Invoke:
        return lambda arguments: getattr(arguments[self.operator.parameters[0].name], name)

    @cached_property
    def _usual_form(self) -> Invoke:
        name, variants, receiver = (
            self.operator.name,
            self.operator.variants,
            self.operator.receiver,
        )
        if "function" in variants:
            return self.as_function(name)
        if "method" in variants:
            return self.as_method(name)
        if "property" in variants:
            return self.as_property(name)
        assert receiver is not None
        in_place = self.as_function(f"{name}_")
        return lambda given: in_place({**given, receiver.name: given[receiver.name].clone()})

    def prepared(self, arguments: Arguments) -> Callable[[], Any]:
        """The call with as little as possible around it, for timing."""
        if "function" not in self.operator.variants:
            return partial(self._usual_form, arguments)
        bind = partial(partial, self.function(self.operator.name))
        call: Callable[[], Any] = _call(bind, self.operator.parameters, arguments, {})
        return call

    def call(self, arguments: Arguments, invoke: Invoke | None = None) -> list[Any]:
        """The results, followed by the arguments that the operator changes."""
        result = with_fixed_seed(invoke or self._usual_form, arguments)
        results = [leaf for leaf in leaves(result) if leaf is not None]
        changed = leaves([arguments[p.name] for p in self.operator.mutated])
        return results + [each for each in changed if all(each is not r for r in results)]

    def arguments(self, sample: Sample, layout: Layout = np.ndarray.copy) -> dict[str, Any]:
        self.witness(sample)
        return assemble(sample.options, sample.to_tensors(layout))

    def run(self, sample: Sample, layout: Layout = np.ndarray.copy) -> list[Array]:
        return as_arrays(self.call(self.arguments(sample, layout)))

    def refusal(self, sample: Sample) -> Exception | None:
        try:
            self.call(self.arguments(sample))
        except Exception as error:
            return error
        return None


def _call(
    function: Callable[..., Any],
    parameters: tuple[model.Parameter, ...],
    arguments: Arguments,
    extra: Arguments,
) -> Any:
    positional = [arguments[p.name] for p in parameters if not p.keyword_only]
    named = {p.variable: arguments[p.name] for p in parameters if p.keyword_only}
    return function(*positional, **named, **extra)
