"""A picture of the graph."""

from __future__ import annotations

import html
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from pyops._core import _trees
from pyops._core._tensor_base import Tensor
from pyops.autograd import _engine
from pyops.autograd._node import AccumulateGrad, Carrier, Node

_LEAF, _STEP, _OUTPUT = "#cfe8ff", "#f2f2f2", "#d4f4d2"
_CHARACTER, _LINE, _GAP = 7.3, 15, 24  # in pixels
_DOT_SECONDS = 10


class _Box(NamedTuple):
    lines: list[str]
    colour: str
    inputs: list[int]  # which come earlier in the list of boxes


def _size(count: int) -> str:
    power = min(max(count.bit_length() - 1, 0) // 10, 4)
    return f"{count / 1024**power:.4g} {('B', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"


def _held(nodes: Sequence[Node]) -> int:
    """A saved view keeps its whole storage alive."""
    saved = (tensor for node in nodes for tensor in node._saved_tensors())
    memories = (tensor._batch.memory if tensor._batch else tensor for tensor in saved)
    return sum({tensor._storage_id: tensor._storage_bytes for tensor in memories}.values())


def _box(node: Node, names: Mapping[int, str], is_output: bool, inputs: list[int]) -> _Box:
    shapes = [
        f"{t.dtype._name} {list(t._sizes)}" for t in getattr(node, "_results", [node._output])
    ]
    if isinstance(node, AccumulateGrad):
        return _Box([*names.get(id(node.variable), "leaf").split("\n"), *shapes], _LEAF, inputs)
    saved = [f"saves {_size(held)}"] if (held := _held([node])) else []
    return _Box([node.name(), *shapes, *saved], _OUTPUT if is_output else _STEP, inputs)


def _dot(boxes: Sequence[_Box], caption: str) -> str:
    lines = [
        "digraph {",
        f'  label="{caption}"',
        '  node [shape=box, style=filled, fontname="monospace"]',
    ]
    for index, box in enumerate(boxes):
        label = "\\n".join(line.replace("\\", "\\\\").replace('"', '\\"') for line in box.lines)
        lines.append(f'  n{index} [label="{label}", fillcolor="{box.colour}"]')
        lines += [f"  n{source} -> n{index}" for source in box.inputs]
    return "\n".join([*lines, "}", ""])


def _svg(boxes: Sequence[_Box], caption: str) -> str:
    """A plain layout in rows, for where Graphviz is not installed."""
    depths = [0] * len(boxes)  # below the outputs, so that a leaf stands just above its first use
    for index in reversed(range(len(boxes))):
        for source in boxes[index].inputs:
            depths[source] = max(depths[source], depths[index] + 1)
    width = _CHARACTER * max(len(line) for box in boxes for line in box.lines) + 12
    height = _LINE * max(len(box.lines) for box in boxes) + 8
    filled: dict[int, int] = defaultdict(int)
    corners, arrows, shapes, top = [], [], [], max(depths)
    for box, depth in zip(boxes, depths, strict=True):
        x, y = _GAP + filled[depth] * (width + _GAP), _GAP + (top - depth) * (height + _GAP)
        filled[depth] += 1
        corners.append((x, y))
        for left, above in (corners[source] for source in box.inputs):
            start, end = (left + width / 2, above + height), (x + width / 2, y)
            # One that skips a row bends around the boxes in between.
            bend = min(x, left) - width * 0.7 if y - start[1] > _GAP else (start[0] + end[0]) / 2
            path = (
                f"M{start[0]:.0f} {start[1]} Q{bend:.0f} {(start[1] + y) / 2:.0f} {end[0]:.0f} {y}"
            )
            arrows.append(f'<path d="{path}" fill="none" stroke="#555" marker-end="url(#tip)"/>')
        shapes.append(
            f'<rect x="{x:.0f}" y="{y}" width="{width:.0f}" height="{height}" '
            f'fill="{box.colour}" stroke="#555"/>'
        )
        shapes += [
            f'<text x="{x + 6:.0f}" y="{y + _LINE * row}">{html.escape(line)}</text>'
            for row, line in enumerate(box.lines, 1)
        ]
    right = max(max(filled.values()) * (width + _GAP), _CHARACTER * len(caption)) + _GAP
    bottom = (top + 1) * (height + _GAP) + 2 * _GAP
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{right:.0f}" height="{bottom}" '
            'font-family="monospace" font-size="12" style="background: white">',
            '<marker id="tip" refX="8" refY="4" markerWidth="8" markerHeight="8" orient="auto">'
            '<path d="M0 0 L8 4 L0 8" fill="#555"/></marker>',
            *arrows,
            *shapes,
            f'<text x="{_GAP}" y="{bottom - _GAP}">{caption}</text></svg>',
        ]
    )


class Dot(str):
    """A graph in Graphviz's language, which a notebook shows as a picture."""

    _parts: tuple[Sequence[_Box], str]

    @classmethod
    def _of(cls, boxes: Sequence[_Box], caption: str) -> Self:
        text = cls(_dot(boxes, caption))
        text._parts = boxes, caption
        return text

    def _repr_svg_(self) -> str:
        if program := shutil.which("dot"):
            try:
                options: Any = {"capture_output": True, "check": True, "timeout": _DOT_SECONDS}
                drawn = subprocess.run([program, "-Tsvg"], input=self.encode(), **options)
                return str(drawn.stdout.decode())
            except (OSError, subprocess.SubprocessError):
                pass
        return _svg(*self._parts)


def to_dot(outputs: Any, names: Mapping[str, Tensor] | None = None) -> Dot:
    """The history of one or more tensors: each step with its shapes, and the bytes that it saves.

    `names` labels leaves. The result is a string for Graphviz, and a picture in a notebook.
    """
    tensors = [value for value in _trees.leaves(outputs) if isinstance(value, Tensor)]
    roots = dict.fromkeys(node._step for tensor in tensors if (node := tensor._history))
    if not roots:
        raise RuntimeError("to_dot(): no tensor requires grad, so there is no graph")
    labels = {id(tensor): str(name) for name, tensor in (names or {}).items()}
    order = reversed(_engine.consumers_first(roots))
    nodes = [node for node in order if node._step is node and type(node) is not Carrier]
    numbers = {node: index for index, node in enumerate(nodes)}
    boxes = [
        _box(node, labels, node in roots, [numbers[e._step] for e, _ in node.next_functions if e])
        for node in nodes
    ]
    return Dot._of(boxes, f"{_size(_held(nodes))} saved in all")
