"""Loads the C runtime, and the library of kernels that suits this CPU."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pyops import _installation
from pyops._runtime import _errors

_control = _installation.runtime_library()
ffi: Any = _control.ffi
lib: Any = _control.lib


def error_message() -> str:
    """Of this thread's last failure."""
    return os.fsdecode(ffi.string(lib.pyops_error_message()))


def check(status: int) -> None:
    if status:
        raise _errors.BY_STATUS[status](error_message())


def choose_instruction_set(folder: Path) -> str:
    """The best instruction set that was built and that the CPU has, unless one is asked for."""
    built: list[str] = _installation.read_manifest(folder)["instruction_sets"]
    subject = "pyops" if folder == _installation.GENERATED else "it"
    usable = [isa for isa in built if lib.pyops_cpu_supports(isa.encode())]
    if not usable:
        raise ImportError(
            f"{subject} was built for {' and '.join(built)}, which this CPU cannot run. Build it "
            "again on this machine, or with PYOPS_LEVELS=all for every CPU."
        )
    wanted = os.environ.get("PYOPS_USE_LEVEL") or usable[0]
    if wanted not in usable:
        raise ImportError(
            f"PYOPS_USE_LEVEL is {wanted!r}, but this build and CPU offer {', '.join(usable)}"
        )
    return wanted


def open_kernels(folder: Path) -> Callable[[str], int]:
    """Returns a function from a kernel's symbol to its address, which is 0 if it is missing."""
    library = lib.pyops_open_kernels(
        os.fsencode(folder / f"kernels-{choose_instruction_set(folder)}.so")
    )
    if not library:
        problem = error_message()
        if folder == _installation.GENERATED:
            raise _installation.unusable(problem)
        raise ImportError(problem)

    def address(symbol: str) -> int:
        found = lib.pyops_find_symbol(library, f"pyops_kernel_{symbol}".encode())
        return int(ffi.cast("uintptr_t", found))

    return address
