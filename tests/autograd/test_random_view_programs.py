"""Seeded programs of views and in-place writes, against NumPy and finite differences."""

import numpy as np
import pytest

import pyops
from autograd.view_programs import random_program
from operators.arrays import to_array, to_tensor
from operators.finite_differences import check_first_order, check_second_order
from pyops import func
from pyops.testing import assert_close


def total_of(program):
    return lambda *inputs: sum(x.sin().sum() for x in program(*inputs))


@pytest.mark.parametrize("seed", range(120))
def test_values_and_gradients(seed):
    program, arrays, wanted = random_program(seed)
    for got, want in zip(program(*map(to_tensor, arrays)), wanted, strict=True):
        np.testing.assert_allclose(to_array(got), want, rtol=1e-12, atol=1e-14, strict=True)
    check_first_order(program, arrays)
    if seed % 8 == 0:
        check_second_order(total_of(program), arrays)


@pytest.mark.parametrize("seed", range(60))
def test_forward_mode_and_batched_gradients(seed):
    program, arrays, _ = random_program(seed)
    inputs = [to_tensor(array).requires_grad_() for array in arrays]
    modes = ("check_forward_ad", "check_batched_grad", "check_batched_forward_grad")
    options = {"fast_mode": seed % 6 > 0, "atol": 1e-7, "rtol": 1e-6}
    assert pyops.autograd.gradcheck(program, inputs, **dict.fromkeys(modes, True), **options)


@pytest.mark.parametrize("seed", range(60))
def test_vmap_around_and_within_the_gradient(seed):
    program, arrays, _ = random_program(seed)
    x, y = map(to_tensor, arrays)
    xs, total = pyops.stack((x, x.flip(0), x / 2), -1), total_of(program)
    gradient = func.grad(total, (0, 1))
    each = [
        pyops.stack(part) for part in zip(*(gradient(x, y) for x in xs.unbind(-1)), strict=True)
    ]
    assert_close(pyops.vmap(gradient, (-1, None))(xs, y), each)
    summed = func.grad(lambda *given: pyops.vmap(total, (-1, None))(*given).sum(), (0, 1))
    assert_close(summed(xs, y), (each[0].movedim(0, -1), each[1].sum(0)))


@pytest.mark.parametrize("seed", range(12))
def test_second_derivatives_in_every_order_of_modes(seed):
    program, (x, y), _ = random_program(seed)

    def total(y):
        return total_of(program)(to_tensor(x), y)

    gradient, steps = func.grad(total), 1e-6 * np.eye(y.size).reshape(-1, *y.shape)
    slopes = [(gradient(to_tensor(y + h)) - gradient(to_tensor(y - h))) / 2e-6 for h in steps]
    want = pyops.stack(slopes).view(y.shape * 2)
    for outer in (func.jacrev, func.jacfwd):
        for inner in (func.jacrev, func.jacfwd):
            assert_close(outer(inner(total))(to_tensor(y)), want, rtol=1e-6, atol=1e-6)
