"""What a binding (csrc/python/binding.c) asks of Python: its table, its documentation, the calls
whose arguments need converting, and why a call fits no overload."""

from __future__ import annotations

import inspect
import keyword
from types import MethodType
from typing import Any

import numpy as np

from pyops._calls.foreign import Call, answer_in_kind, opaque_to_compilers
from pyops._calls.overload import Overload
from pyops._calls.parameters import MISSING, Parameter, convert
from pyops._core import _device, _dtype, _generator, _layout
from pyops._runtime import _errors, _extension
from pyops._runtime._locks import cached_property

# NumPy's names for arguments, and those that PyTorch uses in some signatures only.
_OTHER_SPELLINGS = {
    **dict.fromkeys(("x", "a", "A", "x1", "tensor"), "input"),
    "x2": "other",
    "axis": "dim",
    "keepdims": "keepdim",
    "split_size": "split_size_or_sections",
}
_CLASSES = {
    "ScalarType": _dtype.dtype,
    "Device": _device.device,
    "MemoryFormat": _layout.memory_format,
    "Layout": _layout.layout,
    "Generator": _generator.Generator,
}
# In the order of the bits in binding.c, where one more stands for any other kind.
_KINDS = ("Tensor", "Scalar", "int", "float", "bool", "str", "int[]", "float[]", "Tensor[]", "None",
          "Any", *_CLASSES)  # fmt: skip
_OUT = Parameter("out", ("Any",), optional=True, keyword_only=True, default=None)
_SYMBOLS = ("operator", "reflected", "augmented")  # the forms of Python's operators


def _type_name(value: object) -> str:
    if isinstance(value, tuple | list):
        items = ", ".join(dict.fromkeys(map(_errors.type_name, value)))
        return f"{type(value).__name__} of {items}" if items else f"empty {type(value).__name__}"
    return "None" if value is None else _errors.type_name(value)


def _table_row(parameter: Parameter, position: int) -> tuple[Any, ...]:
    bits, length = 1 << _KINDS.index("None") if parameter.optional else 0, 0
    for kind in parameter.kinds:
        if kind.startswith("int["):
            kind, length = "int[]", int(kind[4:-1] or 0)
        bits |= 1 << (_KINDS.index(kind) if kind in _KINDS else len(_KINDS))
    row = parameter, bits, length, position
    return row if parameter.default is MISSING else (*row, parameter.default)


class _Signature:
    """An overload as one function or method presents it. `out` is its parameter 0."""

    def __init__(
        self,
        is_method: bool,
        form: str,
        overload: Overload,
        takes_out: bool,
        varargs: bool,
        text: str,
    ) -> None:
        self.overload, self.text, self._varargs = overload, text, varargs and form not in _SYMBOLS
        self.parameters = (_OUT, *overload.parameters)
        self.names = [
            "input" if p.name == "self" else p.name + "_" * keyword.iskeyword(p.name)
            for p in self.parameters
        ]
        self._is_in_place = form in ("inplace", "augmented")
        own = list(range(1, len(self.parameters)))
        if form not in ("call", "inplace"):  # only the operands can be passed
            own = [i for i in own if self.parameters[i].default is MISSING]
            own = own[::-1] if form == "reflected" else own
            for index, name in zip(own, ("self", "other"), strict=False):
                self.names[index] = name
        elif is_method and overload.receiver is not None:
            own.insert(0, own.pop(overload.receiver))
            self.names[own[0]] = "self"
        self._public = [*own, 0] if takes_out else own
        self._positional = [i for i in own if not self.parameters[i].keyword_only]
        has_flag = overload.has_inplace_flag and not self._is_in_place
        self._flag = self.names.index("inplace") if has_flag else -1
        # The arguments whose NumPy dtype counts: the tensors, and the numbers that promote.
        self._tensors = [i for i, p in enumerate(overload.parameters) if p.takes_tensors]
        self._scalars = [i for i in overload.promoting if self._tensors and i not in self._tensors]

    def table(self) -> tuple[Any, ...]:
        overload, keywords = self.overload, dict[str, int | None]()
        for index in self._public:
            keywords[self.names[index]] = index
            if keyword.iskeyword(self.parameters[index].name):
                keywords[self.parameters[index].name] = index
        others = {other: keywords[n] for other, n in _OTHER_SPELLINGS.items() if n in keywords}
        if "device" in keywords:
            others["pin_memory"] = None
        places = {index: place for place, index in enumerate(self._positional)}
        return (
            overload.in_place if self._is_in_place else overload.run,
            overload.in_place,
            overload.into,
            others | keywords,
            self._flag,
            len(places),
            self._varargs,
            tuple(_table_row(p, places.get(i, -1)) for i, p in enumerate(self.parameters)),
        )

    def for_inspect(self) -> list[inspect.Parameter]:
        P = inspect.Parameter
        return [
            P(
                self.names[index],
                P.POSITIONAL_OR_KEYWORD if index in self._positional else P.KEYWORD_ONLY,
                default=P.empty if (value := self.parameters[index].default) is MISSING else value,
            )
            for index in self._public
        ]

    def invoke(self, values: tuple[Any, ...], given: tuple[Any, ...], written: Any) -> Any:
        passed = {i: given[i] for i in self._tensors}
        for i in self._scalars:
            if isinstance(given[i], np.generic | np.ndarray):
                passed[i] = given[i]
        in_place = self._is_in_place or (self._flag >= 0 and values[self._flag])
        return answer_in_kind(
            Call(self.overload, [*values[1:]], values[0], in_place, False, passed, True, written)
        )

    def explain(self, problem: str, subject: Any = None, value: Any = None) -> str:
        """One of binding.c's reasons why a call does not fit."""
        match problem:
            case "surplus":
                return f"it takes at most {len(self._positional)} positional arguments"
            case "unknown":
                return f"it has no argument {subject!r}"
            case "repeated":
                return f"{self.names[subject]!r} is given twice"
            case "missing":
                return f"{self.names[subject]!r} is missing"
        kinds = " or ".join(self.parameters[subject].kinds)
        note = " that requires grad" if getattr(value, "requires_grad", None) is True else ""
        return f"{self.names[subject]!r} must be {kinds}, not {_type_name(value)}{note}"


class Dispatcher:
    """Each overload comes with whether it takes `out`, whether `f(2, 3)` may stand for
    `f((2, 3))`, and its signature as text."""

    def __init__(
        self,
        owner: str,
        name: str,
        form: str,
        overloads: tuple[tuple[Overload, bool, bool, str], ...],
    ) -> None:
        self._is_method, self.name, self.form = owner == "Tensor", name, form
        self.qualified_name = f"Tensor.{name}" if self._is_method else name
        self._overloads = overloads

    @property
    def overloads(self) -> list[Overload]:
        return [overload for overload, *_ in self._overloads]

    @cached_property
    def _signatures(self) -> list[_Signature]:
        return [_Signature(self._is_method, self.form, *each) for each in self._overloads]

    def table(self) -> tuple[Any, ...]:
        return tuple(signature.table() for signature in self._signatures)

    @cached_property
    def signature(self) -> inspect.Signature:
        """A function has only one, so the overload with the most arguments stands for all."""
        return inspect.Signature(max((each.for_inspect() for each in self._signatures), key=len))

    @cached_property
    def doc(self) -> str:
        first, paragraphs = self.overloads[0], []
        if self.form in ("call", "inplace"):
            paragraphs.append("\n".join([self.name + text for *_, text in self._overloads]))
        if self.form == "inplace":
            paragraphs.append(f"The in-place form of `{first.name}`.")
        paragraphs += dict.fromkeys(overload.doc for overload in self.overloads if overload.doc)
        return "\n\n".join(paragraphs) or first.schema

    def mismatch(
        self, reasons: list[tuple[Any, ...]], arguments: tuple[Any, ...], names: tuple[str, ...]
    ) -> TypeError:
        labels = [""] * (len(arguments) - len(names)) + [f"{name}=" for name in names]
        passed = ", ".join(
            label + _type_name(v) for label, v in zip(labels, arguments, strict=True)
        )
        accepted = "".join(
            f"\n  {self.name}{signature.text}\n    {signature.explain(*reason)}"
            for signature, reason in zip(self._signatures, reasons, strict=True)
        )
        return TypeError(f"{self.name}() cannot take ({passed}). It accepts:{accepted}")


def _resolved(
    called: _extension.Binding, arguments: tuple[Any, ...], names: tuple[str, ...] | None
) -> Any:
    """A NumPy integer can stand for a 0-dim tensor, but picks the overload that Python's would."""
    found = called._resolve(arguments, names)
    if len(called._dispatcher._overloads) > 1 and any(isinstance(a, np.integer) for a in arguments):
        plain = tuple([int(a) if isinstance(a, np.integer) else a for a in arguments])
        if isinstance(other := called._resolve(plain, names), tuple) and other[0] != found[0]:
            return other
    return found


@opaque_to_compilers
def _dispatch(
    called: _extension.Binding, arguments: tuple[Any, ...], names: tuple[str, ...] | None
) -> Any:
    dispatcher = called._dispatcher
    try:
        found = _resolved(called, arguments, names)
    except _errors.NAMED_ERRORS as error:
        _errors.name_error(dispatcher.name, error)
        raise
    if isinstance(found, tuple):
        index, values, given = found
        count = len(arguments) - len(names or ())
        written = called, arguments[:count], dict(zip(names or (), arguments[count:], strict=True))
        return dispatcher._signatures[index].invoke(values, given, written)
    if dispatcher.form in _SYMBOLS:  # the other operand may know what to do
        return NotImplemented
    raise dispatcher.mismatch(found, arguments, names or ())


def binding(
    owner: str, name: str, form: str, overloads: tuple[tuple[Overload, bool, bool, str], ...]
) -> Any:
    function = _extension.Binding(Dispatcher(owner, name, form, overloads))
    function.__module__ = "pyops"  # until it is published in its module
    return property(function) if form == "property" else function


def _as_method(self: _extension.Binding, instance: object, owner: type | None = None) -> Any:
    return self if instance is None else MethodType(self, instance)


# In Python, since torch.compile would not pass `self` to a method whose `__get__` is in C.
_extension.Binding.__get__ = _as_method
_extension.Binding.__annotations__ = {}
_extension.register(
    argument_types=tuple(_CLASSES.values()),
    missing=MISSING,
    convert=convert,
    dispatch=_dispatch,
)
