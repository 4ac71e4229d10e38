"""A SciPy whose BLAS takes 64-bit integers is never called with 32-bit ones."""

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
