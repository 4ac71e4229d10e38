"""The process that holds one library: `python -m benchmarks.worker LIBRARY THREADS`.

It prints the library's version, then answers each line `check INDEX` or `time INDEX` with one line.
"""

import functools
import importlib
import math
import sys
import timeit
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import workloads
from .rows import ROWS, Row

BATCH_SECONDS = 0.005
MEASURE_SECONDS = 0.03

_INPUTS = ("a", "b", "g", "w", "mask", "row")


@functools.lru_cache(maxsize=len(_INPUTS))
def _values(name: str, shape: tuple[int, ...]) -> NDArray[Any]:
    rng = np.random.default_rng(_INPUTS.index(name))
    unit = rng.random(shape[-1:] if name == "row" else shape, dtype=np.float32)
    if name == "mask":
        return unit < 0.5
    return unit if name == "w" else unit * 1.5 + 0.5


def _prepare(lib: Any, row: Row) -> tuple[str, dict[str, Any]]:
    """The row's expression for `lib`, and its namespace. Each library allocates its own inputs."""
    code = (row.arrays or row.tensors) if lib is np else row.tensors
    namespace = {**vars(workloads), "lib": lib}
    for name in set(compile(code, row.name, "eval").co_names) & set(_INPUTS):
        values = _values(name, row.shape)
        namespace[name] = (
            values if lib is np else lib.tensor(values, requires_grad=name in row.requires_grad)
        )
    return code, namespace


def _outputs(lib: Any, row: Row) -> list[NDArray[Any]]:
    result = eval(*_prepare(lib, row))
    results = result if isinstance(result, tuple) else (result,)
    return [np.asarray(item if lib is np else item.detach().numpy()) for item in results]


def agrees_with_numpy(lib: Any, row: Row) -> bool:
    return all(
        (got.shape, got.dtype) == (want.shape, want.dtype)
        and np.allclose(got, want, rtol=2e-5, atol=1e-6)
        for got, want in zip(_outputs(lib, row), _outputs(np, row), strict=True)
    )


def seconds_per_call(lib: Any, row: Row) -> float:
    """The time of one call in the fastest batch: a busy machine only ever adds time."""
    code, namespace = _prepare(lib, row)
    # timeit turns the collector off, which would flatter a library that makes Python objects.
    timer = timeit.Timer(code, "import gc; gc.enable()", globals=namespace)
    calls = 1
    while (elapsed := timer.timeit(calls)) < BATCH_SECONDS:  # also warms caches and pools
        calls *= 2
    batches = math.ceil(MEASURE_SECONDS / elapsed)
    return min(elapsed, *timer.repeat(batches, calls)) / calls


def main() -> None:
    lib = importlib.import_module(sys.argv[1])
    if lib is not np:
        lib.set_num_threads(int(sys.argv[2]))
    print(getattr(lib, "__version__", "(no version)"), flush=True)
    for line in sys.stdin:
        request, index = line.split()
        answer = agrees_with_numpy if request == "check" else seconds_per_call
        print(answer(lib, ROWS[int(index)]), flush=True)


if __name__ == "__main__":
    main()
