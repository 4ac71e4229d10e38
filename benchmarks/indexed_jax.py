"""The catalogue's operators as JAX's users write them.

Where there are several usual ways, the others are `NAME_by_...`, and the fastest counts."""

import itertools
import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.ndimage import map_coordinates


def rope(x: Array, cosine: Array, sine: Array) -> Array:
    first, second = jnp.split(x, 2, -1)
    return jnp.concatenate([first * cosine - second * sine, second * cosine + first * sine], -1)


def linear_cross_entropy(x: Array, weight: Array, target: Array) -> Array:
    logits = x @ weight.T
    return jax.nn.logsumexp(logits, 1) - jnp.take_along_axis(logits, target[:, None], 1)[:, 0]


def _lag(q: Array) -> Array:
    position = jnp.arange(q.shape[-2])
    return position[:, None] - position


def _scores(q: Array, k: Array) -> Array:
    return q / math.sqrt(q.shape[-1]) @ k.mT


def _attend(score: Array, mask: Array, v: Array) -> Array:
    return jax.nn.softmax(jnp.where(mask, score, -jnp.inf)) @ v


def causal_attention(q: Array, k: Array, v: Array) -> Array:
    return _attend(_scores(q, k), _lag(q) >= 0, v)


def capped_attention(q: Array, k: Array, v: Array, slope: Array, cap: float) -> Array:
    score = cap * jnp.tanh(_scores(q, k) / cap) - slope[:, None, None] * _lag(q)
    return _attend(score, _lag(q) >= 0, v)


def window_attention(q: Array, k: Array, v: Array, window: int) -> Array:
    return _attend(_scores(q, k), (_lag(q) >= 0) & (_lag(q) < window), v)


def _far(x: Array, y: Array) -> Array:
    return ((x[:, None] - y) ** 2).sum(-1)


def _far_by_product(x: Array, y: Array) -> Array:
    return (x * x).sum(1, keepdims=True) + (y * y).sum(1) - 2 * x @ y.T


def gaussian_sum(x: Array, y: Array, weight: Array, sigma: float) -> Array:
    return jnp.exp(_far(x, y) / (-2 * sigma**2)) @ weight


def gaussian_sum_by_product(x: Array, y: Array, weight: Array, sigma: float) -> Array:
    return jnp.exp(_far_by_product(x, y) / (-2 * sigma**2)) @ weight


def chamfer_distance(x: Array, y: Array) -> Array:
    far = _far(x, y)
    return far.min(1).mean() + far.min(0).mean()


def chamfer_distance_by_search(x: Array, y: Array) -> Array:
    far = _far_by_product(x, y)
    to_y, to_x = x - y[far.argmin(1)], y - x[far.argmin(0)]
    return (to_y**2).sum(1).mean() + (to_x**2).sum(1).mean()


def _unit(x: Array) -> Array:
    return x * lax.rsqrt((x * x).sum(-1, keepdims=True))


def project_gaussians(
    centre: Array, quaternion: Array, scale: Array, camera: Array, focal: float
) -> tuple[Array, Array, Array]:
    w, x, y, z = _unit(quaternion).T
    entries = [
        *(1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)),
        *(2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)),
        *(2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)),
    ]
    rotation = jnp.stack(entries, -1).reshape(-1, 3, 3)
    seen = centre @ camera[:, :3].T + camera[:, 3]
    pixel = focal * seen[:, :2] / seen[:, 2:]
    jacobian = (focal * camera[:2, :3] - pixel[:, :, None] * camera[2, :3]) / seen[:, 2, None, None]
    axes = (jacobian[..., None] * rotation[:, None]).sum(2) * scale[:, None]
    return pixel, (axes[:, :, None] * axes[:, None]).sum(-1), seen[:, 2]


def spherical_harmonics(direction: Array, coefficient: Array) -> Array:
    x, y, z = _unit(direction).T
    a, b, c = math.sqrt(3), math.sqrt(15), math.sqrt(5) / 2
    second = b * x * y, b * y * z, c * (3 * z * z - 1), b * x * z, b / 2 * (x * x - y * y)
    basis = jnp.stack([jnp.ones_like(x), a * y, a * z, a * x, *second], -1)
    return (basis[..., None] / math.sqrt(4 * math.pi) * coefficient).sum(1)


def causal_conv1d(x: Array, weight: Array, bias: Array) -> Array:
    taps, steps = weight.shape[1], x.shape[-1]
    past = jnp.pad(x, ((0, 0), (0, 0), (taps - 1, 0)))
    terms = (weight[:, k, None] * past[..., k : k + steps] for k in range(taps))
    return jax.nn.silu(sum(terms, bias[:, None]))


def _pad(x: Array, width: int, mode: str) -> Array:
    return jnp.pad(x, ((0, 0), (width, width), (width, width)), mode)


def laplacian(x: Array) -> Array:
    u = _pad(x, 1, "reflect")
    return u[:, :-2, 1:-1] + u[:, 2:, 1:-1] + u[:, 1:-1, :-2] + u[:, 1:-1, 2:] - 4 * x


def correlation(first: Array, second: Array, radius: int) -> Array:
    (_, height, width), span = first.shape, 2 * radius + 1
    moved = _pad(second, radius, "constant")
    shifts = itertools.product(range(span), repeat=2)
    costs = [(first * moved[:, a : a + height, b : b + width]).sum(0) for a, b in shifts]
    return jnp.stack(costs).reshape(span, span, height, width)


def upfirdn2d(x: Array, kernel: Array, up: int, down: int, padding: int) -> Array:
    edges = [(padding, padding + up - 1)] * 2
    flipped = kernel[None, None, ::-1, ::-1]
    return lax.conv_general_dilated(x[:, None], flipped, (down, down), edges, (up, up))[:, 0]


def gaussian_filter(x: Array, sigma: float, radius: int) -> Array:
    bell = jax.nn.softmax(-((jnp.arange(-radius, radius + 1) / sigma) ** 2) / 2)
    image = _pad(x, radius, "reflect")
    for axis in (2, 1):
        shifted = [
            lax.slice_in_dim(image, k, k + x.shape[axis], axis=axis) for k in range(len(bell))
        ]
        image = sum(bell[k] * part for k, part in enumerate(shifted))
    return image


def maximum_filter(x: Array, radius: int) -> Array:
    span = 2 * radius + 1
    return lax.reduce_window(x, -jnp.inf, lax.max, (1, span, span), (1, 1, 1), "SAME")


def _counts(x: Array, window: int) -> Array:
    return jnp.minimum(jnp.arange(1, x.shape[-1] + 1), window)


def moving_mean(x: Array, window: int) -> Array:
    total = lax.reduce_window(x, 0.0, lax.add, (1, window), (1, 1), ((0, 0), (window - 1, 0)))
    return total / _counts(x, window)


def moving_mean_by_cumsum(x: Array, window: int) -> Array:
    total = jnp.pad(x, ((0, 0), (window, 0))).cumsum(-1)
    return (total[:, window:] - total[:, :-window]) / _counts(x, window)


def moving_var(x: Array, window: int) -> Array:
    return moving_mean(x * x, window) - moving_mean(x, window) ** 2


def moving_var_by_cumsum(x: Array, window: int) -> Array:
    return moving_mean_by_cumsum(x * x, window) - moving_mean_by_cumsum(x, window) ** 2


def int4_linear(x: Array, packed: Array, scale: Array, group: int) -> Array:
    codes = jnp.stack([packed & 15, packed >> 4], -1).reshape(len(packed), -1, group)
    return x @ ((codes.astype(x.dtype) - 8) * scale[..., None]).reshape(len(packed), -1).T


def _sample(image: Array, x: Array, y: Array, outside: str = "constant") -> Array:
    return jax.vmap(lambda channel: map_coordinates(channel, [y, x], 1, outside))(image)


def bilinear_sample(image: Array, points: Array) -> Array:
    return _sample(image, points[:, 0], points[:, 1])


def deform_conv2d(image: Array, offset: Array, weight: Array) -> Array:
    rows, columns, _, height, width = offset.shape
    a, b = jnp.arange(rows) - rows // 2, jnp.arange(columns) - columns // 2
    y = offset[:, :, 0] + (a[:, None, None, None] + jnp.arange(height)[:, None])
    x = offset[:, :, 1] + (b[:, None, None] + jnp.arange(width))
    return jnp.tensordot(weight, _sample(image, x, y), 3)


def deform_attention(
    value: Array, level: Array, points: Array, weight: Array, sides: Sequence[int]
) -> Array:
    images = jnp.split(value.mT, np.cumsum(np.square(sides))[:-1], -1)
    samples = []
    for number, (image, side) in enumerate(zip(images, sides, strict=True)):
        x, y = jnp.moveaxis(points[:, :, number] * side - 0.5, -1, 0)
        samples.append(jax.vmap(_sample)(image.reshape(len(value), -1, side, side), x, y))
    return (jnp.stack(samples, -2) * weight[:, None]).sum((-2, -1)).mT


def scatter_sum(x: Array, group: Array, groups: int) -> Array:
    return jax.ops.segment_sum(x, group, groups)


def scatter_mean(x: Array, group: Array, groups: int) -> Array:
    hits = scatter_sum(jnp.ones((len(x), 1)), group, groups)
    return scatter_sum(x, group, groups) / jnp.maximum(hits, 1)


def scatter_max(x: Array, group: Array, groups: int) -> Array:
    return jax.ops.segment_max(x, group, groups)


def scatter_softmax(x: Array, group: Array, groups: int) -> Array:
    share = jnp.exp(x - scatter_max(lax.stop_gradient(x), group, groups)[group])
    return share / scatter_sum(share, group, groups)[group]


def hash_encoding(points: Array, table: Array, resolutions: Sequence[int]) -> Array:
    levels, entries, _ = table.shape
    corner = np.array(list(itertools.product((0, 1), repeat=3)), np.uint32)
    scaled = points[:, None, None] * jnp.array(resolutions)[:, None, None]
    cell = jnp.floor(scaled)
    i, j, k = jnp.moveaxis(cell.astype(jnp.uint32) + corner, -1, 0)
    x, y, z = jnp.moveaxis(jnp.where(corner, scaled - cell, cell + 1 - scaled), -1, 0)
    slot = (i ^ j * np.uint32(2654435761) ^ k * np.uint32(805459861)) & (entries - 1)
    return ((x * y * z)[..., None] * table[jnp.arange(levels)[:, None], slot]).sum(2)


def clebsch_gordan(
    x: Array, y: Array, path: Array, coefficient: Array, components: int, dense: Array
) -> Array:
    return jnp.einsum("nj,ijk->nki", y, dense) @ x


def paged_attention(q: Array, keys: Array, values: Array, pages: Array, length: Array) -> Array:
    k, v = (
        cache[pages].swapaxes(1, 2).reshape(*q.shape[:2], -1, cache.shape[-1])
        for cache in (keys, values)
    )
    mask = jnp.arange(k.shape[2]) < length[:, None, None, None]
    return _attend(_scores(q[:, :, None], k), mask, v)[:, :, 0]


def expert_linear(x: Array, weight: Array, start: Array, counts: Sequence[int]) -> Array:
    parts = jnp.split(x, np.cumsum(counts)[:-1])
    return jnp.concatenate([rows @ w for rows, w in zip(parts, jnp.unstack(weight), strict=True)])


def roi_align(image: Array, boxes: Array, bins: int) -> Array:
    steps = (jnp.arange(2 * bins) + 0.5) / (2 * bins)
    low, high = boxes[:, :2, None], boxes[:, 2:, None]
    x, y = (low + steps * (high - low) - 0.5).swapaxes(0, 1)
    x, y = jnp.broadcast_arrays(x[:, None], y[:, :, None])
    samples = _sample(image, x, y, "nearest").reshape(len(image), -1, bins, 2, bins, 2)
    return samples.mean((3, 5)).swapaxes(0, 1)


def segment_sum(x: Array, start: Array, group: Array) -> Array:
    return jax.ops.segment_sum(x, group, len(start) - 1, indices_are_sorted=True)


def segment_max(x: Array, start: Array, group: Array) -> Array:
    return jax.ops.segment_max(x, group, len(start) - 1, indices_are_sorted=True)


def sparse_matmul(value: Array, column: Array, start: Array, dense: Array, row: Array) -> Array:
    return segment_sum(value[:, None] * dense[column], start, row)
