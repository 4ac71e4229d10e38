"""The `pyops` command."""

from __future__ import annotations

import importlib
import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

import pyops
from pyops import _installation


def _run_with_runtime(options: Namespace, directory: Path, rebuild: Callable[[], None]) -> int:
    if _installation.needs_rebuild():
        rebuild()
    try:
        pyops._start_runtime()
    except ImportError as error:
        print(error, file=sys.stderr)
        return 1
    from pyops.testing import _commands

    return _commands.run(options, directory)


def main() -> None:
    try:
        command_line = importlib.import_module("pyops.codegen._cli")
        sys.exit(command_line.main(sys.argv[1:], _run_with_runtime))
    except ModuleNotFoundError as error:  # in a checkout that pip has not installed
        sys.exit(f"pyops needs the module {error.name}, which {sys.executable} does not have")


if __name__ == "__main__":
    main()
