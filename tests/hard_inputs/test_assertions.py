"""`assert` in formulas."""

import math

import pytest

import pyops
from generator.miniature import load

PACK = r"""
- func: root(Tensor self) -> Tensor
  dtypes: float32
  pointwise: |
    assert self >= 0, "it is \"negative\" %s {} \\ \u00e9"
    assert self < 100, "it is too large"
    sqrt(self) + 0 * sin(self)
  test:
    domain:
      self: (0, 100)

- func: root_or_zero(Tensor self) -> Tensor
  dtypes: float32
  pointwise: root(self) if self > 0 else 0
  test:
    domain:
      self: (-9, 9)

- func: halve_(Tensor(a!) self, int limit) -> ()
  dtypes: float32
  pointwise: |
    assert limit > 0, "the limit is not positive"
    assert self < limit, "it is too large"
    self = self / 2

- func: entropy(Tensor self) -> Tensor
  dtypes: float32
  rowwise: |
    assert self > 0, "a share is not positive"
    assert abs(sum(self) - 1) < 1e-3, "the shares do not add up"
    -sum(self * log(self))

- func: log_total(Tensor self, int dim) -> Tensor
  dtypes: float32
  reduction: &logs
    identity: 0
    map: |
      assert self > 0, "a factor is not positive"
      log(self)
    combine: a + b
    finish: |
      assert not acc >= 50, "the product is too large"
      acc

- func: running_log(Tensor self, int dim) -> Tensor
  dtypes: float32
  scan: *logs
"""


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    return load(tmp_path_factory.mktemp("assertions"), PACK)


def fails(message, function, *arguments):
    with pytest.raises(RuntimeError, match=message):
        function(*arguments).tolist()  # a GPU raises at the next wait


@pytest.mark.parametrize("length", [1, 19, 100_000])
def test_one_bad_element_raises_with_its_own_message(ops, device, length):
    x = pyops.full((length,), 4.0, device=device)
    assert ops.root(x).eq(2).all()
    for value, message in ((-1, r'it is "negative" %s \{\} \\ é'), (100, "it is too large")):
        x[-1] = value
        fails(message, ops.root, x)


def test_nothing_is_written(ops, device):
    x, out = pyops.tensor([4.0, -1.0], device=device), pyops.zeros(2, device=device)
    fails("negative", lambda: ops.root(x, out=out))
    fails("too large", ops.halve_, x, 3)
    fails("the limit", ops.halve_, x[1:], 0)
    assert (x.tolist(), out.tolist()) == ([4, -1], [0, 0])


def test_a_callee_in_an_untaken_branch_asserts_nothing(ops, device):
    x = pyops.tensor([4.0, -1.0], device=device, requires_grad=True)
    assert ops.root_or_zero(x).tolist() == [2, 0]
    for records in (False, True):
        (slope,) = pyops.autograd.grad(ops.root_or_zero(x).sum(), x, create_graph=records)
        assert slope.tolist() == [0.25, 0]
    fails("too large", ops.root_or_zero, x * 100)


@pytest.mark.parametrize("length", [4, 64])
def test_rows(ops, device, length):
    x = pyops.full((20, length), 1 / length, device=device)
    assert ops.entropy(x).tolist() == pytest.approx([math.log(length)] * 20)
    slope = pyops.func.grad(lambda x: ops.entropy(x).sum())(x)
    assert slope[0].tolist() == pytest.approx([math.log(length) - 1] * length, 1e-5)
    fails("do not add up", ops.entropy, x * 2)
    x[7, 0], x[7, 1] = 0, 2 / length
    fails("not positive", ops.entropy, x)


@pytest.mark.parametrize("name", ["log_total", "running_log"])
def test_reductions_and_scans(ops, device, name):
    function, x = getattr(ops, name), pyops.full((3, 40), math.e, device=device)
    assert function(x, 1).max().item() == pytest.approx(40, 1e-5)
    fails("too large", function, x * x, 1)
    x[2, 39] = -1
    for dim in (0, 1):
        fails("not positive", function, x, dim)


def test_the_checks_of_pyops_test_pass(ops):
    for function in (ops.root, ops.root_or_zero):
        assert "formula" in pyops.testing.check_operator(function)
