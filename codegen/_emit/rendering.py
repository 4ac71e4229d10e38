"""Jinja2, which only lays out text that the emitters have already decided on."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import jinja2

from .._front.model import Operator

TEMPLATES = Path(__file__).parent / "templates"


@cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )


def render(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.j2").render(values)


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" if line else "" for line in lines]


def origin(operator: Operator) -> str:
    """The reader has checked both the identifier and the path, so this is safe in any comment."""
    position = operator.position
    return f"{operator.schema.full_name}, from {position.path_in_pack}:{position.line}"
