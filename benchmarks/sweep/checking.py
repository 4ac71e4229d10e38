"""Whether two libraries computed the same thing. Accuracy has checks of its own."""

import re

import numpy as np

from .inputs import Array
from .rows import Row
from .running import Sampled

_UNSET = re.compile("empty")
_RANDOM = re.compile(r"rand|\bnormal|uniform|exponential|bernoulli|multinomial|dropout|gumbel")
_ANY_SIGN = re.compile(r"linalg\.(svd|eigh|qr)$")


def _values(sampled: Sampled) -> Array:
    return np.array(sampled.real) + 1j * np.array(sampled.imaginary)


def _values_agree(row: Row, ours: Array, theirs: Array) -> bool:
    if _UNSET.search(row.operator) or not theirs.size:
        return True
    if _RANDOM.search(row.operator):  # a small tensor has too few values to tell
        spread = np.abs(theirs).std() + np.abs(ours).std()
        gap = abs(np.abs(ours).mean() - np.abs(theirs).mean())
        return bool(row.size == "small" or gap <= 0.25 * spread)
    if _ANY_SIGN.search(row.operator):
        ours, theirs = np.abs(ours), np.abs(theirs)
    tolerance = 0.05 if row.dtype == "bfloat16" else 0.002
    return np.allclose(ours, theirs, tolerance, tolerance * np.abs(theirs).mean())


def agree(row: Row, ours: list[Sampled], theirs: list[Sampled]) -> bool:
    return len(ours) == len(theirs) and all(
        (a.shape, a.dtype) == (b.shape, b.dtype) and _values_agree(row, _values(a), _values(b))
        for a, b in zip(ours, theirs, strict=True)
    )
