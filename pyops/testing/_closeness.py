"""`assert_close`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import pyops
from pyops._core import _dtype
from pyops._tensor import Tensor

# Relative and absolute. Integers and bools must be equal.
_TOLERANCES = {
    _dtype.float16: (1e-3, 1e-5),
    _dtype.bfloat16: (1.6e-2, 1e-5),
    _dtype.float32: (1.3e-6, 1e-5),
    _dtype.float64: (1e-7, 1e-7),
}
_NUMBERS = (int, float, complex)


def _as_tensor(value: Any) -> Tensor:
    if isinstance(value, _NUMBERS) and not isinstance(value, np.generic):
        kind = next(kind for kind in _dtype.BY_PYTHON_TYPE if isinstance(value, kind))
        return pyops.tensor(value, dtype=_dtype.BY_PYTHON_TYPE[kind])
    if isinstance(value, np.generic) or hasattr(value, "__dlpack__"):
        return pyops.as_tensor(value.detach() if hasattr(value, "detach") else value)
    raise TypeError(f"assert_close() cannot compare a {type(value).__name__}")


def _halves(integers: Tensor) -> tuple[Tensor, Tensor]:
    """The upper and the lower 32 bits, each of which a double holds exactly."""
    wide = integers if integers.dtype is _dtype.uint64 else integers.long()
    return (wide >> 32).double(), (wide & 0xFFFFFFFF).double()


def _gap(actual: Tensor, expected: Tensor) -> Tensor:
    common = pyops.promote_types(actual.dtype, expected.dtype)
    if max(actual.dtype._kind, expected.dtype._kind) >= _dtype.FLOATING:
        actual, expected = (
            t.to(pyops.promote_types(common, _dtype.float64)) for t in (actual, expected)
        )
        return (actual - expected).abs().masked_fill(actual == expected, 0)
    (high, low), (other_high, other_low) = _halves(actual), _halves(expected)
    return ((high - other_high) * 2**32 + (low - other_low)).abs()


def _worst(name: str, errors: Tensor, allowed: float) -> str:
    at = int(errors.argmax())
    place = tuple(map(int, np.unravel_index(at, errors.shape)))
    where = f" at {place}" * bool(place)
    return f"Greatest {name} difference: {errors[place].item():.6g}{where}; {allowed:g} is allowed."


@dataclass(frozen=True)
class _Comparison:
    tolerances: tuple[float, float] | None
    equal_nan: bool
    attributes: tuple[str, ...]

    def _of_values(self, actual: Tensor, expected: Tensor) -> str | None:
        defaults = [_TOLERANCES.get(t.dtype.to_real(), (0.0, 0.0)) for t in (actual, expected)]
        rtol, atol = self.tolerances or max(defaults)
        gap = _gap(actual, expected)
        size = expected.to(pyops.promote_types(expected.dtype, _dtype.float64)).abs()
        close = (gap == 0) | (gap.isfinite() & (gap <= atol + rtol * size))
        if self.equal_nan:
            close |= actual.isnan() & expected.isnan()
        if not (wrong := int((~close).sum())):
            return None
        return "\n".join(
            [
                f"{wrong} of {close.numel()} elements are not close.",
                _worst("absolute", gap.masked_fill(close, 0), atol),
                _worst("relative", (gap / size).masked_fill(close, 0), rtol),
            ]
        )

    def _of_tensors(
        self, actual: Tensor, expected: Tensor, attributes: Sequence[str]
    ) -> str | None:
        for name in attributes:
            values = [
                t.stride() if name == "stride" else getattr(t, name) for t in (actual, expected)
            ]
            if values[0] != values[1]:
                return f"The {name} is {values[0]}, not {values[1]}."
        if actual.is_meta or expected.is_meta:
            return None
        return self._of_values(actual.cpu(), expected.cpu())

    def problem(self, actual: Any, expected: Any, path: str = "") -> str | None:
        both, where = (actual, expected), f"In item {path}: " * bool(path)
        if all(isinstance(each, Mapping) for each in both):
            if actual.keys() != expected.keys():
                return f"{where}The keys are {list(actual)}, not {list(expected)}."
            keys = list(actual)
        elif all(isinstance(each, Sequence) and not isinstance(each, str) for each in both):
            if len(actual) != len(expected):
                return f"{where}The length is {len(actual)}, not {len(expected)}."
            keys = list(range(len(actual)))
        elif actual is None or expected is None:
            return None if actual is expected else f"{where}Only one of the two is None."
        elif all(isinstance(each, int) for each in both):  # which no dtype may hold
            rtol, atol = self.tolerances or (0, 0)
            is_close = abs(actual - expected) <= atol + rtol * abs(expected)
            return None if is_close else f"{where}{actual} is not close to {expected}."
        else:
            are_numbers = all(isinstance(each, (*_NUMBERS, np.number)) for each in both)
            found = self._of_tensors(
                _as_tensor(actual), _as_tensor(expected), () if are_numbers else self.attributes
            )
            return found and where + found
        problems = (self.problem(actual[key], expected[key], f"{path}[{key!r}]") for key in keys)
        return next(filter(None, problems), None)


def assert_close(
    actual: Any,
    expected: Any,
    *,
    allow_subclasses: bool = True,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_device: bool = True,
    check_dtype: bool = True,
    check_layout: bool = True,
    check_stride: bool = False,
    msg: str | Callable[[str], str] | None = None,
) -> None:
    """Raises `AssertionError` unless `abs(actual - expected) <= atol + rtol * abs(expected)`.

    It takes tensors, arrays and numbers, and sequences and mappings of them. An infinity matches
    only itself, and NaN only with `equal_nan`. The default tolerances depend on the dtype.
    """
    __tracebackhide__ = True  # tells pytest to show the caller instead of this code
    if (rtol is None) != (atol is None):
        raise ValueError("assert_close(): give both rtol and atol, or neither")
    if not allow_subclasses and type(actual) is not type(expected):
        raise TypeError(
            f"assert_close(): a {type(actual).__name__} is not a {type(expected).__name__}"
        )
    checked = {
        "shape": True,
        "device": check_device,
        "dtype": check_dtype,
        "layout": check_layout,
        "stride": check_stride,
    }
    comparison = _Comparison(
        None if rtol is None or atol is None else (rtol, atol),
        equal_nan,
        tuple(name for name, wanted in checked.items() if wanted),
    )
    if problem := comparison.problem(actual, expected):
        raise AssertionError(msg(problem) if callable(msg) else msg or problem)
