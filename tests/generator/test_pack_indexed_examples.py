"""Indexed operators pass every check of `pyops test` with no hint from their author."""

import re
import warnings

import pytest

import pyops
from generator.indexed_examples import EXAMPLES, RECURRENCES, WHILE_AND_RAND
from generator.miniature import load
from pyops.codegen._emit.reference import reference_text

SOURCE = EXAMPLES + RECURRENCES + WHILE_AND_RAND
CHECKS = (
    "sizes",
    "layouts",
    "threads",
    "formula",
    "gradient",
    "second order",
    "forward mode",
    "vmap",
    "meta",
)


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    return load(tmp_path_factory.mktemp("indexed_examples"), SOURCE)


@pytest.mark.parametrize("name", re.findall(r"func: (\w+)", SOURCE))
def test_example(ops, name):
    with warnings.catch_warnings(action="error"):
        report = pyops.testing.check_operator(getattr(ops, name))
    assert set(CHECKS) <= set(re.findall(r"^  (\w+(?: \w+)?) +ok", report, re.M)), report


def test_the_docstring_and_the_reference_show_the_shapes(ops):
    shapes = "Shapes: `input[E, F], start[S + 1] -> result[S, F]`."
    assert shapes in ops.segment_sum.__doc__
    assert shapes in reference_text(pyops.testing.list_operators(ops)[0].pack)
