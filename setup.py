"""Runs the generator and the compiler. The metadata is in pyproject.toml."""

from __future__ import annotations

import os
import shutil
import sys
import sysconfig
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.build_py import build_py

ROOT = Path(__file__).resolve().parent
sys.path.insert(0, str(ROOT))

if sys.platform in ("win32", "cygwin"):
    raise SystemExit("pyops does not support Windows. Install it inside WSL, or on Linux.")
if sysconfig.get_config_var("Py_GIL_DISABLED"):
    raise SystemExit(
        "pyops does not support free-threaded Python, which lacks the stable ABI. Install it with "
        f"an ordinary Python, in place of {sys.executable}."
    )

from codegen._build.builder import Options, build_checkout  # noqa: E402
from codegen._build.installing import copy_build  # noqa: E402
from codegen._diagnostics import BuildError  # noqa: E402


class BuildWithKernels(build_py):
    """Builds in the checkout, which keeps reinstalls incremental, and then copies the result."""

    def run(self) -> None:
        try:
            build_checkout(ROOT, Options(os.environ.get("PYOPS_LEVELS", "native")))
        except BuildError as error:
            raise SystemExit(str(error)) from None
        package = Path(self.build_lib) / "pyops"
        if not self.editable_mode:
            # Files of an earlier build would otherwise ride along.
            shutil.rmtree(package, ignore_errors=True)
        super().run()
        if not self.editable_mode:
            copy_build(ROOT, package)


class BinaryDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


setup(
    distclass=BinaryDistribution,
    cmdclass={"build_py": BuildWithKernels},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
