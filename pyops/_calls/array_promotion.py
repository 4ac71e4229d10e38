"""NumPy's promotion, for a call whose tensors are all arrays.

An operator follows PyTorch's rules, so its arguments are first cast to the dtype that NumPy would
compute in. Trial calls on the meta device show which arguments take part, and what it accepts.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from pyops._calls.overload import Overload
from pyops._calls.parameters import NUMBERS
from pyops._core import _dtype, _promotion, _settings, ops
from pyops._core._generator import Generator, as_default
from pyops._core._trees import flattened, leaves, mapped
from pyops._exchange import _numpy
from pyops._tensor import Tensor

Casts = dict[int, _dtype.dtype]  # by the argument's position
_KEPT_DECISIONS = 4096
_decisions: dict[object, Casts] = {}


@cache
def _ufuncs() -> dict[Overload, np.ufunc]:
    """The ufunc that each built-in operator shares a name with."""
    return {
        overload: ufunc
        for name, ufunc in vars(np).items()
        if isinstance(ufunc, np.ufunc) and hasattr(getattr(ops, name, None), "_dispatcher")
        for overload in getattr(ops, name)._dispatcher.overloads
    }


@cache
def _comparisons() -> set[Overload]:
    names = ("eq", "ne", "lt", "le", "gt", "ge")
    return {overload for name in names for overload in getattr(ops, name)._dispatcher.overloads}


def _as_meta(dtype: _dtype.dtype | None, least_ndim: int, value: Any) -> Any:
    if isinstance(value, Generator):
        return value.clone_state()
    if isinstance(value, Tensor):
        sizes, dtype = value._sizes, dtype or value.dtype
    elif isinstance(value, NUMBERS) and dtype is not None:
        sizes = ()
    else:
        return value
    return ops.empty(sizes or (1,) * least_ndim, dtype=dtype, device="meta")


class _Trials:
    """`types` has, for each argument that is or holds a tensor or a number, the NumPy dtypes of its
    items. A Python number has none, and is a zero of its type."""

    def __init__(
        self, overload: Overload, values: Sequence[Any], types: Mapping[int, list[Any]]
    ) -> None:
        self._overload, self._values, self._types = overload, values, types
        self.natural = self._outcome({})

    def _outcome(self, casts: Casts, least_ndim: int = 0) -> _dtype.dtype | None:
        """What a kernel would compute in, or anything else would return. None if it would raise."""
        values = [
            mapped(partial(_as_meta, casts.get(i), least_ndim if i in casts else 0), value)
            for i, value in enumerate(self._values)
        ]
        try:
            with as_default(Generator()):  # so that a trial uses up nobody's random numbers
                results = leaves(self._overload.run(*values))
        except Exception:
            return None
        if (result := next((each for each in results if isinstance(each, Tensor)), None)) is None:
            return None
        return _promotion.computed_in(result) if self._overload.promoting else result.dtype

    def _all_to(self, positions: Collection[int], dtype: np.dtype[Any]) -> Casts:
        """Numbers yield to the tensors, so they are cast only if there is none."""
        tensors = [i for i in positions if not isinstance(self._values[i], NUMBERS)]
        numbers = [i for i in positions if self._overload.parameters[i].takes_tensors]
        ours = _numpy.dtype_of(dtype)
        return dict.fromkeys(tensors or numbers, ours) if ours else {}

    def _widens_the_result(self, position: int, natural: _dtype.dtype) -> bool:
        """An operand does, and an index or a mask does not."""
        widest = _dtype.float64 if natural._kind >= _dtype.FLOATING else _dtype.int64
        found = self._outcome({position: widest}, least_ndim=1)
        return found is not None and found.to_real() is widest

    def _operands(self) -> list[int]:
        if self._overload.promoting or (natural := self.natural) is None:
            return list(self._types)
        if natural.to_real() is _dtype.float64:
            return []
        if natural in (_dtype.bool, _dtype.int64):  # which shows nothing of what was compared
            return list(self._types)
        return [i for i in self._types if self._widens_the_result(i, natural)]

    def _inexact(self, types: list[Any], otherwise: np.dtype[Any]) -> np.dtype[Any]:
        """A ufunc may have its own choice, such as the narrowest float that holds the integers."""
        ufunc = _ufuncs().get(self._overload)
        if ufunc is None or ufunc.nin != len(types):
            return otherwise
        chosen = loop_dtypes(ufunc, types)[0]
        return chosen if chosen.kind in "fc" else otherwise

    def _numpy_dtype(self, operands: list[int]) -> np.dtype[Any]:
        types = [each for position in operands for each in self._types[position]]
        dtype = np.result_type(*types)
        if dtype.kind not in "biu":
            return self._inexact(types, dtype)
        found = self._outcome(self._all_to(operands, dtype))
        as_integers = found or self._outcome(self._all_to(operands, np.dtype(np.int64)))
        if as_integers is None or as_integers._kind >= _dtype.FLOATING:
            return self._inexact(types, np.dtype(float))
        is_accumulated = self._overload.kind in ("reduction", "scan") and found is _dtype.int64
        return np.dtype(np.uint64) if is_accumulated and dtype.kind == "u" else dtype

    def casts(self) -> Casts:
        """An operator that lacks NumPy's dtype is left to its own rules."""
        if not (operands := self._operands()):
            return {}
        try:
            casts = self._all_to(operands, self._numpy_dtype(operands))
        except TypeError:  # NumPy has no such dtype either
            return {}
        found, natural = self._outcome(casts), self.natural
        if found is None or natural is None:
            return {} if found is None else casts
        if self._overload.promoting:
            return {} if found is natural else casts  # which spares a copy
        return casts if found._kind == natural._kind else {}


def loop_dtypes(ufunc: np.ufunc, types: Sequence[Any]) -> tuple[np.dtype[Any], ...]:
    """Those of a ufunc's inputs and outputs, given a dtype or a Python number for each input."""
    given = [
        np.result_type(each) if isinstance(each, np.dtype | bool) else type(_zero_like(each))
        for each in types
    ]
    return ufunc.resolve_dtypes((*given, *[None] * ufunc.nout))


def _zero_like(number: complex) -> Any:
    """NumPy takes only Python's own types of number to have no dtype."""
    return next(cls() for cls in _dtype.BY_PYTHON_TYPE if isinstance(number, cls))


def _type_of(value: Any, given: Any) -> Any:
    if isinstance(value, Tensor):
        return _numpy.numpy_dtype(value.dtype)
    return given.dtype if isinstance(given, np.generic | np.ndarray) else _zero_like(value)


def _are_alike(passed: Mapping[int, Any]) -> bool:
    """The usual call, on which the libraries agree: arrays of one wide float, and plain numbers."""
    found = None
    for value in passed.values():
        if type(value) is np.ndarray and (found is None or value.dtype is found):
            found = value.dtype
        elif not (value is None or type(value) in NUMBERS):
            return False
    return found is not None and found.char in "fdFD"


def _have_no_common_integer(dtypes: Collection[np.dtype[Any]]) -> bool:
    return {dtype.kind for dtype in dtypes} == {"i", "u"} and np.dtype(np.uint64) in dtypes


def comparable(overload: Overload, values: list[Any], examples: Sequence[Any]) -> list[Any]:
    """NumPy compares uint64 with a signed integer exactly, though they promote to float64. So both
    become uint64, and a negative number and its partner become 0 and 1.

    `examples` are the values as pyops's tensors.
    """
    if overload not in _comparisons() or not all(isinstance(each, Tensor) for each in examples):
        return values
    dtypes = [_numpy.numpy_dtype(each.dtype) for each in examples]
    if not _have_no_common_integer(dtypes):
        return values
    is_signed_first = dtypes[0].kind == "i"
    signed, unsigned = values if is_signed_first else reversed(values)
    is_negative = ops.lt(signed, 0)
    pair = [
        ops.where(is_negative, 0, Tensor.to(signed, _dtype.uint64)),
        ops.where(is_negative, 1, unsigned),
    ]
    return pair if is_signed_first else pair[::-1]


def casts_for(overload: Overload, values: Sequence[Any], passed: Mapping[int, Any]) -> Casts:
    """`passed` has the arguments before their conversion, which NumPy's scalars do not survive."""
    if overload.is_view or overload.mutated or any(isinstance(v, _dtype.dtype) for v in values):
        return {}
    types = {
        i: [_type_of(v, passed.get(i)) for v in items]
        for i in overload.promoting or passed
        if (items := [v for v in flattened([values[i]]) if isinstance(v, (Tensor, *NUMBERS))])
    }
    dtypes = {each for items in types.values() for each in items if isinstance(each, np.dtype)}
    if not types or (len(dtypes) == 1 and dtypes.pop().kind not in "biu"):
        return {}
    if overload in _comparisons() and _have_no_common_integer(dtypes):
        numbers = [i for i in types if isinstance(values[i], NUMBERS)]
        return {i: _numpy.FROM_NUMPY[types[i][0]] for i in numbers}  # ready for `comparable`
    sorts = *map(_sort_of, flattened(values)), *(getattr(v, "dtype", None) for v in passed.values())
    key = (overload, _settings.get_default_dtype(), *sorts)
    if (casts := _decisions.get(key)) is None:
        trials = _Trials(overload, values, types)
        casts = trials.casts()
        if trials.natural is not None:  # else this call's own shapes may be at fault
            if len(_decisions) > _KEPT_DECISIONS:
                _decisions.clear()
            _decisions[key] = casts
    return casts


def _sort_of(value: Any) -> object:
    """As much of an argument as promotion can depend on."""
    if isinstance(value, Tensor):
        return value.dtype, bool(value.ndim)
    if type(value) is int:  # as an operator may refuse a negative one only for integer tensors
        return int, value < 0
    return value if isinstance(value, str | bool) else type(value)


def _cast(dtype: _dtype.dtype, value: Any) -> Any:
    if isinstance(value, NUMBERS):
        return ops.tensor(value, dtype=dtype)
    return value.to(dtype) if isinstance(value, Tensor) else value


def promoted(overload: Overload, values: list[Any], passed: Mapping[int, Any]) -> list[Any]:
    if _are_alike(passed):
        return values
    values = list(values)
    for position, dtype in casts_for(overload, values, passed).items():
        values[position] = mapped(partial(_cast, dtype), values[position])
    values = comparable(overload, values, values)
    operands = {i: values[i] for i in overload.promoting}
    tensors = [value for value in operands.values() if isinstance(value, Tensor)]
    if tensors and _promotion.promoted(tensors) is _dtype.float16:
        for position, value in operands.items():  # a kernel would keep a number in float32
            if isinstance(value, int | float):
                values[position] = float(np.float16(value))
    return values
