"""Integer expressions as sums of multiples of atoms, and comparisons as such sums."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

from .._dtypes import INT64
from . import algebra, graph
from .graph import Axis, Node, Type

INDEX_TYPE = Type(INT64)
_MOST_TERMS = 16  # that a product is multiplied out to
_GREATEST_FACTOR = 1 << 24  # beyond it, arithmetic may be meant to wrap, as a hash's is
_SIZE_PREFIX = "_size_"


def size(name: str) -> Node:
    """A number that the call's shapes give, and that is never negative."""
    return graph.scalar(_SIZE_PREFIX + name, INT64)


def size_names(root: Node) -> set[Node]:
    return set(filter(size_name, graph.walk([root])))


def size_name(node: Node) -> str | None:
    is_size = node.op == "input" and node.detail.startswith(_SIZE_PREFIX)
    return node.detail.removeprefix(_SIZE_PREFIX) if is_size else None


@dataclass(frozen=True)
class Linear:
    terms: tuple[tuple[Node, int], ...]  # each atom and its factor, in a fixed order
    constant: int = 0

    @staticmethod
    def of(factors: dict[Node, int], constant: int = 0) -> Linear:
        terms = [term for term in factors.items() if term[1]]
        return Linear(tuple(sorted(terms, key=lambda term: graph.fingerprint(term[0]))), constant)

    def __add__(self, other: Linear | int) -> Linear:
        if isinstance(other, int):
            return Linear(self.terms, self.constant + other)
        factors = dict(self.terms)
        for atom, factor in other.terms:
            factors[atom] = factors.get(atom, 0) + factor
        return Linear.of(factors, self.constant + other.constant)

    def __mul__(self, scale: int) -> Linear:
        terms = tuple([(atom, factor * scale) for atom, factor in self.terms if scale])
        return Linear(terms, self.constant * scale)

    def __neg__(self) -> Linear:
        return self * -1

    def __sub__(self, other: Linear | int) -> Linear:
        return self + -other

    @property
    def atoms(self) -> tuple[Node, ...]:
        return tuple([atom for atom, _ in self.terms])

    @property
    def axes(self) -> frozenset[Axis]:
        return graph.axes_of(self.atoms)

    @property
    def is_modest(self) -> bool:
        """Whether it is made of indices and sizes alone, so that it cannot overflow."""
        is_small = abs(self.constant) <= _GREATEST_FACTOR
        return is_small and all(graph.axis_of(atom) or size_name(atom) for atom in self.atoms)

    def without(self, axis: Axis) -> Linear:
        """The terms that do not change along the axis."""
        return Linear(
            tuple([term for term in self.terms if not _moves(term[0], axis)]), self.constant
        )

    def slope(self, axis: Axis) -> Linear | None:
        """What a step along the axis adds, or None if that is not always the same."""
        step = Linear(())
        for atom, factor in self.terms:
            if _moves(atom, axis):
                rest = [each for each in _factors(atom) if each is not axis.index]
                if len(rest) != len(_factors(atom)) - 1 or any(_moves(each, axis) for each in rest):
                    return None
                step += (Linear(((_product(rest), 1),)) if rest else Linear((), 1)) * factor
        return step

    @property
    def node(self) -> Node:
        total = None
        for atom, factor in sorted(self.terms, key=lambda term: (term[1] < 0, len(term[0].axes))):
            term = _arithmetic("mul", atom, algebra.index(_wrapped(abs(factor))))
            if total is None:
                total = term if factor > 0 else _arithmetic("neg", term)
            else:
                total = _arithmetic("add" if factor > 0 else "sub", total, term)
        offset = algebra.index(_wrapped(self.constant))
        return (
            offset
            if total is None
            else _arithmetic("add", total, offset)
            if offset.detail
            else total
        )


def _wrapped(value: int) -> int:
    return (value + (1 << 63)) % (1 << 64) - (1 << 63)


def _arithmetic(name: str, *args: Node) -> Node:
    return algebra.apply(name, tuple(algebra.cast(arg, INDEX_TYPE) for arg in args), INT64)


def _bare(node: Node) -> Node:
    while node.op == "cast" and node.args[0].dtype is node.dtype:
        node = node.args[0]
    return node


def _factors(atom: Node) -> list[Node]:
    if not algebra.is_primitive(atom, "mul"):
        return [atom]
    return [factor for arg in atom.args for factor in _factors(_bare(arg))]


def _moves(atom: Node, axis: Axis) -> bool:
    """An index has the axes that its extent depends on, but does not move with them."""
    return any(
        axis in factor.axes and graph.axis_of(factor) in (None, axis) for factor in _factors(atom)
    )


def _product(factors: list[Node]) -> Node:
    first, *rest = sorted(factors, key=lambda each: (len(each.axes), graph.fingerprint(each)))
    for factor in rest:
        first = _arithmetic("mul", first, factor)
    return first


def _multiplied(a: Linear, b: Linear) -> Linear | None:
    if len(a.terms) * len(b.terms) > _MOST_TERMS:
        return None
    total = a * b.constant + Linear(b.terms) * a.constant
    for left, m in a.terms:
        for right, n in b.terms:
            if len(factors := _factors(left) + _factors(right)) > _MOST_TERMS:
                return None
            total += Linear(((_product(factors), m * n),))
    return None if any(abs(factor) > _GREATEST_FACTOR for _, factor in total.terms) else total


_forms: dict[Node, Linear] = {}
_OPAQUE = graph.Where(lambda node: node in _forms or not _is_arithmetic(node))


def _is_arithmetic(node: Node) -> bool:
    if node.op == "cast":
        return node.args[0].dtype is INT64
    return node.op == "primitive" and node.detail.name in ("add", "sub", "neg", "mul")


def _form(node: Node) -> Linear | None:
    if node.op == "constant":
        return Linear((), node.detail)
    if not _is_arithmetic(node):
        return None
    a, b = _forms[node.args[0]], _forms[node.args[-1]]
    match node.op if node.op == "cast" else node.detail.name:
        case "add":
            return a + b
        case "sub":
            return a - b
        case "neg":
            return -a
        case "mul":
            return _multiplied(a, b)
    return a


def linear(root: Node) -> Linear:
    """Of an int64 node."""
    for node in graph.walk([root], _OPAQUE) if root not in _forms else ():
        if node not in _forms:
            _forms[node] = _form(node) or Linear(((node, 1),))
    return _forms[root]


def canonical(node: Node) -> Node:
    return linear(node).node


def literal(node: Node) -> int | None:
    form = linear(node)
    return None if form.terms else form.constant


@cache
def inequalities(condition: Node) -> tuple[Linear, ...]:
    """Sums that are all at least zero just where it holds. None if it has another form."""
    negated = algebra.is_primitive(condition, "bitwise_not")
    test = condition.args[0] if negated else condition
    if test.op != "primitive" or test.detail.result != "bool" or test.args[0].dtype is not INT64:
        return ()
    gap = linear(test.args[0]) - linear(test.args[1])
    opposite = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt", "eq": "ne", "ne": "eq"}
    return {
        "lt": (-gap - 1,),
        "le": (-gap,),
        "gt": (gap - 1,),
        "ge": (gap,),
        "eq": (gap, -gap),
        "ne": (),
    }[opposite[test.detail.name] if negated else test.detail.name]


def at_least_zero(form: Linear) -> Node:
    """Terms stand on the side where they are positive, so that equal conditions are one node."""
    if not form.terms:
        return algebra.constant(form.constant >= 0)
    high = Linear(tuple([term for term in form.terms if term[1] > 0]), max(form.constant, 0))
    return _arithmetic("ge", high.node, (high - form).node)


def within(place: Node, length: Node) -> Node:
    """Whether `0 <= place < length`."""
    place = canonical(place)
    return algebra.both(_arithmetic("ge", place, algebra.ZERO), _arithmetic("lt", place, length))
