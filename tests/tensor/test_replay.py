"""A replayed call does what the operator's Python would have done."""

import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest

import pyops
from pyops._runtime import _extension
from pyops.nn import functional as F
from pyops.testing._arrays import Array
from pyops.testing._inputs import Inputs

ENOUGH = 4  # calls, of which the last is replayed


@contextmanager
def without_replays():
    _extension.pause_replays(True)
    try:
        yield
    finally:
        _extension.pause_replays(False)


def replayed(function, *arguments):
    for _ in range(ENOUGH - 1):
        function(*arguments)
    before = _extension.replay_count()
    result = function(*arguments)
    assert _extension.replay_count() > before
    return result


def observed(subject, sample, with_gradients):
    arguments = subject.arguments(sample)
    tensors = [each for each in arguments.values() if isinstance(each, pyops.Tensor)]
    variables = [t.requires_grad_() for t in tensors if with_gradients and t.is_floating_point()]
    try:
        results = subject.call(arguments)
        outputs = [each for each in results if getattr(each, "requires_grad", False)]
        if outputs and variables:
            seeds = list(map(pyops.ones_like, outputs))
            results += pyops.autograd.grad(outputs, variables, seeds, allow_unused=True)
    except Exception as error:
        return repr(error)
    return [
        (
            each.dtype,
            each.shape,
            each.stride(),
            type(each.grad_fn),
            [each._storage_id == given._storage_id for given in tensors],
            "empty" in str(subject) or "resize" in str(subject) or elements(each),
        )
        if isinstance(each, pyops.Tensor)
        else each
        for each in results
    ]


def elements(tensor):
    return tensor.is_meta or Array.from_tensor(tensor).values.tobytes()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("subject", pyops.testing.list_operators(pyops))
def test_other_values_of_the_same_layout(subject):
    inputs = Inputs(subject)
    cases = next(filter(None, map(inputs.cases, inputs.declared_dtypes)))
    answered = 0
    for case in cases:
        first, second = inputs.draw(case), inputs.draw(case)
        for with_gradients in (False, True):
            with without_replays():
                want = observed(subject, second, with_gradients)
            for _ in range(ENOUGH - 1):
                observed(subject, first, with_gradients)
            assert observed(subject, second, with_gradients) == want
            answered += not isinstance(want, str)
    assert answered, "every call raised"


def test_draws_go_on_along_the_stream():
    def draws():
        pyops.manual_seed(3)
        return [
            (
                pyops.randn(3).tolist(),
                pyops.randperm(5).tolist(),
                pyops.empty(2).uniform_().tolist(),
            )
            for _ in range(2 * ENOUGH)
        ]

    with without_replays():
        want = draws()
    assert draws() == want and len(set(map(str, want))) == len(want)
    replayed(pyops.randn, 3)
    batch = pyops.vmap(lambda x: x + pyops.randn(3), randomness="different")(pyops.zeros(2, 3))
    assert batch[0].tolist() != batch[1].tolist()


def test_every_call_warns():
    for _ in range(2 * ENOUGH):
        with warnings.catch_warnings(record=True, action="always") as caught:
            pyops.ones(2, dtype=pyops.complex64).float()
        assert len(caught) == 1


def test_a_check_of_the_elements_is_made_again():
    replayed(pyops.bernoulli, pyops.full((3,), 0.5))
    with pytest.raises(RuntimeError, match=r"bernoulli.*between 0 and 1"):
        pyops.bernoulli(pyops.full((3,), 1.5))
    assert replayed(pyops.equal, pyops.ones(5), pyops.ones(5))
    assert not pyops.equal(pyops.ones(5), pyops.zeros(5))


def test_an_error_is_the_operators_own():
    replayed(F.embedding, pyops.tensor([1]), pyops.ones(2, 2))
    with pytest.raises(IndexError, match=r"^embedding\(\)"):
        F.embedding(pyops.tensor([7]), pyops.ones(2, 2))


def test_the_mode_and_the_default_dtype_are_part_of_a_call():
    x = pyops.ones(2, 3, requires_grad=True)
    assert replayed(x.flatten).requires_grad
    with pyops.no_grad():
        assert not x.flatten().requires_grad
    replayed(pyops.zeros, 2)
    pyops.set_default_dtype(pyops.float64)
    try:
        assert pyops.zeros(2).dtype is pyops.float64
    finally:
        pyops.set_default_dtype(pyops.float32)


def test_equal_numbers_of_other_types_are_other_calls():
    replayed(pyops.full, (1,), 0)
    replayed(pyops.full, (1,), 0.0)
    assert pyops.full((1,), False).dtype is pyops.bool
    assert np.signbit(pyops.full((1,), -0.0).item())


def test_a_view_follows_a_write_to_its_base():
    leaf = pyops.ones(2, 3, requires_grad=True)
    base = leaf.clone()
    view = replayed(base.t)
    replayed(view.flip, 0)
    base.mul_(5)
    view.flip(0).sum().backward()
    assert leaf.grad.tolist() == [[5.0] * 3] * 2


def test_a_write_is_refused_where_it_would_have_been():
    replayed(pyops.ones(3).fill_, 2.0)
    with pytest.raises(RuntimeError, match="leaf"):
        pyops.ones(3, requires_grad=True).fill_(2.0)
    fixed = np.ones(3, np.float32)
    fixed.flags.writeable = False
    with pytest.raises(RuntimeError, match="read-only"):
        pyops.from_numpy(fixed).fill_(2.0)


def test_a_subclass_keeps_its_own_methods():
    class Counting(pyops.Tensor):
        calls = 0

        def transpose(self, *dims):
            Counting.calls += 1
            return super().transpose(*dims)

    for _ in range(2 * ENOUGH):
        pyops.swapaxes(Counting(2, 2), 0, 1)
    assert Counting.calls == 2 * ENOUGH


def test_no_intermediate_outlives_its_use():
    x = pyops.ones(64, 64)
    before = pyops.memory_allocated()
    replayed(pyops.cov, x)
    assert pyops.memory_allocated() == before


def test_threads_that_tape_replay_and_forget():
    shared = pyops.arange(2048.0).view(32, 64)

    def work(shift):
        for turn in range(300):
            assert shared.roll(shift + turn % 3, 1)[0, 0].item() == 64 - shift - turn % 3
            if turn % 50 == shift:
                pyops.empty_cache()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(1, 9)))


def test_a_call_that_fails_draws_once():
    def state_after_failing():
        pyops.manual_seed(0)
        for _ in range(ENOUGH):
            pyops.multinomial(pyops.ones(3), 2)
        with pytest.raises(RuntimeError, match=r"^multinomial\(\)"):
            pyops.multinomial(-pyops.ones(3), 2)
        return pyops.get_rng_state().tolist()

    with without_replays():
        expected = state_after_failing()
    assert state_after_failing() == expected


@pytest.mark.parametrize("event", ["call", "return"])
def test_what_interrupts_a_call_is_not_repeated_with_it(event):
    """A profiling hook enters the call as a signal's handler or a finaliser would, but on cue."""
    x = pyops.zeros(2, 3)

    def interrupt(frame, happening, _):
        if happening == event and frame.f_code.co_name == "_run_flip":
            pyops.rand(1)
            x.add_(1)

    _extension.forget_tapes()
    sys.setprofile(interrupt)
    try:
        for _ in range(ENOUGH):
            x.flip(0)
    finally:
        sys.setprofile(None)
    before = x.tolist(), pyops.get_rng_state().tolist()
    assert before[0][0][0] > 0
    x.flip(0)
    assert (x.tolist(), pyops.get_rng_state().tolist()) == before
