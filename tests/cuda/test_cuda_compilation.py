"""NVRTC compiles every generated kernel. cuda_on_host has it compile the hand-written ones."""

import os
import subprocess
import sys

import pytest

import pyops
from cuda_on_host import TARGETS, compile_with_nvrtc
from pyops.codegen._build.sources import BUILTIN
from pyops.codegen._cuda import text
from pyops.codegen._cuda.layout import Access, Layout
from pyops.codegen._dtypes import ALL, BY_NAME, FLOAT32
from pyops.codegen._emit import cuda_programs
from pyops.codegen._front.model import Indexed, Pointwise, Reduction, Rowwise
from pyops.codegen._front.packs import read_callees
from pyops.codegen._plan.planner import plan_operator
from pyops.cuda import _compiler
from pyops.cuda._compiler import target_for  # the real one, which the simulation then replaces

PACK = read_callees(BUILTIN)
GENERATED = [
    op for op in PACK.operators if isinstance(op.body, Pointwise | Reduction | Rowwise | Indexed)
]


def compile_all(kernels):
    source = text.prelude() + "".join(kernels)
    for target in TARGETS:
        image = compile_with_nvrtc(source, target)
        assert image.startswith(b"\x7fELF") and b"op_" in image


@pytest.mark.parametrize("operator", GENERATED, ids=lambda operator: operator.key)
@pytest.mark.compiles_only
def test_every_kernel_in_every_dtype(operator):
    plan = plan_operator(PACK, operator)
    kernels = [kernel for each in (*plan.helpers, plan) for kernel in each.kernels]
    compile_all(cuda_programs.usual_kernel(k, dtype) for k in kernels for dtype in k.programs)


@pytest.mark.compiles_only
def test_every_cast():
    pairs = [((to, Access.ALONG), (source, Access.ALONG)) for to in ALL for source in ALL]
    layouts = [Layout(pair, width=16 // max(pair[0][0].size, pair[1][0].size)) for pair in pairs]
    compile_all(text.generated_kernel(f"op_{k}", each, text.COPY) for k, each in enumerate(layouts))


def first_kernel(name):
    return plan_operator(PACK, PACK.named(name)[0]).kernels[0]


@pytest.mark.parametrize("name", ["exp", "sum", "softmax", "cumsum"])
@pytest.mark.compiles_only
def test_other_layouts(name):
    tensors = ((BY_NAME["bfloat16"], Access.ALONG), (FLOAT32, Access.ALONG))
    layouts = [
        Layout(tensors, is_wide=True, rank=3, outer_rank=2, group=8, chunks=2),
        Layout(tensors, width=4, rank=2, group=1024),
        Layout(tensors, rank=40, outer_rank=20),
    ]
    program = cuda_programs.program_text(first_kernel(name), FLOAT32)
    compile_all(text.generated_kernel(f"op_{k}", each, program) for k, each in enumerate(layouts))


@pytest.mark.parametrize("name", ["lerp", "softmax"])
@pytest.mark.compiles_only
def test_vectors_are_single_instructions_and_nothing_spills(name):
    source = text.prelude() + cuda_programs.usual_kernel(first_kernel(name), FLOAT32)
    ptx = compile_with_nvrtc(source, "compute_90").decode()
    accesses = [
        line.split()[0] for line in ptx.splitlines() if "global.v" in line or ".local" in line
    ]
    assert {"ld.global.v4", "st.global.v4"} == {each.rpartition(".")[0] for each in accesses}


@pytest.mark.parametrize("name", ["lerp", "softmax", "_arange"])
@pytest.mark.compiles_only
def test_explain_prints_a_complete_source(name):
    command = [sys.executable, "-m", "pyops", "explain", name, "--target", "cuda"]
    source = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "#include" not in source and f"_{name.lstrip('_')}" in source
    assert compile_with_nvrtc(source, "sm_90").startswith(b"\x7fELF")


@pytest.mark.parametrize(("version", "has_a_cache"), [((12, 8), False), ((13, 0), True)])
def test_an_nvrtc_gets_only_the_options_that_it_knows(monkeypatch, version, has_a_cache):
    monkeypatch.setattr(_compiler, "version", lambda: version)
    assert ("--no-cache" in _compiler._options()) == has_a_cache


def test_the_target_for_a_card():
    assert [target_for((7, 5)), target_for((9, 0))] == ["sm_75", "sm_90"]
    future = target_for((99, 0))
    assert b".target sm_" in compile_with_nvrtc("__global__ void op() {}", future)
    with pytest.raises(RuntimeError, match="the GPU is sm_35"):
        target_for((3, 5))


def test_the_cache_on_disk(monkeypatch, tmp_path):
    compiled = []
    monkeypatch.setenv("PYOPS_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(_compiler, "compile_source", lambda *a: compiled.append(a) or b"image")
    assert [_compiler.image_of("a", "sm_90") for _ in range(2)] == [b"image"] * 2
    assert len(compiled) == 1
    (stored,) = (tmp_path / "cuda").iterdir()
    stored.write_bytes(stored.read_bytes()[:-1])
    for kernel, target in (("a", "sm_90"), ("a", "sm_80"), ("b", "sm_90")):
        assert _compiler.image_of(kernel, target) == b"image"
    assert len(compiled) == 4
    monkeypatch.setenv("PYOPS_CACHE_DIR", str(stored))  # which is no folder
    assert _compiler.image_of("a", "sm_90") == b"image"


def test_an_interrupted_compilation_is_tried_again(monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    x = pyops.ones(3, 5, 2, dtype=pyops.int8, device="cuda").permute(2, 0, 1)[:, ::2, ::2]
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(_compiler, "load", interrupt)
        x.neg_()
    assert x.neg_().sum().item() == -12


def test_the_command_line_checks_a_device(simulation):
    launcher = ["-m", "cuda_on_host"] * bool(simulation) or ["-m"]
    command = [sys.executable, *launcher, "pyops", "test", "--device", "cuda", "--dtype", "float32"]
    path = {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(
        [*command, "exp", "_cholesky"], capture_output=True, text=True, env=os.environ | path
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "second derivatives in" in done.stdout and "a kernel that is missing" in done.stdout
