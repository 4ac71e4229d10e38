"""Signatures, docstrings, and what a bad call says and leaves behind."""

import inspect

import numpy as np
import pytest

import pyops
from operators import catalogue


def test_signatures_match_pytorch():
    parameters = inspect.signature(pyops.add).parameters
    assert list(parameters) == ["input", "other", "alpha", "out"]
    assert (parameters["alpha"].default, parameters["out"].default) == (1, None)
    assert parameters["alpha"].kind == inspect.Parameter.KEYWORD_ONLY
    for method in (pyops.Tensor.lerp, pyops.Tensor.lerp_):
        assert list(inspect.signature(method).parameters) == ["self", "end", "weight"]


def test_every_function_has_its_name_a_signature_and_a_docstring():
    for entry in catalogue.ENTRIES:
        if "function" in entry.variants:
            function = catalogue.function(entry.name)
            assert function.__name__ == entry.schema.name
            assert "self" not in inspect.signature(function).parameters, entry.name
            assert inspect.getdoc(function), entry.name


def test_docstrings_come_from_the_declarations():
    documented = [entry for entry in catalogue.ENTRIES if entry.doc]
    assert documented
    for entry in documented:
        if "function" in entry.variants:
            shown = inspect.getdoc(catalogue.function(entry.name))
            for paragraph in entry.doc.split("\n\n"):
                assert " ".join(paragraph.split()) in " ".join(shown.split()), entry.name


def test_arguments_by_keyword_and_as_numpy_scalars():
    a, b = pyops.tensor([1.0]), pyops.tensor([5.0])
    assert pyops.lerp(weight=0.25, end=b, input=a).item() == 2
    assert a.add(other=b, alpha=np.int64(2)).item() == 11
    assert (a * np.float64(3)).dtype == pyops.float32
    assert pyops.ones(np.int64(2), 3).sum(np.int32(1)).tolist() == [3, 3]


def test_a_wrong_type_shows_what_was_passed_and_what_is_accepted():
    with pytest.raises(TypeError) as caught:
        pyops.lerp(pyops.ones(2), pyops.ones(2), "half")
    for part in ("lerp", "str", "Tensor", "end", "weight"):
        assert part in str(caught.value)


BAD_CALLS = [
    ("add", TypeError, lambda x: x.add_("1")),
    ("add", TypeError, lambda x: x.add_()),
    ("add", TypeError, lambda x: x.add_(1, beta=2)),
    ("add", TypeError, lambda x: pyops.add(x, 1, out=[])),
    ("exp", TypeError, lambda x: pyops.exp([1.0], out=x)),
    ("exp", TypeError, lambda x: pyops.exp(None, out=x)),
    ("sum", TypeError, lambda x: pyops.sum(x, 0.5, out=x)),
    ("sum", TypeError, lambda x: x.sum(dtype="float32")),
    ("view", TypeError, lambda x: x.view(2.0, 3)),
    ("sum", IndexError, lambda x: pyops.sum(x, 2, out=x)),
    ("mul", RuntimeError, lambda x: x.mul_(pyops.ones(4))),
    ("mul", RuntimeError, lambda x: x.mul_(pyops.ones(2, 2, 3))),
    ("mul", RuntimeError, lambda x: x.mul_(1j)),
    ("mul", RuntimeError, lambda x: pyops.mul(pyops.ones(4), pyops.ones(5), out=x)),
    ("mul", RuntimeError, lambda x: pyops.mul(pyops.ones(4), 1j, out=x)),
    ("bitwise_not", RuntimeError, lambda x: x.bitwise_not_()),
    ("where", RuntimeError, lambda x: pyops.where(x, x, x, out=x)),
    ("fill", RuntimeError, lambda x: x.fill_(pyops.ones(3))),
    ("mm", RuntimeError, lambda x: pyops.mm(x, x, out=x)),
]


@pytest.mark.parametrize(("name", "error", "call"), BAD_CALLS)
def test_a_bad_call_names_the_operator_and_changes_nothing(name, error, call):
    x = pyops.arange(6.0).view(2, 3)
    with pytest.raises(error, match=name):
        call(x)
    assert x.tolist() == [[0, 1, 2], [3, 4, 5]]


def test_errors_show_the_offending_values():
    with pytest.raises(RuntimeError, match=r"17.*29"):
        pyops.ones(17) + pyops.ones(29)
    with pytest.raises(RuntimeError, match=r"\[2, 2, 3\] and \[3, 3, 3\]"):
        pyops.ones(2, 2, 3) @ pyops.ones(3, 3, 3)
    with pytest.raises(RuntimeError, match="float64"):
        pyops.bitwise_not(pyops.ones(1, dtype=pyops.float64))


def test_python_operators_defer_to_types_that_they_do_not_know():
    class Other:
        def __radd__(self, tensor):
            return "deferred"

    assert pyops.ones(1) + Other() == "deferred"
    with pytest.raises(TypeError):
        pyops.ones(1) - Other()


def test_arguments_have_pytorchs_other_spellings():
    x = pyops.ones(4, pin_memory=False)
    assert len(x.split(split_size=2)) == len(pyops.split(tensor=x, split_size_or_sections=2)) == 2
    assert pyops.linalg.vector_norm(x=x).item() == 2
    with pytest.raises(TypeError, match="pin_memory"):
        pyops.ones(4, pin_memory=True)
