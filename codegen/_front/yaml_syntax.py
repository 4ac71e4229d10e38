"""Explains why text is not YAML, in terms of what its author probably meant."""

from __future__ import annotations

import re

import yaml

from .._diagnostics import Position, SourceError

# Pasted text can have no-break or zero-width spaces where YAML needs plain ones, or none.
_FALSE_SPACE = re.compile(r"[ -]*(?:\w+:)?([^\S \t]|[\u200b\ufeff])")
_LEADING_TAB = re.compile(r"[ -]*\t")
_KEY_AND_VALUE = re.compile(r"[ -]*+[\w, ]++: +(\S)")
_INDICATORS = "*&%@`!>|-?,[]{}"


def false_space(start: Position, line_count: int) -> SourceError | None:
    """The first such character in the lines from `start` on."""
    lines = start.source[start.line - 1 : start.line - 1 + line_count]
    for number, line in enumerate(lines, start.line):
        if found := _FALSE_SPACE.match(line):
            return SourceError(
                start.at(number, found.start(1) + 1),
                f"YAML does not read U+{ord(found[1]):04X} as a space; type a plain one",
            )
    return None


def _remedy(error: yaml.MarkedYAMLError, at: Position) -> str:
    line = "".join(at.source[at.line - 1 : at.line])
    problem, context = str(error.problem), str(error.context)
    value = _KEY_AND_VALUE.match(line)
    if (tab := _LEADING_TAB.match(line)) and at.column <= tab.end():
        return "indent with spaces, not tabs"
    if line.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        return "this is the marker of an unresolved merge conflict"
    if line.lstrip().startswith("```"):
        return "remove the Markdown fence"
    if "escape" in problem or "hexdecimal" in problem:
        return "inside double quotes a backslash starts an escape; use single quotes"
    if "quoted scalar" in context:
        return "close the quote"
    if value and value[1] in "'\"":
        return "text that starts with a quote ends at the next one; put it under a `|`"
    if "flow" in context:
        return "quote text that has brackets, braces or `: `, or write one key per line"
    if value and value[1] in _INDICATORS and at.column >= value.end():
        return f"quote text that starts with `{value[1]}`"
    if "mapping values" in problem and value and at.column > value.end():
        return "quote text that has `: `, or put it under a `|`"
    if "mapping values" in problem:
        return "line this key up with the others, and write `: ` after the key above it"
    if "simple key" in context:
        return "this line needs `key: `, or more indentation if it continues a value"
    return "line up the keys of an entry, and start each entry with `- `"


def syntax_error(error: yaml.MarkedYAMLError, at: Position, opened: Position) -> SourceError:
    """`opened` is where the thing that was being read begins."""
    problem = str(error.problem)
    if "cannot start any token" in problem:
        line = "".join(at.source[at.line - 1 : at.line])
        problem += f" ({line[at.column - 1 : at.column]!r})"
    # These are noticed only further on, often at the end of the file.
    unfinished = "simple key" in str(error.context) or problem.startswith("found unexpected")
    at = opened if unfinished else at
    return SourceError(at, f"invalid YAML: {problem}; {_remedy(error, at)}")
