"""Gradients by autograd, checked against central differences in float64 and complex128."""

import itertools

import numpy as np

import pyops
from operators.arrays import (
    INEXACT,
    as_tuple,
    assert_matches,
    name_of,
    to_array,
    to_tensor,
    widest,
)

STEP = 1e-6


def _leaves(arrays, wanted, dtype=None):
    leaves = []
    for position, array in enumerate(arrays):
        leaves.append(to_tensor(array, dtype if np.asarray(array).dtype.kind in "fc" else None))
        leaves[-1].requires_grad_(position in wanted)
    return leaves


def _inexact_outputs(result):
    return [output for output in as_tuple(result) if name_of(output.dtype) in INEXACT]


def _weights(outputs):
    """Seeded upstream gradients, in eighths so that every dtype holds them exactly."""
    rng = np.random.default_rng(0)
    parts = [rng.integers(4, 16, (2, *output.shape)) / 8 for output in outputs]
    return [
        np.array(real - 1j * imag if output.dtype.is_complex else real)
        for output, (real, imag) in zip(outputs, parts, strict=True)
    ]


def _pull_back(outputs, weights, inputs, **options):
    """As autograd.grad, but with zeros where an output does not depend on an input."""
    live = [pair for pair in zip(outputs, weights, strict=True) if pair[0].requires_grad]
    grads = [None] * len(inputs)
    if live:
        outputs, weights = zip(*live, strict=True)
        grads = pyops.autograd.grad(outputs, inputs, weights, allow_unused=True, **options)
    return [pyops.zeros_like(x) if g is None else g for x, g in zip(inputs, grads, strict=True)]


def _gradients(function, arrays, wanted, dtype=None, **options):
    leaves = _leaves(arrays, wanted, dtype)
    outputs = _inexact_outputs(function(*leaves))
    weights = [
        to_tensor(weight, name_of(output.dtype))
        for weight, output in zip(_weights(outputs), outputs, strict=True)
    ]
    return _pull_back(outputs, weights, [leaves[position] for position in wanted], **options)


def _differences(function, arrays, wanted):
    """For a complex input, the slope along its real part plus i times that along the other."""
    arrays = [np.array(array) for array in arrays]
    weights = _weights(_inexact_outputs(function(*_leaves(arrays, wanted))))

    def loss_after(array, index, step):
        original = array[index]
        array[index] = original + step
        outputs = _inexact_outputs(function(*_leaves(arrays, wanted)))
        array[index] = original
        return sum(np.vdot(w, to_array(y)).real for w, y in zip(weights, outputs, strict=True))

    slopes = {}
    for position in wanted:
        array = arrays[position]
        slopes[position] = np.zeros_like(array)
        for index in np.ndindex(array.shape):
            for unit in (1, 1j) if array.dtype.kind == "c" else (1,):
                rise = loss_after(array, index, unit * STEP) - loss_after(
                    array, index, -unit * STEP
                )
                slopes[position][index] += unit * rise / (2 * STEP)
    return slopes


def differentiable(arrays):
    return tuple(i for i, array in enumerate(arrays) if np.asarray(array).dtype.kind in "fc")


def check_first_order(function, arrays, wanted=None, note=""):
    """Checks both renderings of the gradient, for each subset of the inputs in `wanted`."""
    wanted = differentiable(arrays) if wanted is None else wanted
    slopes = _differences(function, arrays, wanted)
    scale = max(np.abs(slope[np.isfinite(slope)]).max(initial=1) for slope in slopes.values())
    for size, create_graph in itertools.product(range(1, len(wanted) + 1), (False, True)):
        for subset in itertools.combinations(wanted, size):
            grads = _gradients(function, arrays, subset, create_graph=create_graph)
            for position, grad in zip(subset, grads, strict=True):
                where = f"{note}: input {position} of {subset}, create_graph={create_graph}"
                got, want = to_array(grad), slopes[position]
                assert (got.shape, got.dtype) == (want.shape, want.dtype), where
                # Differences that are not finite come from inputs outside the domain.
                inside = np.isfinite(want)
                assert inside.any() or not inside.size, f"{where}: no difference is finite"
                np.testing.assert_allclose(
                    got[inside], want[inside], rtol=1e-5, atol=1e-7 * scale, err_msg=where
                )


def check_second_order(function, arrays, note=""):
    """Differentiates the gradient again, by the inputs and by the upstream gradients."""
    wanted, count = differentiable(arrays), len(arrays)

    def gradient(*leaves):
        inputs = [leaves[position].requires_grad_() for position in wanted]
        outputs = _inexact_outputs(function(*leaves[:count]))
        return _pull_back(outputs, leaves[count:], inputs, create_graph=True)

    weights = _weights(_inexact_outputs(function(*_leaves(arrays, ()))))
    check_first_order(gradient, [*arrays, *weights], note=f"{note}, second order")


def check_gradients(function, arrays, note=""):
    check_first_order(function, arrays, note=note)
    check_second_order(function, arrays, note)


def check_narrow_gradients(function, arrays, dtype, ulps, note=""):
    """Gradients in `dtype` are those of its widest kin, to `ulps` epsilons of the largest one."""
    wanted = differentiable(arrays)
    narrow = _gradients(function, arrays, wanted, dtype)
    for got, wide in zip(narrow, _gradients(function, arrays, wanted, widest(dtype)), strict=True):
        want = to_array(wide)
        scale = np.abs(want[np.isfinite(want)]).max(initial=1)
        assert_matches(got, want, dtype, ulps=ulps, scale=scale, signed_zeros=False, note=note)
