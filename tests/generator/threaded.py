"""For tests of indexed operators that are large enough to be shared among threads."""

import numpy as np

import pyops
from generator.miniature import normal
from pyops.testing._check_threads import thread_count


def whole(*shape):
    """Sums of these are exact in any order, so a lost or repeated term cannot pass for rounding."""
    return np.round(2 * normal(*shape)).astype(np.float32)


def leaf(array, transposed=False):
    tensor = pyops.tensor(array.T.copy()).T if transposed else pyops.tensor(array)
    return tensor.requires_grad_()


def on_any_threads(operator, inputs, grad, *others):
    """The result and the gradients, whose bits are the same on one thread and on three."""
    runs = []
    for threads in (1, 3):
        with thread_count(threads):
            result = operator(*inputs, *others)
            gradients = pyops.autograd.grad(result, inputs, pyops.tensor(grad))
        runs.append([each.detach().numpy() for each in (result, *gradients)])
    assert [each.tobytes() for each in runs[0]] == [each.tobytes() for each in runs[1]]
    return runs[0]
