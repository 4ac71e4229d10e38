"""The `pyops` command. It never needs the runtime, so it works while that is unbuilt or stale."""

from __future__ import annotations

import argparse
import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from ._build import builder, sources
from ._build.project import package_of
from ._diagnostics import BuildError
from ._front.packs import DERIVATIVES_FILE, OPERATORS_FILE
from ._scaffold.writer import write_scaffold

# The checkout that this file is in, unless pyops is installed as a copy.
_HOME = Path(__file__).resolve().parents[1]


def _is_checkout(folder: Path) -> bool:
    return (folder / "codegen" / "_cli.py").exists() and (folder / "pyops" / "__main__.py").exists()


def _choose_directory(given: Path | None) -> Path:
    here = Path.cwd()
    if given and given.name in (OPERATORS_FILE, DERIVATIVES_FILE) and given.is_file():
        given = given.parent
    candidates = (
        [given.resolve()] if given else [here, *here.parents, *[_HOME] * _is_checkout(_HOME)]
    )
    for folder in candidates:
        if any(
            (folder / OPERATORS_FILE).with_suffix(suffix).exists() for suffix in (".yaml", ".yml")
        ):
            return folder
    raise BuildError(f"there is no {OPERATORS_FILE} in {candidates[0]}")


def _show_progress(finished: int, total: int) -> None:
    if sys.stderr.isatty():
        print(f"\rcompiled {finished} of {total}", end="\n" * (finished == total), file=sys.stderr)
    elif total > 20 and finished % 20 == 0:
        print(f"compiled {finished} of {total}", file=sys.stderr)


def _check(directory: Path) -> None:
    if _is_checkout(directory):
        checked = builder.check_checkout(directory)
    else:
        checked = sources.check_against(directory, sources.BUILTIN)
    print(f"{len(checked.plan.plans)} operators, no errors")


def _build(directory: Path, levels: str) -> None:
    start, options = time.monotonic(), builder.Options(levels, _show_progress)
    if _is_checkout(directory):
        compiled = builder.build_checkout(directory, options)
    else:
        package, work = package_of(directory), directory / "build" / "pyops"
        output = directory / package / "_generated" if package else None
        compiled = builder.build_pack(directory, sources.BUILTIN, work, options, output).compiled
    print(f"built in {time.monotonic() - start:.1f} s; {compiled} C files compiled")


def _new(directory: Path) -> None:
    write_scaffold(directory)
    print(f"created {directory}; its README.md says how to try it and install it")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pyops", description="Tensor operators generated from YAML."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    new = commands.add_parser("new", help="scaffold a pack that pip can install")
    new.add_argument("name", type=Path, metavar="NAME", help="the folder, which names the package")
    check = commands.add_parser("check", help="validate the YAML without compiling")
    build = commands.add_parser("build", help="regenerate, and compile only what changed")
    for command in (check, build):
        command.add_argument(
            "directory", nargs="?", type=Path, metavar="DIR", help=f"the folder of {OPERATORS_FILE}"
        )
    build.add_argument(
        "--levels",
        default=os.environ.get("PYOPS_LEVELS", "native"),
        help="instruction sets: native (the default), all, or a list such as avx2,avx512",
    )
    return parser


def main(arguments: Sequence[str]) -> int:
    options = _parser().parse_args(arguments)
    try:
        if options.command == "new":
            _new(options.name)
            return 0
        directory = _choose_directory(options.directory)
        if _is_checkout(directory) and directory != _HOME:
            # A checkout's own generator and templates are the ones that must run.
            rest = ["--levels", options.levels] if options.command == "build" else []
            script = (
                "import runpy, sys; sys.path[0] = sys.argv[1]; sys.argv[:2] = ['pyops']; "
                "runpy.run_module('pyops', run_name='__main__')"
            )
            os.execv(
                sys.executable,
                [
                    sys.executable,
                    "-c",
                    script,
                    str(directory),
                    options.command,
                    str(directory),
                    *rest,
                ],
            )
        if options.command == "check":
            _check(directory)
        else:
            _build(directory, options.levels)
    except (BuildError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    return 0
