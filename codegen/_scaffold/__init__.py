"""The files that `pyops new` starts a pack with."""
