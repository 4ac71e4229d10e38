"""A child that is forked while another thread holds a lock does not keep it."""

import pytest

from generator.miniature import run_python

FORK_WHILE_HELD = """
import os, signal, sys, threading, pyops
from pathlib import Path
from pyops._runtime import _backends, _locks
from pyops._packs import importing
from pyops._profiler import recording
from pyops.codegen._build import files

def fork_while_held(*locks):
    held, done = threading.Event(), threading.Event()
    def hold(first, *rest):
        with first:
            hold(*rest) if rest else (held.set(), done.wait())
    threading.Thread(target=hold, args=locks, daemon=True).start()
    held.wait()
    pid = os.fork()
    signal.alarm(20)  # in place of a hang
    return pid
"""


def run(program, *arguments):
    done = run_python("-W", "ignore", "-c", FORK_WHILE_HELD + program, *arguments)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def test_the_locks_of_threads(tmp_path):
    (tmp_path / "native_functions.yaml").write_text("- func: f() -> int\n  composite: return 7\n")
    program = """
if fork_while_held(_backends.lock, importing._lock, recording._lock) == 0:
    with pyops.profile():
        print(pyops.load_pack(sys.argv[1]).f(), _backends.is_known("cpu"), flush=True)
    os._exit(0)
sys.exit(os.wait()[1])
"""
    assert run(program, tmp_path) == "7 True"


def test_the_thread_that_forks_keeps_what_it_holds():
    program = """
with _locks.Lock():
    pid = os.fork()
print("released", flush=True) if pid == 0 else sys.exit(os.wait()[1])
"""
    assert run(program) == "released"


@pytest.mark.parametrize("ending", ["os._exit(0)", "os.kill(os.getpid(), 9)"])
def test_the_lock_of_a_build_goes_with_the_parent(tmp_path, ending):
    program = f"""
if os.fork():
    sys.exit()
closed, parent_is_alive = os.pipe()
if fork_while_held(files.locked(Path(sys.argv[1]))):
    {ending}
os.close(parent_is_alive)
os.read(closed, 1)
with files.locked(Path(sys.argv[1])):
    print("free")
"""
    assert run(program, tmp_path) == "free"
