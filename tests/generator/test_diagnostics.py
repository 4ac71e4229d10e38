"""Bad YAML is reported as FILE:LINE:COL: message. In each sample, ▸ marks the expected place."""

import pytest

from generator.marked import (
    BINARY,
    FILES,
    GOOD,
    OTHER,
    PRODUCT,
    UNARY,
    assert_reported,
    check,
    entry,
    formula,
    native,
    places_in,
    reduction,
    rule,
    schema,
    write_marked,
)
from generator.miniature import ROOT, run_python, write_pack
from pyops.codegen._build.builder import Options, build_pack
from pyops.codegen._diagnostics import BuildError

# The words that the message must have, then the operators, then the derivatives.
SYNTAX = [
    ("invalid YAML", f"- func: {UNARY}\n ▸pointwise: self\n"),
    ("invalid YAML", f"- func: {UNARY}\n▸\tpointwise: self\n"),
    ("invalid YAML", entry("doc: Note▸: colons")),
    ("close the quote", GOOD, "- name: f\n  self: ▸'grad\n"),
    ("any token ('`')", f"▸```yaml\n{GOOD}```\n"),
    ("U+00A0", entry("dtypes:▸\xa0all", "pointwise: self")),
    ("U+00A0", f"- func: {UNARY}\n▸\xa0\xa0pointwise: self\n"),
    ("U+00A0", f"- func: {UNARY}\n  ▸\xa0pointwise: self\n"),
    ("a list of entries", f"▸func: {UNARY}\npointwise: self\n"),
    ("`func` and kind", "- ▸just text\n"),
    ("second YAML document", f"{GOOD}---\n▸{GOOD}"),
    ("no anchor", entry("pointwise: ▸*body")),
    ("as a tag", entry("pointwise: ▸!self")),
    ("does not allow the character", entry("doc: a▸\x01")),
    ("splits text at its commas", entry("reduction: {identity: 0, combine: max(a, ▸b)}")),
    ("quote a `>`", entry("operator: ▸>", "pointwise: self", func=BINARY)),
    ("expected text", entry("pointwise: ▸[self]")),
    ("a value is missing", entry("pointwise:▸")),
    ("indent with spaces", f"- func: {UNARY}\n  pointwise: |\n▸\tself\n"),
    ("quote text that has `: `", entry("doc: Note▸: colons")),
    ("quote text that starts with `>`", entry("operator: >▸=")),
    ("quote text that starts with `%`", entry("operator: ▸%")),
    ("quote text that starts with `*`", entry("operator: *▸")),
    ("quote text that starts with `{`", entry("doc: {eps} ▸is small")),
    ("one key per line", entry("scan: {identity: 0, combine: a▸[0] + b[0]}")),
    ("splits text at its commas", entry("pointwise: {floating: min(self, ▸0), int8: self}")),
    ("splits text at its commas", "- {func: f(Tensor self, ▸Tensor b) -> Tensor, pointwise: b}\n"),
    ("use single quotes", entry('doc: "a ▸\\sigma"')),
    ("put it under a `|`", entry("doc: 'a' ▸or 'b'")),
    ("needs `key: `", entry("▸pointwise self", "doc: a")),
    ("put `- ` before it", f"{GOOD}  ▸func: {OTHER}\n  pointwise: self\n"),
    ("merge conflict", f"{GOOD}▸=======\n{schema(OTHER)}"),
    ("does not allow the character", entry("doc: a▸\u2028b")),
    ("U+200B", entry("▸\u200bpointwise: self")),
    ("did you mean `body`?", formula("&body self") + formula("▸*bdy", func=OTHER)),
    ("YAML joins these lines", formula("y = self\n▸y + 1")),
    ("YAML joins these lines", formula(">\n▸y = self\n-y")),
]
KEYS = [
    ("did you mean `pointwise`?", entry("▸pointwize: self")),
    ("expected one of aliases", formula("self", "▸zzz: 1")),
    ("did you mean `finish`?", reduction(**{"▸finnish": "acc"})),
    ("already on line 2", entry("pointwise: self", "▸pointwise: -self")),
    ("`func` is missing", "- ▸pointwise: self\n"),
    ("`combine` is missing", entry("reduction:", "  ▸identity: 0")),
    ("needs one of pointwise", f"- ▸func: {UNARY}\n"),
    ("already `pointwise`", entry("pointwise: self", "▸composite: return self")),
    ("did you mean `floating`?", formula("self", "dtypes: bool,  ▸floatng")),
    ("only a comma separates", formula("self", "dtypes: ▸bool floating")),
    ("did you mean `doc`?", formula("self", "▸DOC: a")),
    ("unknown key `on`", formula("self", "▸on: off")),
    ("no effect on a pointwise", formula("self", "▸per_row: other", func=BINARY)),
    ("did you mean `inplace`?", formula("self", "variants: [function, ▸in_place]")),
    ("did you mean `float`?", formula("self", "promote: ▸floats")),
    ("did you mean `self`?", formula("self", "result_dtype: ▸slef")),
    ("did you mean `other`?", formula("self", "arg_dtypes:", "  ▸othr: bool", func=BINARY)),
    ("no effect on a composite", entry("▸promote: float", "composite: return self")),
    ("no memory of its own", entry("variants: function, ▸out", "view: pass")),
    ("does not suit", formula("self", "operator: '▸*'")),
    (
        "did you mean `self`?",
        formula("self", "checks:", "  - require: ▸slf.ndim", "    message: m"),
    ),
    ("did you mean `self`?", formula("self", "checks:", "  - require: 1", "    message: a {▸slf}")),
    ("write a brace as", formula("self", "checks:", "  - require: 1", "    message: ▸a { b")),
]
SCHEMAS = [
    ("bad schema", schema("f(Tensor self ▸-> Tensor")),
    ("bad schema", schema("f(Tensor self,\n    float▸) -> Tensor")),
    ("bad schema", schema('"f(Tensor self, str s=\\"a\\" ▸x) -> Tensor"')),
    ("expected `->`", schema("f(Tensor self▸)")),
    ("did you mean `Tensor`?", schema("f(▸tensor self) -> Tensor")),
    ("did you mean `Tensor`?", entry("composite: return self", func="f(Tensor self) -> ▸Tensr")),
    ("not a valid default", schema("f(Tensor self, int n=▸0.5) -> Tensor")),
    ("did you mean `True`?", schema("f(Tensor self, bool b = ▸true) -> Tensor")),
    ("write `float?`", schema("f(Tensor self, float x=▸None) -> Tensor")),
    ("cannot bind", schema("f(Tensor self, ▸int[99999999999999999999] n=1) -> Tensor")),
    ("needs a default", schema("f(Tensor self, int n=1, ▸int m) -> Tensor")),
    ("reserved for generated code", schema("f(Tensor self, ▸int _n) -> Tensor")),
    ("that name is taken", schema("f(▸Tensor self, Tensor input) -> Tensor")),
    ("cannot be a name in Python", schema("▸class(Tensor self) -> Tensor")),
    ("a composite can", schema("f(Tensor self, ▸Tensor[] others) -> Tensor")),
    ("only a composite", schema("f(Tensor self) ▸-> float")),
    ("returns nothing", schema("f(Tensor self) ▸-> ()")),
    ("`dim` must be", reduction("f(Tensor self, ▸float dim) -> Tensor")),
    ("`dim` must be", reduction("f(Tensor self, ▸Tensor dim) -> Tensor")),
    ("`keepdim` must be", reduction("f(Tensor self, ▸str keepdim) -> Tensor")),
]
FORMULAS = [
    ("invalid syntax", formula("self + ▸* 2")),
    ("write `and`", formula("self > 0 &▸& self < 1")),
    ("write `a if condition else b`", formula("|\nself > 0 ▸? self : 0")),
    ("plain ASCII", formula("1 ▸\N{MINUS SIGN} self")),
    ("write a power as `**`", formula("▸self ^ 2")),
    ("as in `exp(self)`", formula("1 + ▸np.exp(self)")),
    ("write `pi`", formula("self * ▸math.pi")),
    ("did you mean `True`?", formula("self if ▸true else 0")),
    ("leave out `return`", formula("▸return self")),
    ("did you mean `weight`?", formula("▸lerp(self, 1, wieght=0.5)")),
    ("a rowwise formula has `amax`", formula("▸max(self)")),
    ("cannot unpack", formula("▸add(*(self, self))")),
    ("did you mean `self`?", formula("self if True else ▸slef")),
    ("did you mean `self`?", formula("&self self + ▸slef")),
    ("unknown name `nope`", formula(r""" "y = '\u00e9' == '\"'\n▸nope" """.strip())),
    ("unknown name `nope`", formula("'(''a'' == '''') + ▸nope'")),
    ("unknown name `nope`", formula('" ▸nope"')),
    ("unknown name `nope`", formula("| # nope\n▸nope\n")),
    ("never closed", formula("|\ny = self\n2 * ▸(y + 1")),
    ("did you mean `self`?", formula("1 + ▸slef")),
    ("did you mean `self`?", formula("▸input")),
    ("did you mean `gap`?", formula("|\n# é, gapp\ngap = self\n\n'é' == 'é' and ▸gapp")),
    ("did you mean `sigmoid`?", formula(">\nself *\n▸sigmod(self)")),
    (
        "`axis` has no effect; name it `dim`",
        "- func: f(Tensor self, ▸int axis=0) -> Tensor\n  rowwise: self / sum(self)",
    ),
    ("`bitwise_and` is not defined for float32", formula("1 + (▸self & 1)")),
    ("not defined for complex64", formula("▸self < 0", "dtypes: complex")),
    ("does not take int8", formula("▸frac(self)", "dtypes: int8")),
    ("300 does not fit in int8", formula("▸self + 300", "dtypes: int8")),
    (
        "in `clamp`: in `maximum`: -1 does not fit in uint8",
        formula("2 * ▸clamp(self, -1)", "dtypes: uint8"),
    ),
    ("not 'flor'", formula("▸div(self, 2, rounding_mode='flor')")),
    ("can be None", formula("self * ▸w", func="f(Tensor self, Tensor? w) -> Tensor")),
    ("not a string", formula("self * ▸s", func="f(Tensor self, str s) -> Tensor")),
    ("too many arguments", formula("▸exp(self, 2)")),
    ("needs its argument `end`", formula("▸lerp(self)")),
    ("takes 2 positional", formula("▸max(self)")),
    ("is not pointwise", formula("self - ▸mean(self)")),
    ("cannot call itself", formula("▸f(self)")),
    ("hides the function", formula("▸exp(exp)", func="f(Tensor exp) -> Tensor")),
    ("cannot contain `self.shape`", formula("▸self.shape")),
    ("gives 2 values", formula("▸self, self")),
    ("ends with an expression", formula("▸y = self")),
    ("set in only one branch", formula("|\nif self:\n  y = 1\n▸y")),
    ("a dtype's bare name", formula("self.to(▸int33)")),
    ("cannot take a complex number", formula("▸int(self)", "dtypes: complex")),
    ("an `indexed` formula has subscripts", formula("▸self[0]")),
    ("a bound is an integer", formula("|\nfor _ in range(▸self):\n  y = 1\ny")),
    ("more than 20000 steps", reduction(map="|\n      ▸for _ in range(999999): y = 1\n      y")),
    ("needs a literal count", reduction(map="|\n      ▸while self: y = 1\n      y")),
    ("'break' outside loop", formula("|\n▸break\nself")),
    ("a positive whole number", formula("self", "max_steps: ▸0")),
    ("float32 or float64", formula("▸rand(dtype=int32)")),
    ("only a composite can call it", formula("▸g(self)") + formula("self * rand()", func=OTHER)),
    ("own formula can draw", reduction(map="self * ▸rand()")),
    ("no formula for float64", entry("pointwise:", "  ▸float32: self")),
    ("overlaps an earlier", entry("pointwise:", "  floating: self", "  ▸float32: self")),
    ("assign a number to it", formula("▸y = self", func="f_(Tensor(a!) self) -> ()")),
    ("2 are needed", reduction(identity="▸0", map="self, self")),
    ("unknown name `self`", reduction(combine="a + ▸self")),
]
BODIES = [
    ("`prod` cannot be inlined", entry("rowwise: prod(self)", func=f"▸{UNARY}")),
    ("a rowwise formula can", formula("self - ▸mean(self)")),
    ("leave out its `dim`", entry("rowwise: self - ▸mean(self, 0)")),
    ("a composite can", entry("rowwise: self - ▸cumsum(self)")),
    (
        "hides the special name",
        entry("rowwise: self * count", func="f(Tensor self, ▸int count) -> Tensor"),
    ),
    (
        "one `int dim`",
        entry(
            "scan:",
            "  identity: 0",
            "  combine: a + b",
            func="f(Tensor self, ▸int[1] dim) -> Tensor",
        ),
    ),
    (
        "in a cycle",
        entry(
            "scan:",
            "  identity: 1, 0",
            "  map: cos(self), sin(self)",
            "  combine: a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]",
            "  finish: acc[0]",
            func=f"▸{UNARY}",
        ),
    ),
    ("did you mean `exp`?", entry("composite: return ▸pyops.expp(self)")),
    ("did you mean `sizes`?", entry("view: ▸size = sizes[::-1]")),
    ("not its elements", formula("self", "checks:", "  - require: ▸self > 0", "    message: no")),
    ("identity of this `combine` is 0", reduction(identity="▸1")),
    ("identity of this `combine` is 1", reduction(identity="▸0", combine="b * a")),
    ("did you mean `transpose`?", entry("composite: return ▸transpoze(self, 0, 1)")),
    ("needs a `return`", entry("composite: ▸self + 1")),
    ("outside loop", entry("composite: |", "  ▸break", "  return self")),
    ("cannot use `global`", entry("composite: |", "  ▸global self", "  return self")),
    ("cannot use `yield`", entry("composite: return (▸yield self)")),
    ("does not return", entry("view: ▸return self")),
    ("did you mean `kernel.c`?", native("source: ▸kernl.c", "shape: self.shape")),
    ("exactly one of", native("▸source: kernel.c")),
    ("gufunc signature", native("source: kernel.c", "core: ▸n->n")),
    ("has 2 inputs", native("source: kernel.c", "core: ▸(n),(n)->()")),
    ("size of `m`", native("source: kernel.c", "core: ▸(n)->(m)")),
]
NAMES = [
    ("special name `a`", reduction("f(Tensor self, ▸float a) -> Tensor")),
    ("special name `acc`", reduction("f(Tensor self, ▸int acc) -> Tensor", finish="acc")),
    ("special name `index`", reduction("f(▸Tensor index) -> Tensor", map="index")),
    ("special name of views", entry("view: pass", func="f(Tensor self, ▸int offset) -> Tensor")),
    ("special name `grad`", formula("grad", func="f(▸Tensor grad) -> Tensor"), rule("grad: grad")),
    (
        "special name `result`",
        schema("f(Tensor self, ▸float result) -> Tensor"),
        rule("self: grad * result"),
    ),
    ("already declared on line 1", GOOD + schema(f"▸{BINARY}")),
    ("already defined by `f` on line 1", GOOD + formula("self", "aliases: h, ▸f", func=OTHER)),
    ("`f_` is already defined", GOOD + schema("▸f_(Tensor self) -> Tensor")),
    (
        "`Tensor.exp` already",
        formula("self", "variants: method", func="▸exp(Tensor self) -> Tensor"),
    ),
    (
        "`Tensor.item` already",
        entry("variants: method", "composite: return 1", func="▸item(Tensor self) -> int"),
    ),
    ("`Tensor.__neg__` already", formula("self", "operator: '-'", func=f"▸{UNARY}")),
    ("`f` is also a module", schema(f"▸{UNARY}") + formula("self", "module: f", func=OTHER)),
    (
        "`nn.f` is also a module",
        formula("self", "module: nn", func=f"▸{UNARY}")
        + formula("self", "module: nn.f", func=OTHER),
    ),
    ("cannot be a module", formula("self", "module: Tensor", func=f"▸{UNARY}")),
]
DERIVATIVES = [
    (
        "runs as Python",
        entry("rowwise: self - mean(self)"),
        rule("self: grad - ▸sum(grad) / self.size(-1)"),
    ),
    ("ignores `grad`", formula("self * self"), rule("self: ▸2 * self")),
    (
        "returns a view",
        entry("composite: return self.t()", func="f(Tensor(a) self) -> Tensor(a)"),
        "- ▸name: f\n  self: grad.t()\n",
    ),
    ("did you mean `swish`?", schema("swish(Tensor self) -> Tensor"), rule(name="▸swich")),
    ("no operator `exp`", GOOD, rule("self: grad", name="▸exp")),
    ("with `module: nn`", formula("self", "module: nn"), rule(name="▸f")),
    ("not the declared schema", GOOD, rule(name=f"▸{BINARY}")),
    (
        "name one of f.a, f.b",
        schema("f.a(Tensor self) -> Tensor") + schema("f.b(Tensor self, int n) -> Tensor"),
        rule(name="▸f"),
    ),
    ("does not cover `other`", PRODUCT, "- ▸name: f\n  self: grad\n"),
    ("did you mean `other`?", PRODUCT, rule("self: grad", "▸othr: grad")),
    ("already has a derivative on line 1", GOOD, rule("self: grad") + "- ▸name: f\n  self: 0\n"),
    ("did you mean `grad`?", GOOD, rule("self: ▸gard")),
    ("did you mean `grad`?", GOOD, rule("self: ▸gard.clone()")),
    ("did you mean `non_differentiable`?", GOOD, rule("self: ▸non-differentiable")),
    ("did you mean `result`?", GOOD, rule("let: y = ▸reslt", "self: grad * y")),
    ("only assignments", GOOD, rule("let: ▸2 * grad", "self: grad")),
    ("not a tuple", GOOD, rule("self: ▸grad, grad")),
    ("from 0 to 0", GOOD, rule("self: ▸grads[1]")),
    ("outside loop", GOOD, rule("self: |", "  ▸break", "  grad.clone()")),
    ("no formula for float64", GOOD, rule("self:", "  ▸float32: grad.clone()")),
    ("is never floating", formula("self", "dtypes: int8"), rule("self: ▸grad")),
    ("but no derivative", native("source: kernel.c", "core: ()->()", func=f"▸{UNARY}")),
    ("but no derivative", entry("view: pass", func=f"▸{UNARY}")),
    ("`combine` is not a sum", reduction(f"▸{UNARY}", identity="1", combine="a * b")),
    (
        "a list of tensors",
        entry("composite: return self", func="f(Tensor self, Tensor[] rest) -> Tensor"),
        "- ▸name: f\n  self: grad\n",
    ),
    (
        "returns only tensors",
        entry("composite: return [self]", func="f(Tensor self) -> Tensor[]"),
        "- ▸name: f\n  self: grad\n",
    ),
]
SAMPLES = SYNTAX + KEYS + SCHEMAS + FORMULAS + BODIES + NAMES + DERIVATIVES


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample[0])
def test_a_mistake_is_reported_where_it_is(tmp_path, sample):
    words, *texts = sample
    assert words in assert_reported(tmp_path, *texts)


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_line_endings_and_a_byte_order_mark_move_nothing(tmp_path, newline):
    (tmp_path / FILES[0]).write_text(formula("|\ny = self\n1 + z"), "utf-8-sig", newline=newline)
    with pytest.raises(BuildError, match=r"^native_functions.yaml:4:9: unknown name `z`"):
        check(tmp_path)


def test_another_encoding_is_named(tmp_path):
    (tmp_path / FILES[0]).write_text(formula("self", "doc: café"), "latin-1")
    with pytest.raises(BuildError, match=r"^native_functions.yaml:2:11: the file is not UTF-8"):
        check(tmp_path)


def test_anchors_and_merge_keys(tmp_path):
    shared = f"- &shared\n  func: {UNARY}\n  dtypes: int8\n  pointwise: ~self\n"
    write_pack(tmp_path, f"{shared}- <<: *shared\n  func: {OTHER}\n")
    assert set(check(tmp_path).c_files) == {"f", "g"}


@pytest.mark.parametrize(("word", "value"), [("TRUE", True), ("True", True), ("false", False)])
def test_a_flag_in_any_case(tmp_path, word, value):
    write_pack(tmp_path, reduction(commutative=word))
    assert check(tmp_path).pack.operators[0].body.commutative is value


def test_nothing_is_compiled_before_the_yaml_is_checked(tmp_path, monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.raises(BuildError, match="unknown name `slef`"):
        build_pack(write_pack(tmp_path, formula("slef")), ROOT, tmp_path / "build", Options())
    assert [path.name for path in (tmp_path / "build").iterdir()] == ["lock"]


def run_check(directory, *arguments):
    return run_python("-m", "pyops", "check", *arguments, cwd=directory, PYTHONPATH=str(ROOT))


def test_the_command_lists_the_mistakes_of_every_entry(tmp_path):
    operators = entry("▸pointwize: self") + formula("self", "dtypes: ▸x", func=OTHER)
    places = write_marked(tmp_path, [operators, rule("self: grad") + rule(name="▸h")])
    done = run_check(tmp_path)
    assert (done.returncode, done.stdout, places_in(done.stderr)) == (1, "", sorted(places))


@pytest.mark.parametrize("argument", ["pack", "pack/native_functions.yaml"])
def test_the_command_accepts_a_good_pack(tmp_path, argument):
    write_pack(tmp_path / "pack", GOOD + schema(OTHER))
    done = run_check(tmp_path, argument)
    assert (done.returncode, done.stdout, done.stderr) == (0, "2 operators, no errors\n", "")


def test_the_command_without_a_pack(tmp_path):
    done = run_check(tmp_path, "nowhere")
    assert done.returncode == 1
    assert done.stderr == f"there is no native_functions.yaml in {tmp_path / 'nowhere'}\n"
