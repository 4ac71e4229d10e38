"""Arguments that have one value a row, against NumPy and finite differences."""

import numpy as np
import pytest
import scipy.signal
import scipy.special

import pyops
from generator.miniature import assert_close, double, load, normal
from operators.finite_differences import check_gradients

OPERATORS = """
- func: nll(Tensor self, Tensor target, int dim=-1, int ignore=-100) -> Tensor
  arg_dtypes:
    target: integral
  per_row: target
  rowwise: 0 if target == ignore else -sum(log_softmax(self) if index == target else 0)

- func: tempered(Tensor self, Tensor heat, int[1] dim) -> (Tensor weight, Tensor energy)
  per_row: heat
  rowwise: softmax(self / heat), heat * logsumexp(self / heat) + sum(heat)

- func: offset_sum(Tensor self, Tensor|Scalar? offset=None, bool keepdim=False) -> Tensor
  per_row: offset
  rowwise: sum(self) if offset is None else sum(self) + offset * offset

- func: by_entry(Tensor self, Tensor gain, Tensor offset, int dim) -> Tensor
  per_row: gain, offset
  rowwise: sum(self * gain) + offset

- func: by_python(Tensor self, Tensor gain, Tensor offset, int dim) -> Tensor
  per_row: gain, offset
  rowwise: sum(self * gain) + offset

- func: caller(Tensor self, Tensor gain, int dim) -> Tensor
  per_row: gain
  rowwise: self * by_entry(sin(self), exp(gain), mean(self))

- func: smooth(Tensor self, Tensor decay, int dim) -> Tensor
  per_row: decay
  scan:
    identity: 1, 0
    map: decay, (1 - decay) * self
    combine: a[0] * b[0], a[1] * b[0] + b[1]
    finish: acc[1]

- func: frozen_scale(Tensor self, Tensor scale) -> Tensor
  pointwise: self * detach(scale)
"""
DERIVATIVES = """
- name: by_entry
  self: grad * gain
  gain: grad * self
  offset: grad

- name: by_python
  self: grad.mul(gain)
  gain: grad * self
  offset: grad
"""


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    return load(tmp_path_factory.mktemp("per_row"), OPERATORS, DERIVATIVES)


@pytest.mark.parametrize("dtype", [pyops.int16, pyops.int64])
@pytest.mark.parametrize("dim", [0, 1, 2])
def test_a_test_of_the_argument_leaves_one_result_a_row(ops, dim, dtype):
    x = normal(3, 40, 17)
    target = np.arange(x.size // x.shape[dim]).reshape(x.sum(dim).shape) % 4 - 1
    target[target < 0] = -100
    chosen = np.expand_dims(target.clip(0), dim)
    want = -np.take_along_axis(scipy.special.log_softmax(x, dim), chosen, dim).squeeze(dim)
    got = ops.nll(double(x), pyops.tensor(target, dtype=dtype), dim)
    assert_close(got, np.where(target < 0, 0, want))


def test_an_ignored_row_gets_no_gradient(ops):
    target = pyops.tensor([2, -100, 0])
    check_gradients(lambda x: ops.nll(x, target), [normal(3, 4)])


@pytest.mark.parametrize(
    ("dims", "shape"), [((2,), (3, 2)), ((2,), (2,)), ((0,), (2, 1)), ((0, 2), (2,)), ((1,), ())]
)
def test_a_floating_argument_broadcasts_over_rows_and_has_a_gradient(ops, dims, shape):
    x, heat = normal(3, 2, 4), np.asarray(2 + normal(*shape) / 4)
    kept = np.expand_dims(np.broadcast_to(heat, x.sum(dims).shape), dims)
    weight, energy = ops.tempered(double(x), double(heat), dims)
    assert_close(weight, scipy.special.softmax(x / kept, dims))
    total = scipy.special.logsumexp(x / kept, dims, keepdims=True) + x.size // kept.size
    assert_close(energy, (kept * total).squeeze(dims))
    check_gradients(lambda x, heat: ops.tempered(x, heat, dims), [x, heat])


@pytest.mark.parametrize("name", ["by_entry", "by_python"])
@pytest.mark.parametrize("dim", [0, 1])
def test_written_gradients_are_summed_only_where_they_vary(ops, name, dim):
    x = normal(3, 4)
    rows = x.shape[1 - dim]
    arrays = [x, normal(rows, seed=1), normal(rows, seed=2)]
    check_gradients(lambda *args: getattr(ops, name)(*args, dim).square(), arrays)


def test_a_formula_can_call_such_an_operator(ops):
    x, gain = normal(3, 4), normal(4, seed=1)
    want = x * ((np.sin(x) * np.exp(gain)).sum(0) + x.mean(0))
    assert_close(ops.caller(double(x), double(gain), 0), want)
    check_gradients(lambda x, gain: ops.caller(x, gain, 0), [x, gain])


def test_a_scan(ops):
    x, decay = normal(3, 70), np.array([0.1, 0.5, 0.9])
    want = [scipy.signal.lfilter([1 - d], [1, -d], row) for d, row in zip(decay, x, strict=True)]
    assert_close(ops.smooth(double(x), double(decay), 1), np.array(want))
    check_gradients(lambda x, decay: ops.smooth(x, decay, 1), [x[:, :5], decay])


def test_numbers_none_and_keepdim(ops):
    x = double([[1, 2], [3, 4]])
    assert ops.offset_sum(x).tolist() == [3, 7]
    assert ops.offset_sum(x, 3).tolist() == [12, 16]
    assert ops.offset_sum(x, double([1, 2]), True).tolist() == [[4], [11]]


@pytest.mark.parametrize("create_graph", [False, True])
def test_empty_rows_still_pass_a_gradient_to_it(ops, create_graph):
    x, offset = double(np.ones((2, 0)), True), double([1, 2], True)
    result = ops.offset_sum(x, offset)
    grads = pyops.autograd.grad(result.sum(), (x, offset), create_graph=create_graph)
    assert (result.tolist(), grads[0].shape, grads[1].tolist()) == ([1, 4], (2, 0), [2, 4])


@pytest.mark.parametrize("shape", [(3, 1), (4,), (3, 4)])
def test_another_shape_is_refused(ops, shape):
    with pytest.raises(RuntimeError, match=r"nll\(\): target has one value a row.* to \[3\]"):
        ops.nll(pyops.ones(3, 4), pyops.zeros(shape, dtype=pyops.int64))


def test_a_value_that_varies_cannot_be_passed_for_one(tmp_path):
    entry = "\n- func: wrong(Tensor self, int dim) -> Tensor\n  rowwise: by_entry(self, self, 0)\n"
    with pytest.raises(RuntimeError, match="`gain` of `by_entry` must have one value a row"):
        load(tmp_path, OPERATORS + entry, DERIVATIVES)


def test_an_input_that_is_only_detached_has_no_gradient(ops):
    x, scale = double([1, 2], True), double([3, 4], True)
    ops.frozen_scale(x, scale).sum().backward()
    assert (x.grad.tolist(), scale.grad) == ([3, 4], None)
    assert not ops.frozen_scale(x.detach(), scale).requires_grad
