"""Compiles CUDA sources with NVRTC, and keeps the results on disk."""

from __future__ import annotations

import contextlib
import hashlib
from functools import cache
from pathlib import Path
from typing import Any

from pyops._packs import space
from pyops._packs.cache import digest
from pyops._runtime._files import replacing
from pyops.cuda import _driver
from pyops.cuda._sources import text

_OPTIONS = ("-std=c++17", "-default-device", "--fmad=false", "--device-int128", "-w")


def _call(function: str, *arguments: Any) -> Any:
    status, *results = getattr(_driver.bindings("nvrtc"), function)(*arguments)
    if status:
        raise RuntimeError(f"{function} reports {status.name}")
    return results[0] if len(results) == 1 else tuple(results)


def _fetch(what: str, program: Any) -> bytes:
    buffer = bytearray(_call(f"nvrtcGet{what}Size", program))
    _call(f"nvrtcGet{what}", program, buffer)
    return bytes(buffer)


@cache
def version() -> tuple[int, int]:
    try:
        found: tuple[int, int] = _call("nvrtcVersion")
    except (RuntimeError, OSError) as error:
        raise _driver.Unavailable(
            f"CUDA is not available: NVRTC cannot be loaded ({error}); install the `cuda` extra"
        ) from None
    return found


def _options() -> tuple[str, ...]:
    """NVRTC's own cache would start the driver, which a process that forks later cannot afford.
    An NVRTC from before that cache refuses the option, and PyTorch may have loaded one first."""
    return (*_OPTIONS, "--no-cache") if version() >= (12, 9) else _OPTIONS


@cache
def target_for(capability: tuple[int, int]) -> str:
    """Machine code if NVRTC knows the card. For a newer one PTX, which the driver translates."""
    version()
    wanted, known = capability[0] * 10 + capability[1], _call("nvrtcGetSupportedArchs")
    if wanted < min(known):
        raise _driver.Unavailable(
            f"the GPU is sm_{wanted}, and NVRTC needs sm_{min(known)} or later"
        )
    return f"sm_{wanted}" if wanted in known else f"compute_{max(k for k in known if k < wanted)}"


def compile_source(source: str, target: str) -> bytes:
    """A whole source, for a target such as `sm_90`. It needs no GPU."""
    program = _call("nvrtcCreateProgram", source.encode(), b"pyops.cu", 0, [], [])
    try:
        options = [option.encode() for option in (*_options(), f"-arch={target}")]
        (status,) = _driver.bindings("nvrtc").nvrtcCompileProgram(program, len(options), options)
        if status:
            log = _fetch("ProgramLog", program).rstrip(b"\0\n").decode(errors="replace")
            raise RuntimeError(f"the CUDA kernel does not compile:\n{log or status.name}")
        return _fetch("CUBIN" if target.startswith("sm_") else "PTX", program)
    finally:
        _call("nvrtcDestroyProgram", program)


def image_of(kernel: str, target: str) -> bytes:
    """`kernel` is what follows the prelude. A damaged file in the cache counts as none."""
    source = text.prelude() + kernel
    name = digest(source, target, _OPTIONS, version())
    with contextlib.suppress(OSError):
        path = space.root() / "cuda" / name
        stored = path.read_bytes()
        if hashlib.sha256(stored[32:]).digest() == stored[:32]:
            space.mark_used(path)
            return stored[32:]
    image = compile_source(source, target)
    with contextlib.suppress(OSError):  # a cache that cannot be written only costs time
        space.create()
        path = space.root() / "cuda" / name
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as draft:
            Path(draft).write_bytes(hashlib.sha256(image).digest() + image)
        space.make_room(path)
    return image


def load(index: int, entry: str, kernel: str) -> int:
    """The handle of the function `entry`, which stays loaded."""
    image = image_of(kernel, target_for(_driver.capability(index)))
    with _driver.entered(index):
        module = _driver.call("cuModuleLoadData", image)
        return int(_driver.call("cuModuleGetFunction", module, entry.encode()))
