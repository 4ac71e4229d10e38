"""Calls indexed formulas with hostile subscripts, ranges and sizes.

No call may touch memory outside a tensor, and where the interpreter can follow, the kernel must
raise if the formula's loops would, and only then.
"""

import functools
import random
import tempfile
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

import pyops
from fuzzing import calls, hostile
from fuzzing.supervision import supervised
from generator.indexed_examples import EXAMPLES
from generator.miniature import load
from pyops.testing._check_formula import wrong_error
from pyops.testing._check_layouts import LAYOUTS
from pyops.testing._inputs import Inputs
from pyops.testing._interpreter import TooLarge
from pyops.testing._subjects import leaves

# Each term of a range that an input bounds reads a tensor, so no valid call takes long.
AWKWARD = """
- func: strided_window(Tensor self, int stride, int offset, int count) -> Tensor
  shapes: self[N] -> result[count]
  indexed: result[i] = self[i * stride + offset] * self[N - 1 - i]
- func: shifted(Tensor self, int[2] shift, str mode) -> Tensor
  shapes: self[H, W] -> result[H, W]
  indexed: |
    edged, padded = extend(self, mode), extend(self, 1)
    result[i, j] = edged[i + shift[0], j * shift[1]] * padded[i * shift[0], j - shift[1]]
- func: chased(Tensor self, Tensor first, Tensor second) -> Tensor
  arg_dtypes: {first: integral, second: integral}
  shapes: self[N, F], first[M], second[E] -> result[E, F]
  indexed: result[e, f] = square(self[first[second[e]], f]) if second[e] >= 0 else 0
- func: stepped(Tensor self, Tensor bounds) -> Tensor
  arg_dtypes: {bounds: int64}
  shapes: self[N], bounds[S, 3] -> result[S]
  indexed: |
    result[s] = logsumexp(self[n] for n in range(bounds[s, 0], bounds[s, 1], bounds[s, 2]))
- func: binned(Tensor self, Tensor place, int bins) -> (Tensor total, Tensor top, Tensor last)
  shapes: self[N], place[N] -> total[bins], top[bins], last[bins]
  indexed: |
    total[int(place[n])] += self[n] * self[n]
    top[int(place[n])] = max(top[int(place[n])], self[n])
    last[int(place[n]) // 2] = self[n]
- func: ragged_fill(Tensor self, Tensor start, Tensor length, float[] taps) -> Tensor
  arg_dtypes: {start: int64, length: int64}
  shapes: self[S], start[S], length[S] -> result[3 * S]
  indexed: |
    for s in S:
        for k in length[s]:
            result[start[s] + k] += self[s] * self[s] * taps[k]
"""
NAMES = [
    line.split()[2].partition("(")[0]
    for line in (EXAMPLES + AWKWARD).split("\n")
    if "func:" in line
]
_INTERPRETED = 4096  # elements of a result, beyond which the interpreter would need too much memory


@functools.cache
def operators():
    """Built with the flags of this run, and so under its sanitizers."""
    folder = tempfile.TemporaryDirectory()
    module = load(Path(folder.name), EXAMPLES + AWKWARD)
    return folder, {str(each): each for each in pyops.testing.list_operators(module)}


def _element(rng, sample, array):
    if array.dtype.inexact and rng.random() < 0.5:
        return rng.choice([*hostile.FLOATS, *map(float, hostile.EDGES)])
    sizes = [size for each in sample.tensors.values() for size in each.shape]
    near = rng.choice([0, *sizes]) + rng.choice([-1, 0, 1])
    number = rng.choice([near, near, hostile.integer(rng)])
    return number if array.dtype.inexact else np.array(number % 2**64, np.uint64).astype(np.int64)


def _damaged(rng, sample, key):
    array = sample.tensors[key]
    values = array.values.copy()
    for _ in range(rng.choice([1, 1, 2, 8]) if values.size else 0):
        values.flat[rng.randrange(values.size)] = np.asarray(_element(rng, sample, array)).astype(
            values.dtype
        )
    return array.holding(values)


def _hostile_option(rng, value):
    if isinstance(value, tuple):
        return tuple(
            _hostile_option(rng, item) for item in value[: rng.choice([None] * 5 + [0, 1])]
        )
    return hostile.integer(rng) if type(value) is int and rng.random() < 0.5 else value


def _hostile_sample(rng, inputs):
    case = rng.choice(inputs.cases(rng.choice(inputs.dtypes)))
    shape = [rng.choice(hostile.SIZES) for _ in range(case.axes.rank)]
    sample = inputs.draw(case, (*rng.choice([(), (), (2,), (0,), (3, 1)]), *shape)) or inputs.draw(
        case
    )
    keys = [key for key in sorted(inputs.steering.checked) if rng.random() < 0.5]
    sample = sample.with_tensors({key: _damaged(rng, sample, key) for key in keys})
    if rng.random() < 0.5:
        return sample
    return replace(sample, options={k: _hostile_option(rng, v) for k, v in sample.options.items()})


def _is_modest(sample):
    """Python's integers do not wrap, so a huge argument has no one meaning in a subscript."""
    numbers = leaves(list(sample.options.values()))
    return all(abs(number) < _INTERPRETED for number in numbers if isinstance(number, int))


def _differentiate(rng, inputs, sample, layout):
    arguments = inputs.subject.arguments(sample, layout)
    variables = [
        arguments[k].requires_grad_() for k, a in sample.tensors.items() if a.dtype.inexact
    ]
    results = inputs.subject.call(arguments)
    for key in sorted(inputs.steering.checked) if rng.random() < 0.3 else ():
        # Autograd cannot see this change, so the backward pass must check its own subscripts.
        arguments[key].data.copy_(_damaged(rng, sample, key).to_tensor())
    for _ in range(2):
        outputs = [
            r for r in results if r is not None and r.requires_grad and r.numel() <= calls.MODEST
        ]
        seeds = list(map(pyops.ones_like, outputs))
        results = pyops.autograd.grad(outputs, variables, seeds, True, True, allow_unused=True)


def _attempt(rng, inputs, note):
    inputs.reseed(str(rng.random()))
    sample, layout = _hostile_sample(rng, inputs), rng.choice([np.ndarray.copy, *LAYOUTS.values()])
    note(f"{inputs.subject}({sample})")
    error = inputs.subject.refusal(sample)
    assert not isinstance(error, SystemError), error
    if _is_modest(sample) and not isinstance(error, TypeError):
        with suppress(TooLarge):
            assert not (problem := wrong_error(inputs.subject, sample, error)), problem
    with calls.refusal_allowed():
        _differentiate(rng, inputs, sample, layout)


def fuzz(name, seed, numbers):
    """Each trial is followed by one that changes the arguments by their types."""
    subject = operators()[1][name]
    inputs = Inputs(subject)
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        assert inputs.dtypes, f"{name} has no valid call to start from"

        def trial(number, note):
            _attempt(random.Random(f"{seed} {name} {number}"), inputs, note)

        count, failures = supervised(trial, numbers)
    more, others = calls.fuzz(subject, seed, numbers)
    return count + more, failures + others
