"""Each built-in C function gives what Python's call does, which other tests hold to references."""

import numpy as np
import pytest

import pyops
from native.test_c_functions import NULL, Failure, call, lib
from pyops.testing._inputs import Inputs
from pyops.testing._sampling import broadcast, edge_shapes

FORMULAS = [each for each in pyops.testing.list_operators(pyops) if each.operator.formula_codes]
GRADIENT_IN_PYTHON = {
    *("amax", "amin", "aminmax", "prod"),
    *("_norm_max", "_complex_logcumsumexp", "_draw_log_gamma", "_window_maxima"),
}
CHECKED_IN_PYTHON = {"div"}


def as_c_has_them(operator, arguments):
    """A number that stands for a tensor is an array, and no other number is complex."""
    for parameter in operator.parameters:
        if isinstance(value := arguments[parameter.name], int | float | complex):
            changed = pyops.from_numpy(np.array(value)) if parameter.is_tensor else value.real
            arguments[parameter.name] = value if parameter.kinds == ("bool",) else changed
    return arguments


def c_arguments(operator, arguments):
    for parameter in operator.parameters:
        value = arguments[parameter.name]
        if parameter is operator.inplace_flag or parameter.kinds == ("Generator",):
            continue
        if parameter.is_list:
            items = [value] if isinstance(value, int) else value
            yield from (NULL, 0) if value is None else (list(items), len(items))
        elif parameter.kinds == ("ScalarType",):
            yield lib.PYOPS_NO_DTYPE if value is None else value._code
        elif value is None:
            yield NULL
        elif parameter.is_tensor:
            yield value.detach().numpy().copy()
        else:
            yield (
                value.encode()
                if isinstance(value, str)
                else [value]
                if parameter.optional
                else value
            )
    yield from (0, 0) if operator.draws else ()


def assert_same(got, want):
    for each, tensor in zip(got, want, strict=True):
        np.testing.assert_allclose(each, tensor.detach().numpy(), 1e-12, 1e-12, strict=True)


def compare(library, prefix, subject, arguments):
    """Returns whether there was a gradient to compare."""
    operator = subject.operator
    given = list(c_arguments(operator, arguments))
    forward = getattr(library, f"{prefix}_op_{operator.key}")
    if operator.mutated:
        call(forward, *given, outputs=0)
        subject.call(arguments)
        changed = [
            (given[operator.parameters.index(p)], arguments[p.name]) for p in operator.mutated
        ]
        assert_same(*zip(*changed, strict=True))
        return False
    inputs = [p for p in operator.differentiable if arguments[p.name] is not None]
    for parameter in inputs:
        tensor = arguments[parameter.name]
        tensor.requires_grad_(tensor.is_floating_point() or tensor.is_complex())
    results = subject.call(arguments)
    assert_same(call(forward, *given, outputs=len(results)), results)
    if operator.name in GRADIENT_IN_PYTHON or not any(each.requires_grad for each in results):
        return False

    backward = getattr(library, f"{prefix}_grad_{operator.key}")
    grads = [pyops.randn_like(each) if each.requires_grad else None for each in results]
    pairs = [pair for pair in zip(results, grads, strict=True) if pair[1] is not None]
    pyops.autograd.backward(*zip(*pairs, strict=True))
    given += [NULL if grad is None else grad.numpy() for grad in grads]
    formulas = operator.derivative and operator.derivative.formulas
    served = [p for p in operator.differentiable if not formulas or p.name in formulas]
    wanted = [getattr(arguments[p.name], "grad", None) for p in served]
    if len(given) + len(served) != len(pyops.c_library().ffi.typeof(backward).args):
        wanted = [grad for grad in wanted if grad is not None]  # the others are only detached
    rooms = [NULL if grad is None else np.full_like(grad.numpy(), np.nan) for grad in wanted]
    call(backward, *given, *rooms, outputs=0)
    assert_same([room for room in rooms if room is not NULL], [g for g in wanted if g is not None])
    return True


def samples(subject):
    inputs = Inputs(subject)
    for dtype in inputs.widest_dtypes:
        for case in inputs.cases(dtype):
            drawn = [inputs.sample(case, shape) for shape in (None, *edge_shapes(case))]
            drawn += [broadcast(inputs, case)] if subject.operator.body.has_implicit_axes else []
            yield from filter(None, drawn)


@pytest.mark.parametrize("subject", FORMULAS)
@np.errstate(all="ignore")
def test_it_agrees_with_python(subject, library=lib, prefix="pyops"):
    compared = []
    for sample in samples(subject):
        try:
            arguments = as_c_has_them(subject.operator, subject.arguments(sample))
            compared.append(compare(library, prefix, subject, arguments))
        except Failure as failure:
            assert failure.args[0] == lib.PYOPS_NOT_IMPLEMENTED_ERROR, sample
            assert subject.operator.name in CHECKED_IN_PYTHON, sample
            compared.append(False)
    assert compared
    assert any(compared) == hasattr(library, f"{prefix}_grad_{subject.operator.key}")
