"""The sizes that an indexed operator's `shapes` names, and the shapes that they give."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from pyops.testing._arrays import Shape
from pyops.testing._declarations import model
from pyops.testing._kinds import indexed_body
from pyops.testing._samples import Sample
from pyops.testing._shapes import Form

# Distinct sizes show up a confusion of axes. The later rows are for entries that need one size
# to exceed another, to be even, or to be larger than a window.
_USUAL = (
    (5, 4, 3, 2, 3, 2),
    (3, 4, 5, 6, 2, 3),
    (4,),
    (2,),
    (8, 4, 2, 2),
    (2, 4, 8, 8),
    (9,),
    (16,),
)
_FEW_STEPS = 4


def _size(syntax: ast.expr, names: Mapping[str, Any]) -> int:
    """-1 if it has no value, as after a division by zero."""
    try:
        size = eval(ast.unparse(syntax), dict(names))
    except (ArithmeticError, IndexError, NameError, TypeError):
        return -1
    return int(size) if isinstance(size, int) else -1


def size_arguments(operator: model.Operator) -> list[tuple[model.Parameter, int | None]]:
    """The `int` arguments and the items of lists that are an axis by themselves.

    One that has a `domain` is left out, since that decides its values.
    """
    shapes = indexed_body(operator).shapes
    found: list[tuple[model.Parameter | None, int | None]] = []
    for size in itertools.chain(*shapes.inputs.values(), *shapes.outputs):
        match size:
            case ast.Name(id=name):
                found.append((operator.parameter(name), None))
            case ast.Subscript(value=ast.Name(id=name), slice=ast.Constant(value=int(item))):
                found.append((operator.parameter(name), item))
    return [
        (parameter, item)
        for parameter, item in dict.fromkeys(found)
        if parameter and parameter.kinds != ("bool",)
        if parameter.name not in operator.hints.domains
    ]


class Sizes:
    """The value of each name in `shapes`, for one call. A size that is impossible is negative."""

    def __init__(
        self, operator: model.Operator, named: Mapping[str, int], options: Mapping[str, Any]
    ) -> None:
        self._operator, self._shapes = operator, indexed_body(operator).shapes
        self.named, self.options = dict(named), dict(options)

    @staticmethod
    def of_sample(operator: model.Operator, sample: Sample) -> Sizes:
        sizes, declared = Sizes(operator, {}, sample.options), indexed_body(operator).shapes
        shapes = sample.shapes
        for each in declared.names:
            rank, shape = len(declared.inputs[each.tensor.name]), shapes.get(each.tensor.name, ())
            if len(shape) >= rank:  # and so the tensor is given
                length = {each.LENGTH: shape[each.axis - rank]}
                sizes.named[each.name] = _size(each.solution, sizes._scope() | length)
        return sizes

    def _scope(self) -> dict[str, Any]:
        given = (p for p in self._operator.parameters if p.name in self.options)
        return {p.variable: self.options[p.name] for p in given} | self.named

    def _shape(self, axes: Iterable[ast.expr]) -> Shape:
        return tuple(_size(axis, self._scope()) for axis in axes)

    def trailing(self, tensor: str) -> Shape:
        return self._shape(self._shapes.inputs[tensor])

    def leading(self, tensor: str, shape: Shape) -> Shape:
        return shape[: max(len(shape) - len(self._shapes.inputs[tensor]), 0)]

    @property
    def outputs(self) -> list[Shape]:
        return list(map(self._shape, self._shapes.outputs))

    def steps(self, statements: Sequence[ast.stmt]) -> int:
        """About how many statements run. A loop whose length the sizes do not tell counts a few."""
        total = 0
        for statement in statements:
            if isinstance(statement, ast.For):
                bounds = getattr(statement.iter, "args", [statement.iter])
                length = _size(bounds[min(len(bounds), 2) - 1], self._scope())
                total += (length if length >= 0 else _FEW_STEPS) * self.steps(statement.body)
            elif isinstance(statement, ast.If):
                total += self.steps([*statement.body, *statement.orelse])
            total += 1
        return total

    def with_size(self, name: str, size: int) -> Sizes:
        return Sizes(self._operator, {**self.named, name: size}, self.options)


class NamedAxes:
    """Reads an overall shape as some leading axes, and then a value for each free size.

    A shape that is too short for that has its sizes repeated.
    """

    def __init__(self, operator: model.Operator, options: Mapping[str, Any]) -> None:
        self._operator, self._options = operator, options
        self._names = [each.name for each in indexed_body(operator).shapes.names]
        self._arguments = size_arguments(operator)
        self.rank = len(self._names) + len(self._arguments)

    def leading(self, shape: Shape) -> Shape:
        return shape[: max(len(shape) - self.rank, 0)]

    def sizes(self, shape: Shape) -> Sizes:
        values = itertools.cycle(shape[len(self.leading(shape)) :] or (1,))
        named, options = {name: next(values) for name in self._names}, dict(self._options)
        for (parameter, item), size in zip(self._arguments, values, strict=False):
            given = options[parameter.name]
            if item is None:
                options[parameter.name] = size
            elif isinstance(given, tuple) and item < len(given):
                options[parameter.name] = (*given[:item], size, *given[item + 1 :])
        return Sizes(self._operator, named, options)

    def steps(self, shape: Shape) -> int:
        sizes = self.sizes(shape)
        return max(sizes.steps(code.statements) for code in self._operator.formula_codes)

    def _shape_of(self, tensor: str, leading: Form, shape: Shape) -> Shape:
        return (*leading(self.leading(shape)), *self.sizes(shape).trailing(tensor))

    def forms(self, tensors: Sequence[str], leading: Form = tuple) -> dict[str, Form]:
        """`leading` gives their own leading axes from those of the call."""
        return {tensor: partial(self._shape_of, tensor, leading) for tensor in tensors}

    def repeating(self, sizes: Sequence[int]) -> Shape:
        return tuple(itertools.islice(itertools.cycle(sizes), self.rank))

    def usual_shapes(self) -> Iterator[Shape]:
        """Those that give no empty output come first."""
        shapes = dict.fromkeys((2, *self.repeating(sizes)) for sizes in _USUAL)

        def is_empty(shape: Shape) -> bool:
            return any(size < 1 for output in self.sizes(shape).outputs for size in output)

        yield from sorted(shapes, key=is_empty)

    def each_in_turn(self, shape: Shape, size: int) -> list[Shape]:
        """Without leading axes, and with that value for one of the sizes."""
        own = shape[len(self.leading(shape)) :]
        return [(*own[:axis], size, *own[axis + 1 :]) for axis in range(self.rank)]
