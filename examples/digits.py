"""Trains a two-layer network on scikit-learn's 8 x 8 digits, from tensors and autograd alone."""

import math
import sys

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import pyops

PIXELS, HIDDEN, CLASSES = 64, 128, 10
EPOCHS, BATCH_SIZE = 30, 32
LEARNING_RATE, MOMENTUM = 0.05, 0.9
REQUIRED_ACCURACY = 0.95


class Network:
    def __init__(self) -> None:
        self.parameters = [
            pyops.randn(PIXELS, HIDDEN) * math.sqrt(2 / PIXELS),
            pyops.zeros(HIDDEN),
            pyops.randn(HIDDEN, CLASSES) * math.sqrt(1 / HIDDEN),
            pyops.zeros(CLASSES),
        ]
        for parameter in self.parameters:
            parameter.requires_grad_()

    def __call__(self, images: pyops.Tensor) -> pyops.Tensor:
        weight1, bias1, weight2, bias2 = self.parameters
        return pyops.relu(images @ weight1 + bias1) @ weight2 + bias2


def cross_entropy(logits: pyops.Tensor, labels: pyops.Tensor) -> pyops.Tensor:
    # Shifting a row leaves its softmax unchanged, and keeps exp from overflowing.
    shifted = logits - logits.amax(dim=1, keepdim=True).detach()
    log_probabilities = shifted - shifted.exp().sum(dim=1, keepdim=True).log()
    one_hot = labels.unsqueeze(1) == pyops.arange(CLASSES)
    return -(log_probabilities * one_hot).sum(dim=1).mean()


def train_epoch(
    network: Network, velocities: list[pyops.Tensor], images: pyops.Tensor, labels: pyops.Tensor
) -> float:
    """Makes one pass of gradient descent with momentum, and returns the mean loss."""
    total = 0.0
    for start in range(0, len(images), BATCH_SIZE):
        batch = slice(start, start + BATCH_SIZE)
        loss = cross_entropy(network(images[batch]), labels[batch])
        loss.backward()
        with pyops.no_grad():
            for parameter, velocity in zip(network.parameters, velocities, strict=True):
                assert parameter.grad is not None
                velocity.mul_(MOMENTUM).add_(parameter.grad)
                parameter.sub_(velocity, alpha=LEARNING_RATE)
                parameter.grad = None
        total += float(loss.detach()) * len(labels[batch])
    return total / len(images)


def accuracy(network: Network, images: pyops.Tensor, labels: pyops.Tensor) -> float:
    with pyops.no_grad():
        return float((network(images).argmax(dim=1) == labels).float().mean())


def main() -> int:
    pyops.manual_seed(0)
    pixels, digits = load_digits(return_X_y=True)
    split = train_test_split(
        (pixels / 16).astype("float32"), digits, test_size=0.25, random_state=0, stratify=digits
    )
    train_images, test_images, train_labels, test_labels = map(pyops.from_numpy, split)

    network = Network()
    velocities = [pyops.zeros_like(parameter) for parameter in network.parameters]
    for epoch in range(1, EPOCHS + 1):
        loss = train_epoch(network, velocities, train_images, train_labels)
        if epoch == 1 or epoch % 5 == 0:
            print(f"epoch {epoch:2}  training loss {loss:.4f}")

    held_out = accuracy(network, test_images, test_labels)
    print(f"held-out accuracy: {held_out:.1%} on {len(test_labels)} images")
    if held_out < REQUIRED_ACCURACY:
        print(f"below the required {REQUIRED_ACCURACY:.0%}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
