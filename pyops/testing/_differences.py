"""Compares a function's gradients with finite differences.

No one step suits every function, so a gradient is confirmed if any step agrees with it. It is
refuted only if the differences from the left and from the right both converge, to one value, and
the gradient is not that value. So a kink, a jump or rounding noise refutes nothing.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pyops.testing._arrays import Array, Values, epsilon
from pyops.testing._declarations import Kind
from pyops.testing._gradients import Function

# Of fourth order, as the weights of f(x + k * h) - f(x).
_CENTRAL = {1: 2 / 3, -1: -2 / 3, 2: -1 / 12, -2: 1 / 12}
_RIGHT = {1: 4.0, 2: -3.0, 3: 4 / 3, 4: -1 / 4}
_LEFT = {-k: -weight for k, weight in _RIGHT.items()}
_STEPS = 7


class Direction(NamedTuple):
    variable: str
    values: Values
    only: tuple[int, ...] | None = None  # the only element that moves


@dataclass(frozen=True)
class Mismatch:
    direction: Direction
    mode: str  # how the gradient was computed
    element: tuple[int, ...]  # of an elementwise function
    claimed: float  # both are slopes along the direction, for a step of length one
    measured: float


@dataclass(frozen=True)
class Verdict:
    confirmed: int
    undecided: int
    mismatch: Mismatch | None


class _Limit(NamedTuple):
    """What one stencil converges to."""

    value: Values
    error: Values


class Comparison:
    def __init__(self, function: Function, at_branch_points: bool = False) -> None:
        self._function, self.at_branch_points = function, at_branch_points
        self._outputs = function.values(function.point)
        self.grads = function.grads(self._outputs)
        variables = [function.point[key] for key in function.variables]
        self._epsilon = max(epsilon(array.dtype) for array in (*variables, *self._outputs))
        self._relative = self._epsilon ** (1 / 3)
        # At a branch point, the steps must span a branch as narrow as `abs(x) < 1e-8`.
        shortest = self._epsilon ** (0.36 if at_branch_points else 0.45)
        self._steps = np.geomspace(2 * self._epsilon**0.2, shortest, _STEPS)
        self._finite = [np.isfinite(output.values) for output in self._outputs]
        self._mass = self._total([np.abs(output.wide) for output in self._outputs], np.abs)
        self._changes: dict[tuple[int, float], Values] = {}

    def _sum(self, values: Values) -> Values:
        return np.asarray(values if self._function.elementwise else values.sum())

    def _total(self, values: Sequence[Values], weigh: np.ufunc = np.conjugate) -> Values:
        terms = zip(self.grads, values, self._finite, strict=True)
        return np.asarray(
            sum(self._sum(np.where(ok, (weigh(w.wide) * v).real, 0)) for w, v, ok in terms)
        )

    def _scale(self, variable: str) -> Values:
        magnitudes = np.abs(self._function.point[variable].wide)
        return np.where(magnitudes > (1 if self.at_branch_points else 0), magnitudes, 1.0)

    def directions(self, rng: np.random.Generator, one_by_one: bool = False) -> Iterator[Direction]:
        for variable in self._function.variables:
            array, scale = self._function.point[variable], self._scale(variable)
            for unit in (1, 1j) if array.dtype.kind is Kind.COMPLEX else (1,):
                if self._function.elementwise:
                    yield Direction(variable, unit * scale)
                elif one_by_one:
                    for index in np.ndindex(array.shape):
                        chosen = np.zeros(array.shape)
                        chosen[index] = 1
                        yield Direction(variable, unit * scale * chosen, index)
                else:
                    lengths = rng.uniform(0.5, 1, array.shape) * rng.choice([-1, 1], array.shape)
                    yield Direction(variable, unit * scale * lengths)

    def _change(self, direction: Direction, distance: float) -> Values:
        key = (id(direction), distance)
        if key not in self._changes:
            point = self._function.point
            array = point[direction.variable]
            moved = {
                **point,
                direction.variable: array.holding(array.wide + distance * direction.values),
            }
            try:
                outputs = zip(self._function.values(moved), self._outputs, strict=True)
                self._changes[key] = self._total([a.wide - b.wide for a, b in outputs])
            except Exception:  # the step left the operator's domain
                self._changes[key] = np.full(self._mass.shape, np.nan)
        return self._changes[key]

    def _slope(self, direction: Direction, stencil: Mapping[int, float], step: float) -> Values:
        changes = (weight * self._change(direction, k * step) for k, weight in stencil.items())
        return np.asarray(sum(changes) / step)

    @cached_property
    def _result_noise(self) -> Values:
        known = self._function.noise()
        return self._total(known, np.abs) if known else np.zeros(self._mass.shape)

    def _limit(self, direction: Direction, stencil: Mapping[int, float]) -> _Limit:
        slopes = np.array([self._slope(direction, stencil, step) for step in self._steps])
        gaps = np.abs(np.diff(slopes, axis=0))
        noise = np.multiply.outer(2 / self._steps[1:-1], self._result_noise)
        errors = np.nan_to_num(np.maximum(gaps[:-1], gaps[1:]) + noise, nan=np.inf, posinf=np.inf)
        # Rounding makes any function flat at a short enough step.
        errors = np.where((slopes[1:-1] == 0) & (slopes != 0).any(axis=0), np.inf, errors)
        best = errors.argmin(axis=0)[None]
        return _Limit(*(np.take_along_axis(each, best, 0)[0] for each in (slopes[1:-1], errors)))

    def _tolerance(self, slope: Values) -> Values:
        floor = self._epsilon**0.6 * self._mass + self._epsilon**0.75
        return np.asarray(self._relative * np.abs(slope) + floor)

    def _smooth_slope(self, direction: Direction) -> _Limit:
        """Its error is infinite where the two sides do not converge to one value."""
        left, right = self._limit(direction, _LEFT), self._limit(direction, _RIGHT)
        value, error = (left.value + right.value) / 2, left.error + right.error
        tolerance = self._tolerance(value)
        converged = error <= self._relative**0.5 * np.abs(value) + tolerance
        smooth = converged & (np.abs(left.value - right.value) <= tolerance + 4 * error)
        return _Limit(value, np.where(smooth, error, np.inf))

    def _along(self, gradients: Mapping[str, Array], direction: Direction) -> Values:
        products = (np.conjugate(gradients[direction.variable].wide) * direction.values).real
        return self._sum(np.where(direction.values == 0, 0, products))

    def _gradient_noise(self, direction: Direction, claimed: Values) -> Values:
        """How much the gradient's own rounding errors move it, which shows a few ULP away."""
        if self.at_branch_points:
            return np.zeros(())  # a few ULP away is the other branch
        function, rng = self._function, np.random.default_rng(0)
        spread = np.zeros(claimed.shape)
        for _ in range(6):
            moved = {
                key: array.holding(
                    array.wide * (1 + 8 * self._epsilon * rng.uniform(-1, 1, array.shape))
                )
                for key, array in function.point.items()
                if key in function.variables
            }
            gradients = function.gradients(
                {**function.point, **moved}, self.grads, function.variables
            )
            spread = np.fmax(spread, np.abs(self._along(gradients, direction) - claimed))
        return spread

    def modes(self, every_mode: bool) -> dict[str, dict[str, Array]]:
        """The gradients from each path through autograd, as each runs its own generated code."""
        function = self._function
        point, variables = function.point, function.variables
        modes = {"": function.gradients(point, self.grads, variables)}
        if every_mode:
            modes["with create_graph=True"] = function.gradients(point, self.grads, variables, True)
            if len(variables) > 1:
                alone = (function.gradients(point, self.grads, [key]) for key in variables)
                modes["when it alone requires grad"] = {
                    k: g for one in alone for k, g in one.items()
                }
        return modes

    def _everywhere_finite(self) -> Values:
        finite = [mask if self._function.elementwise else mask.all() for mask in self._finite]
        return np.asarray(np.logical_and.reduce(finite))

    def _unconfirmed(self, direction: Direction, claimed: Values) -> Values:
        """By mode, and for an elementwise function by element."""
        pending = np.broadcast_to(self._everywhere_finite() | np.isfinite(claimed), claimed.shape)
        if self._function.elementwise:
            pending = pending & self._everywhere_finite()
        for step in self._steps:
            if pending.any():
                slope = self._slope(direction, _CENTRAL, step)
                pending = pending & ~(np.abs(claimed - slope) <= self._tolerance(slope))
        return pending

    def judge(
        self, directions: Sequence[Direction], modes: Mapping[str, Mapping[str, Array]]
    ) -> Verdict:
        confirmed = undecided = 0
        self._changes.clear()
        for direction in directions:
            claimed = np.array([self._along(gradients, direction) for gradients in modes.values()])
            pending = self._unconfirmed(direction, claimed)
            compared = (
                self._everywhere_finite()
                if self._function.elementwise
                else np.isfinite(claimed[0]) & any(m.any() for m in self._finite)
            )
            confirmed += int((compared & ~pending.any(axis=0)).sum())
            undecided += int((~compared | pending.any(axis=0)).sum())
            if not pending.any():
                continue
            limit = self._smooth_slope(direction)
            allowed = self._tolerance(limit.value) + 8 * limit.error
            wrong = pending & np.isfinite(allowed) & ~(np.abs(claimed - limit.value) <= allowed)
            if wrong.any():
                allowed = allowed + 8 * self._gradient_noise(direction, claimed[0])
                wrong &= ~(np.abs(claimed - limit.value) <= allowed)
            if wrong.any() and self.at_branch_points:
                # A kink in any variable leaves the gradient a matter of convention.
                for other in directions:
                    wrong &= np.isfinite(self._smooth_slope(other).error)
            if wrong.any():
                mode, *rest = map(int, np.argwhere(wrong)[0])
                element = tuple(rest)
                moved = direction.only if direction.only is not None else element
                length = np.abs(direction.values[moved]).max()
                slopes = claimed[mode][element] / length, limit.value[element] / length
                mismatch = Mismatch(direction, list(modes)[mode], element, *map(float, slopes))
                return Verdict(confirmed, undecided, mismatch)
        return Verdict(confirmed, undecided, None)
