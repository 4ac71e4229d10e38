"""An author's own kernels."""

from pathlib import Path

import numpy as np
import pytest
from cpu_twins import gpu

import pyops
from generator.miniature import load
from manual import blocks

FILES = {
    "native_functions.yaml": """
- func: dot(Tensor self, Tensor other, Tensor? bias=None, str how="plain") -> Tensor
  native:
    core: (n),(n),()->()
  dispatch:
    cpu: dot.c
    cuda: dot.cu

- func: marked(Tensor self, float by) -> Tensor
  pointwise: self * by
  dispatch:
    cuda: return self * by + 100

- func: wrong(Tensor self) -> Tensor
  pointwise: self
  dispatch:
    cuda: return self.sum()

- func: same(Tensor self) -> Tensor
  pointwise: self
  dispatch:
    cuda: return self

- func: broken(Tensor self) -> Tensor
  pointwise: self
  dispatch:
    cuda: broken.cu
""",
    "derivatives.yaml": """
- name: dot
  self: grad.unsqueeze(-1) * other
  other: grad.unsqueeze(-1) * self
  bias: grad
""",
    "csrc/dot.c": "PYOPS_KERNEL { *(scalar_t *)result->data = -1; return PYOPS_OK; }\n",
    "csrc/square.cuh": "#pragma once\ntemplate <class T> T square(T x) { return x * x; }\n",
    "csrc/dot.cu": """
#include "square.cuh"
PYOPS_KERNEL {
    const int last = self.ndim - 1;
    scalar_t total = 0;
    for (int64_t i = 0; i < self.sizes[last]; i++)
        total += self.data[self.offset(thread, last) + i * self.strides[last]] *
                 other.data[other.offset(thread, last) + i * other.strides[last]];
    if constexpr (PYOPS_GIVEN(bias)) total += bias[thread];
    if (total < 0) PYOPS_FAIL(PYOPS_INDEX_ERROR, "item {} of {} is negative", thread, result.numel);
    result[thread] = how == "plain" ? total : square(total);
}
""",
    "csrc/broken.cu": "PYOPS_KERNEL {\n    result[thread] = missing;\n}\n",
}


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dispatch")
    (folder / "csrc").mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text)
    return pyops.load_pack(folder)


def test_each_device_runs_its_own_source(ops):
    rows, vector = gpu([[1.0, 3.0], [2.0, 4.0]]).t().requires_grad_(), gpu([10, 1])
    assert ops.dot(rows.cpu(), vector.cpu()).tolist() == [-1, -1]
    result = ops.dot(rows, vector, pyops.tensor(0.5))
    assert result.tolist() == [12.5, 34.5]
    result.sum().backward()
    assert rows.grad.tolist() == [[10, 1], [10, 1]]


def test_a_string_stays_text(ops):
    x = gpu([1.0, 2.0])
    assert ops.dot(x, x, how='"}; */\n#error é').item() == 25


def test_the_shape_rule_is_the_entrys(ops):
    with pytest.raises(RuntimeError, match=r"dot\(\): .* not match the signature"):
        ops.dot(gpu([1.0, 2.0]), gpu([1.0]))


def test_a_kernel_can_fail(ops):
    ops.dot(gpu([[1.0], [-1.0]]), gpu([1.0]))
    with pytest.raises(IndexError, match=r"^item 1 of 2 is negative, in dot\(\) on cuda:0$"):
        pyops.cuda.synchronize()


def test_python_can_replace_a_formula_but_not_its_gradient(ops):
    x = gpu([1.0]).requires_grad_()
    ops.marked(x, 2.0).backward()
    assert x.grad.item() == 2 and ops.marked(x.cpu(), 2.0).item() == 2
    y = x.detach()
    assert ops.marked(y, 2.0).item() == 102 and ops.marked_(y, 3.0).item() == 103


def test_what_python_gives_is_checked(ops):
    x = gpu([1.0, 2.0])
    assert ops.same(x).data_ptr() != x.data_ptr()
    with pytest.raises(
        RuntimeError, match=r"wrong\(\): .* shape \[2\] there, and gave .* \[\] on cuda"
    ):
        ops.wrong(x)


def test_a_compiler_error_points_into_the_authors_file(ops):
    with pytest.raises(RuntimeError, match=r"csrc/broken.cu\(2\): error: .*missing"):
        ops.broken(gpu([1.0]))


def test_a_kernel_can_be_launched_by_hand():
    source = """PYOPS_KERNEL {
        x[thread] = (scalar_t)(thread * step + shifts[1] + (flag ? top >> 63 : 0));
    }"""
    kernel, x = pyops.cuda.Kernel(source, block=2), pyops.zeros(6, device="cuda")
    kernel(5, x=x, step=0.5, shifts=(0, -3), flag=True, top=2**64 - 1)
    assert x.tolist() == [*(np.arange(5) / 2 - 2), 0]
    with pytest.raises(RuntimeError, match="tensors on one GPU, and got cpu"):
        kernel(1, x=x.cpu())


EXAMPLE = Path(__file__).parents[2] / "examples" / "layer_ops"


def test_the_example_pack_runs_on_a_gpu(simulation):
    for operator in pyops.testing.list_operators(EXAMPLE):
        dtype = pyops.float32 if simulation else None
        report = pyops.testing.check_operator(operator, device="cuda", dtype=dtype)
        assert "on cuda as on the CPU" in report


def test_simulated_kernels_of_one_name_do_not_share_memory(driver):
    x = pyops.zeros(1, device="cuda")
    helper = "template <class T> T &held() { __shared__ T value; return value; }"
    for body in ("held<int>() = 7;", "x[0] = held<int>();"):
        pyops.cuda.Kernel(f"{helper} PYOPS_KERNEL {{ {body} }}")(1, x=x)
    assert x.item() != 7


def test_the_kernel_in_the_manual(tmp_path):
    operators = """
    - func: dot(Tensor self, Tensor other) -> Tensor
      native:
        core: (n),(n)->()
      dispatch:
        cpu: dot.c
        cuda: dot.cu
    """
    derivatives = "- name: dot\n  self: non_differentiable\n  other: non_differentiable\n"
    sources = {"dot.c": FILES["csrc/dot.c"], "dot.cu": blocks("cpp", "docs/cuda.md")[0]}
    dot = load(tmp_path, operators, derivatives, sources).dot
    assert dot(gpu([[1.0, 2.0], [3.0, 4.0]]), gpu([10.0, 1.0])).tolist() == [12, 34]
