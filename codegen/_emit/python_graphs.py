"""A gradient's graph as tensor operations, which can themselves be differentiated."""

from __future__ import annotations

from .._diagnostics import SourceError
from .._dtypes import Kind
from .._front.model import Operator, Pack, Parameter
from .._ir.calls import Callee
from .._ir.evaluate import TextArgument, Value
from .._ir.folds import Along
from .._ir.graph import Node, Type, walk
from .._ir.guards import gate_branches
from .._ir.lookup import bind
from .._plan.gradients import ROW_MODEL
from .python_text import implementation, literal


def _follows_common_dtype(operator: Operator, common: Kind) -> bool:
    """If not, floats have the graph's own dtypes, which are the widest that can occur."""
    if len(operator.dtypes) == 1:  # whose formula may convert to other floats
        return False
    fixed = [dtypes for p in operator.tensors if len(dtypes := p.own_dtypes or ()) == 1]
    return common >= Kind.FLOATING and not any(d.inexact for dtypes in fixed for d in dtypes)


def _dtype(type_: Type, follows: bool) -> str:
    if type_.weak or not type_.dtype.inexact or not follows:
        return f"pyops.{type_.dtype.name}"
    return "_dtype._complex" if type_.dtype.kind is Kind.COMPLEX else "_dtype._real"


class _Renderer:
    def __init__(
        self, pack: Pack, operator: Operator, common: Kind, inputs: dict[str, str]
    ) -> None:
        self._pack, self._operator, self._inputs = pack, operator, inputs
        self._dim = "dim" if operator.parameter("dim") else "-1"
        self._follows = _follows_common_dtype(operator, common)
        self._names: dict[Node, str] = {}
        self.lines: list[str] = []

    def _argument(self, parameter: Parameter, value: Value, first: bool) -> str:
        if isinstance(value, TextArgument):
            return self._inputs[value.name]
        if isinstance(value, Along):
            return self._dim
        if not isinstance(value, Node):
            return repr(value)
        if value.op == "constant" and (
            not parameter.is_tensor or (parameter.takes_numbers and not first)
        ):
            return literal(value.detail)
        return self._names[value] if parameter.is_tensor else f"{self._names[value]}.item()"

    def _call(self, operator: Operator, arguments: dict[str, Value]) -> str:
        values = (
            self._argument(p, arguments[p.name], p is operator.parameters[0])
            for p in operator.parameters
        )
        return f"{implementation(self._pack, operator)}({', '.join(values)})"

    def _across_row(self, node: Node) -> str:
        row = f"{ROW_MODEL}, {self._dim}"
        if node.op == "fold":
            return f"_row_sum({row}, {self._names[node.args[0]]})"
        names = [self._names[arg] for arg in node.args]
        if node.op == "shift":
            return f"_row_shift({row}, {', '.join(names)}, {node.detail.reverse})"
        if node.op == "scan":
            decay = names[0] if len(names) > 1 else "1"
            return f"_row_recurrence({row}, {decay}, {names[-1]}, {node.detail.reverse})"
        callee: Callee = node.detail
        arguments = callee.arguments(node.args)
        values = (
            "True" if p.name == "keepdim" else self._argument(p, arguments[p.name], first=True)
            for p in callee.operator.parameters
        )
        per_row = tuple(i for i, p in enumerate(callee.operator.parameters) if p.per_row)
        return (
            f"_row_call({row}, {implementation(self._pack, callee.operator)}, {callee.output}, "
            f"{per_row}, {', '.join(values)})"
        )

    def _expression(self, node: Node) -> str:
        args = [self._names[arg] for arg in node.args]
        if node.op in ("input", "constant", "cast"):
            source = (
                args[0]
                if args
                else self._inputs[node.detail]
                if node.op == "input"
                else literal(node.detail)
            )
            return f"_as_tensor({source}, {_dtype(node.type, self._follows)})"
        if node.op == "detach":
            return f"{args[0]}.detach()"
        if node.op in ("select", "gate"):
            otherwise = args[2] if node.op == "select" else f"{args[1]}.detach()"
            return f"pyops.where({args[0]}, {args[1]}, {otherwise})"
        if node.bound:
            return self._across_row(node)
        if node.op == "call":
            callee: Callee = node.detail
            item = f"[{callee.output}]" if len(callee.operator.schema.returns) > 1 else ""
            return self._call(callee.operator, callee.arguments(node.args)) + item
        if half := node.detail.rounds_to:
            return f"{args[0]}.to(pyops.{half.name}).to({_dtype(node.type, self._follows)})"
        overloads = (self._pack.builtin or self._pack).named(node.detail.operator)
        if not overloads:
            message = (
                f"the gradient of `{self._operator.name}` needs an operator "
                f"`{node.detail.operator}`, and there is none"
            )
            raise SourceError(self._operator.position, message)
        return self._call(overloads[0], bind(overloads[0], list(node.args), {}))

    def value(self, root: Node) -> str:
        for node in walk([root]):
            expression = self._expression(node)
            self._names[node] = expression if node.op == "constant" else f"_t{len(self.lines)}"
            if node.op != "constant":
                self.lines.append(f"{self._names[node]} = {expression}")
        return self._names[root]


def graph_statements(
    pack: Pack, operator: Operator, common: Kind, root: Node, inputs: dict[str, str]
) -> list[str]:
    """Statements that return the root. `inputs` has the Python expression for each input."""
    (gated,) = gate_branches(
        [root], [node for node in walk([root]) if node.op == "input" and not node.uniform]
    )
    renderer = _Renderer(pack, operator, common, inputs)
    result = renderer.value(gated)
    return [*renderer.lines, f"return {result}"]
