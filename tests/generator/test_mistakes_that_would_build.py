"""Entries that compile, and would then give wrong answers."""

import pytest

from generator.marked import (
    BINARY,
    PRODUCT,
    assert_reported,
    check,
    entry,
    formula,
    reduction,
    rule,
    write_marked,
)

ALONG = "f(Tensor self, int dim) -> Tensor"
NO_GRADIENT = rule("self: non_differentiable")


def scan(*lines, **keys):
    return reduction(ALONG, **keys).replace("reduction:", "scan:") + "".join(lines)


def integral(text):
    return text + "  dtypes: int64\n"


REFUSED = {
    "moving average": ("add `sequential: true`", scan(combine="▸0.5 * a + b")),
    "difference": ("not associative", integral(reduction(combine="▸a - b"))),
    "mean of two": ("not associative", reduction(combine="▸(a + b) / 2")),
    "counting in combine": ("not associative", integral(reduction(combine="▸a + 1"))),
    "squaring in combine": ("not associative", reduction(combine="▸a + b * b")),
    "saturation": ("not associative", scan(combine="▸max(a + b, 0)")),
    "a distant limit": ("not associative", integral(scan(combine="▸min(a + b, 255)"))),
    "a scalar decay": (
        "not associative",
        scan(combine="▸a * decay + b").replace("int dim", "int dim, float decay"),
    ),
    "one part of two": (
        "not associative",
        scan(identity="1, 0", map="self, self", combine="▸a[0] * b[0], a[1] * a[0] + b[1]",
             finish="acc[1]"),
    ),
    "one dtype": (
        "not associative",
        scan(combine="\n      floating: a + b\n      int64: ▸a // 2 + b")
        + "  dtypes: floating, int64\n",
    ),
    "order": (
        "remove `commutative: true`",
        integral(reduction(combine="▸a if a != 0 else b", commutative="true")),
    ),
    "a starting value": (
        "not the identity",
        reduction(identity="▸1", combine="sqrt(a * a + b * b)"),
    ),
    "a line with a plus": ("line above", formula("|\ny = self * 2\n▸+ other", func=BINARY)),
    "a plus that reads": ("line above", formula("|\ny = self * 2\n▸+ y * other", func=BINARY)),
    "a line with a minus": ("line above", formula("|\ny = self * 2\n▸- other / 2", func=BINARY)),
    "in a composite": (
        "line above",
        entry("composite: |", "  y = self * 2", "  ▸+ other", "  return y", func=BINARY),
    ),
    "after a return": (
        "line above",
        entry("composite: |", "  return self * 2", "  ▸- other", func=BINARY),
    ),
    "in a derivative": (
        "line above",
        PRODUCT,
        rule("self: |", "  slope = grad * other", "  ▸- grad", "other: grad * self"),
    ),
    "no message": ("is written", formula("|\n▸assert self > 0\nself")),
    "a computed message": ("is written", formula("|\n▸assert self > 0, self\nself")),
    "assert in combine": (
        "put it in `map`",
        reduction(combine="|\n      ▸assert a > 0, 'no'\n      a + b"),
    ),
    "assert in a derivative": (
        "cannot `assert`",
        formula("self * 2"),
        rule("self: |", "  ▸assert grad > 0, 'no'", "  grad * 2"),
    ),
    "many messages": (
        "28 different messages",
        formula(
            "|\n" + "".join(f"assert self != {k}, 'is {k}'\n" for k in range(29)) + "self",
            func="▸f(Tensor self) -> Tensor",
        ),
    ),
}  # fmt: skip

ACCEPTED = {
    "a sequential average": [scan(combine="0.5 * a + b", sequential="true")],
    "saturation on its domain": [
        scan("  test:\n    domain:\n      self: (0, inf)\n", combine="min(a + b, 3)")
    ],
    "velocities": [reduction(combine="(a + b) / (1 + a * b)"), NO_GRADIENT],
    # Each is a product in other terms, whose rounding is magnified near a probability of 1.
    "any of several events": [
        reduction(map="sigmoid(self)", combine="a + b - a * b", finish="log1p(-acc)"),
        NO_GRADIENT,
    ],
    "pooled odds": [
        reduction(
            identity="0.5", map="sigmoid(self)", combine="a * b / (a * b + (1 - a) * (1 - b))"
        ),
        NO_GRADIENT,
    ],
    "compound returns": [reduction(map="expm1(self)", combine="a + b + a * b"), NO_GRADIENT],
    "first that is not zero": [integral(reduction(combine="a if a != 0 else b"))],
    "modular sum": [integral(reduction(combine="(a + b) % 7"))],
    "running moments": [
        reduction(
            identity="0, 0",
            map="1.0, self",
            combine="a[0] + b[0], a[1] + (b[1] - a[1]) * b[0] / max(a[0] + b[0], 1)",
            finish="acc[1]",
        ),
        NO_GRADIENT,
    ],
    "a negated result": [formula("|\ny = self * 2\n-y * other", func=BINARY)],
    "a sign in brackets": [formula("|\nunused = other\n(-self)", func=BINARY)],
    "a negated result after a check": [formula("|\nassert self > 0, 'no'\n-log(self)")],
}


@pytest.mark.parametrize("name", REFUSED)
def test_refused(tmp_path, name):
    words, *texts = REFUSED[name]
    assert words in assert_reported(tmp_path, *texts)


@pytest.mark.parametrize("name", ACCEPTED)
def test_accepted(tmp_path, name):
    write_marked(tmp_path, ACCEPTED[name])
    assert check(tmp_path).c_files
