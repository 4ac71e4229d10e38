"""A few numbers that stand for a whole result, so that results can be compared between processes,
and with those of an earlier run."""

from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np

BUCKETS = 32
# Relative to the norm. It allows for the peers' shortcuts, such as differences of running sums.
TOLERANCE = 2e-4


class Sketch(TypedDict):
    shape: list[int]
    dtype: str
    sums: list[float]


def sketch(result: Any) -> Sketch:
    """Every element goes into one sum, with a random sign. That keeps distances, roughly."""
    array = np.asarray(result.detach() if hasattr(result, "detach") else result)
    signs = np.random.default_rng(2).integers(0, 2, array.size, np.int8) * 2 - 1
    signed = np.pad(array.ravel() * signs, (0, -array.size % BUCKETS))
    sums = signed.reshape(-1, BUCKETS).sum(0, np.float64)
    dtype = "int64" if array.dtype == np.int32 else array.dtype.name  # JAX's indices are narrow
    return {"shape": list(array.shape), "dtype": dtype, "sums": sums.tolist()}


def difference(got: Sequence[Sketch], wanted: Sequence[Sketch]) -> str | None:
    """The first way in which two lists of results differ."""
    forms = [[(item["shape"], item["dtype"]) for item in items] for items in (got, wanted)]
    if forms[0] != forms[1]:
        return f"the results and gradients are {forms[0]}, not {forms[1]}"
    for position, (one, other) in enumerate(zip(got, wanted, strict=True)):
        error = np.linalg.norm(np.subtract(one["sums"], other["sums"]))
        norm = np.linalg.norm(other["sums"])
        if not error <= TOLERANCE * norm:
            return f"item {position} of the results and gradients is off by {error / norm:.1e}"
    return None
