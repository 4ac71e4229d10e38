"""The cache of built packs. Only a miss imports the generator.

Each pack's folder has a home in the cache, which holds:

    work/       generated C and objects, so that an edit recompiles only what it changed
    ENTRY/      one finished build. Different code never shares a path, which `dlopen` would confuse
    origin      the path of the pack's folder
    KEY.json    the receipt for one state of the inputs: its entry, and checksums to verify

The receipt is written last and verified on every load, so a killed or damaged build is a miss.
"""

from __future__ import annotations

import hashlib
import importlib
import json
import os
import shlex
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from pyops import _installation
from pyops._packs import space
from pyops._runtime import _library

REQUEST_FILE, TRACE_FILE = "derivative.json", "trace.json"
_DECLARATIONS = (
    "native_functions.yaml",
    "derivatives.yaml",
    "derivatives.yml",
    "pyproject.toml",
    REQUEST_FILE,
    TRACE_FILE,
)
_VARIABLES = ("CFLAGS", "LDFLAGS", "CPATH", "C_INCLUDE_PATH", "LIBRARY_PATH")
_KEPT_ENTRIES = 8


class PackBuildError(RuntimeError):
    """A pack has a mistake, or its C does not compile."""

    reason = ""  # as the generator's `BuildError` gives it


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:20]


def checksums(paths: Iterable[Path]) -> dict[str, str]:
    files = (path for path in sorted(paths) if path.is_file())
    return {str(path): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def sources(folder: Path) -> Iterator[Path]:
    yield from (folder / name for name in _DECLARATIONS)
    yield from (path for path in (folder / "csrc").rglob("*") if not path.name.startswith("."))


def _instruction_set() -> str:
    return _library.choose_instruction_set(_installation.GENERATED)


def _key(folder: Path, with_functions: bool = False) -> str:
    # The inputs of pyops's own build are the generator, the headers and the built-in YAML.
    inputs = _installation.read_manifest(_installation.GENERATED)["inputs"]
    return digest(
        checksums(sources(folder)),
        {name: described and described[-1] for name, described in inputs.items()},
        [_installation.VERSION, sys.version, _instruction_set(), with_functions],
        [os.environ.get(name, "") for name in _VARIABLES],
    )


def _compiler() -> str | None:
    """Identifies the compiler without the cost of running it. None if there is none."""
    try:
        words = shlex.split(os.environ.get("CC", ""))
    except ValueError:
        return "unreadable"  # a miss, for the build to explain
    for name in words[:1] or ("cc", "gcc", "clang"):
        if first := shutil.which(name):
            # In `ccache gcc`, both count.
            programs = [first, *filter(None, map(shutil.which, words[1:]))]
            statuses = {os.path.realpath(path): os.stat(path) for path in programs}
            return digest(words, [(p, s.st_size, s.st_mtime_ns) for p, s in statuses.items()])
    return None


def _verified(receipt: Path, compiler: str | None) -> Path | None:
    try:
        recorded, seal = json.loads(receipt.read_bytes())
        # With no compiler, what any compiler built earlier is better than an error.
        if seal != digest(recorded) or compiler not in (None, recorded["compiler"]):
            return None
        entry: Path = receipt.parent / recorded["entry"]
        expected = {str(entry / name): value for name, value in recorded["files"].items()}
        expected |= recorded["included"]
        return entry if checksums(map(Path, expected)) == expected else None
    except (OSError, ValueError, TypeError):
        return None


def _remove_old_entries(home: Path) -> None:
    entries = sorted(home.glob("*-*/"), key=lambda path: -path.stat().st_mtime_ns)
    for entry in entries[_KEPT_ENTRIES:]:
        shutil.rmtree(entry, ignore_errors=True)
    kept = {entry.name.partition("-")[0] for entry in entries[:_KEPT_ENTRIES]}
    for receipt in home.glob("*.json"):
        if receipt.stem not in kept:
            receipt.unlink()


def _build(folder: Path, with_functions: bool, receipt: Path, compiler: str | None) -> None:
    """Leaves no receipt if the pack was edited meanwhile."""
    import py_compile

    builder, files, checking = (
        importlib.import_module(f"pyops.codegen._build.{name}")
        for name in ("builder", "files", "sources")
    )
    home = receipt.parent
    with files.locked(home):
        if _verified(receipt, compiler):  # by the process that this one waited for
            return
        files.write(home / space.ORIGIN, os.fsencode(folder))
        build = builder.build_derivative if (folder / REQUEST_FILE).exists() else builder.build_pack
        options = builder.Options(_instruction_set(), with_functions=with_functions)
        built = build(folder, checking.BUILTIN, home / "work", options)
        if _key(folder, with_functions) != receipt.stem:
            return
        receipt.unlink(missing_ok=True)
        entry = home / f"{receipt.stem}-{digest(compiler, built.included)[:8]}"
        shutil.rmtree(entry, ignore_errors=True)
        shutil.copytree(built.folder, entry, ignore=shutil.ignore_patterns("__pycache__"))
        # Unlike __pycache__, which Python rewrites as it sees fit, this file can be verified.
        source = entry / "operators.py"
        py_compile.compile(str(source), f"{source}c", doraise=True, optimize=0)
        recorded = {
            "entry": entry.name,
            "compiler": compiler,
            "files": {Path(path).name: value for path, value in checksums(entry.iterdir()).items()},
            "included": built.included,
        }
        files.write(receipt, json.dumps([recorded, digest(recorded)]))
        _remove_old_entries(home)


def folder_for(contents: dict[str, bytes]) -> Path:
    """A pack in the cache that has these files."""
    with space.explaining_failures():
        folder = (
            space.root() / "fused" / digest({name: data.hex() for name, data in contents.items()})
        )
        space.mark_used(folder)
        for name, data in contents.items():
            if not (folder / name).is_file() or (folder / name).read_bytes() != data:
                space.create()
                files = importlib.import_module("pyops.codegen._build.files")
                with files.locked(folder):
                    files.write(folder / name, data)
    return folder


def has_compiler() -> bool:
    return _compiler() is not None


def _home(folder: Path) -> Path:
    return space.root() / "packs" / f"{folder.name[:40]}-{digest(str(folder))}"


def is_built(folder: Path) -> bool:
    return _verified(_home(folder) / f"{_key(folder)}.json", _compiler()) is not None


def entry_for(folder: Path, with_functions: bool = False) -> Path:
    """The folder that holds the pack's build, which is made if need be. Few programs use a pack's
    plain C functions, so only a build `with_functions` pays for those."""
    home, compiler = _home(folder), _compiler()
    space.mark_used(home)
    for builds_left in (3, 2, 1, 0):
        receipt = home / f"{_key(folder, with_functions)}.json"
        if entry := _verified(receipt, compiler):
            return entry
        if not builds_left:
            break
        # The generator reads pyops's sources, which must still be those of the running build.
        _installation.require_current_build()
        diagnostics = importlib.import_module("pyops.codegen._diagnostics")
        try:
            with space.explaining_failures():
                space.create()
                _build(folder, with_functions, receipt, compiler)
        except diagnostics.BuildError as error:
            failure = PackBuildError(f"load_pack(): cannot build {folder}:\n{error}")
            failure.reason = error.reason
            raise failure from None
        space.remove_deleted_packs()
        space.make_room(home)
    raise RuntimeError(f"load_pack(): the files of {folder} kept changing while it was built")
