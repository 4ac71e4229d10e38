"""A scalar branch is left out only if Python's own evaluation never takes it."""

import functools
import itertools
import random

from pyops.codegen._dtypes import BOOL
from pyops.codegen._ir import algebra, graph
from pyops.codegen._ir.implication import decided

NAMES = "abcd"


def condition(source, depth):
    """As a node, and as Python."""
    if not depth:
        name = source.choice(NAMES)
        return graph.element(name, BOOL), name
    (x, p), (y, q), (z, r) = (condition(source, source.randrange(depth)) for _ in range(3))
    return source.choice(
        [
            (algebra.negate(x), f"(not {p})"),
            (algebra.both(x, y), f"({p} and {q})"),
            (algebra.either(x, y), f"({p} or {q})"),
            (algebra.select(x, y, z), f"({q} if {p} else {r})"),
        ]
    )


def test_against_every_assignment():
    source, seen = random.Random(0), set()
    rows = [dict(zip(NAMES, row, strict=True)) for row in itertools.product((0, 1), repeat=4)]
    for _ in range(300):
        (asked, text), *facts = (condition(source, 3) for _ in range(3))
        possible = [row for row in rows if all(eval(fact, {}, row) for _, fact in facts)]
        if values := {bool(eval(text, {}, row)) for row in possible}:
            expected = values.pop() if len(values) == 1 else None
            assert decided(asked, [fact for fact, _ in facts]) is expected, (text, facts)
            seen.add(expected)
    assert seen == {True, False, None}


def test_too_many_atoms_decide_nothing():
    atoms = [graph.element(f"x{k}", BOOL) for k in range(13)]
    assert decided(atoms[0], [functools.reduce(algebra.both, atoms[:12])]) is True
    assert decided(atoms[0], [functools.reduce(algebra.both, atoms)]) is None
