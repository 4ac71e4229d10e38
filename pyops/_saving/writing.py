"""Writing a safetensors file."""

from __future__ import annotations

import io
import os
from typing import IO

import safetensors

from pyops._errors import type_name
from pyops._files import replacing
from pyops._saving import manifest
from pyops._tensor import Tensor


def write(
    f: str | os.PathLike[str] | IO[bytes], tensors: dict[str, Tensor], metadata: dict[str, str]
) -> None:
    """The tensors must be contiguous."""
    if isinstance(f, str | os.PathLike) and os.path.exists(f) and not os.path.isfile(f):
        with open(f, "wb") as file:  # a pipe or a device must not be replaced
            return write(file, tensors, metadata)
    specs = {
        name: safetensors.TensorSpec(
            dtype=tensor.dtype._name,
            shape=tensor.shape,
            data_ptr=tensor.data_ptr(),
            data_len=tensor.nbytes,
        )
        for name, tensor in tensors.items()
    }
    try:
        if isinstance(f, str | os.PathLike):
            with replacing(f) as draft:
                safetensors.serialize_file(specs, draft, metadata)
                with open(draft, "rb") as written:
                    manifest.require_unchanged(written)
        elif isinstance(f, io.TextIOBase) or not hasattr(f, "write"):
            raise TypeError(f"save(): f must be a path or a binary file, not {type_name(f)}")
        else:
            content = safetensors.serialize(specs, metadata)
            manifest.require_unchanged(io.BytesIO(content))
            _write_all(f, content)
    except safetensors.SafetensorError as error:
        raise OSError(f"save(): could not write {f!r}: {error}") from None


def _write_all(file: IO[bytes], content: bytes) -> None:
    if not isinstance(file, io.RawIOBase):
        file.write(content)
        return
    rest = memoryview(content)
    while rest:  # an unbuffered file may take only a part
        rest = rest[file.write(rest) :]
