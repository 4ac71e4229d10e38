"""What a kernel can do is fused. The rest runs in its own library, with the same answer."""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.special

import pyops
from generator.miniature import assert_close, double, load, normal, run_python
from pyops.nn import functional


def kernels(function, *arguments):
    """The kind of each."""
    lines = pyops.fuse(function).explain(*arguments).splitlines()
    return [line.partition(":")[0].strip() for line in lines if line.startswith(" ")]


def assert_unchanged(function, strict=False):
    outcomes = []
    for each in (pyops.fuse(function, strict=strict), function):
        x, row = (double(normal(*s, seed=len(s)), requires_grad=True) for s in ((4, 6), (6,)))
        result = each(x, row)
        total = (result * result).sum() + x.sum() + row.sum()
        outcomes.append([result, *pyops.autograd.grad(total, (x, row))])
    for got, want in zip(*outcomes, strict=True):
        assert (type(got), got.stride()) == (type(want), want.stride()) or got is not outcomes[0][0]
        assert_close(got, want.detach().numpy())


def pasted(x, row):
    result = pyops.zeros_like(x)
    inner = result[1:-1]
    result[1:-1, 1:] = x[2:, :-1] * row[1:]
    result[1:-1] += 2
    return inner * result[2:]


PLACES = pyops.tensor([3, 0, 3, -2])
ONE_KERNEL = {
    "slices": lambda x, row: x[1:, ::2] * x[:-1, 1::2] + row[3:],
    "chunks and a join": lambda x, row: pyops.cat(x.chunk(2, 1)[::-1], 1) * row,
    "a stack": lambda x, row: pyops.stack((x * row, x.sin()), 1).sum(0),
    "rolls": lambda x, row: x.roll(1, 0) - x.roll(-2, 1) * row.flip(0),
    "padding": lambda x, row: (
        functional.pad(x * row, (1, 2), "reflect") + functional.pad(x, (3, 0))
    ),
    "a transpose and reshapes": lambda x, row: (x * row).T.reshape(3, 2, 4).mean(1).flatten().exp(),
    "two reductions": lambda x, row: (x - x.mean(0)) / (x * row).exp().sum(1, True),
    "a gather": lambda x, row: (x * row)[PLACES].tanh(),
    "index_add": lambda x, row: (x * row).index_add(0, PLACES.abs(), x.sin()),
    "a mask": lambda x, row: (x * row).tril(1).softmax(-1),
    "a reduced broadcast": lambda x, row: (x[:, None] - x[None] * row).pow(2).sum(-1),
    "a short product": lambda x, row: (x[:, :3] @ x[:3].exp()).tanh() * row,
    "writes": pasted,
}


@pytest.mark.parametrize("name", ONE_KERNEL)
def test_one_kernel(name):
    assert_unchanged(ONE_KERNEL[name], strict=True)
    x, row = (double(normal(*shape), requires_grad=True) for shape in ((4, 6), (6,)))
    assert kernels(ONE_KERNEL[name], x, row) == ["indexed"]


class Doubled(pyops.autograd.Function):
    forward = staticmethod(lambda ctx, x: x.clone())
    backward = staticmethod(lambda ctx, grad: 2 * grad)


def into_a_real_tensor(x, row):
    result = pyops.zeros(4, 6, dtype=x.dtype)
    result[1:] = x[1:] * row
    return result * row + pyops.arange(6)[(row > 0).long()]


def hooked(x, row):
    hidden = x * row
    early = (hidden * 3).sort(1).values
    hidden.register_hook(lambda grad: grad * 5)
    return early + hidden.sin()


CUT = {
    "sort": lambda x, row: (x * row).sort(1).values * 2 + row,
    "__bool__": lambda x, row: x * 2 if (x * row).sum() > 0 else -x,
    "item": lambda x, row: x * (x * row).sum().item(),
    "__getitem__": lambda x, row: (x * row)[x > 0] * 2,
    "apply": lambda x, row: Doubled.apply(x * row + 1).sin(),
    "grad": lambda x, row: pyops.autograd.grad((x * row).sin().sum(), x, create_graph=True)[0] * 2,
    "differentiated": lambda x, row: pyops.func.grad(lambda y: (y * row).sin().sum())(x * 2),
    "setitem": into_a_real_tensor,
}


@pytest.mark.parametrize("name", CUT)
def test_a_cut_changes_no_answer_and_strict_names_it(name):
    assert_unchanged(CUT[name])
    place = r"at test_fused_cuts\.py:\d+ cannot be fused"
    with pytest.raises(RuntimeError, match=rf"fuse\(.*\): `\w*\.?{name}` {place}"):
        assert_unchanged(CUT[name], strict=True)


@pytest.mark.parametrize(
    "function",
    [
        hooked,
        lambda x, row: (x * row).cumsum(1).sin() @ x.T.repeat(1, 5),
        lambda x, row: (x * row).view(6, 4).exp().view(4, 6)[:, 1:] * x.prod(1, True),
        lambda x, row: pyops.vmap(lambda y: y * row)(x + 1) * 2,
        lambda x, row: (x * row).T[1:],
    ],
)
def test_work_between_kernels(function):
    assert_unchanged(function)


def test_a_result_that_another_is_computed_from_is_in_its_graph():
    hidden, result = pyops.fuse(lambda x: (h := x * 2 + 1, h * h))(double([1], requires_grad=True))
    assert pyops.autograd.grad(result, hidden)[0].item() == 6


def test_explain_lists_the_kernels_and_the_cuts():
    def function(x):
        scaled = x * 2 + 1
        return scaled.sort().values.exp() - 1

    first = function.__code__.co_firstlineno
    assert pyops.fuse(function).explain(pyops.ones(3)).splitlines() == [
        f"kernel   mul, add at test_fused_cuts.py:{first + 1}",
        "         pointwise: float32[3] -> float32[3]",
        f"library  sort at test_fused_cuts.py:{first + 2}: it is no formula",
        f"kernel   exp, sub at test_fused_cuts.py:{first + 2}",
        "         pointwise: float32[3] -> float32[3]",
    ]


def test_any_number_of_tensors():
    tensors = [double([k, 1], requires_grad=True) for k in range(50)]
    total = pyops.fuse(lambda *xs: sum(k * x * x for k, x in enumerate(xs)), strict=True)(*tensors)
    total.sum().backward()
    assert total.tolist() == [sum(k**3 for k in range(50)), sum(range(50))]
    assert [x.grad.tolist() for x in tensors] == [[2 * k * k, 2 * k] for k in range(50)]


def test_a_broadcast_that_is_only_reduced_is_never_stored():
    script = """if True:
        import pyops
        x = pyops.rand(12_000, 3, requires_grad=True)
        near = pyops.fuse(lambda x: (-(x[:, None] - x[None]).pow(2).sum(-1)).exp().sum(1))
        near(x).sum().backward()
        print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
    """
    assert int(run_python("-c", script).stdout) * 1024 < 12_000**2 * 4


def test_without_a_compiler_operators_do_the_work(tmp_path):
    script = (
        "import pyops; print(pyops.fuse(lambda x: x[1:] * 7.25 - x[:-1])(pyops.ones(2)).item())"
    )
    run = run_python("-c", script, PATH="", CC="", PYOPS_CACHE_DIR=str(tmp_path))
    assert (run.stdout, run.stderr) == ("6.25\n", "")


def test_an_operator_of_a_pack_is_not_taken_for_its_namesake(tmp_path):
    ops = load(tmp_path, "- func: relu(Tensor self) -> Tensor\n  pointwise: self + 1\n")
    assert pyops.fuse(lambda x: ops.relu(x * -3) * 2)(pyops.ones(1)).item() == -4


def test_a_function_is_not_taken_for_its_namesake():
    x = np.array([0.5, 2])
    for function in (scipy.special.kl_div, scipy.special.huber, np.frompyfunc(max, 2, 1)):
        fused = pyops.fuse(lambda x, function=function: function(x + 1, x) * 2)
        assert fused(x).tolist() == fused.__wrapped__(x).tolist()


def test_a_mistake_raises_what_it_would_without_fusion():
    with pytest.raises(RuntimeError, match=r"^add\(\): .*broadcast"):
        pyops.fuse(lambda x, y: x + y)(pyops.ones(2), pyops.ones(3))
    with pytest.raises(IndexError, match="dimension 4"):
        pyops.fuse(lambda x: x.sum(4))(pyops.ones(2))
    with pytest.raises(IndexError, match="index 5 is out of bounds for axis 0 with size 2"):
        pyops.fuse(lambda x, i: (x * 2)[i] + 1)(np.ones(2), np.array([0, 5]))
    with pytest.raises(TypeError, match="Cannot cast ufunc 'add' output"):
        pyops.fuse(lambda n: (n * 2).__iadd__(0.5))(np.ones(2, int))


def test_recording_that_is_turned_on_inside():
    x = pyops.ones(1, requires_grad=True)
    with pyops.no_grad():
        result = pyops.fuse(pyops.enable_grad(lambda x: x * 2 + 1))(x)
    assert pyops.autograd.grad(result, x)[0].item() == 2


@pytest.mark.parametrize("make", [np.ones, pyops.ones])
def test_a_tensor_that_is_stored_is_a_real_one(make):
    class State:
        pass

    def step(x, state, history):
        nonlocal latest
        state.mean = latest = x * 0.5 + 1
        history.append(x - 3)
        history.append({"pair": (x * 4, x)})

    state, history, latest = State(), [], None
    pyops.fuse(step)(make(1), state, history)
    assert {type(each) for each in (state.mean, latest, history[0])} == {type(make(1))}
    assert [state.mean.item(), history[0].item()] == [1.5, -2]
    assert (history[1]["pair"][0] + history[1]["pair"][1]).item() == 5


@pytest.mark.parametrize("size", [3, 100_000])
def test_a_write_that_is_not_counted_is_noticed(size):
    array, weight = np.ones(size), pyops.ones(size)
    for function, argument in [
        (lambda x: (x * 2, array.fill(3))[0], array),
        (lambda x: (x * weight, weight.data.mul_(2))[0], pyops.ones(size)),
        (lambda x: (x * 2, weight.numpy().fill(5))[0], weight),
        (lambda x: (x * weight, setattr(weight, "data", weight * 7))[0], pyops.ones(size)),
    ]:
        with pytest.raises(RuntimeError, match="it changes a tensor that a kernel has yet"):
            pyops.fuse(function)(argument)


@pytest.mark.parametrize("step", [1, 3, -2])
@pytest.mark.parametrize("wrap", [np.asarray, pyops.from_numpy])
@pytest.mark.parametrize("dtype", ["f2", "f8"])
def test_a_write_to_one_element_of_a_large_argument_is_noticed(wrap, step, dtype):
    table = np.ones((300, 301), dtype)
    part = table[1:, ::step]

    @pyops.fuse
    def doubled(x, row):
        result = x * 2
        table[row, 6] += 1
        return result

    assert (np.asarray(doubled(wrap(part), 0)) == 2).all()  # that row is not in the argument
    for _ in range(5):
        with pytest.raises(RuntimeError, match="it changes a tensor that a kernel has yet"):
            doubled(wrap(part), 7)


def test_a_subclass_with_its_own_operators_that_is_not_an_argument():
    class Saturating(pyops.Tensor):
        def __rmul__(self, other):
            return pyops.mul(other, self).clamp(max=1)

    gain = Saturating(pyops.ones(2))
    assert pyops.fuse(lambda x: (x + 2) * gain)(pyops.ones(2)).tolist() == [1, 1]


def test_a_0_dim_integer_is_not_wrapped():
    shifted, x = pyops.fuse(lambda x, shift: x + shift), pyops.ones(2, dtype=pyops.uint8)
    plus_total = pyops.fuse(lambda x: x + x.sum())
    assert shifted(x, pyops.tensor(200)).tolist() == [201, 201]
    assert pyops.fuse(lambda x, top: x < top)(x, pyops.tensor(256)).tolist() == [True, True]
    for call in (lambda: shifted(x, pyops.tensor(-1)), lambda: plus_total(x * 200)):
        with pytest.raises(OverflowError, match="uint8"):
            call()
    assert plus_total(x * 100).tolist() == [44, 44]


def test_assigning_an_attribute_and_reducing_no_axis():
    x = pyops.ones(1)
    assert pyops.fuse(lambda x: (x + 1, setattr(x, "data", x * 3)))(x)[0].item() == 2
    assert x.item() == 3
    assert pyops.fuse(lambda x: (x + 1).sum(axis=()))(np.ones(2)).tolist() == [2, 2]


def test_a_profiler_that_keeps_frames_stores_no_tensor():
    frames = []

    def sampled(x):
        doubled = x + x
        frames.append(sys._getframe())
        return doubled

    assert pyops.fuse(sampled)(pyops.ones(2)).tolist() == [2, 2]


def test_looking_for_kept_frames_leaves_other_threads_tuples_alone():
    """Python cannot finish a tuple while anything else refers to it."""
    frames, stop = [], threading.Event()

    @pyops.fuse
    def sampled(x):
        frames.append(sys._getframe())
        return x + 1

    def build_tuples():
        while not stop.is_set():
            tuple(time.sleep(0) for _ in range(3))

    interval = sys.getswitchinterval()
    with ThreadPoolExecutor(1) as pool:
        building = pool.submit(build_tuples)
        try:
            sys.setswitchinterval(1e-5)
            results = [sampled(pyops.ones(3)).tolist() for _ in range(10)]
        finally:
            sys.setswitchinterval(interval)
            stop.set()
        building.result()
    assert results == [[2, 2, 2]] * 10
