"""One library on the GPU: `python -m benchmarks.gpu_worker CONTESTANT THREADS`."""

import functools
import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from . import turns
from .formula_worker import in_python

FORMULAS = ("gated", "rms_scale")  # a pack's operators, which PyTorch also gets to compile
_LARGE = (65536, 1024)  # 256 MiB of float32, which no GPU's cache holds
_VECTOR, _SQUARE, _HEADS = (1 << 26,), (8192, 8192), (4, 16, 1024, 64)
_QUEUED_SECONDS = 0.004
_TOLERANCES = {"float32": 1e-5, "bfloat16": 2**-7}  # as shares of the largest element


class Work(NamedTuple):
    code: str  # one of FORMULAS, or an expression of the inputs `a`, `b` and `c`
    shapes: tuple[tuple[int, ...], ...]
    passes: int = 0  # how many tensors of the first shape it reads or writes, if that is its cost
    dtype: str = "float32"
    backward: bool = False


COPY = "copy"
WORKS = {
    COPY: Work("a.copy_(b)", (_LARGE, _LARGE), 2),
    "a + b": Work("a + b", (_LARGE, _LARGE), 3),
    "a + b in bfloat16": Work("a + b", (_LARGE, _LARGE), 3, "bfloat16"),
    "a + row": Work("a + b", (_LARGE, _LARGE[1:]), 2),
    "sin": Work("a.sin()", (_LARGE,), 2),
    "gelu in bfloat16": Work("F.gelu(a)", (_LARGE,), 2, "bfloat16"),
    "transposing copy": Work("a.t().contiguous()", (_SQUARE,), 2),
    "gated, forward": Work("gated", (_LARGE, _LARGE), 3),
    "gated, forward and backward": Work("gated", (_LARGE, _LARGE), 8, backward=True),
    "rms_scale, forward": Work("rms_scale", (_LARGE, _LARGE[1:]), 2),
    "rms_scale, forward and backward": Work("rms_scale", (_LARGE, _LARGE[1:]), 5, backward=True),
    "softmax of rows": Work("a.softmax(1)", (_LARGE,), 2),
    "softmax of odd rows": Work("a.softmax(1)", ((65536, 1023),), 2),
    "softmax of columns": Work("a.softmax(0)", (_SQUARE,), 2),
    "layer norm": Work("F.layer_norm(a, b.shape, b, b)", (_LARGE, _LARGE[1:]), 2),
    "batch norm": Work("F.batch_norm(a, None, None, training=True)", ((256, 64, 64, 64),), 3),
    "sum of all": Work("a.sum()", (_VECTOR,), 1),
    "sum of rows": Work("a.sum(1)", (_LARGE,), 1),
    "sum of columns": Work("a.sum(0)", (_LARGE,), 1),
    "cumsum of a vector": Work("a.cumsum(0)", (_VECTOR,), 2),
    "topk, 8 of 32,768": Work("a.topk(8).values", ((256, 32768),)),
    "product of 8192 x 8192 in bfloat16": Work("a @ b", (_SQUARE, _SQUARE), 0, "bfloat16"),
    "3 x 3 convolution": Work("F.conv2d(a, b, padding=1)", ((64, 128, 56, 56), (128, 128, 3, 3))),
    "causal attention in bfloat16": Work(
        "F.scaled_dot_product_attention(a, b, c, is_causal=True)", (_HEADS,) * 3, 0, "bfloat16"
    ),
    "a + b on 8 elements": Work("a + b", ((8,), (8,))),
    "product of 8 x 8": Work("a @ b", ((8, 8), (8, 8))),
}


@functools.cache
def _function(lib: Any, work: Work, compiled: bool) -> Any:
    if work.code not in FORMULAS:
        names = ", ".join("abc"[: len(work.shapes)])
        return eval(f"lambda {names}: {work.code}", {"F": lib.nn.functional})
    if lib.__name__ == "pyops":
        return getattr(lib.load_pack(Path(__file__).parent / "pack"), work.code)
    function = in_python(lib, work.code)
    return lib.compile(function, fullgraph=True, dynamic=False) if compiled else function


@functools.cache
def _eighths(shape: tuple[int, ...], seed: int) -> Any:
    """Their numerators. bfloat16 holds and adds such values exactly."""
    return np.random.default_rng(seed).integers(-24, 25, shape, np.int8)


def prepared(
    lib: Any, work: Work, device: str = "cuda", dtype: str = "", compiled: bool = False
) -> Callable[[], Any]:
    def tensor(seed: int, shape: tuple[int, ...]) -> Any:
        numerators = lib.from_numpy(_eighths(shape, seed)).to(device)
        return numerators.to(getattr(lib, dtype or work.dtype)) / 8

    function = _function(lib, work, compiled)
    inputs = [tensor(*each).requires_grad_(work.backward) for each in enumerate(work.shapes, 1)]
    if not work.backward:
        return functools.partial(function, *inputs)
    grad = tensor(0, work.shapes[0])

    def both() -> Any:
        result = function(*inputs)
        return result, *lib.autograd.grad(result, inputs, grad)

    return both


def agrees(results: Any, work: Work, oracle: Any, device: str) -> bool:
    """Whether they are what the library `oracle` computes in float64 on `device`."""
    wanted = prepared(oracle, work, device, "float64")()
    pairs = zip(results, wanted, strict=True) if work.backward else [(results, wanted)]
    return all(
        tuple(got.shape) == tuple(want.shape)
        and (oracle.from_dlpack(got.detach()).to(device) - want).abs().max().item()
        <= _TOLERANCES[work.dtype] * want.abs().max().item()
        for got, want in pairs
    )


def seconds_per_call(lib: Any, call: Callable[[], Any]) -> float:
    """Calls are queued many at a time, so that the wait for the last one hardly counts."""
    names = {"call": call, "wait": lib.cuda.synchronize}
    calls = max(round(_QUEUED_SECONDS / turns.seconds_per_call("call(); wait()", names)), 1)
    return turns.seconds_per_call(f"for _ in range({calls}): call()\nwait()", names) / calls


def main() -> None:
    contestant = sys.argv[1]
    lib = importlib.import_module("pyops" if contestant == "pyops" else "torch")
    if contestant != "pyops":
        lib.backends.cudnn.benchmark = True
        lib.backends.cudnn.allow_tf32 = False  # which pyops never uses either

    def call(name: str) -> Callable[[], Any]:
        lib.cuda.empty_cache()  # the contestants share the card's memory
        return prepared(lib, WORKS[name], compiled=contestant == "torch.compile")

    def check(name: str) -> bool:
        oracle = importlib.import_module("torch")
        is_right = agrees(call(name)(), WORKS[name], oracle, "cuda")
        oracle.cuda.empty_cache()
        return is_right

    turns.serve(
        f"{lib.__name__} {lib.__version__} on {lib.cuda.get_device_name()}",
        check,
        lambda name: seconds_per_call(lib, call(name)),
    )


if __name__ == "__main__":
    main()
