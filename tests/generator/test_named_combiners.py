"""A `combine` that calls a primitive's operator by name means the same as its symbol."""

import pytest

from generator.marked import assert_reported, check, entry, formula, reduction, rule
from generator.miniature import write_pack


@pytest.mark.parametrize("kind", ["reduction", "scan"])
def test_add_is_a_sum(tmp_path, kind):
    named, symbolic = (
        entry(f"{kind}:", "  identity: 0", "  map: self * self", f"  combine: {combine}")
        for combine in ("add(a, b)", "a + b")
    )
    first, second = (check(write_pack(tmp_path, text)) for text in (named, symbolic))
    assert (first.c_files, first.python_files) == (second.c_files, second.python_files)


def test_its_identity_is_checked(tmp_path):
    report = assert_reported(tmp_path, reduction(identity="▸0", combine="mul(a, b)"))
    assert "identity of this `combine` is 1" in report


def test_a_scaled_add_is_not_a_sum(tmp_path):
    text = reduction(combine="▸add(a, b, alpha=2)")
    assert "not associative" in assert_reported(tmp_path, text)


def test_an_authors_add_keeps_its_own_derivative(tmp_path):
    own = formula("self + other", func="add(Tensor self, Tensor other) -> Tensor")
    text = own + reduction("▸f(Tensor self) -> Tensor", combine="add(a, b)")
    surrogate = rule("surrogate: true", "self: grad", "other: 2 * grad", name="add")
    assert "not a sum" in assert_reported(tmp_path, text, surrogate)
