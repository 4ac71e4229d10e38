"""Registers a pack's operators with PyTorch's dispatcher."""

from __future__ import annotations

import re
import sys
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
import torch.compiler.config

from pyops._calls.overload import Overload
from pyops._packs.cache import checksums, digest
from pyops._runtime._locks import Lock
from pyops.interop._torch_operator import TorchOperator, call_seeded
from pyops.interop._torch_schemas import Inexpressible, Schema, schemas_of

_DISPATCH_KEYS = ("CPU", "CUDA")
_lock = Lock()
_registered: dict[str, tuple[ModuleType, torch.library.Library]] = {}  # by namespace


def _overloads(module: ModuleType, prefix: str = "") -> Iterator[tuple[str, Overload]]:
    """`linalg.cross` is named `linalg_cross`, as in PyTorch."""
    for name, member in vars(module).items():
        if name.startswith("_"):
            continue
        if isinstance(member, ModuleType):
            if member.__name__ == f"{module.__name__}.{name}":
                yield from _overloads(member, f"{prefix}{name}_")
            continue
        dispatcher = getattr(member, "_dispatcher", None)
        if dispatcher and dispatcher.form == "call" and member.__module__ == module.__name__:
            yield from ((prefix + name, overload) for overload in dispatcher.overloads)


def _define_seeded(library: torch.library.Library, schema: Schema) -> None:
    """PyTorch's compiler merges equal calls whatever their tags. So an operator that may be random
    decomposes into PyTorch's own draw of a seed, and a pure operator that takes the seed."""
    _define(library, seeded := schema.seeded())
    packet = getattr(getattr(torch.ops, library.ns), seeded.name)
    pure = getattr(packet, seeded.variant or "default")
    tags = torch.Tag.pt2_compliant_tag, torch.Tag.nondeterministic_seeded
    library.define(str(schema), tags=tags)
    library.impl(schema.full_name, partial(call_seeded, schema, pure), "CompositeImplicitAutograd")


def _define(library: torch.library.Library, schema: Schema) -> None:
    operator, name = TorchOperator(schema), f"{library.ns}::{schema.full_name}"
    library.define(str(schema), tags=(torch.Tag.pt2_compliant_tag,))
    for key in _DISPATCH_KEYS:
        library.impl(schema.full_name, operator.forward, key)
    torch.library.register_fake(name, operator.fake, lib=library)
    if schema.overload.mutated or not schema.overload.outputs:
        return
    library.define(operator.backward_schema, tags=(torch.Tag.pt2_compliant_tag,))
    for key in _DISPATCH_KEYS:
        library.impl(operator.backward_name, operator.gradients, key)
    backward_name = f"{library.ns}::{operator.backward_name}"
    torch.library.register_fake(backward_name, operator.fake_gradients, lib=library)
    namespace = getattr(torch.ops, library.ns)
    operator.backward_operator = getattr(namespace, operator.backward_name).default
    torch.library.register_autograd(
        name, operator.backward, setup_context=operator.setup_context, lib=library
    )


def _origin(pack: ModuleType) -> object:
    """The folder of a loaded pack, or the name of an installed one."""
    return vars(pack).get("__pack_folder__", pack.__name__)


def _key_compiled_graphs_by(pack: ModuleType) -> None:
    """PyTorch keeps compiled graphs on disk by the operators' names alone. They hold what an
    earlier build gave: its shapes, its draws, and which inputs had gradients."""
    generated = sys.modules.get(f"{pack.__name__}._generated.operators")
    files = [Path(generated.__file__)] if generated and generated.__file__ else []
    # A loaded pack's name has a digest of its own Python.
    torch.compiler.config.cache_key_tag += digest(pack.__name__, [*checksums(files).values()])


def register(pack: ModuleType, namespace: str | None) -> Any:
    if not isinstance(pack, ModuleType) or not (overloads := list(_overloads(pack))):
        raise TypeError(
            f"register_torch(): expected an imported or loaded pack with operators, not {pack!r}"
        )
    if namespace is None:
        name = getattr(_origin(pack), "name", pack.__name__)
        namespace = re.sub(r"\W", "_", name, flags=re.ASCII)
    if not re.fullmatch(r"[A-Za-z]\w*", namespace, re.ASCII):
        raise ValueError(f"register_torch(): {namespace!r} cannot be a namespace; pass another")
    schemas: list[Schema] = []
    for name, overload in overloads:
        try:
            schemas += schemas_of(name, overload)
        except Inexpressible as reason:
            warnings.warn(f"torch.ops.{namespace} will lack {name}, as {reason}", stacklevel=3)
    with _lock:
        earlier, library = _registered.get(namespace, (None, None))
        if earlier is not pack:
            if earlier is not None and library is not None:
                if _origin(earlier) != _origin(pack):
                    raise ValueError(
                        f"register_torch(): another pack is torch.ops.{namespace}; pass a namespace"
                    )
                del _registered[namespace]
                library._destroy()
            library = torch.library.Library(namespace, "FRAGMENT")
            try:
                for schema in schemas:
                    (_define_seeded if schema.overload.may_draw else _define)(library, schema)
            except BaseException:
                library._destroy()
                raise
            _registered[namespace] = pack, library
            _key_compiled_graphs_by(pack)
    return getattr(torch.ops, namespace)
