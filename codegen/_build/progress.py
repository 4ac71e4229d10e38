"""Shows how far a build has come."""

from __future__ import annotations

import sys


def on_terminal(finished: int, total: int) -> None:
    """In one line, which is erased at the end."""
    if sys.stderr is not None and sys.stderr.isatty():
        text = f"compiled {finished} of {total}" * (finished < total)
        print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)


def anywhere(finished: int, total: int) -> None:
    """A log gets a line now and then."""
    on_terminal(finished, total)
    if not sys.stderr.isatty() and total > 20 and finished % 20 == 0:
        print(f"compiled {finished} of {total}", file=sys.stderr)
