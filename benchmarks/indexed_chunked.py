"""Two of the catalogue's recurrences by another algorithm, in PyTorch: matrix products within
chunks of steps, and a loop only from chunk to chunk."""

import torch
import torch.nn.functional as F
from torch import Tensor

CHUNK = 64


def _chunks(x: Tensor) -> Tensor:
    return x.unflatten(-2, (-1, CHUNK))


def _decays(logarithms: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """From a chunk's start to each step, from each step to each later one, and to the end."""
    clock = _chunks(logarithms[..., None]).cumsum(-2)
    between = (clock - clock.mT).tril().exp().tril()
    return clock.exp(), between, between[..., -1, :, None]


def state_space_duality(
    x: Tensor, dt: Tensor, a: Tensor, b: Tensor, c: Tensor, skip: Tensor
) -> tuple[Tensor, Tensor]:
    step = F.softplus(dt)
    since, between, until = _decays(step * a[:, None])
    drive, b, c = map(_chunks, (step[..., None] * x, b, c))
    gains = b.mT @ (until * drive)
    states = [torch.zeros_like(gains[:, 0])]
    for gate, gain in zip(since[:, :, -1:].unbind(1), gains.unbind(1), strict=True):
        states.append(gate * states[-1] + gain)
    y = (c @ b.mT * between) @ drive + since * (c @ torch.stack(states[:-1], 1))
    return y.flatten(1, 2) + skip[:, None, None] * x, states[-1]


def gated_delta(q: Tensor, k: Tensor, v: Tensor, decay: Tensor, beta: Tensor) -> Tensor:
    since, between, until = _decays(decay)
    q, k, v, beta = map(_chunks, (q, k, v, beta[..., None]))
    # A chunk's errors solve a triangular system, whose right side is linear in its first state.
    system, sides = beta * (k @ k.mT) * between, beta * torch.cat([v, since * k], -1)
    solved = torch.linalg.solve_triangular(system, sides, upper=False, unitriangular=True)
    parts = *solved.split([v.shape[-1], k.shape[-1]], -1), q * since, q @ k.mT * between
    state, rows = v.new_zeros(len(v), k.shape[-1], v.shape[-1]), []
    for fresh, recall, query, score, key, gate in zip(
        *(part.unbind(1) for part in (*parts, k * until, since[:, :, -1:])), strict=True
    ):
        error = fresh - recall @ state
        rows.append(query @ state + score @ error)
        state = gate * state + key.mT @ error
    return torch.cat(rows, 1)
