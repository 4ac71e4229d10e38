"""Tests of the vector maths in csrc/include/pyops/math, compiled apart from the runtime."""
