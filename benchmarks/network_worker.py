"""One library's networks: `python -m benchmarks.network_worker LIBRARY THREADS [WORK]`.

Given a work, it runs that alone, and prints its result and the memory that it took."""

import functools
import importlib
import json
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import models, turns

_long_sequence = functools.partial(models.recurrent, steps=1000, batch=1, width=64)
WORKS: dict[str, Callable[[Any], models.Step]] = {
    "MLP training step": models.mlp,
    "transformer training step": models.transformer,
    "CNN training step": models.cnn,
    "LSTM training step": functools.partial(models.recurrent, layer="LSTM"),
    "GRU training step": functools.partial(models.recurrent, layer="GRU"),
    "LSTM training step, one long sequence": functools.partial(_long_sequence, layer="LSTM"),
    "GRU training step, one long sequence": functools.partial(_long_sequence, layer="GRU"),
    f"GPT-2, {models.NEW_TOKENS} tokens": models.gpt2,
    "ResNet-18, 1 image": functools.partial(models.resnet, images=1),
    "ResNet-18, 8 images": functools.partial(models.resnet, images=8),
    "one product, 2048 x 2048": models.product,
    "one 3 x 3 convolution": models.convolution,
    "one causal attention": models.attention,
}
INTERLEAVED = "interleaved"
_STEPS_FOR_MEMORY, _SECONDS_A_WORK = 3, 1.0


def _megabytes(field: str) -> float:
    found = re.search(rf"^{field}:\s*(\d+)", Path("/proc/self/status").read_text(), re.MULTILINE)
    assert found is not None
    return int(found[1]) / 1024


def _run_alone(lib: Any, work: str) -> None:
    lib.optim.SGD([lib.nn.Parameter(lib.zeros(1))], 1.0).step()  # which imports all that it needs
    before = _megabytes("VmRSS")
    step = WORKS[work](lib)
    results = [step() for _ in range(_STEPS_FOR_MEMORY)]
    peak = _megabytes("VmHWM")
    print(json.dumps({"result": results[-1].tolist(), "peak": peak, "growth": peak - before}))


def _fastest(step: models.Step) -> float:
    step()
    times: list[float] = []
    while len(times) < 3 or sum(times) < _SECONDS_A_WORK:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return min(times)


def _interleaved(lib: Any) -> float:
    """The time of products and pointwise kernels in turn, over that of each kind alone."""
    a, b, x = lib.randn(256, 512), lib.randn(512, 512), lib.randn(1 << 20)
    steps = {"product": "a @ b", "kernel": "x.tanh()", "both": "a @ b; x.tanh()"}
    rounds = [
        {
            name: turns.seconds_per_call(code, {"a": a, "b": b, "x": x})
            for name, code in steps.items()
        }
        for _ in range(5)
    ]
    best = {name: min(each[name] for each in rounds) for name in steps}
    return best["both"] / (best["product"] + best["kernel"])


def main() -> None:
    lib = importlib.import_module(sys.argv[1])
    lib.set_num_threads(int(sys.argv[2]))
    if sys.argv[3:]:
        return _run_alone(lib, sys.argv[3])
    turns.serve(
        f"{lib.__name__} {lib.__version__}",
        None,
        lambda work: _interleaved(lib) if work == INTERLEAVED else _fastest(WORKS[work](lib)),
    )


if __name__ == "__main__":
    main()
