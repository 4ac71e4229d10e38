"""`include` entries, which split a pack's YAML over several files."""

import os
import pickle

import pytest

import pyops
from generator.marked import check, formula, places_in, refusal, rule
from generator.miniature import ROOT, double, run_python
from pyops.codegen._front.includes import MAX_NESTING
from pyops.codegen._front.packs import read_callees

TOP, RULES = "native_functions.yaml", "derivatives.yaml"


def write(folder, texts):
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    return folder


def named(name, text="self"):
    return formula(text, "dtypes: float64", func=f"{name}(Tensor self) -> Tensor")


@pytest.fixture
def pack(tmp_path, monkeypatch):
    monkeypatch.setenv("PYOPS_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "pack"


def test_entries_take_the_place_of_their_include(pack):
    texts = {
        TOP: named("a") + "- include: ops/b.yaml, empty.yaml\n- include: [e.yaml]\n" + named("f"),
        "ops/b.yaml": named("b", "f(self)") + "- include: c.yaml\n- include: ../d.yaml\n",
        "ops/c.yaml": named("c"),
        "empty.yaml": "# nothing yet\n",
        **{f"{name}.yaml": named(name) for name in "de"},
        "c.yaml": "not included, and not read",
    }
    assert [each.name for each in check(write(pack, texts)).pack.operators] == list("abcdef")


def test_a_derivative_may_have_an_argument_called_include(pack):
    operator = formula("self * include", func="f(Tensor self, Tensor include) -> Tensor")
    write(pack, {TOP: operator, RULES: rule("self: grad * include", "include: grad * self")})
    assert set(check(pack).pack.operators[0].derivative.formulas) == {"self", "include"}


@pytest.mark.parametrize(
    ("line", "inner", "place", "message"),
    [
        ("include: ops/nwe.yaml", "", f"{TOP}:1:12", "did you mean `ops/new.yaml`?"),
        ("include: folder.yaml", "", f"{TOP}:1:12", "the pack has no file `folder.yaml`"),
        (f"include: {'x' * 300}/a.yaml", "", f"{TOP}:1:12", "the pack has no file"),
        ("inclde: ops/new.yaml", "", f"{TOP}:1:3", "did you mean `include`?"),
        ("include: ops/new.yaml\n  doc: x", "", f"{TOP}:2:3", "unknown key `doc`"),
        ("include:", "", f"{TOP}:1:11", "a value is missing"),
        ("include: ops/*.yaml", "", f"{TOP}:1:12", "the path of one file"),
        ("include: ops/new.yml", "", f"{TOP}:1:12", "ends in `.yaml`"),
        ("include: ../outside.yaml", "", f"{TOP}:1:12", "stays inside the pack"),
        ("include: /new.yaml", "", f"{TOP}:1:12", "stays inside the pack"),
        (f"include: {RULES}", "", f"{TOP}:1:12", "is read without an `include`"),
        ("include: ops/new.yaml, ./ops/new.yaml", "", f"{TOP}:1:26", f"included at {TOP}:1:12"),
        ("include: ops/new.yaml", "- include: new.yaml", "ops/new.yaml:1:12", "already included"),
        ("include: ops/new.yaml", f"- include: ../{TOP}", "ops/new.yaml:1:12", "read without"),
        ("include: ops/new.yaml", named("f", "slef"), "ops/new.yaml:3:14", "unknown name `slef`"),
        ("include: ops/new.yaml", "func: f", "ops/new.yaml:1:1", "expected a list of entries"),
        ("include: ops/new.yaml", named("last"), f"{TOP}:2:9", "on line 1 of ops/new.yaml"),
    ],
)
def test_a_mistake_is_reported_once_where_it_is(pack, line, inner, place, message):
    texts = {TOP: f"- {line}\n{named('last')}", "ops/new.yaml": inner, "folder.yaml/a.yaml": ""}
    report = refusal(write(pack, texts | {"../outside.yaml": ""}))
    assert (places_in(report), message in report) == ([place], True), report


def test_a_missing_file_is_not_blamed_on_its_derivatives(pack):
    write(pack, {TOP: "- include: gone.yaml\n", RULES: rule("self: grad")})
    assert places_in(refusal(pack)) == [f"{TOP}:1:12"]


def test_nesting_is_limited(pack):
    chain = {f"{k}.yaml": f"- include: {k + 1}.yaml\n" for k in range(MAX_NESTING + 1)}
    write(pack, chain | {TOP: "- include: 1.yaml\n", f"{MAX_NESTING}.yaml": named("f")})
    assert len(check(pack).pack.operators) == 1
    assert "nested more than 16 deep" in refusal(write(pack, {TOP: "- include: 0.yaml\n"}))


def test_an_edit_of_an_included_file_gives_new_code(pack, monkeypatch):
    monkeypatch.setattr("pyops._packs.cache._KEPT_ENTRIES", 2)
    write(pack, {TOP: "- include: ops/f.yaml\n", RULES: "- include: ops/slopes.yaml\n"})
    for factor, slope in ((2, 2), (3, 2), (3, 3), (2, 2)):
        texts = {
            "f.yaml": named("f", f"{factor} * self"),
            "slopes.yaml": rule(f"self: {slope} * grad"),
        }
        for name in texts:
            os.utime(write(pack / "ops", texts) / name, (0, 0))
        ops, x = pyops.load_pack(pack), double(1.0, requires_grad=True)
        ops.f(x).backward()
        assert (ops.f(x).item(), x.grad.item()) == (factor, slope)
    assert len(list((pack.parent / "cache").rglob("operators.pyc"))) == 2
    program = "import sys, pyops; pyops.load_pack(sys.argv[1]); print('yaml' in sys.modules)"
    assert run_python("-c", program, pack).stdout == "False\n"


def test_what_was_loaded_before_an_edit_is_not_mistaken_for_the_new_code(pack):
    ops = pyops.load_pack(write(pack, {TOP: "- include: f.yaml\n", "f.yaml": named("f")}))
    (pack.parent / "pickled").write_bytes(pickle.dumps(ops.f))
    program = "import pickle, sys; pickle.load(open(sys.argv[1], 'rb'))"
    assert run_python("-c", program, pack.parent / "pickled").returncode == 0
    assert pyops.testing.check_operator(ops.f)
    write(pack, {"f.yaml": named("f", "-self")})
    assert "is not what it was" in run_python("-c", program, pack.parent / "pickled").stderr
    with pytest.raises(RuntimeError, match="is not what"):
        pyops.testing.check_operator(ops.f)


@pytest.mark.parametrize("has_compiler", [True, False])
@pytest.mark.filterwarnings("error")
def test_an_included_indexed_operator(pack, monkeypatch, has_compiler):
    operator = """
- func: cubes(Tensor self, Tensor at) -> Tensor
  dtypes: float64
  arg_dtypes: {at: int64}
  shapes: self[N], at[I] -> result
  indexed: result = sum(self[at[i]] ** 3 for i in I)
"""
    name = "my ops/größe.yaml"
    ops = pyops.load_pack(write(pack, {TOP: f"- include: {name}\n", name: operator}))
    x = double([2.0, 5.0], requires_grad=True)
    with pytest.raises(IndexError, match=f"line 6 of {name}"):
        ops.cubes(x, pyops.tensor([2]))
    (pack / name).unlink()
    if not has_compiler:
        monkeypatch.setenv("CC", "absent")
    (first,) = pyops.autograd.grad(ops.cubes(x, pyops.tensor([1, 1, 0])), x, create_graph=True)
    assert pyops.autograd.grad(first.sum(), x)[0].tolist() == [12, 60]


def test_the_built_in_library_is_read_again_after_an_edit(pack):
    write(pack, {TOP: "- include: f.yaml\n"})
    for name in "fg":
        assert read_callees(write(pack, {"f.yaml": named(name)})).operators[0].name == name


def test_every_built_in_file_is_included():
    found = {path for top in (TOP, RULES) for path in (ROOT / top).with_suffix("").rglob("*.yaml")}
    assert found == {ROOT / name for name in read_callees(ROOT).files if name not in (TOP, RULES)}
