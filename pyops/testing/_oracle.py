"""What an operator's formula says that a call must give."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

import pyops
from pyops.testing._arithmetic import Arithmetic, Number, Type, Varies, elements, literal
from pyops.testing._arrays import Array, Shape, Values, declared_dtype, epsilon, rounded
from pyops.testing._declarations import DType, Kind, dtypes, model
from pyops.testing._evaluation import Evaluation, scalar_argument
from pyops.testing._folds import State
from pyops.testing._indexed_calls import IndexedCall
from pyops.testing._interpreter import TooLarge
from pyops.testing._kinds import traits
from pyops.testing._samples import Sample
from pyops.testing._shapes import row_axes
from pyops.testing._subjects import Subject

_LEAST_REPLICAS = 5


@dataclass(frozen=True)
class Expected:
    replicas: Values  # as in `Arithmetic`, and then the output's shape
    dtype: DType
    scale: Values  # the magnitude that each element's error is measured against


@dataclass(frozen=True)
class Prediction:
    outputs: list[Expected]
    divides_by_zero: Values  # where an integer divisor is zero, in a taken branch or not
    decisions: list[Values]
    errors: tuple[Exception, ...] = ()  # that an indexed formula meets, any of which may be raised
    may_not_end: bool = False  # a `while` uses up its steps in some replica


class _Rows:
    """The broadcast shape of a call, seen as a matrix of rows."""

    def __init__(self, operator: model.Operator, sample: Sample) -> None:
        per_row = {p.name for p in operator.tensors if p.per_row}
        shapes = sample.shapes
        ndim = max((len(shape) for key, shape in shapes.items() if key not in per_row), default=0)
        pointwise = traits(operator).elementwise
        self._axes = tuple(range(ndim)) if pointwise else row_axes(operator, sample.options, ndim)
        self._shapes = {
            k: self._unsqueezed(s, ndim) if k in per_row else s for k, s in shapes.items()
        }
        self._shape = np.broadcast_shapes(*self._shapes.values())
        others = [axis for axis in range(len(self._shape)) if axis not in self._axes]
        self._order = (*others, *self._axes)
        self.count = math.prod(self._shape[axis] for axis in others)
        self.length = math.prod(self._shape[axis] for axis in self._axes)
        self._keepdim = bool(sample.options.get("keepdim"))

    def _unsqueezed(self, shape: Shape, ndim: int) -> Shape:
        sizes = iter((1,) * (ndim - len(self._axes) - len(shape)) + shape)
        return tuple(1 if axis in self._axes else next(sizes) for axis in range(ndim))

    def _overall(self, per_row: bool) -> Shape:
        return tuple(
            1 if per_row and axis in self._axes else n for axis, n in enumerate(self._shape)
        )

    def matrix(self, key: str, values: Values, per_row: bool) -> Values:
        whole = np.broadcast_to(values.reshape(self._shapes[key]), self._overall(per_row))
        return whole.transpose(self._order).reshape(self.count, 1 if per_row else self.length)

    def restored(self, replicas: Values, per_row: bool) -> Values:
        shape = self._overall(per_row)
        full = np.broadcast_to(replicas, (len(replicas), self.count, 1 if per_row else self.length))
        full = full.reshape(len(replicas), *(shape[axis] for axis in self._order))
        full = full.transpose(0, *(1 + np.argsort(self._order)))
        dropped = self._axes if per_row and not self._keepdim else ()
        return full.squeeze(tuple(1 + axis for axis in dropped))


def _kind_of(number: object) -> Kind:
    kinds = {bool: Kind.BOOL, int: Kind.INTEGRAL, complex: Kind.COMPLEX}
    return kinds.get(type(number), Kind.FLOATING)


def _default_dtype(kind: Kind) -> DType:
    floating = declared_dtype(pyops.get_default_dtype())
    return (dtypes.BOOL, dtypes.INT64, floating, floating.complex)[kind]


def _common_dtype(operator: model.Operator, sample: Sample) -> DType:
    options = sample.options
    for parameter in operator.parameters:
        if parameter.kinds == ("ScalarType",) and options[parameter.name] is not None:
            return declared_dtype(options[parameter.name])
    promoting = [p.name for p in operator.parameters if p.promotes]
    kinds = [_kind_of(options[name]) for name in promoting if options.get(name) is not None]
    has_tensor = any(name in sample.tensors for name in promoting)
    common = sample.dtype if has_tensor else _default_dtype(max(kinds, default=Kind.FLOATING))
    if (kind := max(kinds, default=Kind.BOOL)) > common.kind:
        common = common.complex if common.inexact else _default_dtype(kind)
    if common.inexact or operator.promote is None:
        return common
    if operator.promote == "float":
        return _default_dtype(Kind.FLOATING)
    return common if common is dtypes.UINT64 else dtypes.INT64


def _result_dtype(
    computed: DType, common: DType, wanted: DType | model.Parameter | None, sample: Sample
) -> DType:
    if isinstance(wanted, model.Parameter):
        return sample.tensors[wanted.name].dtype if wanted.name in sample.tensors else common
    if wanted:
        return wanted
    if computed.inexact and not common.inexact:
        return _default_dtype(computed.kind)
    return common if computed is common.compute else computed


def _argument(parameter: model.Parameter, value: Any, rows: _Rows) -> Any:
    if isinstance(value, Array):
        matrix = rows.matrix(parameter.name, value.values, parameter.per_row)
        return elements(
            matrix, value.dtype, Varies.BY_ROW if parameter.per_row else Varies.BY_ELEMENT
        )
    return scalar_argument(parameter, value)


def _scale(
    operator: model.Operator, result: Number, given: dict[str, Any], per_row: bool
) -> Values:
    """Along a row terms cancel, so an element near zero may be off by a share of the others.

    A row's only result, or one of a row that cancels altogether, has only the inputs to go by.
    """

    def largest(number: Number) -> Values:
        magnitudes = np.abs(number.values[:1])
        magnitudes = np.where(np.isfinite(rounded(magnitudes, result.dtype.real)), magnitudes, 0)
        return np.asarray(magnitudes.max(axis=-1, keepdims=True, initial=0))

    if traits(operator).elementwise or not result.dtype.inexact:
        return np.asarray(np.abs(result.values[:1]))
    own, inputs = largest(result), np.zeros(())
    for number in (given[p.name] for p in operator.tensors if p.promotes):
        inputs = np.maximum(inputs, largest(number)) if isinstance(number, Number) else inputs
    cancelled = own <= math.sqrt(epsilon(result.dtype)) * inputs
    return np.where(per_row | cancelled, np.maximum(own, inputs), own)


def merges_with_identity(subject: Subject, sample: Sample) -> tuple[State, dict[str, State]]:
    """As for `Evaluation`, without rounding."""
    operator, rows = subject.operator, _Rows(subject.operator, sample)
    common = _common_dtype(operator, sample).compute
    values = {**sample.options, **sample.tensors}
    given = {p.name: _argument(p, values[p.name], rows) for p in operator.parameters}
    evaluation = Evaluation(subject.pack, Arithmetic(common, 1), rows.count, rows.length)
    return evaluation.merges_with_identity(operator, given, Type(common))


def _predict_indexed(subject: Subject, sample: Sample, replicas: int) -> Prediction:
    operator, common = subject.operator, _common_dtype(subject.operator, sample)
    arithmetic = Arithmetic(common.compute, replicas)
    call = IndexedCall(subject.pack, operator, sample, arithmetic)
    if any(size < 0 for shape in call.sizes.outputs for size in shape):
        return Prediction([], np.array(False), [], (Exception("an output's size is negative"),))
    try:
        loops = call.run()
    except TooLarge:
        if replicas < _LEAST_REPLICAS * 2:
            raise
        return _predict_indexed(subject, sample, replicas // 2)
    given: dict[str, Any] = dict(sample.options)
    given |= {key: elements(call.by_item(key).values, a.dtype) for key, a in sample.tensors.items()}

    def expected(result: Number, wanted: DType | model.Parameter | None, own: Shape) -> Expected:
        dtype = _result_dtype(result.dtype, common, wanted, sample)
        result, shape = arithmetic.cast(result, Type(dtype)), (*call.leading, *own)
        scale = _scale(operator, result, given, per_row=math.prod(own) == 1)
        scale = np.broadcast_to(scale[0], result.values.shape[1:]).reshape(shape)
        return Expected(result.values.reshape(len(result.values), *shape), dtype, scale)

    outputs = map(expected, call.outputs(loops), operator.result_dtypes, call.sizes.outputs)
    in_a_callee = np.array(any(map(np.any, arithmetic.zero_divisors)))
    errors = loops.errors
    if any(each.all(axis=0).any() for each in arithmetic.unended):
        errors.append(RuntimeError("a `while` does not end"))
    may_not_end = any(map(np.any, arithmetic.unended))
    return Prediction(list(outputs), in_a_callee, [], tuple(errors), may_not_end)


def predict(subject: Subject, sample: Sample, replicas: int) -> Prediction:
    if traits(subject.operator).indexed:
        return _predict_indexed(subject, sample, replicas)
    operator, rows = subject.operator, _Rows(subject.operator, sample)
    common = _common_dtype(operator, sample)
    arithmetic = Arithmetic(common.compute, replicas)
    values = {**sample.options, **sample.tensors}
    given = {p.name: _argument(p, values[p.name], rows) for p in operator.parameters}
    numbers = [
        p.name for p in operator.tensors if p.promotes and sample.options.get(p.name) is not None
    ]
    evaluation = Evaluation(subject.pack, arithmetic, rows.count, rows.length)
    results = evaluation.results(operator, given, Type(common.compute))
    if numbers and common.compute is not common and all(r.dtype is dtypes.BOOL for r in results):
        # A comparison rounds a number to the half type first, so that `x == 0.1` can be true.
        for name in numbers:
            given[name] = literal(Array.of(values[name], common).values.item(), Varies.BY_CALL)
        results = evaluation.results(operator, given, Type(common.compute))

    def expected(result: Number, wanted: DType | model.Parameter | None) -> Expected:
        dtype = _result_dtype(result.dtype, common, wanted, sample)
        if isinstance(operator.body, model.Pointwise | model.Scan):
            per_row = False
        else:
            per_row = result.varies < Varies.BY_ELEMENT
        result = arithmetic.cast(result, Type(dtype))
        scale = rows.restored(_scale(operator, result, given, per_row), per_row)[0]
        return Expected(rows.restored(result.values, per_row), dtype, scale)

    outputs = list(map(expected, results, operator.mutated or operator.result_dtypes))
    faults = np.zeros((rows.count, rows.length), bool)
    for divisors in arithmetic.zero_divisors:
        faults |= divisors if divisors.shape[-1] == rows.length else divisors.any()
    return Prediction(outputs, rows.restored(faults[None], False)[0], arithmetic.decisions)
