"""What CUDA needs of the generator, which is `codegen` to mypy and `pyops.codegen` to Python."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from codegen._cuda import text
    from codegen._cuda.layout import Layout, SourceLayout, StageLayout, StageProgram
else:
    from pyops.codegen._cuda import text
    from pyops.codegen._cuda.layout import Layout, SourceLayout, StageLayout, StageProgram

__all__ = ["Layout", "SourceLayout", "StageLayout", "StageProgram", "text"]
