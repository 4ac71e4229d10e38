"""What an installed copy of pyops holds besides its Python source."""

from __future__ import annotations

import shutil
from pathlib import Path

from .._emit import json_schemas
from .._front.packs import read_callees
from . import files


def copy_build(root: Path, package: Path) -> None:
    """Copies a checkout's build, and the headers and YAML that packs are built against."""
    skipped = shutil.ignore_patterns("__pycache__")
    shutil.copytree(root / "pyops" / "_generated", package / "_generated", ignore=skipped)
    for folder in ("include", "kernels"):
        shutil.copytree(root / "csrc" / folder, package / "_sources" / "csrc" / folder)
    for path, schema in json_schemas.sources().items():
        files.write(package / path, schema)
    for name, text in read_callees(root).texts.items():
        files.write(package / "_sources" / name, text)
