"""The catalogue's loops as JAX's users write them.

Where there are several usual ways, the others are `NAME_by_...`, and the fastest counts."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

_UNREACHABLE = 1e30  # a cost; infinity would make the gradients NaN


def _steps_first(*arrays: Array) -> list[Array]:
    return [array.swapaxes(0, 1) for array in arrays]


def selective_scan(
    x: Array, dt: Array, a: Array, b: Array, c: Array, skip: Array
) -> tuple[Array, Array]:
    def advance(state: Array, now: list[Array]) -> tuple[Array, Array]:
        step, given, write, read = now
        drive = (step * given)[..., None] * write[:, None]
        state = jnp.exp(step[..., None] * a) * state + drive
        return state, (state * read[:, None]).sum(2)

    first = jnp.zeros((len(x), *a.shape))
    state, y = lax.scan(advance, first, _steps_first(jax.nn.softplus(dt), x, b, c))
    return y.swapaxes(0, 1) + skip * x, state


def state_space_duality(
    x: Array, dt: Array, a: Array, b: Array, c: Array, skip: Array
) -> tuple[Array, Array]:
    def advance(state: Array, now: list[Array]) -> tuple[Array, Array]:
        gate, drive, write, read = now
        state = gate[:, None, None] * state + write[:, None] * drive[:, None]
        return state, (read[:, None] * state).sum(1)

    step, first = jax.nn.softplus(dt), jnp.zeros((len(x), b.shape[1], x.shape[2]))
    parts = _steps_first(jnp.exp(step * a[:, None]), step[..., None] * x)
    state, y = lax.scan(advance, first, [*parts, b, c])
    return y.swapaxes(0, 1) + skip[:, None, None] * x, state


def gated_delta(q: Array, k: Array, v: Array, decay: Array, beta: Array) -> Array:
    def advance(state: Array, now: tuple[Array, ...]) -> tuple[Array, Array]:
        query, key, value, gate, rate = now
        state = gate * state
        state += jnp.outer(key, rate * (value - key @ state))
        return state, query @ state

    def head(*parts: Array) -> Array:
        return lax.scan(advance, jnp.zeros((k.shape[2], v.shape[2])), parts)[1]

    return jax.vmap(head)(q, k, v, jnp.exp(decay), beta)


def farthest_points(points: Array, count: int) -> Array:
    def cloud(planes: Array) -> Array:
        def advance(carry: tuple[Array, Array], _: None) -> tuple[tuple[Array, Array], Array]:
            near, last = carry
            near = jnp.minimum(near, sum((plane - plane[last]) ** 2 for plane in planes))
            return (near, near.argmax()), last

        return lax.scan(advance, (jnp.full(planes.shape[1], jnp.inf), 0), length=count)[1]

    return jax.vmap(cloud)(points.mT)


def lfilter(x: Array, b: Array, a: Array) -> Array:
    """The transposed direct form."""
    b, a = b[:, None] / a[0], a[:, None] / a[0]

    def advance(delayed: Array, given: Array) -> tuple[Array, Array]:
        out = b[0] * given + delayed[0]
        return jnp.pad(delayed[1:], ((0, 1), (0, 0))) + b[1:] * given - a[1:] * out, out

    return lax.scan(advance, jnp.zeros((len(a) - 1, len(x))), x.T)[1].T


def _shifted(x: Array, places: int) -> Array:
    return jnp.pad(x[:, :-places], ((0, 0), (places, 0)), constant_values=-_UNREACHABLE)


def _log_sum(first: Array, second: Array, third: Array) -> Array:
    most = lax.stop_gradient(jnp.maximum(jnp.maximum(first, second), third))
    return most + jnp.log(jnp.exp(first - most) + jnp.exp(second - most) + jnp.exp(third - most))


def soft_dtw(x: Array, y: Array, gamma: float) -> Array:
    """An anti-diagonal at a time. Its entry `i` is in row `i` of the table."""

    def advance(carry: tuple[Array, Array], gain: Array) -> tuple[tuple[Array, Array], None]:
        last, corner = carry
        above = _shifted(last, 1)
        return (gain + _log_sum(corner, above, last), above), None

    far = (x**2).sum(2)[:, :, None] + (y**2).sum(2)[:, None] - 2 * x @ y.mT
    pairs, rows, _ = far.shape
    padded = jnp.pad(far / -gamma, ((0, 0), (0, 0), (0, rows)), constant_values=-_UNREACHABLE)
    skewed = padded.reshape(pairs, -1)[:, :-rows].reshape(pairs, rows, -1)
    first = jnp.full((pairs, rows), -_UNREACHABLE)
    (last, _), _ = lax.scan(advance, (first, first.at[:, 0].set(0)), jnp.moveaxis(skewed, 2, 0))
    return -gamma * last[:, -1]


def ray_weights(
    density: Array, length: Array, start: Array, ray: Array, place: Array, longest: int
) -> tuple[Array, Array]:
    """Each ray is padded to the longest."""
    depth, order = density * length, {"indices_are_sorted": True, "unique_indices": True}
    padded = jnp.zeros((len(start) - 1) * longest).at[place].set(depth, **order)
    total = padded.reshape(-1, longest).cumsum(1)
    through = jnp.exp(-total.ravel().at[place].get(**order))
    return through * jnp.expm1(depth), jnp.exp(-total[:, -1])


def ray_weights_by_scan(
    density: Array, length: Array, start: Array, ray: Array, place: Array, longest: int
) -> tuple[Array, Array]:
    """One scan over all samples, which starts afresh with each ray."""

    def advance(total: Array, now: tuple[Array, Array]) -> tuple[Array, Array]:
        total = jnp.where(now[0], 0, total) + now[1]
        return total, total

    depth = density * length
    through = jnp.exp(-lax.scan(advance, jnp.zeros(()), (place % longest == 0, depth))[1])
    return through * jnp.expm1(depth), through[start[1:] - 1]


def ctc_loss(logits: Array, target: Array, frames: Array, labels: Array) -> Array:
    symbol = jnp.zeros((len(target), 2 * target.shape[1] + 1), int).at[:, 1::2].set(target)
    barred = jnp.where(symbol == jnp.roll(symbol, 2, 1), -_UNREACHABLE, 0)

    def advance(score: Array, now: list[Array]) -> tuple[Array, None]:
        gain, running = now
        moved = gain + _log_sum(score, _shifted(score, 1), _shifted(score, 2) + barred)
        return jnp.where(running[:, None], moved, score), None

    gains = jax.nn.log_softmax(logits) @ jax.nn.one_hot(symbol, logits.shape[2]).mT
    running = jnp.arange(logits.shape[1]) < frames[:, None]
    first = jnp.full(symbol.shape, -_UNREACHABLE).at[:, 0].set(0)
    score, _ = lax.scan(advance, first, _steps_first(gains, running))
    ends = jnp.take_along_axis(score, 2 * labels[:, None] - jnp.arange(2), 1)
    return -jax.nn.logsumexp(ends, 1)


def _alpha(pixel: Array, centre: Array, conic: Array, opacity: Array) -> Array:
    """The pixels become the last axis."""
    x, y = (pixel[:, axis] - centre[..., axis, None] for axis in range(2))
    xx, xy, yy = jnp.split(conic / -2, 3, -1)
    return opacity[..., None] * jnp.exp((xx * x + 2 * xy * y) * x + yy * y * y)


def composite_gaussians(
    pixel: Array, centre: Array, conic: Array, opacity: Array, colour: Array
) -> tuple[Array, Array]:
    def advance(through: Array, alpha: Array) -> tuple[Array, Array]:
        weight = jnp.where(through >= 1e-4, through * alpha, 0)
        return through - weight, weight

    alphas = _alpha(pixel, *_steps_first(centre, conic, opacity))
    left, weight = lax.scan(advance, jnp.ones(alphas.shape[1:]), alphas)
    return jnp.einsum("gtp,tgc->tpc", weight, colour), left


def _lambert_w(x: Array) -> Array:
    def unfinished(carry: tuple[Array, Array]) -> Array:
        w, miss = carry
        return (abs(miss) > 1e-6 * abs(w) * (w + 2)).any()

    def advance(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        w, _ = carry
        miss = w - x * jnp.exp(-w)
        return w - miss / (w + 1 - (w + 2) * miss / (2 * w + 2)), miss

    square = 2 + 2 * jnp.e * x
    guess = jnp.where(x > -0.25, jnp.log1p(x), jnp.sqrt(square) - square / 3 - 1)
    return lax.while_loop(unfinished, advance, (guess, jnp.full_like(x, jnp.inf)))[0]


# JAX has no reverse mode for a `while_loop`, so this gives the slope at the solution.
lambert_w: Any = jax.custom_jvp(_lambert_w)
lambert_w.defjvps(lambda tangent, w, _: tangent * jnp.exp(-w) / (w + 1))
