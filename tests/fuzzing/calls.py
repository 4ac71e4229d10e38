"""Calls an operator with valid arguments of which a few are made hostile. Any result or exception
will do, except one that shows the interpreter's interface to be misused."""

import random
import reprlib
import warnings
from contextlib import contextmanager, suppress

import pyops
from fuzzing import hostile
from fuzzing.supervision import supervised
from pyops import Tensor
from pyops._calls.foreign import mapped
from pyops.testing._arrays import runtime_dtype
from pyops.testing._inputs import Inputs
from pyops.testing._subjects import leaves

MODEST = 1 << 16  # elements; only results up to this size are read and differentiated


def shown(value, depth=0):
    if isinstance(value, Tensor):
        place = f"{value.dtype._name}{list(value.shape)}" + " on meta" * value.is_meta
        return place + f" by {value.stride()}" * (
            value.stride() != value._meta().contiguous().stride() or not value.numel()
        )
    if isinstance(value, tuple | list) and depth < 2:
        return f"[{', '.join(shown(item, depth + 1) for item in value[:8])}]"
    return reprlib.repr(value)


def tensors_in(values):
    flat = (item for each in values for item in (each if type(each) in (tuple, list) else [each]))
    return [each for each in flat if isinstance(each, Tensor)]


@contextmanager
def refusal_allowed():
    try:
        yield
    except SystemError:
        raise
    except Exception:
        pass


def _form(rng, subject, tensors):
    """One of the ways to call the operator, and its description."""
    operator = subject.operator
    variant = rng.choice(
        sorted(operator.variants) + ["function"] * 2 * ("function" in operator.variants)
    )
    if variant == "out":
        outputs = [
            hostile.changed(rng, "Tensor", rng.choice(tensors), tensors)
            if tensors and rng.random() < 0.5
            else rng.choice([*tensors, hostile.tensor(rng), pyops.empty(0)])
            for _ in operator.schema.returns
        ]
        out = tuple(outputs) if len(outputs) > 1 else outputs[0]
        return subject.as_function(operator.name, out=out), f"out={shown(out)}"
    name = operator.name + "_" * (variant == "inplace")
    if variant == "property":
        return subject.as_property(name), variant
    is_method = variant == "method" or (variant == "inplace" and "method" in operator.variants)
    return (subject.as_method if is_method else subject.as_function)(name), variant


def _under_vmap(invoke):
    def batched(arguments):
        name = next(name for name, value in arguments.items() if isinstance(value, Tensor))
        batch = arguments[name].expand(2, *arguments[name].shape)
        return pyops.vmap(lambda x: invoke({**arguments, name: x}), randomness="same")(batch)

    return batched


def _use(rng, result, inputs):
    results = [each for each in leaves(result) if isinstance(each, Tensor)][:8]
    results = [each for each in results if each.numel() <= MODEST]
    for each in results:
        each.detach().clone()
    variables = [each for each in inputs if each.requires_grad]
    if variables and rng.random() < 0.1:
        rng.choice(variables).data.resize_(0)
    for _ in range(rng.randint(1, 2)):
        if outputs := [each for each in results if each is not None and each.requires_grad]:
            seeds = list(map(pyops.ones_like, outputs))
            results = pyops.autograd.grad(
                outputs, variables, seeds, True, rng.random() < 0.5, allow_unused=True
            )


def _attempt(rng, subject, sample, note):
    arguments = subject.arguments(sample)
    parameters = subject.operator.parameters
    if rng.random() < 0.6:
        old, new = (
            runtime_dtype(sample.dtype),
            runtime_dtype(rng.choice(sorted(subject.operator.dtypes, key=str))),
        )
        arguments = mapped(
            lambda x: x.to(new) if isinstance(x, Tensor) and x.dtype is old else x, arguments
        )
    for parameter in rng.choices(parameters, k=rng.choice([1, 1, 1, 2, 2, 3])):
        kind, tensors = rng.choice(parameter.kinds), tensors_in(arguments.values())
        arguments[parameter.name] = hostile.changed(rng, kind, arguments[parameter.name], tensors)
    if rng.random() < 0.25:  # one change to all tensors keeps them consistent, and so goes deeper
        seed = rng.random()
        for name, value in arguments.items():
            if isinstance(value, Tensor):
                arguments[name] = hostile.changed(random.Random(seed), "Tensor", value, [value])
    tensors = tensors_in(arguments.values())
    invoke, form = _form(rng, subject, tensors)
    if rng.random() < 0.3:
        form += ", with gradients"
        for each in tensors:
            with suppress(RuntimeError):
                each.requires_grad_()
    if rng.random() < 0.05:
        invoke, form = _under_vmap(invoke), f"{form}, under vmap"
    note(f"{subject}({', '.join(f'{k}={shown(v)}' for k, v in arguments.items())}) as {form}")
    pyops.manual_seed(rng.getrandbits(32))
    with refusal_allowed():
        _use(rng, invoke(arguments), tensors)


def _valid_samples(subject):
    inputs = Inputs(subject)
    widest = {dtype.kind: dtype for dtype in reversed(inputs.declared_dtypes)}.values()
    cases = [case for dtype in widest for case in inputs.cases(dtype)] or inputs.assorted_cases()
    samples = list(filter(None, map(inputs.sample, cases)))
    return [each for each in samples if each.size <= MODEST] or samples


def fuzz(subject, seed, numbers):
    with warnings.catch_warnings(action="ignore"):
        samples = _valid_samples(subject)
    assert samples, f"{subject} has no valid call to start from"

    def trial(number, note):
        rng = random.Random(f"{seed} {subject} {number}")
        _attempt(rng, subject, rng.choice(samples), note)

    return supervised(trial, numbers)
