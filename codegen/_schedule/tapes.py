"""A long elementwise loop as a table of operations, each of which runs over a block of elements.

A compiler takes far more than linear time over one long loop. A table needs only a short loop for
each kind of operation in it. It is often faster too, since no operation waits for the one before.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .._dtypes import DType
from .._ir import graph
from .._ir.graph import Node
from .._ir.properties import too_many_to_inline

_LONGEST_LOOP = 400  # operations
_STACK_BYTES = 1 << 18  # for all the blocks that are alive at once
_LARGEST_BLOCK = 128
_ALIGNMENT = 64


@dataclass(frozen=True)
class Tape:
    """Places are in bytes, from the start of one area of memory."""

    kinds: tuple[Node, ...]  # an input, or one operation on operands that are inputs
    steps: tuple[tuple[int, ...], ...]  # a kind, and the places of its result and of its operands
    uniforms: dict[Node, int]  # where each single value is put before the first step
    results: dict[Node, int]  # where each root that varies is found after the last step
    block: int  # elements
    size: int


def _kind(node: Node) -> Node:
    operands = (
        graph.make("input", arg.type, detail=f"_operand{k}", axes=arg.axes)
        for k, arg in enumerate(node.args)
    )
    return node.with_args(tuple(operands))


def _homes(nodes: Sequence[Node], roots: Sequence[Node]) -> dict[Node, Node]:
    """For each value, the first that had its memory. One that nothing reads again gives it up."""
    last_reader: dict[Node, Node | None] = {arg: node for node in nodes for arg in node.args}
    last_reader |= dict.fromkeys(roots)
    homes: dict[Node, Node] = {}
    free: dict[DType, list[Node]] = defaultdict(list)
    for node in nodes:
        homes[node] = free[node.dtype].pop() if free[node.dtype] else node
        for arg in dict.fromkeys(node.args):
            if last_reader[arg] is node and not arg.uniform:
                free[arg.dtype].append(homes[arg])
    return homes


def _laid_out(nodes: Iterable[Node], count: int, start: int) -> tuple[dict[Node, int], int]:
    """Where `count` elements of each begin, and where all end. The widest first aligns them all."""
    places = {}
    for node in sorted(dict.fromkeys(nodes), key=lambda node: -node.dtype.size):
        places[node], start = start, start + count * node.dtype.size
    return places, start + -start % _ALIGNMENT


def tape_of(roots: Sequence[Node]) -> Tape | None:
    """Nothing if the roots are better off in one loop."""
    nodes = [node for node in graph.walk(roots) if not node.uniform]
    if len(nodes) <= _LONGEST_LOOP and not too_many_to_inline(nodes):
        return None
    homes = _homes(nodes, roots)
    block, element_bytes = _LARGEST_BLOCK, sum(home.dtype.size for home in set(homes.values()))
    while block > 1 and block * element_bytes > _STACK_BYTES:
        block //= 2
    starts, used = _laid_out(homes.values(), block, 0)
    uniforms, used = _laid_out((a for node in nodes for a in node.args if a.uniform), 1, used)
    places = {node: starts[home] for node, home in homes.items()} | uniforms
    kinds: dict[Node, int] = {}
    steps = tuple(
        (kinds.setdefault(_kind(node), len(kinds)), *(places[each] for each in (node, *node.args)))
        for node in nodes
    )
    results = {root: places[root] for root in roots if not root.uniform}
    return Tape(tuple(kinds), steps, uniforms, results, block, used)
