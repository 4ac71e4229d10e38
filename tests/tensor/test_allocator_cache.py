"""Freed memory is reused, within a bound, and can be given back."""

import gc

import pytest

import pyops

MIB = 1 << 20


def block(mebibytes):
    return pyops.empty(mebibytes * MIB, dtype=pyops.uint8)


@pytest.fixture(autouse=True)
def clean_cache():
    limit = pyops.get_cache_limit()
    gc.collect()
    pyops.empty_cache()
    yield
    pyops.set_cache_limit(limit)


def test_a_freed_block_is_cached_and_then_reused():
    before = pyops.memory_allocated()
    tensor = block(4)
    address = tensor.data_ptr()
    assert (pyops.memory_allocated() - before, pyops.memory_cached()) == (4 * MIB, 0)
    del tensor
    assert (pyops.memory_allocated(), pyops.memory_cached()) == (before, 4 * MIB)
    assert block(4).data_ptr() == address
    pyops.empty_cache()
    assert pyops.memory_cached() == 0


def test_a_view_keeps_its_block_out_of_the_cache():
    view = block(4)[:1]
    assert pyops.memory_cached() == 0
    del view
    assert pyops.memory_cached() == 4 * MIB


def test_the_cache_is_bounded_and_drops_its_oldest_blocks():
    pyops.set_cache_limit(13 * MIB)
    for mebibytes, cached in [(2, 2), (4, 6), (8, 12), (16, 12), (3, 11)]:
        block(mebibytes)
        assert pyops.memory_cached() == cached * MIB
    pyops.set_cache_limit(5 * MIB)
    assert pyops.memory_cached() == 3 * MIB
    with pytest.raises(ValueError, match="-1"):
        pyops.set_cache_limit(-1)


def test_an_impossible_allocation_raises_and_leaves_the_allocator_usable():
    with pytest.raises(pyops.OutOfMemoryError) as caught:
        pyops.empty(1 << 50)
    assert isinstance(caught.value, MemoryError)
    assert pyops.ones(MIB).sum().item() == MIB


def test_training_steps_leave_no_memory_behind():
    weight = pyops.ones(64, 64, requires_grad=True)

    def step():
        hidden = (weight @ weight).tanh().clone()
        hidden[1:].mul_(weight[0])
        hidden.frexp().mantissa.amax(0).sum().backward()

    step()
    before = pyops.memory_allocated()
    gc.disable()
    try:
        step()
        assert pyops.memory_allocated() == before
    finally:
        gc.enable()
