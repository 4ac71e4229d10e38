"""The plain C functions of docs/c-functions.md, through cffi and from programs without Python."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pyops
from generator.miniature import normal, python_output, write_pack
from manual import assert_prints_what_it_says, blocks
from pyops.codegen._build import c_library

OPERATORS = r"""
- func: gated(Tensor x, Tensor w, str how="plain", float? default=None) -> Tensor
  doc: 'Ends a comment */ and starts /* one, ??/ with "a trigraph" \'
  dtypes: float64
  checks:
  - require: how in ("plain", "tanh") and (default is None or 0.5 < default <= 9)
    message: no such {{gate}}, 100%s
  pointwise: (tanh(x) if how == "tanh" else x) * w * (1 if default is None else default)
- func: length(Tensor x, Tensor w, int[1]? dim=None, bool keepdim=False) -> Tensor
  dtypes: float64
  reduction: {identity: 0, map: x * x * w, combine: a + b, finish: log(1 + acc)}
- func: running(Tensor x, Tensor w, int dim) -> Tensor
  dtypes: float64
  scan: {identity: 0, map: x * w, combine: a + b, finish: sin(acc)}
- func: centred(Tensor x, Tensor w, int dim) -> Tensor
  dtypes: float64
  rowwise: (x - mean(x * x)) * w
- func: smear(Tensor x, Tensor w) -> Tensor
  dtypes: float64
  shapes: x[N], w[N] -> result[N]
  indexed: |
    state = 0.0
    for t in N:
        state = sin(state * w[t] + x[t])
        result[t] = state
- func: refined(Tensor x, Tensor w, int|int[] dim, bool keepdim, int steps) -> (Tensor, Tensor)
  dtypes: float64
  per_row: w
  rowwise: |
    y = x * w
    for step in range(steps):
        y = sin(y) + mean(y)
    y, sum(y)
- func: scaled_rows(Tensor x, Tensor w, int dim) -> Tensor
  dtypes: float64
  per_row: w
  rowwise: (x - mean(x)) * w
- func: both(Tensor x, Tensor w) -> (Tensor root, Tensor product)
  dtypes: float64
  pointwise: sqrt(x), x * w
- func: noisy(Tensor x, Generator? generator=None) -> Tensor
  dtypes: float64
  pointwise: x * rand()
- func: weigh(Tensor x, float[] weights) -> Tensor
  dtypes: float64
  shapes: x[N] -> result
  indexed: result = sum(x[i] * weights[i] for i in N)
- func: nudge_(Tensor(a!) x, Scalar by) -> ()
  dtypes: float64
  pointwise: x = x + by
- func: odd(Tensor x, int n) -> Tensor
  dtypes: float64
  checks:
  - require: n == 1 or bin(n).endswith("1")
    message: n must be odd
  pointwise: x * n
"""
TWICE = "- func: twice(Tensor x) -> Tensor\n  dtypes: float64\n  pointwise: 2 * x"
BUILTIN = pyops.c_library()
ffi, lib, NULL = BUILTIN.ffi, BUILTIN.lib, BUILTIN.ffi.NULL
DTYPES = {
    getattr(lib, f"PYOPS_{dtype.name.upper()}"): dtype for dtype in map(np.dtype, "?bhilBHILefdFD")
}
CODES = {dtype: code for code, dtype in DTYPES.items()}


def smear(x, w):
    result, state = np.empty(np.broadcast_shapes(x.shape, w.shape)), 0
    for t in range(x.shape[-1]):
        state = result[..., t] = np.sin(state * w[..., t] + x[..., t])
    return result


def refined(x, w, dims, keepdim):
    y = x * np.expand_dims(w, dims)
    for _ in range(2):
        y = np.sin(y) + y.mean(dims, keepdims=True)
    return y, y.sum(dims, keepdims=keepdim)


# By operator: its arguments after the two tensors, and the same in NumPy.
KINDS = {
    "gated": ((b"tanh", NULL), lambda x, w: np.tanh(x) * w),
    "length": (([0], 1, False), lambda x, w: np.log(1 + (x * x * w).sum(0))),
    "running": ((0,), lambda x, w: np.sin((x * w).cumsum(0))),
    "centred": ((0,), lambda x, w: (x - (x * x).mean(0)) * w),
    "smear": ((), smear),
}


@pytest.fixture(scope="module")
def kinds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pack") / "kinds"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYOPS_CACHE_DIR", str(folder.parent / "cache"))
        patch.setenv("CFLAGS", f"-Werror {os.environ.get('CFLAGS', '')}")
        module = pyops.load_pack(write_pack(folder, OPERATORS))
        return module, pyops.c_library(module)


def described(array):
    sizes = ffi.new("int64_t[]", array.shape)
    strides = ffi.new("int64_t[]", [stride // array.itemsize for stride in array.strides])
    fields = [ffi.cast("void *", array.ctypes.data), CODES[array.dtype], array.ndim, sizes, strides]
    return ffi.gc(ffi.new("pyops_ndarray *", fields), lambda _: (array, sizes, strides))


def taken(output):
    shape, dtype = tuple(output.sizes[0 : output.ndim]), DTYPES[output.dtype]
    data = ffi.buffer(output.data, int(np.prod(shape)) * dtype.itemsize)[:]
    lib.pyops_free(output)
    return np.frombuffer(data, dtype).reshape(shape)


class Failure(Exception):
    pass


def call(function, *arguments, outputs=1):
    made = [ffi.new("pyops_ndarray *") for _ in range(outputs)]
    given = [described(each) if isinstance(each, np.ndarray) else each for each in arguments]
    if status := function(*given, *made):
        assert not any(output.data or output.owner for output in made)
        raise Failure(status, ffi.string(lib.pyops_last_error()).decode())
    return [taken(output) for output in made]


def differences(loss, *inputs):
    def slope(k, index):
        step = np.zeros(inputs[k].shape)
        step[index] = 1e-5
        up, down = (loss(*inputs[:k], inputs[k] + s, *inputs[k + 1 :]) for s in (step, -step))
        return (up - down) / 2e-5

    return [
        np.reshape([slope(k, index) for index in np.ndindex(each.shape)], each.shape)
        for k, each in enumerate(inputs)
    ]


def assert_all_close(got, want, tolerance=1e-13):
    for each, expected in zip(got, want, strict=True):
        np.testing.assert_allclose(each, expected, tolerance, tolerance, strict=True)


def assert_operator(library, name, tensors, others, reference):
    def results(*tensors):
        found = reference(*tensors)
        return [np.asarray(each) for each in (found if isinstance(found, tuple) else [found])]

    prefix = "pyops" if library is lib else "kinds"
    forward, backward = (getattr(library, f"{prefix}_{part}_{name}") for part in ("op", "grad"))
    want = results(*tensors)
    assert_all_close(call(forward, *tensors, *others, outputs=len(want)), want)
    grads = [np.asarray(normal(*each.shape, seed=5)) for each in want]
    slopes = differences(
        lambda *at: sum((y * grad).sum() for y, grad in zip(results(*at), grads, strict=True)),
        *tensors,
    )
    assert_all_close(call(backward, *tensors, *others, *grads, outputs=len(tensors)), slopes, 1e-7)


LAYOUTS = {
    "alike": (normal(3, 4), abs(normal(3, 4, seed=1))),
    "broadcast": (normal(5, 3, 4), abs(normal(4))),
    "strided": (normal(8, 3).T[::-1, ::2], abs(normal(8))[::2]),
    "empty": (normal(2, 0, 4), abs(normal(4))),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", KINDS)
def test_every_kind_and_its_gradient(kinds, name, layout):
    assert_operator(kinds[1].lib, name, LAYOUTS[layout], *KINDS[name])


def softmax(x):
    return np.exp(x) / np.exp(x).sum(0)


@pytest.mark.parametrize(
    "name, tensors, others, reference",
    [
        ("add", (normal(2, 3), normal(2, 1)), (2.5,), lambda x, y: x + 2.5 * y),
        ("add", (normal(3), normal(3, seed=1)), (1,), np.add),
        ("mul", (normal(7, 3), np.array(1.5)), (), np.multiply),
        ("sum", (normal(2, 3),), (NULL, 0, False, -1), np.sum),
        ("sum", (normal(2, 3, 4),), ([0, -1], 2, False, -1), lambda x: x.sum((0, 2))),
        ("mean", (normal(2, 3),), ([1], 1, True, -1), lambda x: x.mean(1, keepdims=True)),
        ("logsumexp", (normal(2, 3),), ([0], 1, False), lambda x: np.log(np.exp(x).sum(0))),
        ("cumprod", (normal(3, 2),), (0, -1), lambda x: x.cumprod(0)),
        ("softmax", (normal(3, 2),), (0, -1), softmax),
        ("_cross", (normal(2, 3, 1), normal(3, 1)), (), lambda x, y: np.cross(x, y, axis=-2)),
    ],
)
def test_built_in_operators(name, tensors, others, reference):
    assert_operator(lib, name, tensors, others, reference)


@pytest.mark.parametrize("keepdim", [False, True])
@pytest.mark.parametrize("dims, rows", [((2,), (2, 3)), ((0,), (3, 4)), ((0, 2), (3,))])
def test_a_loop_over_rows_along_any_dimensions(kinds, dims, rows, keepdim):
    tensors, others = (normal(2, 3, 4), normal(*rows)), (dims, len(dims), keepdim, 2)
    assert_operator(
        kinds[1].lib, "refined", tensors, others, lambda x, w: refined(x, w, dims, keepdim)
    )


def test_an_argument_with_one_value_a_row(kinds):
    def reference(x, w):
        return (x - x.mean(1, keepdims=True)) * w

    assert_operator(kinds[1].lib, "scaled_rows", (normal(2, 3, 4), normal(4)), (1,), reference)
    with pytest.raises(Failure, match="w has one value a row"):
        call(kinds[1].lib.kinds_op_scaled_rows, normal(2, 3), normal(2, 3), 1)


def test_arguments_choose_among_kernels(kinds):
    x, w, gated = normal(3), normal(3, seed=1), kinds[1].lib.kinds_op_gated
    assert_all_close(call(gated, x, w, b"plain", NULL), [x * w])
    assert_all_close(call(gated, x, w, b"tanh", [3.0]), [np.tanh(x) * w * 3])
    assert_all_close(call(lib.pyops_op_clamp, x, NULL, np.array(0.1)), [np.minimum(x, 0.1)])


def test_an_unused_result_adds_nothing_where_its_slope_is_infinite(kinds):
    x, w = np.array([0.0, 4.0]), np.array([2.0, 3.0])
    slopes = call(kinds[1].lib.kinds_grad_both, x, w, NULL, np.ones(2), outputs=2)
    assert_all_close(slopes, [w, x])


def test_gradients_have_the_dtypes_of_their_inputs():
    x, z = np.float32([[1, 2], [3, 4]]), np.array([1 + 2j, 3j])
    grad = np.full((2, 2), 1 + 1j)
    want = [(grad * z.conj()).real.astype("float32"), (grad * x).sum(0)]
    assert_all_close(call(lib.pyops_grad_mul, x, z, grad, outputs=2), want)
    assert_all_close(call(lib.pyops_grad_mul, np.arange(2), x[0], x[1], NULL), [np.float32([0, 4])])


def test_a_half_that_was_clamped_equals_its_bound():
    half, bound = np.float16([0.1, 0.2]), np.array(0.1)
    got = call(lib.pyops_grad_maximum, half, bound, np.float16([1, 1]), outputs=2)
    assert_all_close(got, [np.float16([0.5, 1]), np.array(0.5)])


def test_lists_numbers_and_updates(kinds):
    library, x = kinds[1].lib, normal(2, 3)
    assert_operator(library, "weigh", (x,), ([1.0, 2.0, 4.0], 3), lambda x: x @ [1, 2, 4])
    whole = np.arange(3)
    assert_all_close(call(lib.pyops_op_add, whole, whole, 2), [3 * whole])
    changed = x.copy()
    assert call(library.kinds_op_nudge_, changed, 0.5, outputs=0) == []
    assert_all_close([changed], [x + 0.5])


def test_a_seed_gives_the_numbers_that_python_draws(kinds):
    module, library, ones = kinds[0], kinds[1].lib, np.ones((2, 50))
    generator = pyops.Generator().manual_seed(2**63 + 7)
    for stream in range(2):
        drawn = module.noisy(pyops.tensor(ones), generator).numpy()
        assert_all_close(call(library.kinds_op_noisy, ones, 2**63 + 7, stream), [drawn], 0)
        assert_all_close(call(library.kinds_grad_noisy, ones, 2**63 + 7, stream, ones), [drawn], 0)


def test_outputs_in_the_callers_memory():
    x, room = normal(3, 2), np.zeros((2, 3), "float32")
    call(lib.pyops_op_softmax, x, 0, -1, room.T, outputs=0)
    assert_all_close([room.T], [softmax(x).astype("float32")])
    grad, other = np.ones((3, 2)), np.zeros((3, 2))
    call(lib.pyops_grad_sub, x, x, 1, grad, other, grad, outputs=0)
    assert_all_close([other, grad], [np.ones((3, 2)), -np.ones((3, 2))])


def test_every_array_is_freed():
    x, before = normal(300, 40), pyops.memory_allocated()
    output = ffi.new("pyops_ndarray *")
    for _ in range(2):  # the second call writes to what the first allocated
        assert lib.pyops_op_softmax(described(x), 0, -1, output) == lib.PYOPS_OK
        assert x.nbytes <= pyops.memory_allocated() - before < 2 * x.nbytes
    lib.pyops_free(output)
    call(lib.pyops_grad_mul, x, x[0], x, outputs=2)
    with pytest.raises(Failure):
        call(lib.pyops_grad_mul, x, x[0], x[0], outputs=2)
    assert pyops.memory_allocated() == before


@pytest.mark.parametrize(
    "field, value, message",
    [
        ("data", NULL, "data of self is NULL"),
        ("data", ffi.cast("void *", 12), "not aligned"),
        ("dtype", 99, "dtype 99"),
        ("dtype", -1, "dtype -1"),
        ("ndim", -1, "-1 dimensions"),
        ("ndim", 65, "at most 64"),
        ("sizes", NULL, "no sizes"),
        ("sizes", ffi.new("int64_t[]", [-2]), "negative size"),
        ("strides", ffi.new("int64_t[]", [2**62]), "too large"),
    ],
)
def test_a_malformed_array(field, value, message):
    array = described(np.ones(2))
    setattr(array, field, value)
    with pytest.raises(Failure, match=rf"exp\(\): .*{message}"):
        call(lib.pyops_op_exp, array)


X = np.ones((2, 3))


@pytest.mark.parametrize(
    "name, arguments, status, message",
    [
        ("pyops_op_exp", (NULL,), "RUNTIME", "self is missing"),
        ("pyops_op_mul", (X, X.T), "SHAPE", "broadcast"),
        ("pyops_op_sum", (X, [2], 1, False, -1), "INDEX", "out of range"),
        ("pyops_op_sum", (X, NULL, 1, False, -1), "RUNTIME", "data of dim is NULL"),
        ("pyops_op_sum", (X, [0], -1, False, -1), "RUNTIME", "negative size"),
        ("pyops_op_sum", (X, NULL, 0, False, 77), "RUNTIME", "not a dtype"),
        ("pyops_op_clamp", (X, NULL, NULL), "RUNTIME", "min"),
        ("pyops_op_polygamma", (-1, X), "RUNTIME", "n"),
        ("pyops_op_floor_divide", (np.arange(2), np.arange(2)), "ZERO_DIVISION", "by zero"),
        ("pyops_grad_exp", (X, X.T), "RUNTIME", r"gradient has shape \[3, 2\]"),
        ("pyops_grad_exp", (X, NULL), "RUNTIME", "was given a gradient"),
        ("pyops_grad_exp", (np.arange(2), np.ones(2)), "RUNTIME", "int64, and so has no"),
        ("pyops_op_round", (np.arange(2), -1), "RUNTIME", "decimals"),
        ("kinds_op_gated", (X, X, b"tanh", [0.5]), "RUNTIME", "no such"),
        ("kinds_op_gated", (X, X, NULL, NULL), "RUNTIME", "how is missing"),
        ("kinds_op_gated", (X, X, b"other", NULL), "RUNTIME", "no such {gate}, 100%s"),
        ("kinds_op_gated", (X, X, b"tanh", [9.5]), "RUNTIME", "no such"),
        ("kinds_op_smear", (X, np.ones(2)), "RUNTIME", "must be 3"),
        ("kinds_op_weigh", (X, [1.0], 1), "INDEX", "weights"),
        ("kinds_op_odd", (X, 2), "NOT_IMPLEMENTED", "only Python can check"),
    ],
)
def test_bad_input_gives_a_status_and_a_message(kinds, name, arguments, status, message):
    with pytest.raises(Failure, match=message) as failure:
        call(getattr(lib if name.startswith("pyops") else kinds[1].lib, name), *arguments)
    assert failure.value.args[0] == getattr(lib, f"PYOPS_{status}_ERROR")


def test_a_check_passes_without_the_part_that_needs_python(kinds):
    assert_all_close(call(kinds[1].lib.kinds_op_odd, X, 1), [X])


def test_a_failure_writes_to_no_output():
    first, second = np.zeros((2, 3)), np.zeros(3)
    with pytest.raises(Failure, match="cannot be stored"):
        call(lib.pyops_grad_mul, X, X, X, first, second, outputs=0)
    assert not first.any()


@pytest.mark.parametrize("language", [["-xc", "-std=c11"], ["-xc++"]])
def test_the_headers_compile_strictly(kinds, language):
    flags = ["-pedantic-errors", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", *language]
    flags += [flag for flag in kinds[1].flags if flag.startswith("-I")]
    source = "#include <pyops.h>\n#include <pyops_kinds.h>\n"
    subprocess.run(["cc", *flags, "-"], input=source, text=True, check=True)
    header = kinds[1].header.read_text()
    assert '/* gated(Tensor x, Tensor w, str how="plain"' in header and "Ends a comment" in header


def test_a_program_without_python(kinds, tmp_path):
    program, source = tmp_path / "kinds", Path(__file__).with_name("kinds.c")
    subprocess.run(["cc", "-Wall", "-Werror", source, "-o", program, *kinds[1].flags], check=True)
    *lines, exponentials, error = subprocess.check_output(program, text=True).splitlines()
    x, w = (np.arange(12).reshape(3, 4) * 7 % 12 - 5) / 8, np.arange(1, 5) / 4
    want = []
    for _, reference in KINDS.values():
        slopes = differences(lambda x, w, f=reference: (f(x, w) ** 2).sum() / 2, x, w)
        want += [each.ravel() for each in (reference(x, w), *slopes)]
    got = [np.array(line.split(), float) for line in (*lines, exponentials)]
    assert_all_close(got, [*want, np.exp(w)], 1e-7)
    assert error == "1 gated(): w is missing"


def test_the_manual(tmp_path):
    assert_prints_what_it_says("docs/c-functions.md")
    (tmp_path / "sums.c").write_text(*blocks("c", "docs/c-functions.md"))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = ["sh", "-ec", *blocks("sh", "docs/c-functions.md")]
    printed = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PATH": path})
    assert printed == b"15 10\n"

    shipped = tmp_path / "shipped"
    shipped.mkdir()
    shutil.copy(BUILTIN.header.with_name("libpyops.so"), shipped)
    program = {"args": tmp_path / "sums", "env": os.environ | {"LD_LIBRARY_PATH": str(shipped)}}
    assert b"there is no kernels-*.so" in subprocess.run(**program, capture_output=True).stderr
    for kernels in BUILTIN.header.parent.glob("kernels-*.so"):
        shutil.copy(kernels, shipped)
    assert subprocess.check_output(**program) == printed


def test_a_pack_that_pyops_build_has_built(tmp_path):
    write_pack(tmp_path, TWICE)
    (tmp_path / "pyproject.toml").write_text('[tool.pyops]\npackage = "mine"\n')
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/__init__.py").write_text("from ._generated import *\n")
    python_output("-m", "pyops", "build", tmp_path)
    program = f"""if True:
        import sys; sys.path.append({str(tmp_path)!r})
        import mine, pyops
        assert "pyops._generated._cffi" not in sys.modules
        library = pyops.c_library(mine)
        value = library.ffi.new("double *", 21)
        x = library.ffi.new("pyops_ndarray *", [value, library.lib.PYOPS_FLOAT64])
        print(library.lib.mine_op_twice(x, x), value[0], library.header.name)
    """
    assert python_output("-c", program, CC="no-compiler") == "0 42.0 pyops_mine.h\n"


def test_a_pack_builds_without_the_headers_of_python(tmp_path, monkeypatch):
    monkeypatch.setattr(c_library, "PYTHON_HEADERS", tmp_path / "nowhere")
    monkeypatch.setenv("PYOPS_CACHE_DIR", str(tmp_path / "cache"))
    folder = write_pack(tmp_path / "1 pack", TWICE)
    library = pyops.c_library(pyops.load_pack(folder))
    assert "int pack_1_pack_op_twice(const pyops_ndarray *x, " in library.header.read_text()
    with pytest.raises(ImportError, match="where Python's headers are installed"):
        _ = library.lib


def test_what_has_no_c_library(tmp_path, monkeypatch):
    with pytest.raises(TypeError, match="the module of a pack"):
        pyops.c_library(np)
    monkeypatch.setenv("PYOPS_CACHE_DIR", str(tmp_path / "cache"))
    write_pack(tmp_path, "- func: same(Tensor x) -> Tensor\n  composite: return x")
    pack = pyops.load_pack(tmp_path)
    assert "_op_same" not in pyops.c_library(pack).header.read_text()
    write_pack(tmp_path, "- func: other(Tensor x) -> Tensor\n  composite: return x")
    with pytest.raises(RuntimeError, match="has changed"):
        pyops.c_library(pack)
