"""Distributions that are given by `probs` or by `logits`."""

from __future__ import annotations

from typing import Any, Self, overload

import pyops
from pyops import Tensor
from pyops._core._storage import same_view
from pyops._runtime import _extension
from pyops.distributions._distribution import Distribution

_FORMS = ("probs", "logits")


def log_chance(probs: Tensor, total: Tensor | float = 1.0) -> Tensor:
    """The logarithm of `probs / total`. Where a tiny probability's gradient would overflow, it is
    the largest finite number, since an infinity would turn those of earlier steps into NaN."""
    limits = pyops.finfo(probs.dtype)
    headroom = 1 if probs.dtype is pyops.float16 else 2**16  # float16 has no range to spare
    return pyops._log_chance(probs, total, limits.tiny * headroom, limits.max).to(probs.dtype)


class _Form:
    """It is no property, since the constructor would compute and check those."""

    def __set_name__(self, cls: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, owner: None, cls: type) -> Self: ...
    @overload
    def __get__(self, owner: ByChances, cls: type) -> Tensor: ...
    def __get__(self, owner: ByChances | None, cls: type) -> Any:
        return self if owner is None else owner._read(self._name)

    def __set__(self, owner: ByChances, value: Tensor) -> None:
        for name in (*_FORMS, "_derived"):
            vars(owner).pop(name, None)
        vars(owner)[self._name] = value


class _Derived:
    """What has been computed from the given tensor, with the version of each."""

    def __init__(self, given: Tensor) -> None:
        # Saved as by a node, it moves to a copy before any write that no version would count.
        (saved,) = _extension.save(given)
        self._saved, self._node, self._version = saved, given._node, given._version
        self.forms: dict[str, tuple[Tensor, int]] = {}

    def is_from(self, given: Tensor) -> bool:
        is_same = same_view(given, self._saved) and given._node is self._node
        return is_same and given._version == self._version


class ByChances(Distribution):
    """Keeps the form that was given, assigned or written to last. What is computed from that lasts
    only while it is unchanged."""

    probs = _Form()
    logits = _Form()
    _derived: _Derived | None = None

    def __getstate__(self) -> dict[str, Any]:
        self._refresh()
        return {name: value for name, value in vars(self).items() if name != "_derived"}

    def _refresh(self) -> str:
        """Returns the name of the given form."""
        form = next(name for name in vars(self) if name in _FORMS)
        if (derived := self._derived) and not derived.is_from(vars(self)[form]):
            self._derived = None
        elif derived:
            for name, (tensor, version) in list(derived.forms.items()):
                if tensor._version != version:
                    setattr(self, form := name, tensor)
        return form

    @property
    def _form(self) -> str:
        return self._refresh()

    @property
    def _given(self) -> Tensor:
        given: Tensor = vars(self)[self._refresh()]
        return given

    def _read(self, name: str) -> Tensor:
        given = self._given
        if (derived := self._derived) and name in derived.forms:
            return derived.forms[name][0]
        with pyops.enable_grad():  # since it is kept, even if it is first read under `no_grad`
            tensor = self._as_probs() if name == "probs" else self._as_logits()
        if tensor is not given and not pyops.is_inference_mode_enabled():
            derived = self._derived = derived or _Derived(given)
            derived.forms[name] = tensor, tensor._version
        return tensor

    def _as_probs(self) -> Tensor:
        raise NotImplementedError

    def _as_logits(self) -> Tensor:
        raise NotImplementedError


def either(probs: Any, logits: Any) -> tuple[str, Any]:
    """The name and the value of the one that was given."""
    if (probs is None) == (logits is None):
        raise ValueError("give either probs or logits, and not both")
    return ("probs", probs) if logits is None else ("logits", logits)
