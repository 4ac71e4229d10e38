"""The JSON Schemas for editors agree with the reader."""

import json
import re
from urllib.request import urlopen

import jsonschema
import pytest
import yaml

from generator.marked import FILES, GOOD, UNARY, entry, formula, native, reduction, refusal, rule
from generator.miniature import ROOT, write_pack
from pyops.codegen._emit.json_schemas import PATHS
from pyops.codegen._front import bodies, keys
from pyops.codegen._scaffold.writer import write_scaffold

SCHEMAS = {name: json.loads((ROOT / path).read_bytes()) for name, path in PATHS.items()}


def complaints(name, text):
    validator = jsonschema.Draft7Validator(SCHEMAS[name])
    return [error.message for error in validator.iter_errors(yaml.safe_load(text))]


@pytest.mark.parametrize("name", FILES)
def test_the_built_in_library_is_valid(name):
    jsonschema.Draft7Validator.check_schema(SCHEMAS[name])
    for path in (ROOT / name, *(ROOT / name).with_suffix("").rglob("*.yaml")):
        assert complaints(name, path.read_text("utf-8")) == [], path
    assert complaints(name, "# nothing yet") == []


@pytest.mark.parametrize(("name", "start"), [(FILES[0], "- func"), (FILES[1], "- name")])
def test_the_documented_examples_are_valid(name, start):
    pages = "".join(
        page.read_text("utf-8") for page in (ROOT / "README.md", *ROOT.glob("docs/**/*.md"))
    )
    examples = re.findall(rf"^```yaml\n((?:#[^\n]*\n)*{start}.*?)^```", pages, re.S | re.M)
    assert examples
    assert complaints(name, "".join(examples)) == []


def test_every_kind_has_a_reader():
    assert list(keys.KINDS) == list(bodies.READERS)


@pytest.mark.parametrize(
    "texts",
    [
        [entry("pointwize: self")],
        [entry()],
        ["- inclde: more.yaml\n"],
        [native("source: kernel.c", "core: ()->()", "shape: self.shape")],
        ["- pointwise: self\n"],
        [f"func: {UNARY}\npointwise: self\n"],
        [formula("self", func="f(Tensor self)")],
        [formula("self", "composite: return self")],
        [formula("self", "dtypes: floating, complx")],
        [formula("self", "variants: [in_place]")],
        [formula("self", "promote: double")],
        [formula("self", "operator: >")],
        [formula("self", "checks:", "  - require: self.ndim")],
        [formula("self", "test:", "  refrence: numpy.exp")],
        [entry("pointwise:", "  flaoting: self")],
        [entry("reduction: {identity: 0, combine: max(a, b)}")],
        [reduction(commutative="perhaps")],
        [native("source: kernel.c")],
        [GOOD, "- self: grad\n"],
        [GOOD, rule("self: [grad]")],
        [GOOD, rule("self: grad", "surrogate: perhaps")],
    ],
)
def test_both_refuse_a_typical_mistake(tmp_path, texts):
    assert complaints(FILES[len(texts) - 1], texts[-1])
    assert refusal(write_pack(tmp_path, *texts, sources={"kernel.c": ""}))


def test_a_new_pack_points_editors_at_the_schemas(tmp_path):
    write_scaffold(tmp_path / "fresh")
    for name, schema in SCHEMAS.items():
        first_line = (tmp_path / "fresh" / name).read_text().partition("\n")[0]
        with urlopen(first_line.removeprefix("# yaml-language-server: $schema=")) as file:
            assert json.load(file) == schema
