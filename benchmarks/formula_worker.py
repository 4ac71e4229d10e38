"""One way to write the formulas: `python -m benchmarks.formula_worker CONTESTANT THREADS`."""

import functools
import importlib
import math
import sys
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from . import turns

GATED = "gated, forward and backward"
GATED_FORWARD = "gated, forward"
RMS_SCALE = "rms_scale, forward and backward"
SOFTMAX = "softmax of rows"

_SQUARE, _TALL = (1024, 1024), (4096, 1024)
# Each work's function, its inputs' shapes, and whether the gradients are part of it.
_WORKS: dict[str, tuple[str, list[tuple[int, ...]], bool]] = {
    GATED: ("gated", [_SQUARE, _SQUARE], True),
    GATED_FORWARD: ("gated", [_SQUARE, _SQUARE], False),
    RMS_SCALE: ("rms_scale", [_TALL, _TALL[1:]], True),
    SOFTMAX: ("softmax", [_TALL], False),
}
_PEERS = {
    "PyTorch eager": "torch",
    "torch.compile": "torch",
    "JAX": "jax",
    "numexpr": "numexpr",
    "Numba": "numba",
    "Numba on one thread": "numba",
}


def by_hand(name: str, grad: Any, x: Any, y: Any = None) -> list[Any]:
    """The result, and then the gradients."""
    if name == "softmax":
        return [np.exp(x) / np.exp(x).sum(1, keepdims=True)]
    if name == "gated":
        gate = 1 / (1 + np.exp(-1.702 * x))
        slope = y * gate * (1 + 1.702 * x * (1 - gate)) + 0.1
        return [x * gate * y + 0.1 * x, grad * slope, grad * x * gate]
    scale = 1 / np.sqrt(np.mean(x * x, 1, keepdims=True) + 1e-6)
    unit = x * scale
    pulled = grad * y - unit * np.mean(grad * y * unit, 1, keepdims=True)
    return [unit * y, scale * pulled, (grad * unit).sum(0)]


def in_python(lib: Any, name: str) -> Callable[..., Any]:
    kept = getattr(lib, "kept", "keepdim")

    def gated(x: Any, y: Any) -> Any:
        return x * lib.sigmoid(1.702 * x) * y + 0.1 * x

    def rms_scale(x: Any, weight: Any) -> Any:
        return x * lib.rsqrt((x * x).mean(-1, **{kept: True}) + 1e-6) * weight

    def softmax(x: Any) -> Any:
        return lib.softmax(x, 1)

    functions: list[Callable[..., Any]] = [gated, rms_scale, softmax]
    return next(function for function in functions if function.__name__ == name)


@functools.cache
def _function(contestant: str, lib: Any, name: str) -> Any:
    slope, leak, one = map(np.float32, (1.702, 0.1, 1))  # or the peers would compute in float64
    if contestant == "numexpr":
        formula, constants = "x / (1 + exp(-a * x)) * y + b * x", {"a": slope, "b": leak}
        return lambda x, y: lib.evaluate(formula, {"x": x, "y": y, **constants})
    if contestant.startswith("Numba"):
        target = "parallel" if contestant == "Numba" else "cpu"
        vectorize = lib.vectorize(["float32(float32, float32)"], target=target)
        return vectorize(lambda x, y: x / (one + math.exp(-slope * x)) * y + leak * x)
    if contestant.startswith("pack"):
        pack = lib.load_pack(Path(__file__).parent / "pack")
        return getattr(lib.interop.register_torch(pack) if "ops" in contestant else pack, name)
    if contestant.startswith("fuse"):
        return lib.fuse(in_python(lib, name))
    function = in_python(lib, name)
    return lib.compile(function, fullgraph=True) if contestant == "torch.compile" else function


def _arrays(work: str) -> list[Any]:
    """The result's gradient, and then the inputs."""
    shapes, rng = _WORKS[work][1], np.random.default_rng(0)
    return [rng.standard_normal(shape, np.float32) for shape in (shapes[0], *shapes)]


def _jax_call(jax: Any, work: str) -> Callable[[], Any]:
    """Both passes are one program, which is JAX's fastest way."""
    words = SimpleNamespace(sigmoid=jax.nn.sigmoid, rsqrt=jax.lax.rsqrt, kept="keepdims")
    function, arrays = in_python(words, _WORKS[work][0]), list(map(jax.device_put, _arrays(work)))

    def both(grad: Any, *inputs: Any) -> Any:
        result, pull_back = jax.vjp(function, *inputs)
        return result, *pull_back(grad)

    compiled = jax.jit(both)
    return lambda: jax.block_until_ready(compiled(*arrays))


def _call(contestant: str, lib: Any, tensors: Any, work: str) -> Callable[[], Any]:
    if contestant == "JAX":
        return _jax_call(lib, work)
    name, _, backward = _WORKS[work]
    function, (grad, *inputs) = _function(contestant, lib, name), _arrays(work)
    if tensors is not np:
        grad = tensors.tensor(grad)
        inputs = [tensors.tensor(array, requires_grad=backward) for array in inputs]

    def both() -> Any:
        result = function(*inputs)
        return result, *tensors.autograd.grad(result, inputs, grad)

    return both if backward else lambda: (function(*inputs),)


def _agrees(results: Any, work: str) -> bool:
    wanted = by_hand(_WORKS[work][0], *(array.astype("float64") for array in _arrays(work)))
    arrays = (np.asarray(item.detach() if hasattr(item, "detach") else item) for item in results)
    return all(
        (got.shape, got.dtype) == (want.shape, np.dtype("float32"))
        and np.abs(got - want).max() <= 1e-5 * np.abs(want).max()
        for got, want in zip(arrays, wanted, strict=False)
    )


def main() -> None:
    contestant, threads = sys.argv[1], int(sys.argv[2])
    lib = tensors = importlib.import_module(_PEERS.get(contestant, "pyops"))
    if "torch" in contestant.lower():
        tensors = importlib.import_module("torch")
    elif "arrays" in contestant or contestant in _PEERS:
        tensors = np
    for library in {lib, tensors} - {np}:
        if contestant != "JAX":  # which takes every core that the process may use
            library.set_num_threads(threads)
    turns.serve(
        f"{lib.__name__} {lib.__version__}",
        lambda work: _agrees(_call(contestant, lib, tensors, work)(), work),
        lambda work: turns.seconds_per_call("f()", {"f": _call(contestant, lib, tensors, work)}),
    )


if __name__ == "__main__":
    main()
