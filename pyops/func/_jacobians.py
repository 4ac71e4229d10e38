"""Whole Jacobians, as one product with every unit vector at once."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import pyops
from pyops._core import _trees
from pyops._exchange._foreign import untraced
from pyops._tensor import Tensor
from pyops.autograd._vmap import vmap
from pyops.func._gradients import Positions, Pullback, of_chosen, push, tensors_in


def _require_real(name: str, tensors: Sequence[Tensor]) -> None:
    if any(tensor.is_complex() for tensor in tensors):
        raise RuntimeError(f"{name}(): inputs and outputs must be real; see view_as_real")


def _over_units(
    function: Callable[[list[Tensor]], Any], models: Sequence[Tensor], **options: Any
) -> Any:
    """Maps over the unit vectors of all the models' elements together. Only a chunk's own exist."""
    starts = [0, *accumulate(model._numel for model in models)]

    def at(place: Tensor) -> Any:
        return function(
            [
                (pyops.arange(start, start + m._numel, device=m.device) == place.to(m.device))
                .to(m.dtype)
                .view(m._sizes)
                for m, start in zip(models, starts, strict=False)
            ]
        )

    return vmap(at, **options)(pyops.arange(starts[-1], device=models[0].device))


def _nested(output: Any, primal: Any, block: Callable[[int, int], Tensor]) -> Any:
    """The output's structure, in which each tensor is replaced by the input's structure."""
    columns = range(len(_trees.leaves(primal)))
    rows = range(len(_trees.leaves(output)))
    return _trees.rebuilt(
        output, (_trees.rebuilt(primal, (block(i, j) for j in columns)) for i in rows)
    )


def _parts(whole: Tensor, models: Sequence[Tensor], dim: int) -> Sequence[Tensor]:
    whole = whole.clone() if whole._overlaps_itself() else whole
    return whole.split([model._numel for model in models], dim) if len(models) > 1 else (whole,)


def jacrev(
    func: Callable[..., Any],
    argnums: Positions = 0,
    *,
    has_aux: bool = False,
    chunk_size: int | None = None,
) -> Callable[..., Any]:
    """The Jacobian by reverse mode, which suits few outputs.

    Each block has the shape of an output followed by that of an input. `chunk_size` bounds the rows
    that are computed at once.
    """

    @functools.wraps(func, updated=())
    @untraced
    def jacobian(*args: Any, **kwargs: Any) -> Any:
        partial, primal = of_chosen("jacrev", func, argnums, args, kwargs)
        pullback = Pullback("jacrev", partial, primal, has_aux)
        inputs, outputs = pullback.inputs, pullback.outputs
        _require_real("jacrev", (*inputs, *outputs))
        if len(outputs) == 1 and outputs[0]._numel == 1:
            ones = pyops.ones(outputs[0]._sizes, dtype=outputs[0].dtype, device=outputs[0].device)
            blocks: list[Sequence[Tensor]] = [[row] for row in pullback.pull([ones], False)]
        else:
            rows = _over_units(
                lambda units: pullback.pull(units, True), outputs, chunk_size=chunk_size
            )
            blocks = [_parts(each, outputs, 0) for each in rows]
        result = _nested(
            pullback.output,
            primal,
            lambda i, j: blocks[j][i].reshape(outputs[i]._sizes + inputs[j]._sizes),
        )
        return (result, pullback.aux) if has_aux else result

    return jacobian


def jacfwd(
    func: Callable[..., Any],
    argnums: Positions = 0,
    has_aux: bool = False,
    *,
    randomness: str = "error",
) -> Callable[..., Any]:
    """The same as `jacrev` by forward mode, which suits few inputs. `randomness` is `vmap`'s."""

    @functools.wraps(func, updated=())
    @untraced
    def jacobian(*args: Any, **kwargs: Any) -> Any:
        partial, primal = of_chosen("jacfwd", func, argnums, args, kwargs)
        inputs = tensors_in("jacfwd", "the inputs to differentiate", primal, is_inexact=True)
        _require_real("jacfwd", inputs)
        outline = kept = None

        def is_drawn(value: Any) -> bool:
            """Whether a part of the aux may differ between the columns. It is then the first's."""
            return randomness == "different" and isinstance(value, Tensor)

        def column(units: list[Tensor]) -> tuple[list[Tensor], Any]:
            nonlocal outline, kept
            outline, found, kept = push("jacfwd", partial, primal, units, has_aux)
            pairs = zip(_trees.leaves(outline), found, strict=True)
            drawn = [value for value in _trees.leaves(kept) if is_drawn(value)]
            return [pyops.zeros_like(y) if t is None else t for y, t in pairs], drawn

        columns, drawn = _over_units(column, inputs, out_dims=(-1, 0), randomness=randomness)
        aux = _trees.mapped(lambda value: drawn.pop(0)[0] if is_drawn(value) else value, kept)
        _require_real("jacfwd", columns)
        blocks = [_parts(each, inputs, -1) for each in columns]
        result = _nested(
            outline,
            primal,
            lambda i, j: blocks[i][j].reshape(columns[i]._sizes[:-1] + inputs[j]._sizes),
        )
        return (result, aux) if has_aux else result

    return jacobian


def hessian(func: Callable[..., Any], argnums: Positions = 0) -> Callable[..., Any]:
    """The second derivatives: the Jacobian of the Jacobian.

    >>> pyops.func.hessian(lambda x: x.prod())(pyops.tensor([2.0, 3.0]))
    tensor([[0., 1.],
            [1., 0.]])
    """
    return jacrev(jacrev(func, argnums), argnums)
