"""Tensor operators generated from YAML, under PyTorch's names."""

import importlib as _importlib
import sys as _sys
from typing import TYPE_CHECKING as _TYPE_CHECKING

from pyops import _aliases, _installation

__version__ = _installation.VERSION

# These are slow to import, and few programs need them.
_ON_DEMAND = ("array_api", "backends", "codegen", "cuda", "distributed", "distributions", "fft",
              "func", "linalg", "nn", "optim", "testing", "utils")  # fmt: skip

_installation.expose_generator()
_aliases.install()


def _start_runtime() -> None:
    """Fills this module. Raises `ImportError` if the build is missing or stale."""
    if "__all__" in globals():
        return
    _installation.require_current_build()
    with _importlib.import_module("pyops.codegen._process").collector_paused():
        api = _importlib.import_module("pyops._api")
        globals().update({name: getattr(api, name) for name in api.__all__})
        publishing = _importlib.import_module("pyops._calls.publishing")
        globals()["__all__"] = publishing.publish_builtin_operators(
            _sys.modules[__name__], api.__all__
        )


if _TYPE_CHECKING:
    from pyops import (
        array_api as array_api,
        backends as backends,
        cuda as cuda,
        distributed as distributed,
        distributions as distributions,
        func as func,
        nn as nn,
        optim as optim,
        testing as testing,
        utils as utils,
    )
    from pyops._api import *  # noqa: F403
    from pyops._generated.functions import *  # noqa: F403
    from pyops.func import vmap as vmap
else:

    def __getattr__(name: str) -> object:
        if name in _ON_DEMAND:
            return _importlib.import_module(f"pyops.{name}")
        if name == "vmap":
            return _importlib.import_module("pyops.func").vmap
        raise AttributeError(f"module 'pyops' has no attribute {name!r}")

    # The command line is what repairs a missing or stale build, so it must not need one.
    if not _installation.is_importing_command():
        _start_runtime()
