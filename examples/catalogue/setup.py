"""Runs `pyops build`, and packages the result. The metadata is in pyproject.toml."""

import os
import shutil
import subprocess
import sys

from setuptools import Distribution, setup

# pyops is on no index, so it cannot be a build requirement. The copy to build against is the one
# beside which the pack will be installed, and pip hides that one with these two variables.
environment = dict(os.environ)
if "pip-build-env-" in environment.get("PYTHONPATH", ""):
    del environment["PYTHONPATH"]
    environment.pop("PYTHONNOUSERSITE", None)


def succeeds(*arguments: str) -> bool:
    return subprocess.run([sys.executable, "-P", *arguments], env=environment).returncode == 0


if not succeeds("-c", "import importlib.util as u, sys; sys.exit(not u.find_spec('pyops'))"):
    sys.exit(
        "pyops was not found. Install it from its checkout first; the `pyops` on PyPI is an "
        "unrelated project. If it is installed, pass --no-build-isolation."
    )
if not succeeds("-m", "pyops", "build", "."):
    sys.exit("`pyops build` failed, for the reason above.")


class BinaryDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


shutil.rmtree("build/lib", ignore_errors=True)  # or files of an earlier build would ride along
setup(
    distclass=BinaryDistribution,
    options={"build": {"build_lib": "build/lib"}, "bdist_wheel": {"py_limited_api": "cp311"}},
)
