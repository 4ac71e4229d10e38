"""CUDA, as the registry sees it."""

from __future__ import annotations

from array import array
from typing import Any

from pyops._core import _device
from pyops._runtime import _library
from pyops._runtime._backends import Backend, Program
from pyops.cuda import _array_interface, _compiler, _driver, _kernel, _streams
from pyops.cuda._devices import current
from pyops.cuda._sources import Layout, SourceLayout, StageLayout, StageProgram, text


def _load_stage(index: int, entry: str, stages: list[Any], layout: StageLayout) -> int:
    code, *fields = StageProgram(*stages[layout.stage])
    entry = f"{entry}_stage{layout.stage}"
    function = _compiler.load(index, entry, text.generated_kernel(entry, layout, code))
    return _kernel.kept_address(array("Q", [function, *fields]))


class _Cuda(Backend):
    dlpack_type, dlpack_stream = 2, _streams.LEGACY

    def device_count(self) -> int:
        return _driver.device_count()

    def current_index(self) -> int:
        return current.index

    def open(self, index: int) -> int:
        _compiler.target_for(_driver.capability(index))  # so that it fails now, if it must
        if not (address := _library.lib.pyops_cuda_open(int(_driver.context(index)))):
            raise RuntimeError(f"cannot use cuda:{index}: {_library.error_message()}")
        return int(address)

    def load_kernel(self, index: int, program: Program | None, request: bytes) -> int:
        if SourceLayout.is_asked_by(request):
            return _kernel.load(index, SourceLayout.from_request(request))
        entry, code = (f"op_{program.symbol}", program.cuda) if program else ("op_copy", text.COPY)
        if isinstance(code, list):
            return _load_stage(index, entry, code, StageLayout.from_request(request))
        kernel = text.generated_kernel(entry, Layout.from_request(request), code)
        return _compiler.load(index, entry, kernel)

    def before_export(self, index: int, stream: Any) -> None:
        if stream is not None and (type(stream) is not int or stream == 0 or stream < -1):
            raise ValueError(f"a CUDA stream is None, -1, or an integer from 1 up, not {stream!r}")
        _streams.hand_over(_device.device("cuda", index), stream or _streams.LEGACY)

    def _array_interface(self, tensor: Any) -> dict[str, Any]:
        return _array_interface.describe(tensor)

    def add_source(self, operator: str, source: str, names: tuple[str, ...]) -> int:
        return _kernel.number_of(_kernel.Kernel(source, operator), names)


BACKEND = _Cuda()
