"""Every name that a generated module uses. Each has a leading underscore, so none can be hidden."""
# ruff: noqa: F401

import operator as _arithmetic
from builtins import (
    complex as _complex,
    float as _float,
    staticmethod as _staticmethod,
    type as _type,
)
from functools import partial as _partial

from pyops._batching.kernels import with_rule as _with_rule
from pyops._calls.devices import DeviceSource as _DeviceSource, with_kernel as _with_kernel
from pyops._calls.dispatcher import binding as _binding
from pyops._calls.formulas import (
    all_of as _all_of,
    any_of as _any_of,
    as_tensor as _as_tensor,
    choose as _choose,
    in_precision as _in_precision,
    is_scalar as _is_scalar,
    negation as _negation,
    or_builtin as _or_builtin,
    pointwise as _pointwise,
    row_call as _row_call,
    row_recurrence as _row_recurrence,
    row_shift as _row_shift,
    row_sum as _row_sum,
)
from pyops._calls.helpers import (
    any_complex as _any_complex,
    imported_on_use as _imported_on_use,
    kernel_finder as _kernel_finder,
    on_copy as _on_copy,
    on_untracked_copy as _on_untracked_copy,
    one_per_row as _one_per_row,
    require_dtypes as _require_dtypes,
    require_own_dtype as _require_own_dtype,
    result_tuple as _result_tuple,
    rule_finder as _rule_finder,
    untracked as _untracked,
)
from pyops._calls.overload import Overload as _Overload
from pyops._calls.parameters import (
    MISSING as _MISSING,
    Parameter as _Parameter,
)
from pyops._calls.pipelines import along_last as _along_last, keyed as _keyed
from pyops._calls.publishing import bring_into_scope as _bring_into_scope
from pyops._runtime._blas import load as _load_blas
from pyops._runtime._extension import (
    choice as _choice,
    compiled as _compiled,
    recorded as _recorded,
    view as _view,
    view_by as _view_by,
)
from pyops.autograd._operator_nodes import (
    FormulaNode as _FormulaNode,
    FusedNode as _FusedNode,
    ListNode as _ListNode,
    SelectingNode as _SelectingNode,
)
from pyops.autograd._pipeline_nodes import PipelineNode as _PipelineNode
from pyops.autograd._reduction_nodes import ReductionNode as _ReductionNode, RowNode as _RowNode
from pyops.autograd._writes import refuse_recording as _refuse_recording

__all__ = [name for name in dir() if name.startswith("_") and not name.endswith("__")]
