"""The sweep enrols every operator, and notices a wrong result. Nothing here judges a time."""

import dataclasses
import functools
import json
import operator
from contextlib import closing
from pathlib import Path

import pytest
import torch

import pyops
from generator.miniature import ROOT, run_python


@pytest.fixture(autouse=True)
def benchmarks(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)


def test_every_small_row_gives_what_pytorch_gives():
    from benchmarks.sweep import checking, enrolment, running

    rows = [row for row in enrolment.enrol() if row.size == "small"]
    compared, differing = 0, []
    for row in (row for row in rows if not checking.why_incomparable(row)):
        ours = running.observe(pyops, row)[1]
        try:
            theirs = running.observe(torch, row)[1]
        except (AttributeError, RuntimeError, TypeError):  # it lacks the operator or the gradient
            continue
        compared += 1
        differing += [str(row)] * (not checking.agree(row, ours, theirs))
    assert (differing, compared > 0.98 * len(rows)) == ([], True)


def test_only_the_peers_run_under_tcmalloc():
    from benchmarks import turns

    for name in ("numpy", "pyops"):
        with closing(turns.Contestant("benchmarks.sweep.worker", name, 1)) as contestant:
            mapped = Path(f"/proc/{contestant._process.pid}/maps").read_text()
        assert ("libtcmalloc" in mapped) == (name == "numpy")


@pytest.mark.parametrize("name", ["sin", "nn.functional.normalize"])
def test_a_wrong_result_is_noticed(name):
    from benchmarks.sweep import checking, rows, running

    row = rows.Row(name, "normal(m, n)")
    right, wrong = (
        running.Call(pyops, each, 0).observe()[1]
        for each in (row, dataclasses.replace(row, operator="tanh"))
    )
    assert (checking.agree(row, right, right), checking.agree(row, wrong, right)) == (True, False)


WRONG_SAMPLERS = {
    "scale": ("randn", "m, n", lambda right, *shape: right(*shape) * 1.25),
    "mean": ("randn", "m, n", lambda right, *shape: right(*shape) + 0.2),
    "sign": ("rand", "m, n", lambda right, *shape: -right(*shape)),
    "shape": ("randn", "m, n", lambda right, *shape: (pyops.rand(*shape) - 0.5) * 12**0.5),
    "repeated": ("randn", "m, n", lambda right, m, n: right(1, 1).repeat(m, n)),
    "infinite": ("rand", "m, n", lambda right, *shape: right(*shape) / 0),
    "unshuffled": ("randperm", "m * n", lambda right, count: pyops.arange(count)),
    "complement": ("bernoulli", "unit(m, n)", lambda right, p: right(1 - p)),
    "gradient": ("nn.functional.dropout", "normal(m, n)", lambda right, x: right(x, 0.25)),
}


@pytest.mark.parametrize("size", ["small", "inference"])
@pytest.mark.parametrize("mistake", WRONG_SAMPLERS)
def test_a_wrong_sampler_is_noticed(monkeypatch, mistake, size):
    from benchmarks.sweep import checking, rows, running

    name, arguments, sampler = WRONG_SAMPLERS[mistake]
    row = rows.Row(name, arguments, size, backward=mistake == "gradient")

    def measured(lib):
        lib.manual_seed(0)
        return running.measure(lib, row).results

    theirs = measured(torch)
    assert checking.agree(row, measured(pyops), theirs)
    right = operator.attrgetter(name)(pyops)
    monkeypatch.setattr(f"pyops.{name}", functools.partial(sampler, right))
    assert not checking.agree(row, measured(pyops), theirs)


def test_the_command(tmp_path):
    done = run_python("-m", "benchmarks.sweep", r"^exp\(.*float32", "--output", tmp_path / "rows")
    assert done.returncode == 0, done.stderr
    assert len(json.loads((tmp_path / "rows.json").read_text())["results"]) == 12
    assert "4 large calls" in done.stdout
    assert "of copy" in (tmp_path / "rows.md").read_text()
