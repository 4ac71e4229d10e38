"""The NumPy reference for each reduction."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from operators.arrays import INEXACT, assert_matches, widest


@dataclass(frozen=True)
class Case:
    name: str
    reference: Callable  # of an array, `axis` and `keepdims`
    result: Callable  # from the input dtype to the output's
    sums: bool = False  # and so rounds
    several_dims: bool = True
    needs_elements: bool = False

    def __str__(self):
        return self.name

    def check(self, got, values, dtype, dim=None, keepdim=False, note=""):
        result = self.result(dtype)
        if self.sums:
            values = values.astype(widest(result))
        options = {"axis": dim if values.ndim else None, "keepdims": keepdim}
        with np.errstate(all="ignore"):
            assert_matches(
                got,
                self.reference(values, **options),
                result,
                ulps=8 if self.sums else 0,
                scale=self.reference(np.abs(values), **options) if self.sums else None,
                signed_zeros=False,
                note=f"{self.name} of {dtype} {values.shape} over {dim} {note}",
            )


def _sum(values, axis, keepdims):
    """In extended precision, since NumPy's own sums drift along an outer axis."""
    wider = {"f": np.longdouble, "c": np.clongdouble}.get(values.dtype.kind)
    return np.asarray(np.sum(values, axis, wider, keepdims=keepdims)).astype(values.dtype)


def _mean(values, axis, keepdims):
    return _sum(values, axis, keepdims) / np.sum(np.ones(values.shape), axis, keepdims=keepdims)


def _sum_dtype(dtype):
    return dtype if dtype in (*INEXACT, "uint64") else "int64"


CASES = [
    Case("sum", _sum, _sum_dtype, sums=True),
    Case("mean", _mean, lambda dtype: dtype if dtype in INEXACT else "float32", sums=True),
    Case("amax", np.max, lambda dtype: dtype, needs_elements=True),
    Case("amin", np.min, lambda dtype: dtype, needs_elements=True),
    Case("argmax", np.argmax, lambda dtype: "int64", several_dims=False, needs_elements=True),
    Case("argmin", np.argmin, lambda dtype: "int64", several_dims=False, needs_elements=True),
    Case("any", np.any, lambda dtype: "bool"),
    Case("all", np.all, lambda dtype: "bool"),
]
