"""One side of `benchmarks.mamba`: `python -m benchmarks.mamba_worker CONTESTANT THREADS [WORK]`.

Given a work, it runs that alone, and prints its result and the memory that it took."""

import importlib
import json
import runpy
import sys
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from . import turns
from .growth import resident_bytes

# Both are PyTorch programs, so both are timed under the allocator that `turns` gives to peers.
OURS, STOCK = CONTESTANTS = ("catalogue", "stock")
_EXAMPLE = Path(__file__).parent.parent / "examples/finetune.py"


class Sizes(NamedTuple):
    words: int
    width: int
    layers: int
    batch: int
    tokens: int


WORKS = {
    "Mamba of bytes, 4 layers of 256, 4 x 128 tokens": Sizes(256, 256, 4, 4, 128),
    "Mamba-130M cut to 4 layers, 256 tokens": Sizes(50280, 768, 4, 1, 256),
}


def _training(contestant: str, sizes: Sizes) -> Callable[[], list[float]]:
    """A step of AdamW from random weights. It gives the loss and each gradient's norm."""
    torch, transformers = map(importlib.import_module, ("torch", "transformers"))
    torch.manual_seed(0)
    config = transformers.MambaConfig(
        vocab_size=sizes.words, hidden_size=sizes.width, num_hidden_layers=sizes.layers
    )
    model: Any = transformers.MambaForCausalLM(config).train()
    tokens = torch.randint(sizes.words, (sizes.batch, sizes.tokens))
    if contestant == OURS:
        runpy.run_path(str(_EXAMPLE))["use_catalogue"](model)
    optimiser = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)

    def step() -> list[float]:
        optimiser.zero_grad()
        loss = model(tokens, labels=tokens, use_cache=False).loss
        loss.backward()
        optimiser.step()
        return [loss.item(), *(each.grad.norm().item() for each in model.parameters())]

    return step


def _run_alone(contestant: str, sizes: Sizes) -> None:
    _training(contestant, Sizes(8, 8, 1, 1, 8))()  # which imports and builds all that it needs
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = resident_bytes("VmRSS")
    step = _training(contestant, sizes)
    step()
    result = step()  # the first with the optimiser's state in memory
    peak = resident_bytes("VmHWM")
    print(json.dumps({"result": result, "peak": peak, "growth": peak - before}))


def main() -> None:
    contestant, threads = sys.argv[1], int(sys.argv[2])
    torch, transformers = map(importlib.import_module, ("torch", "transformers"))
    torch.set_num_threads(threads)
    if contestant == OURS:
        importlib.import_module("pyops").set_num_threads(threads)
    if sys.argv[3:]:
        return _run_alone(contestant, WORKS[sys.argv[3]])
    turns.serve(
        f"torch {torch.__version__}, transformers {transformers.__version__}",
        None,
        lambda work: min(timeit.repeat(_training(contestant, WORKS[work]), number=1, repeat=3)),
    )


if __name__ == "__main__":
    main()
