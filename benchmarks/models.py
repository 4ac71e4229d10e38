"""Models that run unchanged on pyops and on PyTorch, from equal weights and data."""

from collections.abc import Callable
from typing import Any

import numpy as np

Step = Callable[[], Any]  # gives a tensor, by which the libraries are compared

PROMPT, NEW_TOKENS = 16, 32


def _random(lib: Any, *shape: int, scale: float = 1) -> Any:
    values = np.random.default_rng(shape).standard_normal(shape, np.float32)
    return lib.tensor(values * np.float32(scale))


def _classes(lib: Any, count: int, *shape: int) -> Any:
    return lib.tensor(np.random.default_rng(shape).integers(0, count, shape))


def _seeded(lib: Any, model: Any) -> Any:
    with lib.no_grad():
        for name, parameter in model.named_parameters():
            if parameter.ndim > 1:
                scale = (parameter.numel() / len(parameter)) ** -0.5
                parameter.copy_(_random(lib, *parameter.shape, scale=scale))
            elif "bias" in name:
                parameter.fill_(0.01)
    return model


def _training(lib: Any, model: Any, optimiser: Any, x: Any, y: Any) -> Step:
    def step() -> Any:
        optimiser.zero_grad()
        loss = lib.nn.functional.cross_entropy(model(x), y)
        loss.backward()
        optimiser.step()
        return loss.detach()

    return step


def mlp(lib: Any) -> Step:
    nn = lib.nn
    layers = nn.Linear(784, 512), nn.ReLU(), nn.Linear(512, 512), nn.ReLU(), nn.Linear(512, 10)
    model = _seeded(lib, nn.Sequential(*layers))
    optimiser = lib.optim.Adam(model.parameters(), 1e-5)
    return _training(lib, model, optimiser, _random(lib, 128, 784), _classes(lib, 10, 128))


def transformer(lib: Any) -> Step:
    nn, words, width = lib.nn, 1000, 128
    blocks = [
        nn.TransformerEncoderLayer(width, 4, 512, 0.0, "gelu", batch_first=True) for _ in range(2)
    ]
    layers = nn.Embedding(words, width), *blocks, nn.Linear(width, words), nn.Flatten(0, 1)
    model = _seeded(lib, nn.Sequential(*layers))
    optimiser = lib.optim.AdamW(model.parameters(), 1e-5)
    return _training(
        lib, model, optimiser, _classes(lib, words, 16, 64), _classes(lib, words, 1024)
    )


def cnn(lib: Any) -> Step:
    nn, layers = lib.nn, []
    for channels, filters in ((3, 32), (32, 64), (64, 128)):
        layers += [nn.Conv2d(channels, filters, 3, padding=1), nn.BatchNorm2d(filters)]
        layers += [nn.ReLU(), nn.MaxPool2d(2)]
    model = _seeded(lib, nn.Sequential(*layers, nn.Flatten(), nn.Linear(2048, 10)))
    optimiser = lib.optim.SGD(model.parameters(), 1e-5, momentum=0.9)
    return _training(lib, model, optimiser, _random(lib, 64, 3, 32, 32), _classes(lib, 10, 64))


def recurrent(lib: Any, layer: str, steps: int = 32, batch: int = 32, width: int = 256) -> Step:
    nn = lib.nn
    parts = _seeded(lib, nn.ModuleList([getattr(nn, layer)(64, width), nn.Linear(width, 10)]))
    optimiser = lib.optim.Adam(parts.parameters(), 1e-5)
    data = _random(lib, steps, batch, 64), _classes(lib, 10, batch)
    return _training(lib, lambda x: parts[1](parts[0](x)[0][-1]), optimiser, *data)


def resnet(lib: Any, images: int) -> Step:
    nn = lib.nn

    def normed(channels: int, filters: int, size: int, stride: int) -> Any:
        convolution = nn.Conv2d(channels, filters, size, stride, size // 2, bias=False)
        return nn.Sequential(convolution, nn.BatchNorm2d(filters))

    stem = nn.Sequential(normed(3, 64, 7, 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1))
    head = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1000))
    blocks, channels = [], 64
    for filters in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = filters // channels
        path = normed(channels, filters, 3, stride), nn.ReLU(True), normed(filters, filters, 3, 1)
        shortcut = normed(channels, filters, 1, stride) if stride > 1 else nn.Identity()
        blocks.append((nn.Sequential(*path), shortcut))
        channels = filters
    _seeded(lib, nn.ModuleList([stem, *(part for block in blocks for part in block), head])).eval()
    batch = _random(lib, images, 3, 224, 224)

    def classify() -> Any:
        with lib.inference_mode():
            x = stem(batch)
            for path, shortcut in blocks:
                x = path(x).add_(shortcut(x)).relu_()
            return head(x)

    return classify


def product(lib: Any) -> Step:
    a, b = _random(lib, 2048, 2048), _random(lib, 2048, 2048).t()
    return lambda: (a @ b)[0]


def convolution(lib: Any) -> Step:
    images, filters = _random(lib, 8, 128, 28, 28), _random(lib, 128, 128, 3, 3)
    return lambda: lib.nn.functional.conv2d(images, filters, padding=1)[0, 0]


def attention(lib: Any) -> Step:
    parts = [_random(lib, 1, 8, 1024, 64) * scale for scale in (0.5, -0.5, 1)]
    return lambda: lib.nn.functional.scaled_dot_product_attention(*parts, is_causal=True)[0, 0]


def gpt2(lib: Any) -> Step:
    """distilgpt2's shapes. It reads a prompt, and then makes one token at a time."""
    nn, functional, width, heads = lib.nn, lib.nn.functional, 768, 12
    words, places, last_norm = (
        nn.Embedding(50257, width),
        nn.Embedding(1024, width),
        nn.LayerNorm(width),
    )
    widths = (width, 3 * width), (width, width), (width, 4 * width), (4 * width, width)
    blocks = [
        nn.ModuleList([nn.LayerNorm(width), nn.LayerNorm(width), *(nn.Linear(*w) for w in widths)])
        for _ in range(6)
    ]
    _seeded(lib, nn.ModuleList([places, *blocks]))
    with lib.no_grad():  # in parts, so that making the weights does not set the peak of memory
        for k, part in enumerate(words.weight.split(2048), 1):  # a shape is a seed
            part.copy_(_random(lib, k, width, scale=0.02)[0] * _random(lib, *part.shape))
    cache = lib.zeros(len(blocks), 2, 1, heads, PROMPT + NEW_TOKENS, width // heads)
    prompt = _classes(lib, 50257, 1, PROMPT)

    def logits(tokens: Any, start: int) -> Any:
        end = start + tokens.size(1)
        x = words(tokens) + places(lib.arange(start, end))
        for (norm, second_norm, mix, merge, widen, narrow), seen in zip(blocks, cache, strict=True):
            mixed = mix(norm(x)).view(1, end - start, 3, heads, -1).permute(2, 0, 3, 1, 4)
            seen[..., start:end, :] = mixed[1:]
            keys, values = seen[..., :end, :]
            found = functional.scaled_dot_product_attention(
                mixed[0], keys, values, is_causal=not start
            )
            x = x + merge(found.transpose(1, 2).flatten(2))
            x = x + narrow(functional.gelu(widen(second_norm(x)), approximate="tanh"))
        return functional.linear(last_norm(x[:, -1]), words.weight)

    def generate() -> Any:
        with lib.inference_mode():
            scores = logits(prompt, 0)
            for place in range(PROMPT, PROMPT + NEW_TOKENS - 1):
                scores = logits(scores.argmax(-1, keepdim=True), place)
            return scores

    return generate
