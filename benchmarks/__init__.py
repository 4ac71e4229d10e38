"""Speed against PyTorch and NumPy (`python -m benchmarks`), and of the build (`.build`)."""
