"""The public operators, as native_functions.yaml declares them."""

import functools
from dataclasses import dataclass

import yaml

import pyops
from builtin_yaml import ROOT, plain_entries
from operators.arrays import ALL, BOOL, COMPLEX, FLOATING, INTEGRAL
from pyops.codegen import parse_schema

_CLASSES = {
    "bool": BOOL,
    "integral": INTEGRAL,
    "floating": FLOATING,
    "complex": COMPLEX,
    "all": ALL,
}
_KINDS = ("pointwise", "reduction", "scan", "rowwise", "indexed", "view", "composite", "native")


def _words(value):
    return tuple(word.strip() for word in value.split(",")) if isinstance(value, str) else value


def _dtypes(value):
    return tuple(name for word in _words(value) for name in _CLASSES.get(word, (word,)))


@dataclass(frozen=True)
class Entry:
    """One overload."""

    schema: object
    kind: str
    module: str
    dtypes: tuple
    variants: tuple
    aliases: tuple
    doc: str
    arg_dtypes: dict
    has_reference: bool

    @property
    def name(self):
        return f"{self.module}.{self.schema.name}".lstrip(".")

    @property
    def mutates(self):
        return any("!" in str(argument.type) for argument in self.schema.arguments)

    @property
    def self_position(self):
        names = [argument.name for argument in self.schema.arguments]
        return names.index("self") if "self" in names else None


def _default_variants(schema, kind):
    """Those that the kind is sure to get. An entry may get more than this."""
    names = [argument.name for argument in schema.arguments]
    variants = ["function"]
    if "self" in names:
        variants.append("method")
    if kind == "pointwise" and names[0] == "self" and len(schema.returns) == 1:
        variants.append("inplace")
    if kind in ("pointwise", "reduction"):
        variants.append("out")
    return tuple(variants)


def _entry(fields):
    schema = parse_schema(fields["func"])
    (kind,) = (kind for kind in _KINDS if kind in fields)
    dtypes = _dtypes(fields.get("dtypes", "floating"))
    if fields.get("promote") == "float":
        dtypes = BOOL + INTEGRAL + dtypes
    return Entry(
        schema=schema,
        kind=kind,
        module=fields.get("module", ""),
        dtypes=dtypes,
        variants=tuple(_words(fields.get("variants", _default_variants(schema, kind)))),
        aliases=tuple(name for name in _words(fields.get("aliases", ())) if "." not in name),
        doc=fields.get("doc", ""),
        arg_dtypes={name: _dtypes(text) for name, text in fields.get("arg_dtypes", {}).items()},
        has_reference="reference" in fields.get("test", {}),
    )


def _load(name):
    # The base loader keeps every scalar as text, so that no formula turns into a number.
    return plain_entries(ROOT / name, yaml.BaseLoader)


ENTRIES = [
    entry
    for entry in map(_entry, _load("native_functions.yaml"))
    if not entry.schema.name.startswith("_")
]

# Operators whose gradient is, on purpose, not the one that finite differences would find.
UNTRUE_GRADIENTS = {
    rule["name"].partition("(")[0].partition(".")[0].strip()
    for rule in _load("derivatives.yaml")
    if rule.get("surrogate") == "true" or "non_differentiable" in rule.values()
}


def function(name):
    return functools.reduce(getattr, name.split("."), pyops)


def overloads(name):
    return [entry for entry in ENTRIES if name == entry.name or name in entry.aliases]


def accepted_dtypes(name):
    """What any overload accepts. An undeclared name gets every dtype, so that its tests fail."""
    entries = overloads(name)
    return tuple(d for d in ALL if not entries or any(d in entry.dtypes for entry in entries))


def refused_dtypes(name):
    return tuple(dtype for dtype in ALL if dtype not in accepted_dtypes(name))
