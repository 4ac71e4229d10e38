"""The bodies of composite operators that are too long for the YAML."""

import importlib
from typing import Any

# The functions that the library's YAML calls as `_helpers.NAME`. Each is imported on first use.
_HELPERS = {
    "_composites.copying": ("as_elements_of",),
    "_composites.counting": ("distinct",),
    "_composites.nn.convolution": ("convolve",),
    "_composites.nn.dropout": ("drop",),
    "_composites.nn.pooling": ("max_pool", "avg_pool", "adaptive_avg_pool"),
    "_composites.nn.softmax": ("channel_dim",),
    "_composites.sampling": ("sample", "arranged_like", "trials", "integers"),
    "_composites.scattering": ("batched_places", "slices"),
    "_core._promotion": ("are_real_numbers",),
    "autograd._products": ("product_gradient",),
    "autograd._views": ("view_gradient",),
    "autograd._vmap_sums": ("scattered",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HELPERS.items():
        if name in names:
            return globals().setdefault(
                name, getattr(importlib.import_module(f"pyops.{module}"), name)
            )
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
