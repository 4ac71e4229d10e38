"""Lets a program put pyops in `sys.modules` under another name, such as `torch`.

`import torch.linalg` would otherwise run that file again, and replace `pyops.linalg` with a copy
that lacks its operators.
"""

from __future__ import annotations

import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType


class _Importer:
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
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
