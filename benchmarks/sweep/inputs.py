"""Turns a row into a statement and its inputs, for any of the libraries."""

import ast
import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .rows import Row

Array = NDArray[Any]
# These have the row's dtype. `same` repeats the tensor before it, and `contiguous` is never
# transposed.
VALUES = ("normal", "unit", "above_one", "near_one", "same", "contiguous", "ascending", "definite")
MAKERS = (*VALUES, "complex_normal", "array", "mask", "index", "permutations")


class Operand(NamedTuple):
    maker: str
    numbers: tuple[int, ...]  # its shape, before which `index` has its bound
    seed: int


def _drawn(maker: str, numbers: tuple[int, ...], rng: np.random.Generator) -> Array:
    match maker:
        case "mask":
            return rng.random(numbers, np.float32) < 0.5
        case "index":
            return rng.integers(numbers[0], size=numbers[1:])
        case "permutations":
            return rng.permuted(np.broadcast_to(np.arange(numbers[-1]), numbers), axis=-1).copy()
        case "unit" | "above_one" | "near_one":
            low, span = {"unit": (0.05, 0.9), "above_one": (1.1, 4), "near_one": (0.9, 0.2)}[maker]
            return low + span * rng.random(numbers, np.float32)
        case "definite":  # with eigenvalues that are well apart, and a moderate determinant
            basis = np.linalg.qr(rng.standard_normal(numbers * 2))[0]
            return np.array((basis * np.geomspace(0.25, 4.4, numbers[0])) @ basis.T, np.float32)
    values = rng.standard_normal(numbers, np.float32)
    return np.sort(values) if maker == "ascending" else values


@functools.lru_cache(maxsize=48)
def _values(operand: Operand, dtype: str) -> Array:
    rng = np.random.default_rng(operand.seed)
    values = _drawn(operand.maker, operand.numbers, rng)
    if operand.maker == "complex_normal" or (operand.maker in VALUES and dtype == "complex64"):
        return np.array(values + 1j * _drawn(operand.maker, operand.numbers, rng), np.complex64)
    if operand.maker in VALUES and dtype == "int64":
        return np.array(np.copysign(np.abs(values) * 100 + 1, values), np.int64)
    return values.astype(dtype) if operand.maker in VALUES and dtype == "float64" else values


class _Hoisting(ast.NodeTransformer):
    """Gives each maker's tensor a name, and each other argument its value."""

    def __init__(self, sizes: dict[str, int]) -> None:
        self.sizes = sizes
        self.operands: list[Operand] = []

    def visit_Call(self, node: ast.Call) -> ast.AST:
        maker = ast.unparse(node.func)
        if maker not in MAKERS:
            return self.generic_visit(node)
        numbers = tuple(eval(ast.unparse(term), dict(self.sizes)) for term in node.args)
        operand = Operand(maker, numbers, len(self.operands))
        self.operands.append(self.operands[-1] if maker == "same" else operand)
        return ast.Name(f"x{operand.seed}")

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(self.sizes[node.id]) if node.id in self.sizes else node


def parse(row: Row, turn: int = 0) -> tuple[str, list[Operand]]:
    """An expression of the function `call` and the tensors `x0`, `x1`..., and those tensors."""
    hoisting = _Hoisting(row.sizes(turn))
    call = hoisting.visit(ast.parse(f"call({row.arguments})", mode="eval").body)
    operands = hoisting.operands
    if "broadcast" in row.layout:
        last = operands[-1]
        operands[-1] = last._replace(numbers=(*last.numbers[:-2], last.numbers[-1]))
    return ast.unparse(call), operands


def transposable(operands: list[Operand]) -> int | None:
    """Which tensor the transposed layout changes."""
    for position, operand in enumerate(operands):
        if operand.maker in ("contiguous", "array"):
            return None
        if operand.maker == "definite" or len(operand.numbers) > 1 + (operand.maker == "index"):
            return position
    return None


def _placed(lib: Any, values: Array, dtype: str | None, transposed: bool) -> Any:
    """A copy in memory that the library has allocated."""
    order = list(range(values.ndim))
    if transposed:
        order = [0, *order[2:], 1] if values.ndim > 3 else [*order[:-2], order[-1], order[-2]]
    back = np.argsort(order).tolist()
    if lib is np:
        return values.transpose(order).copy().transpose(back)
    tensor = lib.from_numpy(values).permute(order)
    wanted = getattr(lib, dtype) if dtype else tensor.dtype
    return lib.empty(tensor.shape, dtype=wanted).copy_(tensor).permute(back).detach()


def tensors(lib: Any, row: Row, turn: int) -> dict[str, Any]:
    """Each `turn` has values of its own."""
    operands = parse(row, turn)[1]
    transposed = transposable(operands) if "transposed" in row.layout else None
    made = {}
    for position, operand in enumerate(operands):
        values = _values(operand._replace(seed=2 * operand.seed + turn % 2), row.dtype)
        dtype = row.dtype if operand.maker in VALUES else None
        owner = np if operand.maker == "array" else lib
        made[f"x{position}"] = tensor = _placed(owner, values, dtype, position == transposed)
        if row.backward and owner is not np and operand.maker in (*VALUES, "complex_normal"):
            tensor.requires_grad_()
    return made
