"""A large result of `autograd.grad` is copied only when that would show. It never does."""

import copy
import itertools

import numpy as np
import pytest

import pyops

SHAPE = (64, 48)
VALUES = np.arange(64 * 48, dtype=np.float32).reshape(SHAPE)


def through_numpy(tensor):
    (tensor.numpy() if tensor.is_cpu else pyops.from_dlpack(tensor))[...] = 0


def under_vmap(tensor):
    pyops.vmap(lambda row: row.mul_(0))(tensor)


WRITES = {
    "in place": lambda t: t.mul_(0),
    "out": lambda t: pyops.mul(t, 0, out=t),
    "fill": lambda t: t.zero_(),
    "a view": lambda t: t.t()[::-1].fill_(0),
    "scatter": lambda t: t.index_fill_(0, pyops.arange(len(t), device=t.device), 0),
    "data": lambda t: t.data.zero_(),
    "numpy": through_numpy,
    "dlpack": lambda t: pyops.from_dlpack(t).zero_(),
    "vmap": under_vmap,
    "resize": lambda t: t.resize_(2 * len(t), t.size(1)).zero_(),
}


def sharing(device):
    """A seed, and three gradients that are its very elements."""
    seed = pyops.tensor(VALUES, device=device).clone()
    a, b = (pyops.zeros(SHAPE, device=device, requires_grad=True) for _ in range(2))
    results = pyops.autograd.grad(a + b, (a, b), seed)
    return [seed, *results, *pyops.autograd.grad(a + 1, a, results[0])]


def test_nothing_is_copied_until_then(device):
    seed, *results = sharing(device)
    assert {each._pointer for each in results} == {seed._pointer}
    assert len({each.data_ptr() for each in (seed, *results)}) == 4


@pytest.mark.parametrize("name", WRITES)
def test_a_write_reaches_only_its_own_tensor_and_views(device, name):
    for order in itertools.permutations(range(4), 2):
        tensors = sharing(device)
        views, untouched = [each.detach()[1:] for each in tensors], set(range(4))
        for target in order:
            WRITES[name](tensors[target])
            untouched.remove(target)
            for k, view in enumerate(views):
                np.testing.assert_array_equal(view.cpu().clone(), VALUES[1:] * (k in untouched))


@pytest.mark.parametrize("dim", [0, 1])
def test_parts_of_a_seed(device, dim):
    parts = [pyops.zeros(SHAPE, device=device, requires_grad=True) for _ in range(3)]
    seed = pyops.cat([pyops.tensor(VALUES + k, device=device) for k in range(3)], dim)
    first, second, third = pyops.autograd.grad(pyops.cat(parts, dim), parts, seed)
    second.neg_()
    seed.zero_()
    del seed
    first.add_(5), third.add_(5)
    want = [VALUES + 5, -1 - VALUES, VALUES + 7]
    np.testing.assert_array_equal([each.tolist() for each in (first, second, third)], want)


def test_a_seed_that_is_already_shared(device):
    x = pyops.zeros(SHAPE, device=device, requires_grad=True)
    for share in (lambda t: t.data, pyops.from_dlpack):
        seed = pyops.ones(SHAPE, device=device)
        other = share(seed)
        (result,) = pyops.autograd.grad(x + 1, x, seed)
        other.zero_()
        assert result.eq(1).all() and not seed.any()


def test_saved_tensors_follow_a_move(device):
    seed, result, *_ = sharing(device)
    w = pyops.ones(SHAPE, device=device, requires_grad=True)
    from_seed, from_result = (w * seed).sum(), (w * result).sum()
    seed.zero_()
    assert pyops.autograd.grad(from_result, w)[0].tolist() == VALUES.tolist()
    with pytest.raises(RuntimeError, match="in-place"):
        from_seed.backward()


def test_deep_copies_are_apart(device):
    seed, result = copy.deepcopy(sharing(device)[:2])
    seed.zero_()
    assert result.tolist() == VALUES.tolist()
