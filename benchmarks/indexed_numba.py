"""The forward passes of the catalogue's loops, as Numba's users write them.

`indexed_calls` compiles them. The constants are float32, so that nothing is computed in float64."""

from typing import Any

import numpy as np
from numba import prange

ZERO, HALF, ONE, TWO, INF = np.array([0, 0.5, 1, 2, np.inf], np.float32)
_UNREACHABLE = np.float32(-1e30)


def selective_scan(x: Any, dt: Any, a: Any, b: Any, c: Any, skip: Any) -> Any:
    batch, steps, channels = x.shape
    y, state = np.empty_like(x), np.zeros((batch, channels, a.shape[1]), np.float32)
    for job in prange(batch * channels):
        i, d = job // channels, job % channels
        held = state[i, d]
        for t in range(steps):
            step, total = np.log1p(np.exp(dt[i, t, d])), skip[d] * x[i, t, d]
            drive = step * x[i, t, d]
            for n in range(len(held)):
                held[n] = np.exp(step * a[d, n]) * held[n] + drive * b[i, t, n]
                total += held[n] * c[i, t, n]
            y[i, t, d] = total
    return y, state


def state_space_duality(x: Any, dt: Any, a: Any, b: Any, c: Any, skip: Any) -> Any:
    heads, steps, width = x.shape
    y, state = np.empty_like(x), np.zeros((heads, b.shape[1], width), np.float32)
    for h in prange(heads):
        for t in range(steps):
            step, given, out = np.log1p(np.exp(dt[h, t])), x[h, t], y[h, t]
            gate = np.exp(step * a[h])
            for d in range(width):
                out[d] = skip[h] * given[d]
            for n in range(b.shape[1]):
                row, write, read = state[h, n], step * b[t, n], c[t, n]
                for d in range(width):
                    row[d] = gate * row[d] + write * given[d]
                    out[d] += read * row[d]
    return y, state


def gated_delta(q: Any, k: Any, v: Any, decay: Any, beta: Any) -> Any:
    heads, steps, width = v.shape
    result = np.empty_like(v)
    for h in prange(heads):
        state, error = np.zeros((k.shape[2], width), np.float32), np.empty(width, np.float32)
        for t in range(steps):
            gate, rate, out = np.exp(decay[h, t]), beta[h, t], result[h, t]
            for e in range(width):
                error[e], out[e] = v[h, t, e], ZERO
            for d in range(len(state)):
                key = gate * k[h, t, d]
                for e in range(width):
                    error[e] -= key * state[d, e]
            for d in range(len(state)):
                key, query = rate * k[h, t, d], q[h, t, d]
                for e in range(width):
                    state[d, e] = gate * state[d, e] + key * error[e]
                    out[e] += query * state[d, e]
    return result


def farthest_points(points: Any, count: int) -> Any:
    clouds, size, width = points.shape
    result = np.empty((clouds, count), np.int64)
    for i in prange(clouds):
        near, last = np.full(size, INF), 0
        for k in range(count):
            result[i, k], centre, most = last, points[i, last], -ONE
            for n in range(size):
                far = ZERO
                for d in range(width):
                    gap = points[i, n, d] - centre[d]
                    far += gap * gap
                near[n] = min(near[n], far)
                if near[n] > most:
                    most, last = near[n], n
    return result


def lfilter(x: Any, b: Any, a: Any) -> Any:
    result, scale = np.empty_like(x), ONE / a[0]
    for i in prange(len(x)):
        delayed = np.zeros(len(a), np.float32)
        for t in range(x.shape[1]):
            given = x[i, t]
            result[i, t] = out = (b[0] * given + delayed[0]) * scale
            for n in range(len(a) - 1):
                delayed[n] = delayed[n + 1] + b[n + 1] * given - a[n + 1] * out
    return result


def soft_dtw(x: Any, y: Any, gamma: float) -> Any:
    result, soft = np.empty(len(x), np.float32), np.float32(gamma)
    for p in prange(len(x)):
        row = np.full(y.shape[1], INF)
        for i in range(x.shape[1]):
            corner, left = INF if i else ZERO, INF
            for j in range(len(row)):
                far, above = ZERO, row[j]
                for d in range(x.shape[2]):
                    gap = x[p, i, d] - y[p, j, d]
                    far += gap * gap
                least = min(corner, above, left)
                total = np.exp((least - corner) / soft) + np.exp((least - above) / soft)
                left = far + least - soft * np.log(total + np.exp((least - left) / soft))
                corner, row[j] = above, left
        result[p] = row[-1]
    return result


def ray_weights(density: Any, length: Any, start: Any) -> Any:
    weight, left = np.empty_like(density), np.empty(len(start) - 1, np.float32)
    for r in prange(len(left)):
        through = ONE
        for e in range(start[r], start[r + 1]):
            weight[e] = -through * np.expm1(-density[e] * length[e])
            through -= weight[e]
        left[r] = through
    return weight, left


def ctc_loss(logits: Any, target: Any, frames: Any, labels: Any) -> Any:
    result = np.empty(len(logits), np.float32)
    for i in prange(len(logits)):
        score = np.full(2 * labels[i] + 3, _UNREACHABLE)  # the first two entries are padding
        score[2] = ZERO
        for t in range(frames[i]):
            row, total = logits[i, t], ZERO
            top = row.max()
            for logit in row:
                total += np.exp(logit - top)
            norm = top + np.log(total)
            for s in range(2 * labels[i], -1, -1):
                symbol = target[i, s // 2] if s % 2 else 0
                skips = s % 2 == 1 and s > 1 and symbol != target[i, s // 2 - 1]
                most = max(score[s + 2], score[s + 1], score[s] if skips else _UNREACHABLE)
                total = np.exp(score[s + 2] - most) + np.exp(score[s + 1] - most)
                if skips:
                    total += np.exp(score[s] - most)
                score[s + 2] = most + np.log(total) + row[symbol] - norm
        result[i] = -np.logaddexp(score[-1], score[-2])
    return result


def composite_gaussians(pixel: Any, centre: Any, conic: Any, opacity: Any, colour: Any) -> Any:
    tiles, count, channels = colour.shape
    image = np.zeros((tiles, len(pixel), channels), np.float32)
    left = np.empty((tiles, len(pixel)), np.float32)
    for job in prange(left.size):
        i, p, through = job // len(pixel), job % len(pixel), ONE
        for g in range(count):
            x, y = pixel[p, 0] - centre[i, g, 0], pixel[p, 1] - centre[i, g, 1]
            far = conic[i, g, 0] * x * x + TWO * conic[i, g, 1] * x * y + conic[i, g, 2] * y * y
            weight = through * opacity[i, g] * np.exp(-HALF * far)
            for c in range(channels):
                image[i, p, c] += weight * colour[i, g, c]
            through -= weight
            if through < 1e-4:
                break
        left[i, p] = through
    return image, left


def lambert_w(x: Any) -> Any:
    result = np.empty_like(x)
    for i in prange(len(x)):
        square = TWO + np.float32(2 * np.e) * x[i]
        w = np.log1p(x[i]) if x[i] > -0.25 else np.sqrt(square) - square / np.float32(3) - ONE
        miss = INF
        while abs(miss) > 1e-6 * abs(w) * (w + TWO):
            miss = w - x[i] * np.exp(-w)
            w -= miss / (w + ONE - (w + TWO) * miss / (TWO * w + TWO))
        result[i] = w
    return result
