"""The JSON Schemas that give an editor completion and hover help for a pack's YAML."""

from __future__ import annotations

from pathlib import Path

from .packs import DERIVATIVES_FILE, OPERATORS_FILE

_FOLDER = Path(__file__).resolve().parents[1] / "_schemas"


def json_schema_paths() -> dict[str, Path]:
    """By the name of the YAML file that each describes."""
    return {
        name: _FOLDER / f"{Path(name).stem}.schema.json"
        for name in (OPERATORS_FILE, DERIVATIVES_FILE)
    }
