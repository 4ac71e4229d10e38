"""The JSON Schemas that give an editor completion and hover help for a pack's YAML."""

from __future__ import annotations

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from .. import _dtypes
from .._front import keys
from .._front.keys import Form, Key, Keys
from .._front.packs import DERIVATIVES_FILE, OPERATORS_FILE

Schema = dict[str, Any]

# Within the checkout or the installed package, by the name of the YAML file that each describes.
PATHS = {
    name: Path("codegen/_schemas", name).with_suffix(".schema.json")
    for name in (OPERATORS_FILE, DERIVATIVES_FILE)
}

_TEXT: Schema = {"type": "string"}
_CODE: Schema = {"type": ["string", "number", "boolean"]}


def _with_commas(words: Collection[str]) -> Schema:
    return _TEXT | {"pattern": rf"^\s*(({'|'.join(words)})\s*(,\s*|$))+$"}


def _some_of(words: Collection[str]) -> Schema:
    one = {"enum": list(words)}
    return {"anyOf": [one, {"type": "array", "minItems": 1, "items": one}, _with_commas(words)]}


def _any_keys(names: Schema, values: Schema) -> Schema:
    return {"type": "object", "propertyNames": names, "additionalProperties": values}


def _of_form(form: Form) -> Schema:
    match form:
        case Form.ANY:
            return {}
        case Form.TEXT:
            return _TEXT
        case Form.CODE:
            return _CODE
        case Form.PARAGRAPHS:
            return {"type": "array", "items": _CODE}
        case Form.FORMULA:
            by_dtype = _any_keys(_with_commas(_dtypes.SETS), _CODE) | {"minProperties": 1}
            return {"anyOf": [_CODE, by_dtype]}
        case Form.FLAG:
            return {"type": "boolean"}
        case Form.COUNT:
            return {"type": "integer", "minimum": 1}
        case Form.NAMES:
            return {"type": ["string", "array"], "items": _TEXT}
        case Form.DOTTED_NAME:
            return _TEXT | {"pattern": r"^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*$"}
        case Form.SCHEMA:
            return _TEXT | {"pattern": r"^\s*[A-Za-z_][\w.\s]*\([\s\S]*\)\s*->\s*\S"}
        case Form.SHAPES:
            return _TEXT | {"pattern": "->"}
        case Form.VARIANTS:
            return _some_of(keys.VARIANTS)
        case Form.DTYPES:
            return _some_of(_dtypes.SETS)
        case Form.ARGUMENT_DTYPES:
            return _any_keys(_TEXT, {"anyOf": [_some_of(_dtypes.SETS), {"const": "common"}]})
        case Form.CHECKS:
            return {"type": "array", "items": _mapping(keys.CHECK_KEYS)}
        case Form.DISPATCH:
            kernel = {"anyOf": [_TEXT, _mapping(keys.DEVICE_SOURCE_KEYS)]}
            return _any_keys({"pattern": "^(?!meta$)[a-z][a-z0-9_]*$"}, kernel)


def _of_key(key: Key) -> Schema:
    described = {"description": key.help}
    if isinstance(key.form, Form):
        return described | _of_form(key.form)
    if isinstance(key.form, tuple):
        return described | {"enum": key.form}
    return described | _mapping(key.form)


def _mapping(table: Keys) -> Schema:
    return {
        "type": "object",
        "properties": {name: _of_key(key) for name, key in table.items()},
        "required": keys.required(table),
        "additionalProperties": False,
    }


def _has(*names: str) -> Schema:
    return {"required": names}


def _where(key: str, rule: Schema) -> Schema:
    return {"properties": {key: rule}}


def _operator() -> Schema:
    with_one_kind = _mapping(keys.OPERATOR_KEYS) | {"oneOf": [_has(kind) for kind in keys.KINDS]}
    cpu_source = _has("dispatch") | _where("dispatch", _has("cpu"))
    one_shape_rule = _where("native", {"oneOf": [_has("core"), _has("shape")]})
    return with_one_kind | {
        "description": "An operator: `func`, and one kind.",
        "dependencies": {"indexed": ["shapes"], "shapes": ["indexed"]},
        "allOf": [
            {"anyOf": [_where("native", _has("source")), cpu_source]},
            {"anyOf": [one_shape_rule, _has("updates")]},
        ],
    }


def _derivative() -> Schema:
    gradient = {
        "description": (
            "The gradient of the argument of this name, from `grad` (or `grads[i]`), `result` and "
            f"the arguments; or `{keys.NO_GRADIENT}` if it has none; or `{keys.MISSING}`, which "
            "raises when it is needed."
        ),
        "anyOf": [{"enum": [keys.NO_GRADIENT, keys.MISSING]}, _of_form(Form.FORMULA)],
    }
    return {
        "description": "An operator's `name`, and a gradient for each floating tensor argument.",
        **_mapping(keys.DERIVATIVE_KEYS),
        **_any_keys({"pattern": r"^[A-Za-z]\w*$"}, gradient),
    }


def _file(name: str, entry: Schema) -> Schema:
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": f"pyops {name}",
        "description": "`pyops check` checks more than an editor can.",
        "type": ["array", "null"],
        "items": {"anyOf": [entry, _mapping(keys.INCLUDE_KEYS)]},
    }


def sources() -> dict[Path, str]:
    entries = {OPERATORS_FILE: _operator(), DERIVATIVES_FILE: _derivative()}
    return {PATHS[name]: json.dumps(_file(name, each), indent=2) for name, each in entries.items()}
