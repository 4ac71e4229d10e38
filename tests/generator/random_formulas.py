"""Seeded random formulas, and what NumPy computes for them.

A grammar maps each sort of expression to its forms, in which `$X` is a fresh expression of sort X,
and `#X` is one that is drawn once and then repeated. The first forms of a sort are its leaves.
"""

import ast
import math
import random
import re

import numpy as np
import scipy.special

_LOGIC = [
    "$N < $N", "$N <= $S", "$S > $N", "$N >= $N", "$N == $N", "$N != $S", "$S < $N <= $N",
    "$B and $B", "$B or $B", "not $B", "$B & $B", "$B | $B", "$B ^ $B", "$B != $B", "$N and $B",
    "not $N", "$U and $B", "$B or $U", "$B if $B else $B", "$N in ($S, $N)", "~$B",
]  # fmt: skip
_ARITHMETIC = [
    "$N + $N", "$N - $N", "$N - ($N - $N)", "$N * $N", "$N * ($N + $S)", "$S - $N", "$S * $N",
    "-$N", "$N if $B else $N", "$N if $B else $S", "$N if $U else $N", "$N * $B", "abs($N)",
    "($S if $B else $S) * $N", "min($N, $N)", "max($N, $S)", "$N ** 2", "where($B, $S, $N)",
    "($N if #U else $N) if #U else $N", "relu($N)", "square($N)",
]  # fmt: skip
_UNIFORM = (["s > 1", "n == 3", "s < n"], ["$S < $S", "not $U", "$U and $U", "$U or $U"])
_SCALARS = (
    ["s", "n", "0", "1", "2", "0.1", "-1.5", "pi"],
    ["$S + $S", "$S - $S", "$S * $S", "$S / 3", "-$S", "sqrt(abs($S))", "$S if $U else $S"],
)

# Every operation here is correctly rounded, so the results must be NumPy's exactly.
FLOATING = {
    "N": (
        ["x", "y"],
        [
            *_ARITHMETIC, "$N / $N", "$N / ($N * $N)", "$S / $N", "$N // $N", "$N % $S", "$N % $N",
            "sqrt($N)", "floor($N)", "ceil($N)", "trunc($N)", "round($N)", "fmod($N, $N)",
            "clamp($N, $S, $S)", "$N * 1e300", "$N + 1e-46", "min($N, inf)", "nan if $B else $N",
            "div($N, $N, rounding_mode='floor')", "detach($N)",
        ],
    ),
    "B": (["x < y", "x > 0"], [*_LOGIC, "isnan($N)", "isfinite($N)"]),
    "S": _SCALARS,
    "U": _UNIFORM,
}  # fmt: skip

INTEGRAL = {
    "N": (
        ["x", "y"],
        [
            *_ARITHMETIC, "$N & $N", "$N | $S", "$N ^ $N", "~$N", "$N << $N", "$N >> $S",
            "$N << $S", "$N >> $N", "$N // ($N | 1)", "$N % 7", "$N // #N if #N != 0 else $N",
            "$S if not #N else $N % #N", "fmod($N, $N | 1)", "$N ** 3", "clamp($N, $S, $S)",
        ],
    ),
    "B": (
        ["x < y", "x > 0"],
        [*_LOGIC, "#N != 0 and $N // #N > $S", "0 != #N < $N % #N", "$N < 1000", "$N > -1"],
    ),
    "S": (["n", "0", "1", "2", "100"], ["n + 2", "n * 3", "n // 2", "$S % 3", "$S if $U else $S"]),
    "U": _UNIFORM,
}  # fmt: skip

# Bounded, with few kinks, so that finite differences are accurate.
SMOOTH = {
    "N": (
        ["x", "y"],
        [
            *_ARITHMETIC, "$N / (1 + $N ** 2)", "sin($N)", "cos($N)", "tanh($N)", "sigmoid($N)",
            "erf($N)", "exp(sin($N))", "expm1(tanh($N))", "log1p(square($N))", "tan(sin($N))",
            "log(#N) if #N > 0.3 else $N", "$N if #N < 0.3 else sqrt(#N) * $N",
            "$N / #N if abs(#N) > 0.3 else $S", "rsqrt(#N) if #N > 0.3 and $B else $N",
            "(2 + sin($N)) ** cos($N)", "1.5 ** tanh($N)", "lerp($N, $N, $S)", "lerp($N, $N, $N)",
            "clamp($N, -0.7, 0.9)", "$N % 0.77", "#N ** 1.5 if #N > 0.3 else $N",
        ],
    ),
    "B": (
        ["x < y", "x > 0"],
        ["$N > 0.21", "$N + 0.13 < $N", "$B and $B", "$B or $B", "not $B", "$U and $B"],
    ),
    "S": _SCALARS,
    "U": _UNIFORM,
}  # fmt: skip

COMPLEX = {
    "N": (
        ["x", "y"],
        [
            "$N + $N", "$N - ($N - $N)", "$N * $N", "$S * $N", "$N * (0.5 - 1j)", "-$N", "conj($N)",
            "$N * $R", "$R - $N", "$N / (1 + $R ** 2)", "complex($R, $R)", "exp(1j * $R)",
            "$N if $R > 0.21 else $N", "log(3 + sgn(x) * tanh($R))", "$N ** 2", "sin(x) * $N",
        ],
    ),
    "R": (["real(x)", "abs(y)"], ["real($N)", "abs($N + 0.3)", "$R * $R", "sin($R)"]),
    "S": _SCALARS,
    "U": _UNIFORM,
}  # fmt: skip


def _expression(grammar, sort, depth, rng, names):
    leaves, forms = grammar[sort]
    if depth <= 0 or rng.random() < 0.1:
        return rng.choice(leaves + (names if sort == "N" else []))
    repeated = {}

    def part(match):
        fresh = _expression(grammar, match[2], depth - rng.choice((1, 1, 2)), rng, names)
        return f"({repeated.setdefault(match[2], fresh) if match[1] == '#' else fresh})"

    return re.sub(r"([$#])([A-Z])", part, rng.choice(forms))


def formula(grammar, seed, depth):
    """Lines of a formula of the tensors x and y, the float s and the int n."""
    rng = random.Random(seed)
    names, lines = [], []
    for name in "uv"[: rng.randrange(3)]:
        lines.append(f"{name} = {_expression(grammar, 'N', depth - 1, rng, names)}")
        names += [name, name]
    if names and rng.random() < 0.2:
        lines.append(f"for _ in range(2):\n u = {_expression(grammar, 'N', 1, rng, names)}")
    lines.append(_expression(grammar, "N", depth, rng, names))
    # Printing the tree leaves only the brackets that are needed. A last line that starts with a
    # sign needs them too.
    return re.sub(r"\n([-+].*)\Z", r"\n(\1)", ast.unparse(ast.parse("\n".join(lines))))


def _where(condition, yes, no):
    if np.ndim(condition) == 0:
        return yes if condition else no
    if np.ndim(yes) == np.ndim(no) == 0:
        return _Choice(condition, yes, no)
    return np.where(condition, yes, no)


class _Choice:
    """A choice between Python numbers, which takes the dtype of the array that it multiplies."""

    def __init__(self, *parts):
        self.parts = parts

    def __mul__(self, array):
        condition, yes, no = self.parts
        return np.where(condition, array.dtype.type(yes), array.dtype.type(no)) * array


def _truth(value):
    return value != 0


_FUNCTIONS = {
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "tanh", "exp", "expm1", "log")},
    **{name: getattr(np, name) for name in ("log1p", "floor", "ceil", "trunc", "round", "fmod")},
    **{name: getattr(np, name) for name in ("isnan", "isfinite", "square", "real", "conj")},
    "sqrt": lambda x: np.sqrt(x) if np.ndim(x) else math.sqrt(x),
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "min": lambda a, b: np.where((a < b) | (a != a), a, b),
    "max": lambda a, b: np.where((a > b) | (a != a), a, b),
    "clamp": lambda x, low, high: _FUNCTIONS["min"](_FUNCTIONS["max"](x, low), high),
    "relu": lambda x: np.where(x <= 0, 0, x),
    "sigmoid": scipy.special.expit,
    "erf": scipy.special.erf,
    "lerp": lambda start, end, weight: start + weight * (end - start),
    "div": lambda a, b, rounding_mode: a // b,
    "detach": lambda x: x,
    "complex": lambda real, imag: real + 1j * imag,
    "sgn": lambda z: z / abs(z),
    "where": _where,
    "_truth": _truth,
    "pi": math.pi,
    "inf": math.inf,
    "nan": math.nan,
}


class _ElementByElement(ast.NodeTransformer):
    def _parsed(self, template, *nodes):
        texts = (f"({ast.unparse(self.visit(node))})" for node in nodes)
        return ast.parse(template.format(*texts), mode="eval").body

    def visit_IfExp(self, node):
        return self._parsed("where({}, {}, {})", node.test, node.body, node.orelse)

    def visit_BoolOp(self, node):
        symbol = " & " if isinstance(node.op, ast.And) else " | "
        return self._parsed(symbol.join(["_truth({})"] * len(node.values)), *node.values)

    def visit_UnaryOp(self, node):
        if isinstance(node.op, ast.Not):
            return self._parsed("{} == 0", node.operand)
        return self.generic_visit(node)

    def visit_Compare(self, node):
        if isinstance(node.ops[0], ast.In):
            return self._parsed("({0} == {1}) | ({0} == {2})", node.left, *node.comparators[0].elts)
        self.generic_visit(node)
        lefts = [node.left, *node.comparators]
        links = zip(lefts, node.ops, node.comparators, strict=False)
        texts = (f"({ast.unparse(ast.Compare(a, [op], [b]))})" for a, op, b in links)
        return ast.parse(" & ".join(texts), mode="eval").body


def by_numpy(text, **arguments):
    *statements, result = _ElementByElement().visit(ast.parse(text)).body
    scope = _FUNCTIONS | arguments
    with np.errstate(all="ignore"):
        exec("\n".join(map(ast.unparse, statements)), scope)
        return eval(ast.unparse(result), scope)
