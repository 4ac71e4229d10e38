"""Runs the C compiler. Outputs are named by a digest of their inputs, and verified before reuse."""

from __future__ import annotations

import functools
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .._diagnostics import BuildError
from .._process import usable_cores
from . import compiler_messages
from .files import checksum, digest, write

# Contraction stays off so that a formula rounds as written, on every instruction set. Nobody reads
# errno or the floating-point flags, and without that promise no branch would vectorise.
_FLAGS = (
    "-std=c11", "-fPIC", "-fvisibility=hidden", "-fno-math-errno", "-fno-trapping-math",
    "-ffp-contract=off",
)  # fmt: skip
# An author's csrc/ is searched last, which makes it a system folder, where nothing is warned of.
# These mistakes would otherwise build, and then fail to load or give garbage.
_NATIVE_FLAGS = (
    "-Wsystem-headers", "-Werror=implicit-function-declaration", "-Werror=implicit-int",
    "-Werror=int-conversion", "-Werror=return-type",
)  # fmt: skip
_ALL_WARNINGS = ("-Wall", "-Wextra", "-Wno-unused-parameter")
_SEARCH_PATHS = ("CPATH", "C_INCLUDE_PATH", "LIBRARY_PATH")


@dataclass(frozen=True)
class Unit:
    source: Path
    flags: tuple[str, ...]
    fingerprint: str  # of the source; the compiler lists what that includes
    is_authors: bool = False  # it includes a pack's own C


def _words_of(variable: str) -> list[str]:
    try:
        return shlex.split(os.environ.get(variable, ""))
    except ValueError as error:
        raise BuildError(f"{variable} cannot be split into words: {error}") from None


def _prerequisites(path: Path) -> list[str]:
    """The files in a rule that the compiler wrote for make."""
    rule = os.fsdecode(path.read_bytes())
    words = re.findall(r"(?:\\[ #]|[^ \n])+", rule.partition(":")[2].replace("\\\n", " "))
    return [os.path.abspath(re.sub(r"\\([ #])|\$(\$)", r"\1\2", word)) for word in words]


def receipt_of(output: Path) -> Path:
    """Holds the checksums of an output, and of the files that its source included."""
    return output.with_suffix(".json")


class _Headers:
    """The checksums of included files, each read once in a build."""

    def __init__(self, cache: Path) -> None:
        cache.mkdir(parents=True, exist_ok=True)
        cache.touch()
        self._start = cache.stat().st_ctime_ns  # by the file system's clock, which is coarse
        self._checksum = functools.cache(lambda path: checksum(Path(path)))

    def match(self, recorded: dict[str, str]) -> bool:
        return all(self._checksum(path) == value for path, value in recorded.items())

    def record(self, paths: Iterable[str]) -> dict[str, str]:
        """A file that changed during the build may not be what the compiler read, so it gets a
        checksum that never matches."""
        recorded = dict.fromkeys(paths, "")
        for path in recorded:
            with suppress(OSError):
                value = self._checksum(path)
                if not self._start < os.stat(path).st_ctime_ns <= time.time_ns():
                    recorded[path] = value
        return recorded


def _is_intact(output: Path, headers: _Headers | None = None) -> bool:
    try:
        receipt = json.loads(receipt_of(output).read_bytes())
        is_current = headers is None or headers.match(receipt["included"])
        return is_current and checksum(output) == receipt["output"]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return False


class Compiler:
    def __init__(self, cache: Path) -> None:
        names = _words_of("CC")
        self.command = names or [
            next((name for name in ("cc", "gcc", "clang") if shutil.which(name)), "cc")
        ]
        if not shutil.which(self.command[0]):
            found = "`cc`, `gcc` and `clang` were not found"
            if names:
                found = f"`{names[0]}` was not found, which CC names"
            raise BuildError(
                f"pyops needs a C compiler, and {found}. "
                f"{compiler_messages.how_to_install()}, or set CC to the compiler's path"
            )
        self.cache = cache
        self._version = self.run(["--version"])
        # A wrapper or a patched compiler can change while its version does not.
        programs = filter(None, map(shutil.which, self.command))
        self._programs = [checksum(Path(path)) for path in programs]
        self._user_flags = tuple(_words_of("CFLAGS"))
        self._search_paths = [os.environ.get(name, "") for name in _SEARCH_PATHS]
        self.is_clang = "clang" in self._version

    def _call(self, arguments: Sequence[str]) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [*self.command, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            env=os.environ | {"LANGUAGE": "en"},  # its messages are parsed
        )

    def run(self, arguments: Sequence[str]) -> str:
        done = self._call(arguments)
        if done.returncode:
            raise BuildError(compiler_messages.failure([done.stderr.rstrip()]))
        sys.stderr.write(done.stderr)
        return done.stdout

    def _output(self, stem: str, suffix: str, inputs: Sequence[str]) -> Path:
        name = digest([self._version, *self.command, *self._programs, *self._search_paths, *inputs])
        return self.cache / f"{stem}-{name[:20]}{suffix}"

    def _produce(
        self, output: Path, arguments: Sequence[str], headers: _Headers | None = None
    ) -> subprocess.CompletedProcess[str]:
        # The compiler of a killed build may still be writing to that build's files.
        partial = output.with_suffix(f".{os.getpid()}.partial")
        rule = partial.with_suffix(".d")
        listing = ["-MD", "-MF", str(rule), "-MT", "object"] if headers else []
        done = self._call([*arguments, *listing, "-o", str(partial)])
        if done.returncode == 0:
            included = headers.record(_prerequisites(rule)[1:]) if headers else {}
            os.replace(partial, output)
            receipt = {"output": checksum(output), "included": included}
            write(receipt_of(output), json.dumps(receipt))
        rule.unlink(missing_ok=True)
        return done

    def _flags(self, unit: Unit) -> tuple[str, ...]:
        warnings = _NATIVE_FLAGS if unit.is_authors else _ALL_WARNINGS
        return (*_FLAGS, *warnings, *unit.flags, *self._user_flags)

    def _compile(self, unit: Unit, headers: _Headers) -> tuple[bool, list[str]]:
        """Whether it compiled, and the compiler's messages."""
        # An error inside one of pyops's macros belongs where the author used it, as in clang.
        at_use = ["-ftrack-macro-expansion=0"] * (not self.is_clang)
        arguments = [*self._flags(unit), *at_use, "-c", str(unit.source)]
        done = self._produce(self.object_of(unit), arguments, headers)
        messages = compiler_messages.condensed(done.stderr, unit.source, unit.flags)
        if done.returncode and not messages:
            messages = [f"{unit.source}: the compiler ended with status {done.returncode}"]
        return done.returncode == 0, messages

    def object_of(self, unit: Unit) -> Path:
        return self._output(unit.source.stem, ".o", [unit.fingerprint, *self._flags(unit)])

    def compile(self, units: Sequence[Unit], progress: Callable[[int, int], None]) -> int:
        """Compiles the units that have no object yet, and returns how many those were."""
        headers = _Headers(self.cache)
        missing = [unit for unit in units if not _is_intact(self.object_of(unit), headers)]
        missing.sort(key=lambda unit: -unit.source.stat().st_size)
        pool = ThreadPoolExecutor(usable_cores())
        try:
            jobs = {pool.submit(self._compile, unit, headers): unit for unit in missing}
            for finished, job in enumerate(as_completed(jobs), 1):
                compiled, _ = job.result()
                if not compiled and not jobs[job].is_authors:
                    break  # not the author's mistake, so the other units would only repeat it
                progress(finished, len(jobs))
        finally:
            pool.shutdown(cancel_futures=True)
        outcomes = [job.result() for job in jobs if not job.cancelled()]
        if failures := [text for compiled, texts in outcomes if not compiled for text in texts]:
            raise BuildError(compiler_messages.failure(failures))
        if warnings := [text for _, texts in outcomes for text in texts]:
            print(compiler_messages.without_repeats(warnings), file=sys.stderr)
        return len(missing)

    def included_by(self, units: Sequence[Unit]) -> dict[str, str]:
        """The checksums, by path, of the files that the author's C included."""
        objects = (self.object_of(unit) for unit in units if unit.is_authors)
        receipts = (json.loads(receipt_of(each).read_bytes()) for each in objects)
        return {path: value for receipt in receipts for path, value in receipt["included"].items()}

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
        contents = [checksum(Path(path)) for path in objects]
        library = self._output(name, ".so", [*arguments, *contents])
        if not _is_intact(library):
            done = self._produce(library, arguments)
            if done.returncode:
                raise BuildError(compiler_messages.failure([done.stderr.rstrip()]))
            sys.stderr.write(done.stderr)
        return library
