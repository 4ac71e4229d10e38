"""`vmap`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import pyops
from pyops import _errors, _gate, _trees
from pyops._batching.boundary import enter, leave
from pyops._batching.levels import Level, active_levels, only_active
from pyops._batching.tensors import levels_of
from pyops._node import AccumulateGrad
from pyops._tensor import Tensor
from pyops.autograd import _views, _writes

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
        self._example = enter(batch, level, dim)
        self._edge, base = self._example._edge, _views.base_or_self(batch)
        if self._edge and isinstance(base._edge, AccumulateGrad):
            self._example._protection = "a leaf that requires grad"
        elif base._protection:
            self._example._protection = base._protection
        self.given = pyops._whole(self._example)  # which `t_()` and the like may change

    def pass_on_changes(self) -> None:
        if self._example._edge is not self._edge:
            written = _writes.edge_of(leave(self._example, *self._place))
            _writes.rewrite_history(self.batch, written, fits=True)


def _output(value: Any, level: Level, dim: Any, inputs: Sequence[_Input]) -> Any:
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
    for source in (value, *(each.batch for each in inputs)):
        if batch._storage_id and source._storage_id == batch._storage_id:
            _views.link_view(batch, source)
            break
    return batch


def _run(
    call: Callable[[Sequence[Any]], Any],
    values: Sequence[Any],
    dims: dict[int, int],
    out_dims: Any,
    level: Level,
) -> tuple[Any, list[Any], list[Any]]:
    """The structure of the results, their leaves, and the dimension of each."""
    inputs = {position: _Input(values[position], level, dim) for position, dim in dims.items()}
    with only_active((*active_levels(), level)):
        returned = call([inputs[i].given if i in inputs else v for i, v in enumerate(values)])
    for each in inputs.values():
        each.pass_on_changes()
    if isinstance(returned, Tensor) and isinstance(out_dims, tuple) and len(out_dims) == 1:
        out_dims = out_dims[0]
    places = _trees.aligned("vmap(): out_dims", out_dims, returned, spreads=True)
    pairs = zip(_trees.leaves(returned), places, strict=True)
    return returned, [_output(v, level, dim, [*inputs.values()]) for v, dim in pairs], places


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
    def mapped(*args: Any, **kwargs: Any) -> Any:
        values = _trees.leaves(args)
        dims = _mapped_dims(in_dims, args, values)
        sizes = [values[position]._sizes[dim] for position, dim in dims.items()]
        if len(set(sizes)) != 1:
            problem = f"the mapped dimensions differ in size: {sizes}"
            raise ValueError(f"vmap(): {problem if sizes else 'no argument is mapped over'}")

        def run(batches: Sequence[Any], size: int) -> tuple[Any, list[Any], list[Any]]:
            level = Level(_gate.next_epoch(), size, randomness)
            return _run(
                lambda given: func(*_trees.rebuilt(args, given), **kwargs),
                batches,
                dims,
                out_dims,
                level,
            )

        if chunk_size is None or sizes[0] <= chunk_size:
            return _trees.rebuilt(*run(values, sizes[0])[:2])
        chunks, state = [], pyops.get_rng_state()
        for start in range(0, sizes[0], chunk_size):
            size = min(chunk_size, sizes[0] - start)
            if randomness == "same":
                pyops.set_rng_state(state)
            parts = [
                v.narrow(dims[i], start, size) if i in dims else v for i, v in enumerate(values)
            ]
            returned, results, places = run(parts, size)
            chunks.append(results)
        columns = zip(places, *chunks, strict=True)
        return _trees.rebuilt(
            returned,
            [parts[0] if dim is None else pyops.cat(parts, dim) for dim, *parts in columns],
        )

    return mapped
