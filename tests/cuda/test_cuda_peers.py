"""PyTorch's CUDA tensors and CuPy's arrays. These cannot run on the simulated driver."""

from pathlib import Path

import pytest

import pyops

EXAMPLE = Path(__file__).parents[2] / "examples" / "layer_ops"
BUSY = 200_000_000  # cycles for which a stream is held up, so that a missing wait shows


@pytest.fixture(autouse=True)
def real_gpu(simulation):
    if simulation:
        pytest.skip("it needs a real GPU; `make gpu-check` runs it")


def test_pytorch_tensors_on_a_stream_of_their_own():
    import torch

    pyops.lerp(*[torch.zeros(1000, device="cuda")] * 2, 0.25)  # compiling would hide a race
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.zeros(1000, device="cuda")
        torch.cuda._sleep(BUSY)
        x = x.add_(4).requires_grad_()
        y = pyops.lerp(x, torch.zeros_like(x), 0.25)
        y.sum().backward()
        assert y.is_cuda and y.eq(3).all() and x.grad.eq(0.75).all()


def test_a_registered_pack():
    import torch

    ops = pyops.interop.register_torch(pyops.load_pack(EXAMPLE), "on_gpu")
    x = torch.randn(3, 5, dtype=torch.float64, device="cuda", requires_grad=True)
    torch.testing.assert_close(ops.sparsemax(x).cpu(), ops.sparsemax(x.cpu()))
    assert torch.autograd.gradcheck(ops.sparsemax, x)


def test_dlpack_in_both_directions():
    import torch

    theirs = torch.arange(6.0, device="cuda").view(2, 3).t()
    ours = pyops.from_dlpack(theirs).mul_(2)
    assert ours.data_ptr() == theirs.data_ptr()
    assert torch.from_dlpack(ours + 1).tolist() == [[1, 7], [3, 9], [5, 11]]


def test_cupy_arrays():
    cupy = pytest.importorskip("cupy")  # which nothing else needs

    with cupy.cuda.Stream(non_blocking=True):
        x = cupy.arange(6, dtype=cupy.float32)[::-1]
        y = pyops.cumsum(x, 0)
        assert isinstance(y, cupy.ndarray) and y.tolist() == [5, 9, 12, 14, 15, 15]
    assert cupy.asarray(pyops.ones(2, device="cuda") * 3).tolist() == [3, 3]


# Large enough for many blocks on every multiprocessor, where a race would show.
AT_SCALE = """
    (a * b).tanh() + a.exp() * row
    a.t().contiguous()
    a.sum() + a.sum(0).sum(0) + a.mean(1)
    a.amax(0) + a.std(0) + a.argmax(0)
    (1 + a / 100).prod(1)
    a.softmax(0) + a.log_softmax(1)
    a.view(-1).logsumexp(0)
    a.cumsum(0) + a.cumsum(1)
    a.logcumsumexp(1)
    (1 + a / 100).cumprod(1)
    a.sort(dim=1, stable=True).values
    a.view(-1).sort(stable=True).values
    a.topk(7).values + a.median(1, True).values
    a[index] * 2
    a.index_add(0, index, b)
    a.scatter_reduce(0, index[:, None].expand(a.shape), b, "amax")
    a.scatter_reduce(0, index[:, None].expand(a.shape) % 3, 1 + b / 100, "prod")
    a[a > 1]
    F.layer_norm(a, row.shape, row, row) + F.rms_norm(b, row.shape, row, 1e-6)
    F.batch_norm(images, None, None, training=True) + F.group_norm(images, 3)
    F.cross_entropy(a, index % 1031)
    F.embedding(index.view(-1, 1) % 5, a)
    F.conv2d(images, b[:24, :81].reshape(24, 9, 3, 3), padding=1, stride=2)
    F.conv2d(images, b[:9, :25].reshape(9, 1, 5, 5), groups=9)
    F.conv_transpose2d(images, b[:9, :36].reshape(9, 4, 3, 3), stride=2)
    F.max_pool2d(images, 3, 2) + F.avg_pool2d(images, 3, 2)
    F.interpolate(images, scale_factor=1.5, mode="bilinear")
    F.scaled_dot_product_attention(a[None, :, :40], b[None, :, :40], a[None, :, 40:70], is_causal=True)
    F.scaled_dot_product_attention(a[None, :999, :40], b[None, :1031, :40], b[None, :1031], b[:999] > 0)
    a @ b.t()
    lib.cdist(a[:, :9], b[:, :9])
"""  # noqa: E501


@pytest.mark.parametrize("code", [line.strip() for line in AT_SCALE.strip().splitlines()])
def test_large_inputs_and_their_gradients(code):
    import torch

    torch.manual_seed(0)
    shapes = {"a": (4099, 1031), "b": (4099, 1031), "row": (1031,), "images": (33, 9, 97, 101)}
    given = {k: torch.randn(v, dtype=torch.float64, device="cuda") for k, v in shapes.items()}
    index = torch.randint(4099, (4099,), device="cuda")

    def results(lib):
        leaves = {name: lib.from_dlpack(value).requires_grad_() for name, value in given.items()}
        names = {"lib": lib, "F": lib.nn.functional, "index": lib.from_dlpack(index), **leaves}
        result = eval(code, names)
        grads = lib.autograd.grad(result.sin().sum(), list(leaves.values()), allow_unused=True)
        return [torch.from_dlpack(each.detach()) for each in (result, *grads) if each is not None]

    torch.testing.assert_close(results(pyops), results(torch), rtol=1e-7, atol=1e-7)
