"""Lowered nodes as C statements, one constant per node."""

from __future__ import annotations

import math
import struct
from collections.abc import Collection, Iterable

from .._dtypes import BOOL, FLOAT32, INT64, DType, Kind
from .._ir import algebra
from .._ir.faults import DIVISION, OVERFLOW, faults_in
from .._ir.graph import Node, Number, walk
from .._ir.properties import has_hard_inputs
from .c_signature import Signature

FAULT_PREFIX = "PYOPS_FAULT_"
_FAULT_NAMES = {DIVISION: "DIVISION", OVERFLOW: "OVERFLOW"}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "div": "/"}
_BITS = {"bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "^"}
_ON_BOOLS = _BITS | {"add": "|", "mul": "&", "maximum": "|", "minimum": "&"}
_HELPERS = {
    "bitwise_left_shift": "shift_left",
    "bitwise_right_shift": "shift_right",
    "_mul_add": "math_mul_add",
}


def value_type(dtype: DType) -> str:
    return "bool" if dtype is BOOL else dtype.c_type


def load(place: str, dtype: DType) -> str:
    return f"{place} != 0" if dtype is BOOL else place


def _real_literal(value: float, dtype: DType) -> str:
    if dtype is FLOAT32:
        try:
            (value,) = struct.unpack("f", struct.pack("f", value))
        except OverflowError:
            value = math.copysign(math.inf, value)
    if not math.isfinite(value):
        name = "PYOPS_NAN" if math.isnan(value) else "PYOPS_INF"
        return f"({dtype.c_type}){'-' if value < 0 else ''}{name}"
    return f"{float(f'{value:.9g}')!r}f" if dtype is FLOAT32 else repr(value)


def _literal(value: Number, dtype: DType) -> str:
    if isinstance(value, complex):
        parts = ", ".join(_real_literal(part, dtype.real) for part in (value.real, value.imag))
        return f"(PYOPS_MATH_MAKE({dtype.c_type}){{{parts}}})"
    if dtype is BOOL:
        return "true" if value else "false"
    if isinstance(value, float):
        text = _real_literal(value, dtype)
    else:
        text = "INT64_MIN" if value == INT64.bounds[0] else f"{value}{'u' * dtype.unsigned}"
    return f"({text})" if text.startswith("-") else text


def _cast(value: str, source: DType, target: DType) -> str:
    parts = [f"{value}.re", f"{value}.im"] if source.kind is Kind.COMPLEX else [value, "0"]
    if target.kind is Kind.COMPLEX:
        converted = ", ".join(f"({target.real.c_type}){part}" for part in parts)
        return f"PYOPS_MATH_MAKE({target.c_type}){{{converted}}}"
    if target is BOOL:
        return (
            f"({parts[0]} != 0) | ({parts[1]} != 0)"
            if source.kind is Kind.COMPLEX
            else f"{value} != 0"
        )
    if source is BOOL and target.inexact:  # gcc vectorises this choice, but not always the cast
        return f"{value} ? ({target.c_type})1 : ({target.c_type})0"
    if source.inexact and not target.inexact:
        whole = {"uint64": "u64", "int64": "i64", "uint32": "i64"}.get(target.name, "i32")
        value = f"pyops_to_{whole}_{source.suffix}({value})"
    return f"({target.c_type}){value}"


def helper_name(node: Node) -> str:
    name = node.detail.name
    return f"pyops_{_HELPERS.get(name, name.lstrip('_'))}_{node.args[0].dtype.suffix}"


def _primitive(node: Node, args: list[str]) -> str:
    name, dtype = node.detail.name, node.args[0].dtype
    a, b = args[0], args[-1]
    if node.detail.rounds_to:
        single = a if dtype is FLOAT32 else f"pyops_sticky_float({a})"
        return f"pyops_round_{node.detail.rounds_to.name}({single})"
    if dtype.kind is Kind.COMPLEX and name in ("real", "imag", "eq", "ne"):
        equal = f"({a}.re == {b}.re) & ({a}.im == {b}.im)"
        return {"real": f"{a}.re", "imag": f"{a}.im", "eq": equal, "ne": f"!({equal})"}[name]
    if name in _COMPARISONS:
        return f"{a} {_COMPARISONS[name]} {b}"
    if dtype is BOOL:
        return f"!{a}" if name == "bitwise_not" else f"{a} {_ON_BOOLS[name]} {b}"
    if name in _BITS or name == "bitwise_not":
        return f"({dtype.c_type})" + (f"({a} {_BITS[name]} {b})" if name in _BITS else f"~{a}")
    if name in ("minimum", "maximum"):
        wins = f"{a} {'<' if name == 'minimum' else '>'} {b}"
        return f"(({wins}) | ({a} != {a})) ? {a} : {b}" if dtype.inexact else f"{wins} ? {a} : {b}"
    if dtype.kind is Kind.FLOATING:
        if name in _ARITHMETIC or name == "neg":
            return f"-{a}" if name == "neg" else f"{a} {_ARITHMETIC[name]} {b}"
        if name == "complex":
            return f"PYOPS_MATH_MAKE({node.dtype.c_type}){{{a}, {b}}}"
        if name == "_scalbn":
            args = [a, f"pyops_to_i32_{dtype.suffix}({b})"]
    return f"{helper_name(node)}({', '.join(args)})"


def find_faults(roots: Collection[Node], signature: Signature) -> dict[str, Node]:
    """For each fault that the roots can meet, where they do."""
    faults: dict[str, Node] = {}
    for fault in faults_in(roots, signature.checked):
        name = FAULT_PREFIX + (
            _FAULT_NAMES.get(fault.error)
            or f"ASSERTION({signature.assertions.index(fault.message)})"
        )
        faults[name] = algebra.either(faults.get(name, algebra.FALSE), fault.happens)
    return faults


class Block:
    """A C block being written. `inputs` gives the expression that reads each input by name."""

    def __init__(
        self, inputs: dict[str, str], outer: Block | None = None, fast: bool = False
    ) -> None:
        self.lines: list[str] = []
        self._inputs, self._fast = inputs, fast
        self._names: dict[Node, str] = dict(outer._names) if outer else {}

    def values(self, roots: Iterable[Node]) -> list[str]:
        """Computes the roots, and returns their names."""
        roots = list(roots)
        for node in walk(roots, self._names):
            if node not in self._names:
                self._define(node)
        return [self._names[root] for root in roots]

    def report(self, faults: dict[str, Node], variable: str = "faults") -> None:
        for fault, happens in zip(faults, self.values(faults.values()), strict=True):
            self.lines.append(f"{variable} |= {happens} ? {fault} : 0;")

    def stores(self, roots: Iterable[Node], place: str, faults: dict[str, Node]) -> list[str]:
        """All its lines, to put each root at `place` with its number. Fast maths leave any fault
        for the retry to report."""
        values = self.values(roots)
        self.report(faults, "hard" if self._fast else "faults")
        return [*self.lines, *(f"{place.format(k)} = {value};" for k, value in enumerate(values))]

    def _define(self, node: Node) -> None:
        if node.op == "constant":
            self._names[node] = _literal(node.detail, node.dtype)
            return
        args = [self._names[arg] for arg in node.args]
        if node.op == "assertion":
            expression = args[1]
        elif node.op == "input":
            expression = self._inputs[node.detail]
        elif node.op == "cast":
            expression = _cast(args[0], node.args[0].dtype, node.dtype)
        elif node.op == "select" and node.dtype is BOOL:  # gcc vectorises no choice between bools
            expression = "({0} & {1}) | ((!{0}) & {2})".format(*args)
        elif node.op == "select":
            expression = "{} ? {} : {}".format(*args)
        elif self._fast and has_hard_inputs(node):
            self.lines.append(f"hard |= {helper_name(node)}_is_hard({', '.join(args)});")
            expression = f"{helper_name(node)}_fast({', '.join(args)})"
        else:
            expression = _primitive(node, args)
        self._names[node] = name = f"t{len(self._names)}"
        self.lines.append(f"const {value_type(node.dtype)} {name} = {expression};")
