"""Operator packs: building them into a cache, and importing them."""

from __future__ import annotations

import os
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyops._packs.c_functions import CLibrary


def load_pack(directory: str | os.PathLike[str]) -> ModuleType:
    """Builds the pack in `directory`, unless it is cached, and returns a module of its operators.

    This runs the pack's code. Loading an edited pack gives a new module, and leaves the old one
    working. Mistakes in the pack raise `RuntimeError`.
    """
    from pyops._packs import cache, importing  # which `import pyops` need not pay for

    folder = Path(directory).expanduser().resolve()
    if not any((folder / f"native_functions{suffix}").is_file() for suffix in (".yaml", ".yml")):
        raise FileNotFoundError(f"load_pack(): {folder} is not a folder with native_functions.yaml")
    return importing.import_cached(cache.entry_for(folder), folder)


def c_library(pack: ModuleType | None = None) -> CLibrary:
    """The plain C functions of the built-in operators, or of a pack's module.

    The result has cffi's `ffi` and `lib`, and the `header` and compiler `flags` for a C program.
    """
    from pyops._packs import c_functions

    return c_functions.library_of(pack)
