"""The process that holds one library: `python -m benchmarks.worker LIBRARY THREADS`."""

import functools
import importlib
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import turns, workloads
from .rows import ROWS, Row

_INPUTS = ("a", "b", "g", "w", "mask", "row", "x", "columns", "rows")


@functools.lru_cache(maxsize=len(_INPUTS))
def _values(name: str, shape: tuple[int, ...]) -> NDArray[Any]:
    rng = np.random.default_rng(_INPUTS.index(name))
    if name == "x":
        return rng.standard_normal(shape, dtype=np.float32)
    if name in ("columns", "rows"):
        return (
            rng.integers(shape[-1], size=shape) if name == "columns" else rng.permutation(shape[0])
        )
    unit = rng.random(shape[-1:] if name == "row" else shape, dtype=np.float32)
    if name == "mask":
        return unit < 0.5
    return unit if name == "w" else unit * 1.5 + 0.5


def prepare(lib: Any, row: Row) -> tuple[str, dict[str, Any]]:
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
    result = eval(*prepare(lib, row))
    results = result if isinstance(result, tuple) else (result,)
    return [np.asarray(item if lib is np else item.detach().numpy()) for item in results]


def _agree(got: NDArray[Any], want: NDArray[Any], is_random: bool) -> bool:
    if (got.shape, got.dtype) != (want.shape, want.dtype):
        return False
    if is_random:
        deciles = np.linspace(0.1, 0.9, 9)
        return np.allclose(np.quantile(got, deciles), np.quantile(want, deciles), atol=0.01)
    return np.allclose(got, want, rtol=2e-5, atol=1e-6)


def agrees_with_numpy(lib: Any, row: Row) -> bool:
    return all(
        _agree(got, want, row.is_random)
        for got, want in zip(_outputs(lib, row), _outputs(np, row), strict=True)
    )


def main() -> None:
    lib, rows = importlib.import_module(sys.argv[1]), {row.name: row for row in ROWS}
    if lib is not np:
        lib.set_num_threads(int(sys.argv[2]))
    turns.serve(
        f"{lib.__name__} {lib.__version__}",
        lambda name: lib is np or agrees_with_numpy(lib, rows[name]),
        lambda name: turns.seconds_per_call(*prepare(lib, rows[name])),
    )


if __name__ == "__main__":
    main()
