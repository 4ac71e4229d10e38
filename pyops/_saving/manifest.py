"""The metadata that `save` adds to a safetensors file: its version, structure and checksums.

Released files must stay readable, so whatever an earlier release would misread needs a new version.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any
from zlib import crc32

from pyops._saving.reading import CHUNK, Damaged, Unreadable
from pyops._serialization import bytes_of
from pyops._tensor import Tensor

_VERSIONS = (1, 2)
_KEY = "pyops"
_OPENING = '{"pyops_format":'
_IF_REWRITTEN = f". If another program rewrote the file, it must drop the metadata key {_KEY!r}"
# transformers refuses a file whose metadata names no framework's layout, and ours is PyTorch's.
_FOR_OTHERS = {"format": "pt"}


def compose(description: dict[str, Any], checksums: dict[str, int]) -> dict[str, str]:
    version = 2 if "blobs" in description else 1  # the earliest that can hold it
    manifest = {
        "pyops_format": version,
        **description,
        "metadata": _FOR_OTHERS,
        "checksums": checksums,
    }
    sealed = manifest | {"checksum": crc32(text_of(manifest).encode())}
    return _FOR_OTHERS | {_KEY: text_of(sealed)}


def verified(metadata: dict[str, str], stored: dict[str, Tensor]) -> dict[str, Any] | None:
    """The description, or None for a file from another program."""
    if _KEY not in metadata:
        if any(text.startswith(_OPENING) for text in metadata.values()):
            raise Damaged("its manifest has lost its name")
        return None
    try:
        manifest: dict[str, Any] = json.loads(metadata[_KEY])
        if (version := manifest["pyops_format"]) not in _VERSIONS:
            raise Unreadable(
                f"has format {version}, but this pyops reads up to {_VERSIONS[-1]}; upgrade pyops"
            )
        is_intact = manifest.pop("checksum") == crc32(text_of(manifest).encode())
        checksums, others = dict(manifest["checksums"]), dict(manifest.get("metadata", {}))
    except (KeyError, TypeError, ValueError, RecursionError):
        is_intact = False
    if not is_intact:
        raise Damaged("its manifest does not match its checksum")
    if not others.items() <= metadata.items():
        raise Damaged(f"its metadata should include {others}{_IF_REWRITTEN}")
    if strays := sorted(checksums.keys() ^ stored.keys()):
        raise Damaged(
            f"its manifest and its header disagree about the tensor {strays[0]!r}{_IF_REWRITTEN}"
        )
    for name, tensor in stored.items():
        if checksum(tensor) != checksums[name]:
            raise Damaged(f"the tensor {name!r} does not match its checksum{_IF_REWRITTEN}")
    return manifest


def text_of(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def chunks(tensor: Tensor) -> Iterator[memoryview]:
    """Its elements in row-major order. Strides or a device cost a copy of one chunk at a time."""
    if tensor.nbytes <= CHUNK or (tensor._contiguous and tensor.is_cpu):
        elements = bytes_of(tensor.contiguous().cpu()).data
        yield from (elements[start : start + CHUNK] for start in range(0, len(elements), CHUNK))
    elif len(tensor) == 1:
        yield from chunks(tensor[0])
    else:
        for part in tensor.split(max(1, CHUNK * len(tensor) // tensor.nbytes)):
            yield from chunks(part)


def initial_crc(tensor: Tensor) -> int:
    return crc32(text_of([tensor.dtype._name, tensor._sizes]).encode())


def checksum(tensor: Tensor) -> int:
    crc = initial_crc(tensor)
    for chunk in chunks(tensor):
        crc = crc32(chunk, crc)
    return crc
