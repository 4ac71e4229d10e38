"""Writing a safetensors file, a chunk at a time.

The library's own writers do not serve: one builds the whole file in memory, and the other takes
only paths and loses `errno`.
"""

from __future__ import annotations

import io
import os
import zlib
from collections.abc import Iterator
from typing import IO, Any

from pyops._runtime._errors import type_name
from pyops._runtime._files import replacing
from pyops._saving import manifest, reading
from pyops._tensor import Tensor

_CODES = {dtype: code for code, dtype in reading.DTYPES.items()}


def write(
    f: str | os.PathLike[str] | IO[bytes], description: dict[str, Any], stored: dict[str, Tensor]
) -> None:
    is_path = isinstance(f, str | os.PathLike)
    if not is_path and (isinstance(f, io.TextIOBase) or not hasattr(f, "write")):
        raise TypeError(f"save(): f must be a path or a binary file, not {type_name(f)}")
    checksums = {name: manifest.checksum(tensor) for name, tensor in stored.items()}
    # With the widest elements first, each tensor is aligned for a reader that maps the file.
    ordered = dict(sorted(stored.items(), key=lambda item: -item[1].itemsize))
    header = _header(ordered, manifest.compose(description, checksums))

    def write_to(file: IO[bytes]) -> None:
        _write_all(file, header)
        for name, tensor in ordered.items():
            for chunk in _unchanged_chunks(name, tensor, checksums[name]):
                _write_all(file, chunk)

    if not isinstance(f, str | os.PathLike):
        write_to(f)
    elif os.path.exists(f) and not os.path.isfile(f):  # a pipe or a device must not be replaced
        with open(f, "wb") as file:
            write_to(file)
    else:
        with replacing(f) as draft, open(draft, "wb") as file:
            write_to(file)


def _header(tensors: dict[str, Tensor], metadata: dict[str, str]) -> bytes:
    fields: dict[str, Any] = {reading.METADATA: metadata}
    start = 0
    for name, tensor in tensors.items():
        offsets = [start, start := start + tensor.nbytes]
        fields[name] = {
            "dtype": _CODES[tensor.dtype],
            "shape": tensor._sizes,
            "data_offsets": offsets,
        }
    text = manifest.text_of(fields).encode()
    text += b" " * (-len(text) % 8)
    if len(text) > reading.LONGEST_HEADER:
        raise ValueError(
            f"save(): the names of {len(tensors)} tensors need a header of {len(text)} bytes, and "
            f"safetensors allows {reading.LONGEST_HEADER}; stack them, or save several files"
        )
    return len(text).to_bytes(8, "little") + text


def _unchanged_chunks(name: str, tensor: Tensor, expected: int) -> Iterator[bytes]:
    """The header already has the checksum. If it no longer holds, the last chunk is held back, so
    that the file cannot pass for a whole one."""
    crc, left = manifest.initial_crc(tensor), tensor.nbytes
    for view in manifest.chunks(tensor):
        chunk = bytes(view)  # so that what is checked is what is written
        crc, left = zlib.crc32(chunk, crc), left - len(chunk)
        if not left and crc != expected:
            raise RuntimeError(
                f"save(): the tensor {name!r} changed while it was being saved. To save while "
                "another thread trains, first take a copy.deepcopy() of the state between two steps"
            )
        yield chunk


def _write_all(file: IO[bytes], content: bytes) -> None:
    if not isinstance(file, io.RawIOBase):
        file.write(content)
        return
    rest = memoryview(content)
    while rest:  # an unbuffered file may take only a part
        rest = rest[file.write(rest) :]
