"""Where pyops cannot be built, the message says why, and is no traceback."""

import pytest

from generator.miniature import run_python

_SETUP = "import runpy, setuptools, sys, sysconfig; {}; runpy.run_path('setup.py')"
_BUILD = (
    "import importlib.metadata as m, runpy, sys; {}; sys.argv = ['pyops', 'build']; "
    "runpy.run_module('pyops', run_name='__main__')"
)


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (_SETUP.format("sys.platform = 'win32'"), "inside WSL"),
        (_SETUP.format("sysconfig.get_config_vars()['Py_GIL_DISABLED'] = 1"), "free-threaded"),
        (_BUILD.format("sys.modules['jinja2'] = None"), "needs the module jinja2"),
        (_BUILD.format("m.Distribution.discover = lambda **_: iter(())"), "needs the module cffi"),
    ],
)
def test_the_message(script, words):
    done = run_python("-c", script)
    assert done.returncode == 1 and words in done.stderr and "Traceback" not in done.stderr
