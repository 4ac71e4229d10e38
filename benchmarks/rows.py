"""What is timed, and the speed-up over PyTorch that each piece of work must reach."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Group:
    title: str
    each: float  # the least speed-up of any row
    geometric_mean: float | None = None


@dataclass(frozen=True)
class Row:
    """One piece of work, as expressions that are timed with no call wrapped around them.

    They see `lib` (the library), the functions of `workloads`, and the inputs that they name:
    `a`, `b` and `g` in [0.5, 2), `w` in [0, 1), a random bool `mask`, and `row`, which is as long
    as the last dimension. All but `mask` are float32.
    """

    group: Group
    name: str
    shape: tuple[int, ...]
    tensors: str  # for pyops and PyTorch
    arrays: str | None = None  # for NumPy, where its spelling differs
    requires_grad: tuple[str, ...] = ()


CALLS = Group("Calls on 8 elements", each=1.8)
CHAIN = Group("A chain of small operators", each=1.5)
POINTWISE = Group("Pointwise operators", each=0.9, geometric_mean=2.0)
BACKWARD = Group("Fused backward", each=2.5)
SUMS = Group("Sums of 4096 x 1024", each=1.0)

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
]
