"""Imports pyops's modules by other names.

A program may put pyops in `sys.modules` as `torch`. `import torch.linalg` would then run that file
again, and replace `pyops.linalg` with a copy that lacks its operators.

A stored pickle that holds a function or an exception names the module that defined it then.
"""

from __future__ import annotations

import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

_NAMES_IN_PICKLES = {
    "pyops._dlpack": "pyops._exchange._dlpack",
    "pyops._errors": "pyops._runtime._errors",
    "pyops._generator": "pyops._core._generator",
    "pyops._printing": "pyops._core._printing",
    "pyops._promotion": "pyops._core._promotion",
    "pyops._settings": "pyops._core._settings",
    "pyops._size": "pyops._core._size",
    "pyops.func._vmap": "pyops.autograd._vmap",
}


class _Importer:
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if moved := _NAMES_IN_PICKLES.get(name):
            return ModuleSpec(name, self, origin=moved)  # type: ignore[arg-type]
        alias, _, rest = name.partition(".")
        if alias == "pyops" or not rest or sys.modules.get(alias) is not sys.modules.get("pyops"):
            return None
        own = f"pyops.{rest}"
        if own not in sys.modules and importlib.util.find_spec(own) is None:
            return None
        return ModuleSpec(name, self, origin=own)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None and module.__spec__.origin is not None
        sys.modules[module.__name__] = importlib.import_module(module.__spec__.origin)


def install() -> None:
    sys.meta_path.insert(0, _Importer())
