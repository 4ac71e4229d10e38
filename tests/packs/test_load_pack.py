"""`pyops.load_pack`: what it returns, and what it refuses."""

import os
import pickle
import sys

import pytest

import pyops
from generator.miniature import load, write_pack

ONE = pyops.tensor(1)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PYOPS_CACHE_DIR", str(tmp_path / "cache"))


def adding(number, name="shift", variants="function"):
    return (
        f"- func: {name}(Tensor self) -> Tensor\n  dtypes: int64\n  variants: {variants}\n"
        f"  pointwise: self + {number}\n"
    )


def test_two_packs_may_use_one_name(tmp_path):
    first, second = (
        pyops.load_pack(str(write_pack(tmp_path / place / "ops é", adding(number, "exp"))))
        for place, number in (("a", 1), ("b", 2))
    )
    assert (first.exp(ONE).item(), second.exp(ONE).item()) == (2, 3)
    assert pyops.exp(pyops.tensor(0.0)).item() == 1


def test_an_edit_gives_new_code_and_leaves_the_old_working(tmp_path):
    path = write_pack(tmp_path / "pack", adding(1)) / "native_functions.yaml"
    old, before = pyops.load_pack(path.parent), path.stat()
    assert pyops.load_pack(path.parent) is old
    path.write_text(adding(2))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (pyops.load_pack(path.parent).shift(ONE).item(), old.shift(ONE).item()) == (3, 2)


def test_a_composite_refers_to_the_packs_own_python(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    pack = write_pack(tmp_path / "pack", "- func: f(int n) -> int\n  composite: f.body\n")
    (pack / "f.py").write_text("from .steps import STEP\ndef body(n): return n + STEP\n")
    for step in (1, 2):
        (pack / "steps.py").write_text(f"STEP = {step}\n")
        os.utime(pack / "steps.py", (0, 0))
        assert pyops.load_pack(pack).f(10) == 10 + step


def test_operators_and_their_results_pickle(tmp_path):
    operators = """
    - func: ends.a(int n) -> (int low, int high)
      composite: return n - 1, n + 1
    - func: ends.b(str text) -> (str first, str last)
      composite: return text[0], text[-1]
    - func: ends(int n) -> (int low, int high)
      module: deep.down
      composite: return n, n
    """
    ops = load(tmp_path, operators)
    for function in (ops.ends, ops.deep.down.ends):
        assert pickle.loads(pickle.dumps(function)) is function
    for result in (ops.ends(1), ops.ends("ab"), ops.deep.down.ends(1)):
        copy = pickle.loads(pickle.dumps(result))
        assert (type(copy), copy) == (type(result), result)
    assert not hasattr(pyops.return_types, "ends")


def test_a_method_belongs_to_one_pack(tmp_path):
    def method(name, number):
        return (
            f"- func: {name}(Tensor self) -> int\n  variants: method\n"
            f"  composite: return {number}\n"
        )

    owner = tmp_path / "owner"
    for number in (1, 2, 1):
        pyops.load_pack(write_pack(owner, method("contested", number)))
        assert ONE.contested() == number
    rival = write_pack(tmp_path / "rival", method("bystander", 3) + method("contested", 3))
    with pytest.raises(ImportError, match=r"`Tensor.contested` already exists \(from .*owner\)"):
        pyops.load_pack(rival)
    assert (ONE.contested(), hasattr(ONE, "bystander")) == (1, False)
    pyops.load_pack(write_pack(owner, ""))
    assert not hasattr(ONE, "contested")


def test_a_method_from_elsewhere_is_refused(tmp_path, monkeypatch):
    with pytest.raises(RuntimeError, match=r"`Tensor\.exp` already exists"):
        pyops.load_pack(write_pack(tmp_path / "pack", adding(1, "exp", "method")))
    monkeypatch.setattr(pyops.Tensor, "patched", 7, raising=False)
    with pytest.raises(ImportError, match=r"`Tensor\.patched` already exists"):
        pyops.load_pack(write_pack(tmp_path / "pack", adding(1, "patched", "method")))
    assert ONE.patched == 7


def test_a_folder_that_is_no_pack(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"nowhere is not a folder with native_functions"):
        pyops.load_pack(tmp_path / "nowhere")
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("native_functions.yaml", adding("slef"), r"yaml:4:21: unknown name `slef`"),
        ("derivatives.yml", "", "rename this file to derivatives.yaml"),
        ("pyproject.toml", "[tool", "pyproject.toml: Expected"),
        ("pyproject.toml", "[tool.pyops]\npackages = 'a'", "takes one key"),
        ("pyproject.toml", "[tool.pyops]\npackage = '../a'", "must be a folder inside the pack"),
        ("pyproject.toml", "[tool.pyops]\npackage = 'a'", "`a` has no __init__.py"),
    ],
)
def test_a_mistake_is_named(tmp_path, name, text, message):
    pack = write_pack(tmp_path / "pack", adding(1))
    (pack / name).write_text(text)
    with pytest.raises(RuntimeError, match=message):
        pyops.load_pack(pack)


def test_a_missing_compiler_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("CC", "no-such-cc")
    with pytest.raises(RuntimeError, match="`no-such-cc` was not found"):
        pyops.load_pack(write_pack(tmp_path / "pack", adding(1)))


def test_an_unusable_cache_is_named(tmp_path):
    (tmp_path / "cache").write_text("")
    with pytest.raises(OSError, match="PYOPS_CACHE_DIR chooses another"):
        pyops.load_pack(write_pack(tmp_path / "pack", adding(1)))
