"""The values and gradients of examples/catalogue, against NumPy and SciPy."""

import numpy as np
import pytest
import yaml

import pyops
from generator.miniature import ROOT, load
from manual import blocks
from operators.arrays import as_tuple
from packs import catalogue_references
from packs.catalogue_cases import cases

PACK = ROOT / "examples/catalogue"
SOURCE = (PACK / "native_functions.yaml").read_text("utf-8")
NAMES = [entry["func"].partition("(")[0] for entry in yaml.safe_load(SOURCE)]
STEP = 1e-6
# The sizes' scale, the batch, and whether the first argument alone has it. A scale of 9 makes
# axes longer than a vector.
LAYOUTS = {
    "tiny": (1, (), False),
    "long": (9, (), False),
    "batched": (2, (3,), False),
    "broadcast": (2, (2, 2), True),
}


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    """Only float64 is built, which saves most of the time."""
    operators = SOURCE.replace("\n  doc:", "\n  dtypes: float64\n  doc:")
    return load(tmp_path_factory.mktemp("catalogue"), operators)


def is_array(item):
    return isinstance(item, np.ndarray)


def batch_of(name, scale, batch, only_first):
    calls = [cases(scale, seed)[name] for seed in range(np.prod(batch, dtype=int))]
    arguments = list(calls[0])
    for position, item in enumerate(arguments[:1] if only_first else arguments):
        if is_array(item):
            arguments[position] = np.reshape([call[position] for call in calls], batch + item.shape)
    return arguments


def reference(name, arguments, batch, only_first):
    function, results = getattr(catalogue_references, name), []
    for index in np.ndindex(batch):
        picked = [
            item[index] if is_array(item) and not (only_first and position) else item
            for position, item in enumerate(arguments)
        ]
        results.append(as_tuple(function(*picked)))
    return [np.reshape(parts, batch + np.shape(parts[0])) for parts in zip(*results, strict=True)]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", NAMES)
def test_values_and_gradients(ops, name, layout):
    """Each gradient is compared with the reference's slope along a random direction."""
    scale, *batching = LAYOUTS[layout]
    arguments, rng = batch_of(name, scale, *batching), np.random.default_rng(0)
    floating = [i for i, item in enumerate(arguments) if is_array(item) and item.dtype == float]
    tensors = [pyops.tensor(item) if is_array(item) else item for item in arguments]
    leaves = [tensors[position].requires_grad_() for position in floating]
    results, wanted = as_tuple(getattr(ops, name)(*tensors)), reference(name, arguments, *batching)
    for result, want in zip(results, wanted, strict=True):
        np.testing.assert_allclose(result.detach().numpy(), want, 1e-11, 1e-12, strict=True)
    if name == "farthest_points":  # indices have no gradient
        return

    weights = [rng.normal(size=want.shape) for want in wanted]
    grads = pyops.autograd.grad(results, leaves, list(map(pyops.tensor, weights)))

    def loss_after(position, change):
        moved = list(arguments)
        moved[position] = np.asarray(moved[position] + change)
        pairs = zip(weights, reference(name, moved, *batching), strict=True)
        # The maximum of an empty group is -inf, whatever the inputs are.
        return sum((weight * np.nan_to_num(value, neginf=0)).sum() for weight, value in pairs)

    for position, grad in zip(floating, grads, strict=True):
        change = STEP * rng.normal(size=arguments[position].shape)
        slope = (loss_after(position, change) - loss_after(position, -change)) / (2 * STEP)
        got = (grad.numpy() * change).sum() / STEP
        np.testing.assert_allclose(got, slope, 1e-6, 1e-6, err_msg=f"argument {position}")


def test_dropout_and_its_gradient_share_a_mask(ops):
    x, residual, weight = np.random.default_rng(0).normal(size=(3, 4000))
    leaf = pyops.tensor(x, requires_grad=True)
    pyops.manual_seed(0)
    normed, summed = ops.dropout_add_norm(leaf, pyops.tensor(residual), pyops.tensor(weight), 0.25)
    kept = summed.detach().numpy() != residual
    assert kept.mean() == pytest.approx(0.75, abs=0.03)
    wanted = catalogue_references.dropout_add_norm(x, residual, weight, 0.25, kept)
    np.testing.assert_allclose([normed.detach(), summed.detach()], wanted, 1e-11, 1e-12)
    np.testing.assert_allclose(pyops.autograd.grad(summed.sum(), leaf)[0], kept / 0.75, 1e-11)


def test_lambert_w_at_the_ends_of_its_domain(ops):
    x = np.array([-0.3678, 0, 1e-300, 1e300, np.inf])
    np.testing.assert_allclose(ops.lambert_w(x), catalogue_references.lambert_w(x), 1e-11)
    assert np.isnan(ops.lambert_w(np.array([-0.368, np.nan]))).all()


def test_the_cookbook_quotes_the_pack():
    for block in blocks("yaml", "docs/cookbook.md"):
        assert block in SOURCE


def test_the_readme_lists_every_operator():
    readme = (PACK / "README.md").read_text("utf-8")
    assert [name for name in NAMES if f"`{name}`" not in readme] == []
