"""One contestant: `python -m benchmarks.fusion_worker CONTESTANT THREADS`."""

import functools
import importlib
import sys
import types
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from . import fused_numpy, fused_torch, turns

_TOKEN = "rms_norm of one token, forward"
# SmolLM2-135M cut to 4 layers, and ViT-Ti/16 to 6, with random weights.
_SMOL = {"hidden_size": 576, "intermediate_size": 1536, "num_hidden_layers": 4,
         "vocab_size": 49152, "num_attention_heads": 9, "num_key_value_heads": 3,
         "tie_word_embeddings": True}  # fmt: skip
_VIT = {"hidden_size": 192, "intermediate_size": 768, "num_hidden_layers": 6,
        "num_attention_heads": 3, "num_labels": 100}  # fmt: skip
_OF_TORCH = ("fuse", "PyTorch eager", "torch.compile")
GROUPS = {
    "PyTorch functions, forward and backward": ([*fused_torch.FUNCTIONS], _OF_TORCH),
    "NumPy functions": ([*fused_numpy.FUNCTIONS], ("fuse on arrays", "Numba", "JAX")),
    "Models, forward and backward": (["SmolLM2, 2 x 256 tokens", "ViT, 8 images"], _OF_TORCH),
    "A small call": ([_TOKEN], _OF_TORCH),
}


def _model(work: str) -> tuple[Callable[..., Any], tuple[Any, ...], list[Any]]:
    import transformers

    if work.startswith("ViT"):
        model = transformers.ViTForImageClassification(transformers.ViTConfig(**_VIT))
        inputs = torch.randn(8, 3, 224, 224), torch.arange(8)
    else:
        model = transformers.LlamaForCausalLM(transformers.LlamaConfig(**_SMOL, use_cache=False))
        inputs = (torch.randint(_SMOL["vocab_size"], (2, 256)),) * 2
    return lambda x, labels: model(x, labels=labels).loss, inputs, [*model.parameters()]


def _on_tensors(contestant: str, work: str) -> Callable[[], Any]:
    torch.manual_seed(0)
    if work == _TOKEN:
        function, inputs = fused_torch.rms_norm, (torch.randn(1, 1, 576), torch.randn(576))
        leaves = []
    elif work in fused_torch.FUNCTIONS:
        function, make = fused_torch.FUNCTIONS[work]
        inputs = make(1)
        leaves = [each for each in inputs if each.requires_grad]
    else:
        function, inputs, leaves = _model(work)
    if contestant == "fuse":
        function = importlib.import_module("pyops").fuse(function)
    elif contestant == "torch.compile":
        function = torch.compile(function, dynamic=False)

    def forward() -> Any:
        results = function(*inputs)
        return results if isinstance(results, tuple) else (results,)

    seeds = [torch.arange(float(each.numel())).cos().view_as(each) for each in forward()]

    def both() -> Any:
        results = forward()
        return *results, *torch.autograd.grad(results, leaves, seeds)

    return both if leaves else forward


def _jax_heat_step(u: Any) -> Any:
    around = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
    return u.at[1:-1, 1:-1].set(u[1:-1, 1:-1] + 0.1 * around - 0.4 * u[1:-1, 1:-1])


def _on_arrays(contestant: str, work: str) -> Callable[[], Any]:
    function, make = fused_numpy.FUNCTIONS[work]
    inputs = make(1)
    if contestant == "JAX":
        jax = importlib.import_module("jax")
        jax.config.update("jax_enable_x64", True)
        twin = types.FunctionType(function.__code__, {"np": jax.numpy})
        compiled = jax.jit(_jax_heat_step if work == "heat_step" else twin)
        arrays = [jax.device_put(each) for each in inputs]
        if work == "gamma_correction":  # JAX would divide bytes in float32
            compiled = jax.jit(lambda image: twin(image.astype("float64")))
        return lambda: (jax.block_until_ready(compiled(*arrays)),)
    if contestant == "Numba":
        function = getattr(importlib.import_module("benchmarks.fused_numba"), work)
    elif contestant != "NumPy":
        function = importlib.import_module("pyops").fuse(function)
    return lambda: (function(*inputs),)


@functools.lru_cache(maxsize=2)
def _call(contestant: str, work: str) -> Callable[[], Any]:
    return (_on_arrays if work in fused_numpy.FUNCTIONS else _on_tensors)(contestant, work)


def _agrees(contestant: str, work: str) -> bool:
    plain = "NumPy" if work in fused_numpy.FUNCTIONS else "PyTorch eager"
    got, want = (
        [np.asarray(x.detach() if isinstance(x, torch.Tensor) else x) for x in _call(name, work)()]
        for name in (contestant, plain)
    )
    return all(
        a.dtype == b.dtype and np.linalg.norm(a - b) <= 2e-4 * np.linalg.norm(b) + 1e-7
        for a, b in zip(got, want, strict=True)
    )


def main() -> None:
    contestant, threads = sys.argv[1], int(sys.argv[2])
    name = {"Numba": "numba", "JAX": "jax"}.get(contestant, "torch")
    library = importlib.import_module("pyops" if contestant.startswith("fuse") else name)
    for each in {library, torch} if contestant != "JAX" else ():
        each.set_num_threads(threads)
    turns.serve(
        f"{library.__name__} {library.__version__}",
        lambda work: _agrees(contestant, work),
        lambda work: turns.seconds_per_call("f()", {"f": _call(contestant, work)}),
    )


if __name__ == "__main__":
    main()
