"""Builds a pack's kernels and Python and, for the built-in pack, the runtime."""

from __future__ import annotations

import compileall
import json
import re
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from .._diagnostics import BuildError
from .._emit import c_kernels, c_rules, json_schemas, runtime_glue
from .._front.model import Native, Pack
from . import bytecode, c_library, files, interface
from .compiler import Compiler, Unit, receipt_of
from .derivatives import check_request
from .instruction_sets import choose_instruction_sets
from .progress import on_terminal
from .project import package_of
from .sources import Checked, c_prefix, check_against, check_folder

_ROW_ROUTINES = Path("csrc/kernels/shared/rows.c")
_MODULE = "operators.py"
MANIFEST = "manifest.json"
CUDA_PROGRAMS = "cuda_programs.json"
_GCC_KERNEL_FLAGS = (
    # This pass copies what follows a `?:` into its arms, and the loop then stays scalar.
    "-fno-tree-pre",
    # Vectorising each loop's remainder as well would cost a third of the build time.
    "--param=vect-epilogues-nomask=0",
)
# A stage's rows are short, and its own loops need little of what -O3 adds.
_STAGE_FLAGS = ("-O2", "-ftree-vectorize")
_GCC_STAGE_FLAGS = ("-fvect-cost-model=dynamic", "-fno-tree-loop-distribute-patterns")
# This pass turns a formula's choices that share a condition into branches, which stay scalar.
_GCC_FORMULA_FLAGS = ("-fno-thread-jumps",)
# An optimiser's time and memory grow faster than a function's length. By the most lines that
# each -O flag is given:
_LONGEST_OPTIMISED, _LONGEST_VECTORISED = 2000, 5000
_GCC_PREFETCH_FLAGS = (
    # A loop with much arithmetic fills the CPU's window, which then reads too little ahead.
    "-fprefetch-loop-arrays",
    "--param=prefetch-latency=600",
    "--param=simultaneous-prefetches=100",
    "--param=min-insn-to-prefetch-ratio=1",
    "--param=prefetch-min-insn-to-mem-ratio=1",
)

# The time, size and checksum of each source. An import compares them, to notice a stale build.
_Inputs = dict[str, tuple[int, int, str] | None]


@dataclass(frozen=True)
class Options:
    instruction_sets: str = "native"
    progress: Callable[[int, int], None] = on_terminal
    with_functions: bool = True  # the plain C functions, their header and the cffi extension


@dataclass(frozen=True)
class Built:
    folder: Path
    compiled: int  # how many C files had to be compiled
    included: dict[str, str]  # the checksums, by path, of a pack's YAML and its C's includes


def _includes(*folders: Path) -> tuple[str, ...]:
    return tuple(f"-I{folder}" for folder in folders)


def _native_keys(pack: Pack) -> set[str]:
    """Those of the operators whose C is an author's, and not pyops's own."""
    return {op.key for op in pack.operators if pack.builtin and isinstance(op.body, Native)}


def _kernel_sources(checked: Checked, root: Path, work: Path) -> dict[Path, str]:
    """Writes the generated C, and returns the fingerprint of each file of the kernel library."""
    pack = checked.pack
    # The compiler's list misses a new file that hides another, and one that assembly embeds.
    own_files = files.files_under(pack.directory / "csrc") if pack.builtin else []
    beside = dict.fromkeys(_native_keys(pack), files.digest_files(own_files))
    fingerprints = {}
    texts = {"pyops-library": c_kernels.library_source(), **checked.c_files, **checked.stage_files}
    for key, text in texts.items():
        path = work / "kernels" / f"{key}.c"
        files.write(path, text)
        # The first line names the entry's line, which an edit above it would move.
        fingerprints[path] = files.digest([text.partition("\n")[2], beside.get(key, "")])
    files.remove_others(work / "kernels", fingerprints)
    if pack.builtin is None:
        for source in files.files_under(root / "csrc" / "kernels" / "shared", ".c"):
            fingerprints[source] = files.checksum(source)
    return fingerprints


def _lesser_effort(text: str, is_pipeline: bool) -> tuple[str, ...]:
    """Flags that override the usual ones, for generated C with a very long function. A pipeline's
    functions are all one kernel, so they also count together."""
    lines = max(function.count("\n") for function in text.split("\n}\n"))
    if is_pipeline:
        lines = max(lines, text.count("\n") // 8)
    if lines <= _LONGEST_OPTIMISED:
        return ()
    return ("-O2", "-ftree-vectorize") if lines <= _LONGEST_VECTORISED else ("-O0",)


def _kernel_units(
    checked: Checked, root: Path, compiler: Compiler, work: Path, request: str
) -> dict[str, list[Unit]]:
    sources = _kernel_sources(checked, root, work)
    shared = (
        *_includes(root / "csrc" / "include"),
        "-idirafter",
        str(checked.pack.directory / "csrc"),
    )

    generated = checked.c_files | checked.stage_files

    def flags(source: Path) -> tuple[str, ...]:
        own: tuple[str, ...]
        for_gcc: tuple[str, ...]
        if source.stem in checked.stage_files:
            own, for_gcc = (
                _STAGE_FLAGS,
                (*_GCC_KERNEL_FLAGS, *_GCC_STAGE_FLAGS, *_GCC_FORMULA_FLAGS),
            )
        elif source.stem.startswith(c_rules.FILE_PREFIX):
            # GCC would copy each short list with `rep movs`, which is slow to start.
            own, for_gcc = ("-O2",), ("-fno-tree-loop-distribute-patterns",)
        elif source == root / _ROW_ROUTINES:
            own, for_gcc = ("-O3",), _GCC_KERNEL_FLAGS[:1]
        else:
            own, for_gcc = ("-O3",), (*_GCC_KERNEL_FLAGS, *_GCC_PREFETCH_FLAGS)
            for_gcc += _GCC_FORMULA_FLAGS if source.stem in generated else ()
        effort = _lesser_effort(generated.get(source.stem, ""), source.stem in checked.stage_files)
        return (*own, *(() if compiler.is_clang else for_gcc), *effort, *shared)

    native = _native_keys(checked.pack)
    return {
        isa: [
            Unit(source, flags(source) + isa_flags, fingerprint, source.stem in native)
            for source, fingerprint in sources.items()
        ]
        for isa, isa_flags in choose_instruction_sets(compiler, request).items()
    }


def _runtime_units(root: Path, work: Path) -> list[Unit]:
    python_headers = c_library.PYTHON_HEADERS
    if not c_library.has_python_headers():
        raise BuildError(
            f"Python.h is not in {python_headers}. Install Python's headers (on Debian: apt "
            "install python3-dev)"
        )
    csrc, generated = root / "csrc", work / "runtime"
    files.write(generated / "dtype_tables.h", runtime_glue.dtype_tables())
    declarations = runtime_glue.cffi_declarations(
        (csrc / "runtime" / "control.h").read_text("utf-8")
    )
    module = c_library.cffi_source(generated, "_control", declarations, '#include "control.h"')
    files.remove_others(generated, (module, generated / "dtype_tables.h"))

    folders = (csrc / "runtime", csrc / "cuda", csrc / "python", generated)
    flags = (
        "-O2",
        "-ftree-vectorize",
        "-pthread",
        *_includes(csrc / "include", csrc / "runtime", generated),
        "-isystem",
        str(python_headers),
    )
    return [
        Unit(source, flags, files.checksum(source))
        for folder in folders
        for source in files.files_under(folder, ".c")
    ]


def _describe_code(root: Path, paths: Iterable[Path]) -> _Inputs:
    return {
        path.relative_to(root).as_posix(): (
            path.stat().st_mtime_ns,
            path.stat().st_size,
            files.checksum(path),
        )
        for path in paths
    }


def _describe_yaml(pack: Pack) -> _Inputs:
    return {
        name: (file.modified, len(file.content), files.checksum(file.content)) if file else None
        for name, file in pack.files.items()
    }


def _publish(output: Path, contents: dict[str, str | bytes], manifest: dict[str, object]) -> None:
    """The manifest goes first and returns last, so an interrupted build counts as no build.
    It stays if nothing changes, because another process may be importing."""
    if not all(files.holds(output / name, content) for name, content in contents.items()):
        (output / MANIFEST).unlink(missing_ok=True)
    for name, content in contents.items():
        files.write(output / name, content)
        if isinstance(content, str) and name.endswith(".py"):
            bytecode.update(output / name, content)
    files.remove_others(output, [output / name for name in (*contents, MANIFEST)])
    files.write(output / MANIFEST, json.dumps(manifest, indent=1))


def _build(
    checked: Checked,
    root: Path,
    work: Path,
    output: Path,
    options: Options,
    code: _Inputs,
    **recorded: object,
) -> Built:
    """The manifest gets the pack's YAML and `code` as its inputs, and all of `recorded`."""
    compiler = Compiler(work / "objects")
    libraries = _kernel_units(checked, root, compiler, work, options.instruction_sets)
    is_builtin = checked.pack.builtin is None
    runtime = _runtime_units(root, work) if is_builtin else []
    functions = checked.functions if options.with_functions else None
    function_units = c_library.units(functions, is_builtin, root, work) if functions else []
    units = [*runtime, *function_units, *(unit for each in libraries.values() for unit in each)]
    with ExitStack() as meanwhile:
        if is_builtin:  # only its module is large enough to repay a process
            module = checked.python_files[_MODULE]
            meanwhile.enter_context(bytecode.compiling_meanwhile(output / _MODULE, module, work))
        compiled = compiler.compile(units, options.progress)
        linked = {
            f"kernels-{isa}.so": compiler.link(isa, isa_units)
            for isa, isa_units in libraries.items()
        }
    if runtime:
        flags = (*c_library.OPEN_SYMBOLS, *c_library.RUNTIME_LIBRARIES)
        linked["_control.abi3.so"] = compiler.link("runtime", runtime, flags)
    contents: dict[str, str | bytes] = {"__init__.py": "", **checked.python_files}
    if functions:
        name = recorded["c_library"] = "pyops" if is_builtin else f"pyops_{c_prefix(checked.pack)}"
        plain = [unit for unit in runtime if unit.source.parent == root / "csrc" / "runtime"]
        linked |= c_library.link(compiler, name, function_units, plain)
        contents[f"{name}.h"] = functions.header
    programs = (f"{json.dumps(symbol)}: {text}" for symbol, text in checked.cuda_programs.items())
    contents[CUDA_PROGRAMS] = f"{{{', '.join(programs)}}}"
    contents |= {name: library.read_bytes() for name, library in linked.items()}
    manifest = {
        "instruction_sets": list(libraries),
        "interface": interface.versions(root),
        "inputs": _describe_yaml(checked.pack) | code,
        **recorded,
    }
    _publish(output, contents, manifest)
    current = {*map(compiler.object_of, units), *linked.values()}
    files.remove_others(compiler.cache, {*current, *map(receipt_of, current)})
    pack = checked.pack
    read = {str(pack.directory / name): files.checksum(text) for name, text in pack.texts.items()}
    return Built(output, compiled, read | compiler.included_by(units))


def build_checkout(root: Path, options: Options) -> int:
    """Builds pyops in place, and returns how many files had to be compiled."""
    work = root / "build" / "pyops"
    with files.locked(work):
        code = files.files_under(root / "csrc", ".c", ".h", ".cu", ".cuh")
        code += files.files_under(root / "codegen", ".py", ".j2")
        inputs = _describe_code(root, code)  # first, so that an edit meanwhile is noticed
        checked = check_folder(root, None, root / "pyops", work=work)
        built = _build(checked, root, work, root / "pyops" / "_generated", options, inputs)
        for path, text in json_schemas.sources().items():
            files.write(root / path, text)
        # As pip does for an installed copy: where Python may not write bytecode, imports are slow.
        for folder in (root / "pyops", root / "codegen"):
            compileall.compile_dir(folder, rx=re.compile(r"/_generated/[^/]*$"), quiet=2)
    return built.compiled


def build_derivative(directory: Path, root: Path, work: Path, options: Options) -> Built:
    """Builds the one kernel that the folder's request asks for."""
    with files.locked(work):
        return _build(check_request(directory, root), root, work, work / "package", options, {})


def build_pack(
    directory: Path, root: Path, work: Path, options: Options, output: Path | None = None
) -> Built:
    """Builds another pack against the built-in one at `root`, by default into `work`."""
    with files.locked(work):
        inputs = _describe_code(directory, files.files_under(directory / "csrc"))
        checked = check_against(directory, root, work=work)
        package = package_of(directory)
        recorded = {"package": package and package.as_posix(), **interface.needs(checked)}
        return _build(checked, root, work, output or work / "package", options, inputs, **recorded)
