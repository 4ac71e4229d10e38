"""The operators of native_functions.yaml. `pyops build` writes `_generated`."""

from ._generated import *  # noqa: F403
