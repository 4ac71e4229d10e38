"""No operator slips past the tables that the other tests in this folder run."""

import pytest

import pyops
from operators import catalogue, pointwise_table, reduction_table, shape_table

CORE_OPERATORS = """
    add sub subtract rsub mul multiply div divide true_divide floor_divide remainder fmod divmod
    neg negative positive abs absolute sign sgn reciprocal square sqrt rsqrt pow exp exp2 expm1 log
    log2 log10 log1p sin cos tan tanh sigmoid erf relu floor ceil trunc round frac lerp frexp ldexp
    where clamp clip maximum minimum addcmul addcdiv conj conj_physical real imag complex
    eq ne not_equal gt greater ge greater_equal lt less le less_equal isnan isinf isfinite
    logical_and logical_or logical_xor logical_not bitwise_and bitwise_or bitwise_xor bitwise_not
    bitwise_left_shift bitwise_right_shift
    sum mean amax amin argmax argmin any all
    view reshape flatten transpose swapaxes swapdims t permute expand broadcast_to squeeze unsqueeze
    select slice as_strided select_scatter slice_scatter contiguous clone detach to
    copy_ fill_ zero_ tensor as_tensor from_numpy empty zeros ones full arange empty_like zeros_like
    ones_like full_like rand randn manual_seed matmul mm
"""

ALIASES = {
    "subtract": "sub",
    "multiply": "mul",
    "divide": "div",
    "negative": "neg",
    "absolute": "abs",
    "clip": "clamp",
    "not_equal": "ne",
    "greater": "gt",
    "greater_equal": "ge",
    "less": "lt",
    "less_equal": "le",
}

# Operators whose references are written out in a test file, in place of a table.
TESTED_ONE_BY_ONE = {
    *("copy_", "fill_", "zero_"),  # test_writes_and_casts
    *("bool", "byte", "char", "short", "int", "long", "half", "bfloat16"),  # test_tensor_surface
    *("float", "double", "cfloat", "cdouble", "type_as", "cpu"),
    *("cumsum", "cumprod", "logcumsumexp", "prod"),  # test_scans
    *("softmax", "log_softmax", "logsumexp"),  # test_softmax
    *(f"nn.functional.dropout{kind}" for kind in ("", "1d", "2d", "3d")),  # functional/
    *("nn.functional.gumbel_softmax", "nn.functional.ctc_loss"),
    *("matmul", "mm"),  # test_matrix_products
    *("rand_like", "randn_like", "randint", "randint_like", "randperm", "normal"),  # test_random
    *("bernoulli", "multinomial", "uniform_", "normal_", "exponential_", "bernoulli_", "random_"),
    *("tensor", "as_tensor", "from_numpy", "arange", "rand", "randn", "manual_seed"),
    *("empty", "zeros", "ones", "full", "empty_like", "zeros_like", "ones_like", "full_like"),
}

TABLES = (pointwise_table.REFERENCED, reduction_table.CASES, shape_table.CASES)
REFERENCED = {case.name for table in TABLES for case in table} | TESTED_ONE_BY_ONE
# `pyops test` runs these references, in toolkit/test_builtin_library.py.
REFERENCED |= {entry.name for entry in catalogue.ENTRIES if entry.has_reference}


def test_every_core_operator_exists_and_has_a_reference():
    names = CORE_OPERATORS.split()
    assert [name for name in names if ALIASES.get(name, name) not in REFERENCED] == []
    assert [name for name in names if not hasattr(pyops, name) | hasattr(pyops.Tensor, name)] == []


@pytest.mark.parametrize(("alias", "name"), ALIASES.items())
def test_alias_is_declared_on_its_operator(alias, name):
    assert any(alias in entry.aliases for entry in catalogue.overloads(name))


def test_only_pointwise_operators_may_lack_a_reference():
    others = {entry.name for entry in catalogue.ENTRIES if entry.kind != "pointwise"}
    assert others - REFERENCED == set()


def test_every_pointwise_case_runs_in_some_dtype():
    assert [str(case) for case in pointwise_table.CASES if not case.dtypes] == []
