"""Test data as NumPy arrays, its passage to and from tensors, and comparisons.

Dtypes go by name. NumPy has no bfloat16, so float32 arrays of already rounded values stand for it.
"""

import numpy as np

import pyops

BOOL = ("bool",)
SIGNED = ("int8", "int16", "int32", "int64")
UNSIGNED = ("uint8", "uint16", "uint32", "uint64")
INTEGRAL = SIGNED + UNSIGNED
HALF = ("float16", "bfloat16")
FLOATING = (*HALF, "float32", "float64")
COMPLEX = ("complex64", "complex128")
INEXACT = FLOATING + COMPLEX
NUMERIC = INTEGRAL + INEXACT
ALL = BOOL + NUMERIC

# Every vector width and its tails; then the staging block, the reduction blocks and the sizes at
# which kernels start to use threads.
SMALL_SIZES = tuple(range(1, 66))
LARGE_SIZES = tuple(
    edge + step for edge in (512, 2048, 4096, 8192, 16384, 32768, 65536) for step in (-1, 0, 1)
)


def carrier(dtype):
    return np.dtype("float32" if dtype == "bfloat16" else dtype)


def computed_in(dtype):
    return "float32" if dtype in HALF else dtype


def widest(dtype):
    return "complex128" if dtype in COMPLEX else "float64" if dtype in FLOATING else dtype


def epsilon(dtype):
    return 2.0**-7 if dtype == "bfloat16" else float(np.finfo(dtype).eps)


def smallest_normal(dtype):
    return float(np.finfo(carrier(dtype)).tiny)


def rounded(values, dtype):
    """A copy of `values` rounded to `dtype`, to nearest with ties to even."""
    with np.errstate(all="ignore"):
        values = np.array(values).astype(carrier(dtype))
        if dtype != "bfloat16":
            return values
        bits = values.view(np.uint32).astype(np.uint64)
        bits = (bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000
        return np.where(np.isnan(values), values, bits.astype(np.uint32).view(np.float32))


def ordinary(rng, shape, dtype, low=-4.0, high=4.0):
    """Floats, and both parts of complex numbers, in [low, high); integers of any size."""
    if dtype == "bool":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype in INTEGRAL:
        limits = np.iinfo(dtype)
        anywhere = rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
        small = rng.integers(max(limits.min, -9), 10, shape, dtype)
        return np.where(rng.random(shape) < 0.5, anywhere, small)
    values = rng.uniform(low, high, shape)
    if dtype in COMPLEX:
        values = values + 1j * rng.uniform(low, high, shape)
    return rounded(values, dtype)


def special(dtype):
    """The values of `dtype` at which operators tend to go wrong."""
    if dtype == "bool":
        return np.array([False, True])
    if dtype in INTEGRAL:
        limits = np.iinfo(dtype)
        values = {limits.min, limits.min + 1, -7, -2, -1, 0, 1, 2, 3, limits.max - 1, limits.max}
        values |= {limits.bits - 1, limits.bits, limits.bits + 1}
        return np.array(sorted(value for value in values if value >= limits.min), dtype)
    if dtype in COMPLEX:
        parts = [0.0, -0.0, 1.0, -2.5, np.inf, -np.inf, np.nan]
        return np.array([complex(real, imag) for real in parts for imag in parts], dtype)
    eps, tiny = epsilon(dtype), smallest_normal(dtype)
    largest = (2 - eps) * 2.0 ** (np.finfo(carrier(dtype)).maxexp - 1)
    sizes = [0, tiny * eps, tiny, eps, 0.5 - eps / 4, 0.5, 1, 1.5, 2, 2.5, 3, 100, 1 / eps + 1]
    sizes = np.array([*sizes, largest, np.inf])
    return rounded([*sizes, *-sizes, np.nan], dtype)


def name_of(dtype):
    return str(dtype).rpartition(".")[2]


def to_tensor(values, dtype=None):
    """A new contiguous tensor."""
    tensor = pyops.from_numpy(np.array(values, order="C"))
    return tensor if dtype is None else tensor.to(getattr(pyops, dtype))


def to_array(tensor):
    tensor = tensor.detach()
    if tensor.dtype == pyops.bfloat16:
        tensor = tensor.to(pyops.float32)
    return np.array(tensor.numpy())


def as_tuple(result):
    return tuple(result) if isinstance(result, tuple | list) else (result,)


def _stored_transposed(values, dtype):
    return to_tensor(values.T, dtype).permute(*reversed(range(values.ndim)))


def _stored_with_gaps(values, dtype):
    store = np.ones([3 * size + 1 for size in values.shape], values.dtype)
    index = (slice(1, None, 3),) * values.ndim
    store[index] = values
    return to_tensor(store, dtype)[index]


def _stored_backwards(values, dtype):
    index = (slice(None, None, -1),) * values.ndim
    return to_tensor(values[index], dtype)[index]


def _stored_with_padded_rows(values, dtype):
    store = np.ones((*values.shape[:-1], values.shape[-1] + 3), values.dtype)
    store[..., 1:-2] = values
    return to_tensor(store, dtype)[..., 1:-2]


# Each gives a tensor equal to `values`, which has at least one dimension.
LAYOUTS = {
    "contiguous": to_tensor,
    "transposed": _stored_transposed,
    "stepped": _stored_with_gaps,
    "reversed": _stored_backwards,
    "padded": _stored_with_padded_rows,
}


def _same(got, want, signed_zeros):
    if got.dtype.kind == "c":
        return _same(got.real, want.real, signed_zeros) & _same(got.imag, want.imag, signed_zeros)
    same = got == want
    if got.dtype.kind == "f":
        if signed_zeros:
            same = same & (np.signbit(got) == np.signbit(want))
        same = same | (np.isnan(got) & np.isnan(want))
    return same


def assert_matches(tensor, want, dtype, *, ulps=0, scale=None, signed_zeros=True, note="", at=()):
    """Checks dtype, shape and values. A failure shows `note`, and the element of each of `at`.

    With `ulps`, the error may be that many epsilons of `scale`, by default the size of `want`.
    Half types earn float32's allowance and one rounding.
    """
    want = np.asarray(want)
    assert name_of(tensor.dtype) == dtype, f"{note}: dtype {tensor.dtype}, wanted {dtype}"
    assert tuple(tensor.shape) == want.shape, f"{note}: shape {tensor.shape}, wanted {want.shape}"
    got = to_array(tensor)
    good = _same(got, rounded(want, dtype), signed_zeros)
    if ulps and dtype in INEXACT:
        with np.errstate(all="ignore"):
            size = np.maximum(np.abs(want.astype(widest(dtype))), smallest_normal(dtype))
            scale = size if scale is None else np.maximum(scale, smallest_normal(dtype))
            allowed = ulps * epsilon(computed_in(dtype)) * scale
            if dtype in HALF:
                allowed = allowed + epsilon(dtype) / 2 * size
            close = np.abs(got.astype(widest(dtype)) - want) <= allowed
        both_zero = (got == 0) & (want == 0) & (signed_zeros and dtype in FLOATING)
        good = good | (close & np.isfinite(want) & ~both_zero)
    if not np.all(good):
        wrong = np.argwhere(~np.asarray(good))
        index = tuple(wrong[0].tolist())
        inputs = [np.broadcast_to(operand, want.shape)[index] for operand in at]
        raise AssertionError(
            f"{note}: {len(wrong)} of {want.size} wrong; at {index} got {got[index]!r}, "
            f"wanted {want[index]!r}" + (f", from {inputs}" if inputs else "")
        )


def assert_identical(got, want, note=""):
    """Two tensors, or two tuples of them, hold the same values in the same dtype."""
    for ours, theirs in zip(as_tuple(got), as_tuple(want), strict=True):
        assert_matches(ours, to_array(theirs), name_of(theirs.dtype), note=note)
