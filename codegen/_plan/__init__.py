"""Decides, once, which kernels and gradients each operator needs."""
