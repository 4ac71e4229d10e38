"""Bridges to other tensor libraries. Each is imported only when it is used."""

from types import ModuleType as _ModuleType
from typing import Any as _Any

__all__ = ["register_torch"]


def register_torch(pack: _ModuleType, namespace: str | None = None) -> _Any:
    """Defines a pack's operators as `torch.ops.NAMESPACE.*`, and returns that namespace.

    `pack` is an installed pack, or what `pyops.load_pack` returned. The namespace is the pack's
    name by default. Registering an edited pack replaces its earlier operators.
    """
    from pyops.interop import _torch_library

    return _torch_library.register(pack, namespace)
