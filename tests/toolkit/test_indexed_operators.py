"""`pyops test` finds inputs for indexed operators by itself, and notices when one is wrong."""

import re
import warnings
from dataclasses import replace

import numpy as np
import pytest

import pyops
from generator.miniature import load, write_pack
from pyops.codegen._front.packs import read_pack
from pyops.testing import _bench, _sampling
from pyops.testing._inputs import Inputs

AWKWARD = """
- func: sparse_product(Tensor values, Tensor column, Tensor start, Tensor dense) -> Tensor
  dtypes: float64
  arg_dtypes: {column: int32, start: int32}
  shapes: values[E], column[E], start[R + 1], dense[C] -> result[R]
  indexed: result[r] = sum(values[e] * dense[column[e]] for e in range(start[r], start[r + 1]))
- func: segment_max(Tensor self, Tensor start) -> Tensor
  dtypes: float64
  arg_dtypes: {start: int64}
  shapes: self[E], start[S + 1] -> result[S]
  indexed: result[s] = max(self[e] for e in range(start[s], start[s + 1]))
- func: pick(Tensor self, Tensor target, Tensor? scale=None, int ignore_index=-100) -> Tensor
  dtypes: int32, float64
  arg_dtypes: {target: int64}
  shapes: self[V], target[N], scale[V] -> result[N]
  indexed: |
    for n in N:
        if target[n] != ignore_index:
            result[n] = self[target[n]] * (1 if scale is None else scale[target[n]])
- func: pooled(Tensor self, int window, int stride, float[] taps) -> (Tensor mean, Tensor place)
  dtypes: float64
  checks:
    - require: window > 0 and stride > 0
      message: the window and the stride must be positive
  shapes: self[T] -> mean[(T - window) // stride + 1], place[(T - window) // stride + 1]
  indexed: |
    mean[t] = sum(self[t * stride + k] * taps[k % len(taps)] for k in window) / window
    place[t] = argmax(self[t * stride + k] for k in window)
- func: resized(Tensor self, int[2] size) -> Tensor
  dtypes: float64
  shapes: self[H, W] -> result[size[0], size[1]]
  indexed: result[i, j] = self[i * H // size[0], j * W // size[1]]
- func: looked_up(Tensor self, Tensor table) -> Tensor
  dtypes: float64
  shapes: table[N] -> result
  indexed: result = lerp(table[int(floor(self))], table[int(floor(self)) + 1], self - floor(self))
- func: unpacked(Tensor packed, Tensor scale) -> Tensor
  dtypes: float64
  arg_dtypes: {packed: int32}
  shapes: packed[N], scale[N] -> result[8 * N]
  indexed: result[i] = ((packed[i // 8] >> 4 * (i % 8)) & 15) * scale[i // 8]
- func: staircase(Tensor self) -> Tensor
  dtypes: float32, float64
  pointwise: |
    y = self
    if self < 0:
        y = float(int(self)) * self
    elif self > 1:
        y *= self
    y
"""
GATHER = """
- func: f(Tensor self, Tensor at) -> Tensor
  dtypes: float64
  arg_dtypes: {at: int64}
  shapes: self[N], at[E] -> result[E]
  indexed: result[e] = %s
"""
SQUARES = "square(self[at[e]])"


@pytest.fixture(scope="module")
def subjects(tmp_path_factory):
    module = load(tmp_path_factory.mktemp("awkward_indexed"), AWKWARD)
    return {str(each): each for each in pyops.testing.list_operators(module)}


@pytest.mark.parametrize("name", re.findall(r"func: (\w+)", AWKWARD))
def test_it_passes_without_a_hint(subjects, name):
    with warnings.catch_warnings(action="error"):
        pyops.testing.check_operator(subjects[name])


def drawn(subject, shape):
    inputs = Inputs(subject)
    sample = inputs.sample(inputs.cases(inputs.dtypes[0])[0], shape)
    return {key: array.values for key, array in sample.tensors.items()}


def test_subscripts_and_offsets_reach_both_ends_of_their_axes(subjects):
    found = drawn(subjects["sparse_product"], (40, 13, 6))  # E, C and R
    assert (found["column"].min(), found["column"].max()) == (0, len(found["dense"]) - 1)
    assert (found["start"][0], found["start"][-1]) == (0, 40)
    assert (np.diff(found["start"]) >= 0).all()


def test_segments_are_not_empty_where_that_raises(subjects):
    assert (np.diff(drawn(subjects["segment_max"], (22, 20))["start"]) > 0).all()


def test_an_ignored_subscript_and_every_bit_are_tried(subjects):
    assert {-100, 0, 4} <= set(drawn(subjects["pick"], (5, 99))["target"])
    assert np.bitwise_or.reduce(drawn(subjects["unpacked"], (99,))["packed"]) == -1


def test_every_size_is_tried_small_and_large(subjects):
    inputs = Inputs(subjects["resized"])
    case = inputs.cases(inputs.dtypes[0])[0]
    shapes = [*_sampling.long_shapes(inputs, case), *_sampling.other_shapes(case)]
    samples = [inputs.draw(case, shape) for shape in shapes]
    sizes = [(*each.tensors["self"].shape[-2:], *each.options["size"]) for each in samples]
    assert all({0, 1, 37, 259} <= set(column) for column in zip(*sizes, strict=True))


def failure(subject):
    with pytest.raises(AssertionError) as raised:
        pyops.testing.check_operator(subject)
    return str(raised.value)


@pytest.mark.parametrize(
    ("built", "declared", "words"),
    [
        (f"{SQUARES} if e != 256 else 0", SQUARES, "the kernel disagrees with its formula"),
        (f"{SQUARES} * (1 + 1e-12)", SQUARES, "the kernel disagrees with its formula"),
        ("self[at[e] % N]", "self[at[e]]", "the formula's loops raise IndexError"),
        ("self[at[e]]", "self[at[e] % max(N, 1)]", "the formula's loops raise nothing"),
    ],
)
def test_a_kernel_that_differs_from_its_body_fails(tmp_path, built, declared, words):
    (subject,) = pyops.testing.list_operators(load(tmp_path / "built", GATHER % built))
    pack = read_pack(write_pack(tmp_path / "declared", GATHER % declared), subject.pack.builtin)
    assert words in failure(replace(subject, operator=pack.operators[0], pack=pack))


def test_a_gradient_that_forgets_repeated_subscripts_fails(tmp_path):
    back = """
- func: _back(Tensor grad, Tensor like, Tensor at) -> Tensor
  dtypes: float64
  arg_dtypes: {at: int64}
  shapes: grad[E], like[N], at[E] -> result[N]
  indexed: result[at[e]] = grad[e]
"""
    ops = load(tmp_path, GATHER % "self[at[e]]" + back, "- name: f\n  self: _back(grad, self, at)")
    assert "the gradient of `self` disagrees with finite differences" in failure(ops.f)


def test_bench_names_what_limits_the_operator(tmp_path):
    product = """
- func: g(Tensor a, Tensor b) -> Tensor
  dtypes: float64
  shapes: a[I, K], b[K, J] -> result[I, J]
  indexed: result[i, j] = sum(a[i, k] * b[k, j] for k in K)
"""
    gather, product = pyops.testing.list_operators(load(tmp_path, GATHER % SQUARES + product))
    assert re.search(
        r"N=9000 E=9000 .* \d+% of memory", [*_bench.table([gather], [(9000,)], None)][-1]
    )
    row = [*_bench.table([product], [(300, 400, 500)], None)][-1]
    time, unit, rate = re.match(
        r"I=300 K=400 J=500 +(\S+) (\w+) +\S+ +(\S+) +\d+% of arith", row
    ).groups()
    seconds = float(time) * {"us": 1e-6, "ms": 1e-3, "s": 1}[unit]
    assert float(rate) * 1e9 * seconds == pytest.approx(2 * 300 * 400 * 500, rel=0.02)
