"""Fourier transforms. The operators are generated, and added to this module at its import."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from pyops._calls.publishing import receive_operators as _receive_operators

if _TYPE_CHECKING:
    from pyops._generated.module_fft import *  # noqa: F403

_receive_operators(__name__)
