"""What a function reads besides its arguments. A trace holds only while that stays the same."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from inspect import getattr_static
from types import CodeType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any

_PLAIN = (int, float, complex, str, type(None))
_LIBRARIES = {"pyops", "numpy", "torch", *sys.stdlib_module_names} - {"__main__"}
_LONGEST_LIST = 256
_ABSENT = (LookupError, AttributeError, ValueError)  # the last, of an empty cell


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _is_library(name: str | None) -> bool:
    return (name or "").partition(".")[0] in _LIBRARIES


class Surroundings:
    """Follows globals and closures, and from them the attributes and keys that the code names."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.literals: dict[int, Any] = {}  # those of its source and its helpers', by identity
        self._watched: list[tuple[Callable[[], Any], Any]] = []
        self._seen: dict[tuple[int, frozenset[Any]], Any] = {}  # which keeps each id in use
        self._visit(function, frozenset())

    def changed(self) -> bool:
        try:
            for read, value in self._watched:
                if read() is not value:
                    return True
        except _ABSENT:
            return True
        return False

    def _watch(self, read: Callable[[], Any], words: frozenset[Any]) -> None:
        with suppress(*_ABSENT):
            value = read()
            if not (isinstance(value, ModuleType) and _is_library(value.__name__)):
                self._watched.append((read, value))
                self._visit(value, words)

    def _visit_function(self, function: FunctionType, words: frozenset[Any]) -> None:
        if _is_library(function.__globals__.get("__name__")):
            if hasattr(function, "__wrapped__"):  # another fused function
                self._visit(function.__wrapped__, words)
            return
        codes = list(_codes(function.__code__))
        constants = [c for code in codes for c in code.co_consts if isinstance(c, _PLAIN)]
        self.literals |= {id(constant): constant for constant in constants}
        names = {name for code in codes for name in code.co_names}
        words = frozenset({*names, *constants})
        for name in names & function.__globals__.keys():
            self._watch(partial(function.__globals__.__getitem__, name), words)
        for cell in function.__closure__ or ():
            self._watch(partial(getattr, cell, "cell_contents"), words)
        for default in (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()):
            self._visit(default, words)

    def _visit(self, value: Any, words: frozenset[Any]) -> None:
        key = (id(value), frozenset() if isinstance(value, FunctionType) else words)
        if isinstance(value, _PLAIN) or key in self._seen:
            return
        self._seen[key] = value
        if isinstance(value, FunctionType):
            self._visit_function(value, words)
        elif isinstance(value, partial):
            for part in (value.func, *value.args, *value.keywords.values()):
                self._visit(part, words)
        elif isinstance(method := getattr(value, "__func__", None), FunctionType):
            self._visit(method, words)
            names = (name for code in _codes(method.__code__) for name in code.co_names)
            self._visit(getattr(value, "__self__", None), frozenset(names))
        elif isinstance(value, dict):
            for word in words & value.keys():
                self._watch(partial(value.__getitem__, word), words)
        elif isinstance(value, list | tuple):
            for index in range(min(len(value), _LONGEST_LIST)):
                self._watch(partial(value.__getitem__, index), words)
        else:
            for word in words:
                found = getattr_static(value, word, self) if isinstance(word, str) else self
                if found is self:
                    continue
                if isinstance(value, ModuleType) or not hasattr(found, "__get__"):
                    self._watch(partial(getattr, value, word), words)
                elif isinstance(found, FunctionType):  # a method, which each read makes anew
                    self._visit(getattr(value, word), words)
                elif isinstance(found, MemberDescriptorType):
                    self._watch(partial(getattr, value, word), words)
