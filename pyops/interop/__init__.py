"""Bridges to other tensor libraries."""
