"""Evaluates the expressions of an indexed formula: subscripts, generators and `extend`."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from .._dtypes import INT64
from .._front.code import Code
from .._front.model import Reduction
from . import algebra, graph
from .algebra import FALSE, TRUE, ZERO, TypingError
from .calls import Names
from .evaluate import Evaluator, Scope, TextArgument, Unsettled, Value, forced, number
from .faults import faults_in
from .folds import Along, fold
from .free_indices import subscripts
from .graph import Node, Type
from .linear import (
    INDEX_TYPE,
    at_least_zero,
    linear,
    literal,
    size as named_size,
    within,
)
from .loops import WEAK_INTEGER, LoopEvaluator, Run
from .programs import Fault
from .ranges import exists, facts_of, is_impossible, simplified
from .tables import MODES, Table

_REDUCTIONS = {"max": "amax", "min": "amin"}


@dataclass(frozen=True)
class Extended(Unsettled):
    table: Table
    fill: Node | None  # beyond the edges, if there is no mode
    mode: Node | None

    def why_not_a_number(self) -> str:
        return f"`extend({self.table.name}, ...)` is an array; give it a subscript for each axis"


def mode_size(argument: str) -> Node:
    """A `str` argument's `mode_of`, as the stages see it."""
    return named_size(f"mode({argument})")


class ExpressionEvaluator(LoopEvaluator):
    def __init__(self, code: Code, scope: Scope, names: Names, shapes: Sequence[Sequence[Node]]):
        """`shapes` has the sizes of the operator's tensors."""
        super().__init__(code, scope, names)
        self._names, self._shapes = names, shapes
        self.faults: dict[Fault, None] = {}

    def _raise_if(self, happens: Node, error: str, message: str, *shown: Node) -> None:
        """Wherever this point is reached."""
        where = algebra.all_of([*self._path, happens])
        if is_impossible(facts_of([where])) or (where := simplified([where])[0]) is FALSE:
            return
        unused = set(self._loops) - graph.axes_of([where, *shown])
        self.faults[Fault(algebra.both(where, exists(TRUE, unused)), error, message, shown)] = None

    def _checked(self, value: Value, given: Sequence[Value]) -> Value:
        """Notes what an operation can raise, apart from its operands."""
        results = value if isinstance(value, tuple) else (value,)
        own, operands = (
            self._names.lower(v for v in part if isinstance(v, Node)) for part in (results, given)
        )
        for fault in faults_in(own, operands):
            self._raise_if(fault.happens, fault.error, fault.message)
        return value

    def _apply(self, name: str, *args: Node) -> Node:
        node = super()._apply(name, *args)
        if algebra.divides_integers(node) or any(map(algebra.narrows_integer, node.args)):
            self._checked(node, args)
        return simplified([node])[0] if all(arg.op == "constant" for arg in args) else node

    def _integer(self, syntax: ast.expr, what: str) -> Node:
        if isinstance(syntax, ast.Slice):
            raise self._code.error(
                syntax, "there are no slices; use a free index, as in `x[i + 1]`"
            )
        return super()._integer(syntax, what)

    def _assert(self, holds: Node, message: str) -> None:
        self._raise_if(algebra.negate(holds), "RUNTIME_ERROR", message)

    def _check_values(self, values: Iterable[Node]) -> None:
        """Each operation has noted its own faults."""

    def size(self, syntax: ast.expr) -> Node:
        return self._integer(syntax, "a size")

    def _require_rank(self, syntax: ast.Subscript, name: str, rank: int) -> None:
        if (count := len(subscripts(syntax))) != rank:
            axes = "1 trailing axis" if rank == 1 else f"{rank} trailing axes"
            message = f"`{name}` has {axes}, not {count}; give one subscript for each"
            raise self._code.error(syntax, f"{message}, or change `shapes`")

    @staticmethod
    def _has_no_axes(syntax: ast.Subscript) -> str:
        return (
            f"`{ast.unparse(syntax.value)}` has no trailing axes; leave out the subscript, or give "
            "a tensor its axes under `shapes`"
        )

    def _places(self, syntax: ast.Subscript, name: str, rank: int) -> list[Node]:
        self._require_rank(syntax, name, rank)
        return [self._integer(each, "a subscript") for each in subscripts(syntax)]

    def _check_bounds(
        self, syntax: ast.Subscript, places: Sequence[Node], sizes: Sequence[Node]
    ) -> None:
        for text, place, size in zip(subscripts(syntax), places, sizes, strict=True):
            at, length = literal(place), literal(size)
            if (
                at is not None
                and not self._path
                and (at < 0 or (length is not None and at >= length))
            ):
                cure = "negative ones do not wrap" if at < 0 else f"the axis has size {length}"
                raise self._code.error(text, f"the subscript {at} is out of range: {cure}")
            message = (
                f"in `{ast.unparse(syntax)[:80]}`, the subscript {{}} is out of range for a size "
                f"of {{}} ({self._place(text)})"
            )
            for outside in (self._apply("lt", place, ZERO), self._apply("ge", place, size)):
                self._raise_if(outside, "INDEX_ERROR", message, place, size)

    def _entry(self, table: Table, places: Sequence[Node]) -> Node:
        places = table.unpinned(places)
        is_inlined = table.is_inlined(places, self._names.lower, self._shapes)
        node = table.at(places) if is_inlined else table.stored_at(places)
        return simplified([node])[0] if any(place.uniform for place in places) else node

    def _beyond_edges(self, syntax: ast.Subscript, view: Extended) -> Node:
        table = view.table
        if not table.is_argument:  # it may have been written since
            current = forced(self._scope.get(table.name))
            is_same = isinstance(current, Table) and current.identity is table.identity
            table = current if is_same and isinstance(current, Table) else table
            if isinstance(current, Unsettled) and not isinstance(current, Table):
                number(current)
        places = self._places(syntax, table.name, len(table.sizes))
        inside = simplified([*map(within, places, table.sizes)])
        if view.mode is None:
            assert view.fill is not None
            return algebra.select(
                algebra.all_of(inside),
                self._entry(table, places),
                view.fill,
                self._names.default_float,
            )
        message = f"`{table.name}` has no elements to extend ({self._place(syntax)})"
        for dim, size in enumerate(table.sizes):
            if inside[dim] is not TRUE:
                self._raise_if(at_least_zero(-linear(size)), "INDEX_ERROR", message)
                places[dim] = algebra.apply("_wrap", (places[dim], size, view.mode), INT64)
        return self._entry(table, places)

    def _chosen(self, items: Sequence[Value], place: Node) -> Value:
        chosen = items[-1]
        for k in reversed(range(len(items) - 1)):
            chosen = self._select(self._apply("eq", place, algebra.index(k)), items[k], chosen)
        return chosen

    def _subscript(self, syntax: ast.Subscript) -> Value:
        whole = self._value(syntax.value)
        if isinstance(whole, Extended):
            return self._beyond_edges(syntax, whole)
        if isinstance(whole, Table):
            places = self._places(syntax, whole.name, len(whole.sizes))
            self._check_bounds(syntax, places, whole.sizes)
            return self._entry(whole, places)
        if not isinstance(whole, tuple) or not whole:
            number(whole)
            raise TypingError(self._has_no_axes(syntax))
        place = self._integer(syntax.slice, "a subscript")
        if place.op == "constant":
            return self._item(whole, place)
        self._check_bounds(syntax, [place], [algebra.index(len(whole))])
        return self._chosen(whole, place)

    def _run_along(self, items: Value, syntax: ast.expr) -> Run:
        if isinstance(items, Table) and len(items.sizes) == 1:
            axis = graph.new_axis(items.sizes[0], self._loops)
            return Run(axis, self._entry(items, [axis.index]))
        return super()._run_along(items, syntax)

    def _bind(self, target: ast.expr, value: Value) -> None:
        """A generator's variables, to which the rules for a statement's targets do not apply."""
        parts = target.elts if isinstance(target, ast.Tuple) else ()
        if parts and isinstance(value, tuple) and len(value) == len(parts):
            for part, item in zip(parts, value, strict=True):
                self._bind(part, item)
        else:
            Evaluator._assign(self, target, value)

    def _terms(self, syntax: ast.GeneratorExp | ast.ListComp) -> tuple[Value, Along]:
        before, depth, path = dict(self._scope), len(self._loops), len(self._path)
        with ExitStack() as stack:
            stack.callback(self._scope.update, before)
            stack.callback(self._scope.clear)
            for clause in syntax.generators:
                run = self._run_over(clause.iter)
                if not isinstance(run, Run):
                    axis = graph.new_axis(algebra.index(len(run)), self._loops)
                    run = Run(axis, self._chosen(run, axis.index) if run else ZERO)
                stack.enter_context(self._running(run.axis))
                self._bind(clause.target, run.value)
                for test in clause.ifs:
                    stack.enter_context(self._assuming(algebra.truth(self._number(test))))
            along = Along(self._loops[depth:], algebra.all_of(self._path[path:]))
            return self._value(syntax.elt), along

    def _reduce(
        self, name: str, syntax: ast.Call, generator: ast.GeneratorExp | ast.ListComp
    ) -> Value:
        terms, along = self._terms(generator)
        args = [
            *(terms if isinstance(terms, tuple) else (terms,)),
            *map(self._value, syntax.args[1:]),
        ]
        keywords = {str(named.arg): self._value(named.value) for named in syntax.keywords}
        default = keywords.pop("default", None) if name in _REDUCTIONS else None
        name = _REDUCTIONS.get(name, name)
        if name == "prod" and self._names.is_builtin(name) and len(args) == 1 and not keywords:
            # The operator's own gradient needs the whole row, and this one needs only the terms.
            factor = algebra.select(along.passes, number(args[0]), algebra.constant(1))
            widened = Type(INT64) if not factor.dtype.inexact else factor.type
            return fold("mul", algebra.cast(factor, widened), along.axes)
        result = self._checked(
            self._names.reduce(name, args, keywords, along), [*args, along.passes]
        )
        for part in result if isinstance(result, tuple) else (result,):
            if not number(part).axes.isdisjoint(along.axes):
                raise TypingError(f"`{name}` gives a value for each term, so it is no reduction")
        if default is not None:
            return self._select(exists(along.passes, along.axes), result, default)
        if any(isinstance(b, Reduction) and not b.allow_empty for b in self._names.bodies(name)):
            message = f"`{ast.unparse(syntax.func)}` has no terms ({self._place(syntax)})"
            self._raise_if(
                algebra.negate(exists(along.passes, along.axes)), "RUNTIME_ERROR", message
            )
        return result

    def _extend(self, syntax: ast.Call) -> Extended:
        values = [*map(self._value, syntax.args), *(self._value(k.value) for k in syntax.keywords)]
        if len(values) != 2 or not isinstance(table := values[0], Table):
            raise TypingError('`extend` takes an array and a mode, as in `extend(x, "reflect")`')
        choices = f"a number, or one of {', '.join(MODES)}"
        match values[1]:
            case str(mode) if mode in MODES:
                return Extended(table, None, algebra.index(MODES.index(mode)))
            case TextArgument(name=name):
                code = (linear(mode_size(name)) - 1).node
                message = f"{name} must be one of {', '.join(MODES)}"
                self._raise_if(self._apply("lt", code, ZERO), "RUNTIME_ERROR", message)
                return Extended(table, None, code)
            case Node() as fill:
                return Extended(table, fill, None)
        raise self._code.error(syntax.args[-1], f"the mode of `extend` is {choices}")

    def _new_table(self, name: str, syntax: ast.Call) -> Table:
        keywords = {named.arg: named.value for named in syntax.keywords}
        sizes = syntax.args if name == "zeros" else syntax.args[:1]
        if len(sizes) == 1 and isinstance(sizes[0], ast.Tuple | ast.List):
            sizes = sizes[0].elts
        if not sizes or keywords.keys() - {"dtype"} or (name == "full" and len(syntax.args) != 2):
            raise TypingError(
                "the forms are `zeros(N, M)` and `full((N, M), inf)`, with `dtype=` or not"
            )
        lengths = [self._integer(each, "a size") for each in sizes]
        for text, length in zip(sizes, lengths, strict=True):
            message = f"the size `{ast.unparse(text)[:80]}` is {{}} ({self._place(text)})"
            self._raise_if(self._apply("lt", length, ZERO), "RUNTIME_ERROR", message, length)
        dtype = self._dtype(keywords["dtype"]) if "dtype" in keywords else None
        value = self._number(syntax.args[1]) if name == "full" else FALSE
        if dtype:
            value = algebra.converted(value, dtype)
        else:
            common = Type(self._names.common)
            value = algebra.cast(
                value, algebra.common_type((value.type, common), self._names.default_float)
            )
        return replace(Table.filled(name, lengths, value, self._loops), dtype=dtype)

    def _call(self, name: str, syntax: ast.Call) -> Value:
        match syntax.args:
            case _ if name in self._scope:
                pass
            case [ast.GeneratorExp() | ast.ListComp() as generator, *_]:
                return self._reduce(name, syntax, generator)
            case _ if name == "range":
                raise TypingError("`range` stands only directly after the `in` of a `for`")
            case _ if name == "extend":
                return self._extend(syntax)
            case _ if name in ("zeros", "full"):
                return self._new_table(name, syntax)
            case [only] if name == "len":
                items = self._value(only)
                if not isinstance(items, Table | tuple):
                    raise TypingError("`len` takes a list, a tuple or an array")
                length = algebra.index(len(items)) if isinstance(items, tuple) else items.sizes[0]
                return algebra.cast(length, WEAK_INTEGER if length.uniform else INDEX_TYPE)
            case _:
                args = list(map(self._value, syntax.args))
                keywords = {str(named.arg): self._value(named.value) for named in syntax.keywords}
                return self._checked(
                    self._names.call(name, args, keywords), [*args, *keywords.values()]
                )
        return super()._call(name, syntax)

    def _evaluate(self, syntax: ast.expr) -> Value:
        match syntax:
            case ast.Subscript():
                return self._subscript(syntax)
            case ast.GeneratorExp() | ast.ListComp():
                raise TypingError(
                    "a generator stands only in a reduction, as in `sum(x[i] for i in N)`"
                )
        return super()._evaluate(syntax)
