"""The second and higher derivatives of an indexed operator, which are compiled on first use.

One that cannot be compiled runs as tensor operations.
"""

from __future__ import annotations

import json
import warnings
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

from pyops._core import _dtype
from pyops._runtime import _backends

# The kernel of a later order can take minutes to compile, which no built-in operator should.
_LAST_COMPILED_BUILTIN_ORDER = 2


def higher_orders(
    declarations: dict[str, bytes] | None,
    operator: str,
    answers: Sequence[Any],
    inputs: Sequence[str],
) -> Callable[[int, _dtype.dtype], Callable[..., Any]]:
    """A function from an order and a dtype to its kernel. A built-in has no `declarations`."""
    request = {
        "is_builtin": not declarations,
        "operator": operator,
        "answers": answers,
        "inputs": inputs,
    }
    return cache(partial(_kernel, declarations or {}, request))


def _kernel(
    declarations: dict[str, bytes], request: dict[str, Any], order: int, dtype: _dtype.dtype
) -> Callable[..., Any]:
    is_half = dtype in (_dtype.float16, _dtype.bfloat16)
    request = {**request, "order": order, "dtype": "float32" if is_half else dtype._name}
    failure = None
    try:
        if compiled := _compiled(declarations, request):
            return compiled
    except (OSError, NotImplementedError):
        pass  # the cache cannot be written, or the kernel would have too many arguments
    except RuntimeError as error:
        failure = error
    from pyops._packs.evaluated_kernel import EvaluatedKernel

    kernel = EvaluatedKernel(declarations, request)
    if failure:
        message = f"a derivative of {request['operator']} runs as tensor operations: {failure}"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    return kernel


def _compiled(declarations: dict[str, bytes], request: dict[str, Any]) -> Callable[..., Any] | None:
    from pyops._calls.helpers import kernel_finder
    from pyops._packs import cache  # which `import pyops` need not pay for

    if request["is_builtin"] and request["order"] > _LAST_COMPILED_BUILTIN_ORDER:
        return None
    folder = cache.folder_for({**declarations, cache.REQUEST_FILE: json.dumps(request).encode()})
    if not (cache.has_compiler() or cache.is_built(folder)):
        return None
    entry = cache.entry_for(folder)
    _backends.programs_in(entry)  # now, as the cache may drop the entry later
    return kernel_finder(str(entry / "operators.py"))("derivative")
