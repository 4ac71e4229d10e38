"""Runs one OpInfo's samples in both libraries."""

import warnings
from collections import Counter
from dataclasses import dataclass, field

import torch
from torch.testing._comparison import default_tolerances
from torch.utils._pytree import tree_leaves, tree_map

import pyops
from conformance.differences import may_differ
from conformance.forms import forms_of
from conformance.ties import with_our_ties
from conformance.translation import to_pyops, to_torch

DTYPES = (torch.bool, torch.int64, torch.float16, torch.float32, torch.float64, torch.complex64)
_WIDER = {
    torch.float16: torch.float64,
    torch.float32: torch.float64,
    torch.complex64: torch.complex128,
}
_SEED = 42  # which the database sets before each call of a random function


@dataclass(frozen=True)
class Failure:
    # call, shape, values, gradient, form, form values, never compared, error or meta error
    aspect: str
    dtype: str
    sample: str
    problem: str


@dataclass(frozen=True)
class Omission:
    """A comparison for which PyTorch gives nothing to compare with."""

    reason: str
    form: str = ""
    error: str = ""


@dataclass
class Report:
    samples: int = 0
    failures: list[Failure] = field(default_factory=list)
    forms: Counter[str] = field(default_factory=Counter)  # how often each was compared
    omissions: Counter[Omission] = field(default_factory=Counter)


class _Differs(Exception):
    """Its arguments are the aspect and the problem."""


def _flattened(value):
    if isinstance(value, tuple | list):
        return [leaf for item in value for leaf in _flattened(item)]
    return [value]


def _mismatch(got, want, **tolerances):
    if not isinstance(want, torch.Tensor | int | float | complex):
        return None if got == want else f"{got} instead of {want}"
    try:
        torch.testing.assert_close(got, want, equal_nan=True, **tolerances)
    except AssertionError as error:
        return " ".join(str(error).split())
    return None


def _is_as_accurate(got, want, exact):
    """Both libraries round. Ours may be off by the usual tolerance, and twice PyTorch's error, as
    long as that leaves half the digits of the largest element."""
    is_inexact = torch.is_tensor(want) and (want.is_floating_point() or want.is_complex())
    if not (is_inexact and want.shape == exact.shape):
        return False
    rounded = exact.to(want.dtype)
    exact = torch.where(rounded.isfinite(), exact, rounded)
    their_error = (want - exact).abs().nan_to_num(0, 0).max().item()
    largest = exact.abs().nan_to_num(0, 0).max().item()
    slack = min(2 * their_error, torch.finfo(want.dtype).eps ** 0.5 * max(largest, 1))
    rtol, atol = default_tolerances(want.dtype)
    return not _mismatch(got.to(exact.dtype), exact, rtol=rtol, atol=atol + slack)


def _of_one_outline(aspect, ours, theirs):
    """Both results as lists of PyTorch's values, which must have the same shapes and dtypes."""
    ours, theirs = _flattened(to_torch(ours)), _flattened(theirs)
    outlines = [
        [(tuple(t.shape), t.dtype) if torch.is_tensor(t) else type(t) for t in side]
        for side in (ours, theirs)
    ]
    if outlines[0] != outlines[1]:
        problem = "{} instead of {}".format(*outlines)
        raise _Differs("shape" if aspect == "values" else aspect, problem)
    return ours, theirs


def _require_close(aspect, ours, theirs, in_double):
    """With PyTorch's default tolerances. `in_double` gives its results in double precision."""
    ours, theirs = _of_one_outline(aspect, ours, theirs)
    for index, (got, want) in enumerate(zip(ours, theirs, strict=True)):
        problem = _mismatch(got, want)
        if problem and not _is_as_accurate(got, want, _flattened(in_double())[index]):
            raise _Differs(aspect, problem)


def _widened(value):
    if torch.is_tensor(value) and value.dtype in _WIDER:
        return value.detach().to(_WIDER[value.dtype]).requires_grad_(value.requires_grad)
    return _WIDER.get(value, value) if isinstance(value, torch.dtype) else value


def _gradients(lib, results, arguments, seeds):
    """`seeds` has the gradient of each result that should have one, by its position."""
    inputs = [t for t in tree_leaves(arguments) if getattr(t, "requires_grad", False)]
    outputs = [_flattened(results)[position] for position in seeds]
    found = lib.autograd.grad(outputs, inputs, list(seeds.values()), allow_unused=True)
    return [lib.zeros_like(x) if g is None else g for g, x in zip(found, inputs, strict=True)]


def _first_line(error):
    return f"{type(error).__name__}: {error}".partition("\n")[0]


def _attempt(aspect, function, *args, **kwargs):
    try:
        return function(*args, **kwargs)
    except Exception as error:
        raise _Differs(aspect, _first_line(error)) from None


def _with_true_leaves(sample):
    """PyTorch gives no gradient to a view that was made under `no_grad`, as some samples are."""

    def leaf(value):
        is_view = torch.is_tensor(value) and value.requires_grad and value._base is not None
        return value.detach().requires_grad_() if is_view else value

    return sample.transform(leaf)


def _compare(info, function, sample, report):
    given = (sample.input, *sample.args), sample.kwargs
    converted, wide = to_pyops(given, {}), tree_map(_widened, given)
    try:
        theirs = info.op(*given[0], **given[1])
    except RuntimeError as refusal:  # of a sample that was made for another layout
        if not isinstance(_raised(function, *converted), type(refusal)):
            raise _Differs("error", f"PyTorch raises {refusal!r}") from None
        report.omissions[Omission("both refuse the sample", error=_first_line(refusal))] += 1
        return
    ours = _attempt("call", function, *converted[0], **converted[1])
    invariant = sample.output_process_fn_grad if may_differ(info, "phase") else lambda value: value
    _of_one_outline("values", ours, theirs)
    ours, theirs = invariant(ours), invariant(theirs)

    def in_double():
        return invariant(info.op(*wide[0], **wide[1]))

    if may_differ(info, "ties"):
        theirs = with_our_ties(info, sample, to_torch(ours), theirs)
    if not may_differ(info, "values"):
        _require_close("values", ours, theirs, in_double)

    results = enumerate(_flattened(theirs))
    seeds = {i: torch.randn_like(t) for i, t in results if getattr(t, "requires_grad", False)}
    if not seeds or not any(getattr(t, "requires_grad", False) for t in tree_leaves(given)):
        return
    _require_close(
        "gradient",
        _attempt("call", _gradients, pyops, ours, converted, to_pyops(seeds, {})),
        _gradients(torch, theirs, given, seeds),
        lambda: _gradients(torch, in_double(), wide, tree_map(_widened, seeds)),
    )


def _run(lib, form, sample):
    """On a copy of the input, outside autograd, and from one seed."""
    given = (sample.input, *sample.args), sample.kwargs
    (first, *args), kwargs = given if lib is torch else to_pyops(given, {})
    with lib.no_grad(), torch.random.fork_rng([]):
        lib.default_generator.manual_seed(_SEED)
        return form(lib, first.detach().clone() if lib.is_tensor(first) else first, *args, **kwargs)


def _disagreement(got, want):
    """An in-place form keeps its receiver's dtype, so `want` is cast to that."""
    got, want = _flattened(got), _flattened(want)
    if len(got) != len(want):
        return f"{len(got)} results instead of {len(want)}"
    for a, b in zip(got, want, strict=True):
        if problem := _mismatch(
            a, b.to(a.dtype) if torch.is_tensor(a) and torch.is_tensor(b) else b
        ):
            return problem
    return None


def _compare_forms(info, function, sample, report):
    """Each form that agrees with the function in PyTorch must do so in pyops."""

    def plain(lib, *args, **kwargs):
        return (info.op if lib is torch else function)(*args, **kwargs)

    try:
        theirs = _run(torch, plain, sample)
    except RuntimeError as refusal:  # it needs the very storage of its input
        omission = Omission("PyTorch refuses a copy of the input", error=_first_line(refusal))
        report.omissions[omission] += 1
        return
    ours = to_torch(_attempt("call", _run, pyops, plain, sample))
    for name, form in forms_of(info, function, theirs).items():
        try:
            their_form = _run(torch, form, sample)
        except Exception as refusal:
            report.omissions[Omission("PyTorch refuses the form", name, _first_line(refusal))] += 1
            continue
        try:
            our_form = to_torch(_attempt("form", _run, pyops, form, sample))
            if _disagreement(their_form, theirs):
                report.omissions[Omission("PyTorch's form differs from its function", name)] += 1
                continue
            report.forms[name] += 1
            if problem := _disagreement(our_form, ours):
                raise _Differs("form values", f"it differs from the function: {problem}")
        except _Differs as difference:
            raise _Differs(difference.args[0], f"{name}: {difference.args[1]}") from None


def _describe(sample):
    def brief(value):
        if isinstance(value, tuple | list):
            return f"[{', '.join(map(brief, value))}]"
        if torch.is_tensor(value):
            return f"{str(value.dtype).removeprefix('torch.')}{list(value.shape)}"
        return repr(value)

    named = (f"{name}={brief(value)}" for name, value in sample.kwargs.items())
    return ", ".join([*map(brief, (sample.input, *sample.args)), *named])


def _raised(function, args, kwargs):
    try:
        function(*args, **kwargs)
    except Exception as error:
        return error
    return None


def _call(function, args, kwargs):
    return function(*args, **kwargs)


def _on_meta(function, given):
    def moved(value):
        if not pyops.is_tensor(value):
            return value
        if id(value) not in metas:
            metas[id(value)] = value.detach()._meta().requires_grad_(value.requires_grad)
        return metas[id(value)]

    metas = {}
    return _call(function, *tree_map(moved, to_pyops(given, {})))


def _public_class(error):
    """Which is what a program can catch."""
    return next(cls for cls in type(error).__mro__ if not cls.__module__.startswith("pyops._"))


def _compare_errors(info, function, report):
    for case in info.error_inputs("cpu") if info.error_inputs_func else ():
        sample = case.sample_input
        given = (sample.input, *sample.args), sample.kwargs
        if info.name.startswith("__") and not torch.is_tensor(sample.input):
            continue  # Python calls a tensor's special method only on a tensor
        if not isinstance(theirs := _raised(info.op, *given), case.error_type):
            omission = Omission("PyTorch does not raise what its database says", error=repr(theirs))
            report.omissions[omission] += 1
            continue
        report.samples += 1
        # A tensor that pyops cannot even make counts as refused.
        ours = _raised(lambda *given: _call(function, *to_pyops(given, {})), given, {})
        if not isinstance(ours, case.error_type):
            problem = f"{ours!r} instead of {case.error_type.__name__}"
            report.failures.append(Failure("error", "", _describe(sample), problem))
        elif _public_class(found := _raised(_on_meta, (function, given), {})) != _public_class(
            ours
        ):
            report.samples += 1
            problem = f"{found!r} instead of {ours!r}"
            report.failures.append(Failure("meta error", "", _describe(sample), problem))


def report_on(info, function):
    report = Report()
    with warnings.catch_warnings(action="ignore"):
        for dtype in (dtype for dtype in DTYPES if dtype in info.supported_dtypes("cpu")):
            torch.manual_seed(0)
            differentiable = info.supports_autograd and dtype in info.supported_backward_dtypes(
                "cpu"
            )
            samples = info.sample_inputs("cpu", dtype, requires_grad=differentiable)
            for sample in map(_with_true_leaves, samples):
                report.samples += 2
                strided = sample.noncontiguous()
                # The forms come first, since an operator such as `resize_` changes its sample.
                for check, variant in (
                    (_compare_forms, sample),
                    (_compare, sample),
                    (_compare, strided),
                ):
                    try:
                        check(info, function, variant, report)
                    except _Differs as difference:
                        aspect, problem = difference.args
                        name = str(dtype).removeprefix("torch.")
                        report.failures.append(Failure(aspect, name, _describe(variant), problem))
        _compare_errors(info, function, report)
    if not report.samples:
        report.omissions[Omission("the entry has no sample for the CPU")] += 1
    for name, omission in {each.form: each for each in report.omissions if each.form}.items():
        if not report.forms[name]:
            problem = f"{omission.reason} {omission.error}".rstrip()
            report.failures.append(Failure("never compared", "", name, problem))
    return report
