"""One timed call: an operator, its arguments, and how they are laid out."""

from dataclasses import dataclass

# A matrix is m x n, a factor of a product k x k, one that is factorised f x f, and a batch of
# images b x c x s x s.
SIZES = {
    "small": {"m": 8, "n": 16, "k": 8, "f": 4, "b": 2, "c": 4, "s": 8},
    "large": {"m": 4096, "n": 1024, "k": 1024, "f": 256, "b": 16, "c": 64, "s": 64},
}
SHORT_ROW = 3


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

    @property
    def sizes(self) -> dict[str, int]:
        sizes = SIZES[self.size]
        short = {"m": sizes["m"] * sizes["n"] // SHORT_ROW, "n": SHORT_ROW}
        return sizes | short if "short" in self.layout else sizes

    @property
    def name(self) -> str:
        return self.operator.replace("nn.functional", "F")

    def __str__(self) -> str:
        direction = "backward" if self.backward else "forward"
        words = [self.size, *(self.layout or ["contiguous"]), self.dtype, direction]
        return f"{self.name}({self.arguments}) {' '.join(words)}"
