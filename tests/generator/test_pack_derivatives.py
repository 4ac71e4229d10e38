"""The rules of derivatives.yaml, and of derived gradients."""

import numpy as np
import pytest

import pyops
from generator import miniature
from generator.miniature import assert_close, double, normal, slopes
from operators.finite_differences import check_gradients

DECLARED = {
    "ste_round(Tensor self)": "round(self)",
    "quantised(Tensor self)": "ste_round(4 * self) * self",
    "half_detached(Tensor self)": "self * self * detach(self)",
    "guarded_log(Tensor self)": "log(self) if self > 0 else self * self",
    "early_root(Tensor self)": "root = sqrt(self); y = root * self; y if self > 0 else self * self",
    "nested_guard(Tensor self)": "y = log(self); (y if self < 3 else 2*y) if self > 0 else self**2",
    "called_guard(Tensor self)": "where(self > 0, log(self), self * self)",
    "guard_of_callee(Tensor self)": "guarded_log(self) if self != 0 else self * self",
    "entropy(Tensor self)": "self * log(self) if self > 0 else 0",
    "shared(Tensor self, Tensor other)": "exp(self * other)",
    "frozen(Tensor self, Tensor other)": "self * other",
    "product(Tensor self, Tensor other)": "self * other + self",
    "grow(Tensor self)": "exp(self)",
    "scale.by(Tensor self, float lambda)": "self * lambda_",
    "unfused(Tensor self, Tensor lambda)": "self * (0.1 if 0 < self < 1 else 0.3) + lambda_",
    "fraction(Tensor self)": "self",
}
OPERATORS = "".join(
    f"- func: {schema} -> Tensor\n  dtypes: float64\n  pointwise: {formula}\n"
    for schema, formula in DECLARED.items()
)
OPERATORS += """
- func: polar(Tensor radius, Tensor angle) -> (Tensor x, Tensor y)
  dtypes: float64
  pointwise: radius * cos(angle), radius * sin(angle)
- func: spiral(Tensor self) -> Tensor
  dtypes: float64
  pointwise: |
    x, y = polar(self, 2 * self)
    x * y + polar(self, 1)[1]
- func: halve(Tensor self) -> Tensor
  module: maths
  dtypes: float64, complex128
  pointwise: self / 2
"""

DERIVATIVES = """
- name: ste_round
  surrogate: true
  self: grad
- name: shared(Tensor self,Tensor other)->Tensor
  let: |
    scaled = grad * result
    unused = log(self)
  self: scaled * other
  other: scaled * self
- name: frozen
  self: grad * other
  other: |
    non_differentiable
- name: grow
  self: grad * result
- name: scale.by
  self: grad * lambda_
- name: unfused
  self: grad.clone() * (0.1 if 0 < self < 1 else 0.3)
  lambda: grad.unsqueeze(max(lambda_.ndim - 9, 0)).sum(0) * float(1)
- name: fraction
  surrogate: true
  let: positive = self > 0
  self: grad * (0.1 * positive + 1 / sum(positive) + sqrt(sum(positive)))
- name: polar
  radius: grads[0] * cos(angle) + grads[1] * sin(angle)
  angle: grads[1] * x - grads[0] * y
- name: halve
  module: maths
  surrogate: true
  self:
    floating: 3 * grad
    complex: 5j * grad
"""

X = np.array([-1.0, 0.0, 0.25, 4.0])
POSITIVE = np.where(X > 0, X, 1)


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    return miniature.load(tmp_path_factory.mktemp("derivatives"), OPERATORS, DERIVATIVES)


def test_a_callees_entry_wins_over_its_body(ops):
    x = normal(5)
    first, second = slopes(ops.quantised, x)
    assert_close(first, 4 * x + np.round(4 * x))
    assert_close(second, np.full(5, 8))


def test_detach_is_a_constant_at_every_order(ops):
    first, second = slopes(ops.half_detached, X)
    assert_close(first, 2 * X * X)
    assert_close(second, 2 * X)


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("guarded_log", 1 / POSITIVE, -1 / POSITIVE**2),
        ("called_guard", 1 / POSITIVE, -1 / POSITIVE**2),
        ("guard_of_callee", 1 / POSITIVE, -1 / POSITIVE**2),
        ("early_root", 1.5 * POSITIVE**0.5, 0.75 * POSITIVE**-0.5),
        ("nested_guard", (1 + (X > 3)) / POSITIVE, -(1 + (X > 3)) / POSITIVE**2),
    ],
)
def test_an_untaken_branch_yields_no_nan(ops, name, first, second):
    got = slopes(getattr(ops, name), X)
    assert_close(got[0], np.where(X > 0, first, 2 * X))
    assert_close(got[1], np.where(X > 0, second, 2))


def test_an_untaken_branch_yields_no_nan_at_third_order(ops):
    value = ops.entropy(x := double(X, requires_grad=True))
    for _ in range(3):
        (value,) = pyops.autograd.grad(value.sum(), x, create_graph=True)
    assert_close(value, np.where(X > 0, -1 / POSITIVE**2, 0))


def test_let_and_result(ops):
    check_gradients(ops.shared, [normal(2, 2), normal(2)])


def test_a_keyword_as_an_arguments_name(ops):
    check_gradients(lambda x: ops.scale(x, 3), [normal(2)])


def test_non_differentiable(ops):
    x, y = double([2], requires_grad=True), double([3], requires_grad=True)
    ops.frozen(x, y).sum().backward()
    assert (x.grad.tolist(), y.grad) == ([3], None)
    assert not ops.frozen(x.detach(), y).requires_grad


def test_grads_of_several_outputs_and_zero_for_an_unused_one(ops):
    arrays = [normal(2), normal(2, seed=1)]
    check_gradients(ops.polar, arrays)
    check_gradients(lambda radius, angle: ops.polar(radius, angle).y, arrays)
    check_gradients(ops.spiral, arrays[:1])


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize(("dtype", "slope"), [(pyops.float64, 3), (pyops.complex128, 5j)])
def test_a_formula_by_dtype_class_in_a_module(ops, dtype, slope, create_graph):
    x = pyops.ones((), dtype=dtype, requires_grad=True)
    (grad,) = pyops.autograd.grad(ops.maths.halve(x), x, x.detach(), create_graph=create_graph)
    assert grad.item() == slope


def test_formulas_that_are_not_fused_mean_the_same(ops):
    x, shift = double(X, requires_grad=True), double([1], requires_grad=True)
    ops.unfused(x, shift).sum().backward()
    assert (x.grad.tolist(), shift.grad.tolist()) == ([0.3, 0.3, 0.1, 0.3], [4])


def test_formulas_that_are_not_fused_keep_double_precision(ops):
    x = double([-1, 1, 2, 3], requires_grad=True)
    ops.fraction(x).sum().backward()
    assert_close(x.grad, np.array([0, 0.1, 0.1, 0.1]) + 1 / 3 + 3**0.5)


def changes_that_are_noticed(function, *wanted):
    """Of the inputs and the result, those that the node saved."""
    noticed = []
    for changed in range(len(wanted) + 1):
        inputs = [double([2], requires_grad=flag) * 1 for flag in wanted]
        result = function(*inputs)
        total = result.sum()
        with pyops.no_grad():
            [*inputs, result][changed].add_(1)
        try:
            total.backward()
        except RuntimeError as error:
            assert "in-place operation has changed it" in str(error)
            noticed.append([*("self", "other")[: len(wanted)], "result"][changed])
    return noticed


def test_a_node_saves_only_what_the_wanted_formulas_read(ops):
    assert changes_that_are_noticed(ops.product, True, False) == ["other"]
    assert changes_that_are_noticed(ops.product, False, True) == ["self"]
    assert changes_that_are_noticed(ops.product, True, True) == ["self", "other"]
    assert changes_that_are_noticed(ops.shared, True, False) == ["other", "result"]
    assert changes_that_are_noticed(ops.grow, True) == ["result"]
    assert changes_that_are_noticed(ops.ste_round, True) == []
    assert changes_that_are_noticed(ops.unfused, False, True) == []
