"""Operators with loops or random numbers, each built when it is first used."""

import functools
import re

from generator.miniature import load

OPERATORS = """
- func: halvings(Tensor self) -> (Tensor rest, Tensor steps)
  max_steps: 12
  pointwise: |
    x, n = self, 0
    while x > 1:
        x, n = x / 2, n + 1
    x, n
- func: root(Tensor|Scalar self, Tensor|Scalar start) -> Tensor
  max_steps: 60
  pointwise: |
    x = start
    while not abs(x * x - self) <= 1e-14 * self:
        x = (x + self / x) / 2
    x
- func: root_or_self(Tensor self) -> Tensor
  pointwise: root(self, self) if self > 0 else self
- func: escape(Tensor a, Tensor b) -> Tensor
  pointwise: |
    x, y = 0, 0
    for n in range(1000):
        if x * x + y * y > 4:
            break
        x, y = x * x - y * y + a, 2 * x * y + b
    n
- func: skipping_power(Tensor self, Tensor n) -> Tensor
  arg_dtypes: {n: int64}
  pointwise: |
    p = 1
    for k in range(n):
        if k % 3 == 2:
            continue
        p *= self
    p
- func: digit_root(Tensor self, Tensor base) -> Tensor
  dtypes: int64
  pointwise: |
    n = self
    while n > 0 and n >= base:
        assert base != 1, "there is no base 1"
        total = 0
        while n:
            total, n = total + n % base, n // base
        n = total
    n
- func: swing_(Tensor(a!) angle, Tensor(b!) speed, int steps) -> ()
  pointwise: |
    for _ in range(steps):
        speed -= 0.1 * sin(angle)
        angle += 0.1 * speed
- func: implicit_root(Tensor self) -> Tensor
  pointwise: |
    x = self
    while abs(x * x - self) > 1e-14 * self:
        x = (x + self / x) / 2
    x
- func: project(Tensor self, Tensor total, int[1] dim=-1, bool keepdim=False)
    -> (Tensor weights, Tensor level)
  per_row: total
  rowwise: |
    tau = amax(self) - total
    while sum(max(self - tau, 0)) - total > 1e-12:
        tau += (sum(max(self - tau, 0)) - total) / sum(1 if self > tau else 0)
    max(self - tau, 0), tau
- func: sharpen(Tensor self, Tensor|Scalar gain, int rounds) -> Tensor
  rowwise: |
    x = self
    for _ in range(rounds):
        x = softmax(gain * x + index)
    x
- func: first_above(Tensor self, float level) -> (Tensor place, Tensor total)
  shapes: self[T] -> place, total
  indexed: |
    for t in T:
        total += self[t]
        if total > level:
            break
    place = t
- func: blend(Tensor alpha, Tensor colour) -> Tensor
  shapes: alpha[P, G], colour[G, C] -> result[P, C]
  indexed: |
    for p in P:
        through = 1
        for g in G:
            if alpha[p, g] < 0.05:
                continue
            result[p, c] += through * alpha[p, g] * colour[g, c]
            through *= 1 - alpha[p, g]
            if through < 0.1:
                break
- func: jacobi(Tensor a, Tensor b) -> Tensor
  shapes: a[N, N], b[N] -> result[N]
  indexed: |
    change = inf
    while change > 1e-14:
        new[i] = b[i] - sum(a[i, j] * result[j] for j in N)
        change = max(abs(new[i] - result[i]) for i in N)
        result[i] = new[i]
- func: chase(Tensor self, Tensor link) -> Tensor
  arg_dtypes: {link: int64}
  max_steps: 20
  shapes: self[N], link[N] -> result[N]
  indexed: |
    at, product = 0, 1
    while at >= 0:
        product *= self[at]
        result[at] = product
        at = link[at]
- func: series(Tensor self, Tensor terms, int rounds) -> Tensor
  arg_dtypes: {terms: int64}
  pointwise: |
    x = self
    for _ in range(rounds):
        for k in range(terms):
            x += sin(k) * cos(x)
    x
- func: relaxed(Tensor self, Tensor order) -> Tensor
  arg_dtypes: {order: int64}
  max_steps: 1_000_000_000_000
  shapes: self[N], order[N] -> result
  indexed: |
    result = 1
    while result < 100:
        for n in N:
            result *= 1.01
        for n in N:
            if self[order[n] % N] < 0:
                break
            result += self[n]
- func: thinned(Tensor self, float p, Generator? generator=None) -> Tensor
  pointwise: self / (1 - p) if rand() >= p else 0
- func: jittered(Tensor self, int dim=-1) -> Tensor
  rowwise: sin(self + randn()) * sum(self)
- func: noise(Tensor self) -> (Tensor uniform, Tensor normal, Tensor narrow)
  pointwise: self + rand(), self + randn(), self + randn(dtype=float32)
- func: waiting_time(Tensor self) -> Tensor
  pointwise: |
    n = 1
    while rand() >= self:
        n += 1
    n
- func: walk(Tensor self) -> Tensor
  shapes: self[T, D] -> result[T, D]
  indexed: |
    x = zeros(D)
    for t in T:
        x[d] += self[t, d] * sum(randn() for _ in 2) / sqrt(2)
        result[t, d] = x[d]
"""
DERIVATIVES = {"implicit_root": "- name: implicit_root\n  self: grad / (2 * result)\n"}
_CALLEES = {"root_or_self": ["root"]}
_ENTRIES = {re.match(r"\w+", each)[0]: each for each in OPERATORS.split("- func: ")[1:]}


def source_of(name):
    entries = (_ENTRIES[each] for each in [name, *_CALLEES.get(name, ())])
    return "".join(f"- func: {e}" + "  dtypes: float64\n" * ("  dtypes" not in e) for e in entries)


class Operators:
    def __init__(self, tmp_path_factory):
        self._folders = tmp_path_factory

    @functools.cache  # noqa: B019
    def pack(self, name):
        return load(self._folders.mktemp(name), source_of(name), DERIVATIVES.get(name))

    def __getattr__(self, name):
        if name not in _ENTRIES:
            raise AttributeError(name)
        return getattr(self.pack(name), name)
