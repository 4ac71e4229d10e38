"""Passing tensors to and from other libraries, and showing them as text."""
