"""A virtual environment that borrows this one's packages, and has its own copy of pyops."""

import os
import re
import shutil
import subprocess
import sysconfig
import venv
import zipfile
from importlib import metadata

from generator.miniature import ROOT
from pyops.codegen._build.installing import copy_build


def _write_setuptools_wheel(folder):
    """All that an isolated build may fetch."""
    installed = metadata.distribution("setuptools")
    folder.mkdir()
    with zipfile.ZipFile(folder / f"setuptools-{installed.version}-py3-none-any.whl", "w") as wheel:
        for file in installed.files:
            if file.suffix != ".pyc":
                wheel.write(file.locate(), file)


class Environment:
    def __init__(self, root):
        self.root, self._python = root, root / "venv/bin/python"
        venv.create(root / "venv", symlinks=True)
        (self.site,) = root.glob("venv/lib/*/site-packages")
        (self.site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        package, skipped = self.site / "pyops", shutil.ignore_patterns("_generated")
        shutil.copytree(ROOT / "pyops", package, ignore=skipped)
        shutil.copytree(ROOT / "codegen", package / "codegen")
        copy_build(ROOT, package)
        (self.site / "pyops_framework-0.1.0.dist-info").mkdir()
        (self.site / "pyops_framework-0.1.0.dist-info" / "METADATA").write_text(
            "Metadata-Version: 2.1\nName: pyops-framework\nVersion: 0.1.0\n"
        )
        _write_setuptools_wheel(root / "wheels")
        for name in ("pyops", "pip", "pytest"):
            script = root / "venv/bin" / name
            script.write_text(f'#!/bin/sh\nexec "{self._python}" -P -m {name} "$@"\n')
            script.chmod(0o755)

    def variables(self):
        return {
            k: v for k, v in os.environ.items() if not re.match("PIP_|PYTHONPATH|PYTEST", k)
        } | {
            "PATH": f"{self._python.parent}{os.pathsep}{os.environ['PATH']}",
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_NO_INDEX": "1",
            "PIP_NO_CACHE_DIR": "1",
            "PIP_FIND_LINKS": str(self.root / "wheels"),
            "PYOPS_CACHE_DIR": str(self.root / "cache"),
        }

    def run(self, *arguments, cwd=None, **environment):
        return subprocess.run(
            [self._python, *arguments],
            cwd=cwd or self.root,
            env=self.variables() | environment,
            capture_output=True,
            text=True,
        )

    def output(self, *arguments, **options):
        done = self.run(*arguments, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()
