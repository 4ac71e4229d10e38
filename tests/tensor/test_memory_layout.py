"""Strides of results, and memory_format."""

import itertools

import pytest

import pyops

SHAPE = (2, 3, 4, 5)
CONTIGUOUS, CHANNELS_LAST = (60, 20, 5, 1), (60, 1, 15, 3)

KEEP_THE_LAYOUT = {
    "unary": pyops.exp,
    "scalar": lambda x: 2 * x,
    "binary": lambda x: x + x,
    "comparison": lambda x: x > 0,
    "broadcast": lambda x: x + pyops.ones(x.shape[-1]),
    "two outputs": lambda x: x.frexp().exponent,
    "clone": pyops.clone,
    "cast": lambda x: x.double(),
    "empty_like": pyops.empty_like,
    "zeros_like": pyops.zeros_like,
    "full_like": lambda x: pyops.full_like(x, 2),
}


@pytest.mark.parametrize("name", KEEP_THE_LAYOUT)
def test_results_are_laid_out_like_their_input(name):
    for order in itertools.permutations(range(4)):
        tensor = pyops.ones(SHAPE).permute(order)
        assert KEEP_THE_LAYOUT[name](tensor).stride() == tensor.stride(), order


def test_results_have_no_gaps_repeats_or_negative_strides():
    grid = pyops.ones(4, 6)
    assert grid.t()[::2].neg().stride() == (1, 3)
    assert grid[::-1, ::-1].neg().stride() == (6, 1)
    assert grid[0].expand(4, 6).neg().stride() == (6, 1)
    assert grid[0].expand(4, 6).clone().stride() == (6, 1)


def test_the_first_operand_settles_a_disagreement():
    rows, columns = pyops.ones(3, 4), pyops.ones(4, 3).t()
    assert ((rows + columns).stride(), (columns + rows).stride()) == ((4, 1), (1, 3))


def test_contiguity_ignores_dimensions_of_one_and_empty_tensors():
    grid = pyops.ones(3, 4)
    assert all(x.is_contiguous() for x in (grid, grid[1:], grid[:1].t(), grid[:0, ::2], grid[1, 1]))
    assert not any(x.is_contiguous() for x in (grid.t(), grid[:, 1:], grid[::-1]))
    assert grid.contiguous() is grid
    assert grid.t().contiguous().stride() == (3, 1)


def test_memory_format():
    plain = pyops.arange(120.0).view(SHAPE)
    last = plain.contiguous(memory_format=pyops.channels_last)
    assert (last.stride(), last.tolist()) == (CHANNELS_LAST, plain.tolist())
    assert last.is_contiguous(memory_format=pyops.channels_last)
    assert not last.is_contiguous()
    assert not plain.is_contiguous(memory_format=pyops.channels_last)
    assert last.contiguous(memory_format=pyops.channels_last) is last
    assert plain.to(memory_format=pyops.channels_last).stride() == CHANNELS_LAST
    assert pyops.empty(SHAPE, memory_format=pyops.channels_last).stride() == CHANNELS_LAST
    for function in (pyops.clone, pyops.empty_like, pyops.ones_like):
        assert function(last, memory_format=pyops.preserve_format).stride() == CHANNELS_LAST
        assert function(last, memory_format=pyops.contiguous_format).stride() == CONTIGUOUS


def test_channels_last_needs_its_number_of_dimensions():
    volume = pyops.ones(2, 3, 4, 5, 6).contiguous(memory_format=pyops.channels_last_3d)
    assert volume.stride() == (360, 1, 90, 18, 3)
    with pytest.raises(RuntimeError):
        volume.contiguous(memory_format=pyops.channels_last)


def test_a_destination_of_the_right_shape_keeps_its_memory():
    out = pyops.zeros(4, 6).t()[::2]
    before = out.stride(), out.data_ptr()
    pyops.exp(pyops.ones(3, 4), out=out).add_(pyops.ones(3, 4))
    assert (out.stride(), out.data_ptr()) == before
