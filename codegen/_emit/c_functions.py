"""A library's plain C functions: one for each formula operator, and one for its gradient."""

from __future__ import annotations

import ast
import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .._cuda.text import quoted
from .._front.model import Indexed, Operator, Parameter, Reduction
from .._ir import draws
from .._ir.cases import Branch, Question
from .._ir.folds import state_name
from .._ir.reductions import COUNT, INDEX
from .._plan import gradients
from .._plan.indexed_programs import seed_name, used_name
from .._plan.plans import MAX_SLOTS, Case, Gradient, Kernel, Plan, Role
from .c_kernels import kernel_symbol
from .c_prototypes import INPUT, OUTPUT, Argument, Prototype, passing
from .c_rules import condition_source
from .rendering import indented, render


class Functions(NamedTuple):
    """Of one operator, or of a whole library."""

    header: str
    declarations: str  # for cffi: without names or comments, so that few edits change them
    source: str


def _bits(operator: Operator, parameters: Iterable[Parameter]) -> str:
    return hex(sum(1 << operator.parameters.index(parameter) for parameter in parameters))


def _sources(operator: Operator, kernel: Kernel) -> list[str]:
    """Where each argument of a backward kernel comes from."""
    keys = (draws.ITEMS, draws.FIRSTS, draws.SEED, draws.STREAM)
    names = [*(p.name for p in operator.parameters), *(key.detail for key in keys)]
    known = {name: ("ARGUMENT", i) for i, name in enumerate(names)}
    results = len(operator.result_names)
    for k in range(results):
        known |= dict.fromkeys([gradients.grad_name(k), seed_name(1, k)], ("GRAD", k))
        known |= {gradients.result_name(k): ("RESULT", k), gradients.used_name(k): ("USED", k)}
    for k in range(MAX_SLOTS):
        known |= {f"_saved{k}": ("RESULT", results + k), state_name("acc", k): ("STATE", k)}
    known |= {"_dtype": ("DTYPE", 0), "_wanted": ("WANTED", 0), gradients.ROW_MODEL: ("ROWS", 0)}
    known |= {COUNT.detail: ("COUNT", 0), INDEX.detail: ("INDEX", 0)}
    if kernel.is_pipeline:
        known[used_name(1)] = ("USED_BITS", 0)
    unread = (Role.SUMMED,) if kernel.is_pipeline else (Role.SUMMED, Role.OPAQUE)
    found = (("NOTHING", 0) if slot.role in unread else known[slot.name] for slot in kernel.slots)
    return [f"{{PYOPS_FROM_{source}, {index}}}" for source, index in found]


def _backward_kernels(gradient: Gradient | None) -> dict[tuple[Parameter, ...], Kernel] | None:
    """By the inputs that they serve. None if the gradient is written in Python."""
    if gradient is None:
        return {}
    if gradient.derived:
        return {gradient.inputs: gradient.derived.kernel}
    if gradient.fused is None:
        return None
    groups = gradient.fused.kernels.items()
    return {tuple(gradient.inputs[i] for i in group): kernel for group, kernel in groups}


def _case(operator: Operator, case: Case) -> dict[str, object]:
    gradient, kernels = case.gradient, _backward_kernels(case.gradient)
    symbols = {
        "kernel": case.kernel,
        "saving": gradient and gradient.derived and gradient.derived.saving,
        "state": gradient and gradient.state and gradient.state.cases[0].kernel,
    }
    flags = {
        "draws": case.draws,
        "is_derived": gradient and gradient.derived,
        "selects": gradient and gradient.fused and gradient.fused.selects,
        "needs_python": kernels is None,
    }
    return {
        "symbol": case.symbol,
        "fields": [
            *(f'.{name} = "{kernel_symbol(each)}"' for name, each in symbols.items() if each),
            f".inputs = {_bits(operator, gradient.inputs if gradient else ())}",
            *(f".{name} = true" for name, flag in flags.items() if flag),
        ],
        "backward": [
            (kernel_symbol(kernel), _bits(operator, inputs), _sources(operator, kernel))
            for inputs, kernel in (kernels or {}).items()
        ],
    }


def _checks(operator: Operator) -> tuple[list[str], list[str], list[str]]:
    """The functions that test them, the statements that call those, and notes for the header.

    A check is never skipped. One that C cannot run passes only by an operand of its `or`."""
    definitions: list[str] = []
    lines, notes = [], []
    for k, check in enumerate(operator.checks):
        match required := check.require.result:
            case ast.BoolOp(ast.Or(), operands):
                ways = operands
            case _:
                ways = [required]
        names = [f"holds_{operator.key}_{k}_{i}" for i in range(len(ways))]
        sources = {n: condition_source(operator, n, w) for n, w in zip(names, ways, strict=True)}
        definitions += filter(None, sources.values())
        shown = f"`{ast.unparse(required)}`"
        status = "INDEX_ERROR" if check.error == "IndexError" else "RUNTIME_ERROR"
        message = f"it requires {shown}" if check.fields else check.message.format()
        is_partial = not all(sources.values())
        if is_partial:
            notes.append(
                f"It gives PYOPS_NOT_IMPLEMENTED_ERROR where only Python can check {shown}."
            )
        unknown = f"is_unknown{k}"
        tests = [f"!pyops_holds({n}, geometry, arguments, &{unknown})" for n in names if sources[n]]
        refusal = quoted(f"only Python can check {shown} here")
        lines += [
            f"bool {unknown} = {str(is_partial).lower()};",
            f"if ({' && '.join(tests) or 'true'})",
            f'    return {unknown} ? api->fail(PYOPS_NOT_IMPLEMENTED_ERROR, "%s", {refusal})',
            f'                   : api->fail(PYOPS_{status}, "%s", {quoted(message)});',
        ]
    return definitions, lines, notes


def _condition(operator: Operator, question: Question) -> str:
    name, test, value = question
    argument = f"arguments[{[p.name for p in operator.parameters].index(name)}]"
    if test == "number":
        return "false"  # a number comes as an array with no dimensions
    if test == "none":
        return f"!{argument}"
    if isinstance(value, str):
        return f"pyops_is_text({argument}, {quoted(value)}, sizeof {quoted(value)} - 1)"
    return f"pyops_equals({argument}, {int(test == 'true' or value == 1)})"


def _choice(operator: Operator, tree: Branch[Case] | Case) -> list[str]:
    if not isinstance(tree, Branch):
        return [f"*chosen = &case_{tree.symbol};"]
    return [
        f"if ({_condition(operator, tree.question)}) {{",
        *indented(_choice(operator, tree.yes)),
        "} else {",
        *indented(_choice(operator, tree.no)),
        "}",
    ]


def _trailing(operator: Operator, parameter: Parameter) -> int:
    if isinstance(operator.body, Indexed):
        return len(operator.body.shapes.inputs.get(parameter.name, ()))
    return int(operator.has_rows and not parameter.per_row)


def _comment(*paragraphs: str) -> str:
    """An author's text must not end the comment, or make the compiler warn of a trigraph. A
    backslash at the end of a line is harmless, because the next line starts with a space."""
    text = "\n\n".join(filter(None, paragraphs))
    text = "".join(c if c.isprintable() or c == "\n" else " " for c in text)
    text = text.replace("*/", "* /").replace("/*", "/ *").replace("??", "? ?").replace("??", "? ?")
    lines = (part for line in text.split("\n") for part in textwrap.wrap(line, 96) or [""])
    return "/*" + "\n *".join(f" {line}".rstrip() for line in lines) + " */\n"


def _descriptor(operator: Operator) -> dict[str, object]:
    names, body = [parameter.name for parameter in operator.parameters], operator.body
    rows = "ALONG" if operator.along_rows else "REDUCES" if operator.has_rows else "NO"
    return {
        "parameter_count": len(names),
        "result_count": len(operator.mutated or operator.result_names),
        "rows": f"PYOPS_{rows}_ROWS",
        **{
            n: names.index(n) if operator.has_rows and n in names else -1
            for n in ("dim", "keepdim")
        },
        "empty_dim_is_all": int(not isinstance(body, Reduction) or body.empty_dim_is_all),
        "draws": int(operator.draws),
    }


def operator_functions(prefix: str, plan: Plan) -> Functions:
    operator, schema = plan.operator, str(plan.operator.schema)
    ways = {parameter: passing(operator, parameter) for parameter in operator.parameters}
    inputs = [argument for _, arguments in ways.values() for argument in arguments]
    inputs += [Argument("uint64_t ", name) for name in ("seed", "stream") if operator.draws]
    results = [] if operator.mutated else [Argument(OUTPUT, n) for n in operator.result_names]
    forward = Prototype(f"{prefix}_op_{operator.key}", (*inputs, *results))
    outputs = (k for k, each in enumerate(forward.arguments) if each.type == OUTPUT)
    calls: list[tuple[Prototype, list[str], list[str]]]  # each with its gradients and outputs
    calls = [(forward, [], [f"a{k}" for k in outputs])]
    conditions, checks, notes = _checks(operator)
    comments = [_comment(schema, operator.doc, *notes)]

    differentiable = [c.gradient for c in plan.cases if c.gradient]
    in_c = [gradient for gradient in differentiable if _backward_kernels(gradient) is not None]
    if differentiated := [p for p in operator.parameters if any(p in g.inputs for g in in_c)]:
        grads = [Argument(INPUT, f"grad_{name}") for name in operator.result_names]
        slopes = [Argument(OUTPUT, f"grad_{parameter.name}") for parameter in differentiated]
        backward = Prototype(f"{prefix}_grad_{operator.key}", (*inputs, *grads, *slopes))
        place = {p: f"a{k}" for k, p in enumerate(differentiated, len(inputs) + len(grads))}
        seeds = [f"a{len(inputs) + k}" for k in range(len(grads))]
        calls.append((backward, seeds, [place.get(p, "NULL") for p in operator.parameters]))
        comments.append(_comment(f"The gradient of {forward.name}."))
    header = "".join(
        f"{comment}PYOPS_FUNCTION {each.declaration(each.names)};\n"
        for comment, (each, _, _) in zip(comments, calls, strict=True)
    )
    if differentiable and not in_c:
        header += _comment("Its gradient is written in Python, and has no C function.")
    source = render(
        "function.c",
        operator=operator,
        cases=[_case(operator, case) for case in plan.cases],
        conditions=conditions,
        choice=indented([*checks, *_choice(operator, plan.tree)]),
        formals=[(p, way, _trailing(operator, p)) for p, (way, _) in ways.items()],
        descriptor=_descriptor(operator),
        values=[f"{'' if a.type.endswith('*') else '&'}a{k}" for k, a in enumerate(inputs)],
        calls=[
            (each.declaration([f"a{k}" for k in range(len(each.arguments))]), *rest)
            for each, *rest in calls
        ],
    )
    declared = (f"{each.declaration([''] * len(each.arguments))};\n" for each, _, _ in calls)
    return Functions(header, "".join(declared), source)


def library_functions(prefix: str, parts: Sequence[Functions]) -> Functions:
    return Functions(
        render("functions.h", prefix=prefix, parts=[part.header for part in parts]),
        "".join(part.declarations for part in parts),
        render("functions.c", parts=[part.source for part in parts]),
    )
