"""Linear algebra. The operators are generated, and added to this module at its import."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from pyops._calls.publishing import receive_operators as _receive_operators
from pyops._runtime._errors import LinAlgError as LinAlgError

if _TYPE_CHECKING:
    from pyops._generated.module_linalg import *  # noqa: F403

_receive_operators(__name__)
