"""An output may overlap an input, with the result it would have had apart, but not itself."""

import numpy as np
import pytest

import pyops
from operators.arrays import assert_matches, to_tensor

# The destination and the source, as views of one square.
OVERLAPS = {
    "same": (lambda x: x, lambda x: x),
    "shifted right": (lambda x: x[:, 1:], lambda x: x[:, :-1]),
    "shifted left": (lambda x: x[:, :-1], lambda x: x[:, 1:]),
    "shifted down": (lambda x: x[1:], lambda x: x[:-1]),
    "transposed": (lambda x: x, lambda x: x.swapaxes(0, 1)),
    "reversed": (lambda x: x, lambda x: x[::-1, ::-1]),
    "own row": (lambda x: x, lambda x: x[1]),
    "own element": (lambda x: x, lambda x: x[0, 1, ...]),
    "interleaved": (lambda x: x[:, ::2], lambda x: x[:, 1::2]),
    "spread out": (lambda x: x[:, ::2], lambda x: x[:, : x.shape[1] // 2]),
}

# Each write to `out`, and the value that NumPy computes apart from it.
WRITES = {
    "copy_": (lambda out, x: out.copy_(x), lambda out, x: x + 0),
    "sub_": (lambda out, x: out.sub_(x), lambda out, x: out - x),
    "out=": (lambda out, x: pyops.add(x, out, alpha=2, out=out), lambda out, x: x + 2 * out),
}


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("overlap", OVERLAPS)
def test_output_overlapping_an_input(overlap, write):
    (destination, source), (apply, reference) = OVERLAPS[overlap], WRITES[write]
    for side, dtype in [(6, "float32"), (40, "float16"), (300, "int32")]:
        array = np.random.default_rng(0).integers(-99, 99, (side, side)).astype(dtype)
        tensor = to_tensor(array)
        apply(destination(tensor), source(tensor))
        destination(array)[...] = reference(destination(array), source(array))
        assert_matches(tensor, array, dtype)


def test_overlap_between_separate_conversions_of_one_array():
    array = np.arange(100.0)
    pyops.from_numpy(array[1:]).copy_(pyops.from_numpy(array[:-1]))
    assert array.tolist() == [0, *range(99)]


def test_overlap_between_a_complex_tensor_and_its_parts():
    z = pyops.tensor([1 + 2j, 3 + 4j] * 20)
    pyops.complex(z.imag, z.real, out=z)
    z.mul_(z.real[::-1])
    assert z.tolist() == [8 + 4j, 8 + 6j] * 20


def test_reduction_into_its_own_input():
    grid = pyops.arange(9.0).view(3, 3)
    pyops.sum(grid, 1, out=grid[2])
    assert grid.tolist() == [[0, 1, 2], [3, 4, 5], [3, 12, 21]]


SELF_OVERLAPS = {
    "expanded": lambda x: x[:2].expand(3, 2),
    "sliding window": lambda x: x.as_strided((3, 2), (1, 1)),
    "colliding strides": lambda x: x.as_strided((3, 2), (2, 4)),
}


@pytest.mark.parametrize("view", SELF_OVERLAPS)
def test_an_output_that_overlaps_itself_is_refused(view):
    base = pyops.arange(9.0)
    out, other = SELF_OVERLAPS[view](base), pyops.ones(3, 2)
    for write in (
        lambda: out.add_(1),
        lambda: out.copy_(other),
        lambda: pyops.exp(other, out=out),
        lambda: pyops.sum(pyops.ones(2, 3, 2), 0, out=out),
        lambda: pyops.mm(other, pyops.ones(2, 2), out=out),
    ):
        with pytest.raises(RuntimeError):
            write()
        assert base.tolist() == list(range(9))
    assert out.fill_(-1).tolist() == [[-1, -1]] * 3
    assert out.zero_().tolist() == [[0, 0]] * 3


def test_interleaved_strides_that_never_collide_are_accepted():
    base = pyops.zeros(8)
    base.as_strided((3, 2), (2, 3)).add_(1)
    assert base.tolist() == [1, 0, 1, 1, 1, 1, 0, 1]
