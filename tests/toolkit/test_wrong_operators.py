"""Each check fails on an operator that is wrong in its way, and says where."""

import dataclasses
import re
import types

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


SOURCES = {
    "ignores_strides.c": kernel("for (int64_t i = 0; i < n; i++) y[i] = 2 * x[i];"),
    "leaves_tail.c": kernel("for (int64_t i = 0; i < n / 4 * 4; i++) y[i] = 2 * x[i];"),
    "wrong_tail.c": kernel(
        "for (int64_t i = 0; i < n; i++) y[i] = (n > 16 && i >= n / 16 * 16 ? 3 : 2) * x[i];"
    ),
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
        entry("not_associative", "reduction:\n    identity: 0\n    combine: a + 2 * b"),
        entry("no_identity", "reduction:\n    identity: 1\n    combine: a + b + a * b"),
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
- name: no_identity
  self: non_differentiable
- name: not_associative
  self: non_differentiable
""".lstrip()
    + "".join(f"- name: {name[:-2]}\n  self: 2 * grad\n" for name in SOURCES)
)


@pytest.fixture(scope="module")
def operators(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wrong")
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
        ("not_associative", "formula", "the kernel disagrees with its formula"),
        ("no_identity", "formula", "and `identity` its identity"),
        ("by_threads", "threads", "2 threads give another result than one"),
        ("refuses", "inputs", "no call that was tried is accepted\nRuntimeError: .*\n.*`samples`"),
        ("bad_sample", "inputs", "the operator refuses this sample with RuntimeError"),
        ("ignores_strides", "layouts", r"column-major tensors give another result"),
        ("leaves_tail", "sizes", "it is not all written"),
        ("wrong_tail", "reference", r"element \[16\] of the result is 51.0, not 34.0"),
        ("wrong_tail", "gradient", "disagrees with finite differences"),
        ("writes_input", "variants", "it changes its argument `self`"),
    ],
)
def test_each_check_can_fail(operators, name, check, message):
    assert re.search(message, failures(operators[name])[check])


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
