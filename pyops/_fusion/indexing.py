"""Describes any values as an indexed kernel, in which each reads its operands by subscript."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from typing import Any, NamedTuple

from pyops._fusion.dimensions import Dim, Dimensions, long_reads, whole_loop
from pyops._fusion.kernels import Arrangement, Description, Kernel, TooLarge
from pyops._fusion.sizes import Sizes, Sum, literal, plus, times
from pyops._fusion.values import Place, Value

_SLOTS = 28  # what the runtime's limit leaves, beside a backward kernel's own arguments
_MOST_AXES = 10
_SHORT = 4  # a dimension that is taken apart, as x, y and z are, is unrolled up to this size


class _Loop(NamedTuple):
    """In a `Sum`, the index of one of a step's loops."""

    number: int


class _Describer:
    def __init__(self, description: Description) -> None:
        self._description, self._inputs = description, set(description.inputs)
        self._dimensions, self._sizes = Dimensions(description.values), Sizes()
        self._names: dict[Hashable, str] = {}

    def _parts(self, dim: Dim, size: int) -> list[Sum]:
        return [self._sizes.named(*part) for part in self._dimensions.split(dim, size)]

    def _length(self, dim: Dim, size: int) -> Sum:
        """Of a dimension that is not split."""
        return self._parts(dim, size)[0] if size > 1 else literal(1)

    def _inside(
        self, whole: Sum, size: int, start: int, span: Sum, count: int, unit: Sum, n: int
    ) -> Sum:
        """Where `count` elements start within `size`. Offsets may be multiples of `n`."""
        sizes = self._sizes
        before, after = (sizes.related(gap, unit, n) for gap in (start, size - start - count))
        if before is None and after is not None:
            return plus(whole, times(plus(span, after), -1))
        before = sizes.offset(start, unit, n)
        if after is not None and count > 1:
            sizes.equate(whole, plus(before, span, after))
        return before

    def _affine(
        self, value: Value, dim: Dim, size: int, place: Place, loops: list[list[int]]
    ) -> Sum:
        whole, span, moving = self._length(dim, size), literal(1), list[Sum]()
        start, count, unit, longest = place.start, 1, literal(1), 1
        for loop, step in place.steps:
            n, index = value.loops[loop], _Loop(loops[loop][0])
            length = self._length((value, loop), n)
            last = plus(length, literal(-1))
            span, count = plus(span, times(last, abs(step))), count + (n - 1) * abs(step)
            moving += [{index: step}, times(last, -step) if step < 0 else {}]
            start += min(step, 0) * (n - 1)
            unit, longest = (length, n) if n > longest else (unit, longest)
        if size <= _SHORT and not place.steps:
            self._sizes.equate(whole, literal(size))
        return plus(self._inside(whole, size, start, span, count, unit, longest), *moving)

    def _starts(self, value: Value) -> dict[tuple[int, int], Sum]:
        """Where each operand of a join, a paste or a wrap starts, by its position and a loop."""
        starts: dict[tuple[int, int], Sum] = {}
        if value.form == "join":
            loop, total = value.detail[0][0].loop, literal(0)
            for position, operand in enumerate(value.operands):
                starts[position, loop] = total
                total = plus(total, self._length((operand, loop), operand.sizes[loop]))
            self._sizes.equate(self._length((value, loop), value.loops[loop]), total)
        elif value.form == "paste":
            for loop, start, n in value.detail[0]:
                size, own = value.loops[loop], self._length((value.operands[0], loop), n)
                whole = self._length((value, loop), size)
                starts[0, loop] = self._inside(whole, size, start, own, n, own, n)
        elif value.form == "wrap":
            for _, dim, n, place in long_reads(value):
                if place and whole_loop(value, place, n) is None:
                    own, size = self._length(dim, n), value.loops[dim[1]]
                    starts[0, dim[1]] = self._sizes.offset(-place.start, own, n)
                    added = self._sizes.offset(size - n, own, n)
                    self._sizes.equate(self._length((value, dim[1]), size), plus(own, added))
        return starts

    def _step(self, value: Value) -> tuple[list[Any], dict[str, Any]]:
        is_input = value in self._inputs
        lengths: list[Sum] = []
        loops: list[list[int]] = []  # the parts of each, among the `lengths`
        for loop, size in enumerate(value.sizes if is_input else value.loops):
            parts = self._parts((value, loop), size)
            loops.append([*range(len(lengths), len(lengths) + len(parts))])
            lengths += parts
        if len(lengths) > _MOST_AXES:
            raise TooLarge
        kept = [k for d, size in enumerate(value.sizes) if size > 1 for k in loops[d]]
        fields: dict[str, Any] = {"loops": lengths, "kept": kept}
        if is_input:
            return [], fields
        if value.form == "reshape":
            return [[{_Loop(k): 1} for k in kept]], fields
        fields["reduced"] = [k for loop in value.reduced for k in loops[loop]]
        starts, places = self._starts(value), [list[Sum | None]() for _ in value.operands]
        for position, dim, size, place in long_reads(value):
            if place is None:
                places[position].append(None)
            elif (whole := whole_loop(value, place, size)) is not None:
                places[position] += [{_Loop(k): 1} for k in loops[whole]]
            elif (start := starts.get((position, dim[1]))) is not None:
                places[position].append(plus({_Loop(loops[dim[1]][0]): 1}, times(start, -1)))
            else:
                places[position].append(self._affine(value, dim, size, place, loops))
        if value.form in ("join", "paste"):
            fields["detail"] = [
                [(loops[k][0], starts[at, k], self._length((part, k), n)) for k, _, n in windows]
                for at, (part, windows) in enumerate(
                    zip(value.operands, value.detail, strict=False)
                )
            ]
        elif value.form == "scatter":
            fields["detail"] = loops[value.detail][0]
        return places, fields

    def _text(self, item: Any) -> Any:
        """With each `Sum` in its final terms, which are named in the order of their first use."""
        if isinstance(item, list | tuple):
            return [*map(self._text, item)]
        if not isinstance(item, dict):
            return item
        terms = {}
        for key, factor in self._sizes.resolved(item).items():
            if isinstance(key, _Loop):
                terms[str(key.number)] = factor
            else:
                terms["" if key == "" else self._names.setdefault(key, f"n{len(self._names)}")] = (
                    factor
                )
        return dict(sorted(terms.items()))

    def _bind_sizes(self) -> None:
        """Each is read from the shape of an input if it can be, and is an argument if not."""
        description = self._description
        for k, step in enumerate(description.steps[: len(description.inputs)]):
            for dim, length in enumerate(step["loops"]):
                names = [name for name in length if name]
                if len(names) == 1 and length[names[0]] > 0:
                    source = f"x{k}", dim, length[names[0]], length.get("", 0)
                    description.sizes.setdefault(names[0], source)
        for key, name in self._names.items():
            if name not in description.sizes:
                description.sizes[name] = name, None, 1, 0
                description.others[name] = "int", self._sizes.numbers[key]

    def _add_output(self, value: Value, fields: dict[str, Any]) -> None:
        """Its dimensions lie in memory as its library would have them."""
        description, strides = self._description, value.example._strides
        dims = [d for d, size in enumerate(value.sizes) if size > 1]
        parts = [
            (d, n) for d in dims for _, n in self._dimensions.split((value, d), value.sizes[d])
        ]
        order = sorted(range(len(parts)), key=lambda k: -strides[parts[k][0]])
        position = description.positions[value]
        if order != sorted(order):
            description.steps.append(
                {
                    "form": "view",
                    "dtype": value.dtype._name,
                    "reads": [(position, [{str(order.index(k)): 1} for k in range(len(order))])],
                    "detail": None,
                    "loops": [self._text(fields["loops"][fields["kept"][k]]) for k in order],
                    "kept": sorted(order),
                }
            )
            position = len(description.steps) - 1
        description.results.append(position)
        in_memory = sorted(dims, key=lambda d: -strides[d])
        back = [in_memory.index(d) for d in dims]
        sizes = [value.sizes[d] for d in in_memory]
        description.after.append(Arrangement.of(sizes, back, value.sizes))

    def describe(self) -> None:
        description = self._description
        steps = {value: self._step(value) for value in (*description.inputs, *description.values)}
        for value, (places, fields) in steps.items():
            texts = {name: self._text(each) for name, each in fields.items()}
            description.add(value, self._text(places), **texts)
        for value in description.inputs:
            dims = enumerate(value.sizes)
            sizes = [n for d, size in dims for _, n in self._dimensions.split((value, d), size)]
            description.before.append(Arrangement.of((), (), sizes))
        for value in description.outputs:
            self._add_output(value, steps[value][1])
        self._bind_sizes()


def kernel(
    inputs: Sequence[Value],
    values: Sequence[Value],
    outputs: Sequence[Value],
    given: Collection[Any],
    shares_numbers: bool,
) -> Kernel:
    description = Description("indexed", inputs, values, outputs, given, shares_numbers)
    _Describer(description).describe()
    return description.finish(_SLOTS - len(inputs) - len(outputs) - description.gradient_count)
