"""Whether two libraries computed the same thing. Accuracy has checks of its own."""

import re

import numpy as np

from .inputs import Array
from .rows import Row
from .running import Sampled

_UNSET = re.compile("empty")
_TIES = re.compile(r"^(mode|sort\(.*(bfloat16|int64)).*forward")  # which may take any index
_INCOMPARABLE = {
    r"^sort\(.*large.*bfloat16 backward": "the libraries break ties differently",
    r"^layer_norm\(.*large.*bfloat16 backward": "PyTorch rounds the weight's gradient as it sums",
    r"^F.ctc_loss\(.*backward": "PyTorch's gradient is right only through a `log_softmax`",
    r"^as_strided_scatter\(.*backward": "PyTorch's gradient disagrees with finite differences",
}
_ANY_SIGN = re.compile(r"linalg\.(svd|eigh|qr)$")
_DEVIATIONS = 7


def _values(sampled: Sampled) -> Array:
    return np.array(list(map(complex, sampled.real, sampled.imaginary)))


def _draws_agree(ours: Array, theirs: Array, tolerance: float) -> bool:
    """Both have a row for each call. Each element, and each quantile of a call's elements, must
    have the same mean in both.

    If the distributions are the same, each gap is as likely to have either sign. By Hoeffding's
    inequality, a column's sum then exceeds t times its norm with a probability under
    2 exp(-t^2 / 2), whatever the distribution. For t = 7 that is 5e-11.
    """
    if not np.isfinite(ours).all():
        return False
    gaps = np.hstack([ours - theirs, np.sort(ours) - np.sort(theirs)])
    chance = _DEVIATIONS * np.linalg.norm(gaps, axis=0) / len(gaps)
    rounding = tolerance * np.abs(theirs).mean()
    return bool((np.abs(gaps.mean(0)) <= chance + rounding).all())


def _values_agree(row: Row, ours: Array, theirs: Array) -> bool:
    if _UNSET.search(row.operator) or not theirs.size:
        return True
    tolerance = 0.05 if row.dtype == "bfloat16" else 0.002
    if row.draws > 1:
        return _draws_agree(ours.reshape(row.draws, -1), theirs.reshape(row.draws, -1), tolerance)
    if row.is_random:
        spread = np.abs(theirs).std() + np.abs(ours).std()
        gap = abs(np.abs(ours).mean() - np.abs(theirs).mean())
        return bool(gap <= 0.25 * spread)
    if _ANY_SIGN.search(row.operator):
        ours, theirs = np.abs(ours), np.abs(theirs)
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
