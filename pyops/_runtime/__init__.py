"""The C runtime as Python reaches it, and what the process may use of the machine."""
