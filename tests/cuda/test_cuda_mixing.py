"""Programs whose tensors are on several devices."""

import copy
import math
import pickle

import numpy as np
import pytest
from cpu_twins import assert_on_gpu, gpu

import pyops
from pyops import distributions


def test_a_distribution_is_not_drawn_to_a_scalars_device():
    normal = distributions.Normal(gpu([1.0, 2.0]), pyops.tensor(3.0))
    assert_on_gpu(normal.mean, [1, 2])
    assert normal.sample().is_cuda


def test_a_distribution_refuses_two_devices():
    with pytest.raises(RuntimeError, match="cpu and cuda:0"):
        distributions.Normal(gpu([1.0, 2.0]), pyops.ones(2))


def test_a_distribution_meets_scalars():
    chances = distributions.Categorical(gpu([[0.25, 0.75]]))
    assert_on_gpu(chances.log_prob(pyops.tensor(1)), [math.log(0.75)])
    sloped, flat = distributions.Beta(gpu([2.0]), 1.0), distributions.Beta(1.0, 1.0)
    assert_on_gpu(distributions.kl_divergence(sloped, flat), [math.log(2) - 0.5])
    assert_on_gpu(distributions.kl_divergence(flat, sloped), [1 - math.log(2)])


def test_a_scalar_does_not_choose_the_device():
    x, two = gpu([1.0, 2.0, 5.0]), pyops.tensor(2.0)
    assert_on_gpu(pyops.normal(two, x * 0), [2, 2, 2])
    assert_on_gpu(pyops.isin(two, x), True)
    assert_on_gpu(pyops.isin(x, two), [False, True, False])
    assert_on_gpu(pyops.bucketize(two + 1, x), 2)
    assert_on_gpu(x.quantile(two / 4), 2)


def test_clipping_spans_devices():
    here, there = pyops.zeros(1), gpu([0.0])
    here.grad, there.grad = pyops.tensor([3.0]), gpu([4.0])
    assert pyops.nn.utils.clip_grad_norm_([there, here], 1).item() == 5
    assert here.grad.item() == pytest.approx(0.6, 1e-5)
    assert_on_gpu(there.grad, [0.8])


@pytest.mark.parametrize(
    "call",
    [
        lambda x: pyops.cat([x, x.cpu()]),
        lambda x: pyops.stack([x.cpu(), x]),
        lambda x: pyops.cat([x, x], out=pyops.zeros(4)),
        lambda x: pyops.matmul(x, x, out=pyops.zeros(())),
    ],
)
def test_an_error_names_both_devices(call):
    with pytest.raises(RuntimeError, match=r"cpu.* cuda:0"):
        call(gpu([1.0, 2.0]))


def test_a_factory_takes_the_device_of_out():
    assert_on_gpu(pyops.ones(2, out=gpu([5.0, 5.0])), [1, 1])
    assert_on_gpu(pyops.arange(2, out=gpu([5, 5])), [0, 1])
    with pytest.raises(RuntimeError, match=r"cuda:0.* cpu"):
        pyops.ones(2, device="cpu", out=gpu([5.0, 5.0]))


def test_a_copied_generator_keeps_its_device():
    generator = pyops.Generator("cuda:0").manual_seed(3)
    for twin in (copy.deepcopy(generator), pickle.loads(pickle.dumps(generator))):
        assert (str(twin.device), twin.initial_seed()) == ("cuda:0", 3)


def test_a_numpy_integer_names_a_gpu():
    assert str(pyops.device(np.int64(1))) == "cuda:1"


def test_a_scalar_may_be_given_dimensions():
    half = pyops.tensor(0.5, requires_grad=True)
    assert_on_gpu(pyops.stack([half, gpu(2.0)]), [0.5, 2])
    assert_on_gpu(product := pyops.kron(gpu([1.0, 2.0]), half), [0.5, 1])
    assert_on_gpu(pyops.nn.functional.prelu(gpu([-2.0, 2.0]), half), [-1, 2])
    assert_on_gpu(gpu([3.0, 4.0]).gather(0, pyops.tensor(1)), 4)
    assert_on_gpu(gpu([3.0, 4.0]).index_add_(0, gpu([1]), pyops.ones(1).cuda()), [3, 5])
    product.sum().backward()
    assert (half.grad.is_cpu, half.grad.item()) == (True, 3)


def test_a_scalar_that_is_written_to_does_not_move():
    with pytest.raises(RuntimeError, match="cpu"):
        pyops.tensor(1.0).scatter_add_(0, gpu(0), gpu(2.0))
    with pytest.raises(RuntimeError, match=r"^cat\(\): .*two devices"):
        pyops.cat([pyops.ones(1), gpu([1.0])])
