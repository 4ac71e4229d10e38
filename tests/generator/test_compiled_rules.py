"""A rule that is compiled to C gives what Python gives for the same text."""

import itertools
import textwrap

import numpy as np
import pytest

import pyops
from pyops._runtime import _extension
from pyops.codegen._emit.c_rules import rules_of

# Each is a number, which a view shows as its stride.
EXPRESSIONS = [
    "a + b * 3 - -a",
    "a // b",
    "a % b",
    "a * b // 4611686018427387904",
    "min(a, b) + max(a, 2)",
    "a or b",
    "a and b and 7",
    "(not a) + (0 < a <= b) + (a != b == 2)",
    "a if a in (1, -3, b) else b if b not in items else 9",
    "items[a]",
    "len(items[a:b]) + len(items[:a]) * 10 + len(items[b:]) * 100",
    "[*items[::-1], a, *self.shape][b]",
    "len([d for d in range(a % 100) if d % 2 if d != b])",
    "[a * each for each in items][-1]",
    "self.size(a) + self.ndim + self.numel()",
    "(self.shape[a:] == (3,)) + ([a] != [b])",
    "geometry.wrap_dim(a, b)",
    "geometry.wrap_dims((a, b), 4)[1]",
    "(word == 'up') + 2 * (word not in (None, 'down')) + 4 * (word is None)",
    "(x > -1.0) + 2 * (self.dtype in (pyops.int8, pyops.float32)) + 4 * (word in ('é-%s', 'u'))",
    "(x > a) + 2 * (x == x) + 4 * (self.dtype is pyops.float32)",
]
STATEMENTS = [
    "c, d = a, b\nc, d = d, c + 1\nn = c * 10 + d",
    "m = [*items]\nm.insert(a, 50)\nm[0] += 1\nn = m.pop(b) + 100 * m[-1]",
    "if a > 1:\n    raise ValueError('no')\nelif b:\n    n = 1\nelse:\n    n = 2",
    "c, d = items[a:]\nn = c - d",
    "n = len([a for each in items]) + a\neach = 3\nn += [each for each in items][0] * each",
]
ONLY_PYTHON = [
    "m = [*items]\nsame = m\nsame[0] = 9\nn = m[0]",  # two names for one list
    "n = int([a] == (a,))",
    "n = 0\nfor each in items:\n    n += each",
    "if a:\n    n = 1",
    "a += 1\nn = a",
    "n = geometry.wrap_index(a, size=b, dim=0)",
]
BODIES = [*(f"n = {each}" for each in EXPRESSIONS), *STATEMENTS, *ONLY_PYTHON]
NUMBERS = [0, 1, 2, -1, -3, 5, 70, 2**53 + 1, 2**62, -(2**63), 2**64]


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rules")
    signature = "(Tensor(a) self, int a, int b, int[] items, str? word, float x) -> Tensor(a)"
    entries = [
        f"- func: rule{k}{signature}\n  variants: function\n  view: |\n"
        + textwrap.indent(f"{body}\nsizes, strides = [1], [n]\n", "    ")
        for k, body in enumerate(BODIES)
    ]
    (folder / "native_functions.yaml").write_text("".join(entries))
    derivatives = (f"- name: rule{k}\n  self: non_differentiable\n" for k in range(len(BODIES)))
    (folder / "derivatives.yaml").write_text("".join(derivatives))
    return pyops.load_pack(folder)


def outcome(compute):
    try:
        return compute()
    except Exception as error:
        return next(cls for cls in type(error).__mro__ if cls.__module__ == "builtins")


@pytest.mark.parametrize("k", range(len(BODIES)))
def test_a_view_means_what_its_python_does(pack, k):
    tensor, answered = pyops.zeros(2, 3), 0
    others = itertools.cycle(
        [("up", 0.5), (None, float("nan")), ("down", 2.0**53), ("", -1.0)] * 2 + [("u", 1.0)]
    )
    for a, b in itertools.product(NUMBERS, repeat=2):
        arguments = dict(
            zip(
                ("self", "a", "b", "items", "word", "x"),
                (tensor, a, b, (4, 1, 2), *next(others)),
                strict=True,
            )
        )

        def in_python(arguments=arguments):
            exec(
                f"{BODIES[k]}\nn = n",
                scope := {"pyops": pyops, "geometry": _extension, **arguments},
            )
            if abs(stride := scope["n"]) > 2**58:
                raise OverflowError if not -(2**63) <= stride < 2**63 else RuntimeError
            return stride

        want = outcome(in_python)
        got = outcome(lambda given=arguments: getattr(pack, f"rule{k}")(*given.values()).stride(0))
        assert got == want or {got, want} == {NameError, UnboundLocalError}, arguments
        answered += isinstance(want, int)
    assert answered


def test_what_is_arithmetic_is_compiled(pack):
    compiled = {
        BODIES[int(each.operator.name.removeprefix("rule"))]
        for each in pyops.testing.list_operators(pack)
        if rules_of(each.operator)
    }
    assert compiled == set(BODIES) - set(ONLY_PYTHON)


def test_the_common_views_are_compiled():
    found = {
        e.operator.name
        for e in pyops.testing.list_operators(pyops)
        if "view" in rules_of(e.operator)
    }
    assert {
        "view",
        "transpose",
        "permute",
        "expand",
        "select",
        "slice",
        "squeeze",
        "movedim",
    } <= found


@pytest.mark.parametrize("step", [1, 2, 7, -1, -2, -7, 2**40, -(2**70)])
def test_slices_are_numpys(step):
    bounds = [None, 0, 1, 4, 5, 6, -1, -5, -6, 2**63 - 1, -(2**63), 2**70]
    for size, start, end in itertools.product((0, 1, 5), bounds, bounds):
        assert pyops.arange(size)[start:end:step].tolist() == [*range(size)][start:end:step]


def test_a_view_in_another_shape_exists_where_numpys_does():
    shapes = [(24,), (2, 12), (6, 4), (4, 6), (1, 3, 1, 8), (2, 3, 4), (3, 2, 2, 2), (4, 3, 2, 1)]
    whole, possible = np.arange(192).reshape(4, 1, 6, 8), 0
    for array in (
        whole[:2, :, :3, :4],
        whole[::2, :, ::2, ::2],
        whole[0, :, :, ::-2],
        whole[:1, :, :3],
    ):
        for order, shape in itertools.product(itertools.permutations(range(array.ndim)), shapes):
            given = array.transpose(order)
            if np.shares_memory(want := given.reshape(shape), given):
                assert pyops.from_numpy(given).view(shape).tolist() == want.tolist()
                possible += 1
            else:
                with pytest.raises(RuntimeError, match="use reshape"):
                    pyops.from_numpy(given).view(shape)
    assert possible > 50
