"""Derives the constants and minimax polynomials of the vector maths.

Run `python tools/derive_coefficients.py` to rewrite csrc/include/pyops/math/coefficients.h.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby, zip_longest
from pathlib import Path
from typing import Any, TypeAlias

import mpmath

HEADER = Path(__file__).resolve().parents[1] / "csrc/include/pyops/math/coefficients.h"
GRID_POINTS_PER_TERM = 40
MAX_EXCHANGES = 40

mp = mpmath.mp.clone()
mp.prec = 256

Real: TypeAlias = Any  # mpmath ships no types


@dataclass(frozen=True)
class Format:
    """A C floating type."""

    suffix: str
    c_type: str
    literal_suffix: str
    precision: int

    def literal(self, value: Real) -> str:
        digits, exponent = float(round_to_bits(value, self.precision)).hex().split("p")
        return f"{digits.rstrip('0').rstrip('.')}p{exponent}{self.literal_suffix}"


F32 = Format("f32", "float", "f", 24)
F64 = Format("f64", "double", "", 53)


@dataclass(frozen=True)
class Polynomial:
    """A request for the polynomial P that minimises max |weight * (P - target)|."""

    name: str
    role: str
    target: Callable[[Real], Real]
    weight: Callable[[Real], Real]
    interval: tuple[Real, Real]
    terms: dict[Format, int]
    fewest_terms_to_pair: int = 5  # pairing takes more instructions, in a shorter chain
    unpaired_terms: int = 0  # the leading ones, where pairing would add a rounding that shows


def round_to_bits(value: Real, bits: int) -> Real:
    with mp.workprec(bits):
        return +mp.mpf(value)


def split(value: Real, *widths: int) -> list[Real]:
    """Pieces with the given numbers of significant bits, then what is left of `value`."""
    pieces: list[Real] = []
    for width in widths:
        pieces.append(round_to_bits(value - sum(pieces), width))
    return [*pieces, value - sum(pieces)]


def alternating_peaks(errors: Sequence[Real], count: int) -> list[int]:
    """The indices of `count` neighbouring extrema that alternate in sign."""
    runs = groupby(range(len(errors)), key=lambda index: errors[index] > 0)
    peaks = [max(run, key=lambda index: abs(errors[index])) for _, run in runs]
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def remez(request: Polynomial, terms: int) -> tuple[list[Real], Real]:
    """The minimax coefficients, lowest degree first, and their weighted error."""
    low, high = request.interval
    size = GRID_POINTS_PER_TERM * terms
    # An even number of Chebyshev nodes misses the ends and the centre, where targets are 0/0.
    grid = [low + (high - low) * mp.sinpi(mp.mpf(2 * i + 1) / (4 * size)) ** 2 for i in range(size)]
    targets = [request.target(x) for x in grid]
    weights = [request.weight(x) for x in grid]
    reference = [(3 * k + 1) * size // (3 * terms + 3) for k in range(terms + 1)]
    for _ in range(MAX_EXCHANGES):
        rows = [
            [grid[i] ** degree for degree in range(terms)] + [(-1) ** k / weights[i]]
            for k, i in enumerate(reference)
        ]
        *coefficients, _level = mp.lu_solve(rows, [targets[i] for i in reference])
        errors = [
            weight * (evaluate(coefficients, x) - target)
            for x, target, weight in zip(grid, targets, weights, strict=True)
        ]
        peaks = alternating_peaks(errors, terms + 1)
        if peaks == reference:
            return coefficients, max(map(abs, errors))
        reference = peaks
    raise ArithmeticError(f"{request.name}: no convergence in {MAX_EXCHANGES} exchanges")


def evaluate(coefficients: Sequence[Real], x: Real) -> Real:
    total = mp.zero
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def log_ratio(z: Real) -> Real:
    """log((1 + s) / (1 - s)) / s, for z = s^2."""
    return 2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z)


def relative(
    name: str,
    role: str,
    function: Callable[[Real], Real],
    ends: tuple[Real, Real],
    centre: float,
    terms: dict[Format, int],
) -> Polynomial:
    """A request for a small relative error, in powers of the distance from `centre`."""
    target = cache(lambda t: function(t + centre))
    interval = (mp.mpf(ends[0]) - centre, mp.mpf(ends[1]) - centre)
    return Polynomial(
        name, role, target, lambda t: 1 / abs(target(t)), interval, terms, unpaired_terms=3
    )


def elementary_polynomials() -> list[Polynomial]:
    # The margins cover arguments that rounding pushes just past a reduction's boundary.
    margin = mp.mpf("1.001")
    exp_range = (-mp.ln2 / 2 * margin, mp.ln2 / 2 * margin)
    log_range = (mp.zero, (3 - 2 * mp.sqrt(2)) ** 2 * margin)
    eighth_turn = (mp.zero, (mp.pi / 4) ** 2 * margin)
    return [
        Polynomial(
            "exp",
            "exp(r) = 1 + r + r^2 P(r)",
            lambda r: (mp.expm1(r) - r) / r**2,
            lambda r: r**2 / mp.exp(r),
            exp_range,
            {F32: 5, F64: 10},
        ),
        Polynomial(
            "double_exp",
            "exp(2 r) = 1 + r P(r)",
            lambda r: mp.expm1(2 * r) / r,
            lambda r: abs(r) / mp.exp(2 * r),
            (exp_range[0] / 2, exp_range[1] / 2),
            {F32: 5, F64: 11},
            fewest_terms_to_pair=6,
        ),
        Polynomial(
            "expm1",
            "expm1(r) = r + r^2 P(r)",
            lambda r: (mp.expm1(r) - r) / r**2,
            lambda r: abs(r**2 / mp.expm1(r)),
            exp_range,
            {F32: 6, F64: 11},
        ),
        Polynomial(
            "log",
            "log((1 + s) / (1 - s)) = 2 s + s^3 P(s^2)",
            lambda z: (log_ratio(z) - 2) / z,
            lambda z: z / 2,
            log_range,
            {F32: 3, F64: 7},
        ),
        Polynomial(
            "tanh",
            "tanh(x) = x + x^3 P(x^2)",
            lambda z: (mp.tanh(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
            lambda z: z,
            (mp.zero, mp.mpf("0.625") ** 2),
            {F32: 5, F64: 11},
            fewest_terms_to_pair=6,
        ),
        Polynomial(
            "erf",
            "erf(x) = x + x P(x^2)",
            lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
            lambda z: mp.one,
            (mp.zero, mp.one),
            {F32: 7, F64: 12},
        ),
        *(
            Polynomial(
                "log_erfc",
                "erf(1 + t) = 1 - exp(P(t))",
                lambda t: mp.log(mp.erfc(1 + t)),
                erfc_weight(form),
                (mp.zero, mp.mpf(end)),
                {form: terms},
            )
            for form, end, terms in [(F32, 3, 7), (F64, 5, 19)]
        ),
        Polynomial(
            "sin",
            "sin(r) = r + r^3 P(r^2)",
            lambda z: (mp.sinc(mp.sqrt(z)) - 1) / z,
            lambda z: z,
            eighth_turn,
            {F64: 6},
        ),
        Polynomial(
            "cos",
            "cos(r) = 1 - r^2 / 2 + r^4 P(r^2)",
            lambda z: (mp.cos(mp.sqrt(z)) - 1 + z / 2) / z**2,
            lambda z: z**2,
            eighth_turn,
            {F64: 6},
        ),
        Polynomial(
            "pow_log",
            "log((1 + s) / (1 - s)) = 2 s + 2 s^3 / 3 + s^5 P(s^2)",
            lambda z: (log_ratio(z) - 2 - 2 * z / 3) / z**2,
            lambda z: z**2 / 2,
            log_range,
            {F64: 8},
        ),
        Polynomial(
            "pow_exp",
            "exp(r) = 1 + r + r^2 / 2 + r^3 P(r)",
            lambda r: (mp.expm1(r) - r - r**2 / 2) / r**3,
            lambda r: abs(r**3),
            exp_range,
            {F64: 10},
        ),
        # The "short" polynomials are evaluated in double for results that are rounded to float.
        Polynomial(
            "short_sin",
            "sin(r) = r + r^3 P(r^2)",
            lambda z: (mp.sinc(mp.sqrt(z)) - 1) / z,
            lambda z: z / mp.sinc(mp.sqrt(z)),
            (mp.zero, (mp.pi / 2) ** 2 * margin),
            {F64: 4},
        ),
        Polynomial(
            "short_cot",
            "r cot(r) = 1 + r^2 P(r^2)",
            lambda z: (mp.sqrt(z) * mp.cot(mp.sqrt(z)) - 1) / z,
            lambda z: z,
            eighth_turn,
            {F64: 4},
        ),
        Polynomial(
            "short_log2",
            "log2((1 + s) / (1 - s)) = s P(s^2)",
            lambda z: log_ratio(z) / mp.ln2,
            lambda z: mp.ln2 / 2,
            log_range,
            {F64: 5},
        ),
        Polynomial(
            "short_exp2",
            "exp2(r) = 1 + r P(r)",
            lambda r: (2**r - 1) / r,
            lambda r: abs(r) / 2**r,
            (mp.mpf(-0.5), mp.mpf(0.5)),
            {F64: 6},
        ),
    ]


def inverse_and_hyperbolic_polynomials() -> list[Polynomial]:
    def odd_excess(function: Callable[[Real], Real]) -> Callable[[Real], Real]:
        return lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z

    def odd(name: str, end: Real, terms: dict[Format, int]) -> Polynomial:
        role = f"{name}(r) = r + r^3 P(r^2)"
        return Polynomial(name, role, odd_excess(getattr(mp, name)), abs, (mp.zero, end), terms)

    quarter, reduced = mp.mpf("0.25"), (mp.ln2 / 2) ** 2 * mp.mpf("1.002")
    return [
        odd("asin", quarter, {F32: 5, F64: 12}),
        odd("atan", quarter, {F32: 5, F64: 12}),
        odd("sinh", reduced, {F32: 2, F64: 5}),
        Polynomial(
            "cosh",
            "cosh(r) = 1 + r^2 P(r^2)",
            lambda z: (mp.cosh(mp.sqrt(z)) - 1) / z,
            abs,
            (mp.zero, reduced),
            {F32: 3, F64: 5},
        ),
        Polynomial(
            "sinc",
            "sin(pi r) / (pi r) = 1 + r^2 P(r^2)",
            lambda z: (mp.sincpi(mp.sqrt(z)) - 1) / z,
            abs,
            (mp.zero, quarter),
            {F32: 4, F64: 8},
            unpaired_terms=1,
        ),
    ]


def error_function_polynomials() -> Iterator[Polynomial]:
    def erfc_excess(pivot: int) -> Callable[[Real], Real]:
        def target(t: Real) -> Real:
            u = t + 0.5
            x = pivot * u / (1 - u)
            return ((1 + 2 * x) * mp.exp(x * x) * mp.erfc(x) - 1) / u

        return target

    for form, pivot, end, terms in [(F32, 2, 10.25, 10), (F64, 4, 27.5, 22)]:
        yield Polynomial(
            "erfc",
            f"(1 + 2 x) exp(x^2) erfc(x) = 1 + u P(u - 1/2) for u = x / (x + {pivot})",
            erfc_excess(pivot),
            lambda t: t + 0.5,
            (mp.mpf(-0.5), mp.mpf(end) / (end + pivot) - 0.5),
            {form: terms},
            unpaired_terms=2,
        )

    def erfinv_ratio(w: Real) -> Real:
        x = mp.sqrt(-mp.expm1(-w))
        return mp.erfinv(x) / x

    for form, last, centre, counts in [(F32, 16, 3, (11, 9)), (F64, 36.1, 4, (24, 28))]:
        role = "erfinv(x) = x P({}) for w = -log(1 - x^2)"
        yield relative(
            "erfinv", role.format("w - 2"), erfinv_ratio, (0, 6.25), 2, {form: counts[0]}
        )
        yield relative(
            "erfinv_tail",
            role.format(f"sqrt(w) - {centre}"),
            lambda root: erfinv_ratio(root**2),
            (2.5, mp.sqrt(last)),
            centre,
            {form: counts[1]},
        )


@cache
def digamma_root() -> Real:
    return mp.findroot(mp.digamma, 1.46)


def gamma_polynomials() -> list[Polynomial]:
    def asymptotic(name: str, role: str, rest: Callable[[Real], Real], terms: int) -> Polynomial:
        """For x >= 3."""
        return Polynomial(
            f"{name}_tail",
            role,
            lambda z: rest(1 / mp.sqrt(z)),
            abs,
            (mp.zero, 1 / mp.mpf(9)),
            {F64: terms},
        )

    return [
        relative(
            "lgamma",
            "lgamma(x) = (x - 1) (x - 2) P(x - 2)",
            lambda x: mp.loggamma(x) / (x - 1) / (x - 2),
            (1, 3),
            2,
            {F64: 28},
        ),
        asymptotic(
            "lgamma",
            "lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + P(1 / x^2) / x",
            lambda x: x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2),
            11,
        ),
        relative(
            "digamma",
            "digamma(x) = (x - root) P(x - 2)",
            lambda x: mp.digamma(x) / (x - digamma_root()),
            (1, 3),
            2,
            {F64: 30},
        ),
        asymptotic(
            "digamma",
            "digamma(x) = log(x) - 1 / (2 x) - P(1 / x^2) / x^2",
            lambda x: x * x * (mp.log(x) - 1 / (2 * x) - mp.digamma(x)),
            12,
        ),
        relative(
            "trigamma",
            "trigamma(x) = P(x - 3/2) / x^2",
            lambda x: x * x * mp.psi(1, x),
            (0, 3),
            1.5,
            {F64: 37},
        ),
        asymptotic(
            "trigamma",
            "trigamma(x) = 1 / x + 1 / (2 x^2) + P(1 / x^2) / x^3",
            lambda x: x**3 * (mp.psi(1, x) - 1 / x - 1 / (2 * x * x)),
            13,
        ),
    ]


def polynomials() -> list[Polynomial]:
    return [
        *elementary_polynomials(),
        *inverse_and_hyperbolic_polynomials(),
        *error_function_polynomials(),
        *gamma_polynomials(),
    ]


def erfc_weight(form: Format) -> Callable[[Real], Real]:
    """An error in log(erfc) counts in proportion to erfc, but only while that error is small."""
    return lambda t: mp.erfc(1 + t) + mp.ldexp(4, -form.precision)


def constants(form: Format) -> Iterator[tuple[str, Real]]:
    # A high part leaves room in the significand for the factor that it must multiply exactly.
    beside_exponent = form.precision - (9 if form is F32 else 12)
    beside_half = form.precision // 2
    yield "sqrt_half", mp.sqrt(0.5)
    for name, value, width in [
        ("ln2", mp.ln2, beside_exponent),
        ("log10_2", mp.log10(2), beside_exponent),
        ("log2_e", 1 / mp.ln2, beside_half),
        ("log10_e", 1 / mp.ln10, beside_half),
        ("quarter_pi", mp.pi / 4, form.precision - 2),
    ]:
        yield name, value
        yield from zip((f"{name}_high", f"{name}_low"), split(value, width), strict=True)
    if form is F64:
        yield "ln2_error", split(mp.ln2, 53)[1]
        yield from zip(("two_thirds", "two_thirds_error"), split(mp.mpf(2) / 3, 53), strict=True)
        yield "two_over_pi", 2 / mp.pi
        # 33 bits leave room for a count of quarter turns below 2^20.
        yield "half_pi_rest", split(mp.pi / 2, 33)[1]
        for index, piece in enumerate(split(mp.pi / 2, 33, 33, 33)):
            yield f"half_pi_{index}", piece
        yield "stirling_constant", (mp.log(2 * mp.pi) - 1) / 2
        yield from zip(
            ("digamma_root", "digamma_root_error"), split(digamma_root(), 53), strict=True
        )


def render_bernoulli_table() -> Iterator[str]:
    yield "/* B(2 k) / (2 k)! from k = 1, for the Euler-Maclaurin formula. */"
    yield "static const double pyops_math_bernoulli_ratios[] = {"
    for k in range(1, 11):
        yield f"    {F64.literal(mp.bernoulli(2 * k) / mp.factorial(2 * k))},"
    yield "};"


def render_polynomial(request: Polynomial, form: Format) -> Iterator[str]:
    """Horner's rule. A long one steps over pairs of terms, to halve its chain of dependencies."""
    coefficients, error = remez(request, request.terms[form])
    low, high = (f"{float(end):.4g}" for end in request.interval)
    literals = [form.literal(coefficient) for coefficient in coefficients]
    real, mul_add = form.c_type, f"pyops_math_mul_add_{form.suffix}"
    leading, literals = literals[: request.unpaired_terms], literals[request.unpaired_terms :]
    terms, step = literals, "x"
    if len(literals) >= request.fewest_terms_to_pair:
        pairs = zip_longest(literals[::2], literals[1::2])
        terms = [f"{mul_add}(x, {odd}, {even})" if odd else even for even, odd in pairs]
        step = "x * x"
    yield f"/* {request.role}, with P on [{low}, {high}]. */"
    yield f"/* Weighted error before rounding: 2^{float(mp.log(error, 2)):.1f}. */"
    name = f"pyops_math_{request.name}_polynomial_{form.suffix}"
    yield f"PYOPS_MATH_INLINE {real} {name}({real} x) {{"
    yield f"    {real} sum = {terms.pop()};"
    for term, factor in reversed([*((t, "x") for t in leading), *((t, step) for t in terms)]):
        yield f"    sum = {mul_add}(sum, {factor},"
        yield f"        {term});"
    yield "    return sum;"
    yield "}"


def render_header() -> str:
    lines = [
        "/* Written by tools/derive_coefficients.py. Change that script, not this file. */",
        "#ifndef PYOPS_MATH_COEFFICIENTS_H",
        "#define PYOPS_MATH_COEFFICIENTS_H",
        "",
        '#include "target.h"',
        "",
        "/* clang-format off */",
    ]
    for form in (F32, F64):
        for name, value in constants(form):
            declaration = f"static const {form.c_type} pyops_math_{name}_{form.suffix}"
            lines.append(f"{declaration} = {form.literal(value)};")
        lines.append("")
    lines += [*render_bernoulli_table(), ""]
    for request in polynomials():
        for form in request.terms:
            lines += [*render_polynomial(request, form), ""]
    return "\n".join([*lines, "/* clang-format on */", "", "#endif", ""])


if __name__ == "__main__":
    HEADER.write_text(render_header())
