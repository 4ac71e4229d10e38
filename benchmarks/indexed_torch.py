"""The catalogue's operators as PyTorch's users write them.

Where there are several usual ways, the others are `NAME_by_...`, and the fastest counts."""

import itertools
import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor


def rope(x: Tensor, cosine: Tensor, sine: Tensor) -> Tensor:
    first, second = x.chunk(2, -1)
    return torch.cat([first * cosine - second * sine, second * cosine + first * sine], -1)


def linear_cross_entropy(x: Tensor, weight: Tensor, target: Tensor) -> Tensor:
    return F.cross_entropy(F.linear(x, weight), target, reduction="none")


def causal_attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return F.scaled_dot_product_attention(q, k, v, is_causal=True)


def _lag(q: Tensor) -> Tensor:
    position = torch.arange(q.shape[-2])
    return position[:, None] - position


def capped_attention(q: Tensor, k: Tensor, v: Tensor, slope: Tensor, cap: float) -> Tensor:
    lag, raw = _lag(q), q / (cap * math.sqrt(q.shape[-1])) @ k.mT
    score = cap * raw.tanh() - slope[:, None, None] * lag
    return score.masked_fill(lag < 0, -math.inf).softmax(-1) @ v


def window_attention(q: Tensor, k: Tensor, v: Tensor, window: int) -> Tensor:
    lag = _lag(q)
    return F.scaled_dot_product_attention(q, k, v, (lag >= 0) & (lag < window))


def _far(x: Tensor, y: Tensor) -> Tensor:
    return (x[:, None] - y).square().sum(-1)


def _far_by_product(x: Tensor, y: Tensor) -> Tensor:
    return torch.addmm(x.square().sum(1, keepdim=True) + y.square().sum(1), x, y.T, alpha=-2)


def gaussian_sum(x: Tensor, y: Tensor, weight: Tensor, sigma: float) -> Tensor:
    return (_far(x, y) / (-2 * sigma**2)).exp() @ weight


def gaussian_sum_by_product(x: Tensor, y: Tensor, weight: Tensor, sigma: float) -> Tensor:
    return (_far_by_product(x, y) / (-2 * sigma**2)).exp() @ weight


def chamfer_distance(x: Tensor, y: Tensor) -> Tensor:
    far = _far(x, y)
    return far.min(1).values.mean() + far.min(0).values.mean()


def chamfer_distance_by_search(x: Tensor, y: Tensor) -> Tensor:
    far = _far_by_product(x.detach(), y.detach())
    to_y, to_x = x - y[far.min(1).indices], y - x[far.min(0).indices]
    return to_y.square().sum(1).mean() + to_x.square().sum(1).mean()


def project_gaussians(
    centre: Tensor, quaternion: Tensor, scale: Tensor, camera: Tensor, focal: float
) -> tuple[Tensor, Tensor, Tensor]:
    w, x, y, z = F.normalize(quaternion, dim=-1).unbind(-1)
    entries = [
        *(1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)),
        *(2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)),
        *(2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)),
    ]
    rotation = torch.stack(entries, -1).view(-1, 3, 3)
    seen = centre @ camera[:, :3].T + camera[:, 3]
    pixel = focal * seen[:, :2] / seen[:, 2:]
    jacobian = (focal * camera[:2, :3] - pixel[:, :, None] * camera[2, :3]) / seen[:, 2, None, None]
    # Sums of products fuse, where `bmm` would loop over tiny matrices.
    axes = (jacobian[..., None] * rotation[:, None]).sum(2) * scale[:, None]
    return pixel, (axes[:, :, None] * axes[:, None]).sum(-1), seen[:, 2]


def spherical_harmonics(direction: Tensor, coefficient: Tensor) -> Tensor:
    x, y, z = F.normalize(direction, dim=-1).unbind(-1)
    a, b, c = math.sqrt(3), math.sqrt(15), math.sqrt(5) / 2
    second = b * x * y, b * y * z, c * (3 * z * z - 1), b * x * z, b / 2 * (x * x - y * y)
    basis = torch.stack([torch.ones_like(x), a * y, a * z, a * x, *second], -1)
    return (basis[..., None] / math.sqrt(4 * math.pi) * coefficient).sum(1)


def causal_conv1d(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    channels, taps = weight.shape
    filtered = F.conv1d(x, weight[:, None], bias, padding=taps - 1, groups=channels)
    return F.silu(filtered[..., : x.shape[-1]])


def causal_conv1d_by_shifts(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    taps, steps = weight.shape[1], x.shape[-1]
    past = F.pad(x, (taps - 1, 0))
    terms = (weight[:, k, None] * past[..., k : k + steps] for k in range(taps))
    return F.silu(sum(terms, bias[:, None]))


def _filter_channels(x: Tensor, kernel: Tensor, stride: int = 1) -> Tensor:
    return F.conv2d(x, kernel.expand(len(x), 1, -1, -1), stride=stride, groups=len(x))


def laplacian(x: Tensor) -> Tensor:
    u = F.pad(x, (1, 1, 1, 1), "reflect")
    return u[:, :-2, 1:-1] + u[:, 2:, 1:-1] + u[:, 1:-1, :-2] + u[:, 1:-1, 2:] - 4 * x


def correlation(first: Tensor, second: Tensor, radius: int) -> Tensor:
    (_, height, width), span = first.shape, 2 * radius + 1
    moved = F.pad(second, (radius,) * 4)
    shifts = itertools.product(range(span), repeat=2)
    costs = [(first * moved[:, a : a + height, b : b + width]).sum(0) for a, b in shifts]
    return torch.stack(costs).view(span, span, height, width)


def upfirdn2d(x: Tensor, kernel: Tensor, up: int, down: int, padding: int) -> Tensor:
    channels, height, width = x.shape
    if up > 1:
        spread = F.pad(x[:, :, None, :, None], (0, up - 1, 0, 0, 0, up - 1))
        x = spread.reshape(channels, height * up, width * up)
    return _filter_channels(F.pad(x, (padding,) * 4), kernel.flip(0, 1), down)


def _bell(sigma: float, radius: int) -> Tensor:
    return (-((torch.arange(-radius, radius + 1) / sigma) ** 2) / 2).softmax(0)


def gaussian_filter(x: Tensor, sigma: float, radius: int) -> Tensor:
    bell, image = _bell(sigma, radius), F.pad(x, (radius,) * 4, "reflect")
    return _filter_channels(_filter_channels(image, bell[None]), bell[:, None])


def gaussian_filter_by_shifts(x: Tensor, sigma: float, radius: int) -> Tensor:
    bell, image = _bell(sigma, radius), F.pad(x, (radius,) * 4, "reflect")
    for dim in (2, 1):
        image = sum(bell[k] * image.narrow(dim, k, x.shape[dim]) for k in range(len(bell)))
    return image


def maximum_filter(x: Tensor, radius: int) -> Tensor:
    return F.max_pool2d(x, 2 * radius + 1, 1, radius)


def _counts(x: Tensor, window: int) -> Tensor:
    return torch.arange(1, x.shape[-1] + 1).clamp(max=window)


def moving_mean(x: Tensor, window: int) -> Tensor:
    return F.pad(x, (window - 1, 0)).unfold(-1, window, 1).sum(-1) / _counts(x, window)


def moving_mean_by_cumsum(x: Tensor, window: int) -> Tensor:
    total = F.pad(x, (window, 0)).cumsum(-1)
    return (total[:, window:] - total[:, :-window]) / _counts(x, window)


def moving_var(x: Tensor, window: int) -> Tensor:
    return moving_mean(x * x, window) - moving_mean(x, window) ** 2


def moving_var_by_cumsum(x: Tensor, window: int) -> Tensor:
    return moving_mean_by_cumsum(x * x, window) - moving_mean_by_cumsum(x, window) ** 2


def int4_linear(x: Tensor, packed: Tensor, scale: Tensor, group: int) -> Tensor:
    codes = torch.stack([packed & 15, packed >> 4], -1).view(len(packed), -1, group)
    return F.linear(x, ((codes.float() - 8) * scale[..., None]).flatten(1))


def _sample(image: Tensor, x: Tensor, y: Tensor, outside: str = "zeros") -> Tensor:
    """At two matrices of coordinates, in pixels."""
    _, height, width = image.shape
    grid = torch.stack([x * (2 / (width - 1)) - 1, y * (2 / (height - 1)) - 1], -1)
    return F.grid_sample(image[None], grid[None], padding_mode=outside, align_corners=True)[0]


def bilinear_sample(image: Tensor, points: Tensor) -> Tensor:
    return _sample(image, *points[None].unbind(-1))[:, 0]


def deform_conv2d(image: Tensor, offset: Tensor, weight: Tensor) -> Tensor:
    rows, columns, _, height, width = offset.shape
    a, b = torch.arange(rows) - rows // 2, torch.arange(columns) - columns // 2
    y = offset[:, :, 0] + (a[:, None, None, None] + torch.arange(height)[:, None])
    x = offset[:, :, 1] + (b[:, None, None] + torch.arange(width))
    patch = _sample(image, x.reshape(-1, width), y.reshape(-1, width))
    return (weight.flatten(1) @ patch.view(-1, height * width)).view(-1, height, width)


def deform_attention(
    value: Tensor, level: Tensor, points: Tensor, weight: Tensor, sides: Sequence[int]
) -> Tensor:
    images = value.mT.split([side * side for side in sides], -1)
    samples = [
        F.grid_sample(image.unflatten(-1, (side, side)), grid, align_corners=False)
        for image, side, grid in zip(images, sides, (2 * points - 1).unbind(2), strict=True)
    ]
    return (torch.stack(samples, -2) * weight[:, None]).sum((-2, -1)).mT


def scatter_sum(x: Tensor, group: Tensor, groups: int) -> Tensor:
    return x.new_zeros(groups, x.shape[1]).scatter_add_(0, group[:, None].expand_as(x), x)


def scatter_sum_by_index_add(x: Tensor, group: Tensor, groups: int) -> Tensor:
    return x.new_zeros(groups, x.shape[1]).index_add_(0, group, x)


def _hits(x: Tensor, group: Tensor, groups: int) -> Tensor:
    return x.new_zeros(groups).scatter_add_(0, group, x.new_ones(len(x))).clamp(min=1)[:, None]


def scatter_mean(x: Tensor, group: Tensor, groups: int) -> Tensor:
    return scatter_sum(x, group, groups) / _hits(x, group, groups)


def scatter_mean_by_index_add(x: Tensor, group: Tensor, groups: int) -> Tensor:
    return scatter_sum_by_index_add(x, group, groups) / _hits(x, group, groups)


def scatter_max(x: Tensor, group: Tensor, groups: int) -> Tensor:
    lowest = x.new_full((groups, x.shape[1]), -math.inf)
    return lowest.scatter_reduce_(0, group[:, None].expand_as(x), x, "amax")


def scatter_softmax(x: Tensor, group: Tensor, groups: int) -> Tensor:
    share = (x - scatter_max(x.detach(), group, groups).index_select(0, group)).exp()
    return share / scatter_sum(share, group, groups).index_select(0, group)


def hash_encoding(points: Tensor, table: Tensor, resolutions: Sequence[int]) -> Tensor:
    levels, entries, width = table.shape
    corner = torch.tensor(list(itertools.product((0, 1), repeat=3)))
    scaled = points[:, None, None] * torch.tensor(resolutions)[:, None, None]
    cell = scaled.detach().floor()
    i, j, k = (cell.long() + corner).unbind(-1)
    x, y, z = torch.where(corner == 1, scaled - cell, cell + 1 - scaled).unbind(-1)
    slot = (i ^ j * 2654435761 ^ k * 805459861) & (entries - 1)  # a power of two
    slot = slot + entries * torch.arange(levels)[:, None]
    features = table.view(-1, width).index_select(0, slot.flatten()).view(*slot.shape, width)
    return ((x * y * z)[..., None] * features).sum(2)


def clebsch_gordan(
    x: Tensor, y: Tensor, path: Tensor, coefficient: Tensor, components: int, dense: Tensor
) -> Tensor:
    return torch.einsum("nj,ijk->nki", y, dense) @ x


def paged_attention(
    q: Tensor, keys: Tensor, values: Tensor, pages: Tensor, length: Tensor
) -> Tensor:
    k, v = (
        cache.index_select(0, pages.flatten())
        .unflatten(0, pages.shape)
        .transpose(1, 2)
        .flatten(2, 3)
        for cache in (keys, values)
    )
    mask = torch.arange(k.shape[2]) < length[:, None, None, None]
    return F.scaled_dot_product_attention(q[:, :, None], k, v, mask)[:, :, 0]


def expert_linear(x: Tensor, weight: Tensor, start: Tensor, counts: Sequence[int]) -> Tensor:
    return torch.cat([rows @ w for rows, w in zip(x.split(counts), weight.unbind(), strict=True)])


def roi_align(image: Tensor, boxes: Tensor, bins: int) -> Tensor:
    steps = (torch.arange(2 * bins) + 0.5) / (2 * bins)
    x, y = (torch.lerp(boxes[:, :2, None], boxes[:, 2:, None], steps) - 0.5).unbind(1)
    x, y = torch.broadcast_tensors(x[:, None], y[:, :, None])
    cells = F.avg_pool2d(_sample(image, x.flatten(0, 1), y.flatten(0, 1), "border"), 2)
    return cells.unflatten(1, (-1, bins)).transpose(0, 1)


def segment_sum(x: Tensor, start: Tensor, group: Tensor) -> Tensor:
    return scatter_sum(x, group, len(start) - 1)


def segment_sum_by_index_add(x: Tensor, start: Tensor, group: Tensor) -> Tensor:
    return scatter_sum_by_index_add(x, group, len(start) - 1)


def segment_sum_by_offsets(x: Tensor, start: Tensor, group: Tensor) -> Tensor:
    return torch.segment_reduce(x, "sum", offsets=start)


def segment_max(x: Tensor, start: Tensor, group: Tensor) -> Tensor:
    return scatter_max(x, group, len(start) - 1)


def segment_max_by_offsets(x: Tensor, start: Tensor, group: Tensor) -> Tensor:
    return torch.segment_reduce(x, "max", offsets=start)


def sparse_matmul(
    value: Tensor, column: Tensor, start: Tensor, dense: Tensor, row: Tensor
) -> Tensor:
    return scatter_sum(value[:, None] * dense.index_select(0, column), row, len(start) - 1)


def sparse_matmul_by_bags(
    value: Tensor, column: Tensor, start: Tensor, dense: Tensor, row: Tensor
) -> Tensor:
    return F.embedding_bag(column, dense, start[:-1], mode="sum", per_sample_weights=value)
