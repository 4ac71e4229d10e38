"""Reads `dispatch`, which gives an operator a kernel of its own on some devices."""

from __future__ import annotations

import re
from functools import partial

from .._cuda.text import with_includes
from .._diagnostics import Report, SourceError, nearest
from . import bodies, document
from .code import parse_expression
from .document import Mapping, Text, Value
from .keys import DEVICE_SOURCE_KEYS, required
from .model import Body, Composite, DeviceSource, Native

_FILE = re.compile(r"[\w./-]+\.(cu|c)")


def cpu_source(entry: Mapping) -> Value | None:
    given = entry.values.get("dispatch")
    return given.values.get("cpu") if isinstance(given, Mapping) else None


def _source(name: Text, threads: Value | None, context: bodies.Context) -> DeviceSource:
    folder = context.directory / "csrc"
    path = bodies.source_path(name, folder)
    try:
        text = with_includes(folder / path, folder)
    except (OSError, ValueError) as error:
        raise name.error(f"cannot read csrc/{path}: {error}") from None
    count = None if threads is None else parse_expression(document.text(threads))
    return DeviceSource(path, text, count)


def _kernel(value: Value, context: bodies.Context) -> Composite | DeviceSource:
    if isinstance(value, Mapping):
        value.allow(DEVICE_SOURCE_KEYS, required=required(DEVICE_SOURCE_KEYS))
        return _source(document.text(value.values["source"]), value.values.get("threads"), context)
    if _FILE.fullmatch(document.text(value).value):
        return _source(document.text(value), None, context)
    return bodies.read_composite(value, context)


def read_dispatch(
    value: Value, body: Body, context: bodies.Context
) -> tuple[tuple[str, Composite | DeviceSource], ...]:
    devices, report = document.mapping(value, "a kernel for each type of device"), Report()
    kernels = []
    for name, key in devices.keys.items():
        if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
            report.add(key.error(f"`{name}` is no type of device; expected one such as `cuda`"))
        elif name != "cuda" and (name == "gpu" or nearest(name, ["cuda"])):
            report.add(key.error(f"`{name}` is no type of device; did you mean `cuda`?"))
        elif name == "meta":
            report.add(key.error("the meta device needs no kernel, as the shape rule serves it"))
        elif name == "cpu" and not isinstance(body, Native):
            report.add(key.error("the formula is the CPU's kernel; for C, make the entry `native`"))
        elif name != "cpu":
            kernel = devices.read(name, partial(_kernel, context=context), report)
            kernels += [(name, kernel)] if kernel else []
    if any(parameter.mutable for parameter in context.parameters):
        message = "an operator with a `!` argument cannot have `dispatch`; see `updates`"
        report.add(SourceError(devices.position, message))
    report.raise_if_any()
    return tuple(kernels)
