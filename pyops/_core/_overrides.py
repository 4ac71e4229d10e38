"""Attributes that have other values in one thread, as a module's do under `functional_call`.

An object's own attributes never change. While any thread overrides one, its class has a descriptor
of that name, which looks up what the reading thread should see. So at other times a read costs
nothing extra.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType
from typing import Any, NamedTuple

from pyops._runtime._locks import lock_of


class Override(NamedTuple):
    owner: object
    values: dict[str, Any]


Overrides = Mapping[int, Override]  # by the owner's id

_ABSENT: Any = object()
_current: ContextVar[Overrides] = ContextVar("overrides", default=MappingProxyType({}))
current = _current.get


def attributes_of(owner: object) -> Mapping[str, Any]:
    """Like `vars`, as this thread sees them."""
    override = current().get(id(owner))
    return vars(owner) if override is None else ChainMap(override.values, vars(owner))


def place_of(owner: object, name: str) -> dict[str, Any]:
    """Where this thread reads and writes the attribute."""
    override = current().get(id(owner))
    return override.values if override and name in override.values else vars(owner)


class _Descriptor:
    def __init__(self, cls: type, name: str) -> None:
        self.cls, self.name, self.users = cls, name, 0
        self.shadowed = vars(cls).get(name, _ABSENT)

    def __get__(self, owner: object, cls: type) -> Any:
        if owner is not None:
            value = place_of(owner, self.name).get(self.name, _ABSENT)
            if value is not _ABSENT:
                return value
        if self.shadowed is _ABSENT:
            return getattr(super(self.cls, cls if owner is None else owner), self.name)
        binds = hasattr(type(self.shadowed), "__get__")
        return self.shadowed.__get__(owner, cls) if binds else self.shadowed

    def __set__(self, owner: object, value: Any) -> None:
        place_of(owner, self.name)[self.name] = value

    def __delete__(self, owner: object) -> None:
        if place_of(owner, self.name).pop(self.name, _ABSENT) is _ABSENT:
            raise AttributeError(self.name)


def _install(cls: type, name: str) -> _Descriptor:
    with lock_of(cls):
        if not isinstance(descriptor := vars(cls).get(name), _Descriptor):
            setattr(cls, name, descriptor := _Descriptor(cls, name))
        descriptor.users += 1
    return descriptor


def _uninstall(descriptor: _Descriptor) -> None:
    with lock_of(descriptor.cls):
        descriptor.users -= 1
        if not descriptor.users and descriptor.shadowed is _ABSENT:
            delattr(descriptor.cls, descriptor.name)
        elif not descriptor.users:
            setattr(descriptor.cls, descriptor.name, descriptor.shadowed)


@contextmanager
def overriding(overrides: Overrides) -> Iterator[None]:
    """Within it, these take the place of this thread's overrides."""
    places = {(type(owner), name) for owner, values in overrides.values() for name in values}
    installed = []
    token = _current.set(overrides)
    try:
        for place in places:
            installed.append(_install(*place))
        yield
    finally:
        _current.reset(token)
        for descriptor in installed:
            _uninstall(descriptor)
