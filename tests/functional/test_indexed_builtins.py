"""What the functions that call indexed formulas promise beyond `pyops test`."""

import os
import subprocess
import sys
from math import inf, nan

import pytest

import pyops
import pyops.nn.functional as F

HIGHER_ORDERS = """
import pyops
import pyops.nn.functional as F
from pyops.autograd import gradcheck, gradgradcheck

pyops.manual_seed(0)
image, grid, table, factors = (
    pyops.rand(shape, dtype=pyops.float64, requires_grad=True)
    for shape in [(1, 1, 2, 3), (1, 1, 2, 2), (3, 2), (4,)]
)
indices, offsets = pyops.tensor([0, 2, 2, 1]), pyops.tensor([0, 3, 3])

def bags(table, factors):
    return F.embedding_bag(indices, table, offsets, mode="sum", per_sample_weights=factors)

def slopes(*inputs):
    return pyops.autograd.grad(F.grid_sample(*inputs).square().sum(), inputs, create_graph=True)

assert gradcheck(slopes, (image, grid)) and gradgradcheck(slopes, (image, grid))
assert gradgradcheck(bags, (table, factors)) and gradgradcheck(F.pdist, (table,))
"""


def test_higher_orders_without_a_compiler(tmp_path):
    changes = {"CC": "no-such-compiler", "PYOPS_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-W", "error", "-c", HIGHER_ORDERS]
    subprocess.run(command, env=os.environ | changes, check=True)
    assert not list(tmp_path.rglob("*.so"))


@pytest.mark.parametrize("padding_mode", ["zeros", "border", "reflection"])
@pytest.mark.parametrize(
    ("mode", "rank"), [("nearest", 2), ("bilinear", 2), ("bicubic", 2), ("bilinear", 3)]
)
def test_a_nan_point_gives_no_pixel_a_gradient(mode, rank, padding_mode):
    image = pyops.ones(1, 1, *[3] * rank, requires_grad=True)
    grid = pyops.tensor([nan, *[0.0] * (rank - 1)]).view(*[1] * (rank + 1), rank)
    sample = F.grid_sample(image, grid, mode, padding_mode)
    sample.backward()
    assert sample.item() == 0 if mode == "nearest" else sample.isnan()
    assert not image.grad.any()


@pytest.mark.parametrize("rows", [4, 1000])  # only the listed rows of a large table are read
@pytest.mark.parametrize(
    ("mode", "values", "slopes"),
    [
        ("sum", [-4, 0, 0], [1, 0, 1]),
        ("mean", [-2, 0, 0], [0.5, 0, 0.5]),
        ("max", [-2, 0, 0], [0, 0, 1]),  # the first of equal elements
    ],
)
def test_a_bag_leaves_out_its_padding(rows, mode, values, slopes):
    table = pyops.full((rows, 1), -2.0)
    table[1] = inf
    indices, offsets = pyops.tensor([1, 2, 0, 1]), pyops.tensor([0, 3, 3])
    bags = F.embedding_bag(indices, table.requires_grad_(), offsets, mode=mode, padding_idx=1)
    bags.sum().backward()
    assert bags[:, 0].tolist() == values and table.grad[:3, 0].tolist() == slopes


@pytest.mark.parametrize("index", [-1, 3])
def test_a_bag_checks_its_indices(index):
    table = pyops.ones(3, 2)
    with pytest.raises(IndexError, match=f"index {index} is out of range"):
        F.embedding_bag(pyops.tensor([[0, index]]), table)


@pytest.mark.parametrize(
    ("window", "greatest", "chosen"),
    [
        ([1, 3, 3, 2], 3, 1),  # the first of equal elements
        ([-inf] * 4, -inf, 0),  # and never the padding
        ([nan, inf, nan, 0], nan, 2),  # the last NaN
    ],
)
def test_which_element_of_a_window_wins_with_channels_last(window, greatest, chosen):
    pixels = pyops.tensor(window, dtype=pyops.float32).view(1, 2, 2, 1).repeat(1, 1, 1, 19)
    pooled = F.max_pool2d(pixels.requires_grad_().movedim(-1, 1), 4, padding=1)
    pooled.sum().backward()
    assert str(pooled.flatten().tolist()) == str([float(greatest)] * 19)
    assert pixels.grad.view(4, 19).tolist() == [[k == chosen] * 19 for k in range(4)]
