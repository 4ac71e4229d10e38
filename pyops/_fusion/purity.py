"""Shows from its bytecode that a function's Python does nothing but call operators, and finds all
that it reads besides its arguments. Anything that cannot be shown so counts as impure."""

from __future__ import annotations

import dis
import inspect
import math
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from types import CodeType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any

import numpy as np

from pyops._fusion import numpy_functions
from pyops._fusion.libraries import is_constant, library_of, torch_library
from pyops._runtime._extension import Binding
from pyops._tensor import Tensor

Reader = Callable[[Sequence[Any]], Any]  # of the positional arguments
_BUILTINS = (range, len, int, float, bool, min, max, abs, sum, zip, enumerate, tuple, list,
             reversed, slice, round, isinstance, np.finfo)  # fmt: skip
_NUMBERS = (int, float, bool, complex, str, type(None))
_EFFECTS = ("STORE_ATTR", "STORE_GLOBAL", "DELETE_ATTR", "DELETE_GLOBAL", "DELETE_DEREF", "IMPORT",
            "BEFORE_", "LOAD_SPECIAL", "LOAD_NAME", "LOAD_BUILD_CLASS", "LOAD_SUPER",
            "MATCH_")  # fmt: skip
_USUAL_LOOKUP = vars(object)["__getattribute__"]
_OTHER_ATTRIBUTES = ("append", "extend", "values", "indices", "eps", "tiny")


class Impure(Exception):
    pass


@dataclass
class Reads:
    fixed: list[tuple[Reader, Any]] = field(default_factory=list)  # each must give that very object
    varying: list[Reader] = field(default_factory=list)  # numbers, and PyTorch's tensors


def is_leaf(value: Any) -> bool:
    """Whether `signatures.py` can tell all that the function could."""
    cls = type(value)
    if cls is tuple:
        return all(map(is_leaf, value))
    return cls in _NUMBERS or (is_constant(cls) and not isinstance(value, type))


def _takes_tensors(function: Any) -> bool:
    """So that the trace sees its calls."""
    overloads = function._dispatcher.overloads if isinstance(function, Binding) else ()
    return bool(overloads) and all(any(p.takes_tensors for p in o.parameters) for o in overloads)


def _is_pure_callable(value: Any) -> bool:
    if any(value is each for each in _BUILTINS) or getattr(value, "__self__", None) is math:
        return True
    if isinstance(value, type) and issubclass(value, np.number):
        return True
    if type(value).__hash__ is None:
        return False
    if _takes_tensors(value) or numpy_functions.is_pure(value):
        return True
    if (module := torch_library()) is None:
        return False
    functions, torch = module.torch_functions, sys.modules["torch"]
    is_factory = value in functions.FACTORIES or value is torch.finfo
    return is_factory or _takes_tensors(functions.counterparts().get(value))


def _is_tensors_attribute(name: str) -> bool:
    classes = (Tensor, np.ndarray, getattr(sys.modules.get("torch"), "Tensor", Tensor))
    return name[0] != "_" and (name in _OTHER_ATTRIBUTES or any(hasattr(c, name) for c in classes))


def _then(reader: Reader, step: Callable[[Any], Any]) -> Reader:
    return lambda arguments: step(reader(arguments))


class _Analysis:
    def __init__(self, arguments: Sequence[Any]) -> None:
        self.reads, self._arguments = Reads(), arguments
        self._seen: set[Any] = set()

    def _fix(self, reader: Reader) -> None:
        self.reads.fixed.append((reader, reader(self._arguments)))

    def _chain(self, reader: Reader, names: Sequence[str]) -> int:
        """Follows attributes up to a value that is understood. Gives how many it took."""
        for count in range(len(names) + 1):
            value = reader(self._arguments)
            library = library_of(type(value))
            if is_leaf(value) or (library and library.sees_every_call):
                self.reads.varying.append(reader)
                return count
            if callable(value) and (_is_pure_callable(value) or type(value) is FunctionType):
                self._fix(reader)
                if not _is_pure_callable(value):
                    self.function(value, ())
                return count
            if library or count == len(names):
                raise Impure
            member = inspect.getattr_static(type(value), names[count], None)
            if hasattr(member, "__get__") and type(member) is not MemberDescriptorType:
                raise Impure
            if not isinstance(value, ModuleType):
                self._require_plain_attributes(value, names[count])
                self._fix(_then(reader, type))
            reader = _then(reader, attrgetter(names[count]))
        raise AssertionError

    def _require_plain_attributes(self, value: Any, name: str) -> None:
        """A module of a network finds its parameters by `__getattr__`, and does nothing else."""
        cls = type(value)
        finder = getattr(getattr(cls, "__getattr__", None), "__module__", "torch.nn")
        is_usual = inspect.getattr_static(cls, "__getattribute__") is _USUAL_LOOKUP
        if not (is_usual and finder.startswith(("torch.nn", "pyops.nn")) and hasattr(value, name)):
            raise Impure

    def _root(self, function: Any, op: dis.Instruction, objects: dict[str, int]) -> Reader | None:
        name, free = op.argval, function.__code__.co_freevars
        if op.opname == "LOAD_GLOBAL":
            own, builtins = function.__globals__, function.__builtins__
            return lambda _: own[name] if name in own else builtins[name]
        is_load = op.opname.startswith(("LOAD_FAST", "LOAD_DEREF"))
        if op.opname == "LOAD_DEREF" and name in free:
            cell = function.__closure__[free.index(name)]
            return lambda _: cell.cell_contents
        if is_load and type(name) is str and name in objects:
            position = objects[name]
            return lambda arguments: arguments[position]
        mentioned = name if type(name) is tuple else (name,)
        is_variable = "FAST" in op.opname or "DEREF" in op.opname
        if is_variable and any(each in objects or each in free for each in mentioned):
            raise Impure
        return None

    def _code(self, function: Any, code: CodeType, objects: dict[str, int]) -> None:
        ops = [op for op in dis.get_instructions(code) if op.opname != "EXTENDED_ARG"]
        position = 0
        while position < len(ops):
            op, position = ops[position], position + 1
            is_attribute = op.opname in ("LOAD_ATTR", "LOAD_METHOD")
            if op.opname.startswith(_EFFECTS) or (
                is_attribute and not _is_tensors_attribute(op.argval)
            ):
                raise Impure
            if isinstance(op.argval, CodeType):
                own = {*op.argval.co_varnames, *op.argval.co_cellvars}
                if not own.isdisjoint([*objects, *function.__code__.co_freevars]):
                    raise Impure
                self._code(function, op.argval, objects)
            elif op.opname != "LOAD_CLOSURE" and (root := self._root(function, op, objects)):
                names = []
                for later in ops[position:]:
                    if later.opname not in ("LOAD_ATTR", "LOAD_METHOD") or later.is_jump_target:
                        break
                    names.append(later.argval)
                position += self._chain(root, names)

    def function(self, function: Any, objects: Collection[int]) -> None:
        if function in self._seen:
            return
        self._seen.add(function)
        code, defaults = function.__code__, function.__defaults__
        if (
            function.__kwdefaults__
            or not is_leaf(defaults)
            or any(k >= code.co_argcount for k in objects)
        ):
            raise Impure
        for name in ("__code__", "__defaults__", "__kwdefaults__"):
            self._fix(_then(lambda _: function, attrgetter(name)))
        self._code(function, code, {code.co_varnames[k]: k for k in objects})


def reads_of(function: Any, arguments: Sequence[Any], objects: Collection[int]) -> Reads | None:
    """`objects` are the positions of the arguments that are neither tensors nor leaves."""
    analysis = _Analysis(arguments)
    try:
        if type(function) is not FunctionType:
            raise Impure
        analysis.function(function, objects)
    except (Impure, LookupError, AttributeError, ValueError):
        return None
    return analysis.reads
