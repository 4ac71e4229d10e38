"""Turning recording off and on."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import pyops


def records():
    recorded = (pyops.ones(1, requires_grad=True) * 2).requires_grad
    assert pyops.is_grad_enabled() == recorded
    return recorded


def test_contexts_nest():
    with pyops.no_grad():
        assert not records()
        with pyops.enable_grad():
            assert records()
        with pyops.no_grad():
            assert not records()
        assert not records()
    assert records()


def test_mode_is_restored_after_an_exception():
    with pytest.raises(KeyError), pyops.no_grad():
        raise KeyError
    assert records()


def test_decorators():
    @pyops.no_grad()
    def descend(depth):
        return records() or (depth > 0 and descend(depth - 1))

    assert not descend(2)
    assert records()
    with pyops.no_grad():
        assert pyops.enable_grad()(records)()


def test_set_grad_enabled_as_context_and_as_call():
    with pyops.set_grad_enabled(False):
        assert not records()
    assert records()
    pyops.set_grad_enabled(False)
    try:
        assert not records()
    finally:
        pyops.set_grad_enabled(True)


def test_mode_belongs_to_its_thread():
    with pyops.no_grad(), ThreadPoolExecutor(1) as pool:
        assert pool.submit(records).result()
        assert not records()


def test_factories_obey_their_argument_in_any_mode():
    with pyops.no_grad():
        assert pyops.zeros(1, requires_grad=True).requires_grad


def test_backward_works_inside_no_grad_and_keeps_the_mode():
    x = pyops.tensor(3.0, requires_grad=True)
    y = x * x
    with pyops.no_grad():
        (grad,) = pyops.autograd.grad(y, x, create_graph=True)
        assert not records()
    assert (grad.item(), grad.requires_grad) == (6, True)


def test_a_failed_backward_keeps_the_mode():
    y = pyops.tensor(3.0, requires_grad=True).exp()
    y.backward()
    with pytest.raises(RuntimeError):
        y.backward()
    assert records()


def test_a_decorated_generator_has_the_mode_only_while_it_runs():
    @pyops.no_grad
    def modes():
        try:
            yield records()
        except KeyError:
            yield records()

    generator = modes()
    assert (next(generator), records(), generator.throw(KeyError), records()) == (
        False,
        True,
        False,
        True,
    )
