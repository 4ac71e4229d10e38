"""The expected losses come from listing every alignment."""

import itertools
import math

import numpy as np
import pytest

import pyops
import pyops.nn.functional as F
from pyops import nn

TARGETS, FRAMES, LABELS = [[1, 1, 2], [2, 1, 9], [-5, 9, 9], [2, 2, 9]], [5, 4, 3, 3], [3, 2, 0, 2]


def by_listing(log_probs, target, blank):
    """The loss, and its gradient."""
    total, visits = 0.0, np.zeros_like(log_probs)
    for path in itertools.product(range(log_probs.shape[1]), repeat=len(log_probs)):
        if [label for label, _ in itertools.groupby(path) if label != blank] == target:
            chance = math.exp(log_probs[range(len(path)), path].sum())
            total += chance
            visits[range(len(path)), path] += chance
    return -math.log(total), -visits / total


def scores(*shape):
    return pyops.tensor(np.random.default_rng(0).normal(size=shape), requires_grad=True)


@pytest.mark.parametrize("blank", [0, 3])
def test_each_loss_and_gradient_is_that_of_all_alignments(blank):
    x = scores(5, 4, 4)
    losses = F.ctc_loss(x, pyops.tensor(TARGETS), FRAMES, LABELS, blank, "none")
    losses.sum().backward()
    for n, (target, frames, labels) in enumerate(zip(TARGETS, FRAMES, LABELS, strict=True)):
        loss, slopes = by_listing(x.detach().numpy()[:frames, n], target[:labels], blank)
        assert losses[n].item() == pytest.approx(loss, rel=1e-12)
        np.testing.assert_allclose(x.grad.numpy()[:frames, n], slopes, atol=1e-12)
        assert not x.grad[frames:, n].any()


def test_targets_may_lie_end_to_end_and_a_mean_is_for_each_label():
    x = scores(5, 4, 3)
    each = F.ctc_loss(x, pyops.tensor(TARGETS), FRAMES, LABELS, reduction="none")
    joined = pyops.tensor([1, 1, 2, 2, 1, 2, 2], dtype=pyops.int32)
    mean = nn.CTCLoss()(x, joined, pyops.tensor(FRAMES), pyops.tensor(LABELS))
    assert mean.item() == pytest.approx(np.mean(each.detach().numpy() / [3, 2, 1, 2]))
    alone = F.ctc_loss(x[:, 0], joined[:3], [5], [3], reduction="none")
    assert alone.shape == () and alone.item() == pytest.approx(each[0].item())


def test_frames_past_a_length_are_not_read():
    x = scores(5, 1, 3)
    padded = pyops.cat([x[:3], pyops.full_like(x[3:], math.nan)]).detach().requires_grad_()
    F.ctc_loss(padded, pyops.tensor([[1]]), [3], [1]).backward()
    _, slopes = by_listing(x.detach().numpy()[:3, 0], [1], 0)
    np.testing.assert_allclose(padded.grad.numpy()[:, 0], [*slopes, *np.zeros((2, 3))], atol=1e-12)


@pytest.mark.parametrize(("zero_infinity", "expected"), [(False, math.inf), (True, 0)])
def test_a_target_that_cannot_be_spelled_has_no_gradient(zero_infinity, expected):
    x = scores(2, 1, 3)
    loss = F.ctc_loss(x, pyops.tensor([[1, 1]]), [2], [2], zero_infinity=zero_infinity)
    loss.backward()
    assert loss.item() == expected and not x.grad.any()


@pytest.mark.parametrize(
    ("targets", "frames", "labels", "message"),
    [
        ([[1, 2]], [6], [2], "input length"),
        ([[1, 2]], [-1], [2], "input length"),
        ([[1, 2]], [5], [3], "target length"),
        ([[1, 3]], [5], [2], "out of"),
        ([[1, -1]], [5], [2], "out of"),
        ([1, 2], [5], [1], "add up to the 2 labels"),
        ([[1, 2]], [5, 5], [2], "2 items for a batch of 1"),
    ],
)
def test_bad_lengths_and_labels_are_refused(targets, frames, labels, message):
    with pytest.raises((RuntimeError, IndexError), match=message):
        F.ctc_loss(scores(5, 1, 3), pyops.tensor(targets), frames, labels)
