"""The CUDA program of a kernel in one dtype. It holds only the formulas. The loops are in
csrc/include/pyops/cuda, and a `layout` is put before it when it is first launched."""

from __future__ import annotations

from .._cuda.layout import Access, Layout, StageProgram
from .._cuda.text import generated_kernel
from .._dtypes import BOOL, DType
from .._ir.graph import Node, walk
from .._ir.properties import too_many_to_inline
from .._ir.reductions import COUNT, INDEX, Reducer
from .._plan.plans import Kernel, NativeCall
from .._schedule.elementwise import Elementwise, Loop
from .._schedule.folding import Folding
from .._schedule.pipeline.model import Pipeline
from .._schedule.rows import Rows
from . import c_pointwise
from .c_expressions import Block, value_type
from .c_maths import with_calls
from .c_reduction import function_body
from .c_signature import Signature, scalar_slots, signature_of
from .cuda_rowwise import RowProgram
from .cuda_stages import stage_programs, usual_stages
from .cuda_steps import state_reads, steps_struct
from .rendering import indented, render

# By the name of the dtype that the kernel computes in.
Programs = dict[str, str | list[StageProgram]]


class _Lanes(c_pointwise.Writer):
    """Its loop runs over the few elements of one thread."""

    def __init__(self, signature: Signature) -> None:
        super().__init__(signature)
        self._inputs = signature.scalars | {o.name: f"{o.pointer}[i]" for o in signature.operands}

    def _loop(self, loop: Loop, faults: dict[str, Node], before: Block) -> list[str]:
        block = Block(self._inputs, before)
        values = block.values(loop.outputs)
        block.report(faults, "if (i < share.live) faults")
        stores = (f"out{k}[i] = {value};" for k, value in enumerate(values))
        body = indented([*block.lines, *stores])
        if too_many_to_inline(walk(loop.outputs)):
            return ["#pragma unroll 1", "for (int i = 0; i < kind::width; i++) {", *body, "}"]
        return ["PYOPS_EACH_LANE(i, kind::width) {", *body, "}"]


def _pointwise(signature: Signature, schedule: Elementwise, scalar_count: int) -> str:
    return render(
        "pointwise.cu",
        scalar_count=scalar_count,
        inputs=[(o, value_type(o.dtype)) for o in signature.operands],
        outputs=[value_type(node.dtype) for node in schedule.outputs],
        first_output=len(signature.operand_dtypes),
        body="\n".join(indented(_Lanes(signature).statements(schedule.loops))),
    )


def _reduction(signature: Signature, reducer: Reducer, scalar_count: int) -> str:
    elements = {
        o.name: f"task.load<{o.index}, {value_type(o.dtype)}>(index)" for o in signature.operands
    }
    first = len(signature.operand_dtypes)
    storing = " ".join(
        f"task.store<{first + k}, {value_type(node.dtype)}>({{{k}}});"
        for k, node in enumerate(reducer.outputs)
    )
    totals = state_reads(len(reducer.map)) | {COUNT.detail: "count"}
    elements[INDEX.detail] = "index"
    return render(
        "reduction.cu",
        scalar_count=scalar_count,
        steps=steps_struct(
            "folding", signature, reducer.identity, reducer.combine, commutative=reducer.commutative
        ),
        map=function_body(reducer.map, elements, signature, "return {{{all}}};"),
        finish=function_body(reducer.outputs, totals, signature, storing),
    )


def program_text(kernel: Kernel, common: DType) -> str:
    program, scalar_count = kernel.programs[common], len(scalar_slots(kernel))
    assert not isinstance(program, NativeCall | Pipeline)
    signature = signature_of(kernel, common, program.roots)
    match program:
        case Elementwise():
            text = _pointwise(signature, program, scalar_count)
        case Folding():
            text = _reduction(signature, program.steps, scalar_count)
        case Rows():
            text = RowProgram(signature, program).text(scalar_count)
    return with_calls(program.roots, text)


def programs_of(kernel: Kernel) -> Programs:
    """A native kernel has none."""
    return {
        dtype.name: stage_programs(kernel, program)
        if isinstance(program, Pipeline)
        else program_text(kernel, dtype)
        for dtype, program in kernel.programs.items()
        if not isinstance(program, NativeCall)
    }


def usual_layout(kernel: Kernel, common: DType) -> Layout:
    """For contiguous tensors of the dtypes that it computes in, and rows of 1,024 elements."""
    program = kernel.programs[common]
    assert not isinstance(program, NativeCall | Pipeline)
    dtypes = (
        *signature_of(kernel, common, program.roots).operand_dtypes,
        *(n.dtype for n in program.outputs),
    )
    tensors = tuple((dtype or BOOL, Access.ALONG if dtype else Access.UNREAD) for dtype in dtypes)
    width = 16 // max(dtype.size for dtype in dtypes if dtype)
    if isinstance(program, Elementwise):
        return Layout(tensors, width=width)
    if isinstance(program, Folding) or program.sequential:
        return Layout(tensors)
    chunks = min(16 // width, 4)
    return Layout(tensors, width=width, group=1024 // width // chunks, chunks=chunks)


def usual_kernel(kernel: Kernel, common: DType) -> str:
    entry = f"op_{kernel.symbol}_{common.suffix}"
    if isinstance(program := kernel.programs[common], Pipeline):
        return "".join(usual_stages(entry, kernel, program))
    return generated_kernel(entry, usual_layout(kernel, common), program_text(kernel, common))
