"""Where this copy of pyops lives, and whether its build matches its sources."""

from __future__ import annotations

import importlib.util
import json
import os
import sys
from functools import cache
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

VERSION = "0.1.0"
_PACKAGE = Path(__file__).resolve().parent
_ROOT = _PACKAGE.parent
_GENERATOR = _ROOT / "codegen" / "__init__.py"
_IN_CHECKOUT = not (_PACKAGE / "codegen").exists() and _GENERATOR.exists()
GENERATED = _PACKAGE / "_generated"
C_HEADERS = (_ROOT if _IN_CHECKOUT else _PACKAGE / "_sources") / "csrc" / "include"


class _GeneratorFinder:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        is_generator = name == "pyops.codegen"
        return importlib.util.spec_from_file_location(name, _GENERATOR) if is_generator else None


def expose_generator() -> None:
    """In a checkout, `pyops.codegen` stands beside the package instead of in it."""
    if _IN_CHECKOUT:
        sys.meta_path.insert(0, _GeneratorFinder)


def is_importing_command() -> bool:
    """Whether Python imports the package only on its way to `pyops.__main__`, as it does for
    `python -m pyops` and for the `pyops` script. Call it from the package's top level."""
    frame: FrameType | None = sys._getframe(2)
    while frame and frame.f_globals.get("__name__", "").startswith(
        ("importlib", "_frozen", "runpy")
    ):
        if any(type(each) is str and each == "pyops.__main__" for each in frame.f_locals.values()):
            return True
        frame = frame.f_back
    return False


def unusable(problem: str) -> ImportError:
    remedy = "Reinstall it."
    if _IN_CHECKOUT:
        remedy = f"Run `pyops build` (or `python -m pyops build`) in {_ROOT}."
    return ImportError(f"{problem}. {remedy}")


def runtime_library() -> ModuleType:
    try:
        return importlib.import_module("pyops._generated._control")
    except ImportError as error:
        raise unusable(f"the pyops runtime cannot be loaded ({error})") from error


@cache
def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest: dict[str, Any] = json.loads((folder / "manifest.json").read_bytes())
    except (OSError, ValueError):
        raise unusable("pyops is not built") from None
    return manifest


def _is_unchanged(path: str, built_from: list[Any] | None) -> bool:
    try:
        status = os.stat(path)
    except OSError:
        return built_from is None
    if built_from is None:
        return False
    modified, size, digest = built_from
    if (status.st_mtime_ns, status.st_size) == (modified, size):
        return True
    import hashlib  # slow to import, and rarely needed

    return bool(hashlib.sha256(Path(path).read_bytes()).hexdigest() == digest)


def first_changed(root: Path, inputs: dict[str, Any]) -> str | None:
    """The first of a manifest's inputs that is no longer what was built."""
    changed = (name for name, was in inputs.items() if not _is_unchanged(f"{root}/{name}", was))
    return next(changed, None)


def needs_rebuild() -> bool:
    """Whether this is a checkout whose build is missing or stale. Caches nothing."""
    try:
        inputs = read_manifest.__wrapped__(GENERATED)["inputs"]
    except ImportError:
        return _IN_CHECKOUT
    return _IN_CHECKOUT and first_changed(_ROOT, inputs) is not None


def require_current_build() -> None:
    inputs = read_manifest(GENERATED)["inputs"]
    if _IN_CHECKOUT and (name := first_changed(_ROOT, inputs)):
        raise unusable(f"{name} has changed since pyops was built")
