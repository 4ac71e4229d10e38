"""The manual's PyTorch page, and the example pack's model."""

import runpy

import pytest

from generator.miniature import ROOT
from manual import assert_prints_what_it_says


def test_the_manual():
    assert_prints_what_it_says("docs/numpy-and-pytorch.md")


@pytest.mark.parametrize("compile", [False, True])
def test_the_model_learns(compile):
    train = runpy.run_path(str(ROOT / "examples" / "layer_ops" / "train.py"))["train"]
    assert train(compile) > 0.98
