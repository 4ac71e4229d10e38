"""Has the extension replay the built-in operators whose Python is most of a small call's time.

csrc/python/replay.h has the rules. A pack's Python may do anything, so it always runs.
"""

from __future__ import annotations

from typing import Any

from pyops._calls.overload import Overload
from pyops._calls.parameters import MISSING
from pyops._core import _device, _dtype, _layout
from pyops._core._size import Size
from pyops._runtime import _extension
from pyops.autograd._operator_nodes import FusedNode
from pyops.autograd._pipeline_nodes import PipelineNode

_KERNEL_CALLS = (FusedNode._gradients, PipelineNode._gradients)
_PLAIN = (_dtype.dtype, Size, _device.device, type(MISSING), _layout.memory_format, _layout.layout)


def enable(scope: dict[str, Any]) -> None:
    """`scope` is that of the generated module."""
    for cls in _PLAIN:
        _extension.register_plain(cls)
    for name, value in list(scope.items()):
        if type(value) is Overload:
            value.is_builtin = True
            if value.kind in ("composite", "view", "native"):
                value.run = _extension.replayed(value.run)
                scope[name.replace("_overload_", "_run_", 1)] = value.run
        elif name.startswith("_node_") and value._gradients not in _KERNEL_CALLS:
            value._replayed_gradients = _extension.replayed(value._gradients)
