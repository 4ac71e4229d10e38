"""The rows of `benchmarks.indexed`. `indexed_inputs.py` says what each operator's sizes mean."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from . import indexed_inputs

OURS, OUR_ATTENTION = "pyops", "pyops-sdpa"
EAGER, COMPILE, JAX, KEOPS = "eager", "compile", "jax", "keops"
NUMBA, SCIPY, CHUNKED = "numba", "scipy", "chunked"
CONTESTANTS = (OURS, EAGER, COMPILE, JAX, KEOPS, OUR_ATTENTION, NUMBA, SCIPY, CHUNKED)
CATALOGUE, FULL_SIZE, BUILT_IN, MEMORY = "catalogue", "full size", "built in", "memory"
LOOPS, FORWARD, IN_CHUNKS = "loops", "loops, forward", "loops, against chunks"
WORKSPACE = "loops, memory"  # it leaves out the results and all gradients
IN_BYTES = (MEMORY, WORKSPACE)


@dataclass(frozen=True)
class Row:
    group: str
    operator: str
    label: str
    sizes: tuple[int, ...]
    peers: tuple[str, ...] = (EAGER, COMPILE, JAX)

    @property
    def name(self) -> str:
        return f"{self.operator} {self.label} {'x'.join(map(str, self.sizes))}"

    def inputs(self) -> indexed_inputs.Inputs:
        make = getattr(indexed_inputs, self.operator)
        made: indexed_inputs.Inputs = make(np.random.default_rng(0), *self.sizes)
        if self.group == FORWARD:
            return replace(made, constant=tuple(range(len(made.arguments))))
        return made


_LABELS = ("small", "large", "odd", "narrow")  # the last has a tiny inner axis
_ATTENTION = [(2, 32, 16), (8, 512, 64), (5, 333, 40), (8, 512, 4)]
_FILTER = [(1, 32, 32, 2), (3, 768, 768, 3), (3, 333, 517, 2), (64, 1024, 6, 1)]
_MOVING = [(4, 256, 8), (256, 8192, 20), (37, 10007, 13), (100000, 8, 3)]
_GROUPED = [(256, 16, 32), (100000, 64, 10000), (30011, 37, 1009), (500000, 3, 20000)]
_CATALOGUE: dict[str, Sequence[tuple[int, ...]]] = {
    "rope": [(2, 32, 16), (32, 2048, 128), (13, 1001, 74), (256, 2048, 4)],
    "linear_cross_entropy": [(32, 32, 100), (512, 256, 8192), (333, 97, 5003), (1024, 4, 4096)],
    "causal_attention": _ATTENTION,
    "capped_attention": _ATTENTION,
    "window_attention": [(2, 32, 16, 8), (4, 1024, 64, 128), (5, 555, 40, 37), (4, 1024, 4, 64)],
    "gaussian_sum": [(64, 64, 3, 1), (2048, 2048, 16, 8), (1013, 1511, 5, 3), (2000, 2000, 2, 1)],
    "chamfer_distance": [(64, 64, 3), (2048, 2048, 16), (1013, 1511, 5), (3000, 3000, 3)],
    "project_gaussians": [(128,), (200000,), (50021,)],
    "spherical_harmonics": [(128, 3), (50000, 16), (30011, 5), (200000, 3)],
    "causal_conv1d": [(2, 16, 64, 4), (4, 512, 2048, 4), (3, 301, 1001, 3), (256, 512, 6, 4)],
    "laplacian": [(1, 32, 32), (4, 1024, 1024), (3, 667, 1001), (64, 4096, 4)],
    "correlation": [(8, 16, 16, 1), (64, 64, 96, 3), (37, 45, 67, 2), (3, 256, 256, 2)],
    "upfirdn2d": [
        (4, 16, 16, 2, 1),
        (64, 128, 128, 2, 1),
        (37, 131, 157, 1, 2),
        (4096, 4, 4, 2, 1),
    ],
    "gaussian_filter": _FILTER,
    "maximum_filter": _FILTER,
    "moving_mean": _MOVING,
    "moving_var": _MOVING,
    "int4_linear": [
        (4, 64, 32, 32),
        (128, 2048, 2048, 128),
        (37, 1110, 1013, 30),
        (1, 4096, 2048, 128),
    ],
    "bilinear_sample": [
        (4, 16, 16, 64),
        (32, 128, 128, 50000),
        (13, 101, 67, 30011),
        (3, 512, 512, 200000),
    ],
    "deform_conv2d": [(4, 8, 8, 4), (64, 56, 56, 64), (19, 45, 37, 23), (3, 128, 128, 8)],
    "deform_attention": [(2, 16, 8, 8), (8, 1000, 64, 32), (3, 901, 45, 19), (8, 2000, 64, 2)],
    "scatter_sum": _GROUPED,
    "scatter_mean": _GROUPED,
    "scatter_max": _GROUPED,
    "scatter_softmax": _GROUPED,
    "hash_encoding": [
        (64, 2, 256, 2),
        (16384, 8, 16384, 8),
        (10007, 5, 4096, 3),
        (16384, 12, 65536, 2),
    ],
    "clebsch_gordan": [(16, 4, 8), (8192, 9, 64), (3001, 9, 19), (50000, 9, 1)],
    "paged_attention": [(2, 2, 32, 16), (8, 8, 1024, 64), (5, 3, 777, 40), (32, 8, 1024, 4)],
    "expert_linear": [
        (32, 16, 16, 4),
        (4096, 512, 512, 8),
        (1999, 203, 301, 13),
        (100000, 4, 4, 16),
    ],
    "roi_align": [(4, 16, 4, 3), (128, 64, 64, 7), (37, 45, 53, 5), (3, 128, 1000, 7)],
    "segment_sum": _GROUPED,
    "segment_max": _GROUPED,
    "sparse_matmul": [(32, 256, 16), (20000, 200000, 64), (5003, 70001, 37), (50000, 500000, 2)],
}
_POOLING = [(2, 8, 8, 2), (16, 64, 64, 3), (5, 37, 45, 3), (16, 3, 224, 2)]
_BUILT_IN: dict[str, Sequence[tuple[int, ...]]] = {
    "grid_sample": [(2, 4, 8), (8, 32, 64), (3, 13, 67), (8, 3, 224)],
    "pdist": [(16, 8), (1024, 128), (601, 37), (2000, 3)],
    "embedding_bag": [
        (100, 16, 64, 8),
        (20000, 128, 100000, 4096),
        (5003, 37, 30011, 1009),
        (20000, 4, 200000, 8192),
    ],
    "pad": [(2, 4, 8, 8), (16, 64, 64, 64), (5, 37, 45, 67), (256, 64, 4, 4)],
    "max_pool2d": _POOLING,
    "avg_pool2d": _POOLING,
}
_LOOPS: dict[str, dict[str, tuple[int, ...]]] = {
    "selective_scan": {
        "batch": (4, 256, 256, 16),
        "long": (1, 2048, 64, 16),
        "small state": (64, 256, 4, 4),
        "large state": (1, 256, 1536, 16),
    },
    "state_space_duality": {
        "batch": (16, 256, 32, 16),
        "long": (1, 2048, 32, 32),
        "small state": (64, 256, 4, 4),
        "large state": (4, 128, 64, 128),
    },
    "gated_delta": {
        "batch": (16, 256, 32),
        "long": (1, 2048, 64),
        "small state": (64, 256, 4),
        "large state": (4, 128, 128),
    },
    "farthest_points": {"batch": (16, 2048, 128), "long": (1, 30000, 256)},
    "lfilter": {"batch": (256, 1024, 2), "long": (1, 100000, 2), "large state": (32, 1024, 16)},
    "soft_dtw": {"batch": (32, 64, 80, 8), "long": (1, 400, 500, 2)},
    "ray_weights": {"batch": (4096, 262144), "long": (1, 100000), "short": (65536, 262144)},
    "ctc_loss": {"batch": (32, 200, 32, 40), "long": (1, 1500, 32, 200)},
    "composite_gaussians": {"batch": (32, 16, 128), "long": (1, 16, 2048)},
    "lambert_w": {"batch": (500000,)},
}


def _loop_rows(operator: str, label: str, sizes: tuple[int, ...]) -> Iterator[Row]:
    # A step of a Python loop for each sample would take seconds a call.
    peers = (JAX,) if (operator, label) == ("lfilter", "long") else (EAGER, JAX)
    if operator != "farthest_points":  # indices have no gradient
        yield Row(LOOPS, operator, label, sizes, peers)
    scipy = (SCIPY,) if operator in ("lfilter", "lambert_w") else ()
    yield Row(FORWARD, operator, f"forward {label}", sizes, (*peers, NUMBA, *scipy))
    if operator in ("state_space_duality", "gated_delta") and label in ("long", "large state"):
        yield Row(IN_CHUNKS, operator, f"vs chunks {label}", sizes, (CHUNKED,))


_ROWS = [
    *(
        Row(CATALOGUE, operator, label, sizes)
        for operator, cases in _CATALOGUE.items()
        for label, sizes in zip(_LABELS, cases, strict=False)
    ),
    Row(FULL_SIZE, "gaussian_sum", "full", (5000, 5000, 3, 1)),
    Row(FULL_SIZE, "gaussian_sum", "vs KeOps", (5000, 5000, 3, 1), (KEOPS,)),
    Row(FULL_SIZE, "capped_attention", "full", (8, 2048, 64)),
    Row(FULL_SIZE, "causal_attention", "vs our kernel", (8, 2048, 64), (OUR_ATTENTION,)),
    Row(FULL_SIZE, "linear_cross_entropy", "full", (4096, 576, 49152)),
    *(
        Row(BUILT_IN, operator, label, sizes, (EAGER,))
        for operator, cases in _BUILT_IN.items()
        for label, sizes in zip(_LABELS, cases, strict=True)
    ),
    *(
        row
        for operator, cases in _LOOPS.items()
        for label, sizes in cases.items()
        for row in _loop_rows(operator, label, sizes)
    ),
    # The distances alone would take a peer 10 GB.
    Row(MEMORY, "gaussian_sum", "memory", (50000, 50000, 3, 1), ()),
    Row(MEMORY, "linear_cross_entropy", "memory", (4096, 576, 49152)),
    Row(WORKSPACE, "gated_delta", "memory", (1, 4096, 128), (EAGER, JAX)),
]
ROWS = {row.name: row for row in _ROWS}


def smallest(operator: str) -> Row:
    row = next(row for row in _ROWS if row.operator == operator)
    if operator in _LOOPS:  # none of whose rows is small
        return replace(row, sizes=tuple(min(size, 8) for size in row.sizes))
    return row
