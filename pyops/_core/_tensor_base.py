"""`Tensor`, for the layers that its methods call, and which therefore cannot import it.

At run time this is its base class in C, which serves for `isinstance`.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyops._tensor import Tensor as Tensor
else:
    from pyops._runtime._extension import TensorBase as Tensor  # noqa: F401
