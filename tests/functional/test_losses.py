import mpmath
import numpy as np
import pytest
import scipy.special

import pyops
import pyops.nn.functional as F
from pyops import nn

OF_ELEMENTS = [
    F.mse_loss,
    F.l1_loss,
    F.smooth_l1_loss,
    F.huber_loss,
    F.kl_div,
    F.binary_cross_entropy,
    F.binary_cross_entropy_with_logits,
]


@pytest.mark.parametrize("loss", OF_ELEMENTS)
@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
def test_a_0_dim_input_gives_a_0_dim_loss(loss, reduction):
    x, target = pyops.tensor(0.25, requires_grad=True), pyops.tensor(0.75)
    result = loss(x, target, reduction=reduction)
    result.backward()
    assert result.shape == x.grad.shape == ()
    assert result.item() == loss(x[None], target[None]).item()


def value_and_slope(loss, x, target):
    x = pyops.tensor(x, requires_grad=True)
    values = loss(x, pyops.full_like(x, target), reduction="none")
    values.sum().backward()
    return values.detach().numpy(), x.grad.numpy()


@pytest.mark.parametrize("target", [0.0, 1.0, 0.25])
def test_binary_cross_entropy_is_accurate_in_float32(target):
    small = np.geomspace(1e-37, 0.5, 3000)
    x = np.unique(np.concatenate([small, 1 - small[small > 1e-7]]).astype(np.float32))
    values, slopes = value_and_slope(F.binary_cross_entropy, x, target)
    p = x.astype(np.longdouble)
    np.testing.assert_allclose(values, -target * np.log(p) - (1 - target) * np.log1p(-p), 1e-6)
    np.testing.assert_allclose(slopes, (p - target) / (p * (1 - p)), 1e-6)


def test_a_certain_mistake_has_a_finite_loss_and_slope():
    values, slopes = value_and_slope(F.binary_cross_entropy, np.float32([0, 1e-44, 1]), 1.0)
    assert values.tolist() == [100, 100, 0]
    assert np.isfinite(slopes).all() and (slopes[:2] < 0).all() and slopes[2] == 0


@pytest.mark.parametrize("target", [0.0, 1.0])
def test_the_logits_form_is_accurate_at_any_magnitude(target):
    sizes = np.concatenate([np.geomspace(1e-30, 80, 200), [1e3, 1e20, 3e38]])
    x = np.concatenate([sizes, -sizes]).astype(np.float32)
    values, slopes = value_and_slope(F.binary_cross_entropy_with_logits, x, target)
    sign = 1 - 2 * target
    wrongness = [mpmath.mpf(float(sign * each)) for each in x]
    want = [float(max(z, 0) + mpmath.log1p(mpmath.exp(-abs(z)))) for z in wrongness]
    np.testing.assert_allclose(values, want, 1e-6)
    np.testing.assert_allclose(slopes, sign * scipy.special.expit(sign * x.astype(float)), 1e-6)


def test_infinite_logits_give_no_nan():
    values, slopes = value_and_slope(
        F.binary_cross_entropy_with_logits, np.float32([np.inf, -np.inf]), 1.0
    )
    assert (values.tolist(), slopes.tolist()) == ([0, np.inf], [0, -1])


@pytest.mark.parametrize("spatial", [(), (3,), (2, 3), (2, 1, 2, 2)])
def test_class_losses_take_any_number_of_spatial_dimensions(spatial):
    rng = np.random.default_rng(0)
    x, weight = rng.standard_normal((4, 5, *spatial)), rng.random(5)
    target = rng.integers(0, 5, (4, *spatial))
    picked = -np.take_along_axis(scipy.special.log_softmax(x, 1), target[:, None], 1)[:, 0]
    shares = weight[target] * (target != 2)
    want = (picked * shares).sum() / shares.sum()
    x, target, weight = map(pyops.tensor, (x, target, weight))
    for got in (
        F.cross_entropy(x, target, weight, ignore_index=2),
        F.nll_loss(x.log_softmax(1), target.int(), weight, ignore_index=2),
    ):
        assert got.shape == () and got.item() == pytest.approx(want, 1e-13)


@pytest.mark.parametrize("loss", [F.nll_loss, F.cross_entropy])
@pytest.mark.parametrize("stray", [3, -1])
def test_a_target_that_is_no_class_is_named(loss, stray):
    with pytest.raises(IndexError, match=f"target {stray} is not one of 3 classes"):
        loss(pyops.zeros(3, 3), pyops.tensor([0, -100, stray]))


def test_an_ignored_row_and_a_masked_class_give_no_nan():
    x = pyops.tensor([[0.0, -pyops.inf, 0.0], [pyops.nan, 0.0, 0.0]], requires_grad=True)
    loss = F.cross_entropy(x, pyops.tensor([0, -100]))
    loss.backward()
    assert loss.item() == pytest.approx(np.log(2))
    assert x.grad.tolist() == [[-0.5, 0, 0.5], [0, 0, 0]]


def test_the_mean_of_many_half_losses_does_not_overflow():
    loss = F.nll_loss(pyops.full((70_000, 2), -2.0).half(), pyops.zeros(70_000).long())
    assert (loss.dtype, loss.item()) == (pyops.float16, 2)


def test_deprecated_spellings_warn_at_the_caller():
    x, target = pyops.tensor([1.0, 3.0]), pyops.zeros(2)
    with pytest.warns(UserWarning, match="reduction='sum'") as caught:
        assert F.mse_loss(x, target, size_average=False).item() == 10
    with pytest.warns(UserWarning, match="broadcasting") as more:
        F.l1_loss(x, target[None])
    assert {warning.filename for warning in [*caught, *more]} == {__file__}
    with pytest.warns(FutureWarning, match="deprecated"):
        assert nn.NLLLoss2d()(-pyops.ones(1, 2, 2, 2), pyops.zeros(1, 2, 2).long()).item() == 1


def test_targets_and_weights_may_be_integers():
    x, target = pyops.tensor([0.0, 0.0]), pyops.tensor([1, 3])
    assert (F.mse_loss(x, target).item(), F.l1_loss(x, target).item()) == (5, 2)
    options = {"weight": pyops.tensor([True, False]), "pos_weight": pyops.tensor([4])}
    loss = F.binary_cross_entropy_with_logits(x, pyops.ones(2), **options)
    assert (loss.dtype, loss.item()) == (pyops.float32, pytest.approx(2 * np.log(2)))


def test_nll_loss_of_many_classes():
    scores = np.random.default_rng(0).normal(size=(4, 300, 2))
    scores[1, 0] = np.nan  # which an ignored target must not pick up
    target = np.array([[0, 299], [-100, 7], [5, 5], [128, -100]])
    counted = target >= 0
    expected = np.zeros_like(scores)
    np.put_along_axis(expected, (target * counted)[:, None], -1 * counted[:, None] / 6, 1)
    x = pyops.tensor(scores, requires_grad=True)
    loss = pyops.nn.functional.nll_loss(x, pyops.tensor(target))
    assert loss.item() == pytest.approx(np.nansum(scores * expected))
    np.testing.assert_allclose(pyops.autograd.grad(loss, x)[0], expected)


@pytest.mark.parametrize("name", ["mse_loss", "l1_loss", "smooth_l1_loss", "huber_loss", "kl_div"])
@pytest.mark.parametrize("shapes", [((3, 1), (3,)), ((2,), (4, 1)), ((2, 1, 5), (1, 3, 5))])
def test_a_loss_never_broadcasts_both_sides(name, shapes):
    with pytest.raises(ValueError, match="both would be broadcast"):
        getattr(F, name)(*map(pyops.ones, shapes))
