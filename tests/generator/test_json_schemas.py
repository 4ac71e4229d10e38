"""The JSON Schemas for editors agree with the reader."""

import json
import re
from urllib.request import urlopen

import jsonschema
import pytest
import yaml

from generator.marked import FILES, GOOD, UNARY, entry, formula, native, reduction, refusal, rule
from generator.miniature import ROOT, write_pack
from pyops.codegen import _dtypes
from pyops.codegen._front import bodies, derivatives, operators
from pyops.codegen._front.editors import json_schema_paths
from pyops.codegen._scaffold.writer import write_scaffold

SCHEMAS = {name: json.loads(path.read_bytes()) for name, path in json_schema_paths().items()}
OPERATOR, DERIVATIVE = (SCHEMAS[name]["items"]["properties"] for name in FILES)
CHECK = OPERATOR["checks"]["items"]["properties"]


def complaints(name, text):
    validator = jsonschema.Draft7Validator(SCHEMAS[name])
    return [error.message for error in validator.iter_errors(yaml.safe_load(text))]


@pytest.mark.parametrize("name", FILES)
def test_the_built_in_library_is_valid(name):
    jsonschema.Draft7Validator.check_schema(SCHEMAS[name])
    assert complaints(name, (ROOT / name).read_text("utf-8")) == []
    assert complaints(name, "# nothing yet") == []


@pytest.mark.parametrize(("name", "start"), [(FILES[0], "- func"), (FILES[1], "- name")])
def test_the_documented_examples_are_valid(name, start):
    pages = "".join(
        page.read_text("utf-8") for page in (ROOT / "README.md", *ROOT.glob("docs/**/*.md"))
    )
    examples = re.findall(rf"^```yaml\n((?:#[^\n]*\n)*{start}.*?)^```", pages, re.S | re.M)
    assert examples
    assert complaints(name, "".join(examples)) == []


@pytest.mark.parametrize(
    ("described", "read"),
    [
        (OPERATOR, operators.KEYS),
        (CHECK, operators.CHECK_KEYS),
        (OPERATOR["reduction"]["properties"], bodies.REDUCTION_KEYS),
        (OPERATOR["scan"]["properties"], bodies.SCAN_KEYS),
        (OPERATOR["native"]["properties"], bodies.NATIVE_KEYS),
        (DERIVATIVE, derivatives.KEYS),
    ],
)
def test_every_key_is_described(described, read):
    assert set(described) == set(read)
    assert all(key["description"] for key in described.values())


def test_the_enumerations_are_the_readers():
    assert tuple(OPERATOR["operator"]["enum"]) == operators.SYMBOLS
    assert tuple(OPERATOR["promote"]["enum"]) == operators.PROMOTIONS
    assert tuple(CHECK["error"]["enum"]) == operators.ERRORS
    assert tuple(OPERATOR["reduction"]["properties"]["empty_dim"]["enum"]) == bodies.EMPTY_DIMS
    kinds = [choice["required"] for choice in SCHEMAS[FILES[0]]["items"]["oneOf"]]
    assert kinds == [[kind] for kind in bodies.READERS]
    dtypes = SCHEMAS[FILES[0]]["definitions"]["dtypes"]
    for described, words in ((OPERATOR["variants"], operators.VARIANTS), (dtypes, _dtypes.SETS)):
        one, listed, with_commas = described["anyOf"]
        assert one["enum"] == listed["items"]["enum"] == list(words)
        assert f"({'|'.join(words)})" in with_commas["pattern"]
    for schema in SCHEMAS.values():
        by_dtype = schema["definitions"]["formula"]["anyOf"][1]
        assert by_dtype["propertyNames"]["pattern"] == dtypes["anyOf"][2]["pattern"]


@pytest.mark.parametrize(
    "texts",
    [
        [entry("pointwize: self")],
        [entry()],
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
