"""Where a tensor's elements live."""

from __future__ import annotations

import builtins
from typing import final

# In the order of the codes in abi.h.
_TYPES = ("cpu", "meta")


@final
class device:
    """`cpu`, or `meta`, whose tensors have a shape and a dtype but no elements."""

    __module__ = "pyops"
    __slots__ = ("_code",)

    def __init__(self, type: str | device, index: int | None = None) -> None:
        if not isinstance(type, str | device):
            raise TypeError(f"a device is named by a string, not by {type!r}")
        name = str(type).removesuffix(":0")
        if name not in _TYPES or index not in (None, 0):
            shown = type if index is None else f"{type}:{index}"
            raise RuntimeError(f"there is no device {shown!r}; pyops has {' and '.join(_TYPES)}")
        self._code: int = _TYPES.index(name)

    @property
    def type(self) -> str:
        return _TYPES[self._code]

    @property
    def index(self) -> int | None:
        return None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, device) and self._code == other._code

    def __hash__(self) -> int:
        return self._code

    def __str__(self) -> str:
        return self.type

    def __repr__(self) -> str:
        return f"device(type={self.type!r})"

    def __reduce__(self) -> tuple[builtins.type[device], tuple[str]]:
        return device, (self.type,)


BY_CODE = (CPU := device("cpu"), META := device("meta"))
