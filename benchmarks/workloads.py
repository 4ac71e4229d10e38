"""Work that is too long for one expression, each with its NumPy twin differentiated by hand."""

from typing import Any

import numpy as np

_LINKS = 33  # of three operators each; the final sum makes 100


def chain_gradient(lib: Any, a: Any) -> Any:
    a.grad = None
    x = a
    for _ in range(_LINKS):
        x = lib.exp((x + a) * -0.5)
    x.sum().backward()
    return a.grad


def chain_gradient_by_hand(a: Any) -> Any:
    results = [a]
    for _ in range(_LINKS):
        results.append(np.exp((results[-1] + a) * -0.5))
    grad, total = np.ones_like(a), np.zeros_like(a)
    for result in results[:0:-1]:
        grad = grad * result * -0.5
        total += grad
    return total + grad


def lerp_and_gradients(lib: Any, a: Any, b: Any, w: Any, g: Any) -> tuple[Any, ...]:
    result = lib.lerp(a, b, w)
    return result, *lib.autograd.grad(result, (a, b, w), g)


def lerp_and_gradients_by_hand(a: Any, b: Any, w: Any, g: Any) -> tuple[Any, ...]:
    gap = b - a
    return a + w * gap, g * (1 - w), g * w, g * gap


def scatter_add_by_hand(a: Any, columns: Any, b: Any) -> Any:
    result = a.copy()
    np.add.at(result, (*np.indices(a.shape, sparse=True)[:-1], columns), b)
    return result
