"""Damages a pack's YAML, its schemas and its formulas. Each mistake must be reported at a place."""

import functools
import random
import re
import shutil
import tempfile
from pathlib import Path

import yaml

import pyops
from builtin_yaml import plain_entries
from fuzzing.supervision import supervised
from pyops.codegen import parse_schema
from pyops.codegen._build import sources
from pyops.codegen._diagnostics import BuildError
from pyops.codegen._front.packs import read_callees
from pyops.codegen._front.schema import SchemaError

EXAMPLE = Path(__file__).parents[2] / "examples" / "layer_ops"
TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)
ODDITIES = [
    *"\0\t\r\n\ufeff\u2028é\\\"'#&*!|>%@`,:?-=.()[]{}~^",
    *("**", "<<", "//", "->", "<<: ", "*a", "&a ", "!!python/object ", "---\n", "? ", "\\x00"),
    *("0", "-1", "0.5", "1j", "1e999", "9" * 30, "9" * 5000, "None", "True", "nan", "''", "..."),
    *("lambda", "yield", "await", "not", "if", "else", "for _ in range(3):", ":=", "return"),
    *("(" * 300, "[" * 300, "-" * 3000, "self+" * 500, "grad", "result", "acc", "index", "count"),
]


def damaged(rng, text, vocabulary):
    tokens = TOKEN.findall(text) or [""]
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        at = rng.randrange(len(tokens))
        alike = [
            w for w in rng.choices(vocabulary, k=20) if w[0].isalpha() == tokens[at][:1].isalpha()
        ]
        new = rng.choice(ODDITIES if rng.random() < 0.4 or not alike else alike)
        start = rng.randrange(len(tokens))
        tokens[at] = rng.choice(
            ["", new, new, new, tokens[at] + new, "".join(tokens[start : start + 9])]
        )
    return "".join(tokens)


@functools.cache
def corpus():
    """The built-in pack; its entries, each with its derivatives; and the words that they use."""
    entries, rules = (
        [*_loaded(sources.BUILTIN / name), *_loaded(EXAMPLE / name)]
        for name in ("native_functions.yaml", "derivatives.yaml")
    )

    def name_in(text):
        return re.match(r"\w+", text)[0]

    packs = [
        ([entry], [rule for rule in rules if name_in(rule["name"]) == name_in(entry["func"])][:1])
        for entry in entries
    ]
    words = [word for word in TOKEN.findall(str(packs)) if word.strip()]
    return read_callees(sources.BUILTIN), packs, words


def _loaded(path):
    entries = plain_entries(path)
    return [{k: v for k, v in each.items() if k not in ("doc", "notes")} for each in entries]


def _with_one_damaged(rng, value, words):
    """The YAML stays well formed, so the damage reaches the parser of a schema or a formula."""
    if isinstance(value, dict | list) and value and rng.random() < 0.97:
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value = value.copy()
        value[key] = _with_one_damaged(rng, value[key], words)
        return value
    return damaged(rng, str(value), words)


def _schema(rng, note, folder):
    _, packs, words = corpus()
    note(text := damaged(rng, rng.choice(packs)[0][0]["func"], words))
    try:
        schema = parse_schema(text)
    except SchemaError as error:
        assert 0 <= error.offset <= len(text)
    else:
        assert str(parse_schema(str(schema))) == str(schema)


def _pack(rng, note, folder, as_text):
    builtin, packs, words = corpus()
    files = list(rng.choice(packs))
    which = rng.randrange(1 + bool(files[1]))
    if not as_text:
        files[which] = _with_one_damaged(rng, files[which], words)
    texts = [yaml.safe_dump(each, sort_keys=False) for each in files]
    if as_text:
        texts[which] = damaged(rng, texts[which], words)
    note(repr(texts))
    for name, text in zip(("native_functions", "derivatives"), texts, strict=True):
        (folder / f"{name}.yaml").write_text(text)
    try:
        checked = sources.check_folder(folder, builtin, Path(pyops.__file__).parent)
    except BuildError as error:
        assert re.search(r"\.yaml:\d+:\d+: ", str(error)), error
    else:
        compile(checked.python_files["operators.py"], "operators.py", "exec")


PARSERS = {
    "schemas": _schema,
    "formulas": functools.partial(_pack, as_text=False),
    "yaml": functools.partial(_pack, as_text=True),
}


def fuzz(parser, seed, numbers):
    corpus()
    with tempfile.TemporaryDirectory() as folder:
        for origin in (EXAMPLE, sources.BUILTIN):
            shutil.copytree(origin / "csrc", Path(folder, "csrc"), dirs_exist_ok=True)

        def trial(number, note):
            PARSERS[parser](random.Random(f"{seed} {parser} {number}"), note, Path(folder))

        return supervised(trial, numbers, most_failures=20)
