"""Trains a PyTorch model whose layers are this pack's operators. It learns to repeat the symbol
that it saw two steps earlier. With --compile, the whole model is one torch.compile graph."""

import sys
from pathlib import Path
from typing import Any

import torch

import pyops

SYMBOLS, LENGTH, WIDTH, DELAY = 8, 12, 32, 2
IGNORED = -100


class Model(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, ops: Any) -> None:
        super().__init__()
        self.ops = ops
        self.symbols = torch.nn.Embedding(SYMBOLS, WIDTH)
        self.places = torch.nn.Parameter(torch.randn(LENGTH, WIDTH))
        self.attend = torch.nn.Linear(WIDTH, 3 * WIDTH)
        self.recur = torch.nn.Linear(WIDTH, 2 * WIDTH)
        self.gains = torch.nn.Parameter(torch.ones(2, WIDTH))
        self.classify = torch.nn.Linear(WIDTH, SYMBOLS)

    def forward(self, sequences: Any) -> Any:
        ops, stream = self.ops, self.symbols(sequences) + self.places
        query, key, value = self.attend(stream).chunk(3, -1)
        weights = ops.causal_softmax(query @ key.mT, torch.arange(LENGTH), WIDTH**-0.5)
        normed, stream = ops.add_rms_norm(weights @ value, stream, self.gains[0])

        gate, drive = self.recur(normed).chunk(2, -1)
        memory = ops.linear_recurrence(gate.sigmoid(), ops.lambert_w(drive.square()), 1)
        normed, _ = ops.add_rms_norm(ops.sparsemax(memory), stream, self.gains[1])
        return self.classify(ops.round_through(normed, 0.125))


def batch(size: int) -> tuple[Any, Any]:
    sequences = torch.randint(SYMBOLS, (size, LENGTH))
    targets = sequences.roll(DELAY, 1)
    targets[:, :DELAY] = IGNORED
    return sequences, targets


def train(compile: bool) -> float:
    """Returns the accuracy on new sequences."""
    torch.manual_seed(0)
    pack = pyops.load_pack(Path(__file__).parent)
    ops = pyops.interop.register_torch(pack) if compile else pack
    model = Model(ops)
    forward = torch.compile(model, fullgraph=True) if compile else model
    optimiser = torch.optim.Adam(model.parameters(), 0.01)
    for step in range(1, 151):
        sequences, targets = batch(32)
        loss = ops.cross_entropy(forward(sequences), targets, IGNORED).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if step % 30 == 0:
            print(f"step {step}: loss {loss.item():.4f}")
    sequences, targets = batch(256)
    return float((model(sequences).argmax(-1) == targets)[:, DELAY:].float().mean())


if __name__ == "__main__":
    print(f"accuracy on new sequences: {train('--compile' in sys.argv):.1%}")
