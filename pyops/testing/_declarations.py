"""The generator's model of the YAML, which is all of the generator that the checks may use.

mypy knows the generator as `codegen`, and Python as `pyops.codegen`.
"""

# mypy: implicit-reexport
# ruff: noqa: F401

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from codegen import _dtypes as dtypes
    from codegen._build.sources import BUILTIN
    from codegen._diagnostics import BuildError, Position
    from codegen._dtypes import DType, Kind
    from codegen._front import model, symbols
    from codegen._front.code import Code
    from codegen._front.hints import Check
    from codegen._front.packs import OPERATORS_FILE, read_pack
    from codegen._selection import qualified_name, select_operators
else:
    from pyops.codegen import _dtypes as dtypes
    from pyops.codegen._build.sources import BUILTIN
    from pyops.codegen._diagnostics import BuildError, Position
    from pyops.codegen._dtypes import DType, Kind
    from pyops.codegen._front import model, symbols
    from pyops.codegen._front.code import Code
    from pyops.codegen._front.hints import Check
    from pyops.codegen._front.packs import OPERATORS_FILE, read_pack
    from pyops.codegen._selection import qualified_name, select_operators
