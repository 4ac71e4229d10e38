"""Compares a function's gradients with finite differences.

No one step suits every function, so a gradient is confirmed if any step agrees with it. It is
refuted only if the differences from the left and from the right both converge, to one value, and
the gradient is not that value. So a kink, a jump or rounding noise refutes nothing.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pyops.testing._arrays import Array, Values, epsilon, numpy_type
from pyops.testing._comparing import jiggled
from pyops.testing._declarations import Kind, dtypes
from pyops.testing._gradients import Function

# Of fourth order, as the weights of f(x + k * h) - f(x).
_CENTRAL = {1: 2 / 3, -1: -2 / 3, 2: -1 / 12, -2: 1 / 12}
_RIGHT = {1: 4.0, 2: -3.0, 3: 4 / 3, 4: -1 / 4}
_LEFT = {-k: -weight for k, weight in _RIGHT.items()}
_STEPS = 7
_STAIR_STEPS = (1024, 16)  # in ULP, to stay on one stair of a fine quantiser


class Scrutiny(Enum):
    USUAL = "any difference counts"
    BRANCH_POINTS = "the point lies on a branch, where the function may have a kink"
    OVERFLOW = "only inf or NaN counts, since rounding may swamp a finite difference"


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
    def __init__(self, function: Function, scrutiny: Scrutiny = Scrutiny.USUAL) -> None:
        self._function, self.scrutiny = function, scrutiny
        self._at_branch_points = scrutiny is Scrutiny.BRANCH_POINTS
        self._outputs = function.values(function.point)
        self.grads = function.grads(self._outputs)
        variables = [function.point[key] for key in function.variables]
        self._epsilon = max(epsilon(array.dtype) for array in (*variables, *self._outputs))
        self._largest = min(float(np.finfo(numpy_type(a.dtype)).max) for a in variables)
        self._relative = self._epsilon ** (1 / 3)
        # At a branch point, the steps must span a branch as narrow as `abs(x) < 1e-8`.
        shortest = self._epsilon ** (0.36 if self._at_branch_points else 0.45)
        self._steps = np.geomspace(2 * self._epsilon**0.2, shortest, _STEPS)
        self._finite = [np.isfinite(output.values) for output in self._outputs]
        self._mass = self._total([np.abs(output.wide) for output in self._outputs], np.abs)
        self._changes: dict[tuple[str, bytes, float], Values] = {}

    def _sum(self, values: Values) -> Values:
        return np.asarray(values if self._function.elementwise else values.sum())

    def _total(self, values: Sequence[Values], weigh: np.ufunc = np.conjugate) -> Values:
        terms = zip(self.grads, values, self._finite, strict=True)
        return np.asarray(
            sum(self._sum(np.where(ok, (weigh(w.wide) * v).real, 0)) for w, v, ok in terms)
        )

    def _scale(self, variable: str) -> Values:
        magnitudes = np.abs(self._function.point[variable].wide)
        return np.where(magnitudes > (1 if self._at_branch_points else 0), magnitudes, 1.0)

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
        key = (direction.variable, direction.values.tobytes(), distance)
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
        function, rng = self._function, np.random.default_rng(0)
        spread = np.zeros(claimed.shape)
        for _ in range(6):
            moved = {key: jiggled(function.point[key], rng, 8) for key in function.variables}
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

    def _measurable(self, claimed: Values) -> Values:
        if self._function.elementwise:
            return np.asarray(np.logical_and.reduce(self._finite))
        # Some finite outputs are enough, unless the others have spoilt the gradient.
        some, every = any(map(np.any, self._finite)), all(map(np.all, self._finite))
        return np.asarray(every | (some & np.isfinite(claimed).all()))

    def _unconfirmed(self, direction: Direction, claimed: Values) -> Values:
        """Like `claimed`, it is by mode, and for an elementwise function by element."""
        pending = np.broadcast_to(self._measurable(claimed), claimed.shape)
        for step in self._steps:
            if pending.any():
                slope = self._slope(direction, _CENTRAL, step)
                pending = pending & ~(np.abs(claimed - slope) <= self._tolerance(slope))
        return pending

    def _differentiable(self, direction: Direction) -> Values:
        """Whether the slope along it is the sum of those along two parts of it."""
        whole = self._smooth_slope(direction)
        if self._function.elementwise:
            return np.isfinite(whole.error)
        shares = np.random.default_rng(1).uniform(0, 1, direction.values.shape)
        parts = (direction._replace(values=direction.values * s) for s in (shares, 1 - shares))
        first, second = map(self._smooth_slope, parts)
        allowed = self._tolerance(whole.value) + 8 * (whole.error + first.error + second.error)
        gap = np.abs(first.value + second.value - whole.value)
        return np.asarray(np.isfinite(allowed) & (gap <= allowed))

    def _explained_by_some_step(self, direction: Direction, claimed: Values, gap: Values) -> Values:
        """Whether a step gives a slope far nearer to the gradient than the limit is.

        A staircase is flat for a short step to one side, and rounding makes stairs of a slope.
        """
        explained = np.zeros(claimed.shape, bool)
        trials: list[tuple[Mapping[int, float], float]] = [(_CENTRAL, step) for step in self._steps]
        trials += [({side: side}, n * self._epsilon) for n in _STAIR_STEPS for side in (1, -1)]
        for stencil, step in trials:
            noise = 2 * (self._epsilon * self._mass + self._result_noise) / step
            explained |= np.abs(self._slope(direction, stencil, step) - claimed) + noise < gap / 4
        return explained

    def _in_double(self, direction: Direction) -> Values:
        """The gradient along it for the same point in double precision, or else NaN."""
        function = self._function

        def widened(array: Array) -> Array:
            inexact = array.dtype.inexact
            return Array(array.wide, dtypes.WIDEST[array.dtype.kind]) if inexact else array

        point = {key: widened(array) for key, array in function.point.items()}
        if any(point[key].dtype is not function.point[key].dtype for key in function.variables):
            with suppress(Exception):  # the operator need not take those dtypes
                grads = list(map(widened, self.grads))
                return self._along(function.gradients(point, grads, function.variables), direction)
        return np.full(self._mass.shape, np.nan)

    def _refuted(self, direction: Direction, claimed: Values, pending: Values) -> Values:
        limit = self._smooth_slope(direction)
        allowed = self._tolerance(limit.value) + 8 * limit.error
        wrong = pending & np.isfinite(allowed) & ~(np.abs(claimed - limit.value) <= allowed)
        # Near the dtype's limit, `grad` alone may make a gradient overflow.
        wrong &= np.isfinite(claimed) | (np.abs(limit.value) + self._mass < self._largest**0.5)
        if self.scrutiny is Scrutiny.OVERFLOW:
            return np.asarray(wrong & ~np.isfinite(claimed))
        if wrong.any() and self._at_branch_points:
            # A kink in any variable leaves the gradient a matter of convention.
            for other in self.directions(np.random.default_rng(0)):
                wrong &= self._differentiable(other)
        elif wrong.any():
            allowed = allowed + 8 * self._gradient_noise(direction, claimed[0])
            gap = np.abs(claimed - limit.value)
            wrong &= ~(gap <= allowed) & ~self._explained_by_some_step(direction, claimed, gap)
            # Double precision has the finer differences, and its gradient has passed them.
            wrong &= ~(np.abs(claimed - self._in_double(direction)) <= self._tolerance(limit.value))
        return np.asarray(wrong)

    def judge(
        self, directions: Iterable[Direction], modes: Mapping[str, Mapping[str, Array]]
    ) -> Verdict:
        confirmed = total = 0
        for direction in directions:
            claimed = np.array([self._along(gradients, direction) for gradients in modes.values()])
            if self.scrutiny is Scrutiny.OVERFLOW and np.isfinite(claimed).all():
                continue
            pending = self._unconfirmed(direction, claimed)
            confirmed += int((self._measurable(claimed) & ~pending.any(axis=0)).sum())
            total += claimed[0].size
            if pending.any() and (wrong := self._refuted(direction, claimed, pending)).any():
                mode, *rest = map(int, np.argwhere(wrong)[0])
                element = tuple(rest)
                length = np.abs(direction.values[direction.only or element]).max()
                slopes = claimed[mode][element], self._smooth_slope(direction).value[element]
                mismatch = Mismatch(
                    direction, list(modes)[mode], element, *(float(s / length) for s in slopes)
                )
                return Verdict(confirmed, total - confirmed, mismatch)
        return Verdict(confirmed, total - confirmed, None)
