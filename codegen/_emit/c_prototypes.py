"""The calling convention of a library's C functions. The header, cffi's declarations and the
definitions are all printed from a `Prototype`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .._front.model import Operator, Parameter

INPUT, OUTPUT = "const pyops_ndarray *", "pyops_ndarray *"
# By the kind of a parameter: its name among PYOPS_PASS_*, and its C type.
_PASSED = {
    "bool": ("BOOL", "bool "),
    "int": ("INT", "int64_t "),
    "float": ("FLOAT", "double "),
    "Scalar": ("SCALAR", "double "),
    "ScalarType": ("DTYPE", "int "),
    "str": ("TEXT", "const char *"),
    "int[]": ("INTS", "const int64_t *"),
    "float[]": ("FLOATS", "const double *"),
}
# Keywords of C and C++, and names that a program's other headers may have made macros or types.
_RESERVED = re.compile(
    r"align(as|of)|asm|auto|bool|break|case|catch|char|class|co_\w+|compl|complex|concept|const\w*"
    r"|continue|decltype|default|delete|do|double|else|enum|errno|explicit|export|extern|false"
    r"|float|for|friend|goto|if|imaginary|inline|int|linux|long|mutable|namespace|new|noexcept"
    r"|noreturn|nullptr|operator|private|protected|public|register|requires|restrict|return|short"
    r"|signed|sizeof|static(_assert)?|std(in|out|err)|struct|switch|template|this|thread_local"
    r"|throw|true|try|type(def|id|name|of)|union|unix|unsigned|using|virtual|void|volatile|while"
    r"|(bit)?(and|or)|not|xor|(and|or|not|xor)_eq|\w+_(t|cast)|pyops_\w+|[A-Z]\w*"
)


class Argument(NamedTuple):
    type: str
    name: str


@dataclass(frozen=True)
class Prototype:
    name: str
    arguments: tuple[Argument, ...]

    def declaration(self, names: Sequence[str]) -> str:
        pairs = zip(self.arguments, names, strict=True)
        return f"int {self.name}({', '.join((each.type + name).rstrip() for each, name in pairs)})"

    @property
    def names(self) -> list[str]:
        """Its arguments' names, changed where C would misread them."""
        names: list[str] = []
        for _, name in self.arguments:
            name += "_" if _RESERVED.fullmatch(name) else ""
            while name in names:
                name += "_"
            names.append(name)
        return names


def passing(operator: Operator, parameter: Parameter) -> tuple[str, list[Argument]]:
    """How C passes the parameter, and as which arguments."""
    if parameter.is_tensor:
        return "ARRAY", [Argument(OUTPUT if parameter.mutable else INPUT, parameter.name)]
    if parameter is operator.inplace_flag or parameter.kinds == ("Generator",):
        return "NOTHING", []
    # The only union left is a `dim` that may be a list.
    kind = re.sub(r"\[\d+\]", "[]", max(parameter.kinds, key=len))
    way, c_type = _PASSED[kind]
    if parameter.optional and way != "DTYPE" and not c_type.endswith("*"):
        c_type = f"const {c_type}*"
    length = [Argument("int64_t ", f"{parameter.name}_count")] if kind.endswith("]") else []
    return way, [Argument(c_type, parameter.name), *length]
