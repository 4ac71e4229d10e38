"""Where a tensor's elements live."""

from __future__ import annotations

import builtins
import numbers
import operator
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, final

from pyops._core._tensor_base import Tensor
from pyops._runtime import _backends, _errors, _extension, _library

_SINGLE = ("cpu", "meta")  # which have no index
_NAME = re.compile(r"([a-z][a-z0-9_]*)(?::(0|[1-9][0-9]{0,8}))?")


@final
class device:
    """`cpu`, `cuda`, `cuda:1`, a type that a back end adds, or `meta`, whose tensors have a shape
    and a dtype but no elements. A number is that GPU. Naming a device does not need it to exist."""

    __module__ = "pyops"
    __slots__ = ("_code", "_index", "_token", "_type")
    _code: int  # its place in the runtime's table
    _token: Tensor  # what a kernel is given for it

    def __init__(self, type: str | int | device, index: int | None = None) -> None:
        if isinstance(type, numbers.Integral) and not isinstance(type, bool) and index is None:
            index = int(type)
            type = "cuda"
        if not isinstance(type, str | device):
            raise TypeError(f"a device is named by a string, not by {type!r}")
        name = str(type) if index is None else f"{type}:{operator.index(index)}"
        found = _NAME.fullmatch(name)
        is_single = found and found[1] in _SINGLE
        if not found or not _backends.is_known(found[1]) or (is_single and int(found[2] or 0)):
            raise RuntimeError(
                f"there is no device {name!r}; pyops has {', '.join(_backends.types())}"
            )
        self._type: str = found[1]
        self._index = None if is_single or found[2] is None else int(found[2])

    def _resolved(self) -> device:
        """The one that tensors report, which is opened if need be."""
        if opened := _OPENED.get((self._type, self._index)):
            return opened
        backend = _backends.get(self._type)
        if self._index is None and self._type not in _SINGLE:
            return device(self._type, backend.current_index())._resolved()
        with _backends.lock:
            return _OPENED.get((self._type, self._index)) or _open(device(self), backend)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name not in ("_code", "_token"):
                raise AttributeError(f"a device has no attribute {name!r}")
            resolved = self._resolved()
            if resolved is not self:
                return getattr(resolved, name)
            self._token = _extension.empty((0,), 0, self._code)
            return self._token

    @property
    def type(self) -> str:
        return self._type

    @property
    def index(self) -> int | None:
        return self._index

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, device) and self._type == other._type and self._index == other._index
        )

    def __hash__(self) -> int:
        return hash((self._type, self._index))

    def __str__(self) -> str:
        return self._type if self._index is None else f"{self._type}:{self._index}"

    def __repr__(self) -> str:
        index = "" if self._index is None else f", index={self._index}"
        return f"device(type={self._type!r}{index})"

    def __reduce__(self) -> tuple[builtins.type[device], tuple[str]]:
        return device, (str(self),)


_OPENED: dict[tuple[str, int | None], device] = {}
BY_CODE: dict[int, device] = {}


def _open(wanted: device, backend: _backends.Backend) -> device:
    index, count = wanted._index or 0, backend.device_count()
    if index >= max(count, 1):  # with none at all, the back end can best say why
        raise RuntimeError(f"there is no device '{wanted}'; this machine has {count} of that type")
    if not isinstance(address := backend.open(index), int):
        raise TypeError(f"cannot use {wanted}: open() must give an address, and gave {address!r}")
    wanted._code = _library.lib.pyops_add_device(str(wanted).encode(), address)
    if wanted._code < 0:
        raise RuntimeError(f"cannot use {wanted}: {_library.error_message()}")
    _OPENED[wanted._type, wanted._index] = BY_CODE[wanted._code] = wanted
    return wanted


def of_all(tensors: Iterable[Tensor]) -> device:
    """The one that they are all on."""
    first, *others = sorted({tensor._device_code for tensor in tensors}) or [CPU._code]
    if others:
        names = f"{BY_CODE[first]} and {BY_CODE[others[0]]}"
        raise _errors.DeviceMismatchError(
            f"tensors are on two devices, {names}; move one with to()"
        )
    return BY_CODE[first]


def of_operands(tensors: Iterable[Tensor]) -> device:
    """The one that their result is on, in which a 0-dim CPU tensor has no say."""
    return of_all(tensor for tensor in tensors if tensor._device_code or tensor.ndim)


def misplaced_output(found: device, wanted: device) -> str:
    return f"the output is not on the inputs' device: it is on {found}, and they are on {wanted}"


# In the order of the codes in abi.h.
CPU: device = device("cpu")._resolved()
META: device = device("meta")._resolved()
