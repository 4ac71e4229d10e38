"""Loops that end early, and random numbers in formulas, against the CPU."""

import pytest
from cpu_twins import check, normal, on_gpu, with_gradients

import pyops
from generator.looping_operators import Operators
from generator.miniature import load
from generator.test_pack_long_formulas import ENTRIES, entry
from generator.test_pack_nested_loops import entry as nested_entry


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    return Operators(tmp_path_factory)


CALLS = {
    "halvings": lambda: [normal(70).exp()],
    "skipping_power": lambda: [normal(9), pyops.arange(-1, 8)],
    "project": lambda: [normal(5, 3), normal(3).exp(), 0],
    "blend": lambda: [normal(3, 6).sigmoid(), normal(6, 2)],
}


@pytest.mark.parametrize("name", CALLS)
def test_loops_that_end_early(ops, name):
    check(with_gradients(getattr(ops, name)), *CALLS[name](), tolerance=1e-10)


@pytest.mark.parametrize("name", ["insertion_sort", "error_diffusion", "triangle"])
def test_loops_that_change_an_array_in_place(tmp_path, name):
    operator = getattr(load(tmp_path, nested_entry(name)), name)
    check(with_gradients(operator), normal(3, 5), normal(5), pyops.tensor(2), tolerance=1e-10)


@pytest.mark.parametrize("name", ["sines", "shares", "total"])
def test_long_formulas_call_their_maths(tmp_path, name):
    (declared,) = (entry(*each) for each in ENTRIES.items() if each[0].startswith(name))
    operator = getattr(load(tmp_path, declared), name)
    check(with_gradients(operator), normal(3, 5), normal(3, 5).sigmoid(), tolerance=1e-10)


def test_a_while_that_does_not_end(ops):
    with pytest.raises(RuntimeError, match="has not ended after 12 steps"):
        ops.halvings(*on_gpu([normal(3).abs() / 0])).rest.cpu()
    pyops.cuda.synchronize()


@pytest.mark.parametrize("name", ["waiting_time", "jittered"])
def test_random_numbers_are_those_of_the_cpu(ops, name):
    def seeded(x):
        pyops.manual_seed(3)
        operator = getattr(ops, name)
        return operator(x) if name == "waiting_time" else with_gradients(operator)(x)

    check(seeded, normal(7, 5).sigmoid().T, tolerance=1e-12)
