"""Which arguments' leading dimensions each buffer has, and each stage runs along.

What depends only on tensors that the batch shares is then computed once.
"""

from __future__ import annotations

from ..._ir import draws
from ..._ir.graph import BATCH
from .model import Buffer, Pipeline, Role, Stage

EVERY_SOURCE = (1 << 32) - 1


def find_sources(pipeline: Pipeline) -> dict[Buffer | Stage, int]:
    """A bit for each argument."""
    sources: dict[Buffer | Stage, int] = dict.fromkeys(
        [*pipeline.buffers.values(), *pipeline.stages], 0
    )
    for k, buffer in enumerate(pipeline.buffers.values()):
        if buffer.role is not Role.TEMPORARY and buffer.has_batch:
            sources[buffer] = 1 << k if buffer.role is Role.ARGUMENT else EVERY_SOURCE
    passes: list[tuple[Buffer | Stage, Buffer | Stage]] = []
    for group in pipeline.groups:
        for stage in (stage for stage in group.stages if BATCH in stage.domain):
            read = [load.args[0].detail for load in stage.loads]
            read += [name for name in stage.strided if name == draws.ITEMS.detail]
            passes += [(pipeline.buffers[name], stage) for name in read]
            written = [write.buffer for write in stage.writes if write.buffer.has_batch]
            passes += [pair for buffer in written for pair in ((stage, buffer), (buffer, stage))]
            # It runs in every block of its group, so no two of those may write the same entries.
            if not group.local.issuperset(write.buffer for write in stage.writes):
                passes += [(other, stage) for other in group.stages]
        # A loop may run as one function, which takes the same items for all its stages.
        stepped = [stage for stage in group.stages if stage.steps]
        passes += [(a, b) for a in stepped for b in stepped if a.steps[0] == b.steps[0]]
    while changes := [(a, b) for a, b in passes if sources[a] & ~sources[b]]:
        for a, b in changes:
            sources[b] |= sources[a]
    return sources
