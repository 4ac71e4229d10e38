"""The typed expression graph that serves kernels and derivatives alike."""
