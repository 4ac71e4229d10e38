"""Activation checkpointing: less memory, for a second forward pass."""

from pyops.autograd._checkpoint import checkpoint, checkpoint_sequential

__all__ = ["checkpoint", "checkpoint_sequential"]
