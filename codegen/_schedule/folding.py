"""The schedule of one fold that reads its terms as it goes, so that no row is ever stored."""

from __future__ import annotations

from dataclasses import dataclass

from .._ir import graph
from .._ir.folds import Fold, state_inputs
from .._ir.graph import Node
from .._ir.programs import Dims, Program
from .._ir.reductions import INDEX, Reducer

# Four 512-bit registers of independent partial results hide the latency of an addition. Every
# instruction set gets as many lanes, so that all round a sum alike.
_LANE_BYTES = 256
FEWEST_LANES = 16  # fewer elements than this are reduced one by one


@dataclass(frozen=True)
class Folding:
    steps: Reducer
    lanes: int  # how many partial results the CPU keeps; 0 if it must take the terms in order
    ordered: bool  # whether the runtime must keep the order of the dimensions
    dims: Dims | None  # None within a pass over a row

    @property
    def outputs(self) -> tuple[Node, ...]:
        return self.steps.outputs

    @property
    def roots(self) -> tuple[Node, ...]:
        return self.steps.identity + self.steps.map + self.steps.combine + self.steps.outputs


def _folding(
    fold: Fold, terms: tuple[Node, ...], outputs: tuple[Node, ...], dims: Dims | None
) -> Folding:
    widest = max(term.dtype.size for term in terms)
    return Folding(
        Reducer(fold.identity, terms, fold.combine, outputs, fold.commutative),
        lanes=_LANE_BYTES // min(max(widest, 4), 8) if fold.commutative else 0,
        ordered=not fold.commutative or INDEX.detail in graph.input_names(terms),
        dims=dims,
    )


def folding(program: Program) -> Folding:
    state = program.state
    totals = dict(zip(state, state_inputs("acc", state), strict=True))
    finish = graph.substitute(program.values, totals)
    return _folding(state[0].detail, state[0].args[: len(state)], finish, program.dims)


def folding_of_stored(fold: Fold) -> Folding:
    """For terms that a pass has stored, each part of the state in an array of its own."""
    return _folding(fold, state_inputs("state", fold.combine), (), None)
