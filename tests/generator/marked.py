"""Small YAML entries, in which ▸ marks the place where an error is expected."""

from contextlib import chdir
from functools import cache
from pathlib import Path

import pytest

from generator.miniature import ROOT, write_pack
from pyops.codegen._build.sources import check_folder
from pyops.codegen._diagnostics import BuildError
from pyops.codegen._front.packs import read_pack

FILES = ("native_functions.yaml", "derivatives.yaml")
UNARY = "f(Tensor self) -> Tensor"
BINARY = "f(Tensor self, Tensor other) -> Tensor"


def entry(*lines, func=UNARY):
    return "\n  ".join([f"- func: {func}", *lines]) + "\n"


def schema(func):
    return entry("pointwise: self", func=func)


def formula(text, *lines, func=UNARY):
    return entry(*lines, f"pointwise: {text}".replace("\n", "\n    "), func=func)


def reduction(func=UNARY, **keys):
    keys = {"identity": "0", "combine": "a + b"} | keys
    return entry("reduction:", *(f"  {key}: {value}" for key, value in keys.items()), func=func)


def native(*lines, func=UNARY):
    return entry("native:", *(f"  {line}" for line in lines), func=func)


def rule(*lines, name="f"):
    return "\n  ".join([f"- name: {name}", *lines]) + "\n"


GOOD, PRODUCT = formula("self"), formula("self * other", func=BINARY)
OTHER = "g(Tensor self) -> Tensor"


def write_marked(directory, texts):
    """Returns the marked places, in the order of a report."""
    places = []
    write_pack(directory, None, sources={"kernel.c": ""})
    for name, text in zip(FILES, texts, strict=False):
        (directory / name).write_text(text.replace("▸", ""), "utf-8")
        for number, line in enumerate(text.split("\n"), 1):
            marks = [index for index, character in enumerate(line) if character == "▸"]
            places += [(name, number, at - before + 1) for before, at in enumerate(marks)]
    return [f"{name}:{line}:{column}" for name, line, column in sorted(places)]


def places_in(report):
    return [line.partition(": ")[0] for line in report.splitlines() if line[0] != " "]


@cache
def _builtin():
    return read_pack(ROOT, None)


def check(directory):
    with chdir(directory):
        return check_folder(Path(), _builtin(), ROOT / "pyops")


def refusal(directory):
    with pytest.raises(BuildError) as raised:
        check(directory)
    return str(raised.value)


def assert_reported(directory, *texts):
    """There must be an error at each mark, and no other. Returns the report."""
    places = write_marked(directory, texts)
    report = refusal(directory)
    assert places_in(report) == places, report
    return report
