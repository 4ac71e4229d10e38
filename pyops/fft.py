"""Fourier transforms. The operators are generated, and added to this module when pyops starts."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

if _TYPE_CHECKING:
    from pyops._generated.module_fft import *  # noqa: F403
