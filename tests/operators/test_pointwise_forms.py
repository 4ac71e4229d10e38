"""Aliases, Python operators, methods, in-place and out= forms agree with the function."""

import operator

import numpy as np
import pytest

import pyops
from operators import catalogue
from operators.arrays import (
    LAYOUTS,
    as_tuple,
    assert_identical,
    name_of,
    to_array,
    to_tensor,
)
from operators.pointwise_case import Operand
from operators.pointwise_table import CASES

SHAPE = (3, 21)

# The operator, its augmented assignment, and the function that both must equal.
BINARY_OPERATORS = [
    (operator.add, operator.iadd, "add"),
    (operator.sub, operator.isub, "sub"),
    (operator.mul, operator.imul, "mul"),
    (operator.truediv, operator.itruediv, "div"),
    (operator.floordiv, operator.ifloordiv, "floor_divide"),
    (operator.mod, operator.imod, "remainder"),
    (operator.pow, operator.ipow, "pow"),
    (operator.and_, operator.iand, "bitwise_and"),
    (operator.or_, operator.ior, "bitwise_or"),
    (operator.xor, operator.ixor, "bitwise_xor"),
    (operator.lshift, operator.ilshift, "bitwise_left_shift"),
    (operator.rshift, operator.irshift, "bitwise_right_shift"),
    (divmod, None, "divmod"),
    *((getattr(operator, name), None, name) for name in ("eq", "ne", "gt", "ge", "lt", "le")),
]
UNARY_OPERATORS = [
    (operator.neg, "neg"),
    (operator.pos, "positive"),
    (abs, "abs"),
    (operator.invert, "bitwise_not"),
]


def spellings(case, variant):
    """Each name under which the operator of `case` has `variant`, with its entry."""
    return {
        name: entry
        for entry in catalogue.overloads(case.name)
        for name in (entry.schema.name, *entry.aliases)
        if variant in entry.variants
    }


def cases_with(variant):
    cases = [case for case in CASES if spellings(case, variant)]
    if variant in ("method", "inplace"):
        cases = [case for case in cases if isinstance(case.arguments[0], Operand)]
    elif variant == "out":
        # PyTorch gives where no out= form for Python numbers.
        cases = [case for case in cases if case.name != "where" or len(case.operands) == 3]
    return pytest.mark.parametrize("case", cases, ids=str)


def calls(case, variant):
    """Yields a spelling, its entry, the dtype, fresh arguments, and the function's answer."""
    rng = np.random.default_rng(0)
    for dtype in case.dtypes:
        for name, entry in spellings(case, variant).items():
            tensors = case.tensors(case.sample(rng, SHAPE, dtype), dtype)
            yield name, entry, dtype, case.positional(tensors), case(*tensors)


@cases_with("function")
def test_aliases_and_keywords(case):
    for name, entry, dtype, arguments, want in calls(case, "function"):
        function = catalogue.function(f"{entry.module}.{name}".lstrip("."))
        assert_identical(function(*arguments, **case.keywords), want, f"{name} in {dtype}")
        if len(arguments) == 1 and entry.self_position == 0:
            got = function(input=arguments[0], **case.keywords)
            assert_identical(got, want, f"{name}(input=) in {dtype}")


@cases_with("method")
def test_method(case):
    for name, entry, dtype, arguments, want in calls(case, "method"):
        got = getattr(arguments.pop(entry.self_position or 0), name)
        # `real` and `imag` are attributes.
        got = got(*arguments, **case.keywords) if callable(got) else got
        assert_identical(got, want, f"Tensor.{name} in {dtype}")


@cases_with("inplace")
def test_in_place(case):
    for name, entry, dtype, arguments, want in calls(case, "inplace"):
        start = arguments.pop(entry.self_position or 0)
        owner = "Tensor" if "method" in entry.variants else entry.module
        form = catalogue.function(f"{owner}.{name}_".lstrip("."))
        if not pyops.can_cast(want.dtype, start.dtype):
            with pytest.raises(RuntimeError, match="result cannot be stored in"):
                form(start, *arguments, **case.keywords)
            continue
        for layout in ("contiguous", "stepped"):
            target = LAYOUTS[layout](to_array(start), name_of(start.dtype))
            assert form(target, *arguments, **case.keywords) is target
            assert_identical(target, want.to(target.dtype), f"{name}_ in {layout} {dtype}")


@cases_with("out")
def test_out(case):
    for name, entry, dtype, arguments, want in calls(case, "out"):
        function = catalogue.function(f"{entry.module}.{name}".lstrip("."))
        for layout in ("contiguous", "transposed", "reversed", "to resize"):
            outs = [
                LAYOUTS[layout](np.ones(SHAPE), name_of(result.dtype))
                if layout in LAYOUTS
                else pyops.empty(0, dtype=result.dtype)
                for result in as_tuple(want)
            ]
            out = tuple(outs) if len(outs) > 1 else outs[0]
            got = function(*arguments, **case.keywords, out=out)
            assert all(a is b for a, b in zip(as_tuple(got), outs, strict=True))
            assert_identical(outs, want, f"{name}(out={layout}) in {dtype}")


def small_operands(name):
    rng = np.random.default_rng(1)
    for dtype in ("int32", "uint8", "float16", "float32"):
        if dtype in catalogue.accepted_dtypes(name):
            yield [to_tensor(rng.integers(1, 5, SHAPE), dtype) for _ in range(2)]


@pytest.mark.parametrize(("apply", "augmented", "name"), BINARY_OPERATORS)
def test_binary_operator(apply, augmented, name):
    function = catalogue.function(name)
    for a, b in small_operands(name):
        three = pyops.full_like(a, 3)
        assert_identical(apply(a, b), function(a, b))
        assert_identical(apply(a, 3), function(a, three))
        assert_identical(apply(3, b), function(three, b))
        if augmented and (want := function(a, b)).dtype == a.dtype:
            assert augmented(a, b) is a
            assert_identical(a, want)


@pytest.mark.parametrize(("apply", "name"), UNARY_OPERATORS)
def test_unary_operator(apply, name):
    for a, b in small_operands(name):
        assert_identical(apply(a - b), catalogue.function(name)(a - b))
