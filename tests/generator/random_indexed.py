"""Seeded indexed bodies, with subscripts in range and values that are smooth almost anywhere."""

import random
import re

import numpy as np

# `at` holds subscripts of K, and each row of `ends` a range within I.
FLOATING = {"x": "IJ", "y": "JK", "w": "K", "s": ""}
INTEGRAL = {"at": "I", "ends": "K2"}
UNARY = ("tanh({})", "sin({})", "sigmoid({})", "-{}", "sqrt(1 + square({}))", "(alpha * {})")
BINARY = ("({} + {})", "({} - {})", "({} * {})", "({} * {})", "({} / (2 + cos({})))", "max({}, {})")
MODES = ("0", "0.5", '"reflect"', '"replicate"', '"circular"')


class Body:
    """A scope maps each index to the size that it ranges over."""

    def __init__(self, seed):
        self.rng, self.lines, self.count = random.Random(seed), [], 0
        self.arrays, self.extended = dict(FLOATING), {}
        self.outputs = {"out": self.axes(1, 2)}
        if self.rng.random() < 0.3:
            self.outputs["extra"] = self.axes(0, 2)
        for _ in range(self.rng.randint(0, 2)):
            self.rng.choice([self.temporary, self.temporary, self.scattered, self.extension])()
        for name, axes in self.outputs.items():
            forms = [self.whole, self.whole, self.loop, self.scatter] if axes else [self.total]
            self.rng.choice(forms)(name, axes)

    def axes(self, least, most):
        return "".join(self.rng.choices("IJK", k=self.rng.randint(least, most)))

    def fresh(self, stem):
        self.count += 1
        return f"{stem.lower()}{self.count}"

    def indices(self, axes):
        return {self.fresh(size): size for size in axes}

    def affine(self, scope):
        chosen = self.rng.sample(list(scope), min(len(scope), self.rng.choice([1, 1, 2])))
        terms = [self.rng.choice(["{}", "{}", "2 * {}", "-{}"]).format(name) for name in chosen]
        return " + ".join([*terms, str(self.rng.randint(-2, 2))])

    def subscript(self, size, scope):
        own = [name for name in scope if scope[name] == size]
        if own and self.rng.random() < 0.85:
            forms = ["{0}"] * 6 + ["{1} - 1 - {0}", "min({0} + 1, {1} - 1)", "{0} // 2"]
            return self.rng.choice(forms).format(self.rng.choice(own), size)
        if size == "K" and self.rng.random() < 0.6:
            return f"at[{self.subscript('I', scope)}]"
        if self.rng.random() < 0.2:
            return f"int(3 * w[{self.subscript('K', scope)}]) % {size}"
        return f"({self.affine(scope)}) % {size}" if scope else "0"

    def load(self, scope, name=None):
        name = name or self.rng.choice(list(self.arrays))
        subscripts = ", ".join(self.subscript(size, scope) for size in self.arrays[name])
        return f"{name}[{subscripts}]" if subscripts else name

    def condition(self, scope):
        if not scope or self.rng.random() < 0.35:
            return f"{self.load(scope, self.rng.choice('xyw'))} > 0.1"
        first, last = self.rng.choice(list(scope)), list(scope)[-1]
        form = self.rng.choice(["{1} <= {0}", "{1} != {0}", "abs({0} - {1}) < 2", "{1} % 2 == 0"])
        return form.format(first, last) if first != last else f"{last} % 3 != 1"

    def leaf(self, scope):
        draw = self.rng.random()
        if self.extended and draw < 0.4:
            name = self.rng.choice(list(self.extended))
            return f"{name}[{', '.join(self.affine(scope) for _ in self.extended[name])}]"
        if scope and draw > 0.92:
            return f"(float({self.rng.choice(list(scope))}) / I)"
        if draw > 0.85:
            at = self.affine(scope)
            return f"(w[{at}] if 0 <= {at} < K else s)"
        newest = list(self.arrays)[-1]  # so that a temporary is read at several places
        return self.load(scope, newest if newest not in FLOATING and draw < 0.6 else None)

    def reduction(self, scope, depth):
        name = self.rng.choice(["sum"] * 5 + ["mean", "max", "min", "logsumexp", "prod"])
        inner, clauses = dict(scope), []
        for index, size in self.indices(self.axes(1, 1 + (len(scope) < 2))).items():
            over = self.rng.choice(
                [size] * 4 + [f"range(0, {size}, 2)", f"range({size} - 1, -1, -1)"]
            )
            may_be_empty = name in ("sum", "prod")
            if size == "I" and may_be_empty and self.rng.random() < 0.5:
                over = "range(ends[{0}, 0], ends[{0}, 1])".format(self.subscript("K", inner))
            inner[index] = size
            clauses.append(f"for {index} in {over}")
            if self.rng.random() < 0.3:
                clauses.append(
                    f"if {self.condition(inner)}" + ("" if may_be_empty else f" or {index} == 0")
                )
        term = self.value(inner, depth - 1)
        term = f"cos({term})" if name == "prod" else term
        return f"{name}({term} {' '.join(clauses)})"

    def value(self, scope, depth=2):
        draw = self.rng.random()
        if not depth:
            return self.leaf(scope)
        if draw < 0.35 and len(scope) < 3:
            return self.reduction(scope, depth)
        if draw > 0.85:
            yes, no = self.value(scope, depth - 1), self.leaf(scope)
            return f"({yes} if {self.condition(scope)} else {no})"
        form = self.rng.choice(UNARY if draw > 0.7 else BINARY)
        return form.format(*(self.value(scope, depth - 1) for _ in range(form.count("{}"))))

    def anchored(self, scope):
        """A value in which each index subscripts an axis alone, which gives it its range."""
        anchors = {"I": "x[{}, 0]", "J": "y[{}, K - 1]", "K": "w[{}]"}
        factors = " * ".join(anchors[size].format(index) for index, size in scope.items())
        return f"{self.value(scope)} {self.rng.choice('+*')} {factors}"

    def temporary(self):
        name, axes = self.fresh("t"), self.axes(0, 2)
        scope = self.indices(axes)
        target = f"{name}[{', '.join(scope)}]" if axes else name
        self.lines.append(f"{target} = {self.anchored(scope) if axes else self.value(scope)}")
        self.arrays[name] = axes

    def extension(self):
        name, source = self.fresh("u"), self.rng.choice([a for a in self.arrays if self.arrays[a]])
        self.lines.append(f"{name} = extend({source}, {self.rng.choice(MODES)})")
        self.extended[name] = self.arrays[source]

    def scattered(self):
        name, axes = self.fresh("t"), self.axes(1, 2)
        start = self.rng.choice(["zeros({})", "full(({},), 0.25)"]).format(", ".join(axes))
        self.lines.append(f"{name} = {start}")
        self.scatter(name, axes)
        self.arrays[name] = axes

    def scatter(self, name, axes):
        scope = self.indices("I" + self.axes(0, 1))
        place = [self.subscript(size, scope) for size in axes]
        target, value = f"{name}[{', '.join(place)}]", self.anchored(scope)
        forms = ["{0} += {1}", "{0} += {1}", "{0} -= {1}"]
        if set(scope) <= set(re.findall(r"\w+", target)):
            forms += ["{0} = {1}", "{0} = max({0}, {1})", "{0} = min({0}, {1})"] * 2
        self.lines.append(self.rng.choice(forms).format(target, value))

    def total(self, name, axes):
        self.lines.append(f"{name} = {self.reduction({}, 3)}")

    def whole(self, name, axes):
        scope = self.indices(axes)
        self.lines.append(f"{name}[{', '.join(scope)}] = {self.value(scope, 3)}")
        if self.rng.random() < 0.2:
            self.scatter(name, axes)

    def loop(self, name, axes):
        scope = self.indices(axes)
        (index, size), local = next(iter(scope.items())), self.fresh("v")
        outer, target = {index: size}, f"{name}[{', '.join(scope)}]"
        lines = [f"{local} = {self.value(outer, 1)}"]
        if self.rng.random() < 0.5:
            ((step, steps),) = self.indices(self.axes(1, 1)).items()
            update = self.rng.choice(["{0} += {1}", "{0} *= cos({1})", "{0} = max({0}, {1})"])
            term = self.value({**outer, step: steps}, 1)
            lines += [f"for {step} in {steps}:", f"    {update.format(local, term)}"]
        stores = [f"{target} = {local} {sign} {self.value(scope, 1)}" for sign in "*+"]
        if self.rng.random() < 0.6:
            lines += [f"if {self.condition(outer)}:", f"    {stores[0]}"]
            lines += ["else:", f"    {stores[1]}"] if self.rng.random() < 0.7 else []
        else:
            lines.append(stores[0])
        self.lines += [f"for {index} in {size}:", *(f"    {line}" for line in lines)]


def _shapes(tensors):
    return ", ".join(
        f"{name}[{', '.join(axes)}]" if axes else name for name, axes in tensors.items()
    )


def random_entry(seed, dtypes="float64", kind=Body):
    """The operator `f<seed>`."""
    body, tensors = kind(seed), FLOATING | INTEGRAL
    arguments, outputs = (
        ", ".join(f"Tensor {n}" for n in names) for names in (tensors, body.outputs)
    )
    lines = [
        f"- func: f{seed}({arguments}, float alpha) -> ({outputs})",
        f"dtypes: {dtypes}",
        "arg_dtypes: {at: int64, ends: int64}",
        f"shapes: {_shapes(tensors)} -> {_shapes(body.outputs)}",
        "indexed: |",
        *(f"  {line}" for line in body.lines),
    ]
    return "\n  ".join(lines) + "\n"


def random_arguments(rng, sizes, leading):
    """Each tensor has all of the leading axes, or some as 1, or only the last of them."""
    arguments = {"alpha": 0.75}
    for name, axes in (FLOATING | INTEGRAL).items():
        own = [size if rng.random() < 0.7 else 1 for size in leading]
        shape = (*own[rng.integers(len(own) + 1) :], *({**sizes, "2": 2}[axis] for axis in axes))
        if name in FLOATING:
            arguments[name] = np.asarray(rng.uniform(-1.5, 1.5, shape))
        else:
            arguments[name] = rng.integers(0, sizes["K"] if name == "at" else sizes["I"] + 1, shape)
    return arguments
