"""Every operator that PyTorch also has, timed in both libraries and in NumPy."""
