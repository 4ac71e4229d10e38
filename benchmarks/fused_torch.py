"""Functions of PyTorch's tensors as their users write them, each with inputs to time it on.

`scale` shrinks the inputs, for the tests.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

Inputs = Callable[[int], tuple[Any, ...]]
FUNCTIONS: dict[str, tuple[Callable[..., Any], Inputs]] = {}


def timed_on(inputs: Inputs) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        FUNCTIONS[function.__name__] = function, inputs
        return function

    return register


def leaf(*shape: int) -> Tensor:
    return torch.randn(shape, requires_grad=True)


def places(size: int, *shape: int) -> Tensor:
    return torch.randint(size, shape)


@timed_on(lambda scale: (leaf(4096 // scale, 1024), leaf(1024)))
def rms_norm(x: Tensor, weight: Tensor) -> Tensor:
    variance = x.float().pow(2).mean(-1, keepdim=True)
    return weight * (x * torch.rsqrt(variance + 1e-6)).to(x.dtype)


@timed_on(lambda s: (leaf(4, 512 // s, 16, 64), leaf(64), *torch.randn(2, 512 // s, 1, 64)))
def norm_and_rotary(q: Tensor, weight: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    q = rms_norm(q, weight)
    first, second = q.chunk(2, dim=-1)
    return q * cos + torch.cat((-second, first), dim=-1) * sin


@timed_on(lambda s: (leaf(4, 16, 512 // s, 64), *torch.randn(2, 512 // s, 32)))
def interleaved_rotary(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    even, odd = x[..., 0::2], x[..., 1::2]
    return torch.stack((even * cos - odd * sin, even * sin + odd * cos), dim=-1).flatten(-2)


@timed_on(lambda scale: (leaf(2048 // scale, 2048),))
def swiglu(x: Tensor) -> Tensor:
    gate, up = x.chunk(2, dim=-1)
    return F.silu(gate) * up


@timed_on(lambda scale: (leaf(2048 // scale, 1536), leaf(1536)))
def bias_gelu(x: Tensor, bias: Tensor) -> Tensor:
    x = x + bias
    return 0.5 * x * (1.0 + torch.tanh(math.sqrt(2.0 / math.pi) * (x + 0.044715 * x.pow(3))))


@timed_on(lambda scale: (leaf(8, 256 // scale, 768), leaf(8, 1536)))
def modulated_norm(x: Tensor, conditioning: Tensor) -> Tensor:
    shift, scale = conditioning.unsqueeze(1).chunk(2, dim=-1)
    return F.layer_norm(x, x.shape[-1:]) * (1 + scale) + shift


@timed_on(lambda scale: (leaf(16, 64, 64 // scale, 48), leaf(64), leaf(64)))
def group_norm_swish(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    groups = x.view(x.shape[0], 8, -1)
    groups = (groups - groups.mean(-1, keepdim=True)) / (groups.std(-1, keepdim=True) + 1e-5)
    x = groups.view_as(x) * weight[:, None, None] + bias[:, None, None]
    return x * torch.sigmoid(x)


@timed_on(lambda scale: (leaf(512 // scale, 4096), leaf(512 // scale, 1024)))
def lstm_cell(gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    i, f, g, o = gates.chunk(4, 1)
    cell = torch.sigmoid(f) * cell + torch.sigmoid(i) * torch.tanh(g)
    return torch.sigmoid(o) * torch.tanh(cell), cell


@timed_on(lambda scale: (leaf(4, 8, 384 // scale, 384 // scale),))
def causal_softmax(scores: Tensor) -> Tensor:
    steps = torch.arange(scores.shape[-1])
    capped = 30 * torch.tanh(scores / 30)
    return capped.masked_fill(steps[None, :] > steps[:, None], -math.inf).softmax(-1)


@timed_on(lambda s: (leaf(32768 // s, 80), torch.rand(32768 // s, 80).round()))
def focal_loss(logits: Tensor, targets: Tensor) -> Tensor:
    p = torch.sigmoid(logits)
    loss = F.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    right = p * targets + (1 - p) * (1 - targets)
    return ((0.25 * targets + 0.75 * (1 - targets)) * loss * (1 - right) ** 2).mean()


@timed_on(lambda scale: (leaf(1024 // scale, 4000), places(4000, 1024 // scale)))
def smoothed_loss(logits: Tensor, labels: Tensor) -> Tensor:
    logs = F.log_softmax(logits, dim=-1)
    picked = logs.gather(-1, labels.unsqueeze(-1)).squeeze(-1)
    return (-0.9 * picked - 0.1 * logs.mean(dim=-1)).mean()


@timed_on(lambda scale: (leaf(1024 // scale, 4000), torch.randn(1024 // scale, 4000)))
def distillation_loss(student: Tensor, teacher: Tensor) -> Tensor:
    wanted = F.softmax(teacher / 2.0, dim=-1)
    gaps = F.log_softmax(teacher / 2.0, dim=-1) - F.log_softmax(student / 2.0, dim=-1)
    return (wanted * gaps).sum(-1).mean() * 4.0


@timed_on(lambda s: (leaf(2000 // s, 3), leaf(1500 // s, 3), leaf(1500 // s, 2)))
def gaussian_kernel(x: Tensor, y: Tensor, weights: Tensor) -> Tensor:
    squares = (x[:, None] - y[None]).pow(2).sum(-1)
    return torch.exp(-squares / 0.5) @ weights


@timed_on(lambda scale: (leaf(1500 // scale, 3), leaf(1500 // scale)))
def softened_gravity(positions: Tensor, masses: Tensor) -> Tensor:
    gaps = positions[None, :, :] - positions[:, None, :]
    pull = (gaps.square().sum(-1) + 0.1) ** -1.5 * masses[None, :]
    return (gaps * pull[..., None]).sum(1)


@timed_on(lambda scale: (leaf(1000 // scale, 4), leaf(1200 // scale, 4)))
def box_overlaps(a: Tensor, b: Tensor) -> Tensor:
    low = torch.max(a[:, None, :2], b[:, :2])
    high = torch.min(a[:, None, 2:], b[:, 2:])
    sides = (high - low).clamp(min=0)
    shared = sides[..., 0] * sides[..., 1]
    areas = [((box[:, 2] - box[:, 0]) * (box[:, 3] - box[:, 1])).abs() for box in (a, b)]
    return shared / (areas[0][:, None] + areas[1] + 1.0)


@timed_on(lambda scale: (leaf(1100 // scale, 1000), leaf(1100 // scale, 1000)))
def reaction_diffusion(u: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
    def laplacian(z: Tensor) -> Tensor:
        return z.roll(1, 0) + z.roll(-1, 0) + z.roll(1, 1) + z.roll(-1, 1) - 4 * z

    reacted = u * v * v
    return (
        u + 0.16 * laplacian(u) - reacted + 0.035 * (1 - u),
        v + 0.08 * laplacian(v) + reacted - 0.1 * v,
    )


@timed_on(lambda scale: (leaf(8, 3, 384 // scale, 384),))
def total_variation(image: Tensor) -> Tensor:
    down = image[..., 1:, :-1] - image[..., :-1, :-1]
    across = image[..., :-1, 1:] - image[..., :-1, :-1]
    return torch.sqrt(down**2 + across**2 + 1e-3).mean()


@timed_on(lambda s: (leaf(8000 // s, 64), *places(8000 // s, 2, 60000 // s), leaf(60000 // s)))
def message_passing(x: Tensor, source: Tensor, target: Tensor, weights: Tensor) -> Tensor:
    messages = torch.relu(x[source] - x[target]) * weights.unsqueeze(-1)
    return x + torch.zeros_like(x).index_add_(0, target, messages)


@timed_on(lambda scale: (leaf(300_000 // scale, 4), leaf(300_000 // scale, 3)))
def rotate_by_quaternions(q: Tensor, v: Tensor) -> Tensor:
    q = q / q.norm(dim=-1, keepdim=True)
    twice = 2 * torch.cross(q[:, 1:], v, dim=-1)
    return v + q[:, :1] * twice + torch.cross(q[:, 1:], twice, dim=-1)


@timed_on(lambda s: (leaf(8192 // s, 128), torch.rand(8192 // s, 128), leaf(8192 // s, 128, 3)))
def render_rays(density: Tensor, steps: Tensor, colours: Tensor) -> Tensor:
    depth = F.softplus(density) * steps
    through = torch.exp(depth - torch.cumsum(depth, dim=-1))
    weights = (1 - torch.exp(-depth)) * through
    return (weights[..., None] * torch.sigmoid(colours)).sum(-2)


@timed_on(lambda scale: (leaf(32, 64 // scale, 512), leaf(512)))
def leaky_recurrence(x: Tensor, decay: Tensor) -> Tensor:
    keep, state, states = torch.sigmoid(decay), torch.zeros_like(x[:, 0]), []
    for t in range(x.shape[1]):
        state = torch.tanh(keep * state + (1 - keep) * x[:, t])
        states.append(state)
    return torch.stack(states, dim=1)
