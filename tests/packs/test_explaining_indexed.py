"""`pyops explain` on indexed operators, and what `fuse` says of one."""

import re

import pytest

import pyops
from generator.miniature import load, write_pack
from pyops.codegen._build.sources import BUILTIN
from pyops.codegen._explain import explain, explain_cuda
from pyops.codegen._front.packs import read_callees, read_pack

OPERATORS = """
- func: soft_match(Tensor x, Tensor y) -> Tensor
  shapes: x[I, D], y[J, D] -> result[I]
  indexed: |
    score[i, j] = sum(x[i, d] * y[j, d] for d in D)
    result[i] = logsumexp(score[i, j] for j in J)
- func: binned(Tensor self, Tensor group, int groups) -> Tensor
  dtypes: int32, float32, float64
  arg_dtypes:
    group: integral
  shapes: self[E, F], group[E] -> result[groups, F]
  indexed: result[group[e], f] += self[e, f]
"""


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    write_pack(folder := tmp_path_factory.mktemp("explained"), OPERATORS)
    return read_pack(folder, read_callees(BUILTIN))


def explained(pack, name, target=None, dtype=None):
    return explain(pack, pack.named(name)[0], target, dtype)


def test_products_blocks_and_what_is_saved(pack):
    forward, backward = explained(pack, "soft_match").split("the backward schedule, for float32")
    assert "in blocks along batch, I" in forward
    assert re.search(r"a matrix product over D, to t\d, from x, y", forward)
    assert re.search(r"held one block at a time: .*t\d\[(I, J|J, I)\]", forward)
    assert "saved for the gradient: saved0[I]" in forward
    assert (
        re.search(r"a matrix product over I, to \w+, from .*x", backward)
        and "to grad_x" in backward
    )
    assert "_axis" not in forward + backward and "static int" not in backward


def test_checks_scatters_and_vectors(pack):
    text = explained(pack, "binned", dtype="int32")
    assert "a check of subscripts, from group" in text
    assert re.search(r"a scatter, to result.*\n +loops over batch, E, F; vectors along F", text)
    assert "for int32" in text and "backward schedule" not in text


def test_each_target(pack):
    one, every = (explained(pack, "binned", "c", dtype) for dtype in (None, "all"))
    assert one.count("const pyops_pipeline pyops_pipeline_") >= 2 and "_f64" not in one
    assert "static int stage0" in one and "_f64" in every
    assert "PipelineNode" in explained(pack, "binned", "python")
    assert "_backward_f32_stage0" in explain_cuda(pack, pack.named("binned"), None)


def test_fuse_lists_one_by_name(tmp_path):
    entry = OPERATORS[OPERATORS.index("- func: binned") :].replace(
        "int32, float32, float64", "float32"
    )
    binned = load(tmp_path, entry).binned
    fused = pyops.fuse(lambda x, group: binned(x * 2, group, 2))
    x, group = pyops.ones(3, 2), pyops.tensor([0, 1, 1])
    assert fused(x, group).equal(binned(x * 2, group, 2))
    assert "kernel   binned at" in fused.explain(x, group)
