"""Runs a row in one library, and keeps a sample of what it gives."""

import functools
import re
import timeit
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from . import inputs
from .rows import SIZES, Row

_SAMPLED = 512
_BATCH_SECONDS, _ROW_SECONDS, _MOST_BATCHES = 0.001, 0.05, 4


class Sampled(NamedTuple):
    shape: list[int]
    dtype: str
    real: list[float]
    imaginary: list[float]


class Outcome(NamedTuple):
    seconds: float
    moved: int  # bytes
    results: list[Sampled]


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple | list):
        for item in (*value[:3], *value[3:][-1:]):
            yield from _leaves(item)
    elif hasattr(value, "shape") or isinstance(value, bool | int | float):
        yield value


def _expression(lib: Any, row: Row, turn: int) -> tuple[str, Any]:
    """As a user would write the call, and the function that it names."""
    text = inputs.parse(row, turn)[0]
    if not row.operator.startswith("Tensor."):
        for path in row.numpy_names if lib is np else [row.operator]:
            found = functools.reduce(lambda at, name: getattr(at, name, None), path.split("."), lib)
            if callable(found):
                return text.replace("dim=", "axis=") if lib is np else text, found
    name = row.operator.rpartition(".")[2]
    if name == "__getitem__":
        return text.replace("call(x0, ", "x0[")[:-1] + "]", None
    if not callable(getattr(lib.Tensor, name)):
        return f"x0.{name}", None
    return re.sub(r"^call\(x0(, )?", f"x0.{name}(", text), None


@functools.lru_cache(maxsize=8)
def _weights(count: int) -> inputs.Array:
    return np.random.default_rng(0).random(count, np.float32) + np.float32(0.5)


class Call:
    """A row with its inputs. For the backward pass, the forward one has run."""

    def __init__(self, lib: Any, row: Row, turn: int) -> None:
        self.lib, self.inputs = lib, inputs.tensors(lib, row, turn)
        self.text, function = _expression(lib, row, turn)
        self.names = {"call": function, "float64": lib.float64, **self.inputs}
        self.outputs: list[Any] = []
        if row.backward:
            result = self.run()
            results = result if isinstance(result, tuple | list) else [result]
            self.outputs = [each for each in results if getattr(each, "requires_grad", False)]
            variables = [x for x in self.inputs.values() if getattr(x, "requires_grad", False)]
            self.names = {
                "call": lib.autograd.grad,
                "outputs": self.outputs,
                "variables": variables,
                "seeds": list(map(self._seed, self.outputs)),
            }
            self.text = "call(outputs, variables, seeds, True, allow_unused=True)"

    def _seed(self, output: Any) -> Any:
        """It has the output's signs, so an eigenvector's arbitrary sign has no effect."""
        weights = self.lib.from_numpy(_weights(output.numel())).view(output.shape)
        seed = weights * (output.detach() if output.ndim else 1)
        return (seed * (1 + 0.5j) if output.is_complex() else seed).to(output.dtype).contiguous()

    def run(self) -> Any:
        return eval(self.text, self.names)

    def _sampled(self, value: Any) -> Sampled:
        shape = list(getattr(value, "shape", ()))
        places = np.random.default_rng(0).random((len(shape), _SAMPLED)) * np.c_[shape]
        index = tuple(places.astype(np.int64)[:, : _SAMPLED * all(shape)])
        dtype = str(getattr(value, "dtype", type(value).__name__)).rpartition(".")[2]
        if hasattr(value, "detach"):
            chosen = value.detach()[tuple(map(self.lib.from_numpy, index))]
            values = np.array(chosen.to(self.lib.complex128).tolist(), complex).ravel()
        else:
            values = np.array(np.asarray(value)[index], complex).ravel()
        return Sampled(shape, dtype, values.real.tolist(), values.imag.tolist())

    def observe(self) -> tuple[int, list[Sampled]]:
        """The bytes of the inputs and the results, and a sample of each result."""
        results = list(_leaves(self.run()))
        read = self.names.get("seeds") or self.inputs.values()
        moved = sum(
            getattr(each, "nbytes", 0) for each in {id(t): t for t in (*read, *results)}.values()
        )
        return moved, list(map(self._sampled, results))


def observe(lib: Any, row: Row) -> tuple[int, list[Sampled]]:
    """As `Call.observe`, with the values of all the row's draws one after another."""
    moved, results = Call(lib, row, 0).observe()
    for _ in range(row.draws - 1):  # a gradient's random numbers are drawn as its `Call` is made
        for result, drawn in zip(results, Call(lib, row, 0).observe()[1], strict=True):
            result.real.extend(drawn.real)
            result.imaginary.extend(drawn.imaginary)
    return moved, results


def _seconds_on_repeats(timer: timeit.Timer) -> float:
    best = timer.timeit(1)
    while (repeats := int(_BATCH_SECONDS / best)) and (
        (again := timer.timeit(repeats) / repeats) < 0.8 * best
    ):
        best = again
    batches = min(int(_ROW_SECONDS / best), _MOST_BATCHES)
    repeats = max(repeats, 1)
    return min([best, *(total / repeats for total in timer.repeat(batches, repeats))])


def measure(lib: Any, row: Row) -> Outcome:
    """Calls take turns among the row's sets of inputs. The fastest batch counts."""
    calls = [Call(lib, row, turn) for turn in range(len(SIZES[row.size]))]
    moved, results = observe(lib, row) if row.draws > 1 else calls[0].observe()
    names = {f"{k}_{turn}": v for turn, call in enumerate(calls) for k, v in call.names.items()}
    named = rf"(?<![.\w])({'|'.join(calls[0].names)})\b"
    texts = [re.sub(named, rf"\1_{turn}", call.text) for turn, call in enumerate(calls)]
    # timeit turns the collector off, which would flatter a library that makes Python objects.
    code, setup = "; ".join(reversed(texts)), "import gc; gc.enable()"
    with lib.inference_mode() if row.size == "inference" and lib is not np else nullcontext():
        seconds = _seconds_on_repeats(timeit.Timer(code, setup, globals=names))
    return Outcome(seconds / len(calls), moved, results)
