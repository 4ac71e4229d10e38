"""The second and higher derivatives of an indexed operator, which are compiled on first use."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

from pyops import _dtype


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
    from pyops._calls.helpers import kernel_finder
    from pyops._packs import cache  # which `import pyops` need not pay for

    is_half = dtype in (_dtype.float16, _dtype.bfloat16)
    request = {**request, "order": order, "dtype": "float32" if is_half else dtype._name}
    folder = cache.folder_for({**declarations, cache.REQUEST_FILE: json.dumps(request).encode()})
    return kernel_finder(str(cache.entry_for(folder) / "operators.py"))("derivative")
