"""What a forked child must not inherit."""

import ast

from generator.miniature import run_python

IN_CHILD = """
import os, signal, threading, pyops
def in_child(function):
    if not (pid := os.fork()):
        signal.alarm(20)
        print(function(), flush=True)
        os._exit(0)
    assert os.waitpid(pid, 0)[1] == 0
"""


def printed(script):
    done = run_python("-c", IN_CHILD + script)
    assert done.returncode == 0, done.stderr
    return list(map(ast.literal_eval, done.stdout.splitlines()))


def test_only_generators_without_a_seed_draw_other_numbers():
    script = """
unseeded, seeded = pyops.Generator(), pyops.Generator().manual_seed(1)
restored = pyops.Generator().set_state(unseeded.get_state())
def draws():
    return [pyops.rand(4, generator=each).tolist() for each in (None, unseeded, seeded, restored)]
in_child(draws), in_child(draws), print(draws())
"""
    by_generator = zip(*printed(script), strict=True)
    assert [len(set(map(tuple, draws))) for draws in by_generator] == [3, 3, 1, 1]


def test_a_child_trains_although_another_thread_was_adding_a_gradient():
    script = """
inside, done = threading.Event(), threading.Event()
class Slow(pyops.Tensor):
    def add_(self, other):
        if threading.current_thread() is thread:
            inside.set(), done.wait()
        return super().add_(other)
weight = pyops.zeros(2, requires_grad=True)
weight.grad = Slow(pyops.zeros(2))
thread = threading.Thread(target=lambda: weight.sum().backward(), daemon=True)
thread.start(), inside.wait()
in_child(lambda: weight.sum().backward() or weight.grad.tolist())
done.set(), thread.join()
"""
    assert printed(script) == [[1, 1]]
