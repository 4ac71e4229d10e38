"""Ctrl-C stops a formula's long loop, and pyops stays usable."""

from generator.miniature import python_output, write_pack

OPERATORS = """
- func: settled(Tensor self, int steps) -> Tensor
  dtypes: float64
  max_steps: 10_000_000_000_000
  pointwise: |
    x, n = self, 0
    while n < steps:
        x, n = cos(x), n + 1
    x
- func: mixed(Tensor self, int steps) -> Tensor
  dtypes: float64
  shapes: self[N] -> result[N]
  indexed: |
    result[n] = self[n]
    for _ in steps:
        result[n] = cos(result[(n + 1) % N])
"""
# The timer counts the process's own time, so the signal comes within the kernel on any machine.
PROGRAM = """
import signal, sys, pyops
signal.signal(signal.SIGVTALRM, signal.default_int_handler)
ops = pyops.load_pack(sys.argv[1])
calls = [(ops.settled, 1, 10**12), (ops.settled, 99_999, 10**12), (ops.mixed, (9, 99_999), 10**6)]
for operator, shape, steps in calls:
    for threads in (1, 2):
        pyops.set_num_threads(threads)
        x = pyops.zeros(shape, dtype=pyops.float64)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
        try:
            operator(x, steps)
        except KeyboardInterrupt:
            print(round(operator(x, 40).mean().item(), 5))
"""


def test_a_long_loop_stops(tmp_path):
    write_pack(tmp_path, OPERATORS)
    limit = "import signal; signal.alarm(120)"  # so that a failure is no hang
    printed = python_output(
        "-c", limit + PROGRAM, tmp_path, PYOPS_CACHE_DIR=str(tmp_path / "build")
    )
    assert printed.split() == ["0.73909"] * 6
