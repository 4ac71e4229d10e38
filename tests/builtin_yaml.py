"""The built-in library's YAML, read without pyops's own reader."""

import shutil
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[1]


def plain_entries(path, loader=yaml.SafeLoader):
    """Those of a file, with those of the files that it includes."""
    for entry in yaml.load(path.read_text("utf-8"), loader):
        if list(entry) == ["include"]:
            yield from plain_entries(path.parent / entry["include"], loader)
        else:
            yield entry


def copy_builtin_yaml(destination):
    for name in ("native_functions", "derivatives"):
        shutil.copy(ROOT / f"{name}.yaml", destination)
        shutil.copytree(ROOT / name, destination / name, dirs_exist_ok=True)
