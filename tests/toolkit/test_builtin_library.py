"""The built-in operators pass the checks that `pyops test` gives any pack."""

import warnings

import pytest

import pyops
from pyops.codegen._ir.primitives import CALLABLE
from pyops.testing import _primitives

DERIVATIVES = ["gradient", "second order", "branch points"]
NEED_ELEMENTS = ["vmap", "meta"]
# Every other check that applies to an operator must run, and pass without a warning.
NOT_RUN = {
    "as_strided": ["layouts"],
    "_restride": ["layouts"],
    "empty": ["variants", "threads"],
    "empty_like": ["variants", "layouts", "threads", *DERIVATIVES, "vmap"],
    "_scale_gradient": DERIVATIVES,
    "view.dtype": ["gradient"],
    "detach": ["gradient"],
    "_random": ["reference"],
    "_random_integers": ["reference"],
    "_random_permutation": ["reference"],
    "_draw_log_gamma": DERIVATIVES,
    "_spread_noise": DERIVATIVES,
    "normal": DERIVATIVES,
    "normal.number_mean": DERIVATIVES,
    "view_as_complex": ["layouts"],
    "as_strided_scatter": ["layouts"],
    "resize_": ["layouts", *DERIVATIVES],
    "_farthest": ["gradient"],
    "_lu_factor": ["gradient"],
    "_lu_solve": ["gradient"],
    **{name: ["gradient"] for name in ("_determinant", "_svdvals", "_eigvalsh")},
    "unique": ["branch points", *NEED_ELEMENTS],
    "unique_consecutive": ["branch points", *NEED_ELEMENTS],
    **{
        f"array_api.unique_{kind}": ["branch points", *NEED_ELEMENTS]
        for kind in ("values", "counts", "inverse", "all")
    },
    "array_api.nonzero": NEED_ELEMENTS,
    "linalg.matrix_norm": ["branch points"],
    **dict.fromkeys(
        ["where.indices", "masked_select", "argwhere", "nonzero", "bincount"], NEED_ELEMENTS
    ),
    **dict.fromkeys(["equal", "allclose"], NEED_ELEMENTS),
    "_positions": ["vmap"],
    "cpu": ["meta"],
}


@pytest.mark.parametrize("operator", pyops.testing.list_operators(pyops))
def test_operator(operator):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        report = pyops.testing.check_operator(operator)
    lines = [line for warning in caught for line in str(warning.message).splitlines()[1:]]
    left_out = [line.partition("not run")[0].strip() for line in lines]
    assert left_out == NOT_RUN.get(str(operator), []), report


def test_the_evaluation_knows_every_primitive():
    assert _primitives.PRIMITIVES.keys() == CALLABLE.keys()


@pytest.mark.parametrize("create_graph", [False, True])
def test_clamp_is_flat_between_equal_bounds(create_graph):
    """A branch point that the checks reach only if they draw three equal values."""
    x, low, high = (pyops.ones(1, requires_grad=True) for _ in range(3))
    found = pyops.autograd.grad(x.clamp(low, high).sum(), (x, low, high), None, None, create_graph)
    assert [gradient.item() for gradient in found] == [0, 0, 1]
