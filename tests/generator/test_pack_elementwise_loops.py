"""A pointwise or row-wise formula with a loop keeps all the forms of its kind."""

import numpy as np
import pytest

import pyops
from generator.looping_operators import Operators
from generator.miniature import assert_close, double, normal, slopes
from pyops.testing._check_layouts import LAYOUTS

SQUARES = 1 + normal(5, 19) ** 2


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    return Operators(tmp_path_factory)


@pytest.fixture(scope="module")
def root(ops):
    return ops.pack("root_or_self").root


def test_out_and_in_place(ops, root):
    x, out = double(SQUARES), pyops.zeros(19, 10, dtype=pyops.float64)
    window = out.T[::2]
    assert root(x, x, out=window) is window
    assert_close(window, np.sqrt(SQUARES))
    assert not out.T[1::2].any()
    assert_close(root(x, x, out=double([])), np.sqrt(SQUARES))
    assert ops.pack("root_or_self").root_(x, x) is x
    assert_close(x, np.sqrt(SQUARES))


def test_in_place_is_recorded(ops):
    x = double(SQUARES, True)
    ops.pack("skipping_power").skipping_power_(x * 1, pyops.tensor(4)).sum().backward()
    assert_close(x.grad, 3 * SQUARES**2)


def test_a_call_that_raises_writes_nothing(ops):
    x = double([4, -1, 9])
    with pytest.raises(RuntimeError, match="has not ended"):
        ops.pack("root_or_self").root_(x, 1)
    assert x.tolist() == [4, -1, 9]


def test_numbers_and_broadcasting(root):
    assert_close(root(double(SQUARES), 3), np.sqrt(SQUARES))
    assert_close(root(4, double([-1, 1])), [-2, 2])
    assert_close(root(double([[4], [9]]), pyops.tensor([-1, 1])), [[-2, 2], [-3, 3]])
    assert_close(root(double(4), 1.0), 2)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(root, layout):
    values = np.broadcast_to(SQUARES[0], SQUARES.shape) if layout == "expanded" else SQUARES
    x = pyops.from_numpy(LAYOUTS[layout](values))
    assert_close(root(x, 1), np.sqrt(values))
    assert root(x, 1).stride() == x.sqrt().stride()


@pytest.mark.parametrize("steps", [0, 50])
def test_arguments_that_are_written(ops, steps):
    angle, speed = normal(2, 37)
    state = double(np.stack([angle, speed], 1))
    ops.swing_(state[:, 0], state[:, 1], steps)
    for _ in range(steps):
        speed = speed - 0.1 * np.sin(angle)
        angle = angle + 0.1 * speed
    assert_close(state, np.stack([angle, speed], 1))


def test_an_entry_gives_the_implicit_gradient(ops):
    # At 1 the loop takes no step, so a derived slope would be 1.
    first, second = slopes(ops.implicit_root, [1, 4])
    assert_close(first, [0.5, 0.25])
    assert_close(second, [-0.25, -1 / 32])


def test_a_callee_in_an_untaken_branch_neither_raises_nor_gives_nan(ops):
    x = double([-1, 0, 4, -np.inf], True)
    result = ops.root_or_self(x)
    assert_close(result, [-1, 0, 2, -np.inf])
    assert_close(pyops.autograd.grad(result.sum(), x)[0], [1, 1, 0.25, 1])
    with pytest.raises(RuntimeError, match="has not ended after 60 steps"):
        ops.root_or_self(double([np.inf]))


def test_fuse_takes_it_as_any_operator_of_a_pack(root):
    doubled = pyops.fuse(lambda x: 2 * root(x, x), strict=True)(double(SQUARES))
    assert_close(doubled, 2 * np.sqrt(SQUARES))


@pytest.mark.parametrize("keepdim", [False, True])
@pytest.mark.parametrize("dim", [(0,), (1,), (-1,), (0, 2)], ids=str)
def test_rows_along_any_dimensions(ops, dim, keepdim):
    values, grad = normal(3, 4, 5), normal(3, 4, 5, seed=1)
    totals = 1 + values.mean(dim) ** 2
    x, total = double(values, True), double(totals, True)
    weights, level = ops.project(x, total, dim, keepdim)
    assert level.shape == values.sum(dim, keepdims=keepdim).shape
    # Only the projection on the simplex is of this form, and has this sum.
    assert_close(weights, np.maximum(values - level.detach().numpy().reshape(kept(values, dim)), 0))
    assert_close(weights.sum(dim), totals)
    support = weights.detach().numpy() > 0
    mean = (grad * support).sum(dim, keepdims=True) / support.sum(dim, keepdims=True)
    found = pyops.autograd.grad(weights, (x, total), double(grad))
    assert_close(found[0], support * (grad - mean))
    assert_close(found[1], mean.squeeze(dim))


def kept(values, dim):
    return values.sum(dim, keepdims=True).shape


@pytest.mark.parametrize("gain", [2.0, normal(4), normal(3, 1)], ids=["number", "row", "column"])
def test_a_state_with_a_value_for_each_element_of_the_row(ops, gain):
    x, gain = double(normal(3, 4), True), gain if isinstance(gain, float) else double(gain)
    want, grad = x, double(normal(3, 4, seed=1))
    for _ in range(5):
        want = (gain * want + pyops.arange(4)).softmax(-1)
    got = ops.sharpen(x, gain, 5)
    assert_close(got, want.detach())
    assert_close(*(pyops.autograd.grad(each, x, grad)[0] for each in (got, want)))
