"""Arguments for the operators of examples/catalogue."""

import numpy as np


def cases(scale, seed):
    """By operator, the arguments of one call. Sizes grow with `scale`, and are unequal."""
    rng = np.random.default_rng([scale, seed])
    a, b, c, d = 2 * scale + 1, 3 * scale + 1, 4 * scale + 1, scale + 1
    mode = ["reflect", "replicate", "circular"][scale % 3]

    def normal(*shape):
        return rng.normal(size=shape)

    def below(end, *shape):
        return rng.integers(0, end, shape)

    def starts(rows, segments):
        """The second segment is empty."""
        cuts = np.sort(below(rows + 1, segments - 2))
        return np.concatenate([[0, cuts[0]], cuts, [rows]])

    def grouped():
        """The last group is empty."""
        return normal(c, b), below(a - 1, c), a

    def between(low, high, *shape):
        return rng.uniform(low, high, shape)

    camera = normal(3, 4)
    camera[2, 3] += 20  # far in front
    level = np.array([[0, a, b], [a * b, 2, d]])
    corner = rng.uniform(-1, b, (d, 2))
    boxes = np.hstack([corner, corner + rng.uniform(0.5, 8, (d, 2))])
    length = below(3 * a, 3) + 1
    pages = np.where(3 * np.arange(a) < length[:, None], below(c, 3, a), -1)
    packed = below(256, a, c).astype(np.uint8)
    return {
        "rms_norm": (normal(c), normal(c)),
        "swiglu": (normal(c), normal(c)),
        "cross_entropy": (normal(c), below(c), 0.2, 0.01, 2.0),
        "rope": (normal(a, 2 * b), normal(a, b), normal(a, b)),
        "linear_cross_entropy": (normal(a, b), normal(c, b), below(c, a)),
        "causal_attention": (normal(c, a), normal(b, a), normal(b, d)),
        "capped_attention": (normal(b, a), normal(c, a), normal(c, d), normal(), 1.5),
        "window_attention": (normal(c, a), normal(c, a), normal(c, b), d),
        "gaussian_sum": (normal(b, 3), normal(c, 3), normal(c, d), 0.8),
        "chamfer_distance": (normal(b, a), normal(c, a)),
        "project_gaussians": (normal(3), normal(4), normal(3), camera, 15.0),
        "spherical_harmonics": (normal(3), normal(9, a)),
        "causal_conv1d": (normal(a, c), normal(a, 4), normal(a)),
        "laplacian": (normal(a, c), mode),
        "correlation": (normal(a, b, c), normal(a, b, c), 2),
        "upfirdn2d": (normal(a, c), normal(4, 3), 1 + scale % 3, 1 + scale % 2, 2),
        "gaussian_filter": (normal(b, c), 1.3, 2, mode),
        "maximum_filter": (normal(b, c), 1 + scale % 2),
        "moving_mean": (normal(c), d),
        "moving_var": (normal(c), a),
        "int4_linear": (normal(b, 2 * c), packed, normal(a, (2 * c + 3) // 4), 4),
        "bilinear_sample": (normal(d, a, b), rng.uniform(-2, [b + 1, a + 1], (3 * c, 2))),
        "deform_conv2d": (normal(d, a, b), normal(3, 2, 2, a, b), normal(5, d, 3, 2)),
        "deform_attention": (
            normal(a * b + 2 * d, c),
            level,
            rng.uniform(-0.2, 1.2, (a, 2, 3, 2)),
            normal(a, 2, 3),
        ),
        "scatter_sum": grouped(),
        "scatter_mean": grouped(),
        "scatter_max": grouped(),
        "scatter_softmax": grouped(),
        "hash_encoding": (rng.uniform(-1, 1, (c, 3)), normal(2, b, d), [3, 8]),
        "clebsch_gordan": (normal(4, a), normal(3), below([4, 3, 5], c, 3), normal(c), 5),
        "paged_attention": (normal(3, 2, b), normal(c, 2, 3, b), normal(c, 2, 3, d), pages, length),
        "expert_linear": (normal(c, a), normal(4, a, b), starts(c, 4)),
        "roi_align": (normal(a, b, c), boxes, 3),
        "segment_sum": (normal(c, b), starts(c, a)),
        "segment_max": (normal(c, b), starts(c, a)),
        "sparse_matmul": (normal(3 * c), below(d, 3 * c), starts(3 * c, a), normal(d, b)),
        "selective_scan": (
            *normal(2, c, b),
            between(-2, -0.1, b, a),
            *normal(2, c, a),
            normal(b),
        ),
        "state_space_duality": (
            normal(c, b),
            normal(c),
            between(-2, -0.1),
            *normal(2, c, a),
            normal(),
        ),
        "gated_delta": (
            *normal(2, c, a) / a**0.5,
            normal(c, b),
            between(-1, 0, c),
            between(0, 1, c),
        ),
        "farthest_points": (normal(c, 3), a),
        "lfilter": (normal(3 * c), normal(d), np.append(1.5, between(-1, 1, 3) / 3)),
        "soft_dtw": (normal(a, d), normal(b, d), 0.7),
        "ray_weights": (between(0, 3, 3 * c), between(0, 1, 3 * c), starts(3 * c, a)),
        # There are frames enough for a blank between all the labels, which repeat.
        "ctc_loss": (normal(c + 2, 4), below(3, a) + 1, below(3) + c, np.array(a - seed % 4)),
        # The middle turns opaque before the last Gaussian, and the edges do not.
        "composite_gaussians": (
            between(-2, 2, b, 2),
            normal(4 * c, 2) / 2,
            between(-0.2, 0.2, 4 * c, 3) + np.array([1, 0, 1]),
            between(0.5, 0.99, 4 * c),
            normal(4 * c, 3),
        ),
        "lambert_w": (np.exp(between(-3, 5, c)) - 0.4,),
        "dropout_add_norm": (*normal(3, c), 0.0),
    }
