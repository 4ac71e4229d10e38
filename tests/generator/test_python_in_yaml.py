"""What `pyops check` can tell about a pack's Python without running it."""

import itertools

import pytest

import pyops
from generator.marked import OTHER, assert_reported, check, entry, formula, refusal, rule
from generator.miniature import load, write_pack


def body(text):
    return entry(f"composite: {text}")


BAD_CALLS = [
    ("too many positional", body("return ▸exp(self, 2)")),
    ("needs its argument `dim1`", body("return ▸transpose(self, 0)")),
    ("did you mean `keepdim`?", body("return ▸mean(self, 0, keepdmi=True)")),
    ("given `dim` twice", body("return ▸pyops.sum(self, 0, axis=1)")),
    ("needs its argument `dim1`", body("return ▸self.transpose(0)")),
    ("no argument `out`", body("return ▸self.exp(out=self)")),
    ("is a property", body("return ▸self.T()")),
    ("no overload of `to`", body("return ▸self.to(dtyp=None)")),
    ("too many positional", body("return ▸g(self, 1)") + formula("self", func=OTHER)),
    ("too many positional", entry("view: offset = ▸exp(self, 1)"), rule("self: grad")),
    ("too many", formula("self", "checks:", "  - require: ▸exp(self, 1).ndim", "    message: m")),
    ("needs its argument", formula("self"), rule("self: ▸transpose(grad, 0)")),
    ("bare names", body("return ▸torch.exp(self)")),
    ("did you mean `exp`?", body("return ▸pyops.expp(▸slef) + ▸exp()")),
]
GOOD_CALLS = [
    "return mean(input=self, axis=0, keepdims=True)",
    "return self.view(1, 1, -1) + zeros(2, 3)",
    "return exp(self, out=self)",
    "return transpose(*[self, 0, 1]) + mean(**dict(input=self))",
    "return sum([self, self], start=0)",
    "|\n    exp = lambda a, b: a\n    return exp(self, 1)",
    "|\n    self = [self]\n    return self.clone(1, 2, 3)",
]


@pytest.mark.parametrize("sample", BAD_CALLS, ids=lambda sample: sample[0])
def test_a_call_that_cannot_work_is_refused(tmp_path, sample):
    words, *texts = sample
    assert words in assert_reported(tmp_path, *texts)


@pytest.mark.parametrize("text", GOOD_CALLS)
def test_a_call_that_may_work_is_accepted(tmp_path, text):
    assert check(write_pack(tmp_path, body(text))).pack.operators


def test_calls_are_judged_as_the_runtime_judges_them(tmp_path):
    callee = "g(Tensor self, int dim, int lambda=0, *, int keepdim=0) -> Tensor"
    declared = entry("variants: function, out", "composite: return self", func=callee)
    ops = load(tmp_path / "built", declared)
    keywords = ["input=x", "self=x", "dim=0", "axis=0", "lambda_=0", "keepdims=0", "out=y", "n=0"]
    verdicts = set()
    for count, named in itertools.product(range(5), itertools.combinations(["", *keywords], 2)):
        call = f"g({', '.join([*['x', '0', '0', '0'][:count], *filter(None, named)])})"
        try:
            eval(call, {"g": ops.g, "x": pyops.ones(1), "y": pyops.ones(1)})
            works = True
        except TypeError:
            works = False
        caller = entry(f"composite: return {call}", func="f(Tensor x, Tensor y) -> Tensor")
        write_pack(tmp_path, declared + caller)
        assert check(tmp_path) if works else "`g`" in refusal(tmp_path), call
        verdicts.add(works)
    assert verdicts == {True, False}


HELPERS = """
raise SystemExit("the check ran the pack's code")
import functools
def blend(x, scale=1): ...
def pair(x, y): ...
def named(x, *, mode): ...
def anything(*values): ...
@functools.cache
def wrapped(): ...
class Tools: ...
if functools:
    def conditional(x): ...
"""


@pytest.fixture
def pack(tmp_path):
    (tmp_path / "helpers.py").write_text(HELPERS)
    (tmp_path / "everything.py").write_text("from math import *")
    (tmp_path / "tools").mkdir()
    (tmp_path / "tools/inner.py").write_text("def blend(x): ...")
    return tmp_path


@pytest.mark.parametrize(
    ("reference", "words"),
    [
        ("▸helprs.blend", "did you mean `helpers`?"),
        ("▸absent_module.blend", "add absent_module.py, or install it"),
        ("helpers.▸blnd", "did you mean `blend`?"),
        ("helpers.▸pair", "takes (x, y), but it is passed (self)"),
        ("helpers.▸named", "requires the keyword `mode`"),
        ("▸helpers.Tools.blend", "at the top of `helpers`"),
        ("▸tools.iner.blend", "did you mean `inner`?"),
        ("▸pyops.expp", "did you mean `exp`?"),
        ("pyops._core._geometry.▸wrap_dm", "did you mean `wrap_dim`?"),
    ],
)
def test_a_reference_that_cannot_work_is_refused(pack, reference, words):
    assert words in assert_reported(pack, body(reference))


@pytest.mark.parametrize(
    "reference",
    [
        *(f"helpers.{name}" for name in ("blend", "anything", "wrapped", "conditional")),
        *("everything.sin", "tools.inner.blend", "numpy.linalg.inv", "pyops.exp"),
    ],
)
def test_a_reference_that_may_work_is_accepted(pack, reference):
    assert check(write_pack(pack, body(reference))).pack.operators


def test_a_syntax_error_in_a_referenced_module(pack):
    (pack / "helpers.py").write_text("import os\ndef blend(x)\n")
    report = refusal(write_pack(pack, body("helpers.blend")))
    assert report.startswith("helpers.py:2:13: invalid syntax")


def test_a_dependency_need_not_be_installed_before_the_pack(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/__init__.py").write_text("")
    write_pack(tmp_path, body("absent_module.blend"))
    project = "[tool.pyops]\npackage = 'mine'\n[project]\ndependencies = [{!r}]".format
    (tmp_path / "pyproject.toml").write_text(project("absent-module"))
    assert check(tmp_path).pack.operators
    (tmp_path / "pyproject.toml").write_text(project("pyops-framework"))
    assert "there is no module `absent_module`" in refusal(tmp_path)
