"""Joining, splitting and rearranging: what their references in the YAML do not reach."""

import numpy as np
import pytest

import pyops
from operators.arrays import assert_matches, ordinary, to_tensor
from pyops._core import ops


@pytest.mark.parametrize("position", range(3))
@pytest.mark.parametrize("empty", [(0,), (2, 0)])
def test_cat_takes_an_empty_tensor_anywhere(position, empty):
    parts = [pyops.full((2, n), float(n), requires_grad=True) for n in (1, 2)]
    parts.insert(position, pyops.zeros(empty, requires_grad=True))
    joined = pyops.cat(parts, -1)
    assert joined.tolist() == [[1, 2, 2]] * 2
    for part, grad in zip(parts, pyops.autograd.grad((joined**2).sum(), parts), strict=True):
        assert_matches(grad, 2 * part.detach().numpy(), "float32")


def test_cat_promotes_and_gives_each_gradient_its_own_dtype():
    half, wide = pyops.ones(1).half().requires_grad_(), pyops.ones(2).cdouble().requires_grad_()
    joined = pyops.cat([half, pyops.tensor([3]), wide, half])
    assert (joined.dtype, joined.tolist()) == (pyops.complex128, [1, 3, 1, 1, 1])
    joined.real.sum().backward()
    assert (half.grad.dtype, half.grad.item(), wide.grad.tolist()) == (pyops.float16, 2, [1, 1])


def test_cat_saves_no_elements():
    x = pyops.ones(2, requires_grad=True)
    part = x * 3
    joined = pyops.cat([part, part])
    part.zero_()
    assert pyops.autograd.grad(joined.sum(), x)[0].tolist() == [6, 6]


def test_out_notices_a_list_that_requires_grad():
    with pytest.raises(RuntimeError, match="requires grad"):
        pyops.cat([pyops.ones(1, requires_grad=True)], out=pyops.empty(1))


def test_lists_of_arrays_are_answered_in_kind():
    stacked = pyops.stack([np.ones(2), np.zeros(2)], 1)
    assert isinstance(stacked, np.ndarray) and stacked.tolist() == [[1, 0], [1, 0]]


def test_the_gradients_of_many_slices_share_one_buffer(monkeypatch):
    x, made, zeros = pyops.ones(50, 4, requires_grad=True), [], pyops.zeros
    total = sum(k * row.sum() for k, row in enumerate(x.unbind()))
    monkeypatch.setattr(ops, "zeros", lambda *a, **k: made.append(a) or zeros(*a, **k))
    total.backward()
    assert len(made) == 1
    assert x.grad[:, 0].tolist() == list(range(50))


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize("order", [1, -1])
def test_a_slice_does_not_change_a_gradient_that_others_share(create_graph, order):
    x, y = (pyops.ones(3, requires_grad=True) for _ in range(2))
    seed = pyops.ones(3)
    outputs, seeds = [x + y, x[1:], x[0]][::order], [seed, seed[1:], seed[0]][::order]
    found = pyops.autograd.grad(outputs, (x, y), seeds, create_graph=create_graph)
    assert [each.tolist() for each in (*found, seed)] == [[2, 2, 2], [1, 1, 1], [1, 1, 1]]


def test_a_part_of_a_split_can_be_changed_in_place():
    x = pyops.ones(2, 2, requires_grad=True)
    base = x.clone()
    top, bottom = base.unbind()
    top[1:].mul_(5)
    (base.sum() + top.sum() + bottom.sum()).backward()
    assert x.grad.tolist() == [[2, 10], [2, 2]]


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "int64", "complex128"])
@pytest.mark.parametrize(
    ("shape", "order"),
    [
        ((64, 64), (1, 0)),
        ((257, 515), (1, 0)),
        ((1000, 20), (1, 0)),
        ((3, 70, 2, 132), (2, 3, 0, 1)),
        ((33, 5, 68), (2, 1, 0)),
    ],
)
def test_transposed_copies(dtype, shape, order):
    values = ordinary(np.random.default_rng(0), shape, dtype)
    view, want = to_tensor(values).permute(order), values.transpose(order)
    assert_matches(view.contiguous(), want, dtype)
    assert_matches(view[..., ::-1].contiguous(), want[..., ::-1], dtype)
    gapped = pyops.zeros(*want.shape, 2, dtype=view.dtype)
    gapped[..., 1] = view
    assert_matches(gapped, np.stack([np.zeros_like(want), want], -1), dtype)


def test_diff_takes_any_order_and_has_no_in_place_form():
    x = pyops.tensor([2, 3, 7, 16])
    assert [x.diff(n).tolist() for n in (0, 2, 10**12)] == [[2, 3, 7, 16], [3, 5], []]
    assert x.diff(prepend=0.5, append=pyops.tensor(20)).tolist() == [1.5, 1, 4, 9, 4]
    assert pyops.diff(x, out=pyops.empty(3)).tolist() == [1, 4, 9]
    assert not hasattr(x, "diff_")
    with pytest.raises(RuntimeError, match="negative"):
        x.diff(-2)


def test_resize_keeps_the_elements_and_stays_within_memory():
    x = pyops.arange(6)
    assert x.resize_(2, 2).tolist() == [[0, 1], [2, 3]]
    assert x.resize_(100_000).fill_(0)[-1].item() == 0
    assert pyops.arange(6)[4:].resize_(3)[:2].tolist() == [4, 5]
    with pytest.raises(RuntimeError, match="requires grad"):
        pyops.ones(2, requires_grad=True).resize_(3)


def test_broadcast_shapes():
    assert pyops.broadcast_shapes((2, 1, 0), [3, 1], 1) == pyops.Size([2, 3, 0])
    assert pyops.broadcast_shapes() == ()
    for shapes, message in [(((2,), 3), "cannot be broadcast"), (((-1,),), "negative")]:
        with pytest.raises(RuntimeError, match=message):
            pyops.broadcast_shapes(*shapes)
