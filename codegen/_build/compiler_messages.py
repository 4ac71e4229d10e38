"""Turns the C compiler's output into what an author needs to read."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from .._diagnostics import Position, SourceError

_DIAGNOSTIC = re.compile(
    r"(?P<place>(?P<file>.+?):\d+:\d+): (?P<level>(?:fatal )?error|warning|note): "
)
_CONTEXT = re.compile(
    r"In file included from | +from .*:\d+[:,]$|.*: (In .*function .*|At top level):$"
    r"|\d+ (warning|error)s? .*generated\.$|compilation terminated\.|cc1: .* treated as errors"
)
_NATIVE_INCLUDE = re.compile(r"^#define PYOPS_KERNEL .*\n#include <(.+)>", re.MULTILINE)
_C_LIBRARY = re.compile(r"\b(std(int|def|bool|lib)|math|string|limits)\.h\b.*(No such|not found)")
_NESTED_FUNCTION = re.compile("invalid storage class for function|definition is not allowed here")
_INSTALLERS = {
    "apt": "apt install build-essential",
    "dnf": "dnf install gcc",
    "apk": "apk add build-base",
    "pacman": "pacman -S gcc",
    "zypper": "zypper install gcc",
}


def how_to_install() -> str:
    if sys.platform == "darwin":
        return "Install clang with `xcode-select --install`"
    command = next((line for tool, line in _INSTALLERS.items() if shutil.which(tool)), None)
    return f"Install gcc or clang, as with `{command or _INSTALLERS['apt']}`"


def _blocks(output: str) -> Iterator[list[str]]:
    """Each diagnostic with its source excerpt, and without the includes that led to it."""
    block: list[str] = []
    for line in output.splitlines():
        if not line.startswith(" ") and (_DIAGNOSTIC.match(line) or _CONTEXT.match(line)) and block:
            yield block
            block = []
        if not _CONTEXT.match(line):
            block.append(line)
    if block:
        yield block


def _authors_file(generated: Path, flags: Sequence[str]) -> Path | None:
    """The native source that a generated file includes, once for each dtype."""
    found = _NATIVE_INCLUDE.search(generated.read_text("utf-8", "replace"))
    folders = (flags[index + 1] for index, flag in enumerate(flags) if flag == "-idirafter")
    paths = (Path(folder, found[1]) for folder in folders) if found else ()
    return next(filter(os.path.isfile, paths), None)


def _unfinished(source: Path, complaint: str) -> str:
    """The author's file compiled, but left the generated code after it in no state to."""
    lines = tuple(source.read_text("utf-8-sig", "replace").rstrip().split("\n"))
    end = Position(str(source), len(lines), max(len(lines[-1]), 1), lines)
    remedy = "it needs one `PYOPS_KERNEL { ... }`, with every brace closed"
    return str(SourceError(end, f"error: the code after this file fails ({complaint}); {remedy}"))


def condensed(output: str, source: Path, flags: Sequence[str]) -> list[str]:
    """The messages about one unit. Those about a native kernel point at its author's file."""
    author = _authors_file(source, flags) if output else None
    if author is None:
        return [output.rstrip()] if output.strip() else []
    blocks = [(_DIAGNOSTIC.match(block[0]), block) for block in _blocks(output)]
    earlier = {found["place"] for found, _ in blocks if found and "note: previous" in found.string}
    messages, in_generated, is_located = [], [], False
    for found, block in blocks:
        is_error = bool(found and "error" in found["level"])
        if found and found["file"] in (str(source), "<scratch space>"):
            in_generated += [block[0][found.end() :]] * is_error
            continue
        if is_located and "control reaches end" in block[0]:
            continue  # gcc has dropped a `return` that had an error
        if found and is_error and found["place"] in earlier:
            block[0] += "; the file is included once per dtype, so write PYOPS_LOCAL(name)"
        elif is_error and _NESTED_FUNCTION.search(block[0]):
            block[0] += "; is a brace left open?"
        is_located |= is_error
        messages.append("\n".join(block))
    if in_generated and not is_located:
        messages.append(_unfinished(author, in_generated[0]))
    return messages


def without_repeats(messages: Iterable[str]) -> str:
    """A file is compiled once for each dtype and instruction set, with mostly the same mistakes."""
    by_place: dict[str, str] = {}
    for message in messages:
        found = _DIAGNOSTIC.match(message)
        by_place.setdefault(found[0] if found else message, message)
    return "\n".join(by_place.values())


def failure(messages: Iterable[str]) -> str:
    text = without_repeats(messages)
    if _C_LIBRARY.search(text):
        text += f"\nThe C library's headers are missing. {how_to_install()}"
    return f"the C compiler failed:\n{text}"
