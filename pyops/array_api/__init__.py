"""The Python array API standard, on pyops tensors. Its functions are declared in the YAML."""

from math import e as e, inf as inf, nan as nan, pi as pi
from typing import TYPE_CHECKING as _TYPE_CHECKING

from pyops._calls.publishing import receive_operators as _receive_operators
from pyops._core._dtype import (
    bool as bool,
    complex64 as complex64,
    complex128 as complex128,
    float32 as float32,
    float64 as float64,
    int8 as int8,
    int16 as int16,
    int32 as int32,
    int64 as int64,
    uint8 as uint8,
    uint16 as uint16,
    uint32 as uint32,
    uint64 as uint64,
)
from pyops._exchange._dlpack import from_dlpack as from_dlpack
from pyops._tensor import ARRAY_API_VERSIONS as _VERSIONS
from pyops.array_api import fft as fft, linalg as linalg
from pyops.array_api._dtypes import (
    can_cast as can_cast,
    finfo as finfo,
    iinfo as iinfo,
    isdtype as isdtype,
    result_type as result_type,
)
from pyops.array_api._info import Info as _Info

if _TYPE_CHECKING:
    from pyops._generated.module_array_api import *  # noqa: F403

__array_api_version__ = _VERSIONS[-1]
__array_namespace_info__ = _Info
newaxis = None

_receive_operators(__name__)
