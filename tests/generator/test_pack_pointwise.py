"""The rules of formulas and of pointwise entries."""

import inspect
import math

import numpy as np
import pytest

import pyops
from generator import miniature
from generator.miniature import assert_close, double, normal
from operators.finite_differences import check_gradients

OPERATORS = """
- func: sincos(Tensor self) -> (Tensor sin, Tensor cos)
  promote: float
  pointwise: sin(self), cos(self)

- func: momentum_step_(Tensor(a!) param, Tensor(b!) velocity, Tensor step, float lr) -> ()
  pointwise: |
    velocity = 0.9 * velocity + step
    param = param - lr * velocity

- func: tally_(Tensor(a!) hits, Tensor self, float level) -> Tensor(a!)
  arg_dtypes:
    hits: int32
  pointwise: hits += self > level

- func: exceeds(Tensor self, Tensor|Scalar other) -> Tensor
  aliases: [tops, beats]
  dtypes: bool, int8, float32
  pointwise: self > other

- func: shift.tensor(Tensor self, Tensor by) -> Tensor
  module: nn.functional
  pointwise: self + by
- func: shift.number(Tensor self, int by) -> Tensor
  module: nn.functional
  pointwise: self + 100 * by
- func: shift(Tensor self) -> Tensor
  pointwise: self - 1

- func: cases(Tensor self, Tensor? weight=None, str? mode=None, bool flip=False, float? low=None)
    -> Tensor
  dtypes: float64
  checks:
    - require: mode in (None, "square", "cube")
      message: there is no mode {mode!r} for shape {self.shape}
      error: ValueError
  pointwise: |
    y = self if weight is None else self * weight
    y = y * y if mode == "square" else y ** 3 if mode == "cube" else y
    y = -y if flip else y
    y if low is None or y > low else low

- func: by_class(Tensor self) -> Tensor
  dtypes: bool, int32, float32, complex64
  pointwise:
    bool: not self
    integral: self << 1
    floating: self / 4
    complex: imag(self)

- func: newton_root(Tensor self) -> Tensor
  pointwise: |
    root, total = self, 0
    for step in range(8):
        root = (root + self / root) / 2
        total += step
    root + total

- func: escape_time(Tensor self) -> Tensor
  dtypes: float32
  pointwise: |
    steps = 0
    for _ in range(1200):
        steps = 1 if self < 0 else steps
    steps

- func: pick(Tensor self, Tensor target, Tensor keep) -> (Tensor, Tensor)
  arg_dtypes:
    target: integral
    keep: bool
  result_dtype: self, int16
  pointwise: self * target if keep else 0, self

- func: step(Tensor self, Tensor other) -> Tensor
  result_dtype: self
  pointwise: self > other

- func: weigh(Tensor self, Tensor weight) -> Tensor
  dtypes: int32
  arg_dtypes:
    weight: floating
  pointwise: self * weight * weight

- func: mixed(Tensor self, Tensor precise) -> Tensor
  dtypes: float32
  arg_dtypes:
    precise: float64
  pointwise: self * precise * precise

- func: per_part(Tensor self, Tensor parts, int n) -> Tensor
  dtypes: float64
  arg_dtypes:
    parts: int64
  pointwise: self * self * (fmod(9, parts) + 9 // n if parts != 0 and n != 0 else 1)

- func: turned(Tensor self) -> (Tensor, Tensor)
  dtypes: int32
  pointwise: self / 2, self * 1j

- func: widened(Tensor self) -> Tensor
  dtypes: int64, uint64
  promote: int64
  pointwise: self * self

- func: safe_quotient(Tensor self, Tensor other, int form) -> Tensor
  dtypes: int32
  pointwise: |
    quotient = self // other
    (self % other if form == 0 else
     (quotient if other != 0 else -1) if form == 1 else
     (other != 0 and quotient > 1) if form == 2 else
     (0 != other < quotient))

- func: in_double(Tensor self, float big, Scalar small) -> Tensor
  dtypes: float32
  pointwise: self * ((big + small) - big)

- func: powers(Tensor self, int n) -> (Tensor, Tensor, Tensor)
  dtypes: float64
  pointwise: self * 10 ** -3, self * pow(2, n), self * 3 ** 30

- func: votes(Tensor self, float p=1, float q=1) -> Tensor
  dtypes: float64
  pointwise: self * ((p > 0) + (q > 0))

- func: many_defaults(Tensor self, float a=1, float b=0, float c=1, float d=0, float e=1, float f=0,
    float g=1) -> Tensor
  dtypes: float64
  pointwise: (((self * a + b) * c + d) * e + f) * g

- func: reserved(Tensor int, Tensor data, float double, int n, float lambda=2, *, float i=0.5)
    -> Tensor
  dtypes: float64
  checks:
    - require: lambda_ > 0
      message: lambda is {lambda}
  pointwise: |
    register = int * double + data
    register * n + lambda_ * i

- func: calls_reserved(Tensor from) -> Tensor
  dtypes: float64
  pointwise: reserved(from_, from_, 2.0, 3, lambda_=4)

- func: hides(Tensor exp, float pi) -> Tensor
  dtypes: float64
  pointwise: exp * pi

- func: awkward_text(Tensor self, str mode='*/ "{x}" \\\\') -> Tensor
  dtypes: float64
  checks:
    - require: mode != '\"\"\"'
      message: |-
        */ /* \"\"\" ''' \\n {{braces}} {{% raw %}} %s é {mode}
  pointwise: self + 1 if mode == '*/ "{x}" \\\\' else self  # */ "
  doc: |
    */ /* \"\"\" ''' {{ x }} {% if %} {# é
      ends in a backslash \\
"""


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    return miniature.load(tmp_path_factory.mktemp("pointwise"), OPERATORS)


def test_several_outputs_are_a_named_tuple(ops):
    x = normal(5)
    result = ops.sincos(double(x))
    assert result._fields == ("sin", "cos")
    assert_close(result.sin, np.sin(x))
    assert_close(result.cos, np.cos(x))
    out = (double([]), double(x))
    assert ops.sincos(double(x), out=out).cos is out[1]
    assert_close(out[0], np.sin(x))
    check_gradients(ops.sincos, [x])
    check_gradients(lambda x: ops.sincos(x).cos, [x])


def test_promotion(ops):
    assert ops.sincos(pyops.tensor([1, 2])).sin.dtype is pyops.float32
    assert ops.sincos(pyops.ones(2, dtype=pyops.float16)).cos.dtype is pyops.float16
    turned = ops.turned(pyops.ones(1, dtype=pyops.int32))
    assert [(t.dtype, t.item()) for t in turned] == [(pyops.float32, 0.5), (pyops.complex64, 1j)]
    result = ops.widened(pyops.tensor([100], dtype=pyops.int8))
    assert (result.dtype, result.tolist()) == (pyops.int64, [10000])


def test_other_dtypes_are_refused(ops):
    with pytest.raises(RuntimeError, match=r"shift\(\).*int64"):
        ops.shift(pyops.tensor([1]))


def test_assigning_to_a_mutable_argument_stores_it(ops):
    p, v, g = normal(3, 40)
    param, velocity = double(p), double(v)
    assert ops.momentum_step_(param, velocity, double(g), 0.1) is None
    assert_close(velocity, 0.9 * v + g)
    assert_close(param, p - 0.1 * (0.9 * v + g))
    hits = pyops.tensor([5, 5], dtype=pyops.int32)
    assert ops.tally_(hits, double([0, 1]), 0.5) is hits
    assert hits.tolist() == [5, 6]


def test_a_store_is_refused_if_it_would_lose_a_gradient_or_a_fraction(ops):
    param, velocity = double([1], requires_grad=True), double([1])
    with pytest.raises(RuntimeError, match="no_grad"):
        ops.momentum_step_(param, velocity, double([1]), 0.1)
    whole = pyops.tensor([1])
    with pytest.raises(RuntimeError, match="cannot be stored in a tensor of int64"):
        ops.momentum_step_(whole, velocity, double([1]), 0.1)
    assert param.tolist() == velocity.tolist() == whole.tolist() == [1]


@pytest.mark.parametrize("name", ["exceeds", "tops", "beats"])
def test_an_alias_has_every_variant(ops, name):
    x, out = pyops.tensor([1.0, 3.0]), pyops.empty(2, dtype=pyops.bool)
    assert getattr(ops, name)(x, 2).tolist() == [False, True]
    assert getattr(ops, name)(x, other=x - 1, out=out).tolist() == [True, True]
    assert getattr(ops, f"{name}_")(x, 2) is x
    assert x.tolist() == [0.0, 1.0]
    assert not hasattr(x, name)


def test_overloads_and_modules(ops):
    x = double([1])
    assert ops.shift(x).tolist() == [0]
    assert ops.nn.functional.shift(x, x).tolist() == [2]
    assert ops.nn.functional.shift(x, by=2).tolist() == [201]
    with pytest.raises(TypeError, match=r"(?s)\(Tensor, float\).*Tensor by.*int by"):
        ops.nn.functional.shift(x, 0.5)


@pytest.mark.parametrize("low", [None, 0.3])
@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize(("mode", "power"), [(None, 1), ("square", 2), ("cube", 3)])
def test_each_case_of_str_bool_and_optional_arguments(ops, mode, power, flip, low):
    for arrays in ([normal(4)], [normal(4), normal(4, seed=1)]):
        want = np.prod(arrays, axis=0) ** power * (-1 if flip else 1)

        def call(*tensors):
            return ops.cases(*tensors, mode=mode, flip=flip, low=low)

        assert_close(call(*map(double, arrays)), want if low is None else np.maximum(want, low))
    check_gradients(call, [array[:2] for array in arrays])


def test_checks_guard_every_form(ops):
    x = double([2])
    for call in (ops.cases, ops.cases_, lambda x, mode: ops.cases(x, mode=mode, out=x)):
        with pytest.raises(ValueError, match=r"cases\(\): there is no mode 'fourth' .*\[1\]"):
            call(x, mode="fourth")
    assert x.tolist() == [2]


def test_formulas_by_dtype_class(ops):
    assert ops.by_class(pyops.tensor([True])).tolist() == [False]
    assert ops.by_class(pyops.tensor([3], dtype=pyops.int32)).tolist() == [6]
    assert ops.by_class(pyops.tensor([3.0])).tolist() == [0.75]
    result = ops.by_class(pyops.tensor([1 + 2j]))
    assert (result.dtype, result.tolist()) == (pyops.float32, [2.0])


def test_loops(ops):
    x = np.array([0.5, 2.0, 7.0])
    assert_close(ops.newton_root(double(x)), np.sqrt(x) + 28)
    check_gradients(ops.newton_root, [x])
    assert ops.escape_time(pyops.tensor([-1.0, 1.0])).tolist() == [1, 0]


def test_own_dtypes_and_result_dtypes(ops):
    x, keep = pyops.tensor([1.5, 2.5], requires_grad=True), pyops.tensor([True, False])
    product, whole = ops.pick(x, pyops.tensor([3, 4], dtype=pyops.uint8), keep)
    assert (product.dtype, product.tolist()) == (pyops.float32, [4.5, 0])
    assert (whole.dtype, whole.tolist(), whole.requires_grad) == (pyops.int16, [1, 2], False)
    assert pyops.autograd.grad(product.sum(), x)[0].tolist() == [3, 0]
    with pytest.raises(RuntimeError, match="target must have dtype"):
        ops.pick(x, x, keep)
    result = ops.step(pyops.tensor([1, 3], dtype=pyops.float16), double([2, 2]))
    assert (result.dtype, result.tolist()) == (pyops.float16, [0, 1])


@pytest.mark.parametrize("create_graph", [False, True])
def test_gradient_of_a_floating_argument_among_integers(ops, create_graph):
    weight = pyops.tensor([0.25], requires_grad=True)
    result = ops.weigh(pyops.tensor([3], dtype=pyops.int32), weight)
    assert result.tolist() == [3 / 16]
    assert pyops.autograd.grad(result.sum(), weight, create_graph=create_graph)[0].tolist() == [1.5]


@pytest.mark.parametrize("create_graph", [False, True])
def test_gradient_of_a_double_argument_among_floats(ops, create_graph):
    precise = double(0.1, requires_grad=True)
    result = ops.mixed(pyops.tensor(1.0), precise)
    assert pyops.autograd.grad(result, precise, create_graph=create_graph)[0].item() == 0.2


@pytest.mark.parametrize("n", [0, 2])
def test_a_gradient_does_not_divide_by_zero_in_an_untaken_branch(ops, n):
    check_gradients(lambda x, parts: ops.per_part(x, parts, n), [normal(2), np.array([0, 5])])


def test_integer_division_by_zero_raises_only_where_it_is_reached(ops):
    x, y = (pyops.tensor(values, dtype=pyops.int32) for values in ([7, 7, -7], [2, 0, 2]))
    assert ops.safe_quotient(x, y, 1).tolist() == [3, -1, -4]
    assert ops.safe_quotient(x, y, 2).tolist() == [1, 0, 0]
    assert ops.safe_quotient(x, y, 3).tolist() == [1, 0, 0]
    with pytest.raises(ZeroDivisionError, match="safe_quotient"):
        ops.safe_quotient_(x, y, 0)
    assert x.tolist() == [7, 7, -7]


def test_scalars_alone_are_computed_as_python_does(ops):
    assert ops.in_double(pyops.ones(1), 1e10, 0.5).tolist() == [0.5]
    for n in (-2, 3, 70):
        assert [part.item() for part in ops.powers(double(1), n)] == [10**-3, 2**n, 3**30]
    assert [ops.votes(double(1), p, q).item() for p, q in ((1, 1), (2, 2), (2, -1))] == [2, 2, 1]


def test_many_defaults_of_zero_and_one(ops):
    assert ops.many_defaults(double(3)).item() == 3
    assert ops.many_defaults(double(3), 2, 1, 2, 1, 2, 1, 2).item() == 62


def test_names_that_c_or_python_reserve(ops):
    x, y = double([1]), double([10])
    assert ops.reserved(int=x, data=y, double=2, n=3).tolist() == [37]
    assert ops.reserved(x, y, 2, 3, lambda_=4, i=2).tolist() == [44]
    assert ops.reserved(x, y, 2, 3, **{"lambda": 4}).tolist() == [38]
    with pytest.raises(RuntimeError, match="lambda is -1"):
        ops.reserved(x, y, 2, 3, -1)
    assert ops.calls_reserved(from_=x).tolist() == [11]
    check_gradients(ops.calls_reserved, [normal(2)])
    assert str(inspect.signature(ops.calls_reserved)) == "(from_, *, out=None)"


def test_an_argument_hides_a_function_or_constant(ops):
    assert ops.hides(double([2]), math.e).tolist() == [2 * math.e]


def test_the_authors_text_stays_text(ops):
    x = double([1])
    assert (ops.awkward_text(x).item(), ops.awkward_text(x, "other").item()) == (2, 1)
    assert ops.awkward_text.__doc__.endswith(
        "*/ /* \"\"\" ''' {{ x }} {% if %} {# é\n  ends in a backslash \\"
    )
    with pytest.raises(RuntimeError) as raised:
        ops.awkward_text(x, '"""')
    assert str(raised.value) == ('awkward_text(): */ /* """ \'\'\' \\n {braces} {% raw %} %s é """')
