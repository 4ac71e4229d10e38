"""Modules that hold a list or a dict of modules or parameters."""

from __future__ import annotations

import itertools
import operator
from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from typing import Any, Generic, Self, TypeVar, overload

from pyops._core._overrides import attributes_of
from pyops._runtime import _errors
from pyops._tensor import Tensor
from pyops.nn._module import Module
from pyops.nn._parameter import Parameter

T = TypeVar("T")


class _Container(Module, Generic[T]):
    """Its items are attributes, named by the keys of `_names`."""

    @property
    def _names(self) -> dict[str, bool]:
        return self._module_names

    def _checked(self, item: T) -> T:
        if item is not None and not isinstance(item, Module):
            raise TypeError(f"{type(self).__name__} holds modules, not {_errors.type_name(item)}")
        return item

    def _put(self, name: str, item: Any) -> None:
        self.add_module(name, item)

    def _items(self) -> dict[str, T]:
        own = attributes_of(self)
        return {name: own[name] for name in self._names}

    def __len__(self) -> int:
        return len(self._names)


class _OfParameters(_Container[Any]):
    """Tensors become parameters. Other values are kept too, so the order needs its own table."""

    def __init__(self) -> None:
        super().__init__()
        self._item_names: dict[str, bool] = {}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state | {"_item_names": dict(state["_item_names"])})

    @property
    def _names(self) -> dict[str, bool]:
        return self._item_names

    def _checked(self, item: Any) -> Any:
        is_plain = isinstance(item, Tensor) and not isinstance(item, Parameter)
        return Parameter(item) if is_plain else item

    def _put(self, name: str, item: Any) -> None:
        if name not in self._item_names:
            self.register_parameter(name, None)  # which checks the name
        if not isinstance(item, Parameter):
            self._parameter_names.pop(name, None)
        setattr(self, name, item)
        self._item_names[name] = True

    def __delattr__(self, name: str) -> None:
        super().__delattr__(name)
        self._item_names.pop(name, None)

    def _describe(self, item: Any) -> str:
        if not isinstance(item, Tensor):
            return f"Object of type: {type(item).__name__}"
        size = "x".join(map(str, item.shape))
        return f"Parameter containing: [{item.dtype} of size {size}]"


class _List(_Container[T]):
    def _name_at(self, index: int) -> str:
        names, index = self._names, operator.index(index)
        if not -len(names) <= index < len(names):
            raise IndexError(f"a {type(self).__name__} of {len(names)} has no index {index}")
        return list(names)[index]

    def _renumber(self, items: Iterable[T]) -> None:
        for name in list(self._names):
            delattr(self, name)
        self.extend(items)

    def _like(self, items: dict[str, T]) -> Self:
        return type(self)().extend(items.values())

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return self._like(dict(list(self._items().items())[index]))
        return attributes_of(self)[self._name_at(index)]

    def __setitem__(self, index: int, item: T) -> None:
        self._put(self._name_at(index), self._checked(item))

    def __delitem__(self, index: int | slice) -> None:
        items = list(self)
        del items[index]
        self._renumber(items)

    def __iter__(self) -> Iterator[T]:
        return map(attributes_of(self).__getitem__, self._names)

    def __iadd__(self, items: Iterable[T]) -> Self:
        return self.extend(items)

    def __add__(self, items: Iterable[T]) -> Self:
        return self._like({}).extend([*self, *items])

    def append(self, item: T) -> Self:
        return self.extend([item])

    def extend(self, items: Iterable[T]) -> Self:
        if isinstance(items, Tensor) or not isinstance(items, Iterable):
            found = _errors.type_name(items)
            raise TypeError(f"{type(self).__name__}: expected a list of items, not {found}")
        # A slice of a Sequential keeps its names, so the next number may be taken.
        free = (name for name in map(str, itertools.count(len(self))) if name not in self._names)
        for item in [self._checked(item) for item in items]:
            self._put(next(free), item)
        return self

    def insert(self, index: int, item: T) -> Self:
        items = list(self)
        items.insert(index, self._checked(item))
        self._renumber(items)
        return self

    def pop(self, index: int = -1) -> T:
        item = self[index]
        del self[index]
        return item


class _Dict(_Container[T]):
    def __getitem__(self, key: str) -> T:
        if key not in self._names:
            raise KeyError(key)
        item: T = attributes_of(self)[key]
        return item

    def __setitem__(self, key: str, item: T) -> None:
        self._put(key, self._checked(item))

    def __delitem__(self, key: str) -> None:
        self.pop(key)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __contains__(self, key: str) -> bool:
        return key in self._names

    def keys(self) -> KeysView[str]:
        return self._names.keys()

    def values(self) -> ValuesView[T]:
        return self._items().values()

    def items(self) -> ItemsView[str, T]:
        return self._items().items()

    def pop(self, key: str) -> T:
        item = self[key]
        delattr(self, key)
        return item

    def clear(self) -> None:
        for key in list(self):
            delattr(self, key)

    def update(self, items: Mapping[str, T] | Iterable[tuple[str, T]]) -> None:
        for key, item in dict(items).items():
            self[key] = item


class Sequential(_List[Module]):
    """Calls its modules in turn, each on the result of the last. One dict may give them names."""

    def __init__(self, *modules: Module | Mapping[str, Module]) -> None:
        super().__init__()
        named = modules[0] if len(modules) == 1 and isinstance(modules[0], Mapping) else None
        pairs: Iterable[tuple[object, Any]] = enumerate(modules) if named is None else named.items()
        for name, module in pairs:
            self.add_module(str(name), self._checked(module))

    def _like(self, items: dict[str, Module]) -> Any:
        return Sequential(items)  # a subclass's constructor may take anything

    def __mul__(self, count: int) -> Sequential:
        if operator.index(count) <= 0:
            raise ValueError(f"a Sequential can be repeated once or more, not {count} times")
        return Sequential(*list(self) * count)

    __rmul__ = __mul__

    def forward(self, input: Any) -> Any:
        own = self.__dict__
        for name in self._module_names:
            input = own[name](input)
        return input


class ModuleList(_List[Module]):
    """A list whose modules are children."""

    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        super().__init__()
        self.extend(() if modules is None else modules)

    def _like(self, items: dict[str, Module]) -> Any:
        return ModuleList(items.values())

    def _children_repr(self) -> list[str]:
        lines, first = [], 0
        for text, run in itertools.groupby(map(repr, self)):
            count = len(list(run))
            label = f"({first}):" if count == 1 else f"({first}-{first + count - 1}): {count} x"
            lines.append(f"{label} {text}")
            first += count
        return lines


class ModuleDict(_Dict[Module]):
    """A dict whose modules are children."""

    def __init__(
        self, modules: Mapping[str, Module] | Iterable[tuple[str, Module]] | None = None
    ) -> None:
        super().__init__()
        self.update(() if modules is None else modules)


class ParameterList(_OfParameters, _List[Any]):
    """A list whose tensors are parameters."""

    def __init__(self, values: Iterable[Any] | None = None) -> None:
        super().__init__()
        self.extend(() if values is None else values)

    def _like(self, items: dict[str, Any]) -> Any:
        return ParameterList(items.values())

    def extra_repr(self) -> str:
        return "\n".join(f"  ({n}): {self._describe(item)}" for n, item in enumerate(self))


class ParameterDict(_OfParameters, _Dict[Any]):
    """A dict whose tensors are parameters. A plain `dict` is added in the order of sorted keys."""

    def __init__(
        self, parameters: Mapping[str, Any] | Iterable[tuple[str, Any]] | None = None
    ) -> None:
        super().__init__()
        self.update(() if parameters is None else parameters)

    def update(self, items: Mapping[str, Any] | Iterable[tuple[str, Any]]) -> None:
        # PyTorch sorts them, and an optimiser's saved state depends on the order of parameters.
        super().update(sorted(items.items()) if type(items) is dict else items)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self._names else default

    def setdefault(self, key: str, default: Any = None) -> Any:
        if key not in self:
            self[key] = default
        return self[key]

    def extra_repr(self) -> str:
        return "\n".join(f"  ({key}): {self._describe(item)}" for key, item in self.items())
