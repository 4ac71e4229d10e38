"""Every key of the YAML. The reader allows these, and the JSON Schemas are printed from them."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

from . import symbols


class Form(Enum):
    """What a key's value looks like."""

    ANY = auto()
    TEXT = auto()
    CODE = auto()  # text, which YAML may take for a number or a bool
    PARAGRAPHS = auto()
    FORMULA = auto()  # code, or code for each class of dtypes
    FLAG = auto()
    COUNT = auto()
    NAMES = auto()
    DOTTED_NAME = auto()
    SCHEMA = auto()
    SHAPES = auto()
    VARIANTS = auto()
    DTYPES = auto()
    ARGUMENT_DTYPES = auto()
    CHECKS = auto()
    DISPATCH = auto()


@dataclass(frozen=True)
class Key:
    form: Form | tuple[str | bool, ...] | Keys  # or the choices, or the keys of a mapping
    help: str
    is_required: bool = False
    kinds: tuple[str, ...] = ()  # of the operators that it has an effect on, if not on all


Keys = dict[str, Key]

VARIANTS = ("function", "method", "inplace", "out", "property")
PROMOTIONS = ("float", "int64")
ERRORS = ("RuntimeError", "ValueError", "TypeError", "IndexError")
SYMBOLS = tuple(symbols.ARITHMETIC | symbols.COMPARISONS | symbols.UNARY)
EMPTY_DIMS = ("everything", "nothing")
NO_GRADIENT, MISSING = "non_differentiable", "not_implemented"

_KERNELS = ("pointwise", "reduction", "scan", "rowwise", "indexed", "native")


def required(keys: Keys) -> list[str]:
    return [name for name, key in keys.items() if key.is_required]


FOLD_KEYS: Keys = {
    "identity": Key(
        Form.FORMULA, "The state of no elements. It is used any number of times.", is_required=True
    ),
    "combine": Key(
        Form.FORMULA,
        "Merges the earlier state `a` with the later `b`. It must be associative.",
        is_required=True,
    ),
    "map": Key(
        Form.FORMULA,
        "The state of one element. It sees the tensors and `index`. Default: the element.",
    ),
    "finish": Key(Form.FORMULA, "The results, from `acc` and `count`. Default: the state."),
}
REDUCTION_KEYS: Keys = {
    **FOLD_KEYS,
    "commutative": Key(
        Form.FLAG,
        "Promises that the order of `a` and `b` is irrelevant, which allows SIMD. Simple cases "
        "are detected.",
    ),
    "allow_empty": Key(Form.FLAG, "`false` makes reducing no elements an error."),
    "empty_dim": Key(EMPTY_DIMS, "What `dim=()` reduces. Default: everything."),
}
SCAN_KEYS: Keys = {
    **FOLD_KEYS,
    "reverse": Key(Form.FLAG, "Runs from the last element to the first."),
    "sequential": Key(Form.FLAG, "Combines one element at a time, without SIMD."),
}
NATIVE_KEYS: Keys = {
    "source": Key(Form.TEXT, "The C file, under the pack's csrc/."),
    "core": Key(
        Form.TEXT,
        "A NumPy gufunc signature, such as `(n,k),(k,m)->(n,m)`. The kernel handles one item.",
    ),
    "shape": Key(
        Form.TEXT, "A Python expression for the outputs' shapes. The kernel gets whole tensors."
    ),
    "vmap": Key(
        Form.TEXT,
        "Python that returns the results of a whole batch. Every tensor has the examples along a "
        "new first dimension.",
    ),
    "strided": Key(
        Form.FLAG, "The kernel takes any strides. Otherwise inputs are made contiguous."
    ),
    "threads": Key(Form.FLAG, "The kernel spreads a large item over the threads by itself."),
    "blas": Key(
        (True, False, "complex"),
        "Lets the kernel call BLAS and LAPACK, or only for complex dtypes.",
    ),
}
DEVICE_SOURCE_KEYS: Keys = {
    "source": Key(Form.TEXT, "The file, under the pack's csrc/.", is_required=True),
    "threads": Key(
        Form.CODE,
        "A Python expression for the number of threads. Default: one for each element of the "
        "first output.",
    ),
}
CHECK_KEYS: Keys = {
    "require": Key(Form.CODE, "A Python expression that must be true.", is_required=True),
    "message": Key(
        Form.CODE,
        "What the error says. It may show `{argument}` or `{argument.attribute}`.",
        is_required=True,
    ),
    "error": Key(ERRORS, "The exception to raise. Default: RuntimeError."),
}
TEST_KEYS: Keys = {
    "domain": Key(Form.ANY, "For each argument, where its values are drawn from."),
    "samples": Key(Form.ANY, "The arguments of calls to check."),
    "reference": Key(Form.ANY, "An independent implementation to compare with."),
    "tolerance": Key(Form.ANY, "The relative error allowed against the reference."),
    "hermitian": Key(Form.TEXT, "A matrix whose gradient is for changes that keep it Hermitian."),
    "skip": Key(Form.ANY, "Checks that cannot apply, each with the reason."),
}

KINDS: Keys = {
    "pointwise": Key(
        Form.FORMULA,
        "A formula per element: assignments, then an expression. A tuple gives several outputs. "
        "A mapping gives one formula per dtype class.",
    ),
    "reduction": Key(REDUCTION_KEYS, "Folds the elements along `dim`, or all of them."),
    "scan": Key(SCAN_KEYS, "A reduction that gives its result after every element."),
    "rowwise": Key(
        Form.FORMULA,
        "A formula over one row. It sees `index` and `count`, and may call reductions such as "
        "`sum` and `mean`.",
    ),
    "indexed": Key(
        Form.FORMULA,
        "Statements over subscripted tensors, such as result[i] = sum(a[i, j] * x[j] for j in "
        "J). It needs `shapes`.",
    ),
    "view": Key(Form.TEXT, "Python that changes `sizes`, `strides`, `offset` and `new_dtype`."),
    "composite": Key(
        Form.TEXT,
        "A Python body with a `return`, or the dotted name of a function. Operators are in scope "
        "by name.",
    ),
    "native": Key(
        NATIVE_KEYS,
        "A kernel in C, written against `scalar_t`. It needs `source` or `dispatch: cpu`, and "
        "unless it `updates`, one of `core` and `shape`.",
    ),
}
OPERATOR_KEYS: Keys = {
    **KINDS,
    "func": Key(
        Form.SCHEMA,
        "The schema, in PyTorch's grammar: `lerp(Tensor self, Tensor end, Tensor|Scalar weight) "
        "-> Tensor`.",
        is_required=True,
    ),
    "variants": Key(
        Form.VARIANTS,
        "The forms to generate. Default: all that suit the kind; in a pack, without `method`.",
    ),
    "aliases": Key(
        Form.NAMES,
        "Further names, each with every variant. A dotted one is a function of that module.",
    ),
    "module": Key(
        Form.DOTTED_NAME, "The function's submodule, such as `linalg` or `nn.functional`."
    ),
    "operator": Key(SYMBOLS, "The Python operator that calls it. Put it in quotes."),
    "dtypes": Key(
        Form.DTYPES,
        "The dtypes or classes that it takes. Default: `floating` for kernels, `all` for views "
        "and composites.",
    ),
    "promote": Key(
        PROMOTIONS,
        "`float` turns integers into the default float. `int64` widens narrow integers.",
        kinds=_KERNELS,
    ),
    "arg_dtypes": Key(
        Form.ARGUMENT_DTYPES,
        "Arguments that stay out of promotion: a tensor with its own dtypes, or a Scalar that "
        "takes the `common` one.",
    ),
    "result_dtype": Key(
        Form.NAMES,
        "A dtype or an argument's name, for all outputs or for each, in place of the inferred one.",
        kinds=_KERNELS,
    ),
    "dispatch": Key(
        Form.DISPATCH,
        "A kernel of its own for each type of device: a source file under csrc/, or Python as in "
        "a composite.",
        kinds=_KERNELS,
    ),
    "checks": Key(
        Form.CHECKS, "Conditions on shapes, dtypes and scalar arguments, never on elements."
    ),
    "shapes": Key(
        Form.SHAPES,
        "The trailing axes of an indexed operator's tensors, as in a[I, J], x[J] -> result[I]. "
        "Leading axes broadcast.",
        kinds=("indexed",),
    ),
    "max_steps": Key(
        Form.COUNT,
        "How many steps each `while` of the formula may take before the call raises.",
        kinds=("pointwise", "rowwise", "indexed"),
    ),
    "per_row": Key(
        Form.NAMES,
        "The tensor arguments of a rowwise operator or scan that have one value a row.",
        kinds=("rowwise", "scan"),
    ),
    "split_backward": Key(
        Form.FLAG,
        "false compiles one backward kernel for all inputs, and none for each alone.",
        kinds=("pointwise", "reduction", "scan", "rowwise"),
    ),
    "updates": Key(
        Form.FLAG,
        "true if a composite or native body changes its first argument. The function passes a "
        "copy.",
        kinds=("composite", "native"),
    ),
    "raw_halves": Key(
        Form.FLAG,
        "true gives C that only moves elements the half types as uint16, unconverted.",
        kinds=("native",),
    ),
    "casts_out": Key(Form.FLAG, "false refuses an `out=` of another dtype than the result."),
    "doc": Key(Form.CODE, "The docstring."),
    "notes": Key(
        Form.PARAGRAPHS,
        "Paragraphs for the docstring. Name one with `&name`, and repeat it later in the file with "
        "`*name`.",
    ),
    "test": Key(TEST_KEYS, "Guides `pyops test`."),
}
# Any other key of a derivative names an argument.
DERIVATIVE_KEYS: Keys = {
    "name": Key(
        Form.TEXT, "The operator: a name, `name.overload`, or the whole schema.", is_required=True
    ),
    "module": Key(Form.TEXT, "The operator's `module`, if it has one."),
    "let": Key(Form.TEXT, "Assignments that the formulas share."),
    "surrogate": Key(
        Form.FLAG,
        "Marks a gradient that is deliberately not the true one, which finite differences then "
        "skip.",
    ),
}
INCLUDE_KEYS: Keys = {
    "include": Key(
        Form.NAMES,
        "YAML files of the pack, whose entries take this one's place. Paths start at this file's "
        "folder.",
        is_required=True,
    )
}
