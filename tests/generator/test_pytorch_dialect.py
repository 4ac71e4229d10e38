"""Entries in PyTorch's dialect are one error, with our spelling. ▸ marks the expected place."""

import pytest

from generator.marked import (
    BINARY,
    GOOD,
    OTHER,
    PRODUCT,
    assert_reported,
    check,
    entry,
    formula,
    rule,
)
from generator.miniature import write_pack


@pytest.mark.parametrize(
    ("cure", "texts"),
    [
        ("`source: name.c`", [entry("dispatch:", "  ▸CPU, CUDA: f_kernel")]),
        ("`variants: function, method, inplace, out`", [entry("▸structured: True")]),
        ("`pointwise: self * other`", [entry("▸structured_delegate: f.out")]),
        ("write `module: linalg`", [formula("self", "▸python_module: special")]),
        ("remove them", [formula("self", "▸tags: [pointwise]")]),
        ("give each input a line", [PRODUCT, rule("▸self, other: f_backward(grad, self, other)")]),
        ("forward mode follows", [GOOD, rule("self: grad", "▸result: auto_linear")]),
        ("can `detach`", [GOOD, rule("▸output_differentiability: [False]")]),
        ("write Python", [GOOD, rule("self: 2 * ▸at::cos(self)")]),
        ("write Python", [GOOD, rule("self: grad.to(self▸.scalar_type())")]),
    ],
)
def test_each_sign_has_its_cure(tmp_path, cure, texts):
    report = assert_reported(tmp_path, *texts)
    assert "this entry is in PyTorch's dialect" in report
    assert cure in report


def test_a_whole_library_is_one_error(tmp_path):
    def family(number):
        name = f"op{number}"
        return (
            entry("structured_delegate: op.out", func=f"{name}(Tensor self) -> Tensor")
            + entry("variants: method", func=f"{name}_(Tensor(a!) self) -> Tensor(a!)")
            + entry("dispatch:", f"  CPU: {name}", func=f"{name}.n(Tensor self, Dimname d) -> ()")
        )

    operators = "".join(map(family, range(100))).replace("structured", "▸structured", 1)
    rules = "".join(rule("self: op_backward(grad, {0, 1})", name=f"op{n}") for n in range(100))
    report = assert_reported(tmp_path, operators, rules)
    assert "400 entries" in report
    assert len(report.splitlines()) == 6


def test_the_other_entries_are_still_checked(tmp_path):
    theirs = entry("dispatch:", "  ▸CPU: f_cpu", func=BINARY)
    assert_reported(tmp_path, theirs + formula("f(self, self) + ▸slef", func=OTHER))


def test_our_own_entries_are_not_taken_for_theirs(tmp_path):
    operator = formula("self * dispatch", func="f(Tensor self, Tensor dispatch) -> Tensor")
    check(write_pack(tmp_path, operator, rule("self: grad.flip(0)[::-1]", "dispatch: grad * self")))
