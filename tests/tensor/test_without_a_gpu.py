"""Without a GPU, or without the `cuda` extra, asking for one gets a clear answer."""

import pytest

from generator.miniature import run_python
from manual import assert_prints_what_it_says

PROGRAM = """
import io, sys
if sys.argv[1] == "no extra":
    sys.modules["cuda"] = None
import pyops
from pyops._saving import structure

print(pyops.cuda.is_available(), pyops.cuda.device_count(), pyops.device("cuda:1"))
record = {"tensors": [{"name": "x", "device": "cuda:0"}], "tree": {"tensor": 0}}
for call in (
    lambda: pyops.ones(1, device="cuda"),
    pyops.ones(1).cuda,
    pyops.nn.Linear(1, 1).cuda,
    pyops.cuda.synchronize,
    lambda: structure.put_together(record, {"x": pyops.ones(1)}, None),
):
    try:
        call()
    except Exception as error:
        print(error)
"""


@pytest.mark.parametrize("lack", ["no extra", "no card"])
def test_the_cause_is_named(lack):
    done = run_python("-c", PROGRAM, lack, CUDA_VISIBLE_DEVICES="")
    facts, *errors = done.stdout.splitlines()
    assert (done.returncode, facts, len(errors), done.stderr) == (0, "False 0 cuda:1", 5, "")
    assert all("CUDA is not available" in error for error in errors)
    assert lack == "no card" or all("`cuda` extra" in error for error in errors)
    assert "map_location='cpu'" in errors[-1]


def test_the_manual():
    assert_prints_what_it_says("docs/devices.md")
