"""The generator: YAML to model, to typed expressions, to C and Python.

It never imports the runtime, and uses relative imports only, so that `setup.py` can run it before
anything is built.
"""

import importlib
from typing import TYPE_CHECKING

__all__ = ["SchemaError", "parse_schema"]

if TYPE_CHECKING:
    from ._front.schema import SchemaError, parse_schema
else:

    def __getattr__(name: str) -> object:
        """`import pyops` imports this package for `_process`, and must not pay for the rest."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module("._front.schema", __name__), name)
