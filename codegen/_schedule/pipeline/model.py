"""A pipeline as data. The C and the CUDA are printed from it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, IntEnum
from functools import cached_property

from ..._dtypes import INT64, DType
from ..._ir import algebra, graph
from ..._ir.folds import Fold, identity_of
from ..._ir.graph import BATCH, Axis, Node, Type
from ..._ir.programs import Fault
from ..._ir.recurrences import Recurrence, counts_in

# The combiner of a product's factor, whose absent terms are -0.0 while its real zeros are +0.0.
FACTOR = "factor"
# An offset that no array reaches. Reading there gives zero, and writing there does nothing.
NOWHERE = algebra.index(-(1 << 62))
# The error of a fault that is none: it says that a loop has further steps to take.
UNFINISHED = "UNFINISHED"


class Part(IntEnum):
    """What a stage does in its innermost loop, in their order."""

    ENTRY = -1  # copies a checkpoint, before a block of steps
    STEP = 0
    EXIT = 1  # makes one, after it
    TEST = 2  # of whether the loop can end early


class Role(Enum):
    """As in pipeline.h."""

    ARGUMENT = "ARGUMENT"
    OUTPUT = "OUTPUT"
    SAVED = "SAVED"  # an output if the gradient will need it, and else a temporary
    TEMPORARY = "TEMPORARY"
    EXTENT = "EXTENT"  # one number, which the runtime reads as the size of other buffers


@dataclass(eq=False)
class Buffer:
    """An array in memory. A `load` has a subscript for each size, and may end with an offset."""

    name: str
    type: Type
    sizes: tuple[Node, ...]
    role: Role
    combiner: str = "add"
    is_covered: bool = False  # its assignments reach every entry that is read
    is_large: bool = False  # beside the operator's tensors, so it is held one block at a time
    # The dimensions along which an offset may move. One that has any is held whole.
    flat_dims: frozenset[int] = frozenset()
    model: str | None = None  # the argument whose leading dimensions it has
    recurrence: Recurrence | None = None  # if it is a loop's state
    is_checkpoints: bool = False  # of a state, which is then held between two of them at a time
    is_spare: bool = False  # checkpoints, of which the last is enough unless they are saved

    @property
    def dtype(self) -> DType:
        return self.type.dtype

    @property
    def node(self) -> Node:
        return graph.make("tensor", self.type, (), self.name)

    @property
    def is_flat(self) -> bool:
        return bool(self.flat_dims)

    def subscripts(self, places: Sequence[Node]) -> list[Node | None]:
        """Of an access, for each dimension. None where its offset holds a part of the subscript."""
        hidden = self.flat_dims if len(places) > len(self.sizes) else ()
        return [None if dim in hidden else places[dim] for dim in range(len(self.sizes))]

    def step_of(self, places: Sequence[Node]) -> Node | None:
        """The subscript of a state's access along its steps, if it can be told."""
        return self.subscripts(places)[self.recurrence.dim] if self.recurrence else None

    @property
    def origin(self) -> Node:
        return algebra.cast(graph.scalar(f"_stride_origin_{self.name}", INT64), Type(INT64))

    @property
    def has_batch(self) -> bool:
        return not algebra.is_constant(self.sizes[0], 1)

    @property
    def identity(self) -> Node:
        if self.combiner == FACTOR:
            return algebra.cast(algebra.constant(-0.0), Type(self.dtype))
        return identity_of(self.combiner, self.dtype)

    def stride(self, dim: int) -> Node:
        return algebra.cast(graph.scalar(f"_stride_{dim}_{self.name}", INT64), Type(INT64))


@dataclass(frozen=True)
class Write:
    buffer: Buffer
    places: tuple[Node, ...]
    term: Node  # combined along the stage's reduced axes
    assigns: bool  # it may overwrite, where the runtime finds that no other block adds there


@dataclass(frozen=True)
class Product:
    """A stage whose one term is the product of two loads, which the runtime's routine sums."""

    outer: tuple[Axis, ...]  # the axes that the stage loops over itself
    masked: tuple[bool, bool]  # whether each factor has absent terms


@dataclass(frozen=True)
class Steps:
    """A loop around some stages, which runs them all for one index at a time."""

    axis: Axis
    is_reversed: bool
    name: str  # of one of its states
    size: Node  # the number of steps, plus `extra`
    extra: int
    period: Node | None  # the steps between its checkpoints


@dataclass(frozen=True, eq=False)
class Stage:
    """One loop nest. Its values read only buffers, and hold no fold."""

    axes: tuple[Axis, ...]  # outermost first
    reduced: tuple[Axis, ...]
    extents: dict[Axis, Node]  # of the axes whose ranges the runtime does not know
    guard: tuple[Node, ...]
    optional: frozenset[Node]  # those of the guard that only save work
    writes: tuple[Write, ...]
    faults: tuple[Fault, ...] = ()
    fold: Fold | None = None  # if the writes are the parts of a state that no primitive combines
    product: Product | None = None
    in_order: bool = False  # each sum must come out the same however it is blocked
    steps: tuple[Steps, ...] = ()  # the loops around it, outermost first
    part: Part = Part.STEP
    takes_steps: bool = False  # it is its innermost loop's only step, and can run a range of them
    is_lane_local: bool = False  # of its states, each lane then reads only what it has written
    carries: bool = (
        False  # it holds those as a fold holds its own, and `reduced` is the loop's axis
    )

    @property
    def times(self) -> frozenset[Axis]:
        return frozenset(each.axis for each in self.steps)

    @property
    def domain(self) -> tuple[Axis, ...]:
        return self.axes + self.reduced

    @property
    def roots(self) -> list[Node]:
        written = (node for write in self.writes for node in (write.term, *write.places))
        raised = (node for fault in self.faults for node in (fault.happens, *fault.shown))
        return [*self.extents.values(), *self.guard, *written, *raised]

    def mapped(self, change: Callable[[Node], Node]) -> Stage:
        """With all its values changed alike."""
        faults = (
            f._replace(happens=change(f.happens), shown=tuple(map(change, f.shown)))
            for f in self.faults
        )
        extents = {axis: change(extent) for axis, extent in self.extents.items()}
        writes = (
            replace(w, term=change(w.term), places=tuple(map(change, w.places)))
            for w in self.writes
        )
        guard, optional = tuple(map(change, self.guard)), frozenset(map(change, self.optional))
        return replace(
            self,
            guard=guard,
            optional=optional,
            writes=tuple(writes),
            faults=tuple(faults),
            extents=extents,
        )

    @cached_property
    def strided(self) -> list[str]:
        """The names of the buffers whose strides it reads."""
        names = sorted(graph.input_names(self.roots))
        return [name.split("_", 3)[-1] for name in names if name.startswith("_stride_")]

    def reads(self, buffer: Buffer) -> list[tuple[Node, ...]]:
        return [load.args[1:] for load in self.loads if load.args[0] is buffer.node]

    @cached_property
    def loads(self) -> list[Node]:
        return [node for node in graph.walk(self.roots) if node.op == "load"]

    @cached_property
    def splittable(self) -> frozenset[Axis]:
        axes = self.axes if self.in_order else self.domain
        return frozenset(axis for axis in axes if axis not in self.extents)


@dataclass(frozen=True)
class Target:
    """How a group writes a buffer."""

    owners: tuple[Axis | None, ...]  # the split axis that each dimension follows, if any
    apart: frozenset[Axis]  # the split axes along which blocks write different entries
    is_local: bool  # each task has its own, of one block
    is_first: bool  # no earlier group writes it
    is_filled: bool  # it starts as its combiner's identity even where the stages may assign
    is_scattered: bool
    longer: int | None = None  # the dimension along which a block has one entry more than steps


@dataclass(frozen=True)
class Period:
    """A split axis whose blocks are the steps between two checkpoints."""

    axis: Axis
    length: Node
    order: int  # 1 or -1 if each block needs the checkpoint that the one before leaves, or else 0


@dataclass(frozen=True)
class Group:
    """Stages that take turns on one block of the `split` axes, and of the batch, at a time."""

    stages: tuple[Stage, ...]
    serves: tuple[int, ...]  # for each stage, a bit for each output that needs it
    split: tuple[Axis, ...]
    targets: dict[Buffer, Target]
    periods: tuple[Period, ...] = ()

    @cached_property
    def local(self) -> frozenset[Buffer]:
        return frozenset(buffer for buffer, target in self.targets.items() if target.is_local)


@dataclass(frozen=True)
class Pipeline:
    buffers: dict[str, Buffer]  # the arguments, then the outputs, then the rest
    groups: tuple[Group, ...]
    sizes: tuple[tuple[Node, Node], ...]  # as in the program
    faults: tuple[Fault, ...]  # that the host can test before any stage runs
    measured: dict[Node, Buffer] = field(default_factory=dict)  # the sizes that stages compute

    @cached_property
    def stages(self) -> list[Stage]:
        return list(dict.fromkeys(stage for group in self.groups for stage in group.stages))

    @cached_property
    def counts(self) -> list[Node]:
        return [size for size in self.measured if size in counts_in(size)]

    @cached_property
    def axes(self) -> list[Axis]:
        return list(dict.fromkeys([BATCH, *(a for stage in self.stages for a in stage.domain)]))

    @cached_property
    def tensor_sizes(self) -> frozenset[Node]:
        tensors = self.with_role(Role.ARGUMENT, Role.OUTPUT)
        return frozenset(size for buffer in tensors for size in buffer.sizes)

    @property
    def outputs(self) -> tuple[Node, ...]:
        return tuple(buffer.node for buffer in self.with_role(Role.OUTPUT))

    @property
    def roots(self) -> tuple[Node, ...]:
        return tuple(node for stage in self.stages for node in stage.roots)

    def with_role(self, *roles: Role) -> list[Buffer]:
        return [buffer for buffer in self.buffers.values() if buffer.role in roles]


def is_known_ahead(node: Node) -> bool:
    """Whether the host can compute it from the arguments, and the counts of earlier loops."""
    return node.uniform and not any(n.bound or n.op == "array" for n in graph.walk([node]))


def is_known_at_once(node: Node) -> bool:
    """Before any stage has run."""
    return is_known_ahead(node) and not counts_in(node)
