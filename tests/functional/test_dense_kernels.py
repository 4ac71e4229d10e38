"""Products, convolution, pooling and attention at sizes that cross every block's edge. The
elements are small integers, so that the sums are exact in any order."""

import itertools

import numpy as np
import pytest
import scipy.special

import pyops
import pyops.nn.functional as F

DTYPES = [np.float32, np.float64]


@pytest.fixture(params=[1, 3])
def threads(request):
    before = pyops.get_num_threads()
    pyops.set_num_threads(request.param)
    yield
    pyops.set_num_threads(before)


def whole_numbers(rng, shape, dtype):
    return rng.integers(-3, 4, shape).astype(dtype)


def laid_out(rng, array):
    """The same elements, in a random order of dimensions, and at times strided or reversed."""
    order = rng.permutation(array.ndim) if rng.random() < 0.6 else np.arange(array.ndim)
    step = rng.choice([1, 1, 1, 2, -1])
    stored = array.transpose(order)
    holder = np.zeros((*stored.shape[:-1], stored.shape[-1] * abs(step)), array.dtype)[..., ::step]
    holder[...] = stored
    return pyops.from_numpy(holder.transpose(np.argsort(order)))


@pytest.mark.parametrize("dtype", [*DTYPES, np.int64])
def test_products(dtype, threads):
    rng = np.random.default_rng(0)
    sizes = [0, 1, 1, 2, 5, 6, 7, 11, 16, 17, 49, 64, 65, 130, 257, 600]
    shapes = [rng.choice(sizes, 3) for _ in range(250)]
    for n, k, m in [*shapes, (1, 9000, 3), (2, 300, 3000), (1600, 40, 70), (3000, 300, 1)]:
        a, w, bias = (whole_numbers(rng, shape, dtype) for shape in ((n, k), (m, k), (m,)))
        want = (a.astype(float) @ w.T).astype(dtype)
        left, right = laid_out(rng, a), laid_out(rng, w)
        np.testing.assert_array_equal((left @ right.T).numpy(), want, str((n, k, m)))
        got = F.linear(left, right, laid_out(rng, bias))
        np.testing.assert_array_equal(got.numpy(), want + bias, str((n, k, m)))


def taps_of(kernel, size, stride, dilation):
    """Each tap, and the elements of the padded input that it reads."""
    for tap in itertools.product(*map(range, kernel)):
        steps = zip(tap, size, stride, dilation, strict=True)
        yield tap, (..., *(slice(t * d, t * d + (n - 1) * s + 1, s) for t, n, s, d in steps))


def convolution_and_gradients(x, w, grad, stride, padding, dilation, groups):
    x = np.pad(x, [(0, 0), (0, 0), *((p, p) for p in padding)])
    x, grad = (a.reshape(len(a), groups, -1, *a.shape[2:]).astype(float) for a in (x, grad))
    w = w.reshape(groups, -1, *w.shape[1:]).astype(float)
    y, dx, dw = np.zeros_like(grad), np.zeros_like(x), np.zeros_like(w)
    rows = grad.reshape(*grad.shape[:3], -1)
    for tap, window in taps_of(w.shape[3:], grad.shape[3:], stride, dilation):
        read = x[window].reshape(*x.shape[:3], -1)
        y += (w[..., *tap] @ read).reshape(y.shape)
        dx[window] += (w[..., *tap].mT @ rows).reshape(x[window].shape)
        dw[..., *tap] = (rows @ read.mT).sum(0)
    dx = dx[..., *(slice(p, n - p) for p, n in zip(padding, x.shape[3:], strict=True))]
    return *(a.reshape(len(a), -1, *a.shape[3:]) for a in (y, dx)), dw.reshape(-1, *w.shape[2:])


def random_windows(rng, rank):
    kernel, stride, dilation = (rng.choice([1, 1, 2, 3, 4], rank) for _ in range(3))
    padding = rng.integers(0, 4, rank)
    sizes = dilation * (kernel - 1) + rng.integers(1, [90, 24, 8][rank - 1], rank)
    return [tuple(each.tolist()) for each in (sizes, kernel, stride, padding, dilation)]


def convolutions():
    """Images, groups, a group's channels and filters, and the windows."""
    rng = np.random.default_rng(1)
    for _ in range(120):
        counts = rng.choice([1, 2, 5]), rng.choice([1, 1, 3]), *rng.choice([1, 1, 2, 7, 20], 2)
        yield *map(int, counts), *random_windows(rng, rng.integers(1, 4))
    yield 2, 1, 70, 53, (75, 40), (3, 3), (1, 1), (1, 1), (1, 1)  # several boxes and depths
    yield 1, 1, 8, 3, (20_000,), (5,), (2,), (2,), (1,)
    yield 3, 4, 1, 1, (301, 290), (3, 3), (1, 1), (1, 1), (1, 1)  # depthwise, in several boxes
    yield 37, 1, 130, 300, (3, 3), (3, 3), (1, 1), (1, 1), (1, 1)  # bundles of small images
    yield 1, 1, 24, 5, (9, 30, 31), (2, 3, 3), (1, 1, 2), (0, 1, 1), (1, 2, 1)
    yield 2, 1, 2, 3, (9, 9), (3, 3), (1, 1), (40, 1), (40, 1)  # taps far apart
    yield 2, 1, 3, 9, (32, 32), (16, 16), (16, 16), (0, 0), (1, 1)


@pytest.mark.parametrize("dtype", DTYPES)
def test_convolution_its_gradients_and_its_transpose(dtype, threads):
    rng = np.random.default_rng(2)
    for case in convolutions():
        images, groups, channels, filters, sizes, kernel, stride, padding, dilation = case
        x = whole_numbers(rng, (images, groups * channels, *sizes), dtype)
        w = whole_numbers(rng, (groups * filters, channels, *kernel), dtype)
        bias = whole_numbers(rng, (len(w), *[1] * len(sizes)), dtype)
        leaves = [laid_out(rng, a).requires_grad_() for a in (x, w, bias.ravel())]
        y = getattr(F, f"conv{len(sizes)}d")(*leaves, stride, padding, dilation, groups)
        room = np.array(sizes) + 2 * np.array(padding) - np.array(dilation) * (np.array(kernel) - 1)
        assert y.shape == (images, len(w), *((room - 1) // stride + 1))
        grad = whole_numbers(rng, y.shape, dtype)
        want, dx, dw = convolution_and_gradients(x, w, grad, stride, padding, dilation, groups)
        got = [y.detach(), *pyops.autograd.grad(y, leaves, laid_out(rng, grad))]
        extra = tuple(((room - 1) % stride).tolist())
        transpose = getattr(F, f"conv_transpose{len(sizes)}d")
        with pyops.no_grad():
            got.append(
                transpose(
                    laid_out(rng, grad), leaves[1], None, stride, padding, extra, groups, dilation
                )
            )
        db = grad.sum((0, *range(2, grad.ndim)))
        for ours, expected in zip(got, (want + bias, dx, dw, db, dx), strict=True):
            np.testing.assert_array_equal(ours.numpy(), expected, str(case))


@pytest.mark.parametrize("channels", [1, 4])
def test_an_infinity_reaches_only_the_taps_that_read_it(channels):
    x = pyops.ones(1, channels, 4, 4)
    x[..., 1, 3] = pyops.inf
    w = pyops.ones(channels, channels, 2, 2, requires_grad=True)
    y = F.conv2d(x, w)
    y.backward(pyops.ones_like(y))
    assert y[0, 0].isinf().nonzero().tolist() == [[0, 2], [1, 2]]
    assert w.grad[0, 0].tolist() == [[9, pyops.inf], [9, pyops.inf]]


def test_results_do_not_depend_on_the_threads():
    pyops.manual_seed(0)
    x, w, q = pyops.randn(5, 40, 30, 30), pyops.randn(50, 40, 3, 3), pyops.randn(1, 700, 40)
    leaves, before, found = [t.requires_grad_() for t in (x, w, q)], pyops.get_num_threads(), []
    try:
        for count in (1, 2, 5):
            pyops.set_num_threads(count)
            y = (
                F.conv2d(x, w),
                F.scaled_dot_product_attention(q, q, q),
                x.view(200, -1).T @ x.view(200, -1),
            )
            found.append([*y, *pyops.autograd.grad(y, leaves, [t.detach() for t in y])])
    finally:
        pyops.set_num_threads(before)
    assert all(map(pyops.equal, found[0] * 2, found[1] + found[2]))


@pytest.mark.parametrize("dtype", [*DTYPES, np.int16])
def test_max_pool_finds_the_first_greatest(dtype, threads):
    rng = np.random.default_rng(3)
    cases = [random_windows(rng, rng.integers(1, 4)) for _ in range(80)]
    for sizes, kernel, stride, padding, dilation in [
        *cases,
        [(400, 301), (3, 3), (2, 2), (1, 1), (1, 1)],
    ]:
        padding = tuple(np.minimum(padding, np.array(kernel) // 2).tolist())
        x = whole_numbers(rng, (2, 3, *sizes), dtype)
        pool = getattr(F, f"max_pool{len(sizes)}d")
        values, places = pool(
            laid_out(rng, x), kernel, stride, padding, dilation, return_indices=True
        )
        margins = [(p, p) for p in padding]
        padded = np.pad(x.astype(float), [(0, 0)] * 2 + margins, constant_values=-np.inf)
        numbers = np.pad(np.arange(x[0, 0].size).reshape(sizes), margins)
        best, winners = np.full(values.shape, -np.inf), np.zeros(values.shape)
        for _, window in taps_of(kernel, values.shape[2:], stride, dilation):
            winners = np.where(padded[window] > best, numbers[window], winners)
            best = np.maximum(best, padded[window])
        np.testing.assert_array_equal(values.numpy(), best)
        np.testing.assert_array_equal(places.numpy(), winners)


def test_max_pool_prefers_nan_and_never_picks_padding():
    x = pyops.tensor([[-pyops.inf, -pyops.inf, 1.0, pyops.nan, 2.0]])
    values, places = F.max_pool1d(x, 3, 2, 1, return_indices=True)
    np.testing.assert_array_equal(values.numpy(), [[-np.inf, np.nan, np.nan]])
    assert places.tolist() == [[0, 3, 3]]


@pytest.mark.parametrize(("queries", "keys"), [(1, 1), (1, 70), (7, 5), (200, 33), (301, 1100)])
@pytest.mark.parametrize("masking", ["none", "causal", "bool", "huge", "learnt"])
def test_attention_and_its_gradients(queries, keys, masking, threads):
    rng = np.random.default_rng(4)
    shapes = (2, queries, 19), (keys, 19), (2, keys, 5), (2, queries, 5)
    q, k, v, grad = (rng.standard_normal(shape) for shape in shapes)
    seen = rng.random((queries, keys)) < 0.7
    seen[0] = False
    added = {
        "none": 0,
        "causal": np.triu(np.full(seen.shape, -np.inf), 1),
        "bool": np.where(seen, 0, -np.inf),
        "huge": np.where(seen, 0, -1e300),
        "learnt": rng.standard_normal(keys),
    }[masking]
    with np.errstate(invalid="ignore"):
        weights = np.nan_to_num(scipy.special.softmax(q @ k.T / 19**0.5 + added, -1))
    pulls = grad @ v.mT
    slopes = weights * (pulls - (weights * pulls).sum(-1, keepdims=True))
    want = [weights @ v, slopes @ k / 19**0.5, (slopes.mT @ q).sum(0) / 19**0.5, weights.mT @ grad]

    leaves = [laid_out(rng, a).requires_grad_() for a in (q, k, v)]
    mask = (
        None
        if masking in ("none", "causal")
        else laid_out(rng, seen if masking == "bool" else added)
    )
    if masking == "learnt":
        leaves.append(mask.requires_grad_())
        want.append(slopes.sum((0, 1)))
    result = F.scaled_dot_product_attention(*leaves[:3], mask, is_causal=masking == "causal")
    got = [result.detach(), *pyops.autograd.grad(result, leaves, laid_out(rng, grad))]
    for ours, expected in zip(got, want, strict=True):
        np.testing.assert_allclose(ours.numpy(), expected, 1e-10, 1e-11)


def memory_taken(work):
    """The allocator keeps what was freed, so what it holds afterwards bounds the peak."""
    pyops.empty_cache()
    before = pyops.memory_allocated()
    work()
    return pyops.memory_allocated() + pyops.memory_cached() - before


@pytest.mark.parametrize("dropout_p", [0.0, 0.25])
def test_attention_does_not_hold_all_scores(dropout_p, threads):
    length = 8192
    x = pyops.randn(length, 4, requires_grad=True)
    attend = F.scaled_dot_product_attention
    taken = memory_taken(lambda: attend(x, x, x, dropout_p=dropout_p).sum().backward())
    assert taken < 4 * length**2 / (2 if dropout_p else 8)


def test_dropout_stores_no_mask():
    x = pyops.ones(1 << 22, requires_grad=True)
    assert memory_taken(lambda: F.dropout(x, 0.5)) < 1.1 * x.nbytes


def test_attention_with_dropout_differentiates_what_it_drew():
    """It is linear in the values, so the result is the gradient's product with them."""
    q, v = pyops.randn(2100, 3).double(), pyops.randn(2100, 2).double().requires_grad_()
    total = F.scaled_dot_product_attention(q, q, v, dropout_p=0.5, is_causal=True).sum()
    total.backward()
    assert total.item() == pytest.approx((v.grad * v).sum().item(), 1e-10)
    assert total.item() != pytest.approx(
        F.scaled_dot_product_attention(q, q, v, is_causal=True).sum().item()
    )


def test_convolution_needs_little_workspace(threads):
    x = pyops.randn(16, 16, 128, 128, requires_grad=True)
    w = pyops.randn(16, 16, 5, 5, requires_grad=True)
    grad = pyops.ones_like(x)
    taken = memory_taken(lambda: pyops.autograd.grad(F.conv2d(x, w, padding=2), (x, w), grad))
    assert taken < 2.5 * x.nbytes  # the result and one gradient; all windows would be 25 more


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "shape", [(16, 64, 3), (33, 301, 517), (128, 515, 40), (37, 290, 1024), (300, 260, 2048)]
)
def test_products_that_are_turned_or_whose_rows_are_pages_apart(shape, dtype):
    rows, columns, depth = shape
    rng = np.random.default_rng(shape)
    x, weight, bias = (
        rng.integers(-9, 9, size).astype(dtype)
        for size in ((rows, depth), (columns, depth), columns)
    )
    linear = pyops.nn.functional.linear
    np.testing.assert_array_equal(linear(x, weight), x @ weight.T)
    np.testing.assert_array_equal(linear(x, weight, bias), x @ weight.T + bias)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: pyops.nn.functional.avg_pool2d(x, 3, 2, 1),
        lambda x: pyops.nn.functional.max_pool2d(x, 3, 2, 1),
        lambda x: pyops.nn.functional.adaptive_avg_pool2d(x, 4),
        lambda x: pyops.nn.functional.interpolate(x, (13, 5), mode="bilinear"),
    ],
)
def test_channels_that_are_last_in_memory_give_the_same(function):
    x = pyops.tensor(np.random.default_rng(0).normal(size=(2, 11, 9, 10)), requires_grad=True)
    results = function(x), function(x.contiguous(memory_format=pyops.channels_last))
    pyops.testing.assert_close(*results)
    pyops.testing.assert_close(*(pyops.autograd.grad(y, x, y.detach()) for y in results))


@pytest.mark.parametrize(
    ("rank", "name", "options", "stays_last"),  # as in PyTorch, whose programs go on to view()
    [
        (1, "interpolate", {"size": 3}, False),
        (1, "interpolate", {"size": 3, "mode": "linear"}, False),
        (1, "avg_pool1d", {"kernel_size": 2}, True),
        (2, "interpolate", {"size": 3}, True),
        (2, "avg_pool2d", {"kernel_size": 2}, True),
        (3, "interpolate", {"size": 3}, True),
        (3, "interpolate", {"size": 3, "mode": "area"}, False),
        (3, "avg_pool3d", {"kernel_size": 2}, False),
        (3, "adaptive_avg_pool3d", {"output_size": 3}, False),
    ],
)
def test_whether_channels_stay_last_in_memory(rank, name, options, stays_last):
    x = pyops.ones(2, *[4] * rank, 5).movedim(-1, 1)
    y = getattr(pyops.nn.functional, name)(x, **options)
    assert (y.movedim(1, -1) if stays_last else y).is_contiguous()
