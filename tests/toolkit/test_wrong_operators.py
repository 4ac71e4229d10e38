"""Each check fails on an operator that is wrong in its way, and says where."""

import ast
import dataclasses
import os
import re
import types

import numpy as np
import pytest

import pyops
from generator.miniature import load, write_pack
from pyops.codegen._build.sources import BUILTIN
from pyops.codegen._front.packs import read_pack


def entry(name, body, signature="Tensor self", dtypes="float64"):
    return f"- func: {name}({signature}) -> Tensor\n  dtypes: {dtypes}\n  {body}\n"


def native(name, keys="core: (n)->(n)", test=""):
    body = "\n    ".join(["native:", f"source: {name}.c", *keys.split(";")])
    return entry(name, body + (f"\n  test:\n    {test}" if test else ""))


def kernel(statements):
    return f"""
    PYOPS_KERNEL {{
        const scalar_t *x = self->data;
        scalar_t *y = result->data;
        const int64_t n = self->numel;
        {statements}
        return PYOPS_OK;
    }}
    """


def referenced(name, formula, reference):
    return entry(name, f"pointwise: {formula}\n  test:\n    reference: {reference}")


SOFTPLUS = "max(self, 0) + log1p(exp(-abs(self)))"
CROSS_ENTROPY = """arg_dtypes:
    target: int64
  per_row: target
  rowwise: 0 if target == ignored else -sum(log_softmax(self) if index == target else 0)"""
RECURRENCE = """scan:
    identity: 1, 1e-9  # too small a mistake for `pyops check`
    map: self, drive
    combine: a[0] * b[0], a[1] * b[0] + b[1]
    finish: acc[1]"""
TOP = "  test:\n    domain:\n      n: range(1, 800)\n    reference: self + (n == 799)"
SOURCES = {
    "ignores_strides.c": kernel("for (int64_t i = 0; i < n; i++) y[i] = 2 * x[i];"),
    "leaves_tail.c": kernel("for (int64_t i = 0; i < n / 4 * 4; i++) y[i] = 2 * x[i];"),
    "wrong_tail.c": kernel(
        "for (int64_t i = 0; i < n; i++) y[i] = (n > 16 && i >= n / 16 * 16 ? 3 : 2) * x[i];"
    ),
    "whole_tail.c": kernel("for (int64_t i = 0; i < n / 4 * 4; i++) y[i] = 2 * x[i];"),
    "overruns.c": kernel(
        # Only where the allocator leaves room, so that this process survives.
        "for (int64_t i = 0; i < n + (n > 1000 && n % 2); i++) y[i] = i < n ? 2 * x[i] : 0;"
    ),
    "overreads.c": kernel("for (int64_t i = 0; i < n; i++) y[i] = x[i] + x[n > 1000 ? n : i];"),
    "one_block.c": kernel("for (int64_t i = 0; i < n; i++) y[i] = 2 * x[i % 2048];"),
    "saturates.c": kernel("for (int64_t i = 0; i < n; i++) y[i] = x[i] > 20 ? 40 : 2 * x[i];"),
    "writes_input.c": kernel(
        "for (int64_t i = 0; i < n; i++) { y[i] = 2 * x[i]; ((scalar_t *)x)[i] = 0; }"
    ),
}
OPERATORS = "".join(
    [
        entry("wrong_slope", "pointwise: self * sin(other)", "Tensor self, Tensor other"),
        entry("nearly_right", "pointwise: erf(self)"),
        entry("wrong_far_out", "pointwise: self if self > 20 else log1p(exp(self))"),
        entry(
            "wrong_case", "pointwise: self * 2 if mode == 'x' else self", "Tensor self, str mode"
        ),
        entry("drops_sign", "pointwise: self"),
        entry("no_conjugate", "pointwise: self * self", dtypes="complex128"),
        entry("wrong_in_single", "pointwise: self * self", dtypes="float32, float64"),
        entry("wrong_row", "rowwise: exp(self) / sum(exp(self))"),
        entry("calls_wrong", "pointwise: nearly_right(self) + 1"),
        entry("wrong_second", "pointwise: self + sin(other)", "Tensor self, Tensor other"),
        entry("exprel", "pointwise: 1 if self == 0 else expm1(self) / self"),
        entry("logrel", "pointwise: 1 if 3 * self == 12 else log(self / 4) / (self / 4 - 1)"),
        entry("flat_exprel", "pointwise: 1 + self / 2 if self == 0 else expm1(self) / self"),
        entry("two_halves", "composite: return relu(self) - relu(-self)"),
        entry("wrong_reference", "pointwise: tanh(self)\n  test:\n    reference: np.tan"),
        entry("broken_reference", "pointwise: self\n  test:\n    reference: self.nothing"),
        entry(  # only for rows that are longer than those of `pyops check`
            "not_associative",
            "reduction:\n    identity: 0, 0\n    map: self, 1\n    finish: acc[0]\n"
            "    combine: a[0] + b[0] * (2 if b[1] > 4 else 1), a[1] + b[1]",
        ),
        entry("by_threads", "composite: return self * pyops.get_num_threads()"),
        entry("refuses", "composite: return self.view(7, 11)"),
        entry(
            "bad_sample", "composite: return self.view(7)\n  test:\n    samples:\n      - random(2)"
        ),
        entry("twice", "pointwise: self * 2", dtypes="float32, int8"),
        native("ignores_strides", "core: (n)->(n);strided: true"),
        native("leaves_tail"),
        native("wrong_tail", test="reference: 2 * self"),
        native("writes_input"),
        native("whole_tail", "shape: self.shape", "reference: 2 * self"),
        native("overruns", "shape: self.shape"),
        native("overreads"),
        native("one_block", test="reference: 2 * self"),
        native("saturates", test="reference: 2 * self"),
        entry("overflows", f"pointwise: {SOFTPLUS}"),
        entry("overflows_in_single", f"pointwise: {SOFTPLUS}", dtypes="float32, float64"),
        entry("overflows_in_row", "rowwise: logsumexp(self)"),
        entry("capped", "pointwise: min(self, 57344.0)"),
        entry("hidden_threshold", "pointwise: self if self * 0.05 < 3 else 60"),
        entry("wrong_near_zero", "pointwise: sqrt(abs(self))"),
        entry(
            "faint_half_line", "pointwise: log1p(exp(min(self, 9))) if self > -30 else exp(self)"
        ),
        entry("leaky", "pointwise: self if self > 0 else k * self", "Tensor self, float k=0.01"),
        entry("ignores_index", CROSS_ENTROPY, "Tensor self, Tensor target, int ignored=-100"),
        entry("wrong_sign", CROSS_ENTROPY, "Tensor self, Tensor target, int ignored=-100"),
        entry("cube", "pointwise: self * self * self"),
        entry("_cube_slope", "pointwise: 3 * self * self"),
        entry("stops", "rowwise: log(sum(exp(self - detach(amax(self)))))"),
        entry("bell", "pointwise: sqrt(exp(-self * self))"),
        entry("naive_softplus", "pointwise: log1p(exp(self))"),
        referenced("clips", "self", "np.clip(self, -6, 6)"),
        referenced("steps", "1 if self > 0 else 0.0 * self", "(self >= 0) * 1.0"),
        referenced("rounds_up", "floor(self + 0.5)", "np.round(self)"),
        entry("top_of_range", f"composite: return self + 0\n{TOP}", "Tensor self, int n=1"),
        entry("max_of_zero", "scan:\n    identity: 0\n    combine: max(a, b)"),
        entry("max_of_little", "scan:\n    identity: -100\n    combine: max(a, b)"),
        entry("starts_above_zero", RECURRENCE, "Tensor self, Tensor drive"),
        entry(
            "typo", "composite: return self if p == 1 else self.powr(p)", "Tensor self, float p=1"
        ),
        entry("typo_if_empty", "composite: return self + 0 if self.numel() else self.nothing"),
        entry("no_keepdim", "composite: return self - mean(self, -1)"),
        entry("no_negative", "composite: return self + zeros(n).sum()", "Tensor self, int n=1"),
        entry("any_string", "composite: return self * len(mode)", "Tensor self, str mode='a'"),
        entry("constant", "pointwise: self * self"),
        "- func: too_long(Tensor(a) self, int extra=0) -> Tensor(a)\n  view: sizes[0] += extra\n",
    ]
)
DERIVATIVES = (
    """
- name: wrong_slope
  self: grad * sin(other)
  other: grad * self * sin(other)
- name: nearly_right
  self: grad * 1.1283 * exp(-self * self)
- name: wrong_far_out
  self: 0 if self > 20 else grad * sigmoid(self)
- name: wrong_case
  self: grad
- name: no_conjugate
  self: grad * 2 * self
- name: wrong_in_single
  self:
    float64: grad * self * 2
    float32: grad * self / 1
- name: drops_sign
  self: abs(grad)
- name: wrong_row
  self: grad * result * (1 - result)
- name: wrong_second
  self: grad
  other: grad * detach(cos(other))
- name: overflows
  self: grad * exp(self) / (1 + exp(self))
- name: overflows_in_single
  self: grad if self > 500 else grad * exp(self) / (1 + exp(self))
- name: overflows_in_row
  self: grad * exp(self) / sum(exp(self))
- name: capped
  self: grad * 1.0
- name: hidden_threshold
  self: 1.0 * grad
- name: wrong_near_zero
  self: grad * sign(self) * 0.5 / max(sqrt(abs(self)), 1e-2)
- name: leaky
  self: grad if self > 0 else grad * abs(k)
- name: faint_half_line
  self: 0 if self > 9 else grad * (sigmoid(self) if self > -30 else -exp(self))
- name: ignores_index
  self: grad * (softmax(self) - (index == target))
- name: wrong_sign
  self: 0 if target == ignored else grad * (softmax(self) + (index == target))
- name: cube
  self: grad * _cube_slope(self)
- name: _cube_slope
  self: non_differentiable
- name: constant
  self: non_differentiable
- name: too_long
  self: non_differentiable
- name: not_associative
  self: non_differentiable
""".lstrip()
    + "".join(f"- name: {name[:-2]}\n  self: 2 * grad\n" for name in SOURCES)
)


@pytest.fixture(scope="module")
def operators(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wrong")
    with pytest.MonkeyPatch.context() as patch:  # a sanitizer would find their mistakes first
        patch.setenv("CFLAGS", f"{os.environ.get('CFLAGS', '')} -fno-sanitize=all")
        ops = load(folder, OPERATORS, DERIVATIVES, SOURCES)
    return {str(each): each for each in pyops.testing.list_operators(ops)}


def failures(operator):
    """The text of each failed check."""
    with pytest.raises(AssertionError) as raised:
        pyops.testing.check_operator(operator)
    sections = re.findall(r"^  (\w[\w ]*?) +FAILED +(.*(?:\n   .*)*)", str(raised.value), re.M)
    return {check: re.sub(r"\n +", "\n", text) for check, text in sections}


def line_of(text, fragment):
    return text[: text.index(fragment)].count("\n") + 1


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("wrong_slope", "grad * self * sin(other)"),
        ("nearly_right", "grad * 1.1283"),
        ("wrong_far_out", "0 if self > 20"),
        ("wrong_case", "self: grad\n- name: no_conjugate"),
        ("no_conjugate", "grad * 2 * self"),
        ("wrong_in_single", "grad * self / 1"),
        ("drops_sign", "abs(grad)"),
        ("wrong_row", "grad * result"),
        ("overflows", "grad * exp(self) / (1 +"),
        ("overflows_in_single", "grad if self > 500"),
        ("overflows_in_row", "grad * exp(self) / sum"),
        ("capped", "grad * 1.0"),
        ("hidden_threshold", "1.0 * grad"),
        ("wrong_near_zero", "grad * sign(self)"),
        ("leaky", "grad if self > 0 else"),
        ("ignores_index", "grad * (softmax(self) -"),
    ],
)
def test_a_wrong_gradient_fails_at_its_line(operators, name, formula):
    (found,) = failures(operators[name]).items()
    assert found[0] == "gradient"
    assert f"derivatives.yaml:{line_of(DERIVATIVES, formula)}:" in found[1]


def test_the_failing_input_is_the_smallest(operators):
    assert failures(operators["wrong_slope"])["gradient"].splitlines()[1:] == [
        "smallest input: self=1.0, other=1.0 in float64",
        "with grad=1.5",
        "for other, autograd gives 1.262206, and finite differences 0.8104535",
    ]
    assert "self=[1.0, 2.0] in" in failures(operators["wrong_row"])["gradient"]


def test_a_derived_gradient_names_the_entry_that_it_uses(operators):
    line = line_of(DERIVATIVES, "- name: nearly_right")
    found = failures(operators["calls_wrong"])["gradient"]
    assert re.search(f"through that of `nearly_right`, at .*derivatives.yaml:{line}:", found)


def test_a_gradient_can_be_wrong_at_second_order_alone(operators):
    (found,) = failures(operators["wrong_second"]).items()
    assert found[0] == "second order"
    assert f"derivatives.yaml:{line_of(DERIVATIVES, 'detach')}:" in found[1]


@pytest.mark.parametrize(
    ("name", "what", "point", "claimed", "true"),
    [
        ("exprel", "the gradient", "self=-?0.0", 0, 1.5 / 2),
        ("logrel", "the gradient", "self=4.0", 0, -1.5 / 8),
        ("flat_exprel", "the second derivative", "self=-?0.0", 0, 1.5**2 / 3),
        ("two_halves", "the gradient", "self=-?0.0", 0, 1.5),
    ],
)
def test_a_wrong_gradient_at_a_branch_point_warns(operators, name, what, point, claimed, true):
    with pytest.warns(UserWarning, match=f"smooth at a branch point, but {what}"):
        report = pyops.testing.check_operator(operators[name])
    assert re.search(f"input: {point} in", report)
    slopes = re.search(r"gives (\S+), and finite differences (\S+)", report).groups()
    assert tuple(map(float, slopes)) == pytest.approx((claimed, true), rel=1e-4)


@pytest.mark.parametrize(
    ("name", "check", "message"),
    [
        ("wrong_reference", "reference", r"self=1.0 in float64\nthe result is 0.76\d+, not 1.55"),
        ("broken_reference", "reference", "the reference raises AttributeError"),
        ("not_associative", "formula", "disagrees with its formula; is `combine` associative"),
        ("by_threads", "threads", "2 threads give another result than one"),
        ("refuses", "inputs", "no call that was tried is accepted\nShapeError: .*\n.*`samples`"),
        ("bad_sample", "inputs", "the operator refuses this sample with ShapeError"),
        ("ignores_strides", "layouts", r"column-major tensors give another result"),
        ("leaves_tail", "memory", "it is not all written"),
        ("wrong_tail", "reference", r"element \[16\] of the result is 51.0, not 34.0"),
        ("wrong_tail", "gradient", "disagrees with finite differences"),
        ("whole_tail", "memory", "it is not all written"),
        ("overruns", "memory", "it writes past the end of its output"),
        ("overreads", "memory", "it reads past the end"),
        ("one_block", "reference", r"element \[(\d, )*2048\] of the result"),
        ("saturates", "reference", "the result is 40.0, not"),
        ("clips", "reference", "not -?6.0 as in the reference"),
        ("steps", "reference", "self=0.0 in float64"),
        ("rounds_up", "reference", "self=0.5 in float64"),
        ("top_of_range", "reference", "n=799"),
        ("max_of_zero", "identity", r"combine\(identity, s\) is 0 for the state s = -"),
        ("max_of_little", "identity", r"combine\(identity, s\) is -100 for"),
        ("starts_above_zero", "identity", "this is not the identity of `combine`"),
        ("typo", "inputs", "it raises AttributeError: .*powr.*\ninput: .*p=0.7"),
        ("typo_if_empty", "sizes", "it raises AttributeError: .*\ninput: self=<empty"),
        ("too_long", "inputs", "out of bounds for a storage.*\ninput: .*extra=1"),
        ("cube", "second order", "calls `_cube_slope`, .*\n.*`test: skip: second order`"),
        ("writes_input", "variants", "it changes its argument `self`"),
    ],
)
def test_each_check_can_fail(operators, name, check, message):
    assert re.search(message, failures(operators[name])[check])


def test_a_gradient_that_is_wrong_beside_a_branch_point_too_fails(operators):
    (found,) = failures(operators["faint_half_line"]).values()
    assert re.search(r"disagrees with finite differences\nsmallest input: self=-3\d", found)


def test_the_smallest_input_keeps_an_index_within_its_row(operators):
    found = failures(operators["wrong_sign"])["gradient"]
    row, targets = map(ast.literal_eval, re.search(r"self=(.*), target=(.*) \(", found).groups())
    assert set(np.ravel(targets)) - {-100} <= set(range(np.atleast_1d(row).shape[-1]))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("stops", r"gradient +warning .*autograd gives .*`detach`.*`test: skip: gradient`"),
        ("bell", "gradient +warning .* is lost to overflow or rounding.*autograd gives nan"),
        ("naive_softplus", "formula +warning .* gives inf or NaN for a finite value at self="),
        ("no_keepdim", r"sizes +not run +it raises for the shapes \(3, 70\).*be broadcast"),
        ("no_negative", "inputs +not run +every call raises with n=-1.*negative size"),
        ("any_string", "inputs +not run +nothing tells which strings `mode` takes"),
        ("constant", "gradient +not run +every input is `non_differentiable`"),
    ],
)
def test_what_may_be_meant_is_shown_without_failing(operators, name, message):
    with pytest.warns(UserWarning, match=f"(?s){message}"):
        pyops.testing.check_operator(operators[name])


def test_a_gradient_that_depends_on_the_layout_is_named(operators):
    def twice(input, out=None):
        result = pyops.mul(input, 2, out=out)
        if input.requires_grad and not input.is_contiguous():
            return result + (input - input.detach())
        return result

    found = failures(with_bindings(operators["twice"], twice=twice))["layouts"]
    assert "of the gradient of `self` is" in found


@pytest.mark.parametrize(
    ("formula", "dtype"),
    [
        ("self * 2.000004", "float32"),
        ("self * 2 if self == self else 0", "float32"),
        ("self + self if self < 100 else self", "int8"),
    ],
)
def test_a_kernel_that_is_not_its_formula_fails(operators, tmp_path, formula, dtype):
    write_pack(tmp_path, entry("twice", f"pointwise: {formula}", dtypes=dtype))
    pack = read_pack(tmp_path, read_pack(BUILTIN, None))
    miscompiled = dataclasses.replace(operators["twice"], operator=pack.operators[0], pack=pack)
    assert "the kernel disagrees with its formula" in failures(miscompiled)["formula"]


def with_bindings(operator, **replacements):
    module = types.SimpleNamespace(**{**vars(operator.module), **replacements})
    return dataclasses.replace(operator, module=module)


def test_a_variant_that_differs_fails(operators):
    wrong = with_bindings(operators["twice"], twice_=lambda x: x.mul_(3))
    assert "twice_() does not repeat the result" in failures(wrong)["variants"]
    wrong = with_bindings(operators["twice"], twice_=lambda x: x * 2)
    assert "does not return the tensor that it changes" in failures(wrong)["variants"]


def test_a_result_that_depends_on_the_size_fails(operators):
    def twice(input, out=None):
        return pyops.mul(input, 3 if input.numel() == 17 else 2, out=out)

    found = failures(with_bindings(operators["twice"], twice=twice))["sizes"]
    assert "a batch of 17 gives other results" in found
