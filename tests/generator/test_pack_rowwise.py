"""Row-wise formulas against NumPy, along any dimensions and in any layout, and their gradients."""

import numpy as np
import pytest
import scipy.special

import pyops
from generator.miniature import assert_close, double, load, normal
from operators.arrays import LAYOUTS
from operators.finite_differences import check_gradients

OPERATORS = """
- func: rms_scale(Tensor self, Tensor? weight=None, int[1] dim=-1, float eps=1e-6) -> Tensor
  checks:
    - require: eps > 0
      message: eps must be positive, got {eps}
  rowwise: |
    unit = self * rsqrt(mean(self * self) + eps)
    unit if weight is None else unit * weight

- func: standardise(Tensor self, Tensor shift, int[1] dim, bool keepdim=False)
    -> (Tensor total, Tensor unit, Tensor spread)
  rowwise: |
    total = self + shift
    centred = total - mean(total)
    spread = sqrt(mean(centred * centred) + 1)
    total, centred / spread, spread

- func: cross_entropy(Tensor self, Tensor target) -> Tensor
  arg_dtypes:
    target: integral
  rowwise: -sum(log_softmax(self) if index == target else 0)

- func: causal_softmax(Tensor self, Tensor position) -> Tensor
  arg_dtypes:
    position: integral
  rowwise: softmax(self if index <= position else -inf)

- func: span(Tensor self, int[1] dim) -> Tensor
  rowwise: (self - amin(self)) / (amax(self) - amin(self) + count)

- func: log_of_positives(Tensor self, int[1] dim) -> Tensor
  rowwise: |
    logarithm = log(self)
    total = sum(logarithm if self > 0 else 0)
    sqrt(total) * self if total > 0 and self > 0 else logsumexp(self)

- func: peak(Tensor self, int[1] dim) -> (Tensor only, Tensor at)
  dtypes: int32, floating
  rowwise: self if index == argmax(self) else 0, argmax(self)

- func: weighted_power(Tensor self, Tensor weight, float p, int[1]? dim=None) -> Tensor
  reduction:
    identity: 0, 0
    map: weight * abs(self) ** p * (index + 1), weight
    combine: a[0] + b[0], a[1] + b[1]
    finish: acc[0] / acc[1] / count

- func: relative(Tensor self, int[1] dim) -> Tensor
  rowwise: sin(self) * weighted_power(self, exp(self), 2)

- func: rotate(Tensor self) -> Tensor
  dtypes: complex
  rowwise: self * conj(sum(self)) + mean(abs(self))

- func: share(Tensor self) -> Tensor
  dtypes: integral
  rowwise: 100 * self // sum(self)

- func: moments(Tensor self) -> (Tensor mean, Tensor deviation)
  rowwise: mean(self), sqrt(mean((self - mean(self)) ** 2))

- func: double_and_root(Tensor self) -> (Tensor, Tensor)
  pointwise: 2 * self, sqrt(self)

- func: masked_mean(Tensor self) -> (Tensor, Tensor, Tensor)
  rowwise: |
    kept = 1.0 if self > 0 else 0.0
    sum(self * kept) / sum(kept), mean(1 if self > 0 else 0), softmax(kept)

- func: centre(Tensor self, int dim) -> Tensor
  rowwise: self - mean(self)
"""
DERIVATIVES = """
- name: centre
  self: grad - grad.sum(dim, keepdim=True) / count
"""


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    return load(tmp_path_factory.mktemp("rowwise"), OPERATORS, DERIVATIVES)


def index_along(x, axes):
    shape = [size if d in axes else 1 for d, size in enumerate(x.shape)]
    return np.arange(np.prod(shape)).reshape(shape)


def standardise(x, y, axes):
    total = x + y
    spread = np.sqrt(total.var(axes, keepdims=True) + 1)
    return total, (total - total.mean(axes, keepdims=True)) / spread, spread.squeeze(axes)


def span(x, y, axes):
    count = index_along(x, axes).size
    return (x - x.min(axes, keepdims=True)) / (np.ptp(x, axes, keepdims=True) + count)


def log_of_positives(x, y, axes):
    total = np.log(np.where(x > 0, x, 1)).sum(axes, keepdims=True)
    otherwise = scipy.special.logsumexp(x, axes, keepdims=True)
    return np.where((total > 0) & (x > 0), np.sqrt(np.abs(total)) * x, otherwise)


def relative(x, y, axes):
    terms = np.exp(x) * x**2 * (index_along(x, axes) + 1)
    return np.sin(x) * terms.mean(axes, keepdims=True) / np.exp(x).sum(axes, keepdims=True)


# Each operator as a function of (x, y, dims), and its reference.
CASES = {
    "rms_scale": (
        lambda ops, x, y, dims: ops.rms_scale(x, y, dims),
        lambda x, y, axes: x / np.sqrt(np.mean(x * x, axes, keepdims=True) + 1e-6) * y,
    ),
    "standardise": (lambda ops, x, y, dims: ops.standardise(x, y, dims), standardise),
    "span": (lambda ops, x, y, dims: ops.span(x, dims), span),
    "guarded": (lambda ops, x, y, dims: ops.log_of_positives(x, dims), log_of_positives),
    "relative": (lambda ops, x, y, dims: ops.relative(x, dims), relative),
}


def as_tuple(value):
    return value if isinstance(value, tuple) else (value,)


@pytest.mark.parametrize("dims", [(0,), (1,), (2,), (0, 2), (0, 1, 2)], ids=str)
@pytest.mark.parametrize("name", CASES)
def test_values_in_every_layout(ops, name, dims):
    call, reference = CASES[name]
    for shape in [(3, 2, 5), (70, 1, 19), (2, 3, 4099)]:
        x, y = 1 + 2 * normal(*shape), normal(shape[-1], seed=1)
        for layout in LAYOUTS.values():
            results = as_tuple(call(ops, layout(x, "float64"), double(y), dims))
            for got, want in zip(results, as_tuple(reference(x, y, dims)), strict=True):
                np.testing.assert_allclose(got.numpy(), want, rtol=1e-11, atol=1e-13, strict=True)


@pytest.mark.parametrize("dims", [(0,), (2,), (0, 1)], ids=str)
@pytest.mark.parametrize("name", CASES)
def test_gradients(ops, name, dims):
    arrays = [1 + 2 * normal(3, 2, 4), normal(4, seed=1)]
    used = 2 if name in ("rms_scale", "standardise") else 1
    check_gradients(lambda x, y=None: CASES[name][0](ops, x, y, dims), arrays[:used])


def test_without_a_dim_the_row_is_the_last_dimension(ops):
    x, target = normal(4, 5), np.array([[0], [4], [2], [2]])
    want = -np.take_along_axis(scipy.special.log_softmax(x, 1), target, 1)[:, 0]
    assert_close(ops.cross_entropy(double(x), pyops.tensor(target)), want)
    check_gradients(lambda x: ops.cross_entropy(x, pyops.tensor(target)), [x])


def test_masked_elements_get_no_weight_and_no_nan(ops):
    x, position = normal(2, 4, 4), pyops.arange(4).view(4, 1)
    want = scipy.special.softmax(np.where(np.tri(4, dtype=bool), x, -np.inf), -1)
    assert_close(ops.causal_softmax(double(x), position), want)
    check_gradients(lambda x: ops.causal_softmax(x, position), [x])


def test_a_reduction_with_a_tuple_state_and_no_gradient(ops):
    only, at = ops.peak(pyops.tensor([[1, 7], [3, 2]], dtype=pyops.int32), 0)
    assert (only.tolist(), at.tolist(), at.dtype) == ([[0, 7], [3, 0]], [1, 0], pyops.int64)
    check_gradients(lambda x: ops.peak(x, 1).only.square(), [normal(2, 3)])


def test_complex_rows(ops):
    z = normal(2, 3) + 1j * normal(2, 3, seed=1)
    want = z * z.sum(1, keepdims=True).conj() + np.abs(z).mean(1, keepdims=True)
    assert_close(ops.rotate(pyops.tensor(z)), want)
    check_gradients(ops.rotate, [z])


@pytest.mark.parametrize("dtype", [pyops.float16, pyops.float32, pyops.float64])
def test_a_row_of_literals_has_the_dtype_of_the_inputs(ops, dtype):
    results = ops.masked_mean(pyops.tensor([1, 2, -3, -4], dtype=dtype))
    assert [result.dtype for result in results] == [dtype] * 3
    assert [result.item() for result in results[:2]] == [1.5, 0.5]


def test_integer_rows(ops):
    assert ops.share(pyops.tensor([[1, 3], [2, 1]])).tolist() == [[25, 75], [66, 33]]
    with pytest.raises(ZeroDivisionError):
        ops.share(pyops.tensor([[1, 3], [1, -1]]))


def test_a_derivative_that_runs_as_python(ops):
    check_gradients(lambda x: ops.centre(x, 0).square(), [normal(3, 2)])


def test_keepdim_and_degenerate_shapes(ops):
    assert ops.standardise(pyops.ones(2, 3), pyops.ones(()), 0, True).spread.shape == (1, 3)
    assert ops.standardise(pyops.ones(()), pyops.ones(()), 0).spread.tolist() == 1
    total, _, spread = ops.standardise(pyops.ones(2, 0), pyops.ones(()), 1)
    assert (total.shape, spread.isnan().tolist()) == ((2, 0), [True, True])
    assert ops.rms_scale(pyops.ones(5, 7, device="meta")).shape == (5, 7)


def test_the_sum_of_a_long_row_does_not_drift(ops):
    result = ops.centre(pyops.full((3_000_001,), 0.1), 0)
    assert result.abs().amax().item() <= 8 * np.spacing(np.float32(0.1))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize(
    ("dim", "weight_shape"), [(2, (33,)), (2, ()), (0, (67, 1, 1)), (2, (5, 33))]
)
def test_the_gradient_of_a_weight_over_many_rows(ops, dim, weight_shape, dtype):
    x, grad = (normal(67, 5, 33, seed=seed).astype(dtype) for seed in range(2))
    weight = pyops.ones(weight_shape, dtype=getattr(pyops, dtype), requires_grad=True)
    wide = x.astype("float64")
    terms = grad * wide / np.sqrt(np.mean(wide**2, dim, keepdims=True) + 1e-6)
    padded = (1,) * (3 - len(weight_shape)) + weight_shape
    axes = tuple(d for d in range(3) if padded[d] == 1)
    want, scale = (part.sum(axes).reshape(weight_shape) for part in (terms, np.abs(terms)))
    found, before = [], pyops.get_num_threads()
    for threads in (1, 3):
        pyops.set_num_threads(threads)
        found += pyops.autograd.grad(
            ops.rms_scale(pyops.tensor(x), weight, dim), weight, pyops.tensor(grad)
        )
    pyops.set_num_threads(before)
    assert found[0].tolist() == found[1].tolist()
    assert (np.abs(found[0].numpy() - want) <= 4 * np.finfo(dtype).eps * scale).all()


@pytest.mark.parametrize("create_graph", [False, True])
def test_an_unused_output_with_an_infinite_slope_adds_no_nan(ops, create_graph):
    x = double([0, 0], requires_grad=True)
    for result, want in [(ops.moments(x).mean, 0.5), (ops.double_and_root(x)[0], 2)]:
        (grad,) = pyops.autograd.grad(result.sum(), x, create_graph=create_graph)
        assert grad.tolist() == [want, want]
