"""Finds the plain C functions of the built-in library, or of a pack."""

from __future__ import annotations

import importlib.util
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from pyops import _installation
from pyops._packs import cache as pack_cache
from pyops._runtime import _library

_EXTENSION = "_cffi.abi3.so"


def _built_file(path: Path) -> Path:
    if not path.exists():
        raise ImportError(
            f"{path} is missing. Build the pack again where Python's headers are installed, and "
            "list `*.h`, `lib*.so` and `_cffi.abi3.so` in its package-data"
        )
    return path


@cache
def _extension(folder: Path) -> ModuleType:
    # The functions then use this process's runtime, with its threads and its allocator.
    ffi = _library.ffi
    ffi.dlopen(_installation.runtime_library().__file__, ffi.RTLD_GLOBAL)
    if folder == _installation.GENERATED:
        return importlib.import_module("pyops._generated._cffi")
    spec = importlib.util.spec_from_file_location("_cffi", _built_file(folder / _EXTENSION))
    assert spec is not None
    return importlib.util.module_from_spec(spec)


@dataclass(frozen=True)
class CLibrary:
    """The C functions of a library of operators."""

    _folder: Path

    @property
    def ffi(self) -> Any:
        """cffi's `ffi`. All libraries share its types."""
        return _extension(self._folder).ffi

    @property
    def lib(self) -> Any:
        """cffi's `lib`, which has the functions and the constants."""
        return _extension(self._folder).lib

    @property
    def header(self) -> Path:
        """Declares and documents each function."""
        name = _installation.read_manifest(self._folder)["c_library"]
        return _built_file(self._folder / f"{name}.h")

    @property
    def flags(self) -> list[str]:
        """What a C compiler needs, after a program's files, to compile and link it."""
        flags = [f"-I{_installation.C_HEADERS}"]
        for header in dict.fromkeys([self.header, CLibrary(_installation.GENERATED).header]):
            folder = header.parent
            flags += [f"-I{folder}", f"-L{folder}", f"-Wl,-rpath,{folder}", f"-l{header.stem}"]
        return flags


def library_of(pack: ModuleType | None) -> CLibrary:
    if pack is None:
        return CLibrary(_installation.GENERATED)
    if folder := getattr(pack, "__pack_folder__", None):
        if pack_cache.entry_for(folder) != pack.__pack_build__:
            raise RuntimeError(f"c_library(): {folder} has changed; call load_pack() again")
        return CLibrary(pack_cache.entry_for(folder, with_functions=True))
    generated = sys.modules.get(f"{getattr(pack, '__name__', '')}._generated")
    if generated is None:
        raise TypeError(f"c_library(): expected the module of a pack, not {pack!r}")
    return CLibrary(Path(generated.__path__[0]))
