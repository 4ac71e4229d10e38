"""What one kernel cannot do is refused by name, and never computed wrongly."""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.special

import pyops
from generator.miniature import load

WEIGHT = pyops.ones(3, 3)

REFUSED = {
    "`matmul` cannot be fused": lambda x, row: x @ x,
    "`cumsum` cannot be fused: it is a scan": lambda x, row: x.cumsum(1),
    "`transpose` cannot be fused: it is a view": lambda x, row: x.transpose(0, 1),
    "`__getitem__` cannot be fused": lambda x, row: x[0],
    "`reshape` cannot be fused": lambda x, row: x.reshape(-1),
    "`item` needs a real tensor": lambda x, row: x * x.sum().item(),
    "a Python condition, unlike `where`, needs": lambda x, row: x if x.sum() > 0 else -x,
    "`add_` cannot be fused: it changes a tensor": lambda x, row: x.add_(1),
    "`mul_` cannot be fused: it changes a tensor": lambda x, row: (x + 1).detach().mul_(2),
    "`exp` cannot be fused: it writes to `out`": lambda x, row: pyops.exp(x, out=x + 1),
    r"`amax` .* along dimensions \[-2\], and `sum`": lambda x, row: (
        x.sum(1, True) + x.amax(0, True)
    ),
    "`mean` .* reduces what is already reduced": lambda x, row: x.sum(1).mean(),
    "`mean` .* pass keepdim=True": lambda x, row: x - x.mean(1),
    "`div` .* mixes reductions": lambda x, row: x.sum(1) / x.sum(1, True),
    r"`sum` .* sizes \[1\], which other tensors broadcast": lambda x, row: x * row.sum(0, True),
    r"one result has shape \[1, 3\]": lambda x, row: (x + row, row * 2),
    "`sub_` cannot be fused: it changes a tensor": lambda x, row: WEIGHT.sub_(x),
    "it changes a tensor that the kernel has yet": lambda x, row: (x * WEIGHT, WEIGHT.mul_(1)),
    "`is_contiguous` has no answer": lambda x, row: x.is_contiguous(),
    "`clamp_` .* under no_grad": lambda x, row: pyops.no_grad(pyops.clamp_)(x * 2, 0),
    "`prod`": lambda x, row: x.prod(1),
    "`spacing` cannot be fused: pyops has no such": lambda x, row: np.spacing(x),
    "NumPy's `sort` cannot": lambda x, row: np.sort(x),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals(message):
    x = pyops.ones(3, 3, requires_grad=True)
    with pytest.raises(RuntimeError, match=rf"(?s)^fuse\(<lambda>\): .*{message}"):
        pyops.fuse(REFUSED[message])(x, pyops.ones(1, 3))


def test_a_reduction_of_a_number_is_not_taken_along_the_others():
    with pytest.raises(RuntimeError, match=r"`sum` .* along dimensions \[\]"):
        pyops.fuse(lambda x: x * pyops.zeros_like(x).sum().sum())(pyops.ones(3))


def test_an_operator_of_a_pack_is_not_taken_for_its_namesake(tmp_path):
    ops = load(tmp_path, "- func: relu(Tensor self) -> Tensor\n  pointwise: self + 1\n")
    with pytest.raises(RuntimeError, match="`relu` cannot be fused: it belongs to a pack"):
        pyops.fuse(lambda x: ops.relu(x))(pyops.ones(2))


def test_a_mistake_raises_what_it_would_without_fusion():
    with pytest.raises(RuntimeError, match=r"^add\(\): .*broadcast"):
        pyops.fuse(lambda x, y: x + y)(pyops.ones(2), pyops.ones(3))
    with pytest.raises(IndexError, match="dimension 4"):
        pyops.fuse(lambda x: x.sum(4))(pyops.ones(2))


def test_recording_that_is_turned_on_inside():
    fused = pyops.fuse(pyops.enable_grad(lambda x: x * 2))
    with pyops.no_grad(), pytest.raises(RuntimeError, match="turns recording on"):
        fused(pyops.ones(1, requires_grad=True))


def test_a_method_that_only_numpy_has():
    with pytest.raises(RuntimeError, match="`argsort` cannot be fused"):
        pyops.fuse(lambda x: x.argsort())(np.ones(2))


def test_a_tensor_that_is_stored_instead_of_returned():
    def step(x, state):
        state["mean"] = state["mean"] * 0.5 + x
        return state["mean"]

    state = {"mean": pyops.zeros(1)}
    with pytest.raises(RuntimeError, match="it stores a tensor"):
        pyops.fuse(step)(pyops.ones(1), state)
    for use in (lambda x: state["mean"] + 1, pyops.fuse(lambda x: x * state["mean"])):
        with pytest.raises(RuntimeError, match="kept from another call"):
            use(pyops.ones(1))


def test_a_cycle_that_holds_a_tracer_is_no_store():
    def cyclic(x):
        cycle = [x]
        cycle.append(cycle)
        return x + 1

    assert pyops.fuse(cyclic)(pyops.ones(1)).item() == 2


def test_a_function_is_not_taken_for_its_namesake():
    for function in (scipy.special.kl_div, scipy.special.huber, np.frompyfunc(max, 2, 1)):
        with pytest.raises(RuntimeError, match="it is a ufunc, but not NumPy's"):
            pyops.fuse(lambda x, function=function: function(x, x))(np.ones(2))

    def mean(x):
        return x.__array_function__(mean, (type(x),), (x,), {})

    with pytest.raises(RuntimeError, match=r"test_fused_refusals\.mean` cannot be fused"):
        pyops.fuse(mean)(np.ones(2))


@pytest.mark.parametrize("size", [3, 100_000])
def test_a_write_that_is_not_counted_is_noticed(size):
    array, weight = np.ones(size), pyops.ones(size)
    for function, argument in [
        (lambda x: (x * 2, array.fill(3))[0], array),
        (lambda x: (x * weight, weight.data.mul_(2))[0], pyops.ones(size)),
        (lambda x: (x * 2, weight.numpy().fill(5))[0], weight),
        (lambda x: (x * weight, setattr(weight, "data", weight * 7))[0], pyops.ones(size)),
    ]:
        with pytest.raises(RuntimeError, match="it changes a tensor that the kernel has yet"):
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
        with pytest.raises(RuntimeError, match="it changes a tensor that the kernel has yet"):
            doubled(wrap(part), 7)


def test_a_subclass_with_its_own_operators_that_is_not_an_argument():
    class Saturating(pyops.Tensor):
        def __rmul__(self, other):
            return pyops.mul(other, self).clamp(max=1)

    gain = Saturating(pyops.ones(2))
    with pytest.raises(RuntimeError, match="a Saturating, which has its own `__rmul__`"):
        pyops.fuse(lambda x: x * gain)(pyops.ones(2))


def test_a_0_dim_integer_is_not_wrapped():
    shifted, x = pyops.fuse(lambda x, shift: x + shift), pyops.ones(2, dtype=pyops.uint8)
    assert shifted(x, pyops.tensor(200)).tolist() == [201, 201]
    assert pyops.fuse(lambda x, top: x < top)(x, pyops.tensor(256)).tolist() == [True, True]
    for call in (lambda: shifted(x, pyops.tensor(-1)), lambda: plus_total(x * 200)):
        with pytest.raises(RuntimeError, match="a 0-dim integer does not fit in uint8"):
            call()
    assert plus_total(x * 100).tolist() == [44, 44]


@pyops.fuse
def plus_total(x):
    return x + x.sum()


def test_assigning_an_attribute_and_reducing_no_axis():
    with pytest.raises(RuntimeError, match="`data` needs a real tensor"):
        pyops.fuse(lambda x: setattr(x, "data", x * 3))(pyops.ones(1))
    with pytest.raises(RuntimeError, match="along no axis"):
        pyops.fuse(lambda x: x.sum(axis=()))(np.ones(2))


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
