"""The catalogue's loops that SciPy has."""

from typing import Any

import numpy as np
from scipy import signal, special


def lfilter(x: Any, b: Any, a: Any) -> Any:
    return signal.lfilter(b, a, x)


def lambert_w(x: Any) -> Any:
    return special.lambertw(x, tol=1e-6).real.astype(np.float32)
