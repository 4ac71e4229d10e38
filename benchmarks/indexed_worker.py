"""One contestant: `python -m benchmarks.indexed_worker CONTESTANT THREADS [ROW]`.

Given a row, it runs that alone, and prints its results' sketches and the memory that it took."""

import functools
import importlib
import json
import os
import sys
import traceback
from pathlib import Path

from . import turns
from .growth import resident_bytes
from .indexed_calls import Call, prepare
from .indexed_rows import (
    JAX,
    KEOPS,
    NUMBA,
    OUR_ATTENTION,
    OURS,
    ROWS,
    SCIPY,
    WORKSPACE,
    Row,
    smallest,
)
from .indexed_sketch import sketch

_LIBRARIES = {
    OURS: "pyops",
    OUR_ATTENTION: "pyops",
    JAX: "jax",
    KEOPS: "pykeops",
    NUMBA: "numba",
    SCIPY: "scipy",
}


@functools.lru_cache(maxsize=1)  # a row is timed right after its check
def _calls(contestant: str, name: str) -> list[Call]:
    return prepare(contestant, ROWS[name])


def _check(contestant: str, name: str) -> str:
    """The sketches of each way, or an error, which costs the run only this row."""
    try:
        ways = [list(map(sketch, call())) for call in _calls(contestant, name)]
    except Exception as error:
        traceback.print_exc()
        return json.dumps({"error": f"it raised {type(error).__name__}"})
    return json.dumps({"ways": ways})


def _time(contestant: str, name: str) -> float:
    return min(turns.seconds_per_call("f()", {"f": call}) for call in _calls(contestant, name))


def _memory(contestant: str, row: Row) -> str:
    """The peak beyond the inputs, of the first way. A small call loads the compilers before."""
    prepare(contestant, smallest(row.operator))[0]()
    call = prepare(contestant, row)[0]
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = resident_bytes("VmRSS")
    results = call()
    added = resident_bytes("VmHWM") - before
    if row.group == WORKSPACE:
        added -= sum(result.nbytes for result in results)
        if contestant != JAX:  # which has the results' gradients before its call
            added -= sum(result.nbytes for result in results[: -len(row.inputs().differentiated)])
    return json.dumps({"ways": [list(map(sketch, results))], "bytes": added})


def main() -> None:
    contestant, threads = sys.argv[1], int(sys.argv[2])
    os.environ["KEOPS_VERBOSE"] = os.environ["PYKEOPS_VERBOSE"] = "0"  # stdout is for answers
    library = importlib.import_module(_LIBRARIES.get(contestant, "torch"))
    # JAX takes every core that the process may use, and Numba's count is in the environment.
    if contestant not in (JAX, NUMBA, SCIPY):
        importlib.import_module("torch").set_num_threads(threads)
    if library.__name__ == "pyops":
        library.set_num_threads(threads)
    if sys.argv[3:]:
        return print(_memory(contestant, ROWS[sys.argv[3]]))
    turns.serve(
        f"{library.__name__} {library.__version__}",
        functools.partial(_check, contestant),
        functools.partial(_time, contestant),
    )


if __name__ == "__main__":
    main()
