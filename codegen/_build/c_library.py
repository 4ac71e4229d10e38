"""Builds a library's C functions twice over: as a shared library, and as a cffi extension."""

from __future__ import annotations

import sys
import sysconfig
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from .._emit import runtime_glue
from .._emit.c_functions import Functions
from . import files
from .compiler import Compiler, Unit

EXTENSION = "_cffi"
PYTHON_HEADERS = Path(sysconfig.get_path("include"))
# The symbols of Python, or of the runtime, are found when the library is loaded.
OPEN_SYMBOLS = ("-undefined", "dynamic_lookup") if sys.platform == "darwin" else ()
RUNTIME_LIBRARIES = () if sys.platform == "darwin" else ("-pthread", "-ldl")


def has_python_headers() -> bool:
    return (PYTHON_HEADERS / "Python.h").exists()


def cffi_source(
    folder: Path, name: str, declarations: str, source: str, base: tuple[str, str] | None = None
) -> Path:
    """The file is named by its inputs, because cffi takes long to write it."""
    inputs = [name, declarations, source, *(base or ()), metadata.version("cffi")]
    key = files.digest([*inputs, Path(runtime_glue.__file__).read_bytes()])
    path = folder / f"{name.rpartition('.')[2]}_{key[:12]}.c"
    if not path.exists():
        files.write(path, runtime_glue.cffi_module(name, declarations, source, base))
    return path


def units(functions: Functions, is_builtin: bool, root: Path, work: Path) -> list[Unit]:
    """The functions, and then cffi's wrappers. A pack does without those if Python's headers are
    not installed. Neither does any arithmetic, so neither is optimised."""
    include, folder = root / "csrc" / "include", work / "functions"
    sources = [folder / "functions.c"]
    files.write(sources[0], functions.source)
    if has_python_headers():
        shared = runtime_glue.dtypes_and_statuses((include / "pyops/abi.h").read_text("utf-8"))
        shared += runtime_glue.cffi_declarations((include / "pyops/functions.h").read_text("utf-8"))
        own, builtin = functions.declarations, f"pyops._generated.{EXTENSION}"
        source = f'#include "pyops/functions.h"\n{own}'
        sources.append(
            cffi_source(folder, builtin, shared + own, source)
            if is_builtin
            else cffi_source(folder, EXTENSION, own, source, (builtin, shared))
        )
    files.remove_others(folder, sources)
    flags = ("-O0", f"-I{include}", "-isystem", str(PYTHON_HEADERS))
    return [Unit(source, flags, files.checksum(source)) for source in sources]


def link(
    compiler: Compiler, name: str, own: Sequence[Unit], runtime: Sequence[Unit]
) -> dict[str, Path]:
    """By their file names. The built-in library has the `runtime` in it, and a pack's uses that.
    An extension uses the one that Python has loaded."""
    library = f"lib{name}.so"
    naming = "-install_name,@rpath/" if sys.platform == "darwin" else "-soname,"
    flags = (*(RUNTIME_LIBRARIES if runtime else OPEN_SYMBOLS), f"-Wl,{naming}{library}")
    linked = {library: compiler.link("functions", [own[0], *runtime], flags)}
    if own[1:]:
        linked[f"{EXTENSION}.abi3.so"] = compiler.link("cffi", own, OPEN_SYMBOLS)
    return linked
