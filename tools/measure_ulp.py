"""Measures the error of the vector maths, and prints the table in docs/accuracy.md.

Set CC to measure another compiler.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from maths import samples
from maths.harness import Array, Maths, Worst, levels, reference, worst_error

BLOCK = 2**16
SAMPLES_PER_FAMILY = 100_000
LARGEST_FAST_ANGLE = 2.0**20


def every_float32(largest: float) -> Iterator[Array]:
    """All values of either sign up to `largest`."""
    offsets = np.arange(BLOCK, dtype=np.uint32)
    for start in range(0, int(np.float32(largest).view(np.uint32)) + 1, BLOCK):
        block = (offsets + start).view(np.float32)
        yield from (block, -block)


def batches(name: str, dtype: str, rounds: int, exhaustive: bool) -> Iterator[tuple[Array, ...]]:
    rng = np.random.default_rng(0)
    for _ in range(rounds):
        yield samples.arguments(name, rng, dtype, SAMPLES_PER_FAMILY)
    if exhaustive and dtype == "float32" and name in set(samples.UNARY) - set(samples.SPECIAL):
        # Larger angles go to the same libm function that is the reference.
        largest = LARGEST_FAST_ANGLE if name in ("sin", "cos", "tan") else np.finfo(dtype).max
        yield from ((block,) for block in every_float32(float(largest)))


def measure(name: str, inputs: Iterator[tuple[Array, ...]]) -> list[Worst]:
    """The worst case at each instruction-set level."""
    worst = {level: Worst(0, ()) for level in levels()}
    for arguments in inputs:
        exact = reference(name, *arguments)
        for level in worst:
            got = Maths(level)(name, *arguments)
            worst[level] = max(worst[level], worst_error(got, exact, arguments))
    return list(worst.values())


def cells(results: list[Worst], dtype: str) -> list[str]:
    """The errors, rounded up, then the arguments of the largest."""
    where = ", ".join(str(np.dtype(dtype).type(value)) for value in max(results).arguments)
    if max(results).ulp == 0.5:
        where = "correctly rounded"
    return [*(f"{np.ceil(result.ulp * 100) / 100:.2f}" for result in results), where]


def print_row(row: list[str]) -> None:
    print(f"| {' | '.join(row)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("functions", nargs="*", default=samples.UNARY + samples.BINARY)
    parser.add_argument("--rounds", type=int, default=10, help="batches of 900,000 samples")
    parser.add_argument(
        "--exhaustive",
        action="store_true",
        help="also try every float32, but not in the special functions, whose references are slow",
    )
    options = parser.parse_args()
    if unknown := set(options.functions) - {*samples.UNARY, *samples.BINARY}:
        parser.error(f"no reference for {', '.join(sorted(unknown))}")

    for dtype in samples.REAL_DTYPES:
        header = [dtype, *levels(), "worst input"]
        print_row(header)
        print_row(["---"] * len(header))
        for name in options.functions:
            results = measure(name, batches(name, dtype, options.rounds, options.exhaustive))
            print_row([f"`{name}`", *cells(results, dtype)])
        print()


if __name__ == "__main__":
    main()
