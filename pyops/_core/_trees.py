"""Nested tuples, lists and dicts. Anything else is a leaf."""

from __future__ import annotations

import functools
import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pyops._core._size import Size

_LISTS = (tuple, list)
_CONTAINERS = (*_LISTS, dict)


def _children(tree: Any) -> Iterable[Any] | None:
    if not isinstance(tree, _CONTAINERS) or type(tree) is Size:
        return None
    return tree.values() if isinstance(tree, dict) else tree


def leaves(tree: Any) -> list[Any]:
    if (children := _children(tree)) is None:
        return [tree]
    found: list[Any] = []
    for child in children:
        found += leaves(child) if isinstance(child, _CONTAINERS) else (child,)
    return found


def flattened(values: Iterable[Any]) -> list[Any]:
    """The values, with each list replaced by its items."""
    found: list[Any] = []
    for value in values:
        if isinstance(value, _LISTS):
            found += value
        else:
            found.append(value)
    return found


def mapped(function: Callable[[Any], Any], tree: Any) -> Any:
    """Lists and dicts are always copied, since whoever gets them may change them."""
    if (children := _children(tree)) is None:
        return function(tree)
    items = [mapped(function, c) if isinstance(c, _CONTAINERS) else function(c) for c in children]
    if type(tree) is list:
        return items
    if isinstance(tree, tuple) and all(map(operator.is_, items, children)):
        return tree
    cls = type(tree)
    if isinstance(tree, dict):
        pairs = zip(tree, items, strict=True)
        return cls(tree.default_factory, pairs) if isinstance(tree, defaultdict) else cls(pairs)
    return getattr(cls, "_make", cls)(items)


def rebuilt(tree: Any, new_leaves: Iterable[Any]) -> Any:
    return mapped(functools.partial(next, iter(new_leaves)), tree)


def outline(tree: Any) -> str:
    """For messages."""
    return repr(mapped(lambda _: ..., tree)).replace("Ellipsis", "*")


def _aligned(other: Any, tree: Any, spreads: bool) -> Iterator[Any]:
    children = _children(tree)
    if _children(other) is None and (spreads or children is None):
        yield from [other] * len(leaves(tree))
    elif isinstance(tree, dict) and isinstance(other, dict) and tree.keys() == other.keys():
        for key, child in tree.items():
            yield from _aligned(other[key], child, spreads)
    elif (
        children is not None and isinstance(tree, tuple | list) and isinstance(other, tuple | list)
    ):
        for theirs, child in zip(other, tree, strict=True):
            yield from _aligned(theirs, child, spreads)
    else:
        raise ValueError


def aligned(what: str, other: Any, tree: Any, spreads: bool = False) -> list[Any]:
    """The leaf of `other` for each of the tree's. With `spreads`, one may stand for a subtree."""
    try:
        return list(_aligned(other, tree, spreads))
    except ValueError:
        shown = repr(other) if spreads else outline(other)
        raise ValueError(f"{what} {shown} must have the structure {outline(tree)}") from None
