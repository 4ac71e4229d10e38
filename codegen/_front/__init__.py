"""Reads and validates a pack's YAML into the frozen model."""
