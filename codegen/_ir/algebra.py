"""Constructors that promote types, fold constants, and drop operations that change nothing."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import reduce

from .. import _dtypes
from .._dtypes import BOOL, FLOAT32, FLOAT64, INT32, INT64, UINT64, WIDEST, DType, Kind
from .graph import Node, Number, Type, make, walk
from .primitives import PRIMITIVES, ROUNDINGS, Primitive

_PYTHON_TYPES = {Kind.BOOL: bool, Kind.INTEGRAL: int, Kind.FLOATING: float, Kind.COMPLEX: complex}
_KINDS = {python_type: kind for kind, python_type in _PYTHON_TYPES.items()}
_MAX_CHOICES = 10  # that a cast moves through; a loop can nest thousands


class TypingError(Exception):
    """A type error, to which the caller adds a position."""


def constant(value: Number) -> Node:
    dtype = WIDEST[_KINDS[type(value)]]
    if isinstance(value, int) and not _fits(value, INT64):
        dtype = UINT64
        if not _fits(value, UINT64):
            raise TypingError(f"{value} does not fit in 64 bits; write it as a float")
    return make("constant", Type(dtype, weak=True), detail=value)


def _fits(value: int, dtype: DType) -> bool:
    return dtype.bounds[0] <= value <= dtype.bounds[1]


TRUE, FALSE, ZERO = constant(True), constant(False), constant(0)


def index(value: int) -> Node:
    return cast(constant(value), Type(INT64))


def is_constant(node: Node, value: Number) -> bool:
    return node.op == "constant" and node.detail == value


def _cast_constant(value: Number, target: Type) -> Node:
    kind = target.dtype.kind
    if kind is Kind.INTEGRAL and isinstance(value, int) and not _fits(value, target.dtype):
        raise TypingError(
            f"{value} does not fit in {target.dtype.name}; leave that dtype out of `dtypes`"
        )
    return make("constant", target, detail=_PYTHON_TYPES[kind](value))


def cast(node: Node, target: Type, depth: int = 0) -> Node:
    if node.type == target:
        return node
    kind = target.dtype.kind
    if node.dtype.kind is Kind.COMPLEX and Kind.BOOL < kind < Kind.COMPLEX:
        return cast(apply("real", (node,), FLOAT64), target)
    if node.op == "constant" and (kind >= node.dtype.kind or kind is Kind.BOOL):
        return _cast_constant(node.detail, target)
    if node.op == "select" and node.type.weak and not node.uniform and depth < _MAX_CHOICES:
        # A choice between literals is made in the dtype that it meets, not in 64 bits.
        branches = (cast(branch, target, depth + 1) for branch in node.args[1:])
        return make("select", target, (node.args[0], *branches))
    return make("cast", target, (node,))


def raise_kind(type_: Type, kind: Kind, default_float: DType) -> Type:
    """The type that a Python number of `kind` promotes this one to."""
    if kind <= type_.dtype.kind:
        return type_
    if type_.weak or kind is Kind.INTEGRAL:
        return Type(WIDEST[kind], type_.weak)
    real = type_.dtype if type_.dtype.inexact else default_float
    return Type(real.complex if kind is Kind.COMPLEX else real)


def common_type(types: Iterable[Type], default_float: DType) -> Type:
    types = list(types)
    weak = max(
        (type_ for type_ in types if type_.weak),
        key=lambda t: (t.dtype.kind, t.dtype.unsigned),
        default=None,
    )
    strong = [type_.dtype for type_ in types if not type_.weak]
    if not strong:
        return weak or Type(FLOAT64, weak=True)
    common = Type(reduce(_dtypes.promote, strong))
    return raise_kind(common, weak.dtype.kind, default_float) if weak else common


def _operand_type(primitive: Primitive, args: tuple[Node, ...], default_float: DType) -> Type:
    common = common_type((arg.type for arg in args), default_float)
    if primitive.kinds[0] is Kind.FLOATING:
        common = raise_kind(common, Kind.FLOATING, default_float)
    elif common.weak:
        # Python's bools add up as integers.
        lowest = Kind.INTEGRAL if primitive.name == "add" else primitive.kinds[0]
        common = raise_kind(common, lowest, default_float)
    dtype = common.dtype
    if dtype.kind not in primitive.kinds:
        kinds = " or ".join(kind.name.lower() for kind in primitive.kinds)
        raise TypingError(
            f"`{primitive.name}` is not defined for {dtype.name}; give it {kinds} values, or "
            "change `dtypes`"
        )
    # An integer that the dtype cannot hold still has a true comparison.
    if primitive.result == "bool" and dtype.kind is Kind.INTEGRAL:
        for arg in args:
            if arg.type.weak and arg.op == "constant" and not _fits(arg.detail, dtype):
                return Type(INT64 if dtype.size < 8 else FLOAT64, common.weak)
            if arg.type.weak and arg.op != "constant" and dtype.size < 8:
                return Type(INT64)
    return common


def _simplify(primitive: Primitive, args: tuple[Node, ...]) -> Node | None:
    first, last, name = args[0], args[-1], primitive.name
    if name in ("conj", "real", "imag") and first.dtype.kind is not Kind.COMPLEX:
        return cast(ZERO, first.type) if name == "imag" else first
    if all(arg.op == "constant" for arg in args) and first.type.weak and primitive.fold:
        try:
            folded = constant(primitive.fold(*(arg.detail for arg in args)))
        except (ArithmeticError, TypingError):
            return None
        return cast(folded, first.type) if first.dtype is BOOL else folded
    if name in ("mul", "div") and last.op == "constant" and last.detail == 1:
        return first
    if name == "mul" and first.op == "constant" and first.detail == 1:
        return last
    return None


def apply(name: str, args: tuple[Node, ...], default_float: DType) -> Node:
    """`default_float` is what integers become when a float is needed."""
    primitive = PRIMITIVES[name]
    common = _operand_type(primitive, args, default_float)
    args = tuple([cast(arg, common) for arg in args])
    if simpler := _simplify(primitive, args):
        return simpler
    dtype = common.dtype
    if primitive.result != "same":
        dtype = {"bool": BOOL, "real": dtype.real, "complex": dtype.complex, "int32": INT32}[
            primitive.result
        ]
    return make("primitive", Type(dtype, common.weak), args, primitive)


def converted(node: Node, dtype: DType) -> Node:
    """What `to(dtype)` gives. A half type is held as a float32 that has been rounded to it."""
    if dtype in ROUNDINGS:
        exact = Type(FLOAT32 if node.dtype.real is FLOAT32 or node.dtype.size <= 2 else FLOAT64)
        node = make("primitive", exact, (cast(node, exact),), ROUNDINGS[dtype])
    return cast(node, Type(dtype.compute))


def as_kind(node: Node, name: str, default_float: DType) -> Node:
    """What `int(x)` or `float(x)` gives."""
    if node.dtype.kind is Kind.COMPLEX:
        raise TypingError(f"`{name}` cannot take a complex number; take its `real` part")
    if name == "float":
        return cast(node, raise_kind(node.type, Kind.FLOATING, default_float))
    return cast(node, Type(INT64, node.type.weak and node.uniform))


def truth(node: Node) -> Node:
    return node if node.dtype is BOOL else apply("ne", (node, ZERO), FLOAT64)


def select(condition: Node, yes: Node, no: Node, default_float: DType = FLOAT64) -> Node:
    common = common_type((yes.type, no.type), default_float)
    if condition.op == "constant":
        return cast(yes if condition.detail else no, common)
    yes, no = cast(yes, common), cast(no, common)
    return yes if yes is no else make("select", common, (condition, yes, no))


def is_primitive(node: Node, name: str) -> bool:
    return node.detail is PRIMITIVES[name]


def negate(condition: Node) -> Node:
    if condition.op == "constant":
        return FALSE if condition.detail else TRUE
    if is_primitive(condition, "bitwise_not"):
        return condition.args[0]
    return make("primitive", condition.type, (condition,), PRIMITIVES["bitwise_not"])


def both(a: Node, b: Node) -> Node:
    if a.op == "constant" or a is b:
        return b if a is b or a.detail else FALSE
    if b.op == "constant":
        return both(b, a)
    return apply("bitwise_and", (a, b), FLOAT64)


def all_of(conditions: Iterable[Node]) -> Node:
    return reduce(both, conditions, TRUE)


def conjuncts(condition: Node) -> tuple[Node, ...]:
    """The conditions that must all hold for this one to."""
    found: dict[Node, None] = {}
    waiting, seen = [condition], set()
    while waiting:
        if (node := waiting.pop()) in seen:
            continue
        seen.add(node)
        if is_primitive(node, "bitwise_and"):
            waiting += node.args[::-1]
        elif node.op == "select" and is_constant(node.args[2], False):
            waiting += node.args[1::-1]
        elif node.op == "cast" and node.args[0].dtype is BOOL:
            waiting.append(node.args[0])
        elif is_primitive(node, "bitwise_not") and is_primitive(node.args[0], "bitwise_or"):
            waiting += map(negate, node.args[0].args[::-1])
        elif not is_constant(node, True):
            found[node] = None
    return tuple(found)


def either(a: Node, b: Node) -> Node:
    if a.op == "constant" or a is b:
        return b if a is b or not a.detail else TRUE
    if b.op == "constant":
        return either(b, a)
    if a is negate(b):
        return TRUE
    for part, other in ((a, b), (b, a)):
        if is_primitive(part, "bitwise_and") and other in part.args:
            return other
    if is_primitive(a, "bitwise_and") and is_primitive(b, "bitwise_and"):
        opposite = a.args[0] is b.args[0] and a.args[1] is negate(b.args[1])
        if opposite:
            return a.args[0]
    return apply("bitwise_or", (a, b), FLOAT64)


def is_finite(node: Node) -> Node:
    if node.dtype.kind is Kind.COMPLEX:
        return both(*(is_finite(apply(part, (node,), FLOAT64)) for part in ("real", "imag")))
    return apply("lt", (apply("abs", (node,), FLOAT64), constant(math.inf)), FLOAT64)


def divides_integers(node: Node) -> bool:
    if node.op != "primitive" or not node.detail.divides or node.dtype.kind is not Kind.INTEGRAL:
        return False
    return node.args[1].op != "constant" or node.args[1].detail == 0


def narrows_integer(node: Node) -> bool:
    """Whether a scalar integer is converted to a dtype that may not hold it."""
    if node.op != "cast" or not node.args[0].type.weak or node.dtype is node.args[0].dtype:
        return False
    return node.dtype.kind is node.args[0].dtype.kind is Kind.INTEGRAL


def may_raise(root: Node) -> bool:
    return any(
        node.op in ("call", "assertion") or divides_integers(node) or narrows_integer(node)
        for node in walk([root])
    )
