"""The functions of `fused_numpy.py` as parallel loops for Numba."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit, prange

Array = Any


def loops(function: Callable[..., Array]) -> Callable[..., Array]:
    """Sums may be regrouped, as in pyops and JAX. Infinities and NaN keep their meaning."""
    options = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}
    compiled: Callable[..., Array] = njit(parallel=True, **options)(function)
    return compiled


@loops
def haversine(lat1: Array, lon1: Array, lat2: Array, lon2: Array) -> Array:
    result = np.empty_like(lat1)
    for i in prange(len(lat1)):
        up, across = math.radians(lat2[i] - lat1[i]), math.radians(lon2[i] - lon1[i])
        shrink = math.cos(math.radians(lat1[i])) * math.cos(math.radians(lat2[i]))
        square = math.sin(up / 2) ** 2 + shrink * math.sin(across / 2) ** 2
        result[i] = 2 * 6371.0 * math.asin(math.sqrt(square))
    return result


@loops
def gamma_correction(image: Array) -> Array:
    flat = image.ravel()
    result = np.empty(flat.shape)
    for i in prange(len(flat)):
        result[i] = min(max((flat[i] / 255) ** 2.2 * 300, 0), 255)
    return result.reshape(image.shape)


@loops
def heat_step(u: Array) -> Array:
    new = np.empty_like(u)
    new[0], new[-1] = u[0], u[-1]
    for i in prange(1, len(u) - 1):
        new[i, 0], new[i, -1] = u[i, 0], u[i, -1]
        for j in range(1, u.shape[1] - 1):
            around = u[i + 1, j] + u[i - 1, j] + u[i, j + 1] + u[i, j - 1]
            new[i, j] = u[i, j] + 0.1 * around - 0.4 * u[i, j]
    return new


@loops
def nearest_distances(a: Array, b: Array) -> Array:
    result = np.empty(len(a))
    for i in prange(len(a)):
        least = np.inf
        for j in range(len(b)):
            square = 0.0
            for d in range(a.shape[1]):
                square += (a[i, d] - b[j, d]) ** 2
            least = min(least, square)
        result[i] = math.sqrt(least)
    return result


@loops
def softmax(x: Array) -> Array:
    result = np.empty_like(x)
    for i in prange(len(x)):
        top, total = x[i].max(), np.float32(0)
        for j in range(x.shape[1]):
            result[i, j] = np.exp(x[i, j] - top)
            total += result[i, j]
        for j in range(x.shape[1]):
            result[i, j] /= total
    return result


@loops
def standard_scores(table: Array) -> Array:
    rows, columns = table.shape
    mean, spread, result = np.zeros(columns), np.zeros(columns), np.empty_like(table)
    for i in range(rows):
        for j in range(columns):
            mean[j] += table[i, j]
    mean /= rows
    for i in range(rows):
        for j in range(columns):
            spread[j] += (table[i, j] - mean[j]) ** 2
    spread = np.sqrt(spread / rows)
    for i in prange(rows):
        for j in range(columns):
            result[i, j] = (table[i, j] - mean[j]) / spread[j]
    return result


@loops
def huber_loss(predicted: Array, seen: Array) -> Array:
    total = 0.0
    for i in prange(len(seen)):
        gap = abs(predicted[i] - seen[i])
        total += 0.5 * gap**2 if gap < 0.5 else 0.5 * max(gap - 0.25, 0)
    return total / len(seen)


@loops
def density_estimate(samples: Array, grid: Array) -> Array:
    result = np.empty_like(grid)
    for i in prange(len(grid)):
        total = 0.0
        for sample in samples:
            total += math.exp(-0.5 * ((grid[i] - sample) / 0.05) ** 2)
        result[i] = total / len(samples)
    return result
