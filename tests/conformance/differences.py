"""Reads differences.yaml."""

from pathlib import Path

import yaml

_ENTRIES = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text("utf-8"))


def may_differ(info, aspect, dtype=None, sample=""):
    return any(
        info.full_name in entry["operators"]
        and aspect in entry["aspects"]
        and dtype in entry.get("dtypes", [dtype])
        and entry.get("sample", "") in sample
        for entry in _ENTRIES
    )
