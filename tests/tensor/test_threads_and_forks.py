"""The thread pool: results that do not depend on it, forks, and callers on several threads."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pyops
from operators.arrays import LAYOUTS, to_array


@pytest.fixture(autouse=True)
def restore_thread_count():
    before = pyops.get_num_threads()
    yield
    pyops.set_num_threads(before)


def results(tensor):
    """The bytes of a spread of results that are large enough to be shared between threads."""
    x = tensor.detach().requires_grad_()
    bias = pyops.ones(x.shape[-1], dtype=x.dtype, requires_grad=True)
    pyops.manual_seed(0)
    outputs = [x.exp(), x.sin() * x, x.half(), pyops.rand(100_003), pyops.randn(100_003)]
    for dim in (None, 0, 1, 2):
        outputs += [x.sum(dim), x.mean(dim), x.round().argmax(dim)]
    outputs += [x.sum((0, 2)), x.amax((0, 1))]
    outputs += pyops.autograd.grad((x * bias).tanh().sum(), (x, bias))
    return [to_array(output).tobytes() for output in outputs]


@pytest.mark.parametrize("shape", [(67, 13, 211), (30011, 2, 3), (2, 1, 100_003)], ids=str)
@pytest.mark.parametrize("layout", ["contiguous", "transposed", "reversed"])
def test_results_do_not_depend_on_the_thread_count(layout, shape):
    tensor = LAYOUTS[layout](np.random.default_rng(0).normal(size=shape), "float32")
    pyops.set_num_threads(1)
    alone = results(tensor)
    for count in (2, 3, 7):
        pyops.set_num_threads(count)
        assert pyops.get_num_threads() == count
        pairs = zip(results(tensor), alone, strict=True)
        assert [i for i, (ours, theirs) in enumerate(pairs) if ours != theirs] == [], count


@pytest.mark.parametrize("count", [0, -1])
def test_thread_count_must_be_positive(count):
    before = pyops.get_num_threads()
    with pytest.raises(RuntimeError):
        pyops.set_num_threads(count)
    assert pyops.get_num_threads() == before


def test_python_threads_compute_and_differentiate_at_once():
    pyops.set_num_threads(3)
    shared = pyops.ones(70_001, dtype=pyops.float64)

    def work(factor):
        x = pyops.full_like(shared, factor, requires_grad=True)
        for _ in range(20):
            (x * x * shared).sum().backward()
        return x.grad.amin().item(), x.grad.amax().item()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [(40 * i, 40 * i) for i in range(8)]


def test_an_error_stays_with_the_thread_that_caused_it():
    def work(divisor):
        outcomes = set()
        for _ in range(20):
            try:
                quotient = pyops.full((70_001,), 6) // pyops.full((70_001,), divisor)
                outcomes.add(quotient.amin().item())
            except ZeroDivisionError:
                outcomes.add("refused")
        return outcomes

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, [0, 2, 0, 3])) == [{"refused"}, {3}, {"refused"}, {2}]


FORKING = """
import os, signal, threading
import pyops

def correct():
    return (pyops.ones(300_000) + 1).sum().item() == 600_000

def keep_the_pool_busy():
    while not done.is_set():
        correct()

pyops.set_num_threads(3)
assert correct()
done = threading.Event()
busy = threading.Thread(target=keep_the_pool_busy)
if {busy}:
    busy.start()
statuses = []
for _ in range(5):
    child = os.fork()
    if child == 0:
        signal.alarm(20)  # a child that hangs ends itself
        os._exit(0 if correct() else 1)
    statuses.append(os.waitpid(child, 0)[1])
done.set()
print(statuses, correct())
"""


@pytest.mark.parametrize("busy", [False, True], ids=["idle pool", "busy pool"])
def test_a_forked_child_can_use_the_pool(busy):
    command = [sys.executable, "-c", FORKING.format(busy=busy)]
    output = subprocess.check_output(command, text=True, timeout=150)
    assert output.strip() == "[0, 0, 0, 0, 0] True"


def test_workers_round_as_their_caller_does():
    """The subprocess keeps the changed mode away from the other tests."""
    script = """
import ctypes, platform, pyops
pyops.set_num_threads(3)
x, library = pyops.ones(1 << 22), ctypes.CDLL("libm.so.6")
upwards = {"x86_64": 0x800, "aarch64": 0x400000}[platform.machine()]
for mode in (0, upwards, 0):
    library.fesetround(mode)
    print({int(((x + 2.0**-30) > 1).sum()) for _ in range(10)})
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()) == (0, ["{0}", "{4194304}", "{0}"]), done.stderr
