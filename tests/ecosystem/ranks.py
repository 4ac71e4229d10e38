"""What each of two ranks runs for test_distributed.py. Its argument names the function."""

import copy
import gc
import math
import sys
import threading
import weakref
from contextlib import nullcontext

import pytest

import pyops
from pyops import distributed, nn
from pyops.distributed import ReduceOp, _collectives
from pyops.nn.parallel import DistributedDataParallel

distributed.init_process_group()
rank = distributed.get_rank()
assert distributed.get_world_size() == 2


def reduced(first, second, op=ReduceOp.SUM, dtype=None):
    tensor = pyops.tensor((first, second)[rank], dtype=dtype)
    distributed.all_reduce(tensor, op)
    return tensor.tolist()


def collectives():
    for dtype in (pyops.int8, pyops.uint64, pyops.bfloat16, pyops.float64, pyops.complex64):
        assert reduced([1, 2], [3, 4], dtype=dtype) == [4, 6]
        assert reduced(2, 3, ReduceOp.PRODUCT, dtype) == 6
    assert reduced([6e4], [6e4], ReduceOp.AVG, pyops.float16) == [6e4]
    assert reduced([True, True, False], [True, False, False]) == [True, True, False]
    assert reduced([True, True], [True, False], ReduceOp.MIN) == [True, False]
    assert reduced([200], [100], ReduceOp.MAX, pyops.uint8) == [200]
    assert reduced([], []) == []
    for op, last in ((ReduceOp.MIN, 1), (ReduceOp.MAX, 2)):
        assert str(reduced([math.nan, 0, 1], [0, math.nan, 2], op)) == f"[nan, nan, {last}.0]"

    weight = pyops.ones(2, requires_grad=True)
    distributed.broadcast(weight[:1], 0)
    loss = (logged := weight * 3).sum()
    distributed.all_reduce(logged, ReduceOp.AVG)
    loss.backward(retain_graph=True)
    assert weight.grad.tolist() == [3, 3]
    with pytest.raises(RuntimeError, match="a collective has changed this tensor"):
        logged.sum().backward()

    _collectives._LONGEST_MESSAGE = 16
    grid = pyops.arange(12.0).view(3, 4) * (rank + 1)
    distributed.all_reduce(grid.T[::2])
    assert grid[1].tolist() == [12, 5 * (rank + 1), 18, 7 * (rank + 1)]
    distributed.broadcast(grid[:, 1], 1)
    assert grid[:, 1].tolist() == [2, 10, 18]
    pieces = [pyops.zeros(1, dtype=pyops.int64), pyops.zeros(5, dtype=pyops.int64)]
    distributed.all_gather(pieces, pyops.arange(1 + 4 * rank) + 7)
    assert [piece.tolist() for piece in pieces] == [[7], [7, 8, 9, 10, 11]]

    with pytest.raises(
        RuntimeError, match=rf"rank {1 - rank} calls all_reduce\(float32 \[{2 - rank}"
    ):
        distributed.all_reduce(pyops.ones(1 + rank))
    with pytest.raises(RuntimeError, match=r"calls barrier"):
        distributed.barrier() if rank else distributed.broadcast(grid, 0)
    with pytest.raises(ValueError, match="no rank 2"):
        distributed.broadcast(grid, 2)
    with pytest.raises(RuntimeError, match="AVG is not defined for int64"):
        reduced(1, 2, ReduceOp.AVG)
    distributed.barrier()


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(5, 16), nn.Tanh(), nn.Linear(16, 3))
        self.sometimes, self.never = nn.Linear(5, 3), nn.Linear(2, 2)
        self.register_buffer("scale", pyops.rand(3))

    def forward(self, x, takes_branch):
        return (self.body(x) + self.sometimes(x) if takes_branch else self.body(x)) * self.scale


def training():
    pyops.set_default_dtype(pyops.float64)
    pyops.manual_seed(0)
    alone, x, y = Network(), pyops.randn(30, 4, 8, 5), pyops.randint(3, (30, 4, 8))
    pyops.manual_seed(rank)
    shared = copy.deepcopy(DistributedDataParallel(Network(), bucket_cap_mb=500 / (1 << 20)))
    optimizers = [pyops.optim.AdamW(each.parameters(), 0.01) for each in (alone, shared)]

    def loss_of(model, step, part):
        logits = model(x[step, part], takes_branch=part == 3 and step % 2)
        return nn.functional.cross_entropy(logits, y[step, part])

    for step in range(30):
        (want := sum(loss_of(alone, step, part) for part in range(4)) / 4).backward()
        got = pyops.zeros(())
        for part in (2 * rank, 2 * rank + 1):
            with nullcontext() if part % 2 else shared.no_sync():
                (loss := loss_of(shared, step, part) / 2).backward()
            got += loss.detach()
        distributed.all_reduce(got, ReduceOp.AVG)
        assert abs(got - want) < 1e-12
        for ours, theirs in zip(shared.parameters(), alone.parameters(), strict=True):
            assert (ours.grad is None) == (theirs.grad is None)
            if ours.grad is not None:
                pyops.testing.assert_close(ours.grad, theirs.grad, rtol=0, atol=1e-12)
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()

    gc.disable()
    inner, wrapper = shared.module, weakref.ref(shared)
    del shared
    assert wrapper() is None
    if rank:  # unwrapped, it waits for nobody
        loss_of(inner, 0, 0).backward()


def scaling(kind=nn.Linear):
    layer = kind(1, 1, bias=False)
    nn.init.ones_(layer.weight)
    return layer


class Skippable(nn.Linear):
    def forward(self, x, skips):
        return {"y": x if skips else super().forward(x)}


def unusual_models():
    # Each rank in turn reaches no parameter. The gradient of w * x is x.
    model = DistributedDataParallel(scaling(Skippable))
    for step, value in enumerate((2.0, 10.0)):
        model.zero_grad()
        x = pyops.full((1,), value, requires_grad=True)
        (y := model(x, skips=step == rank)["y"]).backward()
        assert (y.item(), x.grad.item(), model.module.weight.grad.item()) == (value, 1, value / 2)

    x = pyops.full((1,), 1.0 + 2 * rank)
    model = DistributedDataParallel(layer := scaling())
    layer(x).backward()  # before the wrapper's first call
    assert layer.weight.grad.item() == 2
    model.zero_grad()
    pyops.func.functional_call(model, {"module.weight": 3 * layer.weight}, (x,)).backward()
    assert layer.weight.grad.item() == 6
    model.zero_grad()
    seen = []
    with layer.weight.register_post_accumulate_grad_hook(lambda w: seen.append(w.grad.item())):
        model(x).backward()
    assert seen == [2]  # the mean of both ranks

    layer.register_buffer("expanded", pyops.ones(1).expand(3))
    layer.register_buffer("gaps", pyops.tensor([rank, math.nan]))
    model = DistributedDataParallel(layer)
    (model(x) * layer.gaps + model(x)).sum().backward()
    assert layer.gaps[0] == 0


def disagreements():
    def refused(first, second):
        ours, theirs = (first, second) if rank == 0 else (second, first)
        return pytest.raises(RuntimeError, match=f"{ours}.*, but rank {1 - rank} .*{theirs}")

    with refused(r"weight: float32 \[1, 2\]", r"weight: float32 \[2, 1\]"):
        DistributedDataParallel(nn.Linear(2 - rank, 1 + rank))
    with refused("with nothing", "with bias"):
        DistributedDataParallel(nn.Linear(1, 1, bias=bool(rank)))
    with refused("a.weight", "b.weight"):
        DistributedDataParallel(nn.ModuleDict({name: scaling() for name in ("ab", "ba")[rank]}))

    x, model = pyops.ones(1), DistributedDataParallel(nn.Sequential(scaling(), scaling()))
    model.module[rank].requires_grad_(False)
    with refused("1.weight", "0.weight"):
        model(x).backward()

    pair = [DistributedDataParallel(scaling()) for _ in range(2)]
    with refused(*[r"backward\(\) of DistributedDataParallel \d+"] * 2):
        (pair[rank](x) + pair[1 - rank](x)).backward()

    # A rank that cannot prepare its part has not yet committed the other.
    with pytest.raises(RuntimeError, match="under vmap"):
        pyops.vmap(lambda row: distributed.broadcast(row, 0))(pyops.ones(2, 2))
    if rank:
        with pytest.raises(MemoryError):
            distributed.all_reduce(x.expand(1 << 56))
    assert reduced(1, 2) == 3


def fail():
    raise KeyError("the cause")


def raises():
    fail() if rank else distributed.barrier()


def raises_in_a_thread():
    if rank:
        threading.Thread(target=fail).start()
    threading.Event().wait()


def exits():
    sys.exit(0) if rank else distributed.barrier()


for name in sys.argv[1:]:
    globals()[name]()
print("done")
