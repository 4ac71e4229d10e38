"""Seeded row-wise formulas, against NumPy and finite differences."""

import os

import numpy as np
import pytest
import scipy.special

from generator.miniature import double, load, normal
from operators.finite_differences import check_gradients

SEEDS = range(*map(int, os.environ.get("PYOPS_ROWWISE_SEEDS", "0:12").split(":")))
SHAPE = (3, 5)

# Each form in a formula and, where that differs, in NumPy. All are smooth away from ties.
FORMS = [
    ("({} + {})", None),
    ("({} * {})", None),
    ("({} - {})", None),
    ("tanh({})", None),
    ("sin({})", None),
    ("({} / sqrt(1 + square({})))", None),
    ("sum({})", None),
    ("mean({})", None),
    ("logsumexp({})", None),
    ("softmax({})", None),
    ("amax(self * (1.5 + tanh({})))", None),
    ("({} if self > 0.1 else {})", "where(self > 0.1, {}, {})"),
    ("({} if mean(self) > 0.1 else {})", "where(mean(self) > 0.1, {}, {})"),
    ("(log(self) * {} if self > 0 else {})", "where(self > 0, log(abs(self)) * {}, {})"),
]


def along_rows(function, **options):
    return lambda value: function(np.broadcast_to(value, SHAPE), axis=1, **options)


NUMPY = {
    **{name: getattr(np, name) for name in ("tanh", "sin", "sqrt", "square", "where", "log")},
    **{name: along_rows(getattr(np, name), keepdims=True) for name in ("sum", "mean", "amax")},
    "logsumexp": along_rows(scipy.special.logsumexp, keepdims=True),
    "softmax": along_rows(scipy.special.softmax),
    "index": np.arange(SHAPE[1]),
    "count": SHAPE[1],
}


def random_lines(seed):
    """Assignments that build on each other, as pairs of a formula's text and NumPy's."""
    rng, names, lines = np.random.default_rng(seed), ["self", "weight", "position"], []
    lines.append(("position = sin(self) + index / count",) * 2)
    for step in range(7):
        form, numpy_form = FORMS[rng.integers(len(FORMS))]
        operands = [names[-1], rng.choice(names)][:: rng.choice([1, -1])]
        lines.append(
            tuple(f"v{step} = {text.format(*operands)}" for text in (form, numpy_form or form))
        )
        names.append(f"v{step}")
    return lines


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    entries = [
        f"- func: f{seed}(Tensor self, Tensor weight, int dim=1, bool keepdim=True) -> "
        "(Tensor, Tensor)\n"
        "  dtypes: float64\n  rowwise: |\n"
        + "".join(f"    {line}\n" for line, _ in random_lines(seed))
        + "    v6, v3 * weight\n"
        for seed in SEEDS
    ]
    return load(tmp_path_factory.mktemp("random_rowwise"), "".join(entries))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_formula(ops, seed):
    x, weight = normal(*SHAPE, seed=seed), normal(SHAPE[1], seed=seed)
    x = np.where(np.abs(x) < 0.2, x + 0.5, x)  # away from where the conditions and log turn
    scope = {**NUMPY, "self": x, "weight": weight}
    exec("\n".join(line for _, line in random_lines(seed)), scope)
    function = getattr(ops, f"f{seed}")
    for got, want in zip(
        function(double(x), double(weight)), (scope["v6"], scope["v3"] * weight), strict=True
    ):
        np.testing.assert_allclose(*np.broadcast_arrays(got.numpy(), want), rtol=1e-10, atol=1e-12)
    check_gradients(function, [x, weight])
