"""Loops that change an array in place, against the same text run by Python on numbers."""

import textwrap

import numpy as np
import pytest

import pyops
from generator.miniature import double, load, python_output, write_pack

# Each starts with `result` as a copy of `x`, `s` as `y[0]`, and `m` as zeros, and ends with ENDING.
BODIES = {
    "triangle": """
        for p in range(N):
            for q in range(p + 1, N):
                result[q] = sin(result[q - 1] + result[p])""",
    "insertion_sort": """
        for p in range(1, N):
            q = p
            while q > 0 and result[q - 1] > result[q]:
                result[q - 1], result[q] = result[q], result[q - 1]
                q -= 1""",
    "last_step_read_elsewhere": """
        for p in range(count):
            for q in range(N - 1, p, -1):
                s = sin(m[q, p] + x[q])
                m[p, p] = sin(s + y[N - 1 - p])""",
    "exit_in_a_loop_that_runs_again": """
        for p in range(N):
            for q in range(N - 1, -1, -1):
                if y[max(q - 1, 0)] > 0.8:
                    break
                result[p] = sin(y[q] + s)
                s += sin(result[q] + result[p])""",
    "first_stage_without_items": """
        for p in range(N):
            if x[p] > 0.4:
                break
            s = sin(result[max(p - 1, 0)] + x[p])
            for q in range(N):
                s = sin(s + y[p])""",
    "last_of_two_writers": """
        for p in range(1, N):
            for q in range(p + 1, N):
                s = sin(x[N - 1 - p] + result[q])
                if y[q] > 0.8:
                    continue
                s = sin(y[p] + y[q - 1])""",
    "state_that_no_step_reads": """
        for p in range(N - 1, -1, -1):
            for q in range(p + 1, N):
                if s > 0.8:
                    break
                result[p] = sin(y[p])
            s = sin(y[max(p - 1, 0)] + result[N - 1 - p])""",
    "found_before_a_break": """
        for p in range(N):
            for q in range(40):
                if sin(x[p] + q) > 0.99:
                    s = y[p] * q
                    break""",
    "error_diffusion": """
        for p in range(N):
            for q in range(N):
                result[q] += tanh(m[p, q] + y[p])
                if q + 1 < N:
                    m[p, q + 1] += 0.4 * sin(m[p, q] + x[q])
                if p + 1 < N and q > 0:
                    m[p + 1, q - 1] = min(m[p + 1, q - 1], m[p, q] - 0.1)""",
}
ENDING = "s + sum(m[i, j] * (j + 1) for j in range(N))"
DITHER = """
- func: dither(Tensor self) -> Tensor
  dtypes: float64
  shapes: self[H, W] -> result[H, W]
  indexed: |
    image[i, j] = self[i, j]
    for p in H:
        for q in W:
            result[p, q] = tanh(image[p, q])
            error = image[p, q] - result[p, q]
            if q + 1 < W:
                image[p, q + 1] += 0.4 * error
            if p + 1 < H:
                image[p + 1, q] += 0.3 * error
                if q > 0:
                    image[p + 1, q - 1] += 0.2 * error
"""


def entry(name):
    lines = ["result[i] = x[i]", "s, m = y[0], zeros(N, N)", textwrap.dedent(BODIES[name])]
    return (
        f"- func: {name}(Tensor x, Tensor y, Tensor count) -> Tensor\n"
        "  dtypes: float64\n"
        "  arg_dtypes: {count: int64}\n"
        "  shapes: x[N], y[N] -> result[N]\n"
        "  indexed: |\n"
    ) + textwrap.indent("\n".join([*lines, f"result[i] += {ENDING}\n"]), "    ")


def by_python(name, x, y, count):
    size = len(x)
    scope = {"x": x, "y": y, "count": count, "N": size, "sin": np.sin, "tanh": np.tanh}
    scope |= {"result": x.copy(), "s": y[0], "m": np.zeros((size, size))}
    exec(textwrap.dedent(BODIES[name]), scope)
    return scope["result"] + [eval(ENDING, scope | {"i": i}) for i in range(size)]


@pytest.mark.parametrize("name", BODIES)
def test_values_and_gradients(name, tmp_path):
    operator, rng = getattr(load(tmp_path, entry(name)), name), np.random.default_rng(0)
    for size, batch in ((1, 3), (2, 1), (5, 4), (19, 40)):
        x, y, weights, *ways = rng.normal(size=(5, batch, size))
        counts = rng.integers(size + 1, size=batch)

        def want(step, x=x, y=y, ways=ways, counts=counts):
            items = zip(x + step * ways[0], y + step * ways[1], counts, strict=True)
            return np.array([by_python(name, *each) for each in items])

        inputs = [double(each).requires_grad_() for each in (x, y)]
        got = operator(*inputs, pyops.tensor(counts))
        np.testing.assert_allclose(got.detach(), want(0), rtol=1e-8, atol=1e-9)
        if size <= 5:  # longer chains of sines magnify a step too much for differences
            slopes = pyops.autograd.grad(got, inputs, double(weights), allow_unused=True)
            pairs = zip(slopes, ways, strict=True)
            slope = sum((each.numpy() * way).sum() for each, way in pairs if each is not None)
            difference = ((want(1e-7) - want(-1e-7)) * weights).sum() / 2e-7
            assert slope == pytest.approx(difference, rel=1e-5)


def test_a_forward_pass_holds_no_copy_for_each_step(tmp_path):
    """A copy of the 400 x 400 array at each of its 160,000 steps would take 200 GB."""
    write_pack(tmp_path, DITHER)
    program = f"""
        import resource, pyops
        operator = pyops.load_pack({str(tmp_path)!r}).dither
        x = pyops.rand(400, 400, dtype=pyops.float64)
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        operator(x)
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
    """
    printed = python_output("-c", textwrap.dedent(program), PYOPS_CACHE_DIR=str(tmp_path / "build"))
    assert int(printed) < 64 * 1024
