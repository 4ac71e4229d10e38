"""The built-in operators, for the layers that the generated module itself stands on.

An operator calls autograd and its composite's body, and those call operators. They cannot import
the generated module, so they look operators up here, at the call. `_calls/publishing.py` fills it.
"""

from types import SimpleNamespace as _SimpleNamespace
from typing import TYPE_CHECKING as _TYPE_CHECKING

if _TYPE_CHECKING:
    from pyops._generated.functions import *  # noqa: F403

_modules: dict[str, _SimpleNamespace] = {}  # by their paths, such as `nn.functional`
