"""Adding a type of device from another package. This interface is provisional."""

from pathlib import Path as _Path

from pyops._runtime._backends import Backend, Program, get, register, types

__all__ = ["Backend", "Program", "get", "include_folder", "register", "types"]


def include_folder() -> _Path:
    """Where a back end's C finds `pyops/backend.h`."""
    from pyops.cuda._sources import text

    return text.CSRC / "include"
