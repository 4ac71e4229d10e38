"""A short seeded run of each fuzzer, and proof that it would notice a failure."""

import ctypes
import itertools

import pytest

import pyops
from fuzzing import calls, parsers, subscripts, supervision


@pytest.mark.parametrize("operator", pyops.testing.list_operators(pyops))
def test_operator(operator):
    assert calls.fuzz(operator, 0, range(40)) == (40, [])


@pytest.mark.parametrize("name", subscripts.NAMES)
def test_indexed_formula(name):
    assert subscripts.fuzz(name, 0, range(40)) == (80, [])


@pytest.mark.parametrize("parser", parsers.PARSERS)
def test_parser(parser):
    assert parsers.fuzz(parser, 0, range(300)) == (300, [])


def test_crashes_and_hangs_are_noticed(monkeypatch):
    monkeypatch.setattr(supervision, "DEADLINE", 1)

    def trial(number, note):
        note("this")
        if number == 1:
            ctypes.CDLL(None).abort()
        if number == 3:
            any(itertools.repeat(False))

    found = supervision.supervised(trial, range(5))
    assert found == (5, ["trial 1: Aborted: this", "trial 3: hung: this"])
