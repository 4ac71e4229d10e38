"""High-precision arithmetic that also tells how much rounding can change a result.

Every number is computed several times over, along its first axis. Replica 0 is the high-precision
value, in long double. Replica 1 is rounded to the dtype after each step, as a kernel's is. The
others are rounded with random errors somewhat larger than a kernel may make. Their spread shows how
ill-conditioned the formula is as written, through branches, overflow and iterations alike; a
running error bound would explode in a loop that converges.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import reduce
from typing import Any

import numpy as np

from pyops.testing._arrays import Values, numpy_type, rounded, ulp
from pyops.testing._declarations import DType, Kind, dtypes
from pyops.testing._primitives import PRIMITIVES

_DIVISIONS = ("floor_divide", "remainder", "fmod")
_COMPLEX_ULPS = 4
_EXACT_ON_COMPLEX = ("add", "sub", "neg", "conj", "real", "imag")
_WORK_OF_A_CALL = 200  # NumPy's overhead, in numbers
EVERYWHERE = np.ones((1, 1, 1), bool)


class Varies(IntEnum):
    NEVER = 0
    BY_CALL = 1
    BY_ROW = 2
    BY_ELEMENT = 3


@dataclass(frozen=True)
class Type:
    dtype: DType
    weak: bool = False  # it promotes as a Python number does


@dataclass(frozen=True)
class Number:
    values: Values  # by replica, row and element; any of the three may have size one
    type: Type
    varies: Varies

    @property
    def dtype(self) -> DType:
        return self.type.dtype


def held_in(dtype: DType) -> Any:
    return {Kind.FLOATING: np.longdouble, Kind.COMPLEX: np.clongdouble}.get(dtype.kind, dtype.name)


def literal(value: complex, varies: Varies = Varies.NEVER) -> Number:
    kinds = {bool: Kind.BOOL, int: Kind.INTEGRAL, float: Kind.FLOATING, complex: Kind.COMPLEX}
    huge = isinstance(value, int) and value >= 2**63
    dtype = dtypes.UINT64 if huge else dtypes.WIDEST[kinds[type(value)]]
    return Number(np.full((1, 1, 1), value, held_in(dtype)), Type(dtype, weak=True), varies)


def elements(values: Values, dtype: DType, varies: Varies = Varies.BY_ELEMENT) -> Number:
    """From a matrix of rows."""
    return Number(values.astype(held_in(dtype))[None], Type(dtype.compute), varies)


class Arithmetic:
    def __init__(self, common: DType, replicas: int) -> None:
        self.common = common
        self.default_float = common.real if common.inexact else dtypes.FLOAT64
        self.reordering_ulps = 0.0  # set for additions that a kernel may group differently
        self.zero_divisors: list[Values] = []  # of integers, in any branch
        self.decisions: list[Values] = []  # what changes when the formula changes branch
        self.reached: Values = EVERYWHERE  # the elements that take the branch which is running
        self.unended: list[Values] = []  # for each `while`, the elements that used up its steps
        self.work = 0  # the numbers that it has computed
        self.replicas, self._rng = replicas, np.random.default_rng(0)

    @contextmanager
    def reaching(self, elements: Values) -> Iterator[None]:
        outer, self.reached = self.reached, elements
        try:
            yield
        finally:
            self.reached = outer

    def raised(self, type_: Type, kind: Kind) -> Type:
        """What a Python number of that kind promotes the type to."""
        if kind <= type_.dtype.kind:
            return type_
        if type_.weak or kind is Kind.INTEGRAL:
            return Type(dtypes.WIDEST[kind], type_.weak)
        real = type_.dtype if type_.dtype.inexact else self.default_float
        return Type(real.complex if kind is Kind.COMPLEX else real)

    def promoted(self, types: Iterable[Type]) -> Type:
        types = list(types)
        strong = [each.dtype for each in types if not each.weak]
        weak = [each for each in types if each.weak]
        highest = max(weak, key=lambda t: (t.dtype.kind, t.dtype.unsigned), default=None)
        if not strong:
            return highest or Type(dtypes.FLOAT64, weak=True)
        common = Type(reduce(dtypes.promote, strong))
        return self.raised(common, highest.dtype.kind) if highest else common

    def _noise(self, shape: tuple[int, ...], is_complex: bool) -> Values:
        noise = self._rng.uniform(-1, 1, shape)
        return noise + 1j * self._rng.uniform(-1, 1, shape) if is_complex else noise

    def round(self, values: Values, dtype: DType, ulps: Any = 0, scale: Any = None) -> Values:
        """Errors are in units of the last place of `scale`, which is by default the result."""
        if not dtype.inexact:
            return values.astype(dtype.name, copy=False)
        values = values.astype(held_in(dtype), copy=False)
        if self.replicas == 1:
            return values
        nearest = rounded(values, dtype)
        erring = np.isfinite(values)
        if scale is None:
            erring &= (nearest != values) | ((ulps > 0) & (values != 0))
        if not erring.any():
            return values
        shape = (self.replicas, *values.shape[1:])
        size = ulp(nearest if scale is None else scale, dtype) * (ulps + 1)
        errors = self._noise(shape, dtype.kind is Kind.COMPLEX) * size.astype(np.longdouble)
        errors[1] = 0
        result = rounded(np.where(erring, values + errors, values), dtype).astype(values.dtype)
        result[0] = values[0]
        return result

    def cast(self, number: Number, target: Type) -> Number:
        source, values = number.dtype, number.values
        if source is target.dtype:
            return number if number.type == target else replace(number, type=target)
        if source.kind is Kind.COMPLEX and Kind.BOOL < target.dtype.kind < Kind.COMPLEX:
            values = values.real
        if source.inexact and target.dtype.kind is Kind.INTEGRAL:
            values = _truncated(values, target.dtype)
        values = self.round(values, target.dtype)
        if number.type.weak and number.varies is Varies.BY_CALL and target.dtype.inexact:
            # An argument is an input, so its conversion is no error of the kernel's.
            values = np.concatenate(
                [rounded(values[:1], target.dtype), values[1:]], dtype=values.dtype
            )
        return Number(values, target, number.varies)

    def truth(self, number: Number) -> Number:
        return number if number.dtype is dtypes.BOOL else self.apply("ne", number, literal(0))

    def select(self, condition: Number, yes: Number, no: Number) -> Number:
        common = self.promoted((yes.type, no.type))
        values = np.where(
            condition.values, self.cast(yes, common).values, self.cast(no, common).values
        )
        return Number(values, common, max(condition.varies, yes.varies, no.varies))

    def possibly_nan(self, number: Number, other: Number) -> Number:
        """The number, but with NaN in its last replica wherever only `other` has it."""
        lost = (other.values[0] != other.values[0]) & (number.values[0] == number.values[0])
        if self.replicas == 1 or not lost.any():
            return number
        values = np.broadcast_to(number.values, (self.replicas, *lost.shape)).copy()
        values[-1][lost] = np.nan
        return replace(number, values=values)

    def _operand_type(self, name: str, args: tuple[Number, ...]) -> Type:
        common = self.promoted(arg.type for arg in args)
        if PRIMITIVES[name].floating:
            return self.raised(common, Kind.FLOATING)
        if common.weak and name in ("add", "sub", "neg", "pow", "abs", *_DIVISIONS):
            return self.raised(common, Kind.INTEGRAL)  # as Python's bools do
        return common

    def _ulps(self, name: str, common: DType, operands: list[Values], result: Values) -> Any:
        if common.kind is not Kind.COMPLEX:
            # Where whole numbers are few ULP apart, Python's algorithm can be out by one.
            coarse = name == "floor_divide" and common.inexact and ulp(result, common) >= 1 / 8
            return PRIMITIVES[name].ulps + 2 * coarse
        if name == "pow":
            base, exponent = operands
            growth = np.abs(exponent) * (1 + np.abs(np.log(base)))
            return _COMPLEX_ULPS * (1 + np.nan_to_num(growth, posinf=0))
        return 0 if name in _EXACT_ON_COMPLEX else _COMPLEX_ULPS

    def _note_decision(self, name: str, operands: list[Values]) -> None:
        if operands[0].dtype.kind != "f":
            return
        if PRIMITIVES[name].result == "bool" or name in ("minimum", "maximum"):
            self.decisions.append(np.sign(operands[0][0] - operands[1][0]))
        elif name == "abs":
            self.decisions.append(np.sign(operands[0][0]))

    def apply(self, name: str, *args: Number) -> Number:
        primitive, common = PRIMITIVES[name], self._operand_type(name, args)
        # An integer that the dtype cannot hold still has a true comparison.
        as_they_are = primitive.result == "bool" and not common.dtype.inexact
        operands = [(arg if as_they_are else self.cast(arg, common)).values for arg in args]
        if name in _DIVISIONS and not common.dtype.inexact:
            self.zero_divisors.append((operands[1] == 0).any(axis=0))
        result = np.asarray(primitive.compute(*operands))
        self.work += result.size + _WORK_OF_A_CALL
        self._note_decision(name, operands)
        dtype = {
            "same": common.dtype,
            "bool": dtypes.BOOL,
            "real": common.dtype.real,
            "complex": common.dtype.complex,
            "int32": dtypes.INT32,
        }[primitive.result]
        ulps, scale = self._ulps(name, common.dtype, operands, result), None
        if primitive.scale:
            scale = primitive.scale(*operands, result)
        if self.reordering_ulps and name in ("add", "sub") and dtype.inexact:
            ulps, scale = self.reordering_ulps, np.maximum(*map(np.abs, operands))
        values = self.round(result, dtype, ulps, scale)
        return Number(values, Type(dtype, common.weak), max(arg.varies for arg in args))


def _truncated(values: Values, dtype: DType) -> Values:
    """Saturates at 32 or 64 bits, from which narrower integers wrap. NaN gives zero."""
    wide = dtypes.INT32 if dtype.size < 4 or dtype is dtypes.INT32 else dtypes.INT64
    low, high = wide.bounds
    whole = np.trunc(np.nan_to_num(values))
    result = np.where(whole >= high, high, np.clip(whole, low, high).astype(numpy_type(wide)))
    if dtype is not dtypes.UINT64:
        return result
    large = np.where(whole >= 2.0**64, np.uint64(2**64 - 1), whole.astype(np.uint64))
    return np.where(whole >= 2.0**63, large, result.astype(np.uint64))
