"""Recognises entries that were written for PyTorch's generator, whose files have our names.

Read as ours, each of their lines is a mistake. So they are set aside, and reported once.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence

from .._diagnostics import Position, Report, SourceError
from . import bodies
from .document import Mapping, Text, Value
from .yaml_file import Unreadable

_Entry = Value | Unreadable
_Sign = tuple[Position, str]  # and how pyops spells it

_KINDS = ", ".join(bodies.READERS)
_NO_BODY = f"no body: add one of {_KINDS}, as in `pointwise: self * other`"
_DISPATCH = (
    "`dispatch: CPU: name`: a formula is the kernel of every device; "
    "for C, write `native:` with `source: name.c`"
)
_STRUCTURED = (
    "`structured` and its kin: declare the function alone, "
    "with `variants: function, method, inplace, out`"
)
_OPERATOR_KEYS = {
    **dict.fromkeys(
        ("structured", "structured_delegate", "structured_inherits", "precomputed", "autogen"),
        _STRUCTURED,
    ),
    "python_module": "`python_module: linalg`: write `module: linalg`",
    "ufunc_inner_loop": "`ufunc_inner_loop`: write `pointwise`, and list the `dtypes`",
    **dict.fromkeys(
        (
            "tags",
            "device_check",
            "device_guard",
            "category_override",
            "cpp_no_default_args",
            "manual_cpp_binding",
            "manual_kernel_registration",
            "use_const_ref_for_mutable_tensors",
        ),
        "`tags`, `device_check` and other settings of the C++ bindings: remove them",
    ),
}
_DERIVATIVE_KEYS = {
    "result": "`result: ...`: remove it, as forward mode follows from the gradient",
    "output_differentiability": (
        "`output_differentiability`: remove it; an integer output has no gradient, "
        "and a formula can `detach` another"
    ),
    "dispatch": "`dispatch` in a derivative: one formula serves every device",
}
_SHARED_KEY = "`self, other: ...`: give each input a line, and put what they share under `let`"
_IN_PYTHON = (
    "C++ in a derivative: write Python, as in `self: grad * other if flag and x > 0 else 0`; "
    "a formula's gradient needs no entry"
)
_CPP = re.compile(
    r"\b(at|c10|std|torch)::|&&|\|\||\s\?\s|\.(scalar_type|sym_\w+|sizes|options|defined)\(|"
    r"\bgrad_input_mask\b|\bnot_implemented\("
)


class _DialectError(SourceError):
    """Its cures follow the excerpt, a line each."""

    cures: Sequence[str] = ()

    def __str__(self) -> str:
        return "\n".join([super().__str__(), *(f"    {cure}" for cure in self.cures)])


def _has_body(entry: Mapping) -> bool:
    return any(kind in entry.keys for kind in bodies.READERS)


def _operator_signs(entry: Mapping) -> Iterator[_Sign]:
    for name, key in entry.keys.items():
        if name in _OPERATOR_KEYS:
            yield key.position, _OPERATOR_KEYS[name]
    kernels = entry.values.get("dispatch")
    if isinstance(kernels, Mapping) and not _has_body(entry):
        yield from ((key.position, _DISPATCH) for k, key in kernels.keys.items() if k[:1].isupper())


def _derivative_signs(entry: Mapping, arguments: Collection[str]) -> Iterator[_Sign]:
    for name, key in entry.keys.items():
        value = entry.values[name]
        if re.fullmatch(r"\w+(\s*,\s*\w+)+", name):
            yield key.position, _SHARED_KEY
        elif name in _DERIVATIVE_KEYS and name not in arguments:
            yield key.position, _DERIVATIVE_KEYS[name]
        if name != "name" and isinstance(value, Text) and (found := _CPP.search(value.value)):
            yield value.at(found.start()), _IN_PYTHON


def _text(entry: Mapping, key: str) -> str:
    text = entry.values.get(key)
    return text.value if isinstance(text, Text) else ""


def _name(entry: Mapping, key: str) -> str:
    return re.split(r"[.(]", _text(entry, key))[0].strip()


def foreign_entries(
    operators: Sequence[_Entry], derivatives: Sequence[_Entry], report: Report
) -> list[Mapping]:
    """The entries of both files that are in PyTorch's dialect. Reports them as one mistake."""
    entries = [entry for entry in operators if isinstance(entry, Mapping)]
    rules = [rule for rule in derivatives if isinstance(rule, Mapping)]
    heads = (_text(entry, "func").partition("->")[0] for entry in entries if _has_body(entry))
    arguments = {word for head in heads for word in re.findall(r"\w+", head)}
    of_entries = [list(_operator_signs(entry)) for entry in entries]
    of_rules = [list(_derivative_signs(rule, arguments)) for rule in rules]
    signs = [sign for found in (*of_entries, *of_rules) for sign in found]
    if not signs:
        return []
    # Among those, an entry with nothing but a schema is PyTorch's too, as are their derivatives.
    foreign = [e for e, found in zip(entries, of_entries, strict=True) if found or not _has_body(e)]
    cures = [_NO_BODY] if not all(map(_has_body, foreign)) else []
    names = {_name(entry, "func") for entry in foreign}
    names.update(*(re.findall(r"\w+", _text(entry, "autogen")) for entry in foreign))
    signed = zip(rules, of_rules, strict=True)
    foreign += [rule for rule, found in signed if found or _name(rule, "name") in names]
    subject = "this entry is" if len(foreign) == 1 else f"{len(foreign)} entries, such as this, are"
    error = _DialectError(signs[0][0], f"{subject} in PyTorch's dialect; pyops spells it otherwise")
    error.cures = list(dict.fromkeys([*cures, *(cure for _, cure in signs)]))
    report.add(error)
    return foreign
