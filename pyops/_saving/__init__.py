"""`save` and `load`. docs/saving.md describes the format."""

from __future__ import annotations

import os
from typing import IO, Any

from pyops._core import _device

_File = str | os.PathLike[str] | IO[bytes]


def save(obj: object, f: _File) -> None:
    """Writes tensors, arrays and plain values, in dicts, lists and tuples, as a safetensors file.

    `f` is a path or a binary file. A path holds either its old content or all of the new, whatever
    interrupts the call. Anything else in `obj` raises `TypeError` before a byte is written.
    If another thread changes a tensor meanwhile, it raises `RuntimeError`.
    """
    from pyops._saving import structure, writing  # `import pyops` must stay fast

    writing.write(f, *structure.take_apart(obj))


def load(
    f: _File,
    map_location: str | _device.device | None = None,
    *,
    weights_only: bool | None = None,
) -> Any:
    """Reads what `save` wrote, or any other safetensors file as a dict of its tensors.

    It runs no code from the file, whatever `weights_only` is. `map_location` is the device of the
    tensors, which otherwise return to where they were. A damaged file raises `RuntimeError`.
    """
    from pyops._saving import manifest, reading, structure

    device = None if map_location is None else _device.device(map_location)
    try:
        stored, metadata = reading.read(f)
        description = manifest.verified(metadata, stored)
        stored = {name: reading.usable(tensor) for name, tensor in stored.items()}
        if description is None:
            return {name: tensor.to(device) for name, tensor in stored.items()}
        return structure.put_together(description, stored, device)
    except reading.Unreadable as problem:
        name = os.fspath(f) if isinstance(f, str | os.PathLike) else getattr(f, "name", None)
        subject = repr(name) if isinstance(name, str) else "the file"
        raise RuntimeError(f"load(): {subject} {problem}") from None
