"""Indexed operators under `register_torch`."""

import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck

from generator.miniature import load
from pyops.interop import register_torch

OPERATORS = """
- func: mixture(Tensor x, Tensor y) -> (Tensor total, Tensor nearest)
  dtypes: float64
  shapes: x[I, D], y[J, D] -> total[I], nearest[J]
  indexed: |
    score[i, j] = sum(x[i, d] * y[j, d] for d in D)
    total[i] = logsumexp(score[i, j] for j in J)
    nearest[j] = sum(y[j, d] ** 2 for d in D)

- func: folded(Tensor self, Tensor? gain, int[] places, int extra) -> Tensor
  dtypes: float64
  shapes: self[2 * H], gain[H] -> result[len(places), H + extra]
  indexed: |
    result[k, h] = self[places[k]] * self[h % H] * (1 if gain is None else gain[h % H])
"""


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    return load(tmp_path_factory.mktemp("indexed"), OPERATORS)


@pytest.fixture(scope="module")
def ops(pack):
    return register_torch(pack, "indexed")


def leaf(*shape):
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randn(shape, dtype=torch.float64, generator=generator, requires_grad=True)


CALLS = {
    "saving": lambda: ("mixture", (leaf(2, 3, 4), leaf(5, 4))),
    "optional": lambda: ("folded", (leaf(6), leaf(2, 3), [5, 0], 1)),
    "absent": lambda: ("folded", (leaf(2, 6), None, [1], 0)),
}


@pytest.mark.parametrize("call", CALLS)
def test_opcheck_and_gradients(ops, call):
    name, arguments = CALLS[call]()
    torch.library.opcheck(getattr(ops, name), arguments)
    assert gradcheck(getattr(ops, name), arguments)
    assert gradgradcheck(getattr(ops, name), arguments)


def test_one_compiled_graph_serves_every_size(pack, ops):
    def network(library, x, y):
        return library.folded(x, None, [1, 0], 2).sum(1) * library.mixture(x, y)[0].unsqueeze(1)

    compiled = torch.compile(
        lambda *args: network(ops, *args), fullgraph=True, dynamic=True, backend="aot_eager"
    )
    torch._dynamo.reset()
    with torch._dynamo.config.patch(error_on_recompile=True):
        for rows, others, width in [(5, 7, 4), (6, 3, 8), (9, 9, 6)]:
            args = (leaf(rows, width), leaf(others, width))
            got, want = compiled(*args), network(pack, *args)
            torch.testing.assert_close(got, want)
            torch.testing.assert_close(*(torch.autograd.grad(y.sum(), args) for y in (got, want)))
