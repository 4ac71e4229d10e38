"""Compiles what was generated, in parallel and only where it changed."""
