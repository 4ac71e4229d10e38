from pathlib import Path

import catalogue_ops
import pytest

import pyops

OPERATORS = pyops.testing.list_operators(catalogue_ops, source=Path(__file__).parents[1])


@pytest.mark.parametrize("operator", OPERATORS)
def test_the_generated_checks(operator):
    pyops.testing.check_operator(operator)
