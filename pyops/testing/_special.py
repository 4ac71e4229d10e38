"""Special functions in long double. SciPy's are only as precise as the kernels."""

from __future__ import annotations

from typing import Any

import numpy as np

from pyops.testing._arrays import Values

_PI = 4 * np.arctan(np.longdouble(1))
_BERNOULLI = [
    np.longdouble(top) / bottom
    for top, bottom in [(1, 6), (-1, 30), (1, 42), (-1, 30), (5, 66), (-691, 2730), (7, 6)]
]
_SHIFT = 24  # from where the asymptotic series are precise


def erf(x: Values) -> Values:
    """This series has no cancellation."""
    bounded = np.clip(np.nan_to_num(x), -7, 7)
    twice_square, term, total = 2 * bounded * bounded, bounded, bounded
    for odd in range(3, 500, 2):
        term = term * twice_square / odd
        total = total + term
        if odd % 16 == 1 and np.all(np.abs(term) <= np.abs(total) * 1e-21):
            break
    result = np.clip(2 / np.sqrt(_PI) * np.exp(-bounded * bounded) * total, -1, 1)
    return np.where(np.isnan(x), x, result)


def erfc(x: Values) -> Values:
    far = np.clip(x, 1.5, 200)
    fraction = far
    for k in range(160, 0, -1):
        fraction = far + k / (2 * fraction)
    return np.where(x < 1.5, 1 - erf(x), np.exp(-far * far) / (np.sqrt(_PI) * fraction))


def erfinv(x: Values) -> Values:
    """One step of Newton's method from SciPy's value."""
    import scipy.special

    size = np.abs(x)
    rough = np.where(
        size < 0.5,
        scipy.special.erfinv(size.astype(float)),
        scipy.special.erfcinv((1 - size).astype(float)),
    ).astype(np.longdouble)
    miss = np.where(size < 0.5, size - erf(rough), erfc(rough) - (1 - size))
    step = np.where(size < 1, miss * np.sqrt(_PI) / 2 * np.exp(rough * rough), 0)
    return np.asarray(np.copysign(rough + step, x))


def _sinpi(x: Values) -> Values:
    whole = np.rint(x)
    return np.asarray(np.sin(_PI * (x - whole)) * (1 - 2 * (whole % 2)))


def sinc(x: Values) -> Values:
    return np.where(x == 0, 1, _sinpi(x) / (_PI * x))


def _hurwitz(s: Any, x: Any) -> Values:
    """The sum of (x + k)^-s over k >= 0. For s = 1, less its infinite part, it is -digamma(x)."""
    far = x + _SHIFT
    total, factor = far**-s / 2, s * far ** (-s - 1) / 2
    for k, number in enumerate(_BERNOULLI, 1):
        total = total + number * factor
        factor = factor * (s + 2 * k - 1) * (s + 2 * k) / (far * far * (2 * k + 1) * (2 * k + 2))
    for k in reversed(range(_SHIFT)):
        total = total + (x + k) ** -s
    return np.asarray(total + np.where(s == 1, -np.log(far), far ** (1 - s) / (s - 1)))


def _positive_lgamma(x: Values) -> Values:
    far = x + _SHIFT
    total = (far - 0.5) * (np.log(far) - 1) + (np.log(2 * _PI) - 1) / 2
    for k, number in enumerate(_BERNOULLI, 1):
        total = total + number / (2 * k * (2 * k - 1)) * far ** (1 - 2 * k)
    total = (
        total - np.log(np.prod([(x + k) / far for k in range(_SHIFT)], 0)) - _SHIFT * np.log(far)
    )
    # Around the roots at 1 and 2, that cancels, and a Taylor series at 2 takes over.
    shifted = x < 1.5
    t, orders = np.where(shifted, x - 1, x - 2), np.arange(64, 0, -1, dtype=np.longdouble)
    series = np.polyval(_hurwitz(orders, np.longdouble(2)) / orders, -t) * -t
    series = series - np.where(shifted, np.log(x), 0)
    return np.asarray(np.where((x > 0.25) & (x < 3), series, total))


def lgamma(x: Values) -> Values:
    direct = _positive_lgamma(np.where(x < 0, 1 - x, x))
    result = np.where(x < 0, np.log(_PI / np.abs(_sinpi(x))) - direct, direct)
    return np.where(np.isinf(x), np.inf, result)


def digamma(x: Values) -> Values:
    direct = -_hurwitz(np.longdouble(1), np.where(x < 0, 1 - x, x))
    rest = x - np.rint(x)
    cotangent = np.where(rest == 0, np.nan, _sinpi(0.5 - np.abs(rest)) / _sinpi(rest))
    return np.where(x == 0, -1 / x, np.where(x < 0, direct - _PI * cotangent, direct))


def polygamma(n: Any, x: Values) -> Values:
    n = np.rint(n)
    sign = np.where(n % 2, 1, -1)
    every_k = sign * _hurwitz(n + 1, x - np.floor(x)) + _hurwitz(n + 1, np.ceil(x) - x)
    reflected = np.where(x % 1 == 0, sign * np.inf, every_k - _hurwitz(n + 1, 1 - x))
    factorials = np.cumprod(np.maximum(np.arange(1700, dtype=np.longdouble), 1))
    factorial = factorials[np.clip(n, 0, len(factorials) - 1).astype(int)]
    return np.asarray(factorial * np.where(x > 0, sign * _hurwitz(n + 1, x), reflected))
