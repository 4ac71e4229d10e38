"""Reads an entry's `test` key, which guides `pyops test`."""

from __future__ import annotations

from . import document
from .document import Value
from .model import Hints, Parameter


def read_hints(value: Value | None, parameters: tuple[Parameter, ...]) -> Hints:
    if value is None:
        return Hints()
    keys = document.mapping(value, "`reference`")
    keys.allow(("reference",))
    return Hints(reference=document.text(keys.require("reference")))
