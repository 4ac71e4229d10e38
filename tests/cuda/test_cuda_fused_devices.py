"""What a fused function knows of devices."""

import pytest
from cpu_twins import assert_on_gpu, gpu

import pyops


def test_a_fused_function_knows_each_tensors_device():
    where = pyops.fuse(lambda a, b: [(t.is_cuda, str(t.device)) for t in (a, b, a * 2, b * 2)])
    assert where(pyops.ones(1), gpu([1.0])) == [(False, "cpu"), (True, "cuda:0")] * 2


def test_a_fused_function_makes_tensors_on_its_device():
    x = gpu([1.0, 2.0])
    assert_on_gpu(pyops.fuse(lambda x: x * x.new_full((2,), 3))(x), [3, 6])
    assert_on_gpu(pyops.fuse(lambda x: x.to(x.device) * pyops.tensor(3).to(x))(x), [3, 6])
    dropped = pyops.fuse(lambda x: pyops.nn.functional.dropout(x) + 1)(x.new_ones(64))
    assert dropped.is_cuda and set(dropped.tolist()) == {1, 3}


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.to("cpu", pyops.float16),
        lambda x: x.sum().to("cpu", pyops.float16),
        lambda x: x.type_as(pyops.ones(1).double()),
        lambda x: pyops.ones_like(x, device="cpu"),
    ],
)
def test_a_fused_function_does_not_ignore_a_transfer(function):
    fused = pyops.fuse(function)
    assert fused(pyops.ones(2)).is_cpu
    got, want = fused(gpu([1.0, 2.0])), function(gpu([1.0, 2.0]))
    assert (got.device, got.dtype, got.tolist()) == (want.device, want.dtype, want.tolist())


def test_a_fused_function_sees_that_a_pytorch_tensor_is_on_a_gpu():
    torch = pytest.importorskip("torch")
    with torch._subclasses.FakeTensorMode():
        x = torch.empty(2, device="cuda:0")
    assert pyops.fuse(lambda x: x.is_cuda)(x) is True


@pytest.mark.parametrize("dtype", [pyops.float16, pyops.bfloat16, pyops.float32])
def test_a_fused_function_rounds_each_step_on_a_gpu(dtype):
    def steps(x, wide):
        return ((x * x + 100) - 100 + x.sum(-1, keepdim=True)) * wide

    x, wide = pyops.tensor([0.5, 2.25, 300.0]).to(dtype), pyops.ones(3, dtype=pyops.float64)
    assert pyops.fuse(steps)(x.cuda(), wide.cuda()).tolist() == steps(x, wide).tolist()


def test_views_joins_and_gathers_are_fused_on_a_gpu():
    def steps(x, index):
        first, second = x[index].chunk(2, -1)
        return pyops.cat((-second, first), -1).roll(1, 0) * x.sum(0)

    x, index = pyops.arange(12.0).view(3, 4), pyops.tensor([2, 0, 2])
    fused = pyops.fuse(steps, strict=True)
    assert_on_gpu(fused(x.cuda(), index.cuda()), steps(x, index).tolist())
