"""What the checks need to know about each kind of operator."""

from __future__ import annotations

from dataclasses import dataclass

from pyops.testing._declarations import model


@dataclass(frozen=True)
class Traits:
    formula: bool = False  # the interpreter can evaluate it
    elementwise: bool = False  # no result depends on the order of a sum
    rows: bool = False  # it runs along the dimensions that `dim` selects
    folds: bool = False  # it merges states with `combine`
    indexed: bool = False  # `shapes` names its sizes, and its body subscripts its tensors
    python: bool = False  # it has no kernel of its own, so what it raises may be an accident
    view: bool = False
    native: bool = False

    @property
    def composite(self) -> bool:
        return self.python and not self.view


_TRAITS: dict[type, Traits] = {
    model.Pointwise: Traits(formula=True, elementwise=True),
    model.Reduction: Traits(formula=True, rows=True, folds=True),
    model.Scan: Traits(formula=True, rows=True, folds=True),
    model.Rowwise: Traits(formula=True, rows=True),
    model.Indexed: Traits(formula=True, indexed=True),
    model.View: Traits(python=True, view=True),
    model.Composite: Traits(python=True),
    model.Native: Traits(native=True),
}


def traits(operator: model.Operator) -> Traits:
    return _TRAITS[type(operator.body)]


def indexed_body(operator: model.Operator) -> model.Indexed:
    assert isinstance(operator.body, model.Indexed)
    return operator.body
