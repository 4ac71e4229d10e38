"""Tensor operators generated from YAML, under PyTorch's names."""

import importlib as _importlib
from typing import TYPE_CHECKING as _TYPE_CHECKING

from pyops import _installation

__version__ = "0.1.0"

_installation.expose_generator()

if _TYPE_CHECKING:
    from pyops._api import *  # noqa: F403
    from pyops._generated.functions import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        # The generator is slow to import, and few programs need it.
        if name == "codegen":
            return _importlib.import_module("pyops.codegen")
        raise AttributeError(f"module 'pyops' has no attribute {name!r}")

    # The command line is what repairs a missing or stale build, so it must not need one.
    if not _installation.is_command_line():
        _installation.require_current_build()
        from pyops._api import *  # noqa: F403
        from pyops._calls import publishing as _publishing

        __all__ = _publishing.publish_builtin_operators()
