"""The examples in the README and the manual, built and run as they are printed."""

import re

import numpy as np
import pytest
import scipy.special

import pyops
from generator.miniature import ROOT, assert_close, double, load, normal
from operators.finite_differences import check_gradients

PAGES = ("README.md", "docs/declaring-operators.md", "docs/native-kernels.md")


def blocks(language):
    text = "".join((ROOT / page).read_text("utf-8") for page in PAGES)
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.S | re.M)


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    operators, derivatives = (
        "".join(b for b in blocks("yaml") if b.startswith(key)) for key in ("- func", "- name")
    )
    (source,) = blocks("c")
    return load(
        tmp_path_factory.mktemp("manual"), operators, derivatives, {"kernels/cross.c": source}
    )


def test_the_readme_prints_what_it_says(ops, monkeypatch, capsys):
    (program,) = blocks("python")
    monkeypatch.setattr(pyops, "gated", ops.gated, raising=False)
    exec(program, {})
    assert capsys.readouterr().out.strip() == program.rpartition("# ")[2].strip()


REFERENCES = {
    "gated": lambda x, y: x * scipy.special.expit(y),
    "softplus": lambda x: np.logaddexp(x, 0),
    "mean_square": lambda x: np.mean(x * x),
    "reverse_rows": lambda x: x[::-1],
    "rms_scale": lambda x, w: x / np.sqrt(np.mean(x * x, -1, keepdims=True) + 1e-6) * w,
    "centre": lambda x: x - x.mean(-1, keepdims=True),
    "cross": lambda x, y: np.cross(x, y),
}


@pytest.mark.parametrize("name", REFERENCES)
def test_values_and_gradients(ops, name):
    reference, function = REFERENCES[name], getattr(ops, name)
    arrays = [normal(2, 3, seed=seed) for seed in range(reference.__code__.co_argcount)]
    assert_close(function(*map(double, arrays)), reference(*arrays))
    check_gradients(lambda *tensors: function(*tensors).square(), arrays)
