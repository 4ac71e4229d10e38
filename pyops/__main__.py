"""The `pyops` command."""

from __future__ import annotations

import importlib
import sys


def main() -> None:
    sys.exit(importlib.import_module("pyops.codegen._cli").main(sys.argv[1:]))


if __name__ == "__main__":
    main()
