"""The expressions that a rule may have in C: integers, short lists of them, and what a tensor
tells of its layout. Each is evaluated by statements, in Python's order, into a variable."""

from __future__ import annotations

import ast
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import Enum
from typing import NamedTuple

from .._cuda.text import quoted
from .._dtypes import ALL
from .._front.model import Parameter
from .rendering import indented


class NotArithmetic(Exception):
    """The code uses something that only Python can run."""


class Sort(Enum):
    INT = "an integer or a bool"
    REAL = "a float, which is only compared"
    DTYPE = "its code"
    LIST = "a list, which can change"
    TUPLE = "a tuple"
    SEQUENCE = "a tuple, a list or a range, which is only read"
    SEVERAL = "values on their way to as many targets"

    @property
    def is_sequence(self) -> bool:
        return self in (Sort.LIST, Sort.TUPLE, Sort.SEQUENCE)


class Value(NamedTuple):
    sort: Sort
    text: str = ""
    parts: tuple[Value, ...] = ()


_ARITHMETIC = {
    ast.Add: "!__builtin_add_overflow",
    ast.Sub: "!__builtin_sub_overflow",
    ast.Mult: "!__builtin_mul_overflow",
    ast.FloorDiv: "pyops_floor_divide",
    ast.Mod: "pyops_remainder",
}
_COMPARISONS = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}
_NUMBER_FIELDS = {
    "ndim": "ndim",
    "_numel": "numel",
    "_offset": "offset",
    "_contiguous": "contiguous",
}
_NUMBER_METHODS = {"dim": "ndim", "numel": "_numel", "storage_offset": "_offset"}
_LIST_FIELDS = {"shape": "sizes", "_sizes": "sizes", "_strides": "strides"}
# What each function of `pyops_geometry` takes and gives: integers, lists, tuples and tensors.
_GEOMETRY = {
    "wrap_dim": ("ii", "i"),
    "existing_dim": ("ii", "i"),
    "wrap_dims": ("li", "l"),
    "wrap_index": ("iii", "i"),
    "infer_shape": ("li", "l"),
    "reshaped_strides": ("tl", "l"),
    "expanded": ("lll", "ll"),
    "addressed": ("llii", "u"),
}
_DTYPE_CODES = {dtype.name: code for code, dtype in enumerate(ALL)}
_PLAIN_KINDS = ("Tensor", "Scalar", "int", "float", "bool", "str", "ScalarType")


class Expressions:
    def __init__(self, parameters: Sequence[Parameter], taken: Collection[str]) -> None:
        self._parameters = {parameter.variable: parameter for parameter in parameters}
        self._taken = set(taken)  # the names that mean no built-in, even where they are unset
        self.scope: dict[str, Value] = {}
        self.declarations: list[str] = []
        self.lines: list[str] = []
        self.reads = 0

    # Writing C

    def need(self, condition: str) -> None:
        self.lines.append(f"PYOPS_NEED({condition});")

    @contextmanager
    def block(self, head: str) -> Iterator[None]:
        outer, self.lines = self.lines, []
        yield
        self.lines = (
            [*outer, f"{head} {{", *indented(self.lines), "}"]
            if self.lines or head != "else"
            else outer
        )

    def _declare(self, sort: Sort, name: str) -> Value:
        c_type = "pyops_list" if sort.is_sequence else "double" if sort is Sort.REAL else "int64_t"
        start = f"; {name}.length = 0" if sort.is_sequence else " = 0"
        if (line := f"{c_type} {name} __attribute__((unused)){start};") not in self.declarations:
            self.declarations.append(line)
        return Value(sort, name)

    def _new(self, sort: Sort, text: str = "") -> Value:
        """A list starts empty."""
        made = self._declare(sort, f"t{len(self.declarations)}")
        if sort.is_sequence:
            self.lines.append(f"{made.text}.length = 0;")
        elif text:
            self.lines.append(f"{made.text} = {text};")
        return made

    def _computed(self, sort: Sort, function: str, arguments: str) -> Value:
        result = self._new(sort)
        self.need(f"{function}({arguments}, &{result.text})")
        return result

    def _extend(self, target: str, source: str) -> None:
        self.need(f"pyops_extend(&{target}, {source}.items, {source}.length)")

    def _append(self, target: str, item: str) -> None:
        self.need(f"pyops_insert(&{target}, PYOPS_MAX_DIMS, {item})")

    def copy_list(self, target: str, source: str) -> None:
        self.lines.append(f"{target}.length = 0;")
        self._extend(target, source)

    def _store(self, target: Value, value: Value) -> None:
        if value.sort.is_sequence:
            self.copy_list(target.text, value.text)
        else:
            self.lines.append(f"{target.text} = {value.text};")

    @contextmanager
    def _counting(self, start: str, stop: str) -> Iterator[str]:
        i = self._new(Sort.INT).text
        with self.block(f"for ({i} = {start}; {i} < {stop}; {i}++)"):
            yield i

    # Variables and arguments

    def copied(self, value: Value) -> Value:
        """Unaffected by later assignments. A list is refused, as its two names would share it."""
        if value not in self.scope.values():
            return value
        if value.sort is Sort.LIST:
            raise NotArithmetic
        self._store(copy := self._new(value.sort), value)
        return copy

    def bind(self, name: str, value: Value) -> None:
        if name in self._parameters or value.sort is Sort.SEVERAL or not name.isascii():
            raise NotArithmetic
        kind = "list" if value.sort.is_sequence else value.sort.name.lower()
        self._taken.add(name)
        self.scope[name] = self._declare(value.sort, f"{name}_{kind}")
        self._store(self.scope[name], value)

    def argument(self, parameter: Parameter) -> str:
        is_plain = all(kind in _PLAIN_KINDS or kind.startswith("int[") for kind in parameter.kinds)
        if not is_plain or parameter.variable not in self._parameters:
            raise NotArithmetic
        position = list(self._parameters).index(parameter.variable)
        self.reads |= 1 << position
        return f"arguments[{position}]"

    def _parameter(self, node: ast.expr) -> Parameter:
        if not isinstance(node, ast.Name) or node.id not in self._parameters:
            raise NotArithmetic
        return self._parameters[node.id]

    def _tensor(self, node: ast.expr) -> str:
        argument = self.argument(self._parameter(node))
        self.need(f"pyops_is_tensor({argument})")
        return argument

    def _read(self, parameter: Parameter) -> Value:
        kinds, argument = set(parameter.kinds), self.argument(parameter)
        if kinds <= {"int", "bool"} or kinds == {"ScalarType"}:
            sort = Sort.DTYPE if "ScalarType" in kinds else Sort.INT
            return self._computed(sort, "pyops_read_int", argument)
        if kinds <= {"int", "float", "Scalar"}:
            return self._computed(Sort.REAL, "pyops_read_real", argument)
        if all(kind.startswith("int[") for kind in kinds):
            return self._computed(Sort.SEQUENCE, "pyops_read_ints", argument)
        raise NotArithmetic

    def _callee(self, node: ast.expr) -> str:
        """The dotted name of a built-in, or of something in `pyops` or `geometry`."""
        name = ast.unparse(node)
        return "" if name.partition(".")[0] in self._taken else name

    # Values of a known sort

    def require(self, value: Value, sort: Sort) -> str:
        if value.sort is not sort:
            raise NotArithmetic
        return value.text

    def expect(self, node: ast.expr, sort: Sort) -> str:
        return self.require(self.value(node), sort)

    def integers(self, nodes: Iterable[ast.expr]) -> str:
        return ", ".join([self.expect(node, Sort.INT) for node in nodes])

    def sequence(self, node: ast.expr) -> str:
        if not (value := self.value(node)).sort.is_sequence:
            raise NotArithmetic
        return value.text

    def item(self, items: str, index: ast.expr) -> str:
        place = self._computed(Sort.INT, "pyops_place", f"{items}.length, {self.integers([index])}")
        return f"{items}.items[{place.text}]"

    def parts(self, value: Value, count: int) -> Sequence[Value]:
        if value.sort is Sort.SEVERAL and len(value.parts) != count:
            raise NotArithmetic
        if value.sort is Sort.SEVERAL:
            return value.parts
        self.need(f"{value.text}.length == {count}")
        return [self._new(Sort.INT, f"{value.text}.items[{i}]") for i in range(count)]

    # Expressions

    def condition(self, node: ast.expr) -> str:
        match node:
            case ast.BoolOp(op, operands):
                return self._short_circuit(op, (self.condition(each) for each in operands)).text
            case ast.Compare():
                return self._short_circuit(ast.And(), self._comparisons(node)).text
        value = self.value(node)
        return (
            f"{value.text}.length != 0"
            if value.sort.is_sequence
            else f"{self.require(value, Sort.INT)} != 0"
        )

    def _short_circuit(self, op: ast.boolop, operands: Iterator[str]) -> Value:
        """Each operand is evaluated as it is taken from the iterator."""
        result = self._new(Sort.INT, next(operands))
        while True:
            before = list(self.lines)
            with self.block(f"if ({'' if isinstance(op, ast.And) else '!'}{result.text})"):
                if operand := next(operands, None):
                    self.lines.append(f"{result.text} = {operand};")
            if not operand:
                self.lines = before
                return result

    def _comparisons(self, node: ast.Compare) -> Iterator[str]:
        if len(node.ops) == 1 and (
            special := self._test(node.left, node.ops[0], node.comparators[0])
        ):
            yield special
            return
        left = self.value(node.left)
        for op, comparator in zip(node.ops, node.comparators, strict=True):
            right = self.value(comparator)
            yield self._compared(left, op, right)
            left = right

    def _test(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> str | None:
        """Of whether an argument is None, or one of some strings, or a dtype one of some others."""
        is_member = isinstance(op, ast.In | ast.NotIn)
        choices = right.elts if is_member and isinstance(right, ast.Tuple) else [right]
        negation = "!" if isinstance(op, ast.IsNot | ast.NotEq | ast.NotIn) else ""
        if (
            choices
            and choices[0] is not right
            and self._callee(choices[0]).removeprefix("pyops.") in _DTYPE_CODES
        ):
            code = self.expect(left, Sort.DTYPE)
            tests = [f"{code} == {self.expect(choice, Sort.DTYPE)}" for choice in choices]
            return f"{negation}({' || '.join(tests)})"
        constants = [each.value if isinstance(each, ast.Constant) else ... for each in choices]
        if not constants or not all(each is None or isinstance(each, str) for each in constants):
            return None
        is_identity = isinstance(op, ast.Is | ast.IsNot) and constants == [None]
        is_equality = isinstance(op, ast.Eq | ast.NotEq) or (is_member and choices[0] is not right)
        if is_identity and isinstance(left, ast.Name) and left.id in self.scope:
            return f"{negation}0"  # a function that gives None has already ended the rule
        parameter = self._parameter(left)
        if not (is_identity or (is_equality and parameter.kinds == ("str",))):
            raise NotArithmetic
        argument, tests = self.argument(parameter), []
        for text in constants:
            if isinstance(text, str):
                tests.append(
                    f"pyops_is_text({argument}, {quoted(text)}, sizeof {quoted(text)} - 1)"
                )
            else:
                tests.append(f"!{argument}")
        return f"{negation}({' || '.join(tests)})"

    def _real(self, value: Value) -> str:
        if value.sort is Sort.INT:
            value = self._computed(Sort.REAL, "pyops_int_to_real", value.text)
        return self.require(value, Sort.REAL)

    def _compared(self, left: Value, op: ast.cmpop, right: Value) -> str:
        sorts, sign = {left.sort, right.sort}, _COMPARISONS.get(type(op))
        negation = "!" if isinstance(op, ast.IsNot | ast.NotEq | ast.NotIn) else ""
        if isinstance(op, ast.In | ast.NotIn) and right.sort.is_sequence:
            return f"{negation}pyops_contains(&{right.text}, {self.require(left, Sort.INT)})"
        if sorts == {Sort.DTYPE} and isinstance(op, ast.Is | ast.IsNot | ast.Eq | ast.NotEq):
            return f"{negation}({left.text} == {right.text})"
        if sorts in ({Sort.TUPLE}, {Sort.LIST}) and sign in ("==", "!="):
            a, b = left.text, right.text
            same = f"!memcmp({a}.items, {b}.items, (size_t){a}.length * sizeof(int64_t))"
            return f"{negation}({a}.length == {b}.length && {same})"
        if sign is None:
            raise NotArithmetic
        if sorts == {Sort.INT}:
            return f"{left.text} {sign} {right.text}"
        return f"{self._real(left)} {sign} {self._real(right)}"

    def _choice(self, node: ast.IfExp) -> Value:
        with self.block(f"if ({self.condition(node.test)})"):
            first = self.copied(self.value(node.body))
            if first.sort is Sort.SEVERAL:
                raise NotArithmetic
            self._store(result := self._new(first.sort), first)
        with self.block("else"):
            second = self.copied(self.value(node.orelse))
            self._store(result, second)
        if first.sort is not second.sort and not (
            first.sort.is_sequence and second.sort.is_sequence
        ):
            raise NotArithmetic
        return result if first.sort is second.sort else Value(Sort.SEQUENCE, result.text)

    def _display(self, sort: Sort, items: Iterable[ast.expr]) -> Value:
        made = self._new(sort)
        for item in items:
            if isinstance(item, ast.Starred):
                self._extend(made.text, self.sequence(item.value))
            else:
                self._append(made.text, self.integers([item]))
        return made

    def _comprehension(self, element: ast.expr, clause: ast.comprehension) -> Value:
        if not isinstance(clause.target, ast.Name) or clause.target.id in self._parameters:
            raise NotArithmetic
        items, made, outer = self.sequence(clause.iter), self._new(Sort.LIST), self.scope
        self._taken.add(clause.target.id)
        with self._counting("0", f"{items}.length") as i:
            self.scope = outer | {clause.target.id: self._new(Sort.INT, f"{items}.items[{i}]")}
            for test in clause.ifs:
                skipped = self.condition(test)
                self.lines.append(f"if (!({skipped})) continue;")
            self._append(made.text, self.integers([element]))
        self.scope = outer
        return made

    def _slice(self, items: Value, bounds: ast.Slice) -> Value:
        made, length = self._new(items.sort), f"{items.text}.length"
        is_reversal = ast.unparse(bounds) == "::-1"
        if not items.sort.is_sequence or (bounds.step and not is_reversal):
            raise NotArithmetic
        start, stop = (
            f"pyops_bound({length}, {self.integers([bound])})" if bound else default
            for bound, default in ((bounds.lower, "0"), (bounds.upper, length))
        )
        with self._counting(start, stop) as i:
            self._append(
                made.text, f"{items.text}.items[{f'{length} - 1 - {i}' if is_reversal else i}]"
            )
        return made

    def _attribute(self, node: ast.Attribute) -> Value:
        if self._callee(node.value) == "pyops" and node.attr in _DTYPE_CODES:
            return Value(Sort.DTYPE, f"PYOPS_{node.attr.upper()}")
        tensor = self._tensor(node.value)
        if node.attr == "dtype":
            return self._new(Sort.DTYPE, f"{tensor}->dtype")
        if node.attr in _NUMBER_FIELDS:
            return self._new(Sort.INT, f"{tensor}->{_NUMBER_FIELDS[node.attr]}")
        if node.attr not in _LIST_FIELDS:
            raise NotArithmetic
        made = self._new(Sort.TUPLE)
        self.need(
            f"pyops_extend(&{made.text}, {tensor}->{_LIST_FIELDS[node.attr]}, {tensor}->ndim)"
        )
        return made

    def _geometry(self, name: str, arguments: Sequence[ast.expr]) -> Value:
        takes, gives = _GEOMETRY[name]
        if len(takes) != len(arguments):
            raise NotArithmetic
        readers = {
            "i": lambda a: self.integers([a]),
            "l": lambda a: f"&{self.sequence(a)}",
            "t": self._tensor,
        }
        given = [readers[sort](each) for sort, each in zip(takes, arguments, strict=True)]
        results = [
            self._new({"i": Sort.INT, "l": Sort.LIST, "u": Sort.TUPLE}[sort]) for sort in gives
        ]
        self.need(f"!geometry->{name}({', '.join([*given, *(f'&{r.text}' for r in results)])})")
        return results[0] if len(results) == 1 else Value(Sort.SEVERAL, parts=tuple(results))

    def _call(self, function: ast.expr, arguments: list[ast.expr]) -> Value:
        match self._callee(function).split("."), function, arguments:
            case ["len"], _, [items]:
                return self._new(Sort.INT, f"{self.sequence(items)}.length")
            case [("min" | "max") as name], _, [first, second]:
                a, b = self.integers([first]), self.integers([second])
                return self._new(Sort.INT, f"{a} {'<' if name == 'min' else '>'} {b} ? {a} : {b}")
            case ["range"], _, [stop]:
                made = self._new(Sort.SEQUENCE)
                with self._counting("0", self.integers([stop])) as i:
                    self._append(made.text, i)
                return made
            case ["pyops", "is_tensor"], _, [value]:
                return self._new(
                    Sort.INT, f"pyops_is_tensor({self.argument(self._parameter(value))})"
                )
            case ["geometry", name], _, _ if name in _GEOMETRY:
                return self._geometry(name, arguments)
            case _, ast.Attribute(owner, method), [] if method in _NUMBER_METHODS:
                return self._attribute(ast.Attribute(owner, _NUMBER_METHODS[method]))
            case _, ast.Attribute(owner, "is_floating_point"), []:
                dtype = f"{self._tensor(owner)}->dtype"
                return self._new(Sort.INT, f"{dtype} >= PYOPS_FLOAT16 && {dtype} <= PYOPS_FLOAT64")
            case _, ast.Attribute(owner, "size"), [dim]:
                return self.value(ast.Subscript(ast.Attribute(owner, "shape"), dim))
            case _, ast.Attribute(ast.Name() as owner, "pop"), [index]:
                given = f"&{self.expect(owner, Sort.LIST)}, {self.integers([index])}"
                return self._computed(Sort.INT, "pyops_pop", given)
        raise NotArithmetic

    def value(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(int(number)) if number < 1 << 63:
                return self._new(Sort.INT, str(int(number)))
            case ast.Constant(float(real)) if math.isfinite(real):
                return self._new(Sort.REAL, real.hex())
            case ast.Name(name) if name in self.scope:
                return self.scope[name]
            case ast.Name():
                return self._read(self._parameter(node))
            case ast.Attribute():
                return self._attribute(node)
            case ast.UnaryOp(ast.USub(), ast.Constant(float(real))):
                return self.value(ast.Constant(-real))
            case ast.UnaryOp(ast.USub(), operand):
                return self.value(ast.BinOp(ast.Constant(0), ast.Sub(), operand))
            case ast.UnaryOp(ast.Not(), operand):
                return self._new(Sort.INT, f"!({self.condition(operand)})")
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                return self._computed(Sort.INT, _ARITHMETIC[type(op)], self.integers([left, right]))
            case ast.BoolOp(op, operands):
                return self._short_circuit(op, (self.integers([each]) for each in operands))
            case ast.Compare():
                return Value(Sort.INT, self.condition(node))
            case ast.IfExp():
                return self._choice(node)
            case ast.List(items) | ast.Tuple(items):
                return self._display(Sort.LIST if isinstance(node, ast.List) else Sort.TUPLE, items)
            case ast.ListComp(element, [clause]):
                return self._comprehension(element, clause)
            case ast.Subscript(items, ast.Slice() as bounds):
                return self._slice(self.value(items), bounds)
            case ast.Subscript(items, index):
                return self._new(Sort.INT, self.item(self.sequence(items), index))
            case ast.Call(function, arguments, []):
                return self._call(function, arguments)
        raise NotArithmetic
