"""The process that holds one library: `python -m benchmarks.sweep.worker LIBRARY THREADS`."""

import importlib
import json
import sys
import warnings

import numpy as np

from . import running
from .rows import Row


def main() -> None:
    lib = importlib.import_module(sys.argv[1])
    if lib is not np:
        lib.set_num_threads(int(sys.argv[2]))
    warnings.simplefilter("ignore")
    print(lib.__name__, lib.__version__, flush=True)
    for line in sys.stdin:
        row = Row(*json.loads(line.partition(" ")[2]))
        try:
            print(json.dumps(running.measure(lib, row)), flush=True)
        except Exception as error:
            print(json.dumps(f"{type(error).__name__}: {error}"), flush=True)


if __name__ == "__main__":
    main()
