"""One run shows every independent mistake, each with its line and a caret, and nothing false."""

import re

import pytest

from builtin_yaml import copy_builtin_yaml
from generator.marked import (
    BINARY,
    GOOD,
    OTHER,
    PRODUCT,
    UNARY,
    assert_reported,
    entry,
    formula,
    native,
    places_in,
    reduction,
    refusal,
    rule,
    schema,
)
from generator.miniature import ROOT, write_pack
from pyops.codegen._build.sources import check_folder
from pyops.codegen._diagnostics import MAX_ERRORS, BuildError

THIRD = "h(Tensor self) -> Tensor"
CALLERS = formula("f(self)", func=OTHER) + formula("2 * g(self)", func=THIRD)
VIEW = entry("view: pass")

TOGETHER = {
    "keys": [formula("self", "▸dtype: all", "promote: ▸x", "variants: ▸a, ▸b", "▸docs: a")],
    "names": [formula("|\ny = ▸slef + ▸expp(self)\n▸exp(y, 1) * ▸z")],
    "types of a schema": [schema("f(▸tensor self, ▸double x, int n=▸0.5) -> ▸Tensr")],
    "a key and a name": [formula("▸slef", "dtypes: ▸x")],
    "a schema and a formula": [formula("1 + ▸* 2", "dtypes: ▸x", func="f(▸tensor a) -> Tensor")],
    "steps of a reduction": [reduction(identity="0 ▸0", combine="a ▸b", commutative="▸maybe")],
    "names of a reduction": [reduction(identity="▸a", combine="a + ▸acc", finish="▸index")],
    "dtype classes": [entry("pointwise:", "  ▸flaoting: self", "  int8: 1 ▸1")],
    "checks": [
        formula(
            "self", "checks:", "  - require: 1 ▸1", "    message: a {▸b} {▸c}", "  - ▸message: d"
        )
    ],
    "arguments of a kernel": [schema("f(Tensor self, ▸Tensor[] a, ▸Any b) ▸-> int")],
    "duplicate keys": [formula("self", "doc: a", "▸doc: b", "dtypes: all", "▸dtypes: all")],
    "a key and another entry's type": [
        entry("▸pointwize: self") + formula("▸self & 1", func=OTHER)
    ],
    "YAML in several entries": [
        entry("doc: a▸: b") + formula("▸slef", func=OTHER) + entry("doc: ▸'open", func=THIRD)
    ],
    "YAML in each file": [
        entry("doc: a▸: b") + formula("self", func=OTHER),
        rule("self: ▸'grad") + rule("self: ▸gard", name="g"),
    ],
    "a body and its derivative": [formula("▸slef"), rule("self: ▸gard")],
    "a type and a derivative": [formula("▸self & 1"), rule("self: ▸gard")],
    "formulas of a derivative": [PRODUCT, rule("self: grad ▸grad", "other: ▸gard", "▸extra: 1")],
    "Python formulas": [PRODUCT, rule("self: ▸gard.t()", "other: grad * ▸otter")],
    "an unreadable operator's derivative": [entry("doc: a▸: b"), rule("self: grad ▸grad")],
    "a callee and its caller": [formula("▸slef") + formula("f(self) + ▸z", func=OTHER)],
    "types of both": [formula("▸self & 1") + formula("(▸self | 1) + f(self)", func=OTHER)],
}
ALONE = {
    "a misspelt kind": [entry("▸pointwize: self") + CALLERS, rule("self: grad")],
    "a misspelt `func`": [f"- ▸fun: {UNARY}\n  pointwise: self\n{CALLERS}"],
    "a missing `func`": ["- ▸pointwise: self\n", rule("self: grad")],
    "a misspelt step": [entry("reduction:", "  identity: 0", "  ▸combin: a + b")],
    "a misspelt `core`": [native("source: kernel.c", "▸cores: ()->()")],
    "a bad schema": [schema("f(Tensor self ▸-> Tensor") + CALLERS, rule("self: grad")],
    "a callee's YAML": [entry("doc: a▸: b") + CALLERS, rule("self: grad")],
    "a callee's name": [formula("▸slef") + CALLERS],
    "a callee's type": [formula("▸self & 1") + CALLERS],
    "a callee's dtypes": [formula("self & 1", "dtypes: ▸itn8") + CALLERS],
    "an alias of a broken entry": [
        formula("1 ▸1", "aliases: [k]") + entry("composite: return k_(k(self))", func=OTHER)
    ],
    "the anchor of a broken entry": [
        entry("pointwise: &body self", "doc: a▸: b") + formula("*body", func=OTHER)
    ],
    "an anchor used twice": [formula("&body ▸slef") + formula("*body", func=OTHER)],
    "a misspelt `module`": [GOOD + formula("self", "▸modul: nn"), rule("module: nn", "self: grad")],
    "a derivative's YAML": [VIEW, rule("self: a▸: b")],
    "a derivative's formula": [VIEW, rule("self: grad ▸grad")],
    "a derivative's name": [
        entry("view: pass", func="swish(Tensor self) -> Tensor"),
        rule(name="▸swich"),
    ],
    "a misspelt `name`": [VIEW, "- ▸nam: f\n  self: grad\n"],
    "a misspelt `let`": [GOOD, rule("▸lett: y = 2", "self: grad * y")],
    "a misspelt input": [formula("self * other", func=BINARY), rule("self: grad", "▸othr: grad")],
    "a callee's derivative": [GOOD + CALLERS, rule("self: ▸gard")],
    "the type of a callee's derivative": [GOOD + CALLERS, rule("self: ▸grad & 1")],
    "a file that is not a list": [VIEW, "▸name: f\nself: grad\n"],
    "an unreadable file of operators": [entry("doc: ▸\x01"), rule("self: grad")],
    "an unreadable file of derivatives": [VIEW, rule("self: ▸\x01")],
}


@pytest.mark.parametrize("name", TOGETHER)
def test_independent_mistakes_come_together(tmp_path, name):
    assert_reported(tmp_path, *TOGETHER[name])


@pytest.mark.parametrize("name", ALONE)
def test_one_mistake_gives_one_error(tmp_path, name):
    assert_reported(tmp_path, *ALONE[name])


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("native_functions/pointwise.yaml", "- func: mul(Tensor", "- func: mul(tensor"),
        ("derivatives/pointwise.yaml", "- name: mul\n", "- name: mul\n  surrogate: perhaps\n"),
    ],
)
def test_one_mistake_in_the_library_gives_one_error(tmp_path, name, old, new):
    (tmp_path / "csrc").symlink_to(ROOT / "csrc")
    copy_builtin_yaml(tmp_path)
    (tmp_path / name).write_text((ROOT / name).read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(BuildError) as raised:
        check_folder(tmp_path, None, ROOT / "pyops")
    assert len(places_in(str(raised.value))) == 1


def test_the_manual_shows_a_real_report(tmp_path):
    manual = (ROOT / "docs/errors.md").read_text("utf-8")
    write_pack(tmp_path, formula("|\ngate = sigmod(self)\ngate * slef", "doc: A gate."))
    assert f"```text\n{refusal(tmp_path)}\n```" in manual


@pytest.mark.parametrize(
    ("line", "shown", "columns"),
    [
        ("self\t+\tz", "self    +    z", 13),
        ("('日本' == '') + z", "('日本' == '') + z", 17),
        ("('e\u0301' == '') + z", "('e\u0301' == '') + z", 14),
        ("('\u202e' == '') + z", "('\ufffd' == '') + z", 14),
    ],
    ids=["tabs", "wide", "combining", "invisible"],
)
def test_the_caret_lines_up(tmp_path, line, shown, columns):
    write_pack(tmp_path, formula(f"|\n{line}"))
    first, source, caret = refusal(tmp_path).split("\n")
    assert first.startswith(f"native_functions.yaml:3:{line.index('z') + 5}: ")
    assert (source, caret) == (f"    3 |     {shown}", f"      |     {' ' * columns}^")


@pytest.mark.parametrize(("before", "after"), [(0, 60), (30, 30), (60, 0)])
def test_a_long_line_is_shown_through_a_window(tmp_path, before, after):
    write_pack(tmp_path, formula(f"{'self + ' * before}z{' + self' * after}"))
    _, source, caret = refusal(tmp_path).split("\n")
    assert source[caret.index("^")] == "z"
    assert len(source) < 120
    assert ("| ..." in source, source.endswith("...")) == (bool(before), bool(after))


def test_a_message_stays_on_one_short_line(tmp_path):
    write_pack(tmp_path, formula("self", f'"a\\n\\e{"b" * 900}": 1'))
    first, _, _ = refusal(tmp_path).split("\n")
    assert len(first) < 700
    assert first.isprintable()


def test_a_flood_of_errors_is_cut_short(tmp_path):
    write_pack(tmp_path, "- 1\n" * 5000)
    report = refusal(tmp_path)
    assert len(re.findall("^native_functions", report, re.M)) == MAX_ERRORS
    assert report.endswith(f"stopped after {MAX_ERRORS} errors")
