"""Interrupts, child processes, and results that repeat from one process to the next."""

import contextlib
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

import pyops
from generator.miniature import run_python, write_pack
from robustness.soak import Network


def trained(threads, steps=3):
    """The bytes of the parameters, after steps that are large enough to be shared among threads."""
    pyops.set_num_threads(threads)
    pyops.manual_seed(0)
    model = Network()
    optimizer = pyops.optim.Adam(model.parameters())
    for _ in range(steps):
        tokens = pyops.randint(50, (48, 70))
        optimizer.zero_grad()
        pyops.nn.functional.cross_entropy(model(tokens).mT, tokens).backward()
        optimizer.step()
    return pyops.nn.utils.parameters_to_vector(model.parameters()).detach()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_child_trains_to_the_same_bits_at_any_thread_count(method):
    before = pyops.get_num_threads()
    want = trained(2).numpy().tobytes()
    pyops.set_num_threads(before)
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert [each.numpy().tobytes() == want for each in pool.map(trained, [1, 2, 5])] == [
            True
        ] * 3


def test_many_threads_share_one_model():
    model, tokens = Network().double().eval(), pyops.randint(50, (8, 30))

    def step(_):
        model(tokens).square().mean().backward()

    step(0)
    want = [96 * each.grad for each in model.parameters()]
    model.zero_grad()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(32) as pool:
            list(pool.map(step, range(96)))
    finally:
        sys.setswitchinterval(interval)
    pyops.testing.assert_close([each.grad for each in model.parameters()], want, rtol=0, atol=1e-12)


INTERRUPTED = """
import os, random, signal, threading
import pyops
from robustness.test_processes import trained

signal.signal(signal.SIGINT, signal.default_int_handler)
want, delays = trained(2, 1), random.Random(0)
for _ in range(30):
    try:
        threading.Timer(delays.uniform(0, 0.05), os.kill, (os.getpid(), signal.SIGINT)).start()
        trained(2, 1000)
    except KeyboardInterrupt:
        print(pyops.is_grad_enabled(), end=" ")
print(trained(2, 1).equal(want))
"""


def test_an_interrupt_stops_training_and_leaves_pyops_usable():
    done = run_python("-c", INTERRUPTED, PYTHONPATH=os.pathsep.join(sys.path))
    assert (done.returncode, done.stdout.split(), done.stderr) == (0, ["True"] * 31, "")


def test_an_interrupt_stops_a_build_and_its_compilers(tmp_path):
    pack, started = tmp_path / "pack", tmp_path / "started"
    write_pack(pack, "- func: twice(Tensor self) -> Tensor\n  pointwise: self + self\n")
    compiler = tmp_path / "slow-cc"
    compiler.write_text(
        f'#!/bin/sh\ncase "$*" in *" -c "*) touch {started}; sleep 600;; esac\nexec cc "$@"\n'
    )
    compiler.chmod(0o755)
    build = subprocess.Popen(
        [sys.executable, "-m", "pyops", "build", pack],
        env=os.environ | {"CC": str(compiler)},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        while not started.exists() and build.poll() is None:
            time.sleep(0.05)
        time.sleep(0.5)  # for the other compilers to start
        os.killpg(build.pid, signal.SIGINT)  # as a terminal does
        assert (build.communicate(timeout=100)[1], build.returncode) == (
            "interrupted\n",
            130,
        )
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(build.pid, signal.SIGKILL)
    assert run_python("-m", "pyops", "build", str(pack)).returncode == 0
    assert pyops.load_pack(pack).twice(pyops.ones(1)).item() == 2
