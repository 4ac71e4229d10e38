"""Helpers for models."""

from pyops.utils import checkpoint

__all__ = ["checkpoint"]
