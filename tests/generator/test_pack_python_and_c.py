"""Entries whose bodies are Python or C: views, composites and native kernels."""

import inspect

import numpy as np
import pytest

import pyops
from generator import miniature
from generator.miniature import assert_close, double, normal
from operators.finite_differences import check_gradients

OPERATORS = """
- func: reversed_rows(Tensor(a) self) -> Tensor(a)
  view: |
    offset += max(sizes[0] - 1, 0) * strides[0]
    strides[0] = -strides[0]

- func: exchange(Tensor(a) self, int axis0, int axis1) -> Tensor(a)
  composite: return self.transpose(axis0, axis1)

- func: spread(Tensor self, int[1]? dim=None) -> (Tensor low, Tensor high)
  variants: function, out
  dtypes: floating
  composite: |
    text = '''two
    lines'''
    assert sum([1, 2]) == 3 and text == "two\\nlines"
    return amin(self, dim), pyops.amax(self, dim)

- func: total(Tensor[] tensors, *, float[] weights=[1, 2]) -> Tensor
  composite: |
    result = zeros_like(tensors[0])
    for tensor, weight in zip(tensors, weights):
        add_(result, _record(tensor, weight))
    return result

- func: _record(Tensor self, float weight) -> Tensor
  composite: return self * weight

- func: mean_of(float[] values) -> float
  composite: statistics.fmean

- func: clipped_gradient(Tensor self, float limit) -> Tensor
  composite: return self

- func: miniature_twice(Tensor self) -> Tensor
  variants: method, inplace
  composite: return 2 * self

- func: cross(Tensor self, Tensor other) -> Tensor
  module: linalg
  native:
    source: cross.c
    core: (3),(3)->(3)

- func: extremes(Tensor self, Tensor? mask=None) -> (Tensor largest, Tensor place)
  dtypes: int32, float64
  arg_dtypes:
    mask: bool
  result_dtype: self, int64
  native:
    source: extremes.c
    core: (n),(n)->(),()

- func: repeated(Tensor self, int long, Scalar default=1, str mode="plain", bool int64_t=False)
    -> Tensor
  dtypes: float32, complex128
  checks:
    - require: self.ndim == 1
      message: expected a vector
  native:
    source: nested/repeated.c
    shape: (long, *self.shape)
"""

DERIVATIVES = """
- name: reversed_rows
  self: reversed_rows(grad)
- name: clipped_gradient
  surrogate: true
  self: clamp(grad, -limit, limit)
- name: cross
  module: linalg
  self: cross(other, grad)
  other: cross(grad, self)
- name: extremes
  self: where(arange(self.size(-1)) == place.unsqueeze(-1), grads[0].unsqueeze(-1), 0)
- name: repeated
  self: grad * conj(default) * (-1 if int64_t else 1)
"""

SOURCES = {
    "cross.c": """
        PYOPS_KERNEL {
            const scalar_t *a = self->data, *b = other->data;
            scalar_t *c = result->data;
            for (int i = 0; i < 3; i++)
                c[i] = a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
            return PYOPS_OK;
        }
    """,
    "extremes.c": """
        PYOPS_KERNEL {
            const scalar_t *x = self->data;
            const uint8_t *allowed = mask ? mask->data : NULL;
            int64_t best = -1;
            for (int64_t i = 0; i < self->numel; i++)
                if ((!allowed || allowed[i]) && (best < 0 || x[i] > x[best])) best = i;
            if (best < 0) return api->fail(PYOPS_INDEX_ERROR, "none of %d", (int)self->numel);
            *(scalar_t *)largest->data = x[best];
            *(int64_t *)place->data = best;
            return PYOPS_OK;
        }
    """,
    "nested/repeated.c": """
        #include <string.h>
        #include "sign.h"
        PYOPS_KERNEL {
            if (strcmp(mode, "plain")) return api->fail(PYOPS_RUNTIME_ERROR, "no mode %s", mode);
            const scalar_t *x = self->data;
            scalar_t *y = result->data;
            for (int64_t i = 0; i < long_ * self->numel; i++)
                y[i] = (scalar_t)(x[i % self->numel] * default_ * SIGN(int64_t_));
            return PYOPS_OK;
        }
    """,
    "nested/sign.h": "#define SIGN(negative) ((negative) ? -1 : 1)\n",
}


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    yield miniature.load(tmp_path_factory.mktemp("bodies"), OPERATORS, DERIVATIVES, SOURCES)
    del pyops.Tensor.miniature_twice, pyops.Tensor.miniature_twice_


def test_a_view_shares_memory_and_history(ops):
    x = double([[1, 2], [3, 4]])
    ops.reversed_rows(x)[0] = 0
    assert x.tolist() == [[1, 2], [0, 0]]

    def write_through(x):
        y = x * 1
        ops.reversed_rows(y)[0].mul_(x[0])
        return y

    check_gradients(ops.reversed_rows, [normal(3, 2)])
    check_gradients(write_through, [normal(3, 2)])


def test_a_composite_follows_from_its_body(ops):
    x = normal(2, 3)
    assert_close(ops.exchange(double(x), 0, 1), x.T)
    check_gradients(lambda x: ops.exchange(x, 0, 1), [x])
    assert str(inspect.signature(ops.exchange)) == "(input, axis0, axis1)"


def test_a_composite_with_named_outputs(ops):
    x, out = normal(2, 3), (double([]), double([]))
    assert_close(ops.spread(double(x), 1).high, x.max(1))
    assert ops.spread(double(x), 0, out=out).low is out[0]
    assert_close(out[0], x.min(0))
    with pytest.raises(RuntimeError, match=r"spread\(\): not implemented for int64"):
        ops.spread(pyops.arange(3))


def test_every_operator_is_in_scope_by_its_bare_name(ops):
    x, y = normal(2, 3)
    assert_close(ops.total([double(x), double(y)]), x + 2 * y)
    check_gradients(lambda *tensors: ops.total(tensors, weights=(3, 0.5)), [x, y])


def test_a_composite_can_refer_to_a_function(ops):
    assert ops.mean_of([1, 2, 6]) == 3


def test_a_composites_entry_wins_over_its_body(ops):
    x = double([1, 1], requires_grad=True)
    ops.clipped_gradient(x, 2).backward(double([1, 5]))
    assert (x.grad.tolist(), x.is_leaf) == ([1, 2], True)


def test_a_pack_can_ask_for_methods(ops):
    x = double([1])
    assert x.miniature_twice().tolist() == [2]
    assert x.miniature_twice_() is x
    assert (x.tolist(), hasattr(ops, "miniature_twice")) == ([2], False)


def test_a_core_signature_broadcasts_and_threads(ops):
    x, y = normal(3, 200, 1).transpose(1, 2, 0), normal(90, 3)
    assert_close(ops.linalg.cross(pyops.from_numpy(x), double(y)), np.cross(x, y))
    assert ops.linalg.cross(pyops.empty(0, 3), pyops.ones(3)).shape == (0, 3)
    half = ops.linalg.cross(*pyops.tensor([[1, 0, 0], [0, 1, 0]], dtype=pyops.float16))
    assert (half.dtype, half.tolist()) == (pyops.float16, [0, 0, 1])
    check_gradients(ops.linalg.cross, [normal(2, 3), normal(3)])
    with pytest.raises(RuntimeError, match=r"cross\(\).*\[4\].*\(3\),\(3\)->\(3\)"):
        ops.linalg.cross(pyops.ones(3), pyops.ones(4))


def test_a_native_kernel_with_an_optional_input_and_two_outputs(ops):
    x, mask = normal(2, 4), np.array([True, False, False, True])
    largest, place = ops.extremes(double(x))
    assert_close(largest, x.max(1))
    assert place.tolist() == x.argmax(1).tolist()
    assert_close(ops.extremes(double(x), pyops.from_numpy(mask)).largest, x[:, mask].max(1))
    check_gradients(ops.extremes, [x])
    with pytest.raises(IndexError, match=r"extremes\(\): none of 4"):
        ops.extremes(double(x), pyops.zeros(4, dtype=pyops.bool))


def test_a_native_kernel_with_a_shape_and_scalar_arguments(ops):
    x = pyops.tensor([1.0, 2.0])
    assert ops.repeated(x, 2).tolist() == [[1, 2], [1, 2]]
    assert ops.repeated(x, 1, 0.5, int64_t=True).tolist() == [[-0.5, -1]]
    assert ops.repeated(x.to("meta"), 3).shape == (3, 2)
    check_gradients(lambda z: ops.repeated(z, 2, 1 + 2j, int64_t=True), [normal(2) + 1j])
    with pytest.raises(RuntimeError, match=r"repeated\(\): no mode é"):
        ops.repeated(x, 1, mode="é")
    with pytest.raises(RuntimeError, match="repeated"):
        ops.repeated(x, -1)


def test_an_empty_pack_builds(tmp_path):
    ops = miniature.load(tmp_path, "# Nothing yet.\n")
    assert [name for name in vars(ops) if not name.startswith("__")] == []
