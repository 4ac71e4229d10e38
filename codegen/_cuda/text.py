"""Whole CUDA sources, which include nothing. NVRTC then needs no files, and the text alone says
whether a cached kernel is still good."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from .layout import Layout, StageLayout

_HOME = Path(__file__).resolve().parents[2]
CSRC = (_HOME / "_sources" if (_HOME / "_sources").is_dir() else _HOME) / "csrc"
_INCLUDE = re.compile(r'[ \t]*#[ \t]*include[ \t]*(?:"([^"]+)"|<std(?:int|bool|def)\.h>).*')
_ONCE = re.compile(r"^#(?:ifndef (\w+)\s+#define \1\s*$|pragma once)", re.MULTILINE)
_KEYWORDS = """alignas alignof and asm auto bool break case catch char class const constexpr
    continue decltype default delete do double else enum explicit export extern false float for
    friend goto if inline int long mutable namespace new noexcept not nullptr operator or private
    protected public register return short signed sizeof static struct switch template this thread
    throw true try typedef typeid typename union unsigned using virtual void volatile while xor"""
_RESERVED = frozenset(_KEYWORDS.split())

# The program of a copy, whose first tensor is the target.
COPY = """\
using kind = pyops_pointwise<layout, 0>;

PYOPS_ENTRY(kind) {
    const kind share(given);
    if (share.live) share.store<0>(share.load<1, pyops_dtype<layout::dtype(0)>::stored_t>());
}
"""


def quoted(text: str) -> str:
    """As a C string, whatever it holds."""
    plain = re.compile(rb"[\w ./-]")
    data = (bytes([byte]) for byte in text.encode("utf-8", "surrogateescape"))
    return '"' + "".join(b.decode() if plain.match(b) else f"\\{b[0]:03o}" for b in data) + '"'


def _expand(path: Path, root: Path, is_ours: bool, seen: set[Path], stack: tuple[Path, ...]) -> str:
    text = path.read_text("utf-8-sig")
    if _ONCE.search(text):
        if path in seen:
            return ""
        seen.add(path)
    elif path in stack:
        raise ValueError(f"{path.name} includes itself")

    def mark(line: int) -> list[str]:
        """So that the compiler's messages point into an author's own files."""
        shown = path.relative_to(root.parent) if path.is_relative_to(root) else path
        return [] if is_ours else [f"#line {line} {quoted(shown.as_posix())}"]

    lines = mark(1)
    for number, line in enumerate(text.splitlines(), 1):
        if not (found := _INCLUDE.fullmatch(line)):
            lines.append("" if line.startswith("#pragma once") else line)
        elif not found[1] or (not is_ours and found[1].startswith("pyops/")):
            lines.append("")  # the prelude has it
        else:
            places = [(folder / found[1]).resolve() for folder in (path.parent, root)]
            if (included := next(filter(Path.is_file, places), None)) is None:
                raise ValueError(f"{path.name}:{number} includes {found[1]}, which does not exist")
            lines += [_expand(included, root, is_ours, seen, (*stack, path)), *mark(number + 1)]
    return "\n".join(lines)


def with_includes(path: Path, root: Path) -> str:
    """An author's file. It includes others from beside it, or from `root`. Raises `ValueError`."""
    return _expand(path.resolve(), root.resolve(), False, set(), ()) + "\n"


@cache
def prelude() -> str:
    root = CSRC / "include"
    return _expand(root / "pyops" / "cuda" / "kernel.cuh", root, True, set(), ()) + "\n"


def _in_namespace(entry: str, code: str) -> str:
    return (
        f"\n#define PYOPS_ENTRY_NAME {entry}\nnamespace {entry}_code {{\n\n"
        f"{code}\n}}\n#undef PYOPS_ENTRY_NAME\n"
    )


def generated_kernel(entry: str, layout: Layout | StageLayout, program: str) -> str:
    """What follows the prelude, for a kernel of the name `entry`."""
    return _in_namespace(entry, f"{layout.text()}\n{program}")


def _identifier(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise ValueError(f"{name!r} cannot be the name of a kernel's argument")
    is_taken = name in _RESERVED or name.endswith("_t") or name.lower().startswith("pyops_")
    return f"{name}_" if is_taken else name


def _native_body(source: str, names: Sequence[str], dtype: str) -> list[str]:
    # As a template, the body can leave out with `if constexpr` what does not suit its arguments.
    template = ", ".join(["int = 0", *(f"class pyops_type_of_{name}" for name in names)])
    parameters = "".join(f", const pyops_type_of_{name} &{name}" for name in names)
    return [
        f"constexpr int PYOPS_DTYPE = PYOPS_{dtype.upper()};",
        "using stored_t = pyops_dtype<PYOPS_DTYPE>::stored_t;",
        "using scalar_t = pyops_dtype<PYOPS_DTYPE>::value_t;",
        f"#define PYOPS_KERNEL template <{template}> PYOPS_SCALAR_FUNCTION void pyops_body("
        f"const pyops_cuda_reporter &pyops_reporter, const int64_t thread{parameters})",
        source,
        "#undef PYOPS_KERNEL",
    ]


def native_template(entry: str, source: str, names: Sequence[str], dtype: str) -> str:
    """An author's source, before its arguments have types."""
    return _in_namespace(entry, "\n".join(_native_body(source, [*map(_identifier, names)], dtype)))


def _received(name: str, type_: str | bytes) -> tuple[str | None, str]:
    """The field that carries an argument, if it needs one, and the expression for its value."""
    if isinstance(type_, bytes):
        return None, f"pyops_text{{{quoted(type_.decode())}}}"
    if type_ == "pyops_none":
        return None, "pyops_none{}"
    if type_ == "bool":
        return f"int64_t {name};", f"given.{name} != 0"
    return f"{type_} {name};", f"given.{name}"


def native_kernel(
    entry: str, source: str, types: Mapping[str, str | bytes], dtype: str, block: int
) -> str:
    """The same as a kernel. `types` has each argument's C++ type, or a string's value."""
    names = [*map(_identifier, types)]
    received = [*map(_received, names, types.values())]
    values = "".join(f", {value}" for _, value in received)
    lines = [
        *_native_body(source, names, dtype),
        '#line 1 "<the call of PYOPS_KERNEL>"',
        "struct pyops_native_kind {",
        f"    static constexpr int block = {block};",
        "    struct arguments {",
        "        pyops_cuda_reporter pyops_reporter;",
        "        int64_t pyops_threads;",
        *(f"        {field}" for field, _ in received if field),
        "    };",
        "};",
        "",
        "PYOPS_ENTRY(pyops_native_kind) {",
        f"    const int64_t thread = (int64_t)blockIdx.x * {block} + threadIdx.x;",
        f"    if (thread < given.pyops_threads) pyops_body(given.pyops_reporter, thread{values});",
        "}",
    ]
    return _in_namespace(entry, "\n".join(lines))
