"""The benchmark of `make gpu-check` computes what it says."""

import pytest

import pyops
from benchmarks import gpu, gpu_worker


@pytest.mark.parametrize("name", gpu_worker.WORKS)
def test_results_are_checked(name):
    work = gpu_worker.WORKS[name]
    work = work._replace(shapes=tuple(tuple(min(n, 8) for n in shape) for shape in work.shapes))
    results = gpu_worker.prepared(pyops, work)()
    assert gpu_worker.agrees(results, work, pyops, "cpu")
    wrong = (*results[:2], -results[2]) if work.backward else -results
    assert not gpu_worker.agrees(wrong, work, pyops, "cpu")


def test_the_share_is_of_the_faster_copy_and_the_speed_up_over_the_faster_peer():
    times = {
        "copy": {"pyops": [4e-4], "PyTorch eager": [2e-4]},
        "a + b": {"pyops": [4e-4], "PyTorch eager": [9e-4], "torch.compile": [8e-4]},
    }
    assert gpu.line(times, "a + b")[4:] == ["2.00x", "2013", "75%"]
