"""Reads what a pack's pyproject.toml says to pyops."""

from __future__ import annotations

import tomllib
from pathlib import Path

from .._diagnostics import BuildError


def package_of(directory: Path) -> Path | None:
    """The Python package that the pack installs as, relative to its folder."""
    path = directory / "pyproject.toml"
    try:
        tools = tomllib.loads(path.read_text("utf-8-sig")).get("tool")
    except FileNotFoundError:
        return None
    except ValueError as error:
        raise BuildError(f"{path}: {error}") from None
    if not isinstance(tools, dict) or "pyops" not in tools:
        return None
    match tools["pyops"]:
        case {"package": str(text), **others} if not others:
            package = Path(text)
        case _:
            raise BuildError(f'{path}: [tool.pyops] takes one key, as in package = "src/my_ops"')
    if package.is_absolute() or ".." in package.parts or not package.parts:
        raise BuildError(f"{path}: the package `{text}` must be a folder inside the pack")
    if not (directory / package / "__init__.py").is_file():
        raise BuildError(f"{path}: the package `{text}` has no __init__.py")
    return package
