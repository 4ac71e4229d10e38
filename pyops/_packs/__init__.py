"""Operator packs: building them into a cache, and importing them."""

from __future__ import annotations

import os
from pathlib import Path
from types import ModuleType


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
