"""Matrix products, cross products and distances."""

import itertools
import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from cpu_twins import (
    assert_same,
    check,
    check_error,
    extra_memory,
    normal,
    whole,
    with_gradients,
)

import pyops
from pyops.cuda import _cublas
from pyops.nn import functional as F

HALVES = [pyops.float16, pyops.bfloat16]
BY_CUBLAS = [*HALVES, pyops.float32, pyops.float64, pyops.complex64, pyops.complex128]

# Each takes a matrix of the given shape out of a larger one.
LAYOUTS = [
    lambda x, n, m: x[:n, :m].contiguous(),
    lambda x, n, m: x[1 : n + 1, 1 : m + 1],
    lambda x, n, m: x[:m, 1 : n + 1].t(),
    lambda x, n, m: x[: 2 * n : 2, : 2 * m : 2],
    lambda x, n, m: x[:1, :m].expand(n, m),
    lambda x, n, m: x[:n, :1].expand(n, m),
    lambda x, n, m: x.as_strided((n, m), (1, 1)),
    lambda x, n, m: x.as_strided((n, m), (-10, 1), 50),
]


@pytest.mark.parametrize("dtype", [*BY_CUBLAS, pyops.int8, pyops.uint16, pyops.int64], ids=str)
def test_matmul_in_each_dtype(dtype):
    left, right = whole(2, 5, 7, dtype=dtype, bound=40), whole(2, 3, 7, dtype=dtype, bound=40)
    check(lambda a, b: a @ b.mT, left, right)


@pytest.mark.parametrize("dtype", [pyops.float32, pyops.int64], ids=str)
def test_matmul_in_any_strides(dtype):
    host = whole(10, 10, dtype=dtype)
    device = host.cuda()
    for n, k, m in [(3, 4, 5), (1, 4, 5), (3, 1, 5), (3, 4, 1), (1, 1, 1), (1, 4, 1)]:
        for left, right in itertools.product(LAYOUTS, repeat=2):
            found = left(device, n, k) @ right(device, k, m)
            assert_same(found, left(host, n, k) @ right(host, k, m))


@pytest.mark.parametrize("dtype", [pyops.float32, pyops.int64], ids=str)
@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((2, 3, 4, 5), (5, 2)),
        ((4, 5), (2, 3, 5, 2)),
        ((2, 1, 4, 5), (3, 5, 2)),
        ((6, 1, 2, 3), (1, 7, 3, 2)),
        ((0, 3, 4, 5), (5, 2)),
        ((2, 3, 4, 0), (0, 2)),
        ((2, 3, 0, 5), (5, 2)),
    ],
)
def test_matmul_broadcasts(left, right, dtype):
    check(pyops._matmul, whole(*left, dtype=dtype), whole(*right, dtype=dtype))


@pytest.mark.parametrize("heads", [2, 6])
def test_matmul_of_a_batch_that_steps_unevenly(heads):
    tokens = whole(5, 3, heads, 4)
    check(lambda x: x.transpose(1, 2) @ x.permute(0, 2, 3, 1), tokens)
    check(lambda x: x.transpose(1, 2) @ x[0, 0].t(), tokens)
    check(lambda x: x[::2, :2] @ x[0, 0].t(), tokens)


def test_integer_sums_wrap_and_long_ones_are_shared():
    left, right = (whole(*s, dtype=pyops.int64, bound=2**62) for s in ((3, 300), (300, 2)))
    check(pyops.matmul, left, right)


@pytest.mark.parametrize("dtype", HALVES, ids=str)
def test_half_types_accumulate_in_float32(dtype):
    ones = pyops.ones(4096, dtype=dtype).cuda()
    assert (ones @ ones).item() == 4096


def test_float32_keeps_all_its_digits():
    left = pyops.full((64, 64), 1 + 2**-20)
    assert_same(left.cuda() @ pyops.eye(64).cuda(), left)


def test_transposed_and_repeated_operands_are_not_copied():
    left, right = whole(8, 64, 2).cuda(), whole(2, 64).cuda()
    result_bytes = extra_memory(lambda: pyops.empty(8, 2, 2, device="cuda"))
    assert extra_memory(lambda: pyops._matmul(left.mT, right.t())) == result_bytes


def test_a_batch_takes_one_call(driver):
    for left, right in [((3, 4, 2, 5), (3, 4, 5, 2)), ((3, 4, 2, 5), (5, 2)), ((2, 5), (9, 5, 2))]:
        operands = whole(*left).cuda(), whole(*right).cuda()
        calls, launches = driver.cublas.host_products(), driver.host_launches()
        pyops._matmul(*operands)
        assert (driver.cublas.host_products(), driver.host_launches()) == (calls + 1, launches)
        assert driver.host_queued(0)


@pytest.mark.parametrize("dtype", [pyops.float16, pyops.float32], ids=str)
@pytest.mark.parametrize("columns", [1, 8])
def test_more_matrices_than_a_grid_has_layers(dtype, columns):
    """cuBLAS has had faults beyond 65,535 of them. The second product repeats its left factor."""
    left, right = whole(70_000, 2, 8, dtype=dtype), whole(70_000, 8, columns, dtype=dtype)
    check(lambda a, b: (pyops._matmul(a, b), pyops._matmul(a[0], b)), left, right)


@pytest.mark.xdist_group("gigabytes")
def test_a_leading_dimension_beyond_32_bits():
    """Only the pages that it touches take memory in the simulation."""
    rows = pyops.empty(2**31 + 3, dtype=pyops.float16, device="cuda").as_strided((2, 3), (2**31, 1))
    values = whole(2, 3, dtype=pyops.float16)
    rows.copy_(values)
    assert_same(rows @ rows.t(), values @ values.t())
    del rows
    pyops.cuda.empty_cache()


def test_each_device_and_thread_gets_its_product():
    values = whole(4, 4)
    indices = [index % pyops.cuda.device_count() for index in range(8)]
    operands = [values.to(f"cuda:{index}") for index in indices]
    with ThreadPoolExecutor(4) as pool:
        for operand, found in zip(operands, pool.map(lambda x: x @ x, operands), strict=True):
            assert found.device == operand.device
            assert_same(found, values @ values)


@pytest.mark.parametrize(
    ("times", "status", "kind", "name"),
    [(2, 3, pyops.OutOfMemoryError, "ALLOC_FAILED"), (1, 13, RuntimeError, "EXECUTION_FAILED")],
)
def test_a_failure_of_cublas_is_raised(driver, times, status, kind, name):
    square = whole(2, 2).cuda()
    driver.cublas.host_fail_products(times, status)
    with pytest.raises(kind, match=f"cublasGemmEx reports CUBLAS_STATUS_{name}"):
        square @ square


def test_the_cache_gives_way_to_cublas(driver):
    square = whole(2, 2)
    pyops.empty(2**20, device="cuda")
    reserved = pyops.cuda.memory_reserved()
    driver.cublas.host_fail_products(1, _cublas._ALLOC_FAILED)
    check(pyops.matmul, square, square)
    assert pyops.cuda.memory_reserved() < reserved


def test_the_real_library_has_every_function():
    """In a process of its own, where no stand-in has taken its name. Loading needs no GPU."""
    code = (
        "from pyops.cuda import _cublas\n"
        "print(_cublas._library().cublasGetStatusName(_cublas._ALLOC_FAILED).decode())"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout == "CUBLAS_STATUS_ALLOC_FAILED\n"


def test_a_missing_cublas_is_named(monkeypatch):
    square = whole(2, 2).cuda()
    monkeypatch.setitem(sys.modules, "cuda.pathfinder", None)
    _cublas._library.cache_clear()
    with pytest.raises(RuntimeError, match=r"cuBLAS cannot be loaded.*`cuda` extra"):
        square @ square


@pytest.mark.parametrize("dtype", [pyops.bfloat16, pyops.float32, pyops.int64], ids=str)
def test_linear(dtype):
    for shape, width in [((3, 5), 4), ((5,), 4), ((2, 3, 5), 1), ((0, 5), 4), ((3, 0), 4)]:
        input, weight = whole(*shape, dtype=dtype), whole(width, shape[-1], dtype=dtype, seed=1)
        check(pyops._linear, input, weight, None)
        check(
            lambda x, w, b: pyops._linear(x, w, b[::2]),
            input,
            weight,
            whole(2 * width, dtype=dtype),
        )
    check(lambda x: pyops._linear(x.transpose(0, 1), x[0], None), whole(2, 3, 4, dtype=dtype))


def test_linear_rounds_once():
    """2048 + 1 alone would round to 2048, and so would that plus the bias."""
    input, weight, bias = (pyops.tensor(v).half().cuda() for v in ([[2048, 1]], [[1, 1]], [1]))
    assert F.linear(input, weight, bias).item() == 2050


def test_linear_refuses_what_the_cpu_refuses():
    for input, weight, bias in [
        ((), (2, 1), (2,)),
        ((3,), (2, 4), (2,)),
        ((3,), (3,), (3,)),
        ((3,), (2, 3), (3,)),
        ((3,), (2, 3), (1, 2)),
        ((), (2,), (2,)),
    ]:
        check_error(pyops._linear, whole(*input), whole(*weight), whole(*bias))


def test_gradients_of_products():
    input, weight, bias = normal(2, 3, 4), normal(5, 4), normal(5)
    check(with_gradients(F.linear, 2), input, weight, bias, tolerance=1e-11)
    check(with_gradients(lambda a, b: a @ b.t()), input, weight, tolerance=1e-12)


@pytest.mark.parametrize("dtype", [pyops.float16, pyops.int8, pyops.complex64], ids=str)
def test_cross(dtype):
    a, b = (whole(3, 3, 3, dtype=dtype, bound=20, seed=seed) for seed in (0, 1))
    for dim in range(3):
        check(lambda a, b, dim: pyops.cross(a.transpose(0, 2), b, dim), a, b, dim)


@pytest.mark.parametrize("p", [0, 1, 2, 3, 0.5, math.inf])
def test_cdist_and_its_gradient(p):
    x1, x2 = normal(2, 1, 70, 3), normal(3, 4, 3)
    x2[0, 0] = x1[0, 0, 0]
    check(with_gradients(lambda a, b: pyops._cdist(a, b, p)), x1, x2, tolerance=1e-11)
    x1[1, 0, 2, 1], x2[1, 1, 0] = math.nan, math.inf
    check(pyops._cdist, x1, x2, p, tolerance=1e-13)
    check(pyops._cdist, x1[..., :0], x2[..., :0], p)


def test_cdist_of_long_strided_points():
    check(lambda a, b: pyops._cdist(a.t(), b.t(), 1), whole(150, 3), whole(150, 4))
