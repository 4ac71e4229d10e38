"""What a built pack assumes about pyops. Its manifest records this, and its import checks it."""

from __future__ import annotations

import re
from pathlib import Path

from .._diagnostics import BuildError
from .sources import Checked

# Raise this when Python that was generated earlier would no longer run correctly: when a name of
# pyops/_calls/support.py, or anything else private that generated code uses, goes or changes.
PYTHON_VERSION = 12


def versions(root: Path) -> dict[str, int]:
    header = root / "csrc" / "include" / "pyops" / "abi.h"
    found = re.search(r"^#define PYOPS_ABI_VERSION (\d+)", header.read_text("utf-8"), re.M)
    if found is None:
        raise BuildError(f"{header} does not define PYOPS_ABI_VERSION as a number")
    return {"C": int(found[1]), "Python": PYTHON_VERSION}


def needs(checked: Checked) -> dict[str, object]:
    pack = checked.pack
    assert pack.builtin is not None
    # These calls pass every argument by position, so any change to the schema breaks them.
    called = set(re.findall(r"\b_builtin\._run_(\w+)", checked.python_files["operators.py"]))
    references = (body.reference for op in pack.operators for body in op.references)
    return {
        "calls": {op.key: str(op.schema) for op in pack.builtin.operators if op.key in called},
        "imports": sorted({name.partition(".")[0] for name in references if name}),
    }
