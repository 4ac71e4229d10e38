"""YAML as people save it gives the same operators, and its text stays text."""

import ast
import json
import re

import pytest

import pyops
from generator.marked import FILES, GOOD, check, entry, refusal, rule
from generator.miniature import double, load, write_pack

FUNC = "f(Tensor self, Tensor on, Tensor no) -> Tensor"
PLAIN = f"""\
- func: {FUNC}
  dtypes: float32, float64
  pointwise: |
    for _ in range(2):
      self = self * on
    self + no
  doc: Größe, 大小
"""
RULE = "- name: f\n  self: grad * on * on\n  on: 2 * grad * self * on\n  no: grad\n"
BODY = PLAIN[PLAIN.index("|") : PLAIN.index("\n  doc")]
CODE = "for _ in range(2):\n  self = self * on\nself + no"

SPELLINGS = {
    "byte order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no last newline": str.rstrip,
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "indented": lambda text: "  " + text.replace("\n", "\n  "),
    "document markers": lambda text: f"%YAML 1.1\n---\n{text}...\n",
    "comments": lambda text: f"# yaml-language-server: $schema=a.json\n\n{text}\n# end\n",
    "tabs in formulas": lambda text: text.replace("      self = ", "    \tself\t=\t"),
    "tabs after keys": lambda text: text.replace("dtypes: ", "dtypes:\t"),
    "double quotes": lambda text: text.replace(BODY, json.dumps(CODE)),
    "single quotes": lambda text: text.replace(FUNC, f"'{FUNC}'").replace(" no:", " 'no':"),
    "folded": lambda text: text.replace(FUNC, ">\n    " + FUNC.replace(", ", ",\n    ")),
    "wrapped": lambda text: text.replace("* grad * ", "* grad\n    * "),
    "flow list": lambda text: text.replace("float32, float64", "[float32, float64]"),
    "block list": lambda text: text.replace("float32, float64", "\n  - float32\n  - float64"),
    "trailing comma": lambda text: text.replace("float64", "float64,"),
    "string tag": lambda text: text.replace("doc: ", "doc: !!str "),
    "anchors": lambda text: text.replace("no: grad", "no: &same grad"),
    "merge keys": lambda text: text.replace("  dtypes:", "  <<:\n    doc: Overridden\n    dtypes:"),
}


def generated(directory, operators, derivatives):
    directory.mkdir()
    for name, text in zip(FILES, (operators, derivatives), strict=True):
        if text is not None:
            (directory / name).write_bytes(text.encode())
    checked = check(directory)
    files = checked.c_files | checked.python_files
    return {name: re.sub(r"\.yaml:\d+", "", text) for name, text in files.items()}


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_spelling_changes_nothing(tmp_path, name):
    texts = tuple(map(SPELLINGS[name], (PLAIN, RULE)))
    assert texts != (PLAIN, RULE)
    assert generated(tmp_path / "a b", *texts) == generated(tmp_path / "plain", PLAIN, RULE)


@pytest.mark.parametrize("text", ["", "\n", "\ufeff", "# none yet\n", "---\n", "[]\n", "null\n"])
def test_an_empty_file_of_derivatives(tmp_path, text):
    assert generated(tmp_path / "empty", PLAIN, text) == generated(tmp_path / "none", PLAIN, None)


@pytest.mark.parametrize(
    ("present", "misnamed", "words"),
    [
        ((), "native_functions.yml", "rename this file to native_functions.yaml"),
        (FILES[:1], "derivatives.yml", "rename this file to derivatives.yaml"),
        (FILES[:1], "derivative.yaml", "rename this file to derivatives.yaml"),
        (FILES, "derivatives.yml", "move its entries to derivatives.yaml"),
    ],
)
def test_a_misnamed_file_is_not_ignored(tmp_path, present, misnamed, words):
    for name in (*present, misnamed):
        (tmp_path / name).write_text(GOOD if name.startswith("native") else rule("self: grad"))
    assert refusal(tmp_path) == f"{misnamed}:1:1: pyops does not read this name; {words}"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_utf_16_is_named(tmp_path, encoding):
    (tmp_path / FILES[0]).write_text(GOOD, encoding)
    assert re.match(r"native_functions.yaml:\d+:\d+: .*as UTF-8", refusal(tmp_path))


AWKWARD = "*/ /* \"\"\" ''' \\ \\n ??/ %s %n é 大 \0 \r\n#error x\n__import__('os').abort() \\"
TEMPLATE = "{{ 7 * 7 }} {% raw %}"


def test_text_stays_text(tmp_path):
    text = AWKWARD + TEMPLATE
    default = json.dumps(text.replace("\0", ""), ensure_ascii=False)
    message = text.replace("{", "{{").replace("}", "}}") + " {mode}"
    signature = f"(Tensor self, str mode={default}) -> Tensor"
    entries = [
        {
            "func": f"kernel{signature}",
            "checks": [{"require": "self.ndim", "message": message}],
            "pointwise": f"self * self if mode == {default} else self",
            "doc": text,
        },
        {"func": f"caller{signature}", "pointwise": "kernel(self) + kernel(self, mode)"},
        {
            "func": f"python(Tensor self, str mode={default}) -> Any",
            "composite": f"if self.ndim:\n  return mode, {default}, f'''a\n{{self.ndim}}\nb'''",
        },
        {
            "func": f"length{signature}",
            "dtypes": "int64",
            "native": {"source": "my kernels/a b.c", "core": "()->()"},
        },
    ]
    source = "PYOPS_KERNEL { *(scalar_t *)result->data = __builtin_strlen(mode); return PYOPS_OK; }"
    pack = tmp_path / "my ops é"
    ops = load(pack, json.dumps(entries), sources={"my kernels/a b.c": source})
    x, mode = double([3.0], requires_grad=True), json.loads(default)

    assert ops.kernel.__doc__.endswith(text)
    assert (ops.kernel(x).item(), ops.kernel(x, "other").item()) == (9, 3)
    assert pyops.autograd.grad(ops.caller(x).sum(), x, create_graph=True)[0].item() == 12
    assert ops.python(x) == (mode, mode, "a\n1\nb")
    assert ops.length(pyops.tensor(0)).item() == len(mode.encode())
    with pytest.raises(RuntimeError) as raised:
        ops.kernel(double(1.0), "{self}")
    assert str(raised.value) == f"kernel(): {text} {{self}}"
    stub = ast.parse(check(pack).python_files["functions.pyi"])
    function, _ = (node for node in stub.body if getattr(node, "name", "") == "kernel")
    assert ast.get_docstring(function, clean=False) == text


def test_a_path_with_spaces_is_shown_whole(tmp_path, monkeypatch):
    write_pack(tmp_path / "my ops", entry("pointwise: slef"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYOPS_CACHE_DIR", str(tmp_path / "cache"))
    with pytest.raises(RuntimeError, match=r"\nmy ops/native_functions\.yaml:2:14: unknown name"):
        pyops.load_pack("my ops")
