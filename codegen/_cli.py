"""The `pyops` command. Only `test` and `bench` need the runtime, and they are handed to it."""

from __future__ import annotations

import argparse
import atexit
import gc
import os
import re
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from . import _dtypes
from ._build import builder, last_check, progress, sources
from ._build.project import package_of
from ._diagnostics import BuildError
from ._emit.reference import reference_text
from ._explain import TARGETS, explain, explain_cuda
from ._front.model import Pack
from ._front.packs import OPERATORS_FILE
from ._scaffold.writer import write_scaffold
from ._selection import select_operators

# Runs `test` or `bench` on the pack in a folder, given a way to rebuild a stale checkout.
RuntimeCommand = Callable[[argparse.Namespace, Path, Callable[[], None]], int]


def _is_checkout(folder: Path) -> bool:
    return (folder / "codegen" / "_cli.py").exists() and (folder / "pyops" / "__main__.py").exists()


def _choose_directory(given: Path | None, fallbacks: Sequence[Path]) -> Path:
    here = Path.cwd()
    candidates = [given.resolve()] if given else [here, *here.parents, *fallbacks]
    if given and given.suffix == ".yaml" and given.is_file():
        candidates = [given.parent.resolve(), *given.parent.resolve().parents]
    for folder in candidates:
        if any(
            (folder / OPERATORS_FILE).with_suffix(suffix).exists() for suffix in (".yaml", ".yml")
        ):
            return folder
    raise BuildError(f"there is no {OPERATORS_FILE} in {candidates[0]}")


def _checked(directory: Path) -> Pack:
    work = directory / "build" / "pyops"
    if _is_checkout(directory) or directory == sources.BUILTIN:
        return sources.check_folder(
            directory, None, sources.package_at(directory), False, work
        ).pack
    return sources.check_against(directory, sources.BUILTIN, False, work).pack


def _check(directory: Path) -> None:
    if (count := last_check.count_if_unchanged(directory)) is None:
        pack = _checked(directory)
        last_check.remember(pack, sources.package_at(sources.BUILTIN))
        count = len(pack.operators)
    print(f"{count} operators, no errors")


def _explain(directory: Path, options: argparse.Namespace) -> None:
    pack = _checked(directory)
    operators = select_operators(pack, [options.operator])
    if options.target == "cuda":
        print(explain_cuda(pack, operators, options.dtype))
        return
    print("\n\n".join(explain(pack, each, options.target, options.dtype) for each in operators))


def _default_isas() -> str:
    return os.environ.get("PYOPS_LEVELS", "native")


def _build(directory: Path, instruction_sets: str) -> None:
    start, options = time.monotonic(), builder.Options(instruction_sets, progress.anywhere)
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


def _shape(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"[1-9]\d*([,x][1-9]\d*)*", text):
        raise argparse.ArgumentTypeError(f"expected positive sizes, as in 512,1024, not {text!r}")
    return tuple(map(int, re.split("[,x]", text)))


def _add_operator_commands(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    test = commands.add_parser("test", help="run the generated checks")
    test.add_argument("operators", nargs="*", metavar="OP", help="the default is all of the pack's")
    test.add_argument("-v", "--verbose", action="store_true", help="show every check")
    test.add_argument(
        "--table", action="store_true", help="print which transforms pass, in Markdown"
    )
    test.add_argument("--device", help="compare that device with the CPU, in place of the checks")
    test.add_argument(
        "--dtype", choices=list(_dtypes.BY_NAME), metavar="DTYPE", help="the only one, on a device"
    )
    bench = commands.add_parser("bench", help="time operators against a plain copy")
    bench.add_argument("operators", nargs="+", metavar="OP")
    bench.add_argument("--shape", type=_shape, action="append", help="as in 512,1024; may repeat")
    bench.add_argument("--dtype", choices=list(_dtypes.BY_NAME), metavar="DTYPE")
    shown = commands.add_parser("explain", help="show an operator's rules and generated code")
    shown.add_argument("operator", metavar="OP")
    shown.add_argument(
        "--target", choices=TARGETS, help="the default is one C kernel, if there is any"
    )
    shown.add_argument(
        "--dtype", choices=[*_dtypes.BY_NAME, "all"], metavar="DTYPE", help="of the kernels, or all"
    )
    for command in (test, bench, shown):
        command.add_argument(
            "--pack",
            dest="directory",
            type=Path,
            metavar="DIR",
            help="the default is the current folder's pack, or else the built-in library",
        )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pyops", description="Tensor operators generated from YAML."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    new = commands.add_parser("new", help="scaffold a pack that pip can install")
    new.add_argument("name", type=Path, metavar="NAME", help="the folder, which names the package")
    check = commands.add_parser("check", help="validate the YAML without compiling")
    build = commands.add_parser("build", help="regenerate, and compile only what changed")
    docs = commands.add_parser("docs", help="print the operator reference, as Markdown")
    for command in (check, build, docs):
        command.add_argument(
            "directory", nargs="?", type=Path, metavar="DIR", help=f"the folder of {OPERATORS_FILE}"
        )
    build.add_argument(
        "--levels",
        default=_default_isas(),
        help="instruction sets: native (the default), all, or a list such as avx2,avx512",
    )
    _add_operator_commands(commands)
    return parser


def _hand_over(checkout: Path, arguments: Sequence[str]) -> None:
    """A checkout's own generator, templates and runtime are the ones that must run."""
    script = (
        "import runpy, sys; sys.path[0] = sys.argv[1]; sys.argv[:2] = ['pyops']; "
        "runpy.run_module('pyops', run_name='__main__')"
    )
    os.execv(sys.executable, [sys.executable, "-c", script, str(checkout), *arguments])


def _run(arguments: Sequence[str], runtime_command: RuntimeCommand | None) -> int:
    options = _parser().parse_args(arguments)
    if options.command == "new":
        _new(options.name)
        return 0
    # An installed copy's built-in library can be looked at, but not checked or built again.
    has_builtin = _is_checkout(sources.HOME) or options.command not in ("check", "build")
    directory = _choose_directory(options.directory, [sources.BUILTIN] * has_builtin)
    if _is_checkout(directory) and directory != sources.HOME:
        _hand_over(directory, arguments)
    if options.command == "check":
        _check(directory)
    elif options.command == "build":
        _build(directory, options.levels)
    elif options.command == "docs":
        print(reference_text(_checked(directory)), end="")
    elif options.command == "explain":
        _explain(directory, options)
    elif runtime_command is None:
        raise BuildError(f"`{options.command}` needs the runtime; run it as `python -m pyops`")
    else:
        return runtime_command(options, directory, lambda: _build(sources.HOME, _default_isas()))
    return 0


def main(arguments: Sequence[str], runtime_command: RuntimeCommand | None = None) -> int:
    atexit.register(gc.freeze)  # or the exit would search a whole library's model for garbage
    try:
        return _run(arguments, runtime_command)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (BuildError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
