"""The arguments of each operator that `benchmarks.indexed` times, made from its sizes."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree


@dataclass(frozen=True)
class Inputs:
    arguments: tuple[Any, ...]
    constant: tuple[int, ...] = ()  # the floating arguments whose gradient nobody asks for
    # Other forms of the integer arguments, which a peer's user would keep at hand.
    for_peers: dict[str, Any] = field(default_factory=dict)
    channels_last: bool = False

    @property
    def differentiated(self) -> list[int]:
        return [
            position
            for position, argument in enumerate(self.arguments)
            if getattr(argument, "dtype", None) == np.float32 and position not in self.constant
        ]


def _normal(rng: Generator, *shape: int) -> Any:
    return rng.standard_normal(shape, np.float32)


def _distinct(rng: Generator, *shape: int) -> Any:
    """Libraries split a maximum's gradient among ties differently, so there are none."""
    count = math.prod(shape)
    return (rng.permutation(count) / count).astype(np.float32).reshape(shape)


def _off_grid(rng: Generator, low: Any, high: Any, *shape: int) -> Any:
    """Coordinates that rounding cannot move across a whole number, where a gradient jumps."""
    return (rng.integers(low, high, shape) + rng.uniform(0.05, 0.95, shape)).astype(np.float32)


def _groups(rng: Generator, rows: int, groups: int) -> Any:
    """Each row's group. None is empty."""
    return rng.permutation(np.append(np.arange(groups), rng.integers(0, groups, rows - groups)))


def _starts(group: Any) -> Any:
    return np.append(0, np.bincount(group).cumsum())


def rope(rng: Generator, heads: int, positions: int, width: int) -> Inputs:
    angle = np.outer(np.arange(positions), np.geomspace(1, 1e-4, width // 2)).astype(np.float32)
    return Inputs((_normal(rng, heads, positions, width), np.cos(angle), np.sin(angle)), (1, 2))


def linear_cross_entropy(rng: Generator, rows: int, width: int, classes: int) -> Inputs:
    weight = _normal(rng, classes, width) / math.sqrt(width)
    return Inputs((_normal(rng, rows, width), weight, rng.integers(0, classes, rows)))


def causal_attention(rng: Generator, heads: int, positions: int, width: int) -> Inputs:
    return Inputs(tuple(_normal(rng, 1, heads, positions, width) for _ in "qkv"))


def capped_attention(rng: Generator, heads: int, positions: int, width: int) -> Inputs:
    slope = np.geomspace(1 / 256, 1 / 64, heads, dtype=np.float32)
    return Inputs((*causal_attention(rng, heads, positions, width).arguments, slope, 30.0), (3,))


def window_attention(rng: Generator, heads: int, positions: int, width: int, window: int) -> Inputs:
    return Inputs((*causal_attention(rng, heads, positions, width).arguments, window))


def chamfer_distance(rng: Generator, first: int, second: int, dimensions: int) -> Inputs:
    """A point whose two nearest neighbours almost tie is drawn again, or rounding would choose."""
    x, y = _normal(rng, first, dimensions), _normal(rng, second, dimensions)
    redrawn = True
    while redrawn:
        redrawn = False
        for points, others in ((x, y), (y, x)):
            nearest, next_nearest = KDTree(others).query(points, 2)[0].T ** 2
            tied = next_nearest - nearest < 1e-5 * dimensions
            points[tied] = _normal(rng, tied.sum(), dimensions)
            redrawn |= tied.any()
    return Inputs((x, y))


def gaussian_sum(rng: Generator, first: int, second: int, dimensions: int, width: int) -> Inputs:
    x, y = _normal(rng, first, dimensions), _normal(rng, second, dimensions)
    return Inputs((x, y, _normal(rng, second, width), math.sqrt(dimensions / 3)))


def project_gaussians(rng: Generator, count: int) -> Inputs:
    camera = np.column_stack([np.linalg.qr(_normal(rng, 3, 3))[0], [0, 0, 10]]).astype(np.float32)
    centre, quaternion, scale = (_normal(rng, count, width) for width in (3, 4, 3))
    return Inputs((centre, quaternion, np.exp(scale / 4), camera, 10.0), (3,))


def spherical_harmonics(rng: Generator, count: int, channels: int) -> Inputs:
    return Inputs((_normal(rng, count, 3), _normal(rng, count, 9, channels)))


def causal_conv1d(rng: Generator, batch: int, channels: int, steps: int, taps: int) -> Inputs:
    weight, bias = _normal(rng, channels, taps), _normal(rng, channels)
    return Inputs((_normal(rng, batch, channels, steps), weight, bias))


def laplacian(rng: Generator, *shape: int) -> Inputs:
    return Inputs((_normal(rng, *shape),))


def correlation(rng: Generator, channels: int, height: int, width: int, radius: int) -> Inputs:
    return Inputs((*_normal(rng, 2, channels, height, width), radius))


def upfirdn2d(rng: Generator, channels: int, height: int, width: int, up: int, down: int) -> Inputs:
    return Inputs((_normal(rng, channels, height, width), _normal(rng, 4, 4), up, down, 2), (1,))


def gaussian_filter(rng: Generator, channels: int, height: int, width: int, radius: int) -> Inputs:
    return Inputs((_normal(rng, channels, height, width), radius / 3, radius))


def maximum_filter(rng: Generator, channels: int, height: int, width: int, radius: int) -> Inputs:
    return Inputs((_distinct(rng, channels, height, width), radius))


def moving_mean(rng: Generator, rows: int, steps: int, window: int) -> Inputs:
    return Inputs((_normal(rng, rows, steps), window))


def int4_linear(rng: Generator, rows: int, width: int, outputs: int, group: int) -> Inputs:
    packed = rng.integers(0, 256, (outputs, width // 2), np.uint8)
    scale = _normal(rng, outputs, width // group)
    return Inputs((_normal(rng, rows, width), packed, scale, group), (2,))


def bilinear_sample(rng: Generator, channels: int, height: int, width: int, points: int) -> Inputs:
    where = _off_grid(rng, -1, [width, height], points, 2)
    return Inputs((_normal(rng, channels, height, width), where))


def deform_conv2d(rng: Generator, channels: int, height: int, width: int, outputs: int) -> Inputs:
    offset = _off_grid(rng, -2, 2, 3, 3, 2, height, width)
    weight = _normal(rng, outputs, channels, 3, 3)
    return Inputs((_normal(rng, channels, height, width), offset, weight))


def deform_attention(rng: Generator, heads: int, queries: int, side: int, width: int) -> Inputs:
    """Three square images, each half as wide as the last, and four points in each."""
    sides = side >> np.arange(3)
    start = np.append(0, (sides * sides).cumsum())
    level = np.column_stack([start[:-1], sides, sides])
    extent = sides[:, None, None]
    points = (_off_grid(rng, -1, extent, heads, queries, 3, 4, 2) + 0.5) / extent
    value, weight = _normal(rng, heads, start[-1], width), _normal(rng, heads, queries, 3, 4)
    for_peers = {"sides": tuple(sides.tolist())}
    return Inputs((value, level, points.astype(np.float32), weight), for_peers=for_peers)


def scatter_sum(rng: Generator, rows: int, width: int, groups: int) -> Inputs:
    return Inputs((_normal(rng, rows, width), _groups(rng, rows, groups), groups))


def scatter_max(rng: Generator, rows: int, width: int, groups: int) -> Inputs:
    return Inputs((_distinct(rng, rows, width), _groups(rng, rows, groups), groups))


def hash_encoding(rng: Generator, points: int, levels: int, entries: int, width: int) -> Inputs:
    resolutions = [int(16 * 1.5**level) for level in range(levels)]
    table = _normal(rng, levels, entries, width)
    return Inputs((rng.random((points, 3), np.float32), table, resolutions))


def clebsch_gordan(rng: Generator, edges: int, components: int, channels: int) -> Inputs:
    """A random ninth of the coefficients is not zero, about as many as for real harmonics."""
    cube = (components,) * 3
    kept = np.sort(rng.choice(components**3, components**3 // 9, replace=False))
    path, coefficient = np.column_stack(np.unravel_index(kept, cube)), _normal(rng, len(kept))
    dense = np.zeros(cube, np.float32)
    dense.flat[kept] = coefficient
    x, y = _normal(rng, edges, components, channels), _normal(rng, edges, components)
    return Inputs((x, y, path, coefficient, components), (3,), {"dense": dense})


def paged_attention(rng: Generator, batch: int, heads: int, longest: int, width: int) -> Inputs:
    """Pages hold 16 positions, and the sequences are at least half as long as the longest."""
    most = math.ceil(longest / 16)
    keys, values = _normal(rng, 2, batch * most, heads, 16, width)
    pages = rng.permutation(batch * most).reshape(batch, most)
    length = rng.integers(longest // 2, longest + 1, batch)
    return Inputs((_normal(rng, batch, heads, width), keys, values, pages, length))


def expert_linear(rng: Generator, rows: int, width: int, outputs: int, experts: int) -> Inputs:
    start = _starts(_groups(rng, rows, experts))
    arguments = _normal(rng, rows, width), _normal(rng, experts, width, outputs), start
    return Inputs(arguments, for_peers={"counts": tuple(np.diff(start).tolist())})


def roi_align(rng: Generator, channels: int, side: int, boxes: int, bins: int) -> Inputs:
    """Every cell has 2 x 2 samples, so that the peers can work on one regular grid."""
    extent = rng.uniform(1.1 * bins, 1.9 * bins, (boxes, 2))
    corner = rng.uniform(0, side - extent)
    corners = np.hstack([corner, corner + extent]).astype(np.float32)
    return Inputs((_normal(rng, channels, side, side), corners, bins), (1,))


def segment_sum(rng: Generator, rows: int, width: int, segments: int) -> Inputs:
    group = np.sort(_groups(rng, rows, segments))
    return Inputs((_distinct(rng, rows, width), _starts(group)), for_peers={"group": group})


def sparse_matmul(rng: Generator, side: int, entries: int, width: int) -> Inputs:
    row, column = np.divmod(np.sort(rng.choice(side * side, entries, replace=False)), side)
    start = np.searchsorted(row, np.arange(side + 1))
    arguments = _normal(rng, entries), column, start, _normal(rng, side, width)
    return Inputs(arguments, for_peers={"row": row})


moving_var = moving_mean
scatter_mean = scatter_softmax = scatter_sum
segment_max = segment_sum

# The loops


def _uniform(rng: Generator, low: float, high: float, *shape: int) -> Any:
    return rng.uniform(low, high, shape).astype(np.float32)


def selective_scan(rng: Generator, batch: int, steps: int, channels: int, states: int) -> Inputs:
    x, dt = _normal(rng, 2, batch, steps, channels)
    a, (b, c) = _uniform(rng, -8, -1, channels, states), _normal(rng, 2, batch, steps, states)
    return Inputs((x, dt - 4, a, b, c, _normal(rng, channels)))


def state_space_duality(rng: Generator, heads: int, steps: int, width: int, states: int) -> Inputs:
    """The heads share `b` and `c`."""
    x, dt = _normal(rng, heads, steps, width), _normal(rng, heads, steps) - 4
    b, c = _normal(rng, 2, steps, states)
    return Inputs((x, dt, _uniform(rng, -8, -1, heads), b, c, _normal(rng, heads)))


def gated_delta(rng: Generator, heads: int, steps: int, width: int) -> Inputs:
    q, k, v = _normal(rng, 3, heads, steps, width)
    k /= np.linalg.norm(k, axis=-1, keepdims=True)
    decay, beta = _uniform(rng, -0.1, 0, heads, steps), _uniform(rng, 0, 1, heads, steps)
    return Inputs((q, k, v, decay, beta))


def farthest_points(rng: Generator, clouds: int, points: int, count: int) -> Inputs:
    """Whole coordinates have exact distances, so rounding cannot change a choice."""
    return Inputs((rng.integers(0, 2048, (clouds, points, 3)).astype(np.float32), count))


def lfilter(rng: Generator, signals: int, steps: int, order: int) -> Inputs:
    a = np.insert(_uniform(rng, -0.9, 0.9, order) / order, 0, 1)  # a stable filter
    return Inputs((_normal(rng, signals, steps), _normal(rng, order + 1), a))


def soft_dtw(rng: Generator, pairs: int, rows: int, columns: int, width: int) -> Inputs:
    x, y = (_normal(rng, pairs, length, width) / math.sqrt(width) for length in (rows, columns))
    return Inputs((x, y, 1.0))


def ray_weights(rng: Generator, rays: int, samples: int) -> Inputs:
    ray = np.sort(_groups(rng, samples, rays))
    start = _starts(ray)
    longest = int(np.diff(start).max())
    place = ray * longest + np.arange(samples) - start[ray]
    density, length = _uniform(rng, 0, 4, samples), _uniform(rng, 0, rays / samples, samples)
    layout = {"ray": ray, "place": place, "longest": longest}
    return Inputs((density, length, start), (1,), layout)


def ctc_loss(rng: Generator, batch: int, frames: int, classes: int, labels: int) -> Inputs:
    """The logits favour one alignment, as a model's do. With random ones, the loss is so large
    that float32 leaves PyTorch's gradient too few digits to compare."""
    target, logits = rng.integers(1, classes, (batch, labels)), _normal(rng, batch, frames, classes)
    share = np.linspace(1, 0.7, batch)
    lengths, counts = (frames * share).astype(np.int64), (labels * share).astype(np.int64)
    for item, (length, count) in enumerate(zip(lengths, counts, strict=True)):
        path = np.zeros(frames, np.int64)
        path[np.arange(count) * length // count] = target[item, :count]
        logits[item, np.arange(frames), path] += math.log(classes) + 5
    return Inputs((logits, target, lengths, counts))


def composite_gaussians(rng: Generator, tiles: int, side: int, gaussians: int) -> Inputs:
    """About half of the pixels turn opaque before the last Gaussian."""
    pixel = np.indices((side, side), np.float32).reshape(2, -1).T.copy()
    centre = _uniform(rng, 0, side, tiles, gaussians, 2)
    shape = _uniform(rng, -0.3, 0.3, tiles, gaussians, 3) + np.array([1, 0, 1], np.float32)
    opacity = _uniform(rng, 0, min(100 / gaussians, 0.99), tiles, gaussians)
    colour = _uniform(rng, 0, 1, tiles, gaussians, 3)
    return Inputs((pixel, centre, shape * (5 / side) ** 2, opacity, colour), (0,))


def lambert_w(rng: Generator, count: int) -> Inputs:
    return Inputs((np.exp(_uniform(rng, -3, 7, count)) - 0.35,))


# The built-in operators


def grid_sample(rng: Generator, batch: int, channels: int, side: int) -> Inputs:
    grid = (_off_grid(rng, -1, side, batch, side, side, 2) + 0.5) * (2 / side) - 1
    return Inputs((_normal(rng, batch, channels, side, side), grid, "bilinear", "zeros", False))


def pdist(rng: Generator, rows: int, width: int) -> Inputs:
    return Inputs((_normal(rng, rows, width),))


def embedding_bag(rng: Generator, words: int, width: int, indices: int, bags: int) -> Inputs:
    offsets = _starts(_groups(rng, indices, bags))[:-1]
    return Inputs((rng.integers(0, words, indices), _normal(rng, words, width), offsets))


def pad(rng: Generator, *shape: int) -> Inputs:
    return Inputs((_normal(rng, *shape), (2, 2, 2, 2), "reflect"))


def max_pool2d(rng: Generator, batch: int, channels: int, side: int, window: int) -> Inputs:
    images = _distinct(rng, batch, side, side, channels).transpose(0, 3, 1, 2)
    return Inputs((images, window, 2, (window - 1) // 2), channels_last=True)


avg_pool2d = max_pool2d
