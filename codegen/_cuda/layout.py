"""What a CUDA kernel is compiled for, beside its program: the requests of launch.h."""

from __future__ import annotations

import io
import struct
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from .._dtypes import ALL, DType


class Access(IntEnum):
    UNREAD = 0
    NUMBER = 1
    ALONG = 2
    REPEATED = 3
    SUMMED = 4


def _table(name: str, values: list[str]) -> str:
    return (
        f"    static constexpr int {name}(int tensor) {{\n"
        f"        constexpr int all[] = {{{', '.join(values)}}};\n"
        "        return all[tensor];\n    }\n"
    )


@dataclass(frozen=True)
class Layout:
    tensors: tuple[tuple[DType, Access], ...]
    is_wide: bool = False
    width: int = 1
    rank: int = 1
    outer_rank: int = 1
    group: int = 1
    chunks: int = 0

    @staticmethod
    def from_request(request: bytes) -> Layout:
        _, is_wide, width, rank, outer_rank, group_bits, chunks, *rest = request
        tensors = zip(map(ALL.__getitem__, rest[::2]), map(Access, rest[1::2]), strict=True)
        return Layout((*tensors,), bool(is_wide), width, rank, outer_rank, 1 << group_bits, chunks)

    def text(self) -> str:
        bits = 64 if self.is_wide else 32
        sums = any(access is Access.SUMMED for _, access in self.tensors)
        return (
            "struct layout {\n"
            f"    using index_t = uint{bits}_t;\n"
            f"    using offset_t = int{bits}_t;\n"
            f"    static constexpr int count = {len(self.tensors)}, width = {self.width};\n"
            f"    static constexpr int rank = {self.rank}, outer_rank = {self.outer_rank};\n"
            f"    static constexpr int group = {self.group}, chunks = {self.chunks};\n"
            f"    static constexpr bool sums = {str(sums).lower()};\n"
            + _table("dtype", [f"PYOPS_{dtype.name.upper()}" for dtype, _ in self.tensors])
            + _table("access", [f"PYOPS_CUDA_{access.name}" for _, access in self.tensors])
            + "};\n"
        )


class StageProgram(NamedTuple):
    """One stage of a pipeline: its CUDA, and then the fields of pyops_cuda_stage."""

    text: str
    parallel: int
    divisible: int
    reads_ranges: bool


@dataclass(frozen=True)
class StageLayout:
    stage: int
    dtypes: tuple[DType, ...]  # that its arrays are stored in
    scalar_count: int
    extent_count: int

    @staticmethod
    def from_request(request: bytes) -> StageLayout:
        head = struct.Struct("BBHH")
        _, scalar_count, stage, extent_count = head.unpack_from(request)
        dtypes = tuple(ALL[code] for code in request[head.size :])
        return StageLayout(stage, dtypes, scalar_count, extent_count)

    def text(self) -> str:
        dtypes = [f"PYOPS_{dtype.name.upper()}" for dtype in self.dtypes]
        counts = f"scalars = {self.scalar_count}, extents = {self.extent_count}"
        table = _table("dtype", dtypes) if dtypes else ""
        return f"struct layout {{\n    static constexpr int {counts};\n{table}}};\n"


class _Passed(IntEnum):
    NONE = 0
    VIEW = 1
    SCALAR = 2
    INTEGERS = 3
    TEXT = 4


_NATIVE = 2  # as in abi.h
_RECORD = struct.Struct("HHI")
_SCALAR_TYPES = {"bool": "bool", "float64": "double", "complex128": "pyops_c128"}


@dataclass(frozen=True)
class SourceLayout:
    """What a hand-written kernel is launched with."""

    source: int
    dtype: DType
    types: tuple[str | bytes, ...]  # each argument's in C++, or a string's value

    @staticmethod
    def is_asked_by(request: bytes) -> bool:
        return request[0] == _NATIVE

    @staticmethod
    def from_request(request: bytes) -> SourceLayout:
        stream = io.BytesIO(request)
        _, common, source = _RECORD.unpack(stream.read(_RECORD.size))
        types: list[str | bytes] = []
        while record := stream.read(_RECORD.size):
            kind, code, length = _RECORD.unpack(record)
            name = ALL[code].name
            match kind:
                case _Passed.NONE:
                    types.append("pyops_none")
                case _Passed.VIEW:
                    types.append(f"pyops_view<PYOPS_{name.upper()}, {length}>")
                case _Passed.SCALAR:
                    types.append(_SCALAR_TYPES.get(name, f"{name}_t"))
                case _Passed.INTEGERS:
                    types.append(f"pyops_ints<{length}>")
                case _Passed.TEXT:
                    types.append(stream.read(length))
        return SourceLayout(source, ALL[common], tuple(types))
