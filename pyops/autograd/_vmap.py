"""`vmap`."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from pyops._batching.levels import Level, new_level
from pyops._batching.tensors import levels_of, require_no_escaped
from pyops._core import _generator, _trees, ops
from pyops._core._tensor_base import Tensor
from pyops._exchange._foreign import untraced
from pyops._runtime import _errors, _extension
from pyops.autograd import _writes
from pyops.autograd._node import AccumulateGrad
from pyops.autograd._vmap_boundary import enter, leave

_RANDOMNESS = ("error", "same", "different")


def _wrapped(name: str, dim: Any, ndim: int) -> int:
    if type(dim) is not int:
        raise ValueError(f"vmap(): {name} holds integers and None, not {dim!r}")
    if not -ndim <= dim < ndim:
        kind = ValueError if name == "in_dims" else _errors.BadIndexError
        raise kind(f"vmap(): {name} has {dim} for a tensor of {ndim} dimensions")
    return dim % ndim


def _mapped_dims(in_dims: Any, args: tuple[Any, ...], values: Sequence[Any]) -> dict[int, int]:
    """By the position of each leaf that is mapped over."""
    dims = {}
    for position, dim in enumerate(_trees.aligned("vmap(): in_dims", in_dims, args, spreads=True)):
        if dim is None:
            continue
        if not isinstance(value := values[position], Tensor):
            raise ValueError(
                f"vmap(): cannot map over a {_errors.type_name(value)}; give it None in in_dims"
            )
        dims[position] = _wrapped("in_dims", dim, value.ndim)
    return dims


class _Input:
    """A batch as the function sees it. A change to its example is one to the batch."""

    def __init__(self, batch: Tensor, level: Level, dim: int) -> None:
        self.batch, self._place = batch, (level, dim)
        self._example, self._base = enter(batch, level, dim), _extension.base_or_self(batch)
        self._seen, self._is_stale = self._base._edge, False
        is_leaf = self._example._edge and isinstance(self._seen, AccumulateGrad)
        self._example._protection = (
            "a leaf that requires grad" if is_leaf else self._base._protection
        )
        self._example._after_write = self._pass_on
        self.given = ops._whole(self._example)  # which `t_()` and the like may change

    def _pass_on(self) -> None:
        self._is_stale |= self._base._edge is not self._seen
        written = _writes.edge_of(leave(self._example, *self._place))
        _writes.rewrite_history(self.batch, written, fits=True)
        self._seen = self._base._edge

    def close(self) -> bool:
        """Whether the example's history has kept up with the batch's."""
        self._example._after_write = None
        return not self._is_stale and self._base._edge is self._seen


def _output(value: Any, level: Level, dim: Any, inputs: Iterable[_Input]) -> Any:
    if dim is None:
        if level in levels_of((value,)):
            raise ValueError("vmap(): out_dims is None for a result that differs between examples")
        return value
    if not isinstance(value, Tensor):
        raise ValueError(
            f"vmap(): the function must return tensors, not a {_errors.type_name(value)}; give "
            "anything else None in out_dims"
        )
    batch = leave(value, level, _wrapped("out_dims", dim, value.ndim + 1))
    require_no_escaped("vmap", batch)
    for source in (value, *(each.batch for each in inputs)):
        if batch._storage_id and source._storage_id == batch._storage_id:
            _extension.link_view(batch, source)
            break
    return batch


def _protect_aliases(values: Sequence[Any], results: Sequence[Any]) -> None:
    """Results that were views of one tensor are no longer linked."""
    pairs = [pair for pair in zip(values, results, strict=True) if isinstance(pair[0], Tensor)]
    uses = Counter(value._storage_id for value, _ in pairs)
    for value, result in pairs:
        if uses[value._storage_id] > 1 and result._view is None and result is not value:
            result._protection = "a result of vmap that shares its memory with another"


def _run(
    call: Callable[[Sequence[Any]], Any],
    values: Sequence[Any],
    dims: dict[int, int],
    out_dims: Any,
    randomness: str,
) -> tuple[Any, list[Any], list[Any]]:
    """The structure of the results, their leaves, and the dimension of each."""
    position, dim = next(iter(dims.items()))
    with new_level(values[position]._sizes[dim], randomness) as level:
        inputs = {position: _Input(values[position], level, dim) for position, dim in dims.items()}
        try:
            returned = call([inputs[i].given if i in inputs else v for i, v in enumerate(values)])
        finally:
            have_kept_up = [each.close() for each in inputs.values()]
    if not all(have_kept_up):
        raise RuntimeError(
            "vmap(): an input was changed in place through another tensor, which autograd cannot "
            "follow; pass a clone() of it"
        )
    if isinstance(returned, Tensor) and isinstance(out_dims, tuple) and len(out_dims) == 1:
        out_dims = out_dims[0]
    places, found = (
        _trees.aligned("vmap(): out_dims", out_dims, returned, spreads=True),
        _trees.leaves(returned),
    )
    results = [
        _output(v, level, dim, inputs.values()) for v, dim in zip(found, places, strict=True)
    ]
    _protect_aliases(found, results)
    return returned, results, places


def vmap(
    func: Callable[..., Any],
    in_dims: Any = 0,
    out_dims: Any = 0,
    randomness: str = "error",
    *,
    chunk_size: int | None = None,
) -> Callable[..., Any]:
    """Makes a function of one example take a batch, with one kernel call for each operator.

    `in_dims` says which dimension of each positional argument holds the examples, or None, and
    `out_dims` where they go in each result. Random numbers are an `"error"`, or the `"same"` or
    `"different"` in each example. `chunk_size` bounds the examples that run at once.

    >>> pyops.vmap(pyops.dot, in_dims=(0, None))(pyops.eye(2), pyops.tensor([3.0, 4.0]))
    tensor([3., 4.])
    """
    if not callable(func):
        raise TypeError(f"vmap(): expected a function, not {type(func).__name__}")
    if randomness not in _RANDOMNESS:
        raise RuntimeError(f"vmap(): randomness is one of {_RANDOMNESS}, not {randomness!r}")
    if chunk_size is not None and chunk_size < 1:
        raise ValueError(f"vmap(): chunk_size must be None or positive, not {chunk_size}")

    @functools.wraps(func, updated=())
    @untraced
    def mapped(*args: Any, **kwargs: Any) -> Any:
        values = _trees.leaves(args)
        dims = _mapped_dims(in_dims, args, values)
        sizes = [values[position]._sizes[dim] for position, dim in dims.items()]
        if len(set(sizes)) != 1:
            problem = f"the mapped dimensions differ in size: {sizes}"
            raise ValueError(f"vmap(): {problem if sizes else 'no argument is mapped over'}")

        def call(given: Sequence[Any]) -> Any:
            return func(*_trees.rebuilt(args, given), **kwargs)

        if chunk_size is None or sizes[0] <= chunk_size:
            return _trees.rebuilt(*_run(call, values, dims, out_dims, randomness)[:2])
        chunks, state = [], _generator.get_rng_state()
        for start in range(0, sizes[0], chunk_size):
            size = min(chunk_size, sizes[0] - start)
            if randomness == "same":
                _generator.set_rng_state(state)
            parts = [
                v.narrow(dims[i], start, size) if i in dims else v for i, v in enumerate(values)
            ]
            returned, results, places = _run(call, parts, dims, out_dims, randomness)
            chunks.append(results)
        columns = zip(places, *chunks, strict=True)
        return _trees.rebuilt(
            returned,
            [parts[0] if dim is None else ops.cat(parts, dim) for dim, *parts in columns],
        )

    return mapped
