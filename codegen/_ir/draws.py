"""`rand()` and `randn()`, as functions of where they are drawn, which a gradient can repeat."""

from __future__ import annotations

import math
from collections.abc import Sequence

from .._dtypes import FLOAT32, INT64, DType
from . import algebra, arrays, graph
from .graph import BATCH, Node, Type

# The further arguments of a kernel that draws. `ITEMS` is a mere layout, each of whose elements is
# its own offset. Under `vmap`, `FIRSTS` numbers the examples on from each other.
ITEMS, FIRSTS = (
    arrays.tensor(name, Type(INT64), (arrays.ITEMS,)) for name in ("_numbers", "_firsts")
)
SEED, STREAM = graph.scalar("_seed", INT64), graph.scalar("_stream", INT64)
# 2**64 over the golden ratio, whose multiples keep as far from each other as any can.
_SPREAD = 0x9E3779B97F4A7C15 - (1 << 64)


def _apply(name: str, *args: Node | float) -> Node:
    nodes = tuple(arg if isinstance(arg, Node) else algebra.constant(arg) for arg in args)
    return algebra.apply(name, nodes, INT64)


def _mixed(first: Node, *others: Node) -> Node:
    for other in others:
        first = _apply("add", _apply("mul", first, _SPREAD), algebra.cast(other, Type(INT64)))
    return first


def _words(key: Node, counter: Node) -> tuple[Node, Node]:
    return _apply("_low_word", key, counter), _apply("_high_word", key, counter)


def _key(number: int) -> Node:
    seed, stream = (algebra.cast(each, Type(INT64)) for each in (SEED, STREAM))
    words = _words(seed, _mixed(stream, algebra.index(number)))
    low, high = (algebra.cast(each, Type(INT64)) for each in words)
    low = _apply("bitwise_and", low, (1 << 32) - 1)
    return _apply("bitwise_or", low, _apply("bitwise_left_shift", high, 32))


def _fraction(word: Node, bits: int, dtype: DType) -> Node:
    """Of its lowest bits."""
    whole = algebra.cast(_apply("bitwise_and", word, (1 << bits) - 1), Type(dtype))
    return _apply("mul", whole, 2.0**-bits)


def _uniform(words: Sequence[Node], dtype: DType) -> Node:
    if dtype is FLOAT32:
        return _fraction(words[0], 24, dtype)
    finer = _apply("mul", _fraction(words[1], 29, dtype), 2.0**-24)
    return _apply("add", _fraction(words[0], 24, dtype), finer)


def draw(name: str, site: int, indices: Sequence[Node], dtype: DType) -> Node:
    """`site` tells the calls of a formula apart."""
    item = _apply("add", *(arrays.load(each, (BATCH.index,)) for each in (ITEMS, FIRSTS)))
    counter = _mixed(item, *indices)
    words = _words(_key(2 * site), counter)
    if name == "rand":
        return _uniform(words, dtype)
    # By the Box-Muller transform.
    others = words[1:] if dtype is FLOAT32 else _words(_key(2 * site + 1), counter)
    logarithm = _apply("log", _apply("sub", 1, _uniform(words, dtype)))
    angle = _apply("mul", _uniform(others, dtype), 2 * math.pi)
    return _apply("mul", _apply("sqrt", _apply("mul", logarithm, -2)), _apply("cos", angle))
