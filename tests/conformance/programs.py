"""The random programs of views and in-place writes, in both libraries."""

import sys

import numpy as np
import torch

import pyops
from autograd.view_programs import random_program

PROGRAMS = 300


def _observed(lib, program, arrays):
    """Values, gradients, tangents, per-example gradients and second derivatives."""
    x, y = inputs = tuple(map(lib.tensor, arrays))

    def total(*given):
        return sum(each.sin().sum() for each in program(*given))

    def gradients(*given):
        return lib.func.grad(total, (0, 1))(*given)

    results = {
        "values": program(*inputs),
        "gradients": gradients(*inputs),
        "tangents": lib.func.jvp(program, (x.clone(), y.clone()), (x.cos(), y.cos()))[1],
        "vmap": lib.vmap(gradients)(lib.stack((x, -x)), lib.stack((y, y / 2))),
        "second derivatives": lib.func.vjp(gradients, *inputs)[1](inputs),
    }
    return {name: [each.tolist() for each in found] for name, found in results.items()}


def differences(seed):
    program, arrays, _ = random_program(seed, for_pytorch=True)
    ours, theirs = (_observed(lib, program, arrays) for lib in (pyops, torch))
    for name in ours:
        pairs = zip(ours[name], theirs[name], strict=True)
        if not all(np.shape(a) == np.shape(b) and np.allclose(a, b, 1e-9, 1e-11) for a, b in pairs):
            yield name


def main():
    failures = {seed: found for seed in range(PROGRAMS) if (found := list(differences(seed)))}
    for seed, found in failures.items():
        print(f"program {seed} has other {', '.join(found)}")
    print(f"{PROGRAMS - len(failures)} of {PROGRAMS} random programs agree with PyTorch.")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
