"""Reads one of a pack's two YAML files, with the files that its `include` entries name."""

from __future__ import annotations

import glob
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from .._diagnostics import Report, suggestion
from . import document
from .document import Mapping, Text, Value
from .keys import INCLUDE_KEYS, OPERATOR_KEYS
from .model import YamlFile
from .yaml_file import Unreadable, read_entries, read_file

MAX_NESTING = 16

# Generated comments show these names, so they have no character that could end one.
_FILE_NAME = re.compile(r"[\w ./+-]+\.yaml")


def _is_include(entry: Mapping) -> bool:
    """A derivative has a `name`, and may have an argument that is called `include`."""
    if "include" in entry.keys:
        return "name" not in entry.keys and "func" not in entry.keys
    return len(entry.keys) == 1 and entry.mentions("include", INCLUDE_KEYS | OPERATOR_KEYS)


class FileReader:
    """Gathers in `files` what it reads, by the path within the pack."""

    def __init__(self, directory: Path, top_names: tuple[str, ...], report: Report) -> None:
        self._directory, self._report = directory, report
        self.files: dict[str, YamlFile | None] = dict.fromkeys(top_names)
        self._reached = {name: "is read without an `include`" for name in top_names}

    def entries(self, name: str, depth: int = 0) -> list[Value | Unreadable]:
        """Raises the mistakes that leave nothing of this file to read, and reports the others."""
        file = self.files[name] = read_file(self._directory / name)
        found: list[Value | Unreadable] = []
        for entry in read_entries(self._directory, name, file.content, self._report):
            if isinstance(entry, Mapping) and _is_include(entry):
                found += self._included(entry, depth + 1)
            else:
                found.append(entry)
        return found

    def _included(self, entry: Mapping, depth: int) -> Iterator[Value | Unreadable]:
        """What cannot be read counts as a broken entry, which might have declared anything."""
        self._report.attempt(entry.allow, INCLUDE_KEYS)
        words = entry.read("include", document.words, self._report)
        if words is None:
            yield Unreadable(())
        for word in words or ():
            name = self._report.attempt(self._name, word, depth)
            entries = self._report.attempt(self.entries, name, depth) if name else None
            yield from [Unreadable(())] if entries is None else entries

    def _name(self, word: Text, depth: int) -> str:
        given, folder = word.value.strip(), posixpath.dirname(word.position.path_in_pack)
        if not _FILE_NAME.fullmatch(given):
            raise word.error(
                "expected the path of one file, which ends in `.yaml` and has only letters, "
                "digits, spaces and `_ . / + -`"
            )
        name = posixpath.normpath(posixpath.join(folder, given))
        if name.startswith(("/", "../")):
            raise word.error(f"`{given}` must be a relative path that stays inside the pack")
        if name in self._reached:
            raise word.error(f"`{name}` {self._reached[name]}; remove this")
        if not posixpath.isfile(self._directory / name):
            pattern = posixpath.join(posixpath.dirname(given), "*.yaml")
            beside = glob.glob(pattern, root_dir=self._directory / folder)
            hint = suggestion(given, beside) or "; a path starts at the folder of this file"
            raise word.error(f"the pack has no file `{name}`{hint}")
        if depth > MAX_NESTING:
            raise word.error(f"includes are nested more than {MAX_NESTING} deep")
        self._reached[name] = f"is already included at {word.position}"
        return name
