"""The operators of examples/catalogue in NumPy and SciPy, for inputs with no leading axes."""

import itertools
import math

import numpy as np
import scipy.sparse
import scipy.special
from scipy import ndimage, signal
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

SCIPY_MODES = {"reflect": "mirror", "replicate": "nearest", "circular": "wrap"}


def rms_norm(x, weight):
    return x / np.hypot(np.linalg.norm(x) / math.sqrt(len(x)), 1e-3) * weight


def swiglu(x, gate):
    return x * gate * scipy.special.expit(gate)


def cross_entropy(x, target, smoothing, z_loss, cap):
    logits = cap * np.tanh(x / cap)
    wanted = (1 - smoothing) * np.eye(len(x))[target] + smoothing / len(x)
    penalty = z_loss * scipy.special.logsumexp(logits) ** 2
    return penalty - wanted @ scipy.special.log_softmax(logits)


def rope(x, cosine, sine):
    real, imaginary = np.split(x, 2, 1)
    rotated = (real + 1j * imaginary) * (cosine + 1j * sine)
    return np.hstack([rotated.real, rotated.imag])


def linear_cross_entropy(x, weight, target):
    return -scipy.special.log_softmax(x @ weight.T, 1)[np.arange(len(x)), target]


def _scores(q, k):
    return q @ k.T / math.sqrt(k.shape[1])


def _attend(scores, v, window=math.inf):
    lag = np.subtract(*np.indices(scores.shape))
    return scipy.special.softmax(np.where((lag >= 0) & (lag < window), scores, -np.inf), 1) @ v


def causal_attention(q, k, v):
    return _attend(_scores(q, k), v)


def capped_attention(q, k, v, slope, cap):
    lag = np.subtract(*np.indices((len(q), len(k))))
    return _attend(cap * np.tanh(_scores(q, k) / cap) - slope * lag, v)


def window_attention(q, k, v, window):
    return _attend(_scores(q, k), v, window)


def gaussian_sum(x, y, weight, sigma):
    return np.exp(-cdist(x, y, "sqeuclidean") / (2 * sigma**2)) @ weight


def chamfer_distance(x, y):
    far = cdist(x, y, "sqeuclidean")
    return far.min(0).mean() + far.min(1).mean()


def project_gaussians(centre, quaternion, scale, camera, focal):
    rotation = Rotation.from_quat(np.roll(quaternion, -1)).as_matrix()
    x, y, z = camera @ np.append(centre, 1)
    jacobian = focal * np.array([[1 / z, 0, -x / z**2], [0, 1 / z, -y / z**2]]) @ camera[:, :3]
    covariance = jacobian @ rotation @ np.diag(scale**2) @ rotation.T @ jacobian.T
    return focal * np.array([x, y]) / z, covariance, z


def spherical_harmonics(direction, coefficient):
    x, y, z = direction / np.linalg.norm(direction)
    basis = []
    for degree in range(3):
        for order in range(-degree, degree + 1):
            m, angle = abs(order), order * math.atan2(y, x)
            norm = (2 * degree + 1) / (4 * math.pi) / math.perm(degree + m, 2 * m)
            legendre = (-1) ** m * scipy.special.lpmv(m, degree, z)
            wave = math.sqrt(2) * (math.cos(angle) if order > 0 else -math.sin(angle)) if m else 1
            basis.append(math.sqrt(norm) * legendre * wave)
    return basis @ coefficient


def causal_conv1d(x, weight, bias):
    rows = [signal.lfilter(taps[::-1], 1, row) for row, taps in zip(x, weight, strict=True)]
    return swiglu(1, rows + bias[:, None])


def laplacian(x, mode):
    return ndimage.laplace(x, mode=SCIPY_MODES[mode])


def correlation(first, second, radius):
    padded = np.pad(second, [(0, 0), (radius, radius), (radius, radius)])
    shifted = np.lib.stride_tricks.sliding_window_view(padded, first.shape[1:], (1, 2))
    return np.einsum("cij,cabij->abij", first, shifted)


def upfirdn2d(x, kernel, up, down, padding):
    spread = np.zeros(np.multiply(x.shape, up))
    spread[::up, ::up] = x
    return signal.convolve2d(np.pad(spread, padding), kernel, "valid")[::down, ::down]


def gaussian_filter(x, sigma, radius, mode):
    return ndimage.gaussian_filter(x, sigma, radius=radius, mode=SCIPY_MODES[mode])


def maximum_filter(x, radius):
    return ndimage.maximum_filter(x, 2 * radius + 1)


def _windows(x, window):
    return (x[: t + 1][-window:] for t in range(len(x)))


def moving_mean(x, window):
    return np.array([part.mean() for part in _windows(x, window)])


def moving_var(x, window):
    return np.array([part.var() for part in _windows(x, window)])


def int4_linear(x, packed, scale, group):
    bits = np.unpackbits(packed, 1, bitorder="little").reshape(len(packed), -1, 4)
    codes = bits @ [1, 2, 4, 8] - 8
    return x @ (codes * scale.repeat(group, 1)[:, : x.shape[1]]).T


def _sample(image, y, x, mode="grid-constant"):
    return np.array([ndimage.map_coordinates(plane, [y, x], order=1, mode=mode) for plane in image])


def bilinear_sample(image, points):
    return _sample(image, points[:, 1], points[:, 0])


def deform_conv2d(image, offset, weight):
    rows, columns, _, height, width = offset.shape
    a, b, i, j = np.indices((rows, columns, height, width))
    y, x = i + a - rows // 2 + offset[:, :, 0], j + b - columns // 2 + offset[:, :, 1]
    return np.tensordot(weight, _sample(image, y, x), 3)


def deform_attention(value, level, points, weight):
    result = 0
    for number, (start, height, width) in enumerate(level):
        image = value[start : start + height * width].T.reshape(-1, height, width)
        x, y = np.moveaxis(points[:, number] * [width, height] - 0.5, -1, 0)
        result += np.einsum("dqp,qp->qd", _sample(image, y, x), weight[:, number])
    return result


def scatter_sum(x, group, groups):
    return np.array([x[group == s].sum(0) for s in range(groups)])


def scatter_mean(x, group, groups):
    return scatter_sum(x, group, groups) / np.bincount(group, minlength=groups).clip(1)[:, None]


def scatter_max(x, group, groups):
    return np.array([x[group == s].max(0, initial=-np.inf) for s in range(groups)])


def scatter_softmax(x, group, groups):
    result = np.empty_like(x)
    for s in set(group):
        result[group == s] = scipy.special.softmax(x[group == s], 0)
    return result


def hash_encoding(points, table, resolutions):
    result = np.zeros((len(points), len(table), table.shape[2]))
    for level, corner in itertools.product(range(len(table)), np.ndindex(2, 2, 2)):
        scaled = points * resolutions[level]
        vertex = np.floor(scaled).astype(np.int64) + corner
        slot = np.bitwise_xor.reduce(vertex * [1, 2654435761, 805459861], 1) % table.shape[1]
        result[:, level] += (1 - abs(scaled - vertex)).prod(1)[:, None] * table[level, slot]
    return result


def clebsch_gordan(x, y, path, coefficient, components):
    dense = np.zeros((len(x), len(y), components))
    np.add.at(dense, tuple(path.T), coefficient)
    return np.einsum("ijk,iu,j->ku", dense, x, y)


def paged_attention(q, keys, values, pages, length):
    result = np.empty((*q.shape[:2], values.shape[-1]))
    for b, h in np.ndindex(q.shape[:2]):
        used = pages[b, : math.ceil(length[b] / keys.shape[2])]
        k, v = (np.vstack(cache[used, h])[: length[b]] for cache in (keys, values))
        result[b, h] = scipy.special.softmax(_scores(q[b, h], k)) @ v
    return result


def _segments(x, start):
    return (x[low:high] for low, high in itertools.pairwise(start))


def expert_linear(x, weight, start):
    return np.vstack([rows @ w for rows, w in zip(_segments(x, start), weight, strict=True)])


def roi_align(image, boxes, bins):
    def centres(low, high):
        count = bins * max(math.ceil((high - low) / bins), 1)
        return np.linspace(low, high, 2 * count + 1)[1::2] - 0.5

    cells = []
    for left, top, right, bottom in boxes:
        x, y = np.meshgrid(centres(left, right), centres(top, bottom))
        samples = _sample(image, y, x, "nearest")
        cells.append(samples.reshape(len(image), bins, len(y) // bins, bins, -1).mean((2, 4)))
    return np.array(cells)


def segment_sum(x, start):
    return np.array([rows.sum(0) for rows in _segments(x, start)])


def segment_max(x, start):
    return np.array([rows.max(0, initial=-np.inf) for rows in _segments(x, start)])


def sparse_matmul(value, column, start, dense):
    return scipy.sparse.csr_array((value, column, start), (len(start) - 1, len(dense))) @ dense


def selective_scan(x, dt, a, b, c, skip):
    """Without a recurrence: step `s` reaches step `t` decayed by all the time between them."""
    step = np.logaddexp(0, dt)
    clock = step.cumsum(0)
    states = [
        np.einsum(
            "sdn,sd,sn->dn",
            np.exp((clock[t] - clock[: t + 1])[..., None] * a),
            (step * x)[: t + 1],
            b[: t + 1],
        )
        for t in range(len(x))
    ]
    return np.einsum("tdn,tn->td", states, c) + skip * x, states[-1]


def state_space_duality(x, dt, a, b, c, skip):
    """The dual form, which is masked attention."""
    step = np.logaddexp(0, dt)
    mask = np.tril(np.exp(a * np.tril(np.subtract.outer(step.cumsum(), step.cumsum())))) * step
    return (c @ b.T * mask) @ x + skip * x, b.T * mask[-1] @ x


def gated_delta(q, k, v, decay, beta):
    state, rows = np.zeros((k.shape[1], v.shape[1])), []
    for query, key, value, gate, rate in zip(q, k, v, np.exp(decay), beta, strict=True):
        forget = np.eye(len(key)) - rate * np.outer(key, key)
        state = gate * forget @ state + rate * np.outer(key, value)
        rows.append(query @ state)
    return np.array(rows)


def farthest_points(points, count):
    far, chosen = cdist(points, points), [0]
    while len(chosen) < count:
        chosen.append(far[chosen].min(0).argmax())
    return np.array(chosen)


def lfilter(x, b, a):
    return signal.lfilter(b, a, x)


def soft_dtw(x, y, gamma):
    """The logarithm of the sum over all alignments, a row at a time."""
    above = [0, *[-np.inf] * len(y)]
    for gains in -cdist(x, y, "sqeuclidean") / gamma:
        row = [-np.inf]
        for j, gain in enumerate(gains):
            row.append(gain + np.logaddexp.reduce([above[j], above[j + 1], row[j]]))
        above = row
    return -gamma * above[-1]


def ray_weights(density, length, start):
    lights = [np.exp(-np.append(0, depth).cumsum()) for depth in _segments(density * length, start)]
    return np.hstack([-np.diff(light) for light in lights]), np.array([x[-1] for x in lights])


def ctc_loss(log_probs, target, frames, labels):
    """A hidden Markov model's likelihood, with a matrix of the moves that are allowed."""
    states = np.zeros(2 * labels + 1, int)
    states[1::2] = target[:labels]
    count = len(states)
    moves = np.eye(count) + np.eye(count, k=1) + np.eye(count, k=2) * (states[:, None] != states)
    chance = np.eye(count)[0]
    for row in np.exp(log_probs[:frames]):
        chance = chance @ moves * row[states]
    return -np.log(chance[-2:].sum())


def composite_gaussians(pixel, centre, conic, opacity, colour):
    offset = pixel[:, None] - centre
    far = np.einsum("pga,gab,pgb->pg", offset, conic[:, [[0, 1], [1, 2]]], offset)
    alpha = opacity * np.exp(-far / 2)
    reaching = np.cumprod(np.insert(1 - alpha, 0, 1, axis=1), 1)[:, :-1]
    alpha *= reaching >= 1e-4
    return reaching * alpha @ colour, (1 - alpha).prod(1)


def lambert_w(x):
    return scipy.special.lambertw(x, tol=1e-14).real


def dropout_add_norm(x, residual, weight, p, kept=True):
    summed = residual + kept * x / (1 - p)
    return rms_norm(summed, weight), summed
