"""The parent of every module that `load_pack` makes.

A pickle holds only the name of a function's module. That name has the pack's folder, so importing
it in another process loads the pack there. The form of these names can therefore never change.
"""

from __future__ import annotations

import os
import sys
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from urllib.parse import unquote_to_bytes

from pyops._packs import load_pack

__path__: list[str] = []


class _Importer(Loader):
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        parent, _, child = name.rpartition(".")
        return ModuleSpec(name, self) if parent == __name__ and child.count("@") == 2 else None

    def exec_module(self, module: ModuleType) -> None:
        wanted = module.__name__
        quoted, contents, _ = wanted.rpartition(".")[2].split("@")
        folder = os.fsdecode(unquote_to_bytes(quoted))
        if not os.path.isdir(folder):
            raise ImportError(f"the pack {folder} is not on this machine; copy it, or install it")
        found = load_pack(folder).__name__
        if found.split("@")[1] != contents:
            raise ImportError(f"the pack {folder} is not what it was in the process that loaded it")
        own = {name: each for name, each in sys.modules.copy().items() if name.startswith(found)}
        sys.modules.update({wanted + name.removeprefix(found): each for name, each in own.items()})


sys.meta_path.append(_Importer())
