"""An entry's `checks`, `view` and `shape` as C, where they are only arithmetic on sizes.

A rule that uses anything else stays Python. So does every error: see csrc/include/pyops/rules.h.
"""

from __future__ import annotations

import ast
import zlib
from collections.abc import Callable, Iterable

from .._dtypes import ALL, DType
from .._front.model import Composite, Native, Operator, Parameter, View
from .c_rule_expressions import Expressions, NotArithmetic, Sort, Value
from .rendering import indented

FILE_PREFIX = "pyops-rules-"
_MOST_ARGUMENTS = 32  # the bits of `pyops_rule.reads`
_LAYOUT = {"sizes": "sizes", "strides": "strides", "offset": "offset", "new_dtype": "dtype"}


def typed_parameters(operator: Operator) -> list[Parameter]:
    """Those whose dtypes a Python body's `dtypes` key restricts."""
    if not operator.body.is_python or len(operator.dtypes) == len(ALL):
        return []
    return [
        p
        for p in operator.parameters
        if (p.is_tensor and p.promotes) or p.kinds in (("ScalarType",), ("Tensor[]",))
    ]


def own_typed_parameters(operator: Operator) -> list[Parameter]:
    """The tensors of a composite that `arg_dtypes` restricts. A kernel checks its own."""
    return [p for p in operator.tensors if p.own_dtypes and isinstance(operator.body, Composite)]


class _Rule(Expressions):
    def _assign(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(name):
                self.bind(name, value)
            case ast.Subscript(ast.Name() as name, index):
                items = self.expect(name, Sort.LIST)
                self.lines.append(f"{self.item(items, index)} = {self.require(value, Sort.INT)};")
            case ast.Tuple(targets) if value.sort is Sort.SEVERAL or value.sort.is_sequence:
                for each, part in zip(targets, self.parts(value, len(targets)), strict=True):
                    self._assign(each, part)
            case _:
                raise NotArithmetic

    def _assigned_value(self, source: ast.expr) -> Value:
        if isinstance(source, ast.Tuple) and ast.Starred not in map(type, source.elts):
            return Value(Sort.SEVERAL, parts=tuple(map(self._assigned_value, source.elts)))
        return self.copied(self.value(source))

    def _branch(self, statements: list[ast.stmt]) -> dict[str, Value] | None:
        """The variables after it, or None if it raises."""
        before, self.scope = self.scope, dict(self.scope)
        ends = self.run(statements)
        after, self.scope = self.scope, before
        return after if ends else None

    def _if(self, statement: ast.If) -> bool:
        with self.block(f"if ({self.condition(statement.test)})"):
            first = self._branch(statement.body)
        with self.block("else"):
            second = self._branch(statement.orelse)
        if first is not None and second is not None:
            first = {name: value for name, value in first.items() if second.get(name) == value}
        self.scope = first or second or {}
        return first is not None or second is not None

    def run(self, statements: Iterable[ast.stmt]) -> bool:
        """Whether it can reach the end."""
        for statement in statements:
            match statement:
                case ast.Assign([target], source):
                    self._assign(target, self._assigned_value(source))
                case ast.AugAssign(
                    ast.Name() | ast.Subscript(ast.Name(), ast.Name() | ast.Constant()) as target,
                    op,
                    source,
                ):
                    self._assign(target, self.value(ast.BinOp(target, op, source)))
                case ast.Expr(
                    ast.Call(ast.Attribute(ast.Name() as name, "insert"), [index, item], [])
                ):
                    items, given = self.expect(name, Sort.LIST), self.integers([index, item])
                    self.need(f"pyops_insert(&{items}, {given})")
                case ast.If():
                    if not self._if(statement):
                        return False
                case ast.Raise():
                    self.lines.append("return false;")
                    return False
                case ast.Pass():
                    pass
                case _:
                    raise NotArithmetic
        return True

    def _need_dtype(self, parameter: Parameter, allowed: Iterable[DType]) -> None:
        argument, mask = self.argument(parameter), sum(1 << ALL.index(d) for d in allowed)
        with self.block(
            f"if ({f'pyops_is_tensor({argument})' if parameter.is_tensor else argument})"
        ):
            code = (
                f"{argument}->dtype"
                if parameter.is_tensor
                else self.value(ast.Name(parameter.name)).text
            )
            self.need(f"{mask:#x} >> {code} & 1")

    def check(self, operator: Operator) -> None:
        for parameter in typed_parameters(operator):
            self._need_dtype(parameter, operator.dtypes)
        for parameter in own_typed_parameters(operator):
            self._need_dtype(parameter, parameter.own_dtypes or ())
        for check in operator.checks:
            self.need(self.condition(check.require.result))

    def view(self, operator: Operator) -> None:
        assert isinstance(operator.body, View)
        base = operator.parameters[0].name
        start = f"sizes, strides = [*{base}._sizes], [*{base}._strides]\n"
        start += f"offset, new_dtype = {base}._offset, {base}.dtype"
        if not self.run([*ast.parse(start).body, *operator.body.body.statements]):
            raise NotArithmetic
        for name, field in _LAYOUT.items():
            if field in ("sizes", "strides"):
                self.copy_list(f"result->{field}", self.sequence(ast.Name(name)))
            else:
                sort = Sort.DTYPE if field == "dtype" else Sort.INT
                self.lines.append(f"result->{field} = {self.expect(ast.Name(name), sort)};")

    def shape(self, operator: Operator) -> None:
        assert isinstance(operator.body, Native) and operator.body.shape
        self.copy_list("result->sizes", self.sequence(operator.body.shape.result))


def rule_symbol(operator: Operator, kind: str) -> str:
    return f"{operator.key}__{kind}"


def _function(
    operator: Operator, name: str, write: Callable[[_Rule, Operator], None]
) -> tuple[str, int] | None:
    """Its definition, and a bit for each argument that it reads."""
    rule = _Rule(operator.parameters[:_MOST_ARGUMENTS], [p.variable for p in operator.parameters])
    try:
        write(rule, operator)
    except NotArithmetic:
        return None
    parameters = "const pyops_geometry *geometry, const pyops_tensor *const *arguments"
    lines = [
        f"static bool {name}({parameters}, pyops_layout *result) {{",
        *indented(["(void)geometry, (void)arguments, (void)result;", *rule.declarations]),
        *indented([*rule.lines, "return true;"]),
        "}",
    ]
    return "\n".join(lines), rule.reads


def condition_source(operator: Operator, name: str, condition: ast.expr) -> str | None:
    """A rule that sets its result's `offset` to whether the condition holds."""

    def write(rule: _Rule, _: Operator) -> None:
        holds = rule.condition(condition)
        rule.lines.append(f"result->offset = {holds};")

    found = _function(operator, name, write)
    return found[0] if found else None


def _source(operator: Operator, kind: str, write: Callable[[_Rule, Operator], None]) -> str | None:
    symbol = rule_symbol(operator, kind)
    if not (found := _function(operator, f"rule_{symbol}", write)):
        return None
    export = f"PYOPS_EXPORT const pyops_rule pyops_kernel_{symbol} ="
    return f"{found[0]}\n{export}\n    {{rule_{symbol}, {found[1]:#x}}};"


def rules_of(operator: Operator) -> dict[str, str]:
    """The C of each rule that has some, by its kind: `check`, `view` or `shape`."""
    body, writers = operator.body, dict[str, Callable[[_Rule, Operator], None]]()
    if operator.checks or typed_parameters(operator) or own_typed_parameters(operator):
        writers["check"] = _Rule.check
    if isinstance(body, View):
        writers["view"] = _Rule.view
    if isinstance(body, Native) and body.shape and len(operator.schema.returns) == 1:
        writers["shape"] = _Rule.shape
    sources = {kind: _source(operator, kind, write) for kind, write in writers.items()}
    return {kind: source for kind, source in sources.items() if source}


def rule_files(rules: Iterable[tuple[str, str]]) -> dict[str, str]:
    """By name. The rules of one YAML file share one, as each is too short to repay a compiler."""
    groups: dict[str, list[str]] = {}
    for path, text in rules:
        groups.setdefault(path, []).append(text)
    return {
        f"{FILE_PREFIX}{zlib.crc32(path.encode()):08x}": "\n\n".join(
            [f'/* Generated from {path} */\n#include "pyops/rules.h"', *texts, ""]
        )
        for path, texts in groups.items()
    }
