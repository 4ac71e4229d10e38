"""No operator wraps a Python integer into a narrow dtype. Operators are enrolled from the YAML."""

import re
from dataclasses import replace

import numpy as np
import pytest

import pyops
from pyops.codegen._dtypes import BY_NAME
from pyops.testing._inputs import Inputs

TAKING_NUMBERS = [
    subject
    for subject in pyops.testing.list_operators(pyops)
    if BY_NAME["int8"] in subject.operator.dtypes
    and not subject.operator.name.startswith("_")
    and any("Scalar" in p.kinds for p in subject.operator.parameters)
]


def _widened(value):
    if pyops.is_tensor(value):
        return value.long() if value.dtype in (pyops.int8, pyops.uint8) else value
    return pyops.int64 if value in (pyops.int8, pyops.uint8) else value


@pytest.mark.parametrize("subject", TAKING_NUMBERS, ids=str)
def test_a_wide_integer_is_refused_or_gives_what_it_does_in_int64(subject):
    inputs, tried = Inputs(subject), 0
    numbers = [p.name for p in subject.operator.parameters if "Scalar" in p.kinds]
    for dtype in (BY_NAME["int8"], BY_NAME["uint8"]):
        for sample in filter(None, map(inputs.sample, inputs.cases(dtype))):
            for name, number in ((name, number) for name in numbers for number in (259, -253)):
                others = {key: array for key, array in sample.tensors.items() if key != name}
                changed = replace(sample, tensors=others, options={**sample.options, name: number})
                arguments = subject.arguments(changed)
                wide = {key: _widened(value) for key, value in arguments.items()}
                try:
                    results = subject.call(arguments)
                except OverflowError:
                    tried += 1
                    continue
                except (RuntimeError, TypeError, ValueError) as error:  # whatever the dtype
                    with pytest.raises(type(error), match=re.escape(str(error))):
                        subject.call(wide)
                    continue
                tried += 1
                for got, want in zip(results, subject.call(wide), strict=True):
                    np.testing.assert_array_equal(got.tolist(), want.tolist(), str(changed))
    assert tried


@pytest.mark.parametrize(
    "write",
    [
        lambda x: x.__setitem__(0, 259),
        lambda x: x.__setitem__([0], 259),
        lambda x: x.__setitem__(x > 0, 259),
        lambda x: x.__iadd__(259),
        lambda x: pyops.tensor([259], dtype=x.dtype),
    ],
)
def test_assignment_refuses_it_and_writes_nothing(write):
    x = pyops.ones(2, dtype=pyops.uint8)
    with pytest.raises(OverflowError):
        write(x)
    assert x.tolist() == [1, 1]
