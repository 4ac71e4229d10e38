"""Each stated limit is refused by name. Without it, most of these would run for hours."""

import re

import pytest

from generator.marked import (
    FILES,
    GOOD,
    OTHER,
    assert_reported,
    check,
    entry,
    formula,
    places_in,
    reduction,
    refusal,
    rule,
    schema,
)
from generator.miniature import ROOT, write_pack
from pyops.codegen._diagnostics import MAX_ERRORS
from pyops.codegen._front import code, includes, operators, shapes, signatures, yaml_file
from pyops.codegen._ir import calls, cases, evaluate
from pyops.codegen._plan.plans import MAX_ASSERTIONS
from pyops.codegen._schedule.passes import MAX_TASKS
from pyops.codegen._schedule.pipeline import buffers, scheduling


def chain(length, body):
    """Operators of which each is `body` of the one before."""
    return formula("self * self", func="f0(Tensor self) -> Tensor") + "".join(
        formula(body.format(f"f{k}"), func=f"f{k + 1}(Tensor self) -> Tensor")
        for k in range(length)
    )


def aliases(template):
    levels = (f"- &a{k + 1} {template.format(', '.join([f'*a{k}'] * 9))}\n" for k in range(30))
    return "- &a0 {doc: text}\n" + "".join(levels)


def tensors(count):
    return f"f({', '.join(f'Tensor t{k}' for k in range(count))}) -> Tensor"


def loop(count, step):
    return f"|\nfor _ in range({count}):\n  {step}\nself"


def indexed(body):
    lines = f"result = {body}".replace("\n", "\n    ")
    head = "- func: f(Tensor self) -> Tensor\n  dtypes: float32\n  shapes: self[N] -> result"
    return f"{head}\n  indexed: |\n    {lines}\n"


FLAGS = [f"b{k}" for k in range(7)]
REFUSED = {
    "file": ("larger than 2 MiB", GOOD + "#" * yaml_file.MAX_BYTES),
    "aliases": ("aliases stand for more than 2 MiB", aliases("[{}]")),
    "merges": ("aliases stand for more than 2 MiB", aliases("{{<<: [{}]}}")),
    "aliased text": ("aliases stand for", f"- &a {'x' * 50_000}\n" + "- *a\n" * 50),
    "alias of itself": ("no anchor `&a` is complete", "- &a [*a]\n"),
    "brackets": ("nested more than 32 deep", "[" * 500_000),
    "dashes": ("nested more than 32 deep", "- " * 500_000),
    "long formula": ("longer than 100000", formula("self" + " + 1" * 30_000)),
    "long schema": ("longer than 100000", schema(tensors(20_000))),
    "long sum": ("nested more than 150", formula("self" + " + 1" * 20_000)),
    "negations": ("nested more than 150", formula("-" * 50_000 + "self")),
    "parentheses": ("too many nested", formula("(" * 5000 + "self" + ")" * 5000)),
    "arguments": ("at most 255", entry("composite: return t0", func=tensors(255))),
    "tensors": ("at most 12 tensors", formula("t0", func=tensors(13))),
    "inlining depth": ("nested more than 24 deep", chain(25, "{}(self)")),
    "inlining size": ("more than 20000 steps", chain(24, "{0}({0}({0}({0}(detach(self)))))")),
    "long list": ("unknown value", formula("self", "dtypes: >", "  " + "a, " * 100_000)),
    "both nestings": ("nested too deep", chain(20, "-" * 140 + "{}(self)")),
    "unrolled loops": (
        "more than 20000",
        reduction(map=loop(10**6, "for _ in range(1000000): y = 1").replace("\n", "\n      ")),
    ),
    "tuples": (
        "more than 20000",
        formula("|\nt = self\nfor _ in range(99):\n  t = t, t\nt if self else t"),
    ),
    "gradient": (
        "more than 250000 steps",
        formula("self + 1") + formula("|\n" + "self = f(self)\n" * 500 + "self", func=OTHER),
        rule("self: |", *["  grad = grad * 1"] * 500, "  grad"),
    ),
    "passes over a row": (
        "more than 200 reductions and scans along the row",
        entry(
            "rowwise: |",
            *["  self = self - mean(self)"] * 201,
            "  self",
            func="f(Tensor self, int dim) -> Tensor",
        ),
    ),
    "cases": (
        "more than 64 kernels",
        formula(
            " + ".join(["self", *FLAGS]),
            func=f"f(Tensor self, bool {', bool '.join(FLAGS)}) -> Tensor",
        ),
    ),
    "indices": (
        "more than 63 different indices",
        indexed(" + ".join(f"sum(self[i] for i in N - {k})" for k in range(64))),
    ),
    "indices of a value": (
        "more than 11 axes",
        indexed(
            f"sum(exp(sum(self[(m + {' + '.join('abcdefghijkl')}) % N] for m in N)) "
            f"{' '.join(f'for {name} in N' for name in 'abcdefghijkl')})"
        ),
    ),
    "arrays": (
        "more than 400 arrays",
        indexed(
            "\n".join(
                ["0", *(f"result += exp(sum(self[i] * {k} for i in N))" for k in range(2, 403))]
            )
        ),
    ),
    "overloads that try each other": (
        "in a cycle",
        "".join(formula("f(self)", func=f"f.o{k}(Tensor self) -> Tensor") for k in range(14)),
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_exceeds_a_limit_is_refused(tmp_path, name):
    words, *texts = REFUSED[name]
    write_pack(tmp_path, *texts)
    assert words in refusal(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        GOOD.ljust(yaml_file.MAX_BYTES, "#"),
        chain(24, "{}(self)"),
        entry("composite: return t0", func=tensors(254)),
        formula(loop(4900, "self = self * self"), "dtypes: float32"),
    ],
    ids=["file", "inlining depth", "arguments", "steps"],
)
def test_what_reaches_a_limit_is_accepted(tmp_path, text):
    (tmp_path / FILES[0]).write_text(text)
    assert check(tmp_path).pack.operators


def test_a_formula_that_is_too_large_is_not_blamed_on_its_callers(tmp_path):
    entries = chain(24, "{0}({0}({0}({0}(detach(self)))))").split("- func")[1:]
    write_pack(tmp_path, "".join(f"- func{text}" for text in reversed(entries)))
    assert len(places_in(refusal(tmp_path))) == 1


def test_formulas_that_call_each_other(tmp_path):
    texts = formula("▸g(self)") + formula("1 + ▸f(self)", func=OTHER)
    assert "in a cycle: f -> g -> f" in assert_reported(tmp_path, texts)


def test_row_formulas_that_call_each_other(tmp_path):
    with_dim = "{}(Tensor self, int dim) -> Tensor".format
    texts = entry("rowwise: ▸g(self)", func=with_dim("f")) + entry(
        "rowwise: ▸f(self)", func=with_dim("g")
    )
    assert "in a cycle" in assert_reported(tmp_path, texts)


def test_a_reduction_that_calls_itself_from_a_row(tmp_path):
    texts = reduction("f(Tensor self, int dim) -> Tensor", map="▸f(self)")
    assert_reported(tmp_path, texts + entry("rowwise: f(self)", func=OTHER))


def test_derivatives_may_call_each_others_operators(tmp_path):
    """As those of sin and cos do. Each order is made when it is needed, so this is no cycle."""
    rules = rule("self: grad * g(self)") + rule("self: grad * f(self)", name="g")
    write_pack(tmp_path, formula("exp(self)") + formula("exp(self)", func=OTHER), rules)
    assert len(check(tmp_path).pack.operators) == 2


def test_a_cycle_that_a_derivative_leads_into(tmp_path):
    cycle = formula("▸h(self)", func=OTHER) + formula("▸g(self)", func="h(Tensor self) -> Tensor")
    report = assert_reported(tmp_path, GOOD + cycle, rule("self: grad * ▸g(self)"))
    assert report.count("in a cycle") == 3


def test_the_manual_states_the_limits():
    table = (ROOT / "docs/errors.md").read_text("utf-8").partition("## Limits")[2]
    stated = re.findall(r"\| ([\d,]+)( MiB)?[a-z ]* \|$", table, re.M)
    assert [int(number.replace(",", "")) << 20 * bool(unit) for number, unit in stated] == [
        yaml_file.MAX_BYTES,
        yaml_file.MAX_ALIASED,
        yaml_file.MAX_DEPTH,
        includes.MAX_NESTING,
        code.MAX_CODE_LENGTH,
        code.MAX_CODE_DEPTH,
        operators.MAX_SCHEMA_VALUES,
        signatures.MAX_KERNEL_TENSORS,
        calls.MAX_INLINING,
        evaluate.MAX_STEPS,
        evaluate.MAX_TOTAL_STEPS,
        cases._MAX_CASES,
        MAX_TASKS,
        MAX_ASSERTIONS,
        shapes.MAX_RANK,
        scheduling.MAX_AXES - 1,
        buffers.MAX_DIMENSIONS - 1,
        buffers.MAX_BUFFERS,
        MAX_ERRORS,
    ]
