"""Pairs a pack's module with the YAML that it was built from."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import pyops
from pyops import _installation
from pyops._packs.cache import checksums
from pyops.testing._declarations import (
    BUILTIN,
    OPERATORS_FILE,
    BuildError,
    model,
    read_pack,
)
from pyops.testing._subjects import Subject

Folder = str | os.PathLike[str]


@cache
def _builtin() -> model.Pack:
    _installation.require_current_build()
    return read_pack(BUILTIN, None)


def _with_parents(folder: Path) -> list[Path]:
    return [folder, *folder.parents]


def _source(module: ModuleType, declarations: dict[str, Any], candidates: Iterable[Path]) -> Path:
    """The first folder whose YAML is what the module was built from."""
    packs = [folder for folder in candidates if (folder / OPERATORS_FILE).is_file()]
    for folder in packs:
        if _installation.first_changed(folder, declarations) is None:
            return folder
    if packs:
        raise RuntimeError(
            f"the YAML in {packs[0]} is not what {module.__name__} was built from. "
            "After an edit, load or install the pack again"
        )
    raise RuntimeError(
        f"testing {module.__name__} needs the {OPERATORS_FILE} that it was built from, which a "
        "wheel does not hold. Pass its folder to list_operators() as `source`"
    )


@cache
def _read(folder: Path, contents: tuple[str, ...]) -> model.Pack:
    """`contents` makes an edited pack a miss."""
    try:
        return read_pack(folder, _builtin())
    except BuildError as error:
        raise RuntimeError(f"cannot read the pack in {folder}:\n{error}") from None


def pack_and_subjects(
    pack: ModuleType | Folder, source: Folder | None = None
) -> tuple[model.Pack, list[Subject]]:
    if isinstance(pack, str | os.PathLike):
        pack = pyops if Path(pack).resolve() == BUILTIN else pyops.load_pack(pack)
    if pack is pyops:
        return _builtin(), [Subject(op, _builtin(), pyops, None) for op in _builtin().operators]
    name = pack.__name__ if isinstance(pack, ModuleType) else None
    if name and (loaded_from := vars(pack).get("__pack_folder__")):
        own_package, build = sys.modules[f"{name}._python"], vars(pack)["__pack_build__"]
        around = [Path(loaded_from)]
    elif generated := sys.modules.get(f"{name}._generated"):
        own_package, build = pack, Path(generated.__path__[0])
        around = _with_parents(build) + _with_parents(Path.cwd())
    else:
        raise TypeError(f"expected a pack's module or folder, not {pack!r}")
    inputs = _installation.read_manifest(build)["inputs"]
    declarations = {file: described for file, described in inputs.items() if file.endswith(".yaml")}
    folder = _source(pack, declarations, [Path(source).resolve()] if source else around)
    contents = checksums(folder / file for file in declarations)
    declared = _read(folder, tuple(contents.values()))
    return declared, [Subject(op, declared, pack, own_package) for op in declared.operators]


def subjects_of_function(function: object) -> list[Subject]:
    """One for each overload."""
    path = str(getattr(function, "__module__", "")).split(".")
    for length in range(len(path), 0, -1):
        name = ".".join(path[:length])
        if any(f"{name}.{part}" in sys.modules for part in ("_python", "_generated")):
            found = [
                subject
                for subject in pack_and_subjects(sys.modules[name])[1]
                if "function" in subject.operator.variants
                and any(subject.function(each) is function for each in subject.operator.names)
            ]
            if found:
                return found
    raise TypeError(
        f"expected an operator's function, or an item of list_operators(), not {function!r}"
    )
