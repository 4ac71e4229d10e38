"""Gives an indexed formula the arguments of a call, and collects its outputs."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from pyops.testing._arithmetic import Arithmetic, Number, Type, Varies, elements, held_in, literal
from pyops.testing._arrays import Array, rounded
from pyops.testing._declarations import model
from pyops.testing._evaluation import Evaluation, scalar_argument
from pyops.testing._generators import Reducer
from pyops.testing._interpreter import Scope, Value
from pyops.testing._kinds import indexed_body
from pyops.testing._loops import Loops
from pyops.testing._named_sizes import Sizes
from pyops.testing._samples import Sample
from pyops.testing._tables import Table


class IndexedCall:
    def __init__(
        self, pack: model.Pack, operator: model.Operator, sample: Sample, arithmetic: Arithmetic
    ) -> None:
        self._pack, self._operator, self._arithmetic = pack, operator, arithmetic
        self._given: Mapping[str, Any] = {**sample.options, **sample.tensors}
        shapes = sample.shapes
        self.sizes = Sizes.of_sample(operator, sample)
        self.leading = np.broadcast_shapes(*(self.sizes.leading(*each) for each in shapes.items()))
        self.items = math.prod(self.leading)

    def _converted(self, parameter: model.Parameter, value: Value) -> Value:
        evaluation = Evaluation(self._pack, self._arithmetic, 1, 1)
        return evaluation.converted(parameter, value, Type(self._arithmetic.common))

    def by_item(self, name: str) -> Array:
        """A tensor argument, with a row for each item of the leading axes."""
        array = self._given[name]
        trailing = array.shape[len(self.sizes.leading(name, array.shape)) :]
        values = np.broadcast_to(array.values, (*self.leading, *trailing))
        return Array(values.reshape(self.items, math.prod(trailing)), array.dtype)

    def _argument(self, parameter: model.Parameter) -> Value:
        value = self._given[parameter.name]
        if isinstance(value, tuple | list):
            number = int if parameter.kinds[0].startswith("int") else float
            return tuple(literal(number(item), Varies.BY_CALL) for item in value)
        if not isinstance(value, Array):
            return self._converted(parameter, scalar_argument(parameter, value))
        # A table's elements are widened as they are read, so that a large one costs little.
        held = self._converted(parameter, elements(np.zeros((0, 0)), value.dtype)).type
        values = self.by_item(parameter.name).values.reshape(1, -1)
        if held.dtype is not value.dtype.compute:
            values = rounded(values, held.dtype)
        return Table(values, self.sizes.trailing(parameter.name), held)

    def run(self, interpreter: type[Loops] = Loops) -> Loops:
        operator = self._operator
        scope: Scope = {name: literal(n, Varies.BY_CALL) for name, n in self.sizes.named.items()}
        scope |= {
            parameter.variable: self._argument(parameter) for parameter in operator.parameters
        }
        for name, shape in zip(operator.result_names, self.sizes.outputs, strict=True):
            scope[name] = Table.full(shape, self.items, literal(False), widens=True)
        loops = interpreter(Reducer(self._pack, operator, self._arithmetic), scope, self.items)
        loops.run(indexed_body(operator).formula.for_dtype(self._arithmetic.common))
        return loops

    def outputs(self, loops: Loops) -> list[Number]:
        """By replica, item and element. One of Python numbers alone takes the common dtype."""
        results = []
        for name in self._operator.result_names:
            table = loops.arrays[name]
            assert isinstance(table, Table)
            held = table.type
            if held.weak:
                held = self._arithmetic.promoted((held, Type(self._arithmetic.common)))
            values = table.values.astype(held_in(table.type.dtype))
            values = values.reshape(len(values), self.items, math.prod(table.shape))
            results.append(
                self._arithmetic.cast(Number(values, table.type, Varies.BY_ELEMENT), held)
            )
        return results
