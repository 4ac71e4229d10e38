"""Between a nested value, and its description in JSON with a flat dict of tensors."""

from __future__ import annotations

import json
import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from pyops._core import _device, _dtype, _geometry, _layout, ops
from pyops._core._size import Size
from pyops._exchange import _numpy
from pyops._runtime import _extension
from pyops._runtime._errors import type_name
from pyops._saving.manifest import text_of
from pyops._saving.reading import METADATA, Damaged, Unreadable
from pyops._serialization import bytes_of
from pyops._tensor import Tensor

Path = tuple[object, ...]
# Reading takes up to three of Python's 1,000 levels of recursion for each level of containers.
_DEEPEST = 200
_LONGEST_INLINE = 1 << 20  # bytes; anything longer is a blob, which is stored as a tensor


def take_apart(value: object) -> tuple[dict[str, Any], dict[str, Tensor]]:
    walk = _Walk()
    tree = walk.encode(value, ())
    owners = _owners([tensor for tensor, _ in walk.tensors])
    stored: dict[str, Tensor] = {}
    names = {}
    for tensor, path in walk.tensors:
        if owners[tensor] is tensor:
            names[tensor] = name = _free_name(path, stored)
            elements = tensor.detach()
            # The format has no complex128.
            stored[name] = ops.view_as_real(elements) if _is_split(tensor) else elements
    records = [_record(tensor, owners[tensor], names[owners[tensor]]) for tensor, _ in walk.tensors]
    for number in walk.arrays:
        records[number]["array"] = True
    if len(text := text_of(tree)) > _LONGEST_INLINE:  # a header's length is limited
        tree = {"json": walk.blob(text.encode(), ("__tree__",))}
    description = {"tree": tree, "tensors": records}
    for content, path in walk.blobs:
        description.setdefault("blobs", []).append(name := _free_name(path, stored))
        stored[name] = _numpy.from_array(np.frombuffer(content, np.uint8))
    return description, stored


def _usable(name: str) -> _device.device:
    try:
        return _device.device(name)._resolved()
    except RuntimeError as error:
        raise Unreadable(f"has tensors on {name}; pass map_location='cpu' ({error})") from None


def put_together(
    description: dict[str, Any], stored: dict[str, Tensor], device: _device.device | None
) -> Any:
    """Without a device, each tensor returns to its own."""
    mistakes = (LookupError, TypeError, ValueError, OverflowError)
    try:
        places = {r["name"]: str(r.get("device", "cpu")) for r in description["tensors"]}
        owners = {name: stored[name] for name in places}
    except (*mistakes, AttributeError) as error:
        raise Damaged(f"its structure makes no sense ({error!r})") from None
    # Each moves once, so that its views still share it.
    moved = {name: owner.to(device or _usable(places[name])) for name, owner in owners.items()}
    try:
        tensors = [_restore(r, owners if r.get("array") else moved) for r in description["tensors"]]
        blobs = [stored[name] for name in description.get("blobs", ())]
        return _decode(description["tree"], tensors, blobs)
    except (*mistakes, RuntimeError) as error:
        raise Damaged(f"its structure makes no sense ({error!r})") from None


# Values. What JSON cannot hold becomes an object whose one key says what it is.


class _Walk:
    def __init__(self) -> None:
        self.tensors: list[tuple[Tensor, Path]] = []
        self.arrays: list[int] = []  # which of the tensors stand for NumPy arrays
        self.blobs: list[tuple[bytes, Path]] = []
        self._numbers: dict[Tensor, int] = {}
        self._open: set[int] = set()  # the containers around the present value

    def encode(self, value: Any, path: Path) -> Any:
        if isinstance(value, np.bool_ | np.number | np.str_) and value.dtype.kind != "m":
            value = value.item()  # of a timedelta64, this would drop the unit
        if type(value) is bytes and len(value) > _LONGEST_INLINE:
            return {"blob": self.blob(value, path)}
        if type(value) in _ENCODERS:
            return _ENCODERS[type(value)](value)
        if isinstance(value, Tensor):
            return {"tensor": self._number_of(value, path)}
        if isinstance(value, np.ndarray) and not _numpy.has_own_arithmetic(value):
            self.arrays.append(self._number_of(_tensor_of(value, path), path))
            return {"tensor": self.arrays[-1]}
        if not isinstance(value, dict | list | tuple):
            raise TypeError(f"save(): {_shown(path)} is {_refusal(value)}")
        if id(value) in self._open:
            raise ValueError(f"save(): {_shown(path)} contains itself")
        if len(self._open) == _DEEPEST:
            raise ValueError(f"save(): {_shown(path[:3])} is nested more than {_DEEPEST} deep")
        self._open.add(id(value))
        node: Any
        if isinstance(value, dict):
            node = {"dict": [self._entry(key, item, path) for key, item in value.items()]}
        else:
            items = [self.encode(item, (*path, at)) for at, item in enumerate(value)]
            node = {"tuple": items} if isinstance(value, tuple) else items
        self._open.remove(id(value))
        return node

    def blob(self, content: bytes, path: Path) -> int:
        self.blobs.append((content, path))
        return len(self.blobs) - 1

    def _entry(self, key: object, item: object, path: Path) -> list[Any]:
        if not _is_plain_key(key):
            raise TypeError(
                f"save(): {_shown(path)} has a key of type {type_name(key)}, which is not a plain "
                "value"
            )
        return [self.encode(key, path), self.encode(item, (*path, key))]

    def _number_of(self, tensor: Tensor, path: Path) -> int:
        if tensor.is_meta or tensor._batch:
            where = "on the meta device" if tensor.is_meta else "inside vmap"
            raise TypeError(f"save(): {_shown(path)} is {where}, and has no elements of its own")
        if tensor not in self._numbers:
            self._numbers[tensor] = len(self.tensors)
            self.tensors.append((tensor, path))
        return self._numbers[tensor]


def _tensor_of(array: np.typing.NDArray[Any], path: Path) -> Tensor:
    native = array.dtype if array.dtype.isnative else array.dtype.newbyteorder()
    if native not in _numpy.FROM_NUMPY:
        raise TypeError(
            f"save(): {_shown(path)} is an array of {array.dtype}, which no tensor can hold"
        )
    return _numpy.read_array(array)


def _refusal(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"of type {type_name(value)}, which would come back as bare numbers"
    if hasattr(value, "__dlpack__"):
        library = type(value).__module__.partition(".")[0]
        return f"a tensor of {library}, not of pyops; convert it with pyops.as_tensor()"
    hint = "; save its state_dict()" if hasattr(value, "state_dict") else ""
    return f"of type {type_name(value)}, which is neither a tensor nor a plain value{hint}"


# Hexadecimal has no limit on its length, as Python's decimal conversion has.
_ENCODERS: dict[type, Callable[[Any], Any]] = {
    **dict.fromkeys((type(None), bool, str), lambda value: value),
    int: lambda value: value if abs(value) <= 2**53 else {"int": hex(value)},
    float: lambda value: value if math.isfinite(value) else {"float": repr(value)},
    complex: lambda value: {"complex": [repr(value.real), repr(value.imag)]},
    bytes: lambda value: {"bytes": value.hex()},
    Size: lambda value: {"size": list(value)},
    _dtype.dtype: lambda value: {"dtype": value._name},
    _device.device: lambda value: {"device": str(value)},
}
_DECODERS: dict[str, Callable[[Any], Any]] = {
    "int": lambda text: int(text, 16),
    "float": float,
    "complex": lambda parts: complex(*map(float, parts)),
    "bytes": bytes.fromhex,
    "size": Size,
    "dtype": _dtype.BY_NAME.__getitem__,
    "device": _device.device,
}


def _is_plain_key(key: object) -> bool:
    if isinstance(key, tuple):
        return all(map(_is_plain_key, key))
    return type(key) in _ENCODERS or isinstance(key, np.generic)


def _shown(path: Path) -> str:
    return "obj" + "".join(f"[{step!r}]" for step in path)


def _decode(node: Any, tensors: list[Any], blobs: list[Tensor]) -> Any:
    if isinstance(node, list):
        items = []
        for item in node:  # a comprehension would take another level of recursion
            items.append(_decode(item, tensors, blobs))
        return items
    if not isinstance(node, dict):
        return node
    ((kind, content),) = node.items()
    if kind == "tensor":
        return tensors[content]
    if kind in ("blob", "json"):
        blob = bytes_of(blobs[content]).tobytes()
        return blob if kind == "blob" else _decode(json.loads(blob), tensors, blobs)
    if kind in ("dict", "tuple"):
        items = _decode(content, tensors, blobs)
        return dict(items) if kind == "dict" else tuple(items)
    return _DECODERS[kind](content)


# Tensors


def _is_split(tensor: Tensor) -> bool:
    return tensor.dtype is _dtype.complex128


def _owners(tensors: list[Tensor]) -> dict[Tensor, Tensor]:
    """For each tensor, the one whose stored elements it will share; as a rule, itself."""
    owners = {tensor: tensor for tensor in tensors}
    families = defaultdict(list)
    for tensor in filter(Tensor.numel, tensors):
        families[tensor.device, tensor.dtype, tensor._address % tensor.itemsize].append(tensor)
    for family in families.values():
        extents = {tensor: _addresses(tensor) for tensor in family}
        # In this order, a contiguous tensor comes before all that lie within it.
        family.sort(key=lambda each: (extents[each][0], -extents[each][1], not each._contiguous))
        cover = None
        alike: dict[object, Tensor] = {}
        for tensor in family:
            if cover is not None and extents[tensor][1] <= extents[cover][1]:
                owners[tensor] = cover
            elif tensor._contiguous:
                cover = tensor
            else:
                place = (tensor._address, tensor._sizes, tensor._strides)
                owners[tensor] = alike.setdefault(place, tensor)
    return owners


def _addresses(tensor: Tensor) -> list[int]:
    """Storages would not show every tie: `.data` and each wrapped array have their own."""
    origin = tensor._address - tensor._offset * tensor.itemsize
    return [origin + end for end in _geometry.extent(tensor)]


def _free_name(path: Path, taken: dict[str, Tensor]) -> str:
    stem = ".".join(map(str, path)) if path else "tensor"
    name = stem = stem.encode(errors="backslashreplace").decode()
    count = 1
    while name in taken or name == METADATA:
        count += 1
        name = f"{stem}#{count}"
    return name


def _record(tensor: Tensor, owner: Tensor, name: str) -> dict[str, Any]:
    record: dict[str, Any] = {"name": name}
    if _is_split(tensor):
        record["complex"] = True
    if tensor is not owner:
        strides = tensor._strides if owner._contiguous else _layout.dense_strides(tensor._sizes)
        offset = (tensor._address - owner._address) // tensor.itemsize
        record["view"] = [tensor._sizes, strides, offset]
    if not tensor.is_cpu:
        record["device"] = str(tensor.device)
    if tensor.requires_grad:
        record["requires_grad"] = True
    return record


def _restore(record: dict[str, Any], stored: dict[str, Tensor]) -> Any:
    tensor = stored[record["name"]]
    if record.get("complex"):
        tensor = ops.view_as_complex(tensor)
    if "view" in record:
        sizes, strides, offset = record["view"]
        tensor = _extension.view("load", tensor, sizes, strides, offset, tensor.dtype._code)
    if record.get("array"):
        return _numpy.to_array(tensor)
    return tensor.detach().requires_grad_(record.get("requires_grad", False))
