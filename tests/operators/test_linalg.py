"""Matrices that are large, singular or Hermitian, which the generated checks do not draw."""

import numpy as np
import pytest

import pyops
from operators.arrays import LAYOUTS, assert_matches, ordinary, to_array, to_tensor
from operators.finite_differences import check_first_order, check_gradients
from pyops import linalg

LAPACK = ("float32", "float64", "complex64", "complex128")


def matrices(shape, dtype, seed=0):
    return ordinary(np.random.default_rng(seed), shape, dtype, -1, 1)


def assert_near(got, want, dtype):
    """Within the backward error that LAPACK promises, which grows with the side."""
    tolerance = 20 * max(want.shape[-2:]) * np.finfo(dtype).eps * np.abs(want).max()
    np.testing.assert_allclose(got, want, rtol=0, atol=tolerance)


@pytest.mark.parametrize("dtype", LAPACK)
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("shape", [(150, 70), (70, 150), (9, 33, 33)])
def test_factors_multiply_back_to_the_matrix(dtype, layout, shape):
    values = matrices(shape, dtype)
    A, side = layout(values, dtype), min(shape[-2:])
    identity = np.broadcast_to(np.eye(side), (*shape[:-2], side, side))
    Q, R = map(to_array, linalg.qr(A))
    U, S, Vh = map(to_array, linalg.svd(A, full_matrices=False))
    assert_near(Q @ np.triu(R), values, dtype)
    assert_near(U * S[..., None, :] @ Vh, values, dtype)
    for columns in (Q, U, Vh.conj().mT):
        assert_near(columns.conj().mT @ columns, identity, dtype)

    gram = values.conj().mT @ values + np.eye(shape[-1], dtype=dtype)
    L = to_array(linalg.cholesky(layout(gram, dtype)))
    w, V = map(to_array, linalg.eigh(layout(gram, dtype)))
    assert_near(np.tril(L) @ L.conj().mT, gram, dtype)
    assert_near(V * w[..., None, :] @ V.conj().mT, gram, dtype)
    solution = linalg.solve(layout(gram, dtype), layout(values.mT, dtype))
    assert_near(gram @ to_array(solution), values.mT, dtype)


THROUGH_HERMITIAN = {
    "cholesky": linalg.cholesky,
    "upper cholesky": lambda H: linalg.cholesky(H, upper=True),
    "eigh": linalg.eigh,
    "upper eigh": lambda H: linalg.eigh(H, "U"),
    "eigvalsh": linalg.eigvalsh,
    "pinv": lambda H: linalg.pinv(H, hermitian=True),
}


@pytest.mark.parametrize("function", THROUGH_HERMITIAN.values(), ids=THROUGH_HERMITIAN)
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_gradients_through_a_hermitian_matrix(function, dtype):
    diagonal = pyops.tensor([5.0, 9.0, 14.0]).diag()
    check_gradients(lambda A: function(A + A.mH + diagonal), [matrices((2, 3, 3), dtype)])


@pytest.mark.parametrize("rank", [0, 1, 2])
def test_the_derivatives_of_a_singular_determinant(rank):
    rng = np.random.default_rng(rank)
    singular = rng.integers(-3, 4, (3, rank)) @ rng.integers(-3, 4, (rank, 3))
    check_gradients(linalg.det, [singular.astype(float)])


def test_values_alone_have_a_gradient_where_they_repeat():
    check_first_order(lambda A: linalg.svd(A).S.square().sum(), [np.eye(3)])
    check_first_order(lambda A: linalg.eigh(A + A.mT)[0].square().sum(), [np.eye(3)])


@pytest.mark.parametrize(
    "function", [linalg.inv, linalg.cholesky, lambda A: linalg.solve(A, pyops.ones(2))]
)
def test_a_singular_matrix_is_named_by_its_place(function):
    batch = pyops.eye(2).repeat(3, 5000, 1, 1)
    batch[2, 4321] = 1
    with pytest.raises(linalg.LinAlgError, match=r"\[2, 4321\]") as caught:
        function(batch)
    assert isinstance(caught.value, RuntimeError)


@pytest.mark.parametrize("name", ["svd", "svdvals", "eigh", "eigvalsh", "pinv", "matrix_rank"])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_iterations_refuse_what_is_not_finite(name, bad, capfd):
    A = pyops.eye(30)
    A[7, 2] = bad
    with pytest.raises(linalg.LinAlgError, match="NaN or an infinity"):
        getattr(linalg, name)(A)
    assert capfd.readouterr() == ("", "")


def test_determinants_whose_partial_products_leave_the_range():
    A = pyops.tensor([1e30, 1e30, -1e-30, 2e-30]).diag()
    assert_matches(linalg.det(A), -2, "float32", ulps=4)
    sign, logarithm = linalg.slogdet(pyops.eye(400, dtype=pyops.float64) * 10)
    assert (sign.item(), logarithm.item()) == (1, pytest.approx(400 * np.log(10)))


@pytest.mark.parametrize("order", [2, 3, -2.5])
@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_norms_whose_powers_leave_the_range(order, scale):
    values = np.array([3, -4, 12], "float32") * np.float32(scale)
    want = np.linalg.norm(values.astype(float), order)
    assert_matches(linalg.vector_norm(to_tensor(values), order), want, "float32", ulps=4)


@pytest.mark.parametrize("p", [1, 2, 3, np.inf])
@pytest.mark.parametrize("order", "CF")
def test_the_gradient_of_cdist_across_its_panels(p, order):
    rng = np.random.default_rng(0)
    x, y, weight = (
        np.asarray(rng.normal(size=shape), order=order)
        for shape in ((37, 135), (70, 135), (37, 70))
    )
    gap = x[:, None] - y
    share = abs(gap) / np.linalg.norm(gap, p, -1, keepdims=True)
    pull = weight[..., None] * np.sign(gap) * share ** (p - 1)
    points = [pyops.from_numpy(each).requires_grad_() for each in (x, y)]
    found = pyops.autograd.grad(pyops.cdist(*points, p), points, pyops.from_numpy(weight))
    for got, want in zip(found, (pull.sum(1), -pull.sum(0)), strict=True):
        np.testing.assert_allclose(got, want, rtol=0, atol=1e-13)


def test_cdist_of_close_points_far_from_the_origin():
    points = (1000 + matrices((40, 3), "float64") / 100).astype("float32")
    want = np.linalg.norm(points[:, None].astype(float) - points, axis=-1)
    assert_matches(pyops.cdist(to_tensor(points), to_tensor(points)), want, "float32", ulps=4)
