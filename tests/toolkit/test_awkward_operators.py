"""Operators that are right, but hard to check, pass without a hint or with few."""

import re
import warnings

import pytest

import pyops
from generator.miniature import load

OPERATORS = """
- func: add_rms_norm(Tensor self, Tensor residual, Tensor? weight=None, float eps=1e-6)
    -> (Tensor normed, Tensor total)
  dtypes: float64, bfloat16
  checks:
    - require: weight is None or weight.shape == self.shape[-1:]
      message: one weight for each column
  rowwise: |
    total = self + residual
    unit = total * rsqrt(mean(total * total) + eps)
    unit if weight is None else unit * weight, total
- func: cross_entropy(Tensor self, Tensor target, int dim=-1) -> Tensor
  dtypes: float64
  arg_dtypes:
    target: integral
  per_row: target
  rowwise: logsumexp(self) - sum(self if index == target else 0)
  test:
    reference: |
      picked = np.take_along_axis(self, np.expand_dims(target, dim), dim)
      scipy.special.logsumexp(self, dim) - picked.squeeze(dim)
- func: causal_log_softmax(Tensor self, Tensor position) -> Tensor
  dtypes: float64
  arg_dtypes:
    position: int64
  per_row: position
  rowwise: log_softmax(self if index <= position else -inf)
- func: recurrence(Tensor decay, Tensor drive, int dim) -> Tensor
  dtypes: float32, float64
  scan:
    identity: 1, 0
    map: decay, drive
    combine: a[0] * b[0], a[1] * b[0] + b[1]
    finish: acc[1]
- func: mean_so_far(Tensor self) -> Tensor
  dtypes: float64
  scan:
    identity: 0
    combine: a + b
    finish: acc / count
    reverse: true
- func: naive_variance(Tensor self, int[1]? dim=None, bool keepdim=False) -> Tensor
  dtypes: float32, float64
  reduction:
    identity: 0, 0
    map: self, self * self
    combine: a[0] + b[0], a[1] + b[1]
    finish: acc[1] / count - (acc[0] / count) ** 2
- func: welford(Tensor self, int[1]? dim=None) -> (Tensor mean, Tensor variance)
  dtypes: float64
  reduction:
    identity: 0, 0, 0
    map: 1.0, self, 0.0
    combine: |
      n, gap = a[0] + b[0], b[1] - a[1]
      share = 0 if n == 0 else b[0] / n
      n, a[1] + gap * share, a[2] + b[2] + gap * gap * a[0] * share
    finish: acc[1], acc[2] / acc[0]
- func: online_logsumexp(Tensor self, int dim=-1) -> Tensor
  dtypes: float64
  reduction:
    identity: -inf, 0
    map: self, 1
    combine: |
      top = max(a[0], b[0])
      earlier = 0 if a[1] == 0 else a[1] * exp(a[0] - top)
      top, earlier + (0 if b[1] == 0 else b[1] * exp(b[0] - top))
    finish: acc[0] + log(acc[1])
- func: midrange(Tensor self) -> Tensor
  dtypes: float64
  rowwise: (amax(self) + amin(self)) / 2
- func: entropy(Tensor self) -> Tensor
  dtypes: float64
  rowwise: -sum(self * log(self))
- func: kepler(Tensor anomaly, Tensor eccentricity) -> Tensor
  dtypes: float32, float64
  pointwise: |
    angle = anomaly
    for _ in range(12):
        angle -= (angle - eccentricity * sin(angle) - anomaly) / (1 - eccentricity * cos(angle))
    angle
  test:
    domain:
      eccentricity: [0, 0.6]
- func: newton_root(Tensor self) -> Tensor
  dtypes: float32, float64
  pointwise: |
    guess = self
    for _ in range(20):
        guess = (guess + self / guess) / 2
    guess
- func: cancels(Tensor self) -> Tensor
  dtypes: float32, float64
  pointwise: (1 - cos(self)) / (self * self)
- func: absorbs(Tensor self) -> Tensor
  dtypes: float32, float64
  pointwise: (self + 1e10) - 1e10
- func: kinks(Tensor self, float delta=1.0, str mode="huber") -> Tensor
  dtypes: float64
  pointwise: |
    size = abs(self)
    huber = self * self / 2 if size < delta else delta * (size - delta / 2)
    huber if mode == "huber" else size if mode == "l1" else frac(self * 256) + max(self, 0)
- func: narrow(Tensor self) -> Tensor
  dtypes: float64
  pointwise: sqrt((self - 1000) * (1000.5 - self))
  test:
    domain:
      self: (1000, 1000.5)
- func: exprel(Tensor self) -> Tensor
  dtypes: float64
  pointwise: 1 + self / 2 + self * self / 6 if abs(self) < 1e-4 else expm1(self) / self
- func: safe_quotient(Tensor self, Tensor other) -> Tensor
  dtypes: int8, uint64
  pointwise: self // other if other != 0 else self % (self + 1)
- func: bucket(Tensor self) -> Tensor
  dtypes: float32
  result_dtype: int32
  pointwise: self * 10
- func: momentum_step_(Tensor(a!) param, Tensor(b!) velocity, Tensor step, float lr) -> ()
  dtypes: float16, float64
  pointwise: |
    velocity = 0.9 * velocity + step
    param = param - lr * velocity
- func: dropout(Tensor self, float p=0.5) -> Tensor
  dtypes: float64
  composite: return self * (rand(self.shape, device=self.device) >= p) / (1 - p)
  test:
    domain:
      p: [0, 0.9]
- func: total(Tensor[] tensors) -> Tensor
  module: of.lists
  composite: return tensors[0] * tensors[1]
- func: cross(Tensor self, Tensor other) -> Tensor
  dtypes: float32, float64
  native:
    source: cross.c
    core: (3),(3)->(3)
  test:
    reference: np.cross
- func: round_through(Tensor self) -> Tensor
  dtypes: float64
  pointwise: round(self)
- func: quantize(Tensor self, float step=0.25) -> Tensor
  dtypes: float64
  pointwise: round_through(self / step) * step
- func: round_detached(Tensor self) -> Tensor
  dtypes: float64
  pointwise: self + detach(round(self) - self)
  test:
    skip:
      gradient: it passes straight through
- func: fine_stairs(Tensor self, float step=1e-4) -> Tensor
  dtypes: float32, float64
  pointwise: round(self / step) * step + round(self * 32767) / 32767
- func: fine_row_stairs(Tensor self) -> Tensor
  dtypes: float32, float64
  rowwise: |
    step = amax(abs(self)) / 32767
    round(self / step) * step
- func: stair_number(Tensor self, float step=0.01) -> Tensor
  dtypes: float32, float64
  result_dtype: int32
  pointwise: floor(self / step)
  test:
    reference: np.floor(self / step)
- func: textbook_entropy(Tensor self, Tensor target, int ignored=-100) -> Tensor
  dtypes: float64
  arg_dtypes:
    target: int64
  per_row: target
  rowwise: 0 if target == ignored else -sum(log_softmax(self) if index == target else 0)
- func: masked_softmax(Tensor self, Tensor mask) -> Tensor
  dtypes: float64
  arg_dtypes:
    mask: bool
  rowwise: softmax(self if mask else -inf)
  test:
    samples:
      - random(2, 2), [[False, False], [True, True]]
- func: layer_norm(Tensor self) -> Tensor
  dtypes: float32, float64
  rowwise: |
    centred = self - mean(self)
    centred * rsqrt(mean(centred * centred) + 1e-5)
- func: spread(Tensor self) -> Tensor
  dtypes: float64
  rowwise: (self + 1e6) - mean(self + 1e6)
- func: halves(Tensor self, str how="sum") -> Tensor
  dtypes: float64
  composite: |
    if how != "sum" or not self.ndim or self.size(-1) % 2:
        raise ValueError("expected two halves to sum")
    return self[..., ::2] + self[..., 1::2]
- func: too_narrow(Tensor self) -> Tensor
  dtypes: float64
  pointwise: sqrt((self - 1000) * (1000.5 - self))
"""
DERIVATIVES = """
- name: cross
  self: cross(other, grad)
  other: cross(grad, self)
- name: welford
  self: (grads[0] + grads[1] * 2 * (self - mean)) / count
- name: online_logsumexp
  self: grad * exp(self - result)
- name: textbook_entropy
  self: 0 if target == ignored else grad * (softmax(self) - (index == target))
- name: round_through
  self: grad
  surrogate: true
- name: kepler
  let: slope = 1 / (1 - eccentricity * cos(result))
  anomaly: grad * slope
  eccentricity: grad * slope * sin(result)
"""
CROSS = """
PYOPS_KERNEL {
    const scalar_t *a = self->data, *b = other->data;
    scalar_t *c = result->data;
    for (int i = 0; i < 3; i++)
        c[i] = a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
    return PYOPS_OK;
}
"""
WITHOUT_FINITE_DIFFERENCES = {
    "round_through": "is a surrogate",
    "quantize": "the gradient of `round_through` is a surrogate",
    "round_detached": "its entry skips this: it passes straight through",
    "too_narrow": "give the arguments a `domain`",
}
NAMES = re.findall(r"func: (\w+)", OPERATORS)


@pytest.fixture(scope="module")
def operators(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    ops = load(folder, OPERATORS, DERIVATIVES, {"cross.c": CROSS})
    return {str(each).rpartition(".")[2]: each for each in pyops.testing.list_operators(ops)}


def report_of(operator):
    with warnings.catch_warnings(action="error"):
        return pyops.testing.check_operator(operator)


@pytest.mark.parametrize("name", [n for n in NAMES if n not in WITHOUT_FINITE_DIFFERENCES])
def test_it_passes_every_check(operators, name):
    report = report_of(operators[name])
    has_gradient = name not in ("safe_quotient", "bucket", "stair_number", "momentum_step_")
    assert bool(re.search(r"second order +ok +\d+ slopes? agree", report)) == has_gradient


@pytest.mark.parametrize(("name", "reason"), WITHOUT_FINITE_DIFFERENCES.items())
def test_a_check_that_cannot_run_is_no_pass(operators, name, reason):
    with pytest.warns(UserWarning, match=f"gradient +not run .*{reason}"):
        report = pyops.testing.check_operator(operators[name])
    assert report.startswith(f"{name}: incomplete")
    assert re.search("formula +ok", report)


def test_the_error_of_an_ill_conditioned_formula_is_reported(operators):
    report = report_of(operators["cancels"])
    assert float(re.search(r"ULP is .*float32 ([\d.e+]+)", report)[1]) > 1e6
    assert "the formula itself loses that much to rounding at self=" in report


def test_the_error_along_a_row_is_measured_against_the_row(operators):
    report = report_of(operators["layer_norm"])
    assert float(re.match(r"layer_norm: ok, (\S+) ULP", report)[1]) < 1000
    assert re.search(r"to rounding in element \[.*\] of the result", report_of(operators["spread"]))


def test_every_case_is_tried(operators):
    assert re.search(r"inputs +ok +([6-9]|\d\d) cases", report_of(operators["kinks"]))


def test_the_callers_random_numbers_and_threads_are_left_alone(operators):
    pyops.manual_seed(5)
    expected, threads = pyops.rand(3).tolist(), pyops.get_num_threads()
    pyops.manual_seed(5)
    report_of(operators["dropout"])
    assert (pyops.rand(3).tolist(), pyops.get_num_threads()) == (expected, threads)
