"""`gradcheck`. A complex tensor counts as its real and imaginary parts."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyops._core import _dtype, _trees, ops
from pyops._core._tensor_base import Tensor
from pyops.autograd import forward_ad
from pyops.autograd._functions import grad
from pyops.autograd._modes import enable_grad
from pyops.autograd._vmap import vmap

Matrix = NDArray[np.float64]


class GradcheckError(RuntimeError):
    """A derivative disagrees with finite differences."""

    __module__ = "pyops.autograd"


def _inexact(values: Any) -> list[Tensor]:
    tensors = (value for value in _trees.leaves(values) if isinstance(value, Tensor))
    return [tensor for tensor in tensors if tensor.dtype._kind >= _dtype.FLOATING]


def _width(tensor: Tensor) -> int:
    return tensor._numel * (1 + tensor.is_complex())


def _as_vector(tensor: Tensor, model: Tensor) -> Matrix:
    wide = tensor.detach().to(_dtype.complex128 if model.is_complex() else _dtype.float64)
    return wide.cpu().numpy().flatten().view(np.float64)


def _as_tensor(vector: Matrix, model: Tensor) -> Tensor:
    elements = np.ascontiguousarray(vector).view(
        np.complex128 if model.is_complex() else np.float64
    )
    return ops.tensor(elements.reshape(model._sizes), dtype=model.dtype, device=model.device)


def _place(models: Sequence[Tensor], position: int) -> str:
    """Which element of which tensor a row or a column is about."""
    for index, model in enumerate(models):
        if position < _width(model):
            element, part = divmod(position, 1 + model.is_complex())
            place = list(map(int, np.unravel_index(element, model._sizes)))
            parts = (" (real part)", " (imaginary part)") if model.is_complex() else ("",)
            return f"{index}{f' at {place}' * bool(place)}{parts[part]}"
        position -= _width(model)
    raise AssertionError


@dataclass
class _Jacobians:
    """Of one function, between `rows` of weights for its outputs and `columns` of directions."""

    func: Callable[..., Any]
    inputs: Sequence[Any]
    variables: Sequence[Tensor]
    outputs: Sequence[Tensor]
    rows: Matrix
    columns: Matrix

    def _joined(self, tensors: Sequence[Tensor], models: Sequence[Tensor]) -> Matrix:
        return np.concatenate([np.zeros(0), *map(_as_vector, tensors, models)])

    def _split(self, vector: Matrix, models: Sequence[Tensor]) -> list[Tensor]:
        ends = np.cumsum([_width(model) for model in models])
        return list(map(_as_tensor, np.split(vector, ends[:-1]), models))

    def _of_columns(self, found: Sequence[Matrix]) -> Matrix:
        whole = np.reshape(found, (len(self.columns), self.rows.shape[1])).T
        # Multiplying by the identity would spread one NaN over its whole column.
        return whole if len(self.rows) == len(whole) else self.rows @ whole

    def _of_rows(self, found: Sequence[Matrix]) -> Matrix:
        whole = np.reshape(found, (len(self.rows), self.columns.shape[1]))
        return whole if len(self.columns) == whole.shape[1] else whole @ self.columns.T

    def _moved(self, step: Matrix) -> Matrix:
        """The inputs move in place, so they keep their strides, and a closure sees them move."""
        originals = [variable.detach().clone() for variable in self.variables]
        try:
            for variable, change in zip(
                self.variables, self._split(step, self.variables), strict=True
            ):
                variable.data.add_(change)
            return self._joined(_inexact(self.func(*self.inputs)), self.outputs)
        finally:
            for variable, original in zip(self.variables, originals, strict=True):
                variable.data.copy_(original)

    def numerical(self, eps: float) -> Matrix:
        return self._of_columns(
            [(self._moved(eps * c) - self._moved(-eps * c)) / (2 * eps) for c in self.columns]
        )

    def _pulled(self, *weights: Tensor) -> list[Tensor]:
        pairs = [pair for pair in zip(self.outputs, weights, strict=True) if pair[0].requires_grad]
        if not pairs:
            return [ops.zeros_like(variable) for variable in self.variables]
        roots, seeds = zip(*pairs, strict=True)
        return list(grad(roots, self.variables, seeds, retain_graph=True, materialize_grads=True))

    def _pushed(self, *tangents: Tensor) -> list[Tensor]:
        with forward_ad.dual_level():
            pairs = zip(self.variables, tangents, strict=True)
            duals = {id(x): forward_ad.make_dual(x.detach(), tangent) for x, tangent in pairs}
            given = _trees.mapped(lambda value: duals.get(id(value), value), self.inputs)
            found = map(forward_ad.unpack_dual, _inexact(self.func(*given)))
            return [ops.zeros_like(y) if tangent is None else tangent for y, tangent in found]

    def analytical(self, is_forward: bool, is_batched: bool) -> Matrix:
        ends = (self.variables, self.outputs)
        sources, targets = ends if is_forward else ends[::-1]
        product = self._pushed if is_forward else self._pulled
        vectors = [self._split(v, sources) for v in (self.columns if is_forward else self.rows)]
        results: Any = (product(*vector) for vector in vectors)
        if is_batched and vectors:
            batches = map(ops.stack, zip(*vectors, strict=True))
            results = zip(*vmap(product, randomness="same")(*batches), strict=True)
        found = [self._joined(result, targets) for result in results]
        return self._of_columns(found) if is_forward else self._of_rows(found)

    def describe(self, row: int, column: int) -> str:
        if len(self.rows) < self.rows.shape[1] or len(self.columns) < self.columns.shape[1]:
            return "in a random direction (fast_mode=False names the element)"
        return f"of output {_place(self.outputs, row)} by input {_place(self.variables, column)}"


def _vectors(models: Sequence[Tensor], is_fast: bool) -> Matrix:
    width = sum(map(_width, models))
    if not is_fast or width < 2:
        return np.eye(width)
    vector = np.random.default_rng(width).standard_normal((1, width))
    return np.asarray(vector / np.linalg.norm(vector))


def _prepared(inputs: Any) -> tuple[tuple[Any, ...], list[Tensor]]:
    given = tuple(inputs) if isinstance(inputs, tuple | list) else (inputs,)
    # Elements that share a place cannot move apart.
    copies = {
        id(t): t.detach().clone().requires_grad_() if t._overlaps_itself() else t
        for t in _inexact(given)
        if t.requires_grad
    }
    if not copies:
        raise ValueError("gradcheck(): no input requires grad")
    if any(tensor.dtype._real is not _dtype.float64 for tensor in copies.values()):
        warnings.warn("gradcheck(): finite differences need float64 or complex128", stacklevel=3)
    return _trees.mapped(lambda value: copies.get(id(value), value), given), list(copies.values())


def _problems(
    jacobians: _Jacobians, modes: Sequence[tuple[bool, bool]], eps: float, atol: float, rtol: float
) -> Iterator[str]:
    expected = jacobians.numerical(eps)
    for is_forward, is_batched in modes:
        found = jacobians.analytical(is_forward, is_batched)
        if (wrong := np.argwhere(~np.isclose(found, expected, rtol, atol))).size:
            row, column = map(int, wrong[0])
            mode = ("forward" if is_forward else "backward") + " mode" + " under vmap" * is_batched
            yield (
                f"for the derivative {jacobians.describe(row, column)}, {mode} gives "
                f"{found[row, column]:.7g}, and finite differences {expected[row, column]:.7g}; "
                f"{len(wrong)} of {found.size} derivatives differ"
            )


def gradcheck(
    func: Callable[..., Any],
    inputs: Any,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
    check_backward_ad: bool = True,
    check_forward_ad: bool = False,
    check_batched_grad: bool = False,
    check_batched_forward_grad: bool = False,
    fast_mode: bool = False,
    nondet_tol: float = 0.0,
    check_undefined_grad: bool = True,
    check_grad_dtypes: bool = False,
) -> bool:
    """Compares the derivatives by each input that requires grad with central differences.

    Inputs and outputs are numbered among those tensors that take part. `fast_mode` tries one random
    direction instead of every element. A mismatch raises `GradcheckError`, or gives False. The last
    three arguments are accepted for PyTorch's sake, and have no effect.
    """
    asked = {
        (False, False): check_backward_ad,
        (False, True): check_batched_grad,
        (True, False): check_forward_ad,
        (True, True): check_batched_forward_grad,
    }
    if not any(asked.values()):
        raise ValueError("gradcheck(): every check is turned off")
    given, variables = _prepared(inputs)
    with enable_grad(), np.errstate(invalid="ignore"):
        outputs = _inexact(func(*given))
        vectors = _vectors(outputs, fast_mode), _vectors(variables, fast_mode)
        jacobians = _Jacobians(func, given, variables, outputs, *vectors)
        modes = [mode for mode, is_asked in asked.items() if is_asked and outputs]
        problem = next(_problems(jacobians, modes, eps, atol, rtol), None)
    if problem and raise_exception:
        raise GradcheckError(problem)
    return problem is None


def gradgradcheck(
    func: Callable[..., Any],
    inputs: Any,
    grad_outputs: Any = None,
    *,
    gen_non_contig_grad_outputs: bool = False,
    check_fwd_over_rev: bool = False,
    check_rev_over_rev: bool = True,
    **options: Any,
) -> bool:
    """`gradcheck` of the gradient, as a function of the inputs and of `grad_outputs`, which are
    random unless given. The other options are those of `gradcheck`."""
    given, variables = _prepared(inputs)
    if grad_outputs is None:
        rng = np.random.default_rng(0)
        grad_outputs = [
            _as_tensor(rng.uniform(-1, 1, _width(y)), y) for y in _inexact(func(*given))
        ]
        if gen_non_contig_grad_outputs:
            grad_outputs = [ops.stack((each, each), -1)[..., 0] for each in grad_outputs]
        grad_outputs = [each.requires_grad_() for each in grad_outputs]
    is_variable = [any(leaf is x for x in variables) for leaf in _trees.leaves(given)]

    def gradients(arguments: Any, weights: Sequence[Tensor]) -> Sequence[Tensor]:
        pairs = zip(_trees.leaves(arguments), is_variable, strict=True)
        leaves = [leaf.requires_grad_() for leaf, wanted in pairs if wanted]
        outputs = zip(_inexact(func(*arguments)), weights, strict=True)
        if not (used := [(y, weight) for y, weight in outputs if y.requires_grad]):
            return [ops.zeros_like(leaf) for leaf in leaves]
        roots, seeds = zip(*used, strict=True)
        return grad(roots, leaves, seeds, create_graph=True, materialize_grads=True)

    modes = {"check_backward_ad": check_rev_over_rev, "check_forward_ad": check_fwd_over_rev}
    return gradcheck(gradients, (given, _inexact(grad_outputs)), **modes, **options)
