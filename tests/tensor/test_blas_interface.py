"""SciPy's BLAS: the width of its integers, and its threads."""

import pytest

from generator.miniature import python_output

PROGRAM = """
import ctypes, sys, pyops
from scipy.linalg import cython_blas

new = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
signature = f"void ({sys.argv[1]} *, double *, double *, {sys.argv[1]} *)".encode()
cython_blas.__pyx_capi__["dscal"] = new(("PyCapsule_New", ctypes.pythonapi))(1, signature, None)
for _ in range(2):
    try:
        print(pyops.linalg.inv(pyops.full((1, 1), 4.0)).item())
    except RuntimeError as error:
        print("ILP64" in str(error))
"""


@pytest.mark.parametrize(("integer", "outcome"), [("int", "0.25"), ("int64_t", "True")])
def test_the_width_of_its_integers_is_checked(integer, outcome):
    assert python_output("-c", PROGRAM, integer).split() == [outcome] * 2


THREADS = """
import numpy, pyops, threadpoolctl

def counts():
    return {each["filepath"]: each["num_threads"] for each in threadpoolctl.threadpool_info()}

threadpoolctl.threadpool_limits(3)
numpys = counts()
pyops.set_num_threads(5)
pyops.linalg.inv(pyops.eye(2).expand(4000, 2, 2))
print(*(count for path, count in counts().items() if path not in numpys))
pyops.set_num_threads(1)
print(*(count for path, count in counts().items() if path not in numpys))
print(*(counts()[path] for path in numpys))
"""


def test_the_thread_count_reaches_the_blas_of_scipy_and_no_other():
    assert python_output("-c", THREADS).split() == ["5", "1", "3"]
