"""What can be told about a lowered formula from the operations in it."""

from __future__ import annotations

from collections.abc import Iterable

from .._dtypes import BOOL
from .graph import Node, walk


def only_selects(outputs: Iterable[Node]) -> bool:
    """Whether it compares its inputs and picks among them, and does no arithmetic."""
    operations = [node for node in walk(outputs) if node.op == "primitive"]
    return bool(operations) and all(
        node.dtype is BOOL or node.detail.selects for node in operations
    )
