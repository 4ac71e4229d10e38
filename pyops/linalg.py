"""Linear algebra. The operators are generated, and added to this module when pyops starts."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from pyops._runtime._errors import LinAlgError as LinAlgError

if _TYPE_CHECKING:
    from pyops._generated.module_linalg import *  # noqa: F403
