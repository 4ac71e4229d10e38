"""The catalogue's loops as PyTorch's users write them.

Where there are several usual ways, the others are `NAME_by_...`, and the fastest counts."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

_UNREACHABLE = 1e30  # a cost; infinity would make the gradients NaN


def selective_scan(
    x: Tensor, dt: Tensor, a: Tensor, b: Tensor, c: Tensor, skip: Tensor
) -> tuple[Tensor, Tensor]:
    steps = F.softplus(dt)[..., None]
    parts = steps, steps * x[..., None], b[:, :, None], c[..., None]
    state, rows = x.new_zeros(len(x), *a.shape), []
    for step, drive, write, read in zip(*(part.unbind(1) for part in parts), strict=True):
        state = torch.addcmul((step * a).exp() * state, drive, write)
        rows.append(state.bmm(read))
    return torch.stack(rows, 1).squeeze(3) + skip * x, state


def state_space_duality(
    x: Tensor, dt: Tensor, a: Tensor, b: Tensor, c: Tensor, skip: Tensor
) -> tuple[Tensor, Tensor]:
    steps = F.softplus(dt).T[..., None, None]
    gates, drives = (steps * a[:, None, None]).exp(), steps * x.transpose(0, 1)[:, :, None]
    state, rows = x.new_zeros(len(x), b.shape[1], x.shape[2]), []
    reads = c[:, None, None].expand(-1, len(x), -1, -1)
    for gate, drive, write, read in zip(gates, drives, b[..., None], reads, strict=True):
        state = torch.addcmul(gate * state, write, drive)
        rows.append(read.bmm(state))
    return torch.cat(rows, 1) + skip[:, None, None] * x, state


def gated_delta(q: Tensor, k: Tensor, v: Tensor, decay: Tensor, beta: Tensor) -> Tensor:
    parts = q, k, v, decay.exp()[..., None], beta[..., None]
    state, rows = v.new_zeros(len(v), k.shape[2], v.shape[2]), []
    for query, key, value, gate, rate in zip(*(part.split(1, 1) for part in parts), strict=True):
        state = gate * state
        state = torch.addcmul(state, key.mT, rate * (value - key.bmm(state)))
        rows.append(query.bmm(state))
    return torch.cat(rows, 1)


def farthest_points(points: Tensor, count: int) -> Tensor:
    planes = points.mT.contiguous()
    near, chosen = torch.full(points.shape[:2], math.inf), [torch.zeros(len(points), 1).long()]
    for _ in range(count - 1):
        centre = planes.take_along_dim(chosen[-1][:, None], 2)
        near = near.minimum((planes - centre).square().sum(1))
        chosen.append(near.argmax(1, keepdim=True))
    return torch.cat(chosen, 1)


def lfilter(x: Tensor, b: Tensor, a: Tensor) -> Tensor:
    drives = F.conv1d(F.pad(x, (len(b) - 1, 0))[:, None], (b / a[0]).flip(0)[None, None])[:, 0]
    feedback, past, rows = -a[None, 1:] / a[0], x.new_zeros(len(a) - 1, len(x)), []
    for drive in drives.T.contiguous():
        rows.append(torch.addmm(drive, feedback, past))
        past = torch.cat([rows[-1], past[:-1]])
    return torch.cat(rows).T


def soft_dtw(x: Tensor, y: Tensor, gamma: float) -> Tensor:
    """An anti-diagonal at a time. Its entry `i` is in row `i` of the table."""
    far = x.square().sum(2)[:, :, None] + y.square().sum(2)[:, None] - 2 * x @ y.mT
    _, rows, columns = far.shape
    padded = F.pad(far / -gamma, (0, rows), value=-_UNREACHABLE)
    skewed = padded.flatten(1)[:, :-rows].unflatten(1, (rows, rows + columns - 1))
    last = torch.full((len(x), rows), -_UNREACHABLE)
    corner = F.pad(last[:, 1:], (1, 0))
    for gain in skewed.unbind(2):
        above = F.pad(last[:, :-1], (1, 0), value=-_UNREACHABLE)
        last, corner = gain + corner.logaddexp(above).logaddexp(last), above
    return -gamma * last[:, -1]


def ray_weights(
    density: Tensor, length: Tensor, start: Tensor, ray: Tensor, place: Tensor, longest: int
) -> tuple[Tensor, Tensor]:
    """Each ray is padded to the longest."""
    depth = density * length
    padded = depth.new_zeros((len(start) - 1) * longest).scatter(0, place, depth)
    total = padded.view(-1, longest).cumsum(1)
    return (-total.flatten().index_select(0, place)).exp() * depth.expm1(), (-total[:, -1]).exp()


def ray_weights_by_one_sum(
    density: Tensor, length: Tensor, start: Tensor, ray: Tensor, place: Tensor, longest: int
) -> tuple[Tensor, Tensor]:
    """The differences of a sum over all rays need float64."""
    depth = density * length
    total = F.pad(depth.cumsum(0, dtype=torch.float64), (1, 0))
    ends = total.index_select(0, start)
    through = (ends.index_select(0, ray) - total[1:]).float().exp()
    return through * depth.expm1(), (-ends.diff()).float().exp()


def ctc_loss(logits: Tensor, target: Tensor, frames: Tensor, labels: Tensor) -> Tensor:
    log_probs = logits.log_softmax(2).transpose(0, 1)
    return F.ctc_loss(log_probs, target, frames, labels, reduction="none")


def composite_gaussians(
    pixel: Tensor, centre: Tensor, conic: Tensor, opacity: Tensor, colour: Tensor
) -> tuple[Tensor, Tensor]:
    x, y = (pixel[:, None, axis] - centre[:, None, :, axis] for axis in range(2))
    xx, xy, yy = (conic[:, None] / -2).unbind(3)
    alpha = opacity[:, None] * ((xx * x + 2 * xy * y) * x + yy * y * y).exp()
    through = F.pad((1 - alpha[..., :-1]).cumprod(2), (1, 0), value=1)
    weight = torch.where(through >= 1e-4, through * alpha, 0)
    return weight @ colour, 1 - weight.sum(2)


def lambert_w(x: Tensor) -> Tensor:
    """Autograd sees only the slope at the solution."""
    with torch.no_grad():
        square = 2 + 2 * math.e * x
        w = torch.where(x > -0.25, x.log1p(), square.sqrt() - square / 3 - 1)
        miss = torch.full_like(x, math.inf)
        while (miss.abs() > 1e-6 * w.abs() * (w + 2)).any():
            miss = w - x * (-w).exp()
            w -= miss / (w + 1 - (w + 2) * miss / (2 * w + 2))
    return w + (x - x.detach()) * ((-w).exp() / (w + 1)) if x.requires_grad else w
