import itertools
import json
import os
import sys
import threading
import time

import pytest

import pyops
from manual import assert_prints_what_it_says
from pyops import exp


def names(profile):
    return [event.name for event in profile.events()]


def test_operators_in_every_form_and_backward_steps():
    x, y = pyops.ones(3, requires_grad=True), pyops.ones(3)
    with pyops.profile() as p:
        loss = (exp(x) * 2).sum()
        y += 1
        pyops.sin(y.numpy())
    assert names(p) == ["exp", "mul", "sum", "add_", "sin"]
    with pyops.profile() as p:
        loss.backward()
    steps = [event.name for event in p.events() if event.category == "backward"]
    assert steps == ["SumBackward0", "MulBackward0", "ExpBackward0"]
    assert x.grad.tolist() == (2 * exp(x)).tolist()


def test_times_add_up(monkeypatch, tmp_path):
    x = pyops.ones(2, 3)
    monkeypatch.setattr(time, "perf_counter_ns", itertools.count(0, 1000).__next__)
    with pyops.profile(record_shapes=True) as p, p.span("outer"), p.span("outer"):
        x.exp().exp()
    assert p.table("total").splitlines() == [
        "operator    calls     self  self %    total  per call",
        "outer           2  5.00 us   71.4%  7.00 us   3.50 us",
        "exp [2, 3]      2  2.00 us   28.6%  2.00 us   1.00 us",
    ]
    p.export_chrome_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    spans = [(each["name"], each["ph"], each["ts"], each["dur"]) for each in events]
    assert spans == [
        ("outer", "X", 1, 7),
        ("outer", "X", 2, 5),
        ("exp", "X", 3, 1),
        ("exp", "X", 5, 1),
    ]


def test_other_threads_and_a_pack_that_is_loaded_meanwhile(tmp_path):
    (tmp_path / "native_functions.yaml").write_text(
        "- func: twice(Tensor self) -> Tensor\n  composite: return _sum(self)\n"
        "- func: _sum(Tensor self) -> Tensor\n  composite: return self + self\n"
    )
    x = pyops.ones(3)
    with pyops.profile() as p:
        thread = threading.Thread(target=pyops.load_pack(tmp_path).twice, args=[x])
        thread.start()
        thread.join()
    assert names(p) == ["twice", "add"]
    assert {event.thread for event in p.events()} == {thread.native_id}


def test_the_shapes_of_a_list():
    x, y = pyops.ones(2), pyops.ones(3)
    with pyops.profile(record_shapes=True) as p:
        pyops.cat([x, y])
    assert p.events()[0].shapes == ((2,), (3,))


def test_spans_that_end_out_of_order_or_in_another_thread(monkeypatch):
    def task(name):
        with p.span(name):
            yield

    x, first, second = pyops.ones(1), task("first"), task("second")
    monkeypatch.setattr(time, "perf_counter_ns", itertools.count().__next__)
    with pyops.profile() as p:
        next(first), next(second), x.exp(), list(first)
        (thread := threading.Thread(target=list, args=[second])).start()
        thread.join()
    found = [(each.name, each.start, each.duration, each.self_duration) for each in p.events()]
    assert found == [("first", 1, 4, 4), ("second", 2, 4, 3), ("exp", 3, 1, 1)]
    assert {event.thread for event in p.events()} == {threading.get_native_id()}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_records_nothing_and_may_have_its_own():
    x = pyops.ones(1)
    with pyops.profile() as p:
        if not (child := os.fork()):
            try:
                with pyops.profile() as own:
                    x.exp()
                os._exit((names(p), names(own)) != ([], ["exp"]))
            finally:
                os._exit(1)
        x.sin()
    assert (os.waitpid(child, 0)[1], names(p)) == (0, ["sin"])


def python_calls(function):
    calls = []
    sys.setprofile(lambda frame, event, _: calls.append(frame.f_code))
    function()
    sys.setprofile(None)
    return calls


def test_it_leaves_nothing_behind_even_after_an_exception():
    x = pyops.ones(3)
    before = python_calls(lambda: x.exp())[1:-2]
    with pytest.raises(RuntimeError, match="broadcast"), pyops.profile() as p:
        with pytest.raises(RuntimeError, match="another profile"), pyops.profile():
            pass
        x + x[:2]
    assert python_calls(lambda: x.exp())[1:-2] == before
    assert names(p)[-1] == "add"


def test_the_manual():
    assert_prints_what_it_says("docs/profiling.md")
