"""Random formulas compute what NumPy does, and have the gradients that finite differences give.

To hunt for faults, set PYOPS_FORMULA_ROUNDS=FIRST:LAST, which draws other formulas in each round.
"""

import os
import shutil
import textwrap
from unittest import mock

import numpy as np
import pytest

import pyops
from generator import miniature, random_formulas
from operators.finite_differences import check_gradients

# By name: the grammar, its depth, the dtypes, and how many formulas a round has.
FAMILIES = {
    "floating": (random_formulas.FLOATING, 4, ("float32", "float64"), 12),
    "integral": (random_formulas.INTEGRAL, 3, ("int8", "uint16", "int32", "int64"), 8),
    "smooth": (random_formulas.SMOOTH, 3, ("float64",), 8),
    "complex": (random_formulas.COMPLEX, 3, ("complex128",), 2),
}
COMPILERS = [name for name in ("gcc", "clang") if shutil.which(name)] or ["cc"]
FIRST, LAST = map(int, os.environ.get("PYOPS_FORMULA_ROUNDS", "0:1").split(":"))
SCALARS = [{"s": 0.7, "n": 3}, {"s": 1.0, "n": 0}, {"s": 2.1, "n": 2}]


def names(*families):
    return [f"{family}{k}" for family in families for k in range(FAMILIES[family][3])]


def family_of(name):
    return FAMILIES[name.rstrip("0123456789")]


@pytest.fixture(scope="module", params=range(FIRST, LAST + 1))
def drawn(request, tmp_path_factory):
    """Each formula's text and compiled function. The compilers take turns."""
    texts, operators = {}, []
    for name in names(*FAMILIES):
        grammar, depth, dtypes, _ = family_of(name)
        texts[name] = random_formulas.formula(grammar, f"{request.param} {name}", depth)
        operators += [
            f"- func: {name}(Tensor x, Tensor y, float s, int n) -> Tensor",
            f"  dtypes: {', '.join(dtypes)}",
            "  pointwise: |",
            textwrap.indent(texts[name], "    "),
        ]
    derivatives = (
        f"- name: {name}\n  x: non_differentiable\n  y: non_differentiable\n"
        for name in names("floating")
    )
    compiler = COMPILERS[request.param % len(COMPILERS)]
    # clang's sanitizers cannot join a process that has gcc's.
    flags = os.environ.get("CFLAGS", "") + " -fno-sanitize=all" * (compiler == "clang")
    with mock.patch.dict(os.environ, CC=compiler, CFLAGS=flags):
        ops = miniature.load(
            tmp_path_factory.mktemp("random"), "\n".join(operators), "".join(derivatives)
        )
    return {name: (text, getattr(ops, name)) for name, text in texts.items()}


def samples(dtype, seed):
    rng = np.random.default_rng(seed)
    if dtype.startswith("float"):
        special = [0.0, -0.0, 1, -1, 2, 0.5, 0.1, np.inf, -np.inf, np.nan, 1e-40, 1e30]
        values = np.concatenate([rng.choice(special, 150), rng.normal(size=151) * 3])
    else:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        special = np.array([low, low + 1, high, 0, 1, *range(max(low, -3), 9)], dtype)
        values = np.concatenate([rng.choice(special, 200), rng.integers(low, high, 101, dtype)])
    return rng.permutation(values).astype(dtype)


@pytest.mark.parametrize("name", names("floating", "integral"))
def test_values_are_numpys_exactly(drawn, name):
    text, function = drawn[name]
    for dtype in family_of(name)[2]:
        x, y = samples(dtype, 1), samples(dtype, 2)
        for scalars in SCALARS:
            got = function(pyops.from_numpy(x), pyops.from_numpy(y), **scalars).numpy()
            want = random_formulas.by_numpy(text, x=x, y=y, **scalars)
            np.testing.assert_array_equal(got, want, f"{dtype} {scalars}\n{text}", strict=True)


@pytest.mark.parametrize("name", names("smooth", "complex"))
def test_gradients_agree_with_finite_differences(drawn, name):
    text, function = drawn[name]
    rng = np.random.default_rng(3)
    x, y = rng.uniform(-1.5, 1.5, (2, 3)), rng.uniform(-1.5, 1.5, 3)
    if name.startswith("complex"):
        x, y = x[0] + 1j * x[1], y[:1] + 1j * y[1]
    for scalars in SCALARS[::2]:
        got = function(pyops.from_numpy(x), pyops.from_numpy(y), **scalars).numpy()
        want = random_formulas.by_numpy(text, x=x, y=np.broadcast_to(y, x.shape), **scalars)
        np.testing.assert_allclose(got, want, rtol=1e-11, atol=1e-12, err_msg=text)
        check_gradients(lambda x, y, scalars=scalars: function(x, y, **scalars), [x, y], text)
