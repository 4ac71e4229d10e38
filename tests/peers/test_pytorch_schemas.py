"""Every schema that PyTorch ships parses, and prints back unchanged."""

from importlib import resources

import yaml

from pyops.codegen import parse_schema


def test_every_schema_prints_back():
    path = resources.files("torchgen") / "packaged/ATen/native/native_functions.yaml"
    entries = yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    schemas = [entry["func"] for entry in entries]
    assert len(schemas) == 2584
    assert [str(parse_schema(schema)) for schema in schemas] == schemas
