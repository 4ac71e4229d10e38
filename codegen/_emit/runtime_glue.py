"""The generated parts of the runtime: its dtype tables, and the C of cffi modules."""

from __future__ import annotations

import io
import re
from contextlib import redirect_stdout

from .. import _dtypes
from .rendering import render


def dtype_tables() -> str:
    return render("dtype_tables.h", dtypes=_dtypes.ALL, promote=_dtypes.promote)


def cffi_declarations(header: str) -> str:
    """Of a header that holds plain declarations, and so is their one owner."""
    return re.sub(r"^#.*|^PYOPS_FUNCTION ", "", header, flags=re.M)


def dtypes_and_statuses(abi_header: str) -> str:
    return "\n".join(re.findall(r"enum \{\s*PYOPS_(?:BOOL|OK),[^}]*\};", abi_header))


def cffi_module(name: str, declarations: str, source: str, base: tuple[str, str] | None) -> str:
    """`base` is the name of a module whose types this one shares, and their declarations."""
    from cffi import FFI  # slow to import, and needed only when the declarations change

    ffi, text = FFI(), io.StringIO()
    if base:
        included = FFI()
        included.set_source(base[0], "")
        included.cdef(base[1])
        ffi.include(included)
    ffi.cdef(declarations)
    ffi.set_source(name, source)
    with redirect_stdout(io.StringIO()):  # it announces the file
        ffi.emit_c_code(text)  # type: ignore[arg-type]  # it takes a file since 1.17.1
    return text.getvalue()
