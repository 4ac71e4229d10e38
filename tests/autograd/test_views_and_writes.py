"""A write through a view reaches its base's history, and a write to the base every view's."""

import numpy as np
import pytest

import pyops
from operators.arrays import LAYOUTS, ordinary, to_array
from operators.finite_differences import check_first_order, check_gradients

# Views of a 3 x 4 tensor.
VIEWS = {
    "row": lambda x: x[1],
    "element": lambda x: x[2, 1],
    "stepped": lambda x: x[::2, 1::2],
    "reversed": lambda x: x[::-1, ::-2],
    "transposed": lambda x: x.t(),
    "chained": lambda x: x.t()[1:].unsqueeze(0)[..., 1],
    "split": lambda x: x.view(3, 2, 2)[:, 1],
    "expanded, then narrowed": lambda x: x[0].expand(2, 4)[1],
    "as_strided": lambda x: x.as_strided((3,), (5,), 1),
    "as_strided beyond its parent": lambda x: x[0].as_strided((2, 2), (4, 1), 5),
    "empty": lambda x: x[1:1],
}
SELF_OVERLAPPING = {
    "expanded": lambda x: x[:, :1].expand(2, 3, 2),
    "sliding window": lambda x: x.as_strided((4, 3), (2, 1), 1),
}
READABLE = VIEWS | SELF_OVERLAPPING


def assign(view, value):
    view[...] = value


WRITES = {
    "mul_": lambda view, value: view.mul_(value),
    "add_": lambda view, value: view.add_(value),
    "sin_": lambda view, value: view.sin_(),
    "assignment": assign,
    "zero_": lambda view, value: view.zero_(),
}


def inputs(dtype="float64"):
    rng = np.random.default_rng(0)
    return [ordinary(rng, shape, dtype, -1, 1) for shape in [(3, 4), ()]]


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("view", VIEWS)
def test_write_through_a_view(view, write):
    def program(x, value):
        base = x.clone()
        sibling, target = base[1:], VIEWS[view](base)
        WRITES[write](target, value)
        return base.square(), sibling, target

    check = check_gradients if write == "mul_" else check_first_order
    check(program, inputs())


@pytest.mark.parametrize("view", READABLE)
def test_write_to_the_base(view):
    def program(x, value):
        base = x.clone()
        earlier = READABLE[view](base)
        before = earlier * 2
        base.mul_(value)
        return before, earlier.square()

    check_gradients(program, inputs())


@pytest.mark.parametrize("view", VIEWS)
def test_write_brings_a_constant_base_and_its_views_into_the_graph(view):
    def program(value):
        base = pyops.ones(3, 4, dtype=pyops.float64)
        sibling = base.t()
        VIEWS[view](base).mul_(value)
        return base, sibling.square()

    check_gradients(program, inputs()[1:])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_base_with_unusual_strides(layout):
    def program(x, value):
        # Detaching makes a base that has the view's strides and offset.
        base = LAYOUTS[layout](np.zeros((3, 4)), "float64").detach()
        column = base[:, 1]
        base.copy_(x)
        base[1:, ::2].mul_(value)
        column.mul_(value)
        return base.square(), column

    check_gradients(program, inputs())


def test_fill_through_an_expanded_view_counts_each_element_once():
    def program(x, value):
        base = x.clone()
        base[0].expand(5, 4).fill_(value)
        return base

    check_first_order(program, inputs())


def test_as_strided_of_an_expanded_view():
    check_gradients(lambda x: x[0].expand(3, 4).as_strided((2, 2), (1, 2)).square(), inputs()[:1])


@pytest.mark.parametrize("part", ["real", "imag"])
def test_parts_of_a_complex_tensor(part):
    def through_the_part(z, value):
        base = z.clone()
        getattr(base[1:], part)[:, ::2].mul_(value)
        return base.square(), base.real, base.imag

    def through_the_base(z, value):
        base = z.clone()
        earlier = getattr(base, part).t()[1]
        base.mul_(value + 2j)
        return earlier.square()

    for program in (through_the_part, through_the_base):
        check_gradients(program, [inputs("complex128")[0], inputs()[1]])


def test_slice_assignment_by_hand():
    x = pyops.tensor([1.0, 2.0, 3.0, 4.0], requires_grad=True)
    y = pyops.tensor([5.0], requires_grad=True)
    base = x * 1
    base[1:3] = y
    base[0] = 7.0
    base[3] *= 2
    (base * pyops.tensor([1.0, 10.0, 100.0, 1000.0])).sum().backward()
    assert (x.grad.tolist(), y.grad.tolist()) == ([0, 0, 0, 2000], [110])


def test_assignment_between_overlapping_slices():
    def program(x):
        base = x.clone()
        base[:, 1:] = base[:, :-1]
        base[1:] += base[:-1]
        return base.square()

    check_gradients(program, inputs()[:1])


def test_recurrence_written_into_a_buffer():
    def program(x, decay):
        states = pyops.zeros_like(x)
        states[0] = x[0]
        for step in (1, 2):
            states[step] = (states[step - 1].clone() * decay + x[step]).tanh()
        return states

    check_gradients(program, inputs())


def test_view_of_a_leaf_follows_an_optimiser_step():
    x = pyops.tensor([1.0, 2.0], requires_grad=True)
    tail = x[1:]
    with pyops.no_grad():
        x.mul_(3)
    (tail * tail).sum().backward()
    assert x.grad.tolist() == [0, 12]


def test_view_taken_under_no_grad_cannot_corrupt_the_history():
    base = pyops.ones(2, requires_grad=True) * 1
    with pyops.no_grad():
        view = base[:1]
    with pytest.raises(RuntimeError):
        view.mul_(2)
    assert to_array(base).tolist() == [1, 1]
