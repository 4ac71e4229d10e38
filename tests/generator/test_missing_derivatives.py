"""A derivative that nobody has written raises, and is never taken for zero."""

import pytest

import pyops
from generator import miniature
from generator.miniature import double
from pyops.autograd import grad

KERNEL = """
PYOPS_KERNEL {
    const scalar_t at = *(const scalar_t *)x->data;
    *(scalar_t *)result->data = 3 * at * at * *(const scalar_t *)incoming->data;
    return PYOPS_OK;
}
"""
SIGNATURE = "(Tensor incoming, Tensor x) -> Tensor"
CUBES = {
    "native": "_native_backward(grad, self)",
    "declared": "_declared_backward(grad, self)",
    "constant": "_constant_backward(x=self, incoming=doubled) / 2\n  let: doubled = 2 * grad",
    "public": "public_backward(grad, self)",
}
OPERATORS = f"""
- func: _native_backward{SIGNATURE}
  dtypes: float64
  native: {{source: slope.c, core: "(),()->()"}}
- func: _declared_backward{SIGNATURE}
  dtypes: float64
  pointwise: 3 * x * x * incoming
- func: _constant_backward{SIGNATURE}
  dtypes: float64
  pointwise: 3 * x * x * incoming
- func: public_backward{SIGNATURE}
  composite: return 3 * x * x * incoming
- func: _step(Tensor self) -> Tensor
  dtypes: float64
  pointwise: 1 if self > 0 else 0
- func: ramp(Tensor self) -> Tensor
  dtypes: float64
  pointwise: max(self, 0)
- func: scaled(Tensor self, Tensor|Scalar other=1) -> Tensor
  dtypes: float64
  pointwise: self * exp(other)
""" + "".join(
    f"- func: {name}(Tensor self) -> Tensor\n  dtypes: float64\n  pointwise: self ** 3\n"
    for name in CUBES
)
DERIVATIVES = """
- {name: _declared_backward, incoming: grad * 3 * x * x, x: not_implemented}
- {name: _constant_backward, incoming: non_differentiable, x: non_differentiable}
- {name: public_backward, incoming: non_differentiable, x: non_differentiable}
- {name: _step, self: non_differentiable}
- {name: ramp, self: grad * _step(self)}
- {name: scaled, self: grad * exp(other), other: not_implemented}
""" + "".join(f"- name: {name}\n  self: {formula}\n" for name, formula in CUBES.items())


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    folder = tmp_path_factory.mktemp("missing")
    return miniature.load(folder, OPERATORS, DERIVATIVES, {"slope.c": KERNEL})


@pytest.mark.parametrize("name", CUBES)
def test_a_backward_kernel_serves_the_first_order_and_refuses_the_second(ops, name):
    x = double([2.0], requires_grad=True)
    (slope,) = grad(getattr(ops, name)(x), x, create_graph=True)
    assert slope.item() == 12
    with pytest.raises(RuntimeError, match=rf"{name}_backward\(\) by `x` is not implemented"):
        grad(slope + x, x)


def test_only_the_input_without_a_derivative_raises(ops):
    x, other = double([2.0], requires_grad=True), double([0.0, 0.0], requires_grad=True)
    y = ops.scaled(x, other).sum()
    assert grad(y, x, retain_graph=True)[0].item() == 2
    with pytest.raises(RuntimeError, match=r"scaled\(\) by `other` is not implemented"):
        y.backward()
    with pytest.raises(RuntimeError, match="by `other` is not implemented"):
        pyops.func.jvp(lambda other: ops.scaled(x, other), (other,), (other,))


def test_a_constant_callee_that_is_not_given_grad_stays_constant(ops):
    x = double([2.0], requires_grad=True)
    (slope,) = grad(ops.ramp(x).square(), x, create_graph=True)
    assert grad(slope, x)[0].item() == 2


@pytest.mark.filterwarnings("ignore:.*incomplete")
@pytest.mark.parametrize("name", ["native", "declared", "scaled"])
def test_the_generated_checks_pass_over_what_is_missing(ops, name):
    report = pyops.testing.check_operator(getattr(ops, name))
    assert ("is not implemented" in report) == (name != "scaled")


@pytest.mark.parametrize(
    ("operators", "derivatives", "message"),
    [
        ("", "- {name: f, self: notimplemented}", "did you mean `not_implemented`"),
        (
            "- {func: g(Tensor self) -> Tensor, dtypes: float64, pointwise: 2 * f(self)}",
            "- {name: f, self: not_implemented}",
            "that of `f` by `self` is not implemented",
        ),
    ],
)
def test_mistakes(tmp_path, operators, derivatives, message):
    declared = "- {func: f(Tensor self) -> Tensor, dtypes: float64, pointwise: self}\n"
    with pytest.raises(Exception, match=message):
        miniature.load(tmp_path, declared + operators, derivatives)
