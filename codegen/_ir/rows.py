"""Row-wise formulas, which may also call reductions and other row-wise operators."""

from __future__ import annotations

from .._dtypes import BOOL
from .._front.model import Operator, Parameter, Reduction, Rowwise
from . import algebra, graph
from .algebra import TypingError
from .calls import Callee, Elaborator
from .evaluate import Scope, TextArgument, Value
from .folds import Fold, row_sum, state_inputs
from .graph import Node, Type
from .reductions import POSITION_NAMES, Reducer, ReductionTyper

# The value of `dim` in a row-wise formula: it can be passed on, and nothing else.
ROW = TextArgument("<row>")


class RowElaborator(Elaborator):
    along_rows = True

    def body(self, operator: Operator, scope: Scope, common: Type) -> tuple[Node, ...]:
        if isinstance(operator.body, Rowwise):
            scope = {**POSITION_NAMES, **scope}
        if not isinstance(operator.body, Reduction):
            return super().body(operator, scope, common)
        reducer = ReductionTyper(operator, self, common.dtype, scope).reducer()
        totals = dict(zip(state_inputs("acc", reducer.map), self._folds(reducer), strict=True))
        return graph.substitute(reducer.outputs, totals)

    def _folds(self, reducer: Reducer) -> list[Node]:
        if all(reducer.sums):
            return list(map(row_sum, reducer.map))
        identity, combine = self.lower(reducer.identity), self.lower(reducer.combine)
        scalars = graph.scalar_inputs(identity + combine)
        return [
            graph.make(
                "fold",
                state.type,
                (*reducer.map, *scalars),
                Fold(identity, combine, reducer.commutative, k),
            )
            for k, state in enumerate(reducer.map)
        ]

    def _common_type(self, operator: Operator, given: dict[str, Value]) -> Type:
        common = super()._common_type(operator, given)
        if not (
            common.weak and common.dtype.inexact and isinstance(operator.body, Reduction | Rowwise)
        ):
            return common
        # A row of Python numbers has the precision of the row that it stands in.
        return algebra.raise_kind(Type(BOOL), common.dtype.kind, self.default_float)

    def _convert(
        self, operator: Operator, parameter: Parameter, value: Value, common: Type
    ) -> Value:
        if parameter.per_row and isinstance(value, Node) and value.varies:
            raise TypingError(
                f"`{parameter.name}` of `{operator.name}` must have one value a row; if you pass "
                "an argument, list that under `per_row`"
            )
        if not isinstance(operator.body, Reduction | Rowwise) or parameter.name not in (
            "dim",
            "keepdim",
        ):
            return super()._convert(operator, parameter, value, common)
        if parameter.name == "keepdim":
            return None
        if value is not ROW:
            raise TypingError(f"`{operator.name}` runs along the row here, so leave out its `dim`")
        return ROW

    def defaults(self, operator: Operator) -> dict[str, Value]:
        if not isinstance(operator.body, Reduction | Rowwise):
            return {}
        if not operator.parameter("dim"):
            raise TypingError(f"`{operator.name}` has no `dim`, so it cannot run along this row")
        return {"dim": ROW}

    def _call_nodes(
        self, callee: Callee, args: tuple[Node, ...], results: tuple[Node, ...]
    ) -> tuple[Node, ...]:
        """Only a sum can be differentiated, or rendered as Python, without its operator."""
        operator = callee.operator
        if not isinstance(operator.body, Reduction | Rowwise):
            return super()._call_nodes(callee, args, results)
        own = (node for node in graph.walk(results, args) if node.op == "fold" and node not in args)
        if operator.derivative is None and all(node is row_sum(node.args[0]) for node in own):
            return results
        return tuple(
            graph.make(
                "row_call", result.type, args, callee._replace(output=index, varies=result.varies)
            )
            for index, result in enumerate(results)
        )
