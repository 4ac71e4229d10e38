"""An entry's `test` key, and the functions that a pack's test suite calls."""

import re
import textwrap

import pytest

import pyops
from generator.miniature import ROOT, load, write_pack
from pyops.codegen._cli import main

ENTRY = """\
- func: f(Tensor self, str mode="a", *, float scale=1.0) -> Tensor
  composite: return self * scale
  test:
"""


def with_hints(hints):
    return ENTRY + textwrap.indent(textwrap.dedent(hints).strip("\n"), "    ") + "\n"


@pytest.mark.parametrize(
    ("hints", "place", "message"),
    [
        ("domains: x", "4:5", "unknown key `domains`; did you mean `domain`?"),
        ("domain:\n  slef: (0, 1)", "5:7", "unknown argument `slef`; did you mean `self`?"),
        ("domain:\n  self: (0, 1]", "5:13", "open or closed at both ends"),
        ("domain:\n  self: positive", "5:13", "unknown name `positive`"),
        ("domain:\n  self: [0, 1, 2]", "5:13", "expected a domain"),
        ("domain:\n  scale: range(count)", "5:20", "unknown name `count`"),
        ("domain:\n  mode: (0, 1)", "5:13", "`mode` is no number"),
        ("samples: random(2)", "4:14", "expected a list of calls' arguments"),
        ("samples:\n  - random(2", "5:9", "a sample is the arguments of a call"),
        ("samples:\n  - randm(2)", "5:9", "unknown name `randm`; did you mean `random`?"),
        ("samples:\n  - random(2), 'a', 2.0", "5:9", "at most 2 positional arguments"),
        ("samples:\n  - random(2), input=1", "5:9", "`self` is given twice"),
        ("samples:\n  - scale=2.0", "5:9", "the sample lacks `self`"),
        ("reference: numpy.exp(self)", "4:16", "unknown name `numpy`"),
        ("reference: x = self", "4:16", "a reference ends with an expression"),
        ("tolerance: 1e-3", "4:5", "has no effect without a `reference`"),
        ("reference: self\ntolerance: loose", "5:16", "expected a relative error below one"),
        ("skip:\n  layout: why", "5:7", "unknown check `layout`; did you mean `layouts`?"),
    ],
)
def test_a_mistake_is_found_without_running(tmp_path, capsys, hints, place, message):
    assert main(["check", str(write_pack(tmp_path, with_hints(hints)))]) == 1
    assert re.search(f":{place}: .*{re.escape(message)}", capsys.readouterr().err)


@pytest.mark.parametrize(
    ("hints", "message"),
    [
        ("domain:\n  self: range(self.nothing)", ":5:13: cannot evaluate this domain"),
        ("domain:\n  self: (2, 1)", ":5:13: the domain of `self` is empty"),
        ("reference: None", ":4:16: the reference gives None"),
        ("reference: scipy.special.expit(self) * 0 + self * scale", "give it `dtypes: floating`"),
        ("samples:\n  - random(-1)", ":5:9: cannot make a tensor of this"),
        ("samples:\n  - 1 / 0", ":5:9: cannot evaluate this"),
        ("reference: nowhere.f", ":4:16: the reference raises ModuleNotFoundError"),
        ("reference: self * scale * 1.001\ntolerance: 1e-4", "disagrees with this reference"),
        ("reference: (self * scale)[..., :1]", "has shape"),
    ],
)
def test_a_mistake_that_needs_running_fails_the_check(tmp_path, hints, message):
    with pytest.raises(AssertionError, match=re.escape(message)):
        pyops.testing.check_operator(load(tmp_path, with_hints(hints)).f)


SPY = """
from pyops._batching.tensors import every_example

calls = []


def spy(*values):
    if not values[0].is_meta:
        calls.append((*map(every_example, values[:3]), *values[3:]))
    return values[0] * values[1]
"""


def test_a_tensor_that_is_made_on_no_device_gets_a_warning(tmp_path):
    entry = """
    - func: f(Tensor self) -> Tensor
      dtypes: float64
      composite: return self * ones(self.shape)
    """
    with pytest.warns(UserWarning, match="give each tensor that it makes the `device`"):
        pyops.testing.check_operator(load(tmp_path, entry).f)


def test_arguments_stay_within_their_domains(tmp_path):
    operators = """
    - func: f(Tensor self, Tensor unit, Tensor index, float scale, int n, str mode) -> Tensor
      dtypes: float32, float64
      arg_dtypes:
        index: int64
      composite: return spy(self, unit, index, scale, n, mode)
      test:
        domain:
          self: (10, inf)
          unit: [-1, 1]
          index: range(2, self.numel() + 3)
          scale: (-3, -2)
          n: range(5, 8)
          mode: one_of("p", "q")
        reference: self * unit * 1.001
        tolerance: 2e-3
        skip:
          branch points: there are none
    - func: spy(Any a, Any b, Any c, Any d, Any e, Any f) -> Tensor
      composite: helpers.spy
    """
    (tmp_path / "helpers.py").write_text(SPY)
    operator = pyops.testing.list_operators(load(tmp_path, operators))[0]
    with pytest.warns(UserWarning, match="not run +its entry skips this: there are none"):
        pyops.testing.check_operator(operator)
    selves, units, indices, scales, counts, modes = zip(
        *operator.imported("helpers.calls"), strict=True
    )
    # Finite differences step a little way from a sample.
    assert min(x.amin().item() for x in selves if x.numel()) > 8
    assert max(x.abs().amax().item() for x in units if x.numel()) < 1.2
    assert all(x.amin() >= 2 and x.amax() < x.numel() + 3 for x in indices if x.numel())
    assert all(-3 < scale < -2 for scale in scales)
    assert set(counts) == {5, 6, 7} and set(modes) == {"p", "q"}


def test_the_manuals_example_passes(tmp_path):
    example = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/testing.md").read_text(), re.S)[1]
    report = pyops.testing.check_operator(load(tmp_path, example).pick_log)
    assert report.startswith("pick_log: ok") and re.search("reference +ok", report)


def test_a_function_stands_for_all_of_its_overloads():
    report = pyops.testing.check_operator(pyops.arange)
    assert re.findall(r"^(\S+): ok", report, re.M) == ["arange", "arange.start"]


def test_a_folder_can_stand_for_its_pack(tmp_path, monkeypatch):
    monkeypatch.setenv("PYOPS_CACHE_DIR", str(tmp_path / "cache"))
    folder = write_pack(tmp_path / "pack", with_hints("reference: self * scale"))
    assert list(map(str, pyops.testing.list_operators(folder))) == ["f"]


def test_a_module_is_not_checked_against_yaml_that_has_changed(tmp_path):
    ops = load(tmp_path, with_hints("reference: self * scale"))
    write_pack(tmp_path, with_hints("reference: self"))
    with pytest.raises(RuntimeError, match="load or install the pack again"):
        pyops.testing.list_operators(ops)


def test_what_is_no_pack_or_operator_is_refused():
    with pytest.raises(TypeError, match="expected a pack's module or folder"):
        pyops.testing.list_operators(re)
    for value in (len, "lerp", pyops.load_pack):
        with pytest.raises(TypeError, match="expected an operator's function"):
            pyops.testing.check_operator(value)
