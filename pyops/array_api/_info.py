"""What the namespace says about itself."""

from __future__ import annotations

from pyops._core import _device, _dtype, _settings
from pyops._runtime import _backends
from pyops.array_api._dtypes import Kind, isdtype


class Info:
    """The namespace's capabilities, devices and dtypes."""

    def capabilities(self) -> dict[str, bool | int]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 64}

    def default_device(self) -> _device.device:
        return _device.CPU

    def devices(self) -> list[_device.device]:
        """Those that hold elements, which `meta` does not."""
        return [_device.CPU] + [
            _device.device(name, index)
            for name in _backends.types()
            if name not in ("cpu", "meta")
            for index in range(_backends.get(name).device_count())
        ]

    def default_dtypes(self, *, device: _device.device | None = None) -> dict[str, _dtype.dtype]:
        return {
            "real floating": _settings.default_dtype_of_kind(_dtype.FLOATING),
            "complex floating": _settings.default_dtype_of_kind(_dtype.COMPLEX),
            "integral": _dtype.int64,
            "indexing": _dtype.int64,
        }

    def dtypes(
        self, *, device: _device.device | None = None, kind: Kind | None = None
    ) -> dict[str, _dtype.dtype]:
        """The standard's dtypes by name. It has no half types."""
        return {
            name: dtype
            for name, dtype in _dtype.BY_NAME.items()
            if not name.endswith("float16") and (kind is None or isdtype(dtype, kind))
        }
