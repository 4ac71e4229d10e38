"""Turns a pack's build, installed or cached, into a module of operators."""

from __future__ import annotations

import importlib
import importlib.util
import json
import os
import sys
from collections.abc import Callable
from functools import partial
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import quote

from pyops import _installation
from pyops._calls import helpers, publishing
from pyops._runtime import _backends
from pyops._runtime._locks import Lock
from pyops._tensor import Tensor

_lock = Lock()
_cached: dict[str, tuple[ModuleType, ModuleType]] = {}  # a package, and its generated module
_method_owners: dict[str, str] = {}  # which pack added each method


def _unlisted_package(name: str, *folders: Path) -> ModuleType:
    package = importlib.util.module_from_spec(ModuleSpec(name, None))
    package.__path__ = [str(folder) for folder in folders]
    return package


def _new_package(name: str, *folders: Path) -> ModuleType:
    package = sys.modules[name] = _unlisted_package(name, *folders)
    return package


def result_tuples_of(generated: str) -> Callable[..., type]:
    """Makes a pack's result tuples in a module of its own, where pickle can find them."""
    home = _new_package(f"{generated.removesuffix('._generated.operators')}._return_types")
    return partial(helpers.result_tuple, home=home)


def _incompatibility(manifest: dict[str, Any]) -> str | None:
    for language, ours in _installation.read_manifest(_installation.GENERATED)["interface"].items():
        if (theirs := manifest["interface"].get(language)) != ours:
            return f"it needs version {theirs} of the {language} interface, and this is {ours}"
    builtin = vars(importlib.import_module("pyops._generated.operators"))
    for key, schema in manifest["calls"].items():
        if getattr(builtin.get(f"_overload_{key}"), "schema", None) != schema:
            return f"it calls `{schema}`, which has changed or gone"
    return None


def _execute(path: Path, package: str, own_package: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"{package}._generated.operators", path)
    assert spec is not None and spec.loader is not None
    generated = importlib.util.module_from_spec(spec)
    vars(generated)["_own_package"] = own_package  # where composites' references are sought first
    spec.loader.exec_module(generated)
    sys.modules[spec.name] = generated  # torch.compile imports the module of each function
    return generated


def _add_methods(generated: ModuleType, owner: str) -> None:
    """Adds all or none, in place of those from an earlier load of the same pack."""
    methods = publishing.methods_of(generated)
    for name in methods:
        holder = _method_owners.get(name)
        if holder != owner and any(name in vars(cls) for cls in Tensor.__mro__):
            origin = f" (from the pack {holder})" if holder else ""
            raise ImportError(f"`Tensor.{name}` already exists{origin}; choose another name")
    for name in [name for name, holder in _method_owners.items() if holder == owner]:
        if name not in methods:
            delattr(Tensor, name)
            del _method_owners[name]
    for name, method in methods.items():
        setattr(Tensor, name, method)
        _method_owners[name] = owner


def _require_usable(folder: Path) -> None:
    try:
        manifest = json.loads((folder / "manifest.json").read_bytes())
    except (OSError, ValueError):
        raise ImportError("its build is incomplete. Install it again") from None
    if reason := _incompatibility(manifest):
        raise ImportError(
            f"it was built for an incompatible pyops: {reason}. Build and install it again"
        )
    # After an editable install, the package is still among the pack's sources.
    root = Path(str(folder.parent).removesuffix(manifest["package"]))
    if (root / "native_functions.yaml").is_file() and (root / "pyproject.toml").is_file():
        changed = _installation.first_changed(root, manifest["inputs"])
        if changed:
            raise ImportError(f"{changed} has changed since its build. Run `pyops build` in {root}")


def import_installed(name: str) -> None:
    """Called by `PACKAGE._generated`, whose `name` this is, to fill itself and its parent."""
    caller, package = sys.modules[name], sys.modules[name.rpartition(".")[0]]
    folder = Path(caller.__path__[0])
    try:
        _require_usable(folder)
        generated = _execute(folder / "operators.py", package.__name__, package.__name__)
        with _lock:
            _add_methods(generated, package.__name__)
    except ImportError as error:
        raise ImportError(f"cannot import the pack {package.__name__}: {error}") from None
    names = publishing.publish_functions(generated, package)
    vars(caller).update({name: vars(package)[name] for name in names}, __all__=names)


def _module_name(folder: Path, contents: str, build: str) -> str:
    """`contents` is a digest of the sources, and `build` one of what this machine made of them.
    `loaded.py` reads such a name when a pickle has it."""
    quoted = quote(os.fsencode(folder)).replace(".", "%2E")
    return f"pyops._packs.loaded.{quoted}@{contents}@{build}"


def import_cached(entry: Path, directory: Path) -> ModuleType:
    # An installed pack has no use for these.
    from pyops._packs import own_python
    from pyops._packs.cache import checksums, digest, sources

    manifest = _installation.read_manifest(entry)
    python = directory / (manifest["package"] or "")
    # The pack's own Python is no part of the build, but an edit to it also makes a new module.
    built_from = [*sources(directory), *(directory / name for name in manifest["inputs"])]
    contents = digest(checksums([*built_from, *own_python.sources(python, manifest["imports"])]))
    name = _module_name(directory, contents, digest(entry.name))
    with _lock:
        try:
            if name not in _cached:
                own_package = _new_package(f"{name}._python", python).__name__
                if manifest["imports"]:
                    own_python.import_from_source(own_package)
                generated = _execute(entry / "operators.pyc", name, own_package)
                _backends.programs_in(entry)  # now, as the cache may drop the entry later
                package = _unlisted_package(name)
                vars(package).update(__pack_folder__=directory, __pack_build__=entry)
                publishing.publish_functions(generated, package)
                # Only now, since another thread may be waiting to unpickle one of its functions.
                sys.modules[name], _cached[name] = package, (package, generated)
            package, generated = _cached[name]
            _add_methods(generated, str(directory))
        except ImportError as error:
            raise ImportError(f"cannot import the pack {directory}: {error}") from None
    return package
