"""`pyops test` outlives an operator that crashes or hangs, and says where it did."""

import re

import pytest

from generator.miniature import ROOT, run_python, write_pack

OPERATORS = """
- func: needs_elements(Tensor self) -> Tensor
  dtypes: int8
  native:
    source: needs_elements.c
    core: (n)->()
- func: spins(Tensor self) -> Tensor
  dtypes: int8
  native:
    source: spins.c
    core: ()->()
- func: counts_down(Tensor self, int steps=3) -> Tensor
  composite: |
    while steps:
        steps -= 1
    return self
"""
SOURCES = {
    "needs_elements.c": """
    PYOPS_KERNEL {
        if (!self->numel) __builtin_trap();
        *(scalar_t *)result->data = 0;
        return PYOPS_OK;
    }
    """,
    "spins.c": "PYOPS_KERNEL { for (volatile int on = 1; on;) {} return PYOPS_OK; }",
}


@pytest.fixture(scope="module")
def run_test(tmp_path_factory):
    folder = write_pack(tmp_path_factory.mktemp("isolation") / "pack", OPERATORS, None, SOURCES)
    environment = {"PYTHONPATH": str(ROOT), "PYOPS_CACHE_DIR": str(folder.parent / "cache")}
    return lambda *names, timeout="": run_python(
        "-m", "pyops", "test", *names, cwd=folder, PYOPS_TEST_TIMEOUT=timeout, **environment
    )


def test_a_crash_names_the_check_and_the_input(run_test):
    done = run_test("needs_elements")
    assert done.returncode == 1
    assert re.search(
        r"memory +FAILED .*crashed.*\n +last input: self=<empty, of shape", done.stdout
    )


def test_an_endless_loop_in_c_or_python_fails_at_the_deadline(run_test):
    done = run_test("spins", "counts_down", timeout="2")
    inputs = re.findall(r"inputs +FAILED .*within 2 s.*\n +last input: (.*)", done.stdout)
    assert (done.returncode, len(inputs)) == (1, 2)
    assert "steps=-1" in inputs[1]


def test_a_deadline_that_is_no_number_is_refused(run_test):
    done = run_test("spins", timeout="soon")
    assert done.returncode == 1
    assert "PYOPS_TEST_TIMEOUT must be a whole number of seconds, not 'soon'" in done.stderr
