"""A program written for PyTorch may register pyops in its place."""

from generator.miniature import run_python

PROGRAM = """
import sys, numpy as np, pyops
sys.modules["torch"] = pyops
import torch.linalg, torch.fft, torch.nn.functional as F
from torch.optim.lr_scheduler import StepLR

assert torch.linalg is sys.modules["pyops.linalg"] and F is pyops.nn.functional
assert StepLR is pyops.optim.lr_scheduler.StepLR
try:
    import torch.jit
except ModuleNotFoundError as error:
    print(error.name)
x = torch.tensor([3.0, 4.0], requires_grad=True)
torch.linalg.norm(F.relu(x.reshape([2, 1]) * np.ones(1, "float32"))).backward()
weight = torch.nn.Parameter(x.detach())
gated = pyops.fuse(lambda w, x: torch.relu(w) * x)(weight, np.float32([1, 2]))
print([round(slope, 3) for slope in x.grad.tolist()], gated.tolist())
"""


def test_pyops_in_the_place_of_pytorch():
    done = run_python("-c", PROGRAM)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == "torch.jit\n[0.6, 0.8] [3.0, 8.0]\n"
