"""Solving, decomposing and raising to powers, on top of the kernels that call LAPACK."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from pyops._core import _dtype, _layout, _limits, ops
from pyops._runtime import _extension
from pyops._tensor import Tensor

_SMALL_SIDE = 8


def _require_matrices(tensor: Tensor, square: bool = False) -> None:
    if tensor.ndim < 2 or (square and tensor._sizes[-1] != tensor._sizes[-2]):
        kind = "square matrices" if square else "matrices"
        raise RuntimeError(f"expected {kind} in the last two dimensions, not {list(tensor.shape)}")


def _require_system(A: Tensor, B: Tensor, left: bool) -> None:
    _require_matrices(A, square=True)
    _require_matrices(B)
    if A.dtype is not B.dtype:
        raise RuntimeError(f"the dtypes must be equal, not {A.dtype} and {B.dtype}")
    if B._sizes[-2 if left else -1] != A._sizes[-1]:
        shapes = f"{list(A.shape)} and {list(B.shape)}"
        raise RuntimeError(f"shapes {shapes} do not fit {'A X = B' if left else 'X A = B'}")


def solve(A: Tensor, B: Tensor, left: bool) -> Tensor:
    has_vectors = B.ndim == 1 or (B.ndim > 0 and B._sizes == A._sizes[:-1])
    if has_vectors and not left:
        raise RuntimeError(f"with left=False, B must hold matrices, not shape {list(B.shape)}")
    sides = B.unsqueeze(-1) if has_vectors else B
    _require_system(A, sides, left)
    if not left:
        A, sides = A.mT, sides.mT
    # The gradient solves with the same factors.
    solution = ops._solve(A, sides, ops._lu_factor(A), False)
    return solution.squeeze(-1) if has_vectors else solution if left else solution.mT


def solve_triangular(A: Tensor, B: Tensor, upper: bool, left: bool, unitriangular: bool) -> Tensor:
    _require_system(A, B, left)
    if left:
        return ops._solve_triangular(A, B, upper, unitriangular)
    return ops._solve_triangular(A.mT, B.mT, not upper, unitriangular).mT


def _is_wide(matrices: Tensor) -> bool:
    _require_matrices(matrices)
    return matrices._sizes[-2] < matrices._sizes[-1]


def _real(values: Tensor) -> Tensor:
    """A kernel's results all have the matrix's dtype, even those that are always real."""
    return values.real.contiguous() if values.is_complex() else values


def _decomposed(kernel: Callable[[Tensor], Sequence[Tensor]], A: Tensor) -> Sequence[Tensor]:
    """Close values magnify the rounding errors of their vectors. A small matrix is spared that by
    double precision, which costs it little."""
    if A._sizes[-2] > _SMALL_SIDE or A.dtype._real is _dtype.float64:
        return kernel(A)
    return [part.to(A.dtype) for part in kernel(A.cdouble() if A.is_complex() else A.double())]


def slogdet(A: Tensor) -> tuple[Tensor, Tensor]:
    _require_matrices(A, square=True)
    sign, logarithm = ops._slogdet(A)
    return sign, _real(logarithm)


def qr(A: Tensor, mode: str) -> tuple[Tensor, Tensor]:
    if mode not in ("reduced", "complete", "r"):
        raise RuntimeError(f"mode must be 'reduced', 'complete' or 'r', not {mode!r}")
    if _is_wide(A):
        Q, R = ops._qr(A[..., : A._sizes[-2]])
        R = ops.cat((R, Q.mH @ A[..., A._sizes[-2] :]), -1)
    elif mode == "complete":
        Q, R = ops._qr_complete(A)
    else:
        Q, R = ops._qr_r(A) if mode == "r" else ops._qr(A)
    return A.new_empty(0) if mode == "r" else Q, R


def svd(A: Tensor, full_matrices: bool, driver: str | None) -> tuple[Tensor, Tensor, Tensor]:
    if _is_wide(A):
        U, S, Vh = svd(A.mT, full_matrices, driver)
        return Vh.mT, S, U.mT
    U, S, Vh = _decomposed(ops._svd, A)
    if full_matrices and U._sizes[-2] > U._sizes[-1]:
        U = ops.cat((U, ops._qr_complete(U.detach())[0][..., U._sizes[-1] :]), -1)
    return U, _real(S), Vh


def svdvals(A: Tensor, driver: str | None = None) -> Tensor:
    decompose = ops._svd if _extension.edges(A) else ops._svdvals  # a gradient needs the vectors
    return _real(decompose(A.mT if _is_wide(A) else A)[1])


def _with_lower_triangle(A: Tensor, triangle: str) -> Tensor:
    _require_matrices(A, square=True)
    if triangle not in ("L", "U", "l", "u"):
        raise RuntimeError(f"UPLO must be 'L' or 'U', not {triangle!r}")
    return A if triangle in "Ll" else A.mH


def eigh(A: Tensor, triangle: str) -> tuple[Tensor, Tensor]:
    values, vectors = _decomposed(ops._eigh, _with_lower_triangle(A, triangle))
    return _real(values), vectors


def eigvalsh(A: Tensor, triangle: str) -> Tensor:
    decompose = ops._eigh if _extension.edges(A) else ops._eigvalsh
    return _real(decompose(_with_lower_triangle(A, triangle))[0])


def _counts_as_nonzero(A: Tensor, sizes: Tensor, atol: Any, rtol: Any) -> Tensor:
    """Which of the singular values `sizes` of A exceed the tolerance."""
    for name, given in (("atol", atol), ("rtol", rtol)):
        if isinstance(given, Tensor) and given.is_complex():
            raise RuntimeError(f"{name} must be real, not {given.dtype}")
    if rtol is None:
        rtol = _limits.finfo(sizes.dtype).eps * max(A._sizes[-2:])
        if atol is not None:  # which replaces the default where it is positive
            rtol = (atol <= 0) * rtol
    largest = sizes.amax(-1) if sizes._sizes[-1] else sizes.sum(-1)
    above: Tensor = sizes > (largest * rtol).unsqueeze(-1)
    if atol is None:
        return above
    floor: Tensor | float = atol.unsqueeze(-1) if isinstance(atol, Tensor) else atol
    return above & (sizes > floor)


def matrix_rank(A: Tensor, atol: Any, rtol: Any, hermitian: bool) -> Tensor:
    sizes = eigvalsh(A.detach(), "L").abs() if hermitian else svdvals(A.detach())
    return _counts_as_nonzero(A, sizes, atol, rtol).sum(-1)


def pinv(A: Tensor, atol: Any, rtol: Any, hermitian: bool) -> Tensor:
    if hermitian:
        values, U = eigh(A, "L")
        Vh = U.mH
    else:
        U, values, Vh = svd(A, False, None)
    kept = _counts_as_nonzero(A, values.abs(), atol, rtol)
    return (Vh.mH * ops.where(kept, values.reciprocal(), 0).unsqueeze(-2)) @ U.mH


def matrix_power(A: Tensor, n: int) -> Tensor:
    _require_matrices(A, square=True)
    if n == 0:  # a copy keeps the result in the graph
        identity = ops.eye(A._sizes[-1], dtype=A.dtype, device=A.device)
        return A.clone(memory_format=_layout.contiguous_format).copy_(identity)
    if n == 1:
        return A.clone()
    power = base = A if n > 0 else ops.linalg.inv(A)
    for bit in f"{abs(n):b}"[1:]:
        power = power @ power @ base if bit == "1" else power @ power
    return power
