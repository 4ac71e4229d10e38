"""One timed call: an operator, its arguments, and how they are laid out."""

import re
from dataclasses import dataclass

# A matrix is m x n, a factor of a product k x k, one that is factorised f x f, and a batch of
# images b x c x s x s.
_LARGE = {"m": 4096, "n": 1024, "k": 1024, "f": 256, "b": 16, "c": 64, "s": 64}
_SMALL = [
    {"m": 9, "n": 12, "k": 9, "f": 5, "b": 1, "c": 4, "s": 10},
    {"m": 6, "n": 28, "k": 5, "f": 2, "b": 3, "c": 2, "s": 8},
    {"m": 11, "n": 8, "k": 10, "f": 6, "b": 1, "c": 2, "s": 12},
    {"m": 7, "n": 20, "k": 7, "f": 3, "b": 1, "c": 6, "s": 8},
    {"m": 10, "n": 16, "k": 8, "f": 7, "b": 2, "c": 2, "s": 10},
    {"m": 5, "n": 24, "k": 6, "f": 4, "b": 2, "c": 4, "s": 8},
]
# Each call of a row takes the next of these, with inputs of its own. `inference` is for a forward
# call under `inference_mode`.
SIZES = {"small": _SMALL, "inference": _SMALL, "large": [_LARGE, _LARGE]}
SHORT_ROW = 3
_RANDOM = re.compile(r"rand|\bnormal_?$|uniform|exponential|bernoulli|multinomial|dropout|gumbel")
_SMALL_DRAWS = 200


@dataclass(frozen=True)
class Row:
    """`transposed` has the first tensor's last two dimensions swapped in memory, or an image's
    channels last. `broadcast` has one row for the last tensor. `short` has rows of 3 elements."""

    operator: str  # its path in the library, as `linalg.det` or `Tensor.view`
    arguments: str
    size: str = "small"
    layout: tuple[str, ...] = ()
    dtype: str = "float32"
    backward: bool = False
    operations: str = ""  # an expression for the forward pass's floating-point operations
    numpy_names: tuple[str, ...] = ()

    def sizes(self, turn: int = 0) -> dict[str, int]:
        sizes = SIZES[self.size][turn]
        short = {"m": sizes["m"] * sizes["n"] // SHORT_ROW, "n": SHORT_ROW}
        return sizes | short if "short" in self.layout else sizes

    @property
    def name(self) -> str:
        return self.operator.replace("nn.functional", "F")

    @property
    def is_random(self) -> bool:
        return bool(_RANDOM.search(self.operator))

    @property
    def draws(self) -> int:
        """How many calls are sampled. One small random result says little of its distribution."""
        return _SMALL_DRAWS if self.is_random and self.size != "large" else 1

    def __str__(self) -> str:
        direction = "backward" if self.backward else "forward"
        words = [self.size, *(self.layout or ["contiguous"]), self.dtype, direction]
        return f"{self.name}({self.arguments}) {' '.join(words)}"
