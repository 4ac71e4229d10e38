"""`pyops.fuse`: defers the calls that a function makes on tensors, and compiles them together.

tracers, *_library    see each call         signatures, steps    find the values that it makes
trace, nodes          hold calls back       computing, plans     run those that are needed
partition             cuts them in kernels  broadcasting, indexing, kernels    describe each
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, overload


@overload
def fuse(function: Callable[..., Any], *, strict: bool = False) -> Any: ...
@overload
def fuse(*, strict: bool = False) -> Callable[[Callable[..., Any]], Any]: ...
def fuse(function: Any = ..., *, strict: bool = False) -> Any:
    """Compiles the work of a function or a module, and its gradients, to as few kernels as pays.

    Its tensors may be pyops's, NumPy's or PyTorch's, and its answers do not change. What cannot be
    compiled runs in its own library, or with `strict` raises `RuntimeError`. The result's
    `explain(*args)` lists the kernels and the cuts.
    """
    from pyops._fusion import fused  # which `import pyops` need not pay for

    if function is ...:
        return partial(fuse, strict=strict)
    if not callable(function):
        raise TypeError(f"fuse(): expected a function, not {type(function).__name__}")
    if hasattr(type(function), "named_parameters"):
        return fused.wrap_module(function, strict)
    return fused.wrap(function, getattr(function, "__name__", type(function).__name__), strict)


def torch_backend(graph: Any, example_inputs: object) -> Any:
    """What `torch.compile(model, backend="pyops")` finds by its entry point."""
    from pyops._fusion import fused

    return fused.wrap(graph, "graph", strict=False)
