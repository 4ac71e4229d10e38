"""Runs the CUDA back end without a GPU. pyops plans and launches as ever, but the driver is a
simulation, and g++ compiles the kernels in NVRTC's place.

`python -m cuda_on_host MODULE ARGUMENTS...` runs a module that way.
"""

import ctypes
import fcntl
import functools
import hashlib
import os
import re
import subprocess
import tempfile
from importlib import metadata
from pathlib import Path

from pyops.codegen._cuda.text import prelude
from pyops.cuda import _compiler
from pyops.cuda._compiler import compile_source as compile_with_nvrtc

TARGETS = ("sm_80", "sm_90")
HERE = Path(__file__).parent
# Builds are named by all that goes into them, so every run and worker can share them.
BUILDS = HERE.parents[1] / "build" / "cuda-on-host"
_COMPILER = os.environ.get("CXX", "g++")
# Without -fno-gnu-unique, an operator's kernels for all dtypes would use the first one's shared
# memory, however small.
_KERNEL_FLAGS = ("-std=c++17", "-O1", "-fPIC", "-w", "-ffp-contract=off", "-fno-strict-aliasing",
                 "-fsanitize=alignment", "-fno-exceptions", "-fno-gnu-unique", "-pipe",
                 f"-I{HERE}")  # fmt: skip


def nvidia_headers():
    wheel = metadata.distribution("nvidia-cuda-runtime")
    return next(Path(wheel.locate_file(f)).parent for f in wheel.files if f.name == "cuda.h")


def _built(suffix, key, command, text=None):
    path = BUILDS / (hashlib.sha256(repr((key, command)).encode()).hexdigest()[:24] + suffix)
    if not path.exists():
        BUILDS.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=BUILDS) as folder:
            partial = Path(folder) / "output"
            done = subprocess.run(
                [_COMPILER, *command, "-o", partial], input=text, capture_output=True, text=True
            )
            if done.returncode:
                raise RuntimeError(f"the CUDA kernel does not compile:\n{done.stderr}")
            partial.replace(path)
    return path


def library(soname, *names):
    """Loads a stand-in, which a later `dlopen(soname)` then finds."""
    sources = [str(HERE / name) for name in names]
    flags = ["-std=c++17", "-O2", "-shared", "-fPIC", "-Wall", "-Wextra", "-Werror"]
    command = [*flags, f"-isystem{nvidia_headers()}", f"-Wl,-soname,{soname}", *sources, "-ldl"]
    key = [(HERE / name).read_text() for name in ("host.h", *names)]
    return ctypes.CDLL(str(_built(".so", key, command)), ctypes.RTLD_GLOBAL)


@functools.cache
def _precompiled(prelude):
    text = "".join((HERE / name).read_text() for name in ("host.h", "device.h")) + prelude
    header = BUILDS / (hashlib.sha256(repr((text, _KERNEL_FLAGS)).encode()).hexdigest()[:24] + ".h")
    BUILDS.mkdir(parents=True, exist_ok=True)
    with open(BUILDS / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not header.with_suffix(".h.gch").exists():
            header.write_text(f'#include "device.h"\n{prelude}')
            built = _built(".gch", text, [*_KERNEL_FLAGS, "-x", "c++-header", str(header)])
            built.replace(header.with_suffix(".h.gch"))
    return header


def _check_with_nvrtc(source):
    """A hand-written kernel gets its types from a call, so this is where it can be compiled."""
    passed = BUILDS / f"{hashlib.sha256(source.encode()).hexdigest()[:24]}.passed"
    if not passed.exists():
        for target in TARGETS:
            compile_with_nvrtc(source, target)
        passed.touch()


def _compile_source(source, target):
    kernel = source.removeprefix(prelude())
    if "pyops_native_kind" in kernel:
        _check_with_nvrtc(source)
    for entry in re.findall(r"^#define PYOPS_ENTRY_NAME (\w+)", kernel, re.MULTILINE):
        kernel += f"\nHOST_EXPORT({entry}_code, {entry})\n"
    header = _precompiled(prelude())
    command = [*_KERNEL_FLAGS, "-include", str(header), "-shared", "-nostdlib", "-x", "c++", "-"]
    command += ["-lgcc"] * ("__int128" in kernel or "pyops_narrow(" in kernel)
    return os.fsencode(_built(".so", kernel, command, kernel)) + b"\0"


@functools.cache
def install():
    """Call it before anything touches CUDA. Returns the driver, which has a few more functions,
    and the stand-in for cuBLAS as its `cublas`."""
    ctypes.CDLL("libm.so.6", ctypes.RTLD_GLOBAL)
    driver = library("libcuda.so.1", "driver.cpp", "threads.cpp")
    driver.host_set_capacity.argtypes = [ctypes.c_size_t]
    for counter in (driver.host_launches, driver.host_queued, driver.host_waits):
        counter.restype = ctypes.c_size_t
    driver.cublas = library("libcublas.so.13", "cublas.cpp")
    _compiler.compile_source = _compile_source
    # What the simulation compiles must never be taken for machine code, nor the other way round.
    _compiler.target_for = lambda capability: f"host {_precompiled(prelude())}"
    return driver
