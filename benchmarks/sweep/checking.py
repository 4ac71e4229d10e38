"""Whether two libraries computed the same thing. Accuracy has checks of its own."""

import re

import numpy as np

from .inputs import Array
from .rows import Row
from .running import Sampled

_UNSET = re.compile("empty")
_RANDOM = re.compile(r"rand|\bnormal|uniform|exponential|bernoulli|multinomial|dropout|gumbel")
_TIES = re.compile(r"^(mode|sort\(.*(bfloat16|int64)).*forward")  # which may take any index
_INCOMPARABLE = {
    r"^sort\(.*large.*bfloat16 backward": "the libraries break ties differently",
    r"^layer_norm\(.*large.*bfloat16 backward": "PyTorch rounds the weight's gradient as it sums",
    r"^F.ctc_loss\(.*backward": "PyTorch's gradient is right only through a `log_softmax`",
    r"^as_strided_scatter\(.*backward": "PyTorch's gradient disagrees with finite differences",
}
_ANY_SIGN = re.compile(r"linalg\.(svd|eigh|qr)$")


def _values(sampled: Sampled) -> Array:
    return np.array(list(map(complex, sampled.real, sampled.imaginary)))


def _values_agree(row: Row, ours: Array, theirs: Array) -> bool:
    if _UNSET.search(row.operator) or not theirs.size:
        return True
    if _RANDOM.search(row.operator):  # a small tensor has too few values to tell
        spread = np.abs(theirs).std() + np.abs(ours).std()
        gap = abs(np.abs(ours).mean() - np.abs(theirs).mean())
        return bool(row.size != "large" or gap <= 0.25 * spread)
    if _ANY_SIGN.search(row.operator):
        ours, theirs = np.abs(ours), np.abs(theirs)
    tolerance = 0.05 if row.dtype == "bfloat16" else 0.002
    return np.allclose(ours, theirs, tolerance, tolerance * np.abs(theirs).mean())


def why_incomparable(row: Row) -> str | None:
    return next((why for rows, why in _INCOMPARABLE.items() if re.search(rows, str(row))), None)


def agree(row: Row, ours: list[Sampled], theirs: list[Sampled]) -> bool:
    if _TIES.search(str(row)):
        ours, theirs = ours[:1], theirs[:1]
    return len(ours) == len(theirs) and all(
        (a.shape, a.dtype) == (b.shape, b.dtype) and _values_agree(row, _values(a), _values(b))
        for a, b in zip(ours, theirs, strict=True)
    )
