"""Seeded indexed bodies whose loops carry state. Steps are damped, so that errors do not grow."""

import random

from generator.random_indexed import Body


def indented(lines):
    return [f"    {line}" for line in lines]


class LoopingBody(Body):
    def __init__(self, seed):
        self.states = []  # the names that the next values should read
        super().__init__(seed)

    def temporary(self):
        """The other bodies have enough of these, and each adds to the time of a build."""

    scattered = temporary

    def whole(self, name, axes):
        self.rng.choice([self.chain, self.chain, self.table])(name, axes)

    loop = whole

    def scatter(self, name, axes):
        (self.whole if name in self.outputs else super().scatter)(name, axes)

    def total(self, name, axes):
        self.chain(name, axes)

    def reduction(self, scope, depth):
        return f"(0.02 * {super().reduction(scope, depth)})"

    def leaf(self, scope):
        if self.states and self.rng.random() < 0.5:
            return self.load(scope, self.rng.choice(self.states))
        return super().leaf(scope)

    def head(self, scope, size):
        (index,) = self.indices(size)
        ranges = [size] * 5 + [f"range({size} - 1, -1, -1)", f"range(1, {size})"]
        if size == "I":
            ranges += ["range(ends[{0}, 0], ends[{0}, 1])".format(self.subscript("K", scope))]
        return f"for {index} in {self.rng.choice(ranges)}:", {**scope, index: size}

    def state(self, scope):
        """Its first statement. It then has a value, and may be read."""
        name, axes = self.fresh("c"), self.axes(0, 2 - bool(scope))
        own = self.indices(axes)
        target = f"{name}[{', '.join(own)}]" if axes else name
        lines = [f"{name} = zeros({', '.join(axes)})" if axes else f"{name} = 0"]
        if self.rng.random() < 0.7:
            lines.append(f"{target} = sin({self.value(scope | own, 1)})")
        self.arrays[name] = axes
        self.states.append(name)
        return name, lines

    def update(self, name, scope):
        own = self.indices(self.arrays[name])
        target = f"{name}[{', '.join(own)}]" if own else name
        if own and self.rng.random() < 0.2:  # of one entry
            target, own = self.load(scope, name), {}
        old, new = self.load(scope | own, name), self.value(scope | own, self.rng.choice([1, 1, 2]))
        forms = ["{0} = tanh(0.8 * {1} + 0.1 * {2})"] * 3
        forms += ["{0} = 0.5 * {0} + 0.1 * sin({2})", "{0} *= cos(0.1 * {1} * {2})"]
        line = self.rng.choice(forms).format(target, old, new)
        if own and self.rng.random() < 0.3:
            line = f"{target} += 0.02 * sin({old} * {new})"
        return (
            [f"if {self.condition(scope)}:", f"    {line}"] if self.rng.random() < 0.2 else [line]
        )

    def steps(self, outer, size, ending):
        """A loop and the statements that start its states, with `ending` in each step."""
        names, lines = [], []
        for _ in range(self.rng.choice([1, 1, 2])):
            name, start = self.state(outer)
            names, lines = [*names, name], lines + start
        head, scope = self.head(outer, size)
        body = [line for name in names for line in self.update(name, scope)]
        if not outer and self.rng.random() < 0.25:
            kept = dict(self.arrays), list(self.states)
            body += self.steps(scope, self.rng.choice("JK"), lambda _: [])
            body += self.update(names[0], scope)
            self.arrays, self.states = kept
        elif self.rng.random() < 0.15:
            body += self.shrinking(names[-1])
        at = self.rng.choice([0, len(body), len(body)])
        body = body[:at] + ending(scope) + body[at:]
        if self.rng.random() < 0.2 and not any(line.startswith("for") for line in body):
            index = [*scope][-1]
            lines.append(f"{index} = -1")
            head = f"while {index} < {size} - 1 and {self.load(outer, names[0])} < 0.8:"
            return [*lines, head, *indented([f"{index} += 1", *self.with_exits(body, scope)])]
        return [*lines, head, *indented(self.with_exits(body, scope))]

    def shrinking(self, name):
        own = self.indices(self.arrays[name])
        first, target = (
            f"{name}[{', '.join(at)}]" if own else name for at in ("0" * len(own), own)
        )
        return [f"while abs({first}) > 0.2:", f"    {target} = 0.7 * sin({target})"]

    def with_exits(self, body, scope):
        """Each stands between two statements, and is seldom taken."""
        for word in ("break", "continue"):
            if self.rng.random() < 0.25:
                starts = [k for k, line in enumerate(body) if line[0] != " "]
                at = self.rng.choice([*starts, len(body)])
                test = f"{self.load(scope, 'x')} + {self.load(scope, self.states[-1])} > 1"
                body = [*body[:at], f"if {test}:", f"    {word}", *body[at:]]
        return body

    def chain(self, name, axes):
        def ending(scope):
            own = self.indices(axes[1:])
            places = ", ".join([*scope, *own])
            value = f"{self.load(scope | own, self.states[-1])} * {self.value(scope | own, 1)}"
            if not axes:
                return [f"{name} += sin({value})"]
            return [f"{name}[{places}] {self.rng.choice(['=', '+='])} {value}"]

        is_stepwise = self.rng.random() < 0.75
        self.lines += self.steps({}, axes[:1] or "I", ending if is_stepwise else lambda _: [])
        if not is_stepwise or self.rng.random() < 0.3:
            scope = self.indices(axes)
            target = f"{name}[{', '.join(scope)}]" if axes else name
            self.lines.append(f"{target} += {self.load(scope, self.states[-1])}")

    def table(self, name, axes):
        """The output reads its own entries, some of which the loops have yet to write."""
        if self.rng.random() < 0.6:
            scope = self.indices(axes)
            self.lines.append(f"{name}[{', '.join(scope)}] = {self.value(scope, 1)}")
        self.arrays[name], scope, heads = axes, {}, []
        self.states.append(name)
        for size in axes[: self.rng.randint(1, len(axes))]:
            head, scope = self.head(scope, size)
            heads.append(head)
        looped, scope = dict(scope), scope | self.indices(axes[len(scope) :])
        target = f"{name}[{', '.join(scope)}]"
        near = [f"{index} - {self.rng.randint(0, 2)}" for index in scope]
        before = (
            f"({name}[{', '.join(near)}] if {' and '.join(f'{at} >= 0' for at in near)} else s)"
        )
        lines = [
            f"{target} = tanh(0.5 * {before} + 0.1 * {self.value(scope, self.rng.choice([1, 2]))})"
        ]
        if self.rng.random() < 0.3:
            lines.append(f"{target} += 0.1 * sin({self.value(scope, 1)})")
        if self.rng.random() < 0.3:
            lines = [f"if {self.condition(looped)}:", *indented(lines)]
        lines = self.with_exits(lines, looped)
        for head in reversed(heads):
            lines = [head, *indented(lines)]
        self.lines += lines


class NestedBody(Body):
    """Loops that change single entries in place, whose inner ranges vary and may be empty."""

    OUTER = ("I", "range(1, I)", "range(I - 1, -1, -1)", "range(0, I, 2)", "range(ends[0, 1])")
    INNER = ("range({})", "range({} + 1, I)", "range({}, -1, -1)", "range(I - 1, {}, -1)")

    def __init__(self, seed):
        self.rng, self.outputs = random.Random(seed), {"out": "I"}
        self.lines = ["out[i] = x[i, 0]", "level, grid = s, zeros(I, I)", *self.nest([])]
        self.lines.append("out[i] += level + sum(grid[i, j] * (j + 1) for j in I)")

    def index(self, names):
        forms = ["{}"] * 4 + ["I - 1 - {}", "max({} - 1, 0)", "({} + 1) % I", "0"]
        return self.rng.choice(forms).format(self.rng.choice(names))

    def entry(self, names):
        first, second = self.index(names), self.index(names)
        return self.rng.choice([f"out[{first}]", f"grid[{first}, {second}]", "level"])

    def operand(self, names):
        return self.rng.choice([self.entry(names), f"x[{self.index(names)}, 0]"])

    def nest(self, names):
        inner = [each.format(name) for name in names[-1:] for each in self.INNER]
        names = [*names, "pqr"[len(names)]]
        body = [line for _ in range(self.rng.randint(1, 2)) for line in self.statement(names)]
        return [f"for {names[-1]} in {self.rng.choice([*self.OUTER, *inner])}:", *indented(body)]

    def statement(self, names):
        value = f"sin({self.operand(names)} + 0.5 * {self.operand(names)} + 0.1)"
        update = f"{self.entry(names)} {self.rng.choice(['=', '=', '+='])} 0.7 * {value}"
        test, row = f"if {self.operand(names)} > 0.4321:", self.index(names)
        first, second = self.entry(names), self.entry(names)
        forms = [
            [update],
            [update],
            [test, f"    {update}"],
            [test, f"    {self.rng.choice(['break', 'continue'])}", update],
            [f"{first}, {second} = {second}, {value}"],
            [f"grid[{row}, i] = 0.5 * grid[{self.index(names)}, i] + {value} * out[i]"],
        ]
        is_deeper = self.rng.random() < (0.6, 0.1, 0)[len(names) - 1]
        return self.nest(names) if is_deeper else self.rng.choice(forms)
