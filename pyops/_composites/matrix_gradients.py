"""The gradients of matrix functions. Every step is differentiable in its turn."""

from __future__ import annotations

import math

from pyops._batching.tensors import holds_anywhere
from pyops._core import _limits, ops
from pyops._tensor import Tensor


def _is_absent(grad: Tensor) -> bool:
    """Whether it is the expanded zero of an unused output, which must not meet a gap of zero."""
    if any(grad._strides) or grad._node or grad.is_meta:
        return False
    return not grad._numel or not holds_anywhere(grad[(0,) * grad.ndim] != 0)


def _identity_like(matrices: Tensor) -> Tensor:
    return ops.eye(matrices._sizes[-1], dtype=matrices.dtype.to_real(), device=matrices.device)


def _skew(matrices: Tensor) -> Tensor:
    return matrices - matrices.mH


def _turning(vectors: Tensor, grad: Tensor) -> Tensor:
    """How fast the loss grows with the phase of each column."""
    return (vectors.conj() * grad).imag.sum(-2, keepdim=True)


def _with_phase_fixed(vectors: Tensor, grad: Tensor, turning: Tensor) -> Tensor:
    """The kernels turn each column until one element is real, which moves the gradient there."""
    anchors = ops.where(vectors.imag == 0, vectors.real, 0).detach().argmax(-2, keepdim=True)
    is_anchor = ops.arange(vectors._sizes[-2], device=vectors.device).unsqueeze(-1) == anchors
    return grad - is_anchor * (1j * turning / (vectors.real * is_anchor).sum(-2, keepdim=True))


def cholesky_backward(grad: Tensor, factor: Tensor) -> Tensor:
    adjoint = factor.mH
    lower = (adjoint @ grad).tril() / 2
    middle = lower + lower.tril(-1).mH
    half_solved = ops._solve_triangular(adjoint, middle, True, False)
    return ops._solve_triangular(adjoint, half_solved.mH, True, False).mH


def qr_backward(grad_q: Tensor, grad_r: Tensor, Q: Tensor, R: Tensor) -> Tensor:
    if R._sizes[-2] != R._sizes[-1]:
        raise RuntimeError("the complete Q of a tall matrix is not unique, so it has no gradient")
    lower = (R @ grad_r.mH - grad_q.mH @ Q).tril() * (1 - _identity_like(R) / 2)
    scaled = grad_q + Q @ (lower + lower.mH)
    return ops._solve_triangular(R, scaled.mH, True, False).mH


def eigh_backward(grad_values: Tensor, grad_vectors: Tensor, values: Tensor, V: Tensor) -> Tensor:
    if _is_absent(grad_vectors) or not V._numel:
        return (V * grad_values.real.unsqueeze(-2)) @ V.mH
    if V.is_complex():
        grad_vectors = _with_phase_fixed(V, grad_vectors, _turning(V, grad_vectors))
    identity = _identity_like(V)
    gaps = values.real.unsqueeze(-2) - values.real.unsqueeze(-1) + identity
    mixing = _skew(V.mH @ grad_vectors) * ((1 - identity) / (2 * gaps))
    return V @ (mixing + identity * grad_values.real.unsqueeze(-2)) @ V.mH


def svd_backward(
    grad_u: Tensor, grad_s: Tensor, grad_vh: Tensor, U: Tensor, S: Tensor, Vh: Tensor
) -> Tensor:
    """For matrices that are not wide."""
    has_u = not _is_absent(grad_u)
    if (not has_u and _is_absent(grad_vh)) or not U._numel:
        return (U * grad_s.real.unsqueeze(-2)) @ Vh
    identity, grad_v = _identity_like(Vh), grad_vh.mH
    across, down = S.real.unsqueeze(-2), S.real.unsqueeze(-1)
    diagonal = grad_s.real.unsqueeze(-2)
    if U.is_complex():
        V, turning = Vh.mH, _turning(U, grad_u)
        grad_v = _with_phase_fixed(V, grad_v, turning + _turning(V, grad_v))
        if has_u:
            diagonal = diagonal + 1j * turning / across
    within_u = U.mH @ grad_u
    # Two divisions, since the squares of the singular values may overflow.
    mixing = (_skew(within_u) * across + down * _skew(Vh @ grad_v)) / (across + down + identity)
    left = U @ (mixing * ((1 - identity) / (across - down + identity)) + identity * diagonal)
    if has_u and U._sizes[-2] > U._sizes[-1]:
        left = left + (grad_u - U @ within_u) / across
    return left @ Vh


def pinv_backward(grad: Tensor, A: Tensor, inverse: Tensor) -> Tensor:
    """For a rank that stays the same. No product is larger than A."""
    if A._sizes[-2] < A._sizes[-1]:
        return pinv_backward(grad.mT, A.mT, inverse.mT).mT
    adjoint, grad_adjoint = inverse.mH, grad.mH
    columns = grad_adjoint @ (inverse @ adjoint)
    rows = adjoint @ (inverse @ grad_adjoint)
    outside = (columns - A @ (inverse @ columns)) + (rows - rows @ (inverse @ A))
    return outside - adjoint @ (grad @ adjoint)


def _rotations(A: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """U, S, Vh, and the phase of the determinant, which is NaN if A is not finite."""
    is_finite = A.isfinite().all((-2, -1), keepdim=True)
    U, S, Vh = ops._svd(ops.where(is_finite, A, 0))
    phase = ops._slogdet(U @ Vh)[0][..., None, None]
    return U, S.real, Vh, ops.where(is_finite, phase, math.nan)


def cofactors(A: Tensor) -> Tensor:
    """The determinant times the inverse's transpose, or its limit where there is no inverse."""
    determinant = ops._det(A)[..., None, None]
    usual = determinant * ops._inverse(A, False).mT
    # A determinant that underflows says nothing about the minors.
    is_normal = determinant.abs() >= _limits.finfo(A.dtype).tiny
    is_sound = is_normal & usual.isfinite().all((-2, -1), keepdim=True)
    if not holds_anywhere(~is_sound):
        return usual
    U, S, Vh, phase = _rotations(A)
    minors = ops._product_of_others(S, -1).unsqueeze(-2)
    return ops.where(is_sound, usual, phase * ((U * minors) @ Vh).conj())


def cofactors_backward(grad: Tensor, A: Tensor) -> Tensor:
    """The determinant's second derivative is simplest between the singular vectors."""
    U, S, Vh, phase = _rotations(A)
    identity = _identity_like(A)
    without_one = ops.where(identity == 1, 1, S.unsqueeze(-2))
    without_two = ops._product_of_others(without_one, -1) * (1 - identity)
    direction = U.mH @ grad.conj() @ Vh.mH
    diagonal = (without_two * direction.diagonal(0, -2, -1).unsqueeze(-2)).sum(-1, keepdim=True)
    change = identity * diagonal - without_two * direction.mT
    return phase.conj() * (U @ change.conj() @ Vh)
