"""Small packs, written to a folder and then checked, or built and imported."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path
from unittest import mock

import numpy as np

import pyops

ROOT = Path(__file__).parents[2]


def write_pack(directory, operators, derivatives=None, sources=None):
    texts = {"native_functions.yaml": operators, "derivatives.yaml": derivatives}
    texts |= {f"csrc/{name}": text for name, text in (sources or {}).items()}
    for name, text in texts.items():
        if text is not None:
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_text(textwrap.dedent(text).lstrip("\n"), "utf-8")
    return directory


def load(directory, operators, derivatives=None, sources=None):
    """Builds the pack with warnings as errors, and returns a module of its functions."""
    write_pack(directory, operators, derivatives, sources)
    flags = f"-Werror {os.environ.get('CFLAGS', '')}"
    with mock.patch.dict(os.environ, CFLAGS=flags, PYOPS_CACHE_DIR=str(directory / "build")):
        return pyops.load_pack(directory)


def run_python(*arguments, cwd=ROOT, **environment):
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )


def python_output(*arguments, **options):
    """What it prints. It must also end well: a crash at exit comes after all the output."""
    done = run_python(*arguments, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def double(values, requires_grad=False):
    return pyops.tensor(values, dtype=pyops.float64, requires_grad=requires_grad)


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape)


def assert_close(got, want):
    """For float64 results of a few operations on numbers near one."""
    got, want = got.detach().numpy(), np.asarray(want)
    assert got.shape == want.shape
    np.testing.assert_allclose(got, want, rtol=1e-13, atol=1e-14)


def slopes(function, x):
    """The first and second derivatives of a pointwise function. Both renderings must agree."""
    x = double(x, requires_grad=True)
    (fused,) = pyops.autograd.grad(function(x).sum(), x)
    (first,) = pyops.autograd.grad(function(x).sum(), x, create_graph=True)
    assert_close(fused, first.detach().numpy())
    (second,) = pyops.autograd.grad(first.sum(), x)
    return first, second
