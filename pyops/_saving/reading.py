"""Reading a safetensors file straight into the memory of new tensors.

The library's own readers do not serve: without PyTorch, one has no bfloat16 and takes only paths,
and the other holds the whole file twice.
"""

from __future__ import annotations

import io
import json
import math
import os
from typing import IO, Any, NamedTuple

import numpy as np

from pyops._core import _dtype, ops
from pyops._runtime._errors import type_name
from pyops._saving import float8
from pyops._serialization import bytes_of
from pyops._tensor import Tensor

METADATA = "__metadata__"
LONGEST_HEADER = 100_000_000  # the format's limit
CHUNK = 1 << 22  # a file object may read through a buffer of the size that it is asked for
_ZIP, _OLD_TORCH = b"PK\x03\x04", b"\x80\x02\x8a\x0a"
_TORCH_ADVICE = """\
looks like the work of torch.save, whose pickles pyops does not run. Convert it where PyTorch is \
installed:
state = torch.load(OLD, weights_only=True)  # from a nested checkpoint, pick out the state_dict
state = {k: v.clone(memory_format=torch.contiguous_format) for k, v in state.items()}
safetensors.torch.save_file(state, NEW)"""
DTYPES = {
    "BOOL": _dtype.bool,
    **{f"I{bits}": _dtype.BY_NAME[f"int{bits}"] for bits in (8, 16, 32, 64)},
    **{f"U{bits}": _dtype.BY_NAME[f"uint{bits}"] for bits in (8, 16, 32, 64)},
    **{f"F{bits}": _dtype.BY_NAME[f"float{bits}"] for bits in (16, 32, 64)},
    "BF16": _dtype.bfloat16,
    "C64": _dtype.complex64,
}
_AS_STORED = DTYPES | dict.fromkeys(float8.FORMATS, _dtype.uint8)


class Unreadable(Exception):
    """Its message is a sentence that lacks its subject, the file."""


class Damaged(Unreadable):
    def __init__(self, how: str) -> None:
        super().__init__(f"is damaged: {how}")


class Entry(NamedTuple):
    start: int
    end: int
    name: str
    code: str  # of its dtype
    shape: list[int]


def read(f: str | os.PathLike[str] | IO[bytes]) -> tuple[dict[str, Tensor], dict[str, str]]:
    """The tensors and the metadata. A file object is left just after them."""
    if isinstance(f, str | os.PathLike):
        with open(f, "rb") as file:
            content = read(file)
            if file.read(1):
                raise Damaged("it goes on after its last tensor")
            return content
    if isinstance(f, io.TextIOBase) or not hasattr(f, "read"):
        raise TypeError(f"load(): f must be a path or a binary file, not {type_name(f)}")
    entries, metadata = _parse(_read_header(f))
    in_file_order, needed = sorted(entries), 0
    for entry in in_file_order:
        if entry.start != needed:
            raise Damaged(f"the tensor {entry.name!r} does not start where another ends")
        needed = entry.end
    if (left := _bytes_left(f)) < needed:
        raise Unreadable(f"is truncated: it has {left} of the {needed} bytes of its tensors")
    tensors = {entry.name: _read_tensor(f, entry) for entry in in_file_order}
    return {entry.name: tensors[entry.name] for entry in entries}, metadata


def _read_tensor(file: IO[bytes], entry: Entry) -> Tensor:
    tensor = _allocate(entry)
    if _fill(file, bytes_of(tensor).data) < entry.end - entry.start:
        raise Unreadable(f"is truncated: it ends within the tensor {entry.name!r}")
    return float8.widened(entry.code, tensor) if entry.code in float8.FORMATS else tensor


def usable(tensor: Tensor) -> Tensor:
    """Kernels rely on a bool being 0 or 1, which a file may not respect."""
    if tensor.dtype is _dtype.bool:
        elements = bytes_of(tensor)
        np.minimum(elements, 1, out=elements)
    return tensor


def _read_header(file: IO[bytes]) -> bytearray:
    opening = bytearray(9)  # the header's length, and its first byte
    del opening[_fill(file, memoryview(opening)) :]
    if bytes(opening[8:]) not in (b"{", b" ", b"\t", b"\n", b"\r"):
        if opening.startswith(_OLD_TORCH):
            raise Unreadable(_TORCH_ADVICE)
        if opening.startswith(_ZIP):
            raise Unreadable(_kind_of_archive(opening, file))
        if len(opening) < 9:
            raise Unreadable(f"is truncated: it has only {len(opening)} bytes")
        raise Unreadable(
            f"is damaged, or is no safetensors file: it starts with {bytes(opening)!r}"
        )
    length = int.from_bytes(opening[:8], "little")
    if not 2 <= length <= LONGEST_HEADER:
        raise Damaged(f"its header cannot have {length} bytes")
    rest = bytearray(length - 1)
    if _fill(file, memoryview(rest)) < len(rest):
        raise Unreadable("is truncated: it ends within its header")
    return opening[8:] + rest


def _kind_of_archive(opening: bytearray, file: IO[bytes]) -> str:
    """Judges a zip archive by the name of its first member."""
    rest = bytearray(1024)
    del rest[_fill(file, memoryview(rest)) :]
    record = opening + rest
    name = record[30 : 30 + int.from_bytes(record[26:28], "little")]
    if name.endswith(b".npy"):
        return "is a NumPy .npz archive; read it with numpy.load"
    if name.endswith(b"data.pkl"):
        return _TORCH_ADVICE
    return "is a zip archive, and no safetensors file"


def _parse(text: bytearray) -> tuple[list[Entry], dict[str, str]]:
    try:
        header = json.loads(text.decode())
    except (ValueError, RecursionError) as error:
        raise Damaged(f"its header is not JSON ({error})") from None
    if not isinstance(header, dict):
        raise Damaged("its header is not a JSON object")
    metadata = header.pop(METADATA, None) or {}
    if not (isinstance(metadata, dict) and all(type(each) is str for each in metadata.values())):
        raise Damaged("its metadata is not all text")
    return [_entry(name, fields) for name, fields in header.items()], metadata


def _entry(name: str, fields: Any) -> Entry:
    match fields:
        case {"dtype": str(code), "shape": list(shape), "data_offsets": [start, end]} if all(
            type(number) is int and 0 <= number < 2**63 for number in (*shape, start, end)
        ):
            if code not in _AS_STORED:
                raise Unreadable(f"holds {name!r} in the dtype {code}, which pyops does not have")
            if math.prod(shape) * _AS_STORED[code].itemsize == end - start:
                return Entry(start, end, name, code, shape)
    raise Damaged(f"its header has no valid dtype, shape and offsets for {name!r}")


def _allocate(entry: Entry) -> Tensor:
    try:
        return ops.empty(entry.shape, dtype=_AS_STORED[entry.code])
    except MemoryError:
        raise
    except (RuntimeError, ValueError) as error:
        raise Unreadable(f"holds {entry.name!r} in an impossible shape ({error})") from None


def _bytes_left(file: IO[bytes]) -> float:
    """Known only of files that seek for free: a compressed one would be read twice."""
    if not (isinstance(file, io.BufferedReader | io.FileIO | io.BytesIO) and file.seekable()):
        return math.inf
    here = file.tell()
    end = file.seek(0, os.SEEK_END)
    file.seek(here)
    return end - here


def _fill(file: Any, buffer: memoryview) -> int:
    """Returns how many bytes there were."""
    filled, has_readinto = 0, hasattr(file, "readinto")
    while filled < len(buffer):
        window = buffer[filled : filled + CHUNK]
        if has_readinto:
            count = file.readinto(window)
        else:
            chunk = file.read(len(window))
            window[: (count := len(chunk))] = chunk
        if not count:
            break
        filled += count
    return filled
