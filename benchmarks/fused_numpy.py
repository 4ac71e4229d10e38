"""Functions of NumPy's arrays as their users write them, each with inputs to time it on.

`scale` shrinks the inputs, for the tests.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

Array = Any
Inputs = Callable[[int], tuple[Any, ...]]
FUNCTIONS: dict[str, tuple[Callable[..., Any], Inputs]] = {}


def timed_on(inputs: Inputs) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        FUNCTIONS[function.__name__] = function, inputs
        return function

    return register


def uniform(*shape: int) -> Array:
    return np.random.default_rng(shape).random(shape)


@timed_on(lambda scale: tuple(uniform(4, 1_000_000 // scale) * 90))
def haversine(lat1: Array, lon1: Array, lat2: Array, lon2: Array) -> Array:
    up, across = np.radians(lat2 - lat1), np.radians(lon2 - lon1)
    shrink = np.cos(np.radians(lat1)) * np.cos(np.radians(lat2))
    return 2 * 6371.0 * np.arcsin(np.sqrt(np.sin(up / 2) ** 2 + shrink * np.sin(across / 2) ** 2))


@timed_on(lambda scale: ((uniform(1080 // scale, 1920, 3) * 255).astype(np.uint8),))
def gamma_correction(image: Array) -> Array:
    return np.clip((image / 255) ** 2.2 * 300, 0, 255)


@timed_on(lambda scale: (uniform(1500 // scale, 1500),))
def heat_step(u: Array) -> Array:
    new = u.copy()
    new[1:-1, 1:-1] += 0.1 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])
    new[1:-1, 1:-1] -= 0.4 * u[1:-1, 1:-1]
    return new


@timed_on(lambda scale: (uniform(2000 // scale, 3), uniform(1500 // scale, 3)))
def nearest_distances(a: Array, b: Array) -> Array:
    return np.sqrt(((a[:, None, :] - b[None, :, :]) ** 2).sum(axis=-1).min(axis=1))


@timed_on(lambda scale: (uniform(4096 // scale, 1000).astype(np.float32),))
def softmax(x: Array) -> Array:
    weights = np.exp(x - x.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


@timed_on(lambda scale: (uniform(20_000 // scale, 100),))
def standard_scores(table: Array) -> Array:
    return (table - table.mean(axis=0)) / table.std(axis=0)


@timed_on(lambda scale: (uniform(3_000_000 // scale) - 0.5, uniform(3_000_000 // scale + 1)[1:]))
def huber_loss(predicted: Array, seen: Array) -> Array:
    gap = np.abs(predicted - seen)
    return np.where(gap < 0.5, 0.5 * gap**2, 0.5 * np.maximum(gap - 0.25, 0)).mean()


@timed_on(lambda scale: (uniform(20_000 // scale), np.linspace(0, 1, 400)))
def density_estimate(samples: Array, grid: Array) -> Array:
    return np.exp(-0.5 * ((grid[:, None] - samples) / 0.05) ** 2).mean(axis=1)
