"""The text of a tensor, laid out as PyTorch lays it out."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class _Options:
    precision: int = 4
    threshold: float = 1000
    edgeitems: int = 3
    linewidth: int = 80
    sci_mode: bool | None = None


_PROFILES = {
    "default": _Options(),
    "short": _Options(precision=2, edgeitems=2),
    "full": _Options(threshold=math.inf),
}

_options = _PROFILES["default"]


def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    profile: str | None = None,
    sci_mode: bool | None = None,
) -> None:
    """Sets how tensors print. An option left out keeps its value, except `sci_mode`.

    Args:
        precision: digits after the point (4).
        threshold: the element count above which only the edges are shown (1000).
        edgeitems: items shown at each end of a summarised dimension (3).
        linewidth: the column at which rows wrap (80).
        profile: "default", "short" or "full"; the other arguments apply on top of it.
        sci_mode: forces scientific notation on or off. None chooses it from the values.
    """
    global _options
    if profile is not None and profile not in _PROFILES:
        raise ValueError(
            f"set_printoptions(): profile must be one of {', '.join(_PROFILES)}, got {profile!r}"
        )
    start = _options if profile is None else _PROFILES[profile]
    given: dict[str, Any] = {
        "precision": precision,
        "threshold": threshold,
        "edgeitems": edgeitems,
        "linewidth": linewidth,
    }
    changes = {name: value for name, value in given.items() if value is not None}
    _options = replace(start, sci_mode=sci_mode, **changes)


def format_tensor(values: NDArray[Any], suffixes: list[str], prefix: str = "tensor(") -> str:
    """Returns `prefix`, the values, each of `suffixes` after a comma, and a closing bracket."""
    options, indent = _options, len(prefix)
    if values.size == 0:
        body = "[]"
        if values.ndim != 1:
            suffixes = [f"size={values.shape}", *suffixes]
    else:
        body = _Grid(values, options).text(indent)
    return _close(prefix + body, suffixes, indent, options.linewidth)


def _close(text: str, suffixes: list[str], indent: int, linewidth: int) -> str:
    # PyTorch wraps two columns early on the line that holds the last values.
    column = len(text.rpartition("\n")[2]) + 2
    for suffix in suffixes:
        column += len(", ") + len(suffix)
        if column <= linewidth:
            text += f", {suffix}"
        else:
            text += f",\n{' ' * indent}{suffix}"
            column = indent + len(suffix)
    return text + ")"


class _Column:
    """The notation and the width that all the real numbers of one tensor share."""

    def __init__(self, values: NDArray[Any], options: _Options) -> None:
        self._spec = ""
        if values.dtype.kind == "f":
            # Zeros, infinities and NaN have no say in either choice.
            values = values[np.isfinite(values) & (values != 0)].astype(np.float64)
            self._spec = _float_spec(values, options)
        self.width = max((len(format(v, self._spec)) for v in values.ravel().tolist()), default=1)

    def cell(self, value: float) -> str:
        return format(value, self._spec).rjust(self.width)


def _float_spec(values: NDArray[np.float64], options: _Options) -> str:
    """The format specification for finite, non-zero `values`."""
    whole = bool(np.all(values == np.trunc(values)))
    scientific = options.sci_mode
    if scientific is None and values.size:
        sizes = np.abs(values)
        smallest, largest = float(sizes.min()), float(sizes.max())
        scientific = smallest < 1e-4 or largest > 1e8 or largest / smallest > 1000
    if scientific and values.size:
        return f".{options.precision}e"
    return "#.0f" if whole else f".{options.precision}f"


class _Grid:
    """The elements that get printed, and where runs of others were left out."""

    def __init__(self, values: NDArray[Any], options: _Options) -> None:
        self._options = options
        edge = options.edgeitems
        summarise = values.size > options.threshold
        self._has_gap = [summarise and size > 2 * edge for size in values.shape]
        if any(self._has_gap):
            # One gather over all axes reads only what is shown, however large the array is.
            kept = [
                np.r_[:edge, size - edge : size] if gap else np.arange(size)
                for size, gap in zip(values.shape, self._has_gap, strict=True)
            ]
            values = values[np.ix_(*kept)]
        self._shown = values
        self._real = _Column(values.real, options)
        self._imag = _Column(values.imag, options) if values.dtype.kind == "c" else None

    def text(self, indent: int) -> str:
        if self._shown.ndim == 0:
            return self._cell(self._shown.item())
        return self._block(self._shown.tolist(), 0, indent)

    def _cell(self, value: Any) -> str:
        if self._imag is None:
            return self._real.cell(value)
        imag = self._imag.cell(value.imag).lstrip()
        return f"{self._real.cell(value.real)}{'' if imag[0] == '-' else '+'}{imag}j"

    def _block(self, items: list[Any], axis: int, indent: int) -> str:
        inner_axes = self._shown.ndim - axis - 1
        edge = self._options.edgeitems
        if inner_axes:
            parts = [self._block(item, axis + 1, indent + 1) for item in items]
        else:
            parts = [self._cell(item) for item in items]
        if self._has_gap[axis]:
            parts.insert(edge, " ..." if edge and not inner_axes else "...")
        if not inner_axes:
            parts = [", ".join(line) for line in self._wrap(parts, indent)]
        separator = "," + "\n" * max(inner_axes, 1) + " " * (indent + 1)
        return f"[{separator.join(parts)}]"

    def _wrap(self, cells: Sequence[str], indent: int) -> Iterator[Sequence[str]]:
        pitch = self._real.width + len(", ")
        if self._imag is not None:
            pitch += self._imag.width + len("j")
        per_line = max((self._options.linewidth - indent) // pitch, 1)
        for start in range(0, len(cells), per_line):
            yield cells[start : start + per_line]
