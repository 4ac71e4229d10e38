"""The per-call entry points of the runtime; see csrc/python/extension.h and _extension.pyi."""

import importlib.util
from importlib.machinery import ExtensionFileLoader

from pyops import _installation

# One shared library holds this module and the cffi one, so that they share one runtime.
_loader = ExtensionFileLoader("_extension", _installation.runtime_library().__file__)
_spec = importlib.util.spec_from_loader("_extension", _loader)
_module = importlib.util.module_from_spec(_spec)
globals().update({name: value for name, value in vars(_module).items() if name[0] != "_"})
