"""Remembers a check that found no mistake, along with the state of all that it depended on."""

from __future__ import annotations

import importlib.util
import json
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import yaml

from .._cuda.text import with_includes
from .._front.model import DeviceSource, Native, Pack
from . import files
from .project import package_of

_RECEIPT = Path("build/pyops/last-check")
_UNREAD = ("__pycache__", "_generated")


def _path_state(path: str) -> object:
    """A file's checksum, or the names in a folder."""
    try:
        if os.path.isdir(path):
            return sorted(n for n in os.listdir(path) if n[0] != "." and n != "__pycache__")
        return files.checksum(Path(path))
    except OSError as error:
        return error.errno


def _is_installed(module: str) -> bool:
    return module in sys.modules or importlib.util.find_spec(module) is not None


def _state(directory: Path, paths: list[str], modules: list[str], sources: list[str]) -> str:
    """`sources` are those for devices, which may include files from anywhere."""
    csrc = directory / "csrc"
    state = [
        [sys.version, yaml.__version__, str(directory), str(files.GENERATOR), paths],
        [_path_state(path) for path in paths],
        [_is_installed(module) for module in modules],
        [with_includes(csrc / source, csrc) for source in sources],
    ]
    return files.digest([json.dumps(state)])


def _tree(top: Path, *suffixes: str) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(top):
        subfolders[:] = [name for name in subfolders if name not in _UNREAD]
        yield Path(folder)
        yield from (Path(folder, name) for name in names if name.endswith(suffixes or ""))


def _places_of(module: list[str], folder: Path) -> Iterator[Path]:
    """Where the search for a module looks, starting in this folder."""
    yield from (folder, folder / "__init__.py")
    if module and folder.is_dir():
        yield folder / f"{module[0]}.py"
        yield from _places_of(module[1:], folder / module[0])


def _modules(pack: Pack) -> list[list[str]]:
    references = {str(body.reference) for op in pack.operators for body in op.references}
    return [reference.split(".")[:-1] for reference in references]


def _declarations(pack: Pack) -> Iterator[Path]:
    yield from (pack.directory / name for name in ("", "pyproject.toml", *pack.files))
    yield from _tree(pack.directory / "csrc")
    for operator in pack.operators:
        if isinstance(operator.body, Native):
            yield pack.directory / "csrc" / operator.body.source


def paths_read(pack: Pack, package: Path) -> set[Path]:
    """Every file that a check reads, and every folder in which it looks for one."""
    paths = {*files.generator_files(), *_tree(package, ".py", ".pyi"), *_declarations(pack)}
    if pack.builtin:
        own = pack.directory / (package_of(pack.directory) or "")
        paths |= set(_declarations(pack.builtin))
        paths |= set(_tree(own, ".py")) if own != pack.directory else set()
        for module in _modules(pack):
            paths.update(_places_of(module, own), _places_of(module[1:], own))
    return paths


def remember(pack: Pack, package: Path) -> None:
    """Only beside an earlier build, so that a check adds no folder to a pack."""
    receipt = pack.directory / _RECEIPT
    if not receipt.parent.is_dir():
        return
    kernels = (kernel for operator in pack.operators for _, kernel in operator.dispatch)
    sources = {str(each.path): each.text for each in kernels if isinstance(each, DeviceSource)}
    with suppress(OSError, ValueError):  # the folder may be read-only, or changing
        paths = sorted(paths_read(pack, package))
        inputs = [list(map(str, paths)), sorted({top for top, *_ in _modules(pack)}), [*sources]]
        state, csrc = _state(pack.directory, *inputs), pack.directory / "csrc"
        # What was edited during the check may not be what the check read.
        is_same = all(with_includes(csrc / name, csrc) == text for name, text in sources.items())
        if is_same and not files.changed_since_start(paths):
            content = json.dumps([len(pack.operators), inputs, state])
            with files.locked(receipt.parent, wait=False):
                files.write(receipt, f"{files.digest([content])}\n{content}")


def count_if_unchanged(directory: Path) -> int | None:
    """How many operators the last check found, if a new one could find nothing else."""
    with suppress(OSError, ValueError):
        checksum, _, content = (directory / _RECEIPT).read_text("ascii").partition("\n")
        if checksum == files.digest([content]):
            count, inputs, state = json.loads(content)
            return count if _state(directory, *inputs) == state else None
    return None
