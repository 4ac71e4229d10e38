"""Instruction sets. The runtime loads the best built one that its CPU supports."""

from __future__ import annotations

from .._diagnostics import BuildError, suggestion
from .compiler import Compiler

# Best first, each with its flags and the macros that a compiler defines where it is available.
_X86 = {
    "avx512": (
        ("-march=x86-64-v4", "-mprefer-vector-width=512"),
        ("AVX512F", "AVX512BW", "AVX512CD", "AVX512DQ", "AVX512VL"),
    ),
    "avx2": (("-march=x86-64-v3",), ("AVX2", "FMA", "BMI2")),
    "sse2": (("-march=x86-64",), ()),
}
_ARM: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {"neon": ((), ())}


def choose_instruction_sets(compiler: Compiler, request: str) -> dict[str, tuple[str, ...]]:
    """The flags of each. `request` is `native`, `all`, or names separated by commas."""
    machine = compiler.run(["-dumpmachine"]).strip()
    if not machine.startswith(("x86_64", "aarch64", "arm64")):
        raise BuildError(f"pyops runs on x86-64 and aarch64, but the compiler targets {machine}")
    known = _X86 if machine.startswith("x86_64") else _ARM
    names = [name.strip() for name in request.split(",")]
    if request == "all" or (request == "native" and len(known) == 1):
        names = list(known)
    elif request == "native":
        defined = compiler.run(["-march=native", "-dM", "-E", "-x", "c", "-"]).split()
        names = [
            next(
                name
                for name, (_, macros) in known.items()
                if all(f"__{macro}__" in defined for macro in macros)
            )
        ]
    for name in names:
        if name not in known:
            hint = (
                suggestion(name, [*known, "native", "all"])
                or f"; expected native, all, or some of {', '.join(known)}"
            )
            raise BuildError(f"unknown instruction set `{name}`{hint}")
    return {name: flags for name, (flags, _) in known.items() if name in names}
