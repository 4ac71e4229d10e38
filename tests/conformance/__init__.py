"""pyops on the samples of PyTorch's OpInfo database. `make conformance` runs it."""
