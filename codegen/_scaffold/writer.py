"""Writes a new pack: all of it, or nothing."""

from __future__ import annotations

import keyword
import re
import shutil
import sys
from pathlib import Path

import jinja2

from .._build.sources import HOME
from .._diagnostics import BuildError
from .._emit import json_schemas

_TEMPLATES = Path(__file__).parent / "templates"
_FILES = {
    "native_functions.yaml": "native_functions.yaml",
    "derivatives.yaml": "derivatives.yaml",
    "README.md": "README.md",
    "pyproject.toml": "pyproject.toml",
    "setup.py": "setup.py",
    "MANIFEST.in": "MANIFEST.in",
    ".gitignore": "gitignore",
    "src/{package}/__init__.py": "package.py",
    "src/{package}/py.typed": "py.typed",
    "tests/test_{package}.py": "test.py",
}
# Installing a pack under one of these names would replace what it needs to build or run.
_NEEDED = (
    "pyops", "pyops_framework", "numpy", "scipy", "cffi", "pycparser", "yaml", "pyyaml", "jinja2",
    "markupsafe", "setuptools", "pip",
)  # fmt: skip


def _package_name(name: str) -> str:
    package = name.replace("-", "_")
    if not re.fullmatch(r"[A-Za-z]([\w-]*[A-Za-z0-9])?", name, re.ASCII):
        raise BuildError(
            f"`{name}` cannot name a package: use letters, digits, `_` and `-`, with a letter "
            "first and a letter or digit last"
        )
    if keyword.iskeyword(package):
        raise BuildError(f"`{name}` cannot name a package, because it is a Python keyword")
    if package in sys.stdlib_module_names or package.lower() in _NEEDED:
        raise BuildError(f"`{name}` cannot name a package: Python or pyops needs one of that name")
    return package


def write_scaffold(directory: Path) -> None:
    name = directory.resolve().name
    package = _package_name(name)
    existed = directory.exists()
    if existed and (not directory.is_dir() or any(directory.iterdir())):
        raise BuildError(f"{directory} already exists, and is not an empty folder")
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
    )
    try:
        for target, template in _FILES.items():
            path = directory / target.format(package=package)
            path.parent.mkdir(parents=True, exist_ok=True)
            text = templates.get_template(f"{template}.j2").render(name=name, package=package)
            if schema := json_schemas.PATHS.get(target):
                text = f"# yaml-language-server: $schema={(HOME / schema).as_uri()}\n{text}"
            path.write_text(text, "utf-8")
    except BaseException:
        shutil.rmtree(directory, ignore_errors=True)
        if existed:
            directory.mkdir(exist_ok=True)
        raise
