"""What is timed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """One piece of work, as expressions that are timed with no call wrapped around them.

    They see `lib` (the library), the functions of `workloads`, and the inputs that they name:
    `a`, `b` and `g` in [0.5, 2), `w` in [0, 1), a normal `x`, and `row`, which is as long as the
    last dimension, all in float32; a random bool `mask`; and random int64 indices, `columns` of the
    whole shape into the last dimension, and `rows`, a vector into the first.
    """

    group: str
    name: str
    shape: tuple[int, ...]
    tensors: str  # for pyops and PyTorch
    arrays: str | None = None  # for NumPy, where its spelling differs
    requires_grad: tuple[str, ...] = ()
    is_random: bool = False  # so that only its quantiles can agree with NumPy's


CALLS = "Calls on 8 elements"
CHAIN = "A chain of small operators"
POINTWISE = "Pointwise operators"
BACKWARD = "Fused backward"
SUMS = "Sums of 4096 x 1024"
LIBRARY = "Ordering, indexing, joining and sampling"

_VECTOR, _MATRIX = (1 << 20,), (4096, 1024)
_LIBRARY = [
    ("sort", "x.sort()[0]", "lib.sort(x)"),
    ("topk", "x.topk(10)[0]", "-lib.sort(lib.partition(-x, 10)[..., :10])"),
    ("median", "x.median(-1)[0]", "lib.quantile(x, 0.5, -1, method='lower')"),
    ("quantile", "x.quantile(0.25, -1)", "lib.quantile(x, 0.25, -1)"),
    ("argmax", "x.argmax(-1)", None),
    ("var", "x.var(-1)", "x.var(-1, ddof=1)"),
    ("cumsum", "a.cumsum(-1)", "a.cumsum(-1, float).astype(a.dtype)"),
    ("cat", "lib.cat((a, b), -1)", "lib.concatenate((a, b), -1)"),
    ("gather", "a.gather(-1, columns)", "lib.take_along_axis(a, columns, -1)"),
    ("index_select", "a.index_select(0, rows)", "a.take(rows, 0)"),
    ("scatter_add", "a.scatter_add(-1, columns, b)", "scatter_add_by_hand(a, columns, b)"),
    ("mask selection", "a[mask]", None),
]

_CALLS = {"a + b": "a + b", "a * 2.0": "a * 2.0", "exp": "lib.exp(a)"}

_SIZES = {"4K": (64, 64), "64K": (256, 256), "1M": (1024, 1024), "16M": (4096, 4096)}
_POINTWISE = [
    ("add", "a + b", None),
    ("mul by a scalar", "a * 2.0", None),
    ("exp", "lib.exp(a)", None),
    ("log", "lib.log(a)", None),
    ("tanh", "lib.tanh(a)", None),
    ("sigmoid", "lib.sigmoid(a)", "1 / (1 + lib.exp(-a))"),
    ("where", "lib.where(mask, a, b)", None),
    ("gt", "a > b", None),
    ("lerp", "lib.lerp(a, b, w)", "a + w * (b - a)"),
    ("floor div", "lib.div(a, b, rounding_mode='floor')", "a // b"),
    ("broadcast add", "a + row", None),
]

ROWS = [
    *(Row(CALLS, name, (8,), code) for name, code in _CALLS.items()),
    *(
        Row(CALLS, f"{name}, recording", (8,), code, requires_grad=("a", "b"))
        for name, code in _CALLS.items()
    ),
    Row(
        CHAIN,
        "chain of 100, forward and backward",
        (8,),
        "chain_gradient(lib, a)",
        "chain_gradient_by_hand(a)",
        requires_grad=("a",),
    ),
    *(
        Row(POINTWISE, f"{name}, {size}", shape, tensors, arrays)
        for size, shape in _SIZES.items()
        for name, tensors, arrays in _POINTWISE
    ),
    Row(
        BACKWARD,
        "lerp, forward and backward, 1M",
        _SIZES["1M"],
        "lerp_and_gradients(lib, a, b, w, g)",
        "lerp_and_gradients_by_hand(a, b, w, g)",
        requires_grad=("a", "b", "w"),
    ),
    Row(SUMS, "sum of all", (4096, 1024), "a.sum()"),
    Row(SUMS, "sum of each row", (4096, 1024), "a.sum(1)"),
    Row(SUMS, "sum of each column", (4096, 1024), "a.sum(0)"),
    *(
        Row(LIBRARY, f"{name}, {size}", shape, tensors, arrays)
        for name, tensors, arrays in _LIBRARY
        for size, shape in (("1M", _VECTOR), ("4096 x 1024", _MATRIX))
    ),
    Row(LIBRARY, "transposed copy, 4096 x 1024", _MATRIX, "a.t().contiguous()", "a.T.copy()"),
    Row(
        LIBRARY,
        "randn, 4096 x 1024",
        _MATRIX,
        "lib.randn(a.shape)",
        "lib.random.default_rng(0).standard_normal(a.shape, a.dtype)",
        is_random=True,
    ),
]
