"""The frozen model of a pack. No YAML travels past the loader."""

from __future__ import annotations

import ast
import keyword
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal

from .._diagnostics import Position, SourceError
from .._dtypes import DType
from .code import Code
from .document import Text
from .schema import Schema

MAX_STEPS = 10_000


@dataclass(frozen=True)
class Named:
    """A default that is an attribute of pyops, such as a dtype."""

    name: str


class Required:
    """The default of a parameter that has none."""


Default = bool | int | float | complex | str | tuple[int | float, ...] | Named | Required | None


@dataclass(frozen=True)
class Parameter:
    name: str
    kinds: tuple[str, ...]  # the union's members, normalised: "Tensor", "int[2]", ...
    optional: bool
    keyword_only: bool
    mutable: bool
    default: Default
    position: Position
    own_dtypes: frozenset[DType] | None = None  # set if it stays out of promotion
    follows: bool = False  # a Scalar that takes the common dtype without affecting it
    per_row: bool = False  # a tensor of a row-wise operator that has one value a row

    @property
    def variable(self) -> str:
        """Its name in generated Python."""
        return f"{self.name}_" if keyword.iskeyword(self.name) else self.name

    @property
    def required(self) -> bool:
        return isinstance(self.default, Required)

    @property
    def is_tensor(self) -> bool:
        return "Tensor" in self.kinds

    @property
    def is_list(self) -> bool:
        """Whether it is a list of numbers."""
        return len(self.kinds) == 1 and self.kinds[0].startswith(("int[", "float["))

    @property
    def takes_numbers(self) -> bool:
        return any(kind in ("Scalar", "int", "float") for kind in self.kinds)

    @property
    def promotes(self) -> bool:
        by_type = self.is_tensor or "Scalar" in self.kinds
        return by_type and self.own_dtypes is None and not self.follows


def _is_tensor_list(kind: str) -> bool:
    return kind.startswith("Tensor") and kind != "Tensor"


@dataclass(frozen=True)
class Formula:
    """Code for every dtype, or by dtype class."""

    choices: tuple[tuple[frozenset[DType], Code], ...]
    position: Position

    @property
    def codes(self) -> tuple[Code, ...]:
        return tuple(code for _, code in self.choices)

    def for_dtype(self, dtype: DType) -> Code:
        for dtypes, code in self.choices:
            if dtype in dtypes:
                return code
        raise SourceError(self.position, f"there is no formula for {dtype.name}")


class _Traits:
    """What the generator asks of a body, in place of its kind."""

    has_implicit_axes: ClassVar[bool] = False  # its formulas have no subscripts, and broadcast
    has_rows: ClassVar[bool] = False  # it runs along the dimensions that `dim` names
    along_rows: ClassVar[bool] = False  # its kernels take one row at a time
    sees_row: ClassVar[bool] = False  # its formulas can call reductions, which run along the row
    is_python: ClassVar[bool] = False  # it has no kernel of its own


@dataclass(frozen=True)
class Pointwise(_Traits):
    has_implicit_axes = True

    formula: Formula


@dataclass(frozen=True)
class Reduction(_Traits):
    has_implicit_axes = has_rows = True

    identity: Formula
    combine: Formula
    map: Formula | None
    finish: Formula | None
    commutative: bool
    allow_empty: bool
    empty_dim_is_all: bool  # whether `dim=()` reduces every dimension, or none


@dataclass(frozen=True)
class Scan(Reduction):
    """A reduction that gives its result after every element."""

    along_rows = True

    reverse: bool
    sequential: bool


@dataclass(frozen=True)
class Rowwise(_Traits):
    has_implicit_axes = has_rows = along_rows = sees_row = True

    formula: Formula


@dataclass(frozen=True)
class NamedSize:
    """A name in `shapes`, and the input's axis that gives it."""

    LENGTH: ClassVar[str] = "_length"
    name: str
    tensor: Parameter
    axis: int  # among the trailing ones
    solution: ast.expr  # in terms of that axis's LENGTH, the arguments and the earlier names


@dataclass(frozen=True, eq=False)
class Shapes:
    """The sizes of the trailing axes, as expressions of `code`."""

    code: Code
    inputs: dict[str, tuple[ast.expr, ...]]  # for every tensor argument, by its name
    outputs: tuple[tuple[ast.expr, ...], ...]
    names: tuple[NamedSize, ...]


@dataclass(frozen=True)
class Indexed(_Traits):
    formula: Formula
    shapes: Shapes


# A factor for each named size, for each loop by its number, and for 1 by the empty name.
Sum = dict[str, int]


@dataclass(frozen=True)
class TraceStep:
    """One value of a traced kernel. Only in an indexed one has it loops, and subscripts."""

    form: str  # see pyops/_fusion/values.py
    dtype: str
    reads: Sequence[tuple[int, Sequence[Any]]]  # an earlier step, and a Sum for each subscript
    detail: Any
    loops: Sequence[Sum] = ()
    reduced: Sequence[int] = ()  # the loops that it runs along
    kept: Sequence[int] = ()  # those that are its own dimensions


@dataclass(frozen=True, eq=False)
class Traced(_Traits):
    """A kernel of `pyops.fuse`."""

    steps: tuple[TraceStep, ...]
    outputs: tuple[int, ...]
    # Each named size is (n - offset) / factor, where n is an argument or the length of its `dim`.
    sizes: dict[str, tuple[str, int | None, int, int]]  # the argument, dim, factor and offset


class TracedIndexed(Traced):
    pass


class TracedPointwise(Traced):
    has_implicit_axes = True


class TracedRowwise(Traced):
    has_implicit_axes = has_rows = along_rows = sees_row = True


@dataclass(frozen=True)
class View(_Traits):
    is_python = True

    body: Code


@dataclass(frozen=True)
class Composite(_Traits):
    is_python = True

    body: Code
    reference: str | None  # a dotted name, if that is all the body is


@dataclass(frozen=True)
class Core:
    text: str
    dims: tuple[tuple[str | int, ...], ...]  # for each tensor argument, then each output


@dataclass(frozen=True)
class Native(_Traits):
    source: Path
    core: Core | None
    shape: Code | None
    strided: bool
    blas: Literal["all", "complex"] | None  # the dtypes for which it calls BLAS
    threads: bool  # it spreads a large item over the threads by itself
    vmap: Code | None  # the same call on a batch


@dataclass(frozen=True)
class DeviceSource:
    """A kernel in a device's own language."""

    path: Path
    text: str  # with the files that it includes
    threads: Code | None


Body = Pointwise | Reduction | Rowwise | Indexed | Traced | View | Composite | Native


@dataclass(frozen=True)
class Check:
    require: Code
    message: str
    fields: tuple[str, ...]
    error: str


@dataclass(frozen=True)
class Domain:
    """The values of an argument: `(low, high)`, `[low, high]`, `range(...)` or `one_of(...)`."""

    form: Literal["open", "closed", "range", "one_of"]
    terms: tuple[str, ...]  # Python expressions
    position: Position


@dataclass(frozen=True)
class Example:
    """One of an entry's `samples`."""

    arguments: dict[str, str]  # Python expressions, by parameter
    position: Position


@dataclass(frozen=True)
class Reference:
    code: Code
    function: str | None  # a dotted name, if that is all the code is


@dataclass(frozen=True)
class Hints:
    """What an entry tells `pyops test`."""

    domains: dict[str, Domain] = field(default_factory=dict)
    samples: tuple[Example, ...] = ()
    reference: Reference | None = None
    tolerance: float | None = None
    skipped: dict[str, str] = field(default_factory=dict)  # reasons, by the name of a check
    hermitian: str | None = None  # a matrix whose gradient is for changes that keep it so


@dataclass(frozen=True)
class Derivative:
    let: Code | None
    formulas: dict[str, Formula]  # inputs that are non_differentiable are left out
    surrogate: bool
    position: Position
    missing: frozenset[str] = frozenset()  # inputs that are not_implemented, whose formulas raise

    @property
    def codes(self) -> tuple[Code, ...]:
        codes = tuple(code for formula in self.formulas.values() for code in formula.codes)
        return (self.let, *codes) if self.let else codes


def result_names(schema: Schema) -> tuple[str, ...]:
    if len(schema.returns) == 1:
        return (schema.returns[0].name or "result",)
    return tuple(result.name or f"result{index}" for index, result in enumerate(schema.returns))


@dataclass(frozen=True, eq=False)
class Operator:
    schema: Schema
    parameters: tuple[Parameter, ...]
    body: Body
    variants: frozenset[str]
    aliases: tuple[Text, ...]
    module_aliases: tuple[Text, ...]  # dotted names, each a function of that module
    module: str
    symbol: str | None
    dtypes: frozenset[DType]
    restricts_dtypes: bool  # whether the entry has a `dtypes` key
    promote: str | None
    result_dtypes: tuple[DType | Parameter | None, ...]
    checks: tuple[Check, ...]
    doc: str
    hints: Hints
    position: Position
    derivative: Derivative | None = None
    dispatch: tuple[tuple[str, Composite | DeviceSource], ...] = ()  # by the type of device
    split_backward: bool = True  # whether each input also gets a backward kernel of its own
    casts_out: bool = True  # whether `out=` may have another dtype than the result
    updates: bool = False  # its body changes the first argument, of which the function has a copy
    raw_halves: bool = False  # its C only moves elements, so half types need no conversion
    max_steps: int = MAX_STEPS  # of each `while`

    @property
    def name(self) -> str:
        return self.schema.name

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *(alias.value for alias in self.aliases))

    @property
    def other_names(self) -> tuple[str, ...]:
        return tuple(alias.value for alias in (*self.aliases, *self.module_aliases))

    @cached_property
    def key(self) -> str:
        """An identifier that no other operator of the pack has."""
        parts = (*self.module.split("."), self.name, self.schema.overload)
        return "__".join(part for part in parts if part)

    @property
    def formula_codes(self) -> list[Code]:
        """Of the formulas in its body, for every dtype."""
        body = self.body
        formulas: list[Formula | None] = []
        if isinstance(body, Reduction):
            formulas = [body.identity, body.map, body.combine, body.finish]
        elif isinstance(body, Pointwise | Rowwise | Indexed):
            formulas = [body.formula]
        return [code for formula in formulas if formula for code in formula.codes]

    @cached_property
    def draws(self) -> bool:
        """Whether its formula has `rand()` or `randn()`."""
        return not isinstance(self.body, Reduction) and any(c.draws for c in self.formula_codes)

    @cached_property
    def tensors(self) -> tuple[Parameter, ...]:
        return tuple(parameter for parameter in self.parameters if parameter.is_tensor)

    @cached_property
    def tensor_lists(self) -> tuple[Parameter, ...]:
        return tuple(p for p in self.parameters if any(map(_is_tensor_list, p.kinds)))

    @cached_property
    def mutated(self) -> tuple[Parameter, ...]:
        return tuple(parameter for parameter in self.parameters if parameter.mutable)

    @property
    def stored_dtypes(self) -> tuple[DType | Parameter | None, ...]:
        """As `result_dtypes`, for the arguments that it changes if there are any. Left as computed,
        a result that its argument cannot hold is refused, as it is by `add_`."""
        return tuple(None if p.promotes else p for p in self.mutated) or self.result_dtypes

    @cached_property
    def differentiable(self) -> tuple[Parameter, ...]:
        """The tensor arguments that can be floating or complex."""
        return tuple(p for p in self.tensors if any(d.inexact for d in p.own_dtypes or self.dtypes))

    @property
    def has_floating_result(self) -> bool:
        """For some dtype of its inputs."""
        return not all(isinstance(d, DType) and not d.inexact for d in self.result_dtypes)

    @property
    def receiver(self) -> Parameter | None:
        """The argument that the method and in-place forms are called on."""
        candidates = [p for p in self.tensors if p.name == "self" or p is self.parameters[0]]
        return candidates[-1] if candidates and not candidates[-1].keyword_only else None

    @property
    def inplace_flag(self) -> Parameter | None:
        """The argument `bool inplace`, which has the result stored in the receiver."""
        flag = self.parameter("inplace")
        fits = self.receiver and len(self.schema.returns) == 1 and not self.mutated
        return flag if flag and fits and flag.kinds == ("bool",) and not flag.optional else None

    @property
    def references(self) -> tuple[Composite, ...]:
        """Its bodies that are the name of a Python function."""
        bodies = (self.body, *(kernel for _, kernel in self.dispatch))
        return tuple(body for body in bodies if isinstance(body, Composite) and body.reference)

    @property
    def has_rows(self) -> bool:
        """Whether it runs along the dimensions that `dim` names."""
        return self.body.has_rows

    @property
    def along_rows(self) -> bool:
        """Whether its kernels take one row at a time."""
        return self.body.along_rows

    @property
    def returns_view(self) -> bool:
        marks = (result.type.alias for result in self.schema.returns)
        return isinstance(self.body, View) or any(mark and not mark.writes for mark in marks)

    @property
    def result_names(self) -> tuple[str, ...]:
        return result_names(self.schema)

    def parameter(self, name: str) -> Parameter | None:
        """By its name in the schema, or in Python."""
        return next((p for p in self.parameters if name in (p.name, p.variable)), None)


@dataclass(frozen=True)
class YamlFile:
    content: bytes
    modified: int  # in nanoseconds


@dataclass(frozen=True, eq=False)
class Pack:
    directory: Path
    operators: tuple[Operator, ...]
    builtin: Pack | None = field(repr=False)  # None for the built-in library itself
    # Its YAML as it was read, by the path within the pack. An absent derivatives.yaml is None.
    files: dict[str, YamlFile | None] = field(default_factory=dict, repr=False)

    @cached_property
    def _by_name(self) -> dict[str, list[Operator]]:
        found: dict[str, list[Operator]] = {}
        for operator in sorted(self.operators, key=lambda operator: bool(operator.module)):
            for name in operator.names:
                found.setdefault(name, []).append(operator)
        return found

    @cached_property
    def names(self) -> frozenset[str]:
        """Every operator that a formula can call by its bare name."""
        inherited = self.builtin.names if self.builtin else frozenset()
        in_place = (f"{n}_" for op in self.operators if "inplace" in op.variants for n in op.names)
        return inherited.union(self._by_name, in_place)

    @property
    def texts(self) -> dict[str, bytes]:
        return {name: file.content for name, file in self.files.items() if file}

    def named(self, name: str) -> list[Operator]:
        """The overloads of a name: the pack's own first, and those of no module before others."""
        return self._by_name.get(name, []) + (self.builtin.named(name) if self.builtin else [])

    def owner(self, operator: Operator) -> Pack:
        inherited = self.builtin and operator in self.builtin._by_name.get(operator.name, ())
        return self.builtin if self.builtin and inherited else self
