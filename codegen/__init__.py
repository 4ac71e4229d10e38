"""The generator: YAML to model, to typed expressions, to C and Python.

It never imports the runtime, and uses relative imports only, so that `setup.py` can run it before
anything is built.
"""

from ._front.schema import SchemaError, parse_schema

__all__ = ["SchemaError", "parse_schema"]
