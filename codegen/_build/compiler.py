"""Runs the C compiler. Outputs are named by a digest of all that affects them, so none is stale."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

from .._diagnostics import BuildError
from .files import digest

# Contraction stays off so that a formula rounds as written, on every instruction set. Nobody reads
# errno or the floating-point flags, and without that promise no branch would vectorise.
_FLAGS = (
    "-std=c11", "-fPIC", "-fvisibility=hidden", "-fno-math-errno", "-fno-trapping-math",
    "-ffp-contract=off", "-Wall", "-Wextra", "-Wno-unused-parameter",
)  # fmt: skip


@dataclass(frozen=True)
class Unit:
    source: Path
    flags: tuple[str, ...]
    fingerprint: str  # of the source and of everything it includes


def _words_of(variable: str) -> list[str]:
    try:
        return shlex.split(os.environ.get(variable, ""))
    except ValueError as error:
        raise BuildError(f"{variable} cannot be split into words: {error}") from None


class Compiler:
    def __init__(self, cache: Path) -> None:
        names = _words_of("CC")
        self.command = names or [
            next((name for name in ("cc", "gcc", "clang") if shutil.which(name)), "cc")
        ]
        if not shutil.which(self.command[0]):
            raise BuildError(
                f"pyops needs a C compiler, and `{self.command[0]}` was not found. "
                "Install gcc or clang (on Debian: apt install gcc), or set CC"
            )
        self.cache = cache
        self._version = self.run(["--version"])
        self._user_flags = tuple(_words_of("CFLAGS"))
        self.is_clang = "clang" in self._version

    def run(self, arguments: Sequence[str]) -> str:
        done = subprocess.run(
            [*self.command, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode:
            raise BuildError(f"the C compiler failed:\n{done.stderr.rstrip()}")
        sys.stderr.write(done.stderr)
        return done.stdout

    def _output(self, stem: str, suffix: str, inputs: Sequence[str]) -> Path:
        return self.cache / f"{stem}-{digest([self._version, *self.command, *inputs])[:20]}{suffix}"

    def _produce(self, output: Path, arguments: Sequence[str]) -> None:
        self.cache.mkdir(parents=True, exist_ok=True)
        partial = output.with_suffix(".partial")
        self.run([*arguments, "-o", str(partial)])
        os.replace(partial, output)

    def _flags(self, unit: Unit) -> tuple[str, ...]:
        return (*_FLAGS, *unit.flags, *self._user_flags)

    def object_of(self, unit: Unit) -> Path:
        return self._output(unit.source.stem, ".o", [unit.fingerprint, *self._flags(unit)])

    def compile(self, units: Sequence[Unit], progress: Callable[[int, int], None]) -> int:
        """Compiles the units that have no object yet, and returns how many those were."""
        missing = [unit for unit in units if not self.object_of(unit).exists()]
        missing.sort(key=lambda unit: -unit.source.stat().st_size)
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        pool = ThreadPoolExecutor(cores)
        try:
            jobs = [
                pool.submit(
                    self._produce,
                    self.object_of(unit),
                    [*self._flags(unit), "-c", str(unit.source)],
                )
                for unit in missing
            ]
            for finished, job in enumerate(as_completed(jobs), 1):
                job.result()
                progress(finished, len(jobs))
        finally:
            pool.shutdown(cancel_futures=True)
        return len(missing)

    def link(self, name: str, units: Sequence[Unit], flags: Sequence[str] = ()) -> Path:
        objects = [str(self.object_of(unit)) for unit in units]
        arguments = [
            "-shared",
            *objects,
            *flags,
            "-lm",
            *self._user_flags,
            *_words_of("LDFLAGS"),
        ]
        library = self._output(name, ".so", arguments)
        if not library.exists():
            self._produce(library, arguments)
        return library
