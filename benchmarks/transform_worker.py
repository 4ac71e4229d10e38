"""One library's transforms: `python -m benchmarks.transform_worker LIBRARY THREADS`."""

import importlib
import sys
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from . import turns

_BATCH, _WIDTHS, _VARIABLES = 64, (32, 64, 64, 10), 100
_rng = np.random.default_rng(0)
_WEIGHTS = [_rng.normal(0, n**-0.5, (m, n)) for n, m in pairwise(_WIDTHS)]
_X, _Y = (_rng.standard_normal((_BATCH, width)) for width in (_WIDTHS[0], _WIDTHS[-1]))
_POINT = _rng.uniform(-1, 1, _VARIABLES)


def _loss(layers: Any, x: Any, y: Any) -> Any:
    for weight, bias in layers[:-1]:
        x = (weight @ x + bias).tanh()
    weight, bias = layers[-1]
    return ((weight @ x + bias - y) ** 2).mean()


def _per_sample_by_hand() -> Any:
    """For the first layer's weights, whose gradient passes through all the others."""
    hidden = [_X]
    for weight in _WEIGHTS[:-1]:
        hidden.append(np.tanh(hidden[-1] @ weight.T))
    grad = 2 * (hidden[-1] @ _WEIGHTS[-1].T - _Y) / _WIDTHS[-1]
    for weight, output in zip(_WEIGHTS[:0:-1], hidden[:0:-1], strict=True):
        grad = grad @ weight * (1 - output**2)
    return grad[:, :, None] * _X[:, None, :]


def _rosenbrock(x: Any) -> Any:
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


def _hessian_by_scipy() -> Any:
    return importlib.import_module("scipy.optimize").rosen_hess(_POINT)


def _tensor(lib: Any, values: Any) -> Any:
    return lib.tensor(values, dtype=lib.float32)


def _per_sample(lib: Any) -> Callable[[], Any]:
    layers = [(_tensor(lib, weight), lib.zeros(len(weight))) for weight in _WEIGHTS]
    x, y = _tensor(lib, _X), _tensor(lib, _Y)
    gradients = lib.func.vmap(lib.func.grad(_loss), in_dims=(None, 0, 0))
    return lambda: gradients(layers, x, y)[0][0]


def _hessian(transform: Callable[[Any], Any]) -> Callable[[Any], Callable[[], Any]]:
    def prepare(lib: Any) -> Callable[[], Any]:
        function, x = transform(lib.func), _tensor(lib, _POINT)
        return lambda: function(x)

    return prepare


# What prepares each piece of work, and what gives its expected result.
WORKS = {
    "per-sample gradients": (_per_sample, _per_sample_by_hand),
    "hessian": (_hessian(lambda func: func.hessian(_rosenbrock)), _hessian_by_scipy),
    "jacfwd of jacrev": (
        _hessian(lambda func: func.jacfwd(func.jacrev(_rosenbrock))),
        _hessian_by_scipy,
    ),
}


def main() -> None:
    lib = importlib.import_module(sys.argv[1])
    lib.set_num_threads(int(sys.argv[2]))
    turns.serve(
        f"{lib.__name__} {lib.__version__}",
        lambda work: np.allclose(WORKS[work][0](lib)().numpy(), WORKS[work][1](), 1e-4, 1e-4),
        lambda work: turns.seconds_per_call("call()", {"call": WORKS[work][0](lib)}),
    )


if __name__ == "__main__":
    main()
