"""Names for the array types that cross between stages, and an array as a file holds it."""

import math
import zlib
from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Codes = NDArray[np.uint8]
Keys = NDArray[np.uint64]

_MOST_BYTES = 1 << 29


class Packed(msgspec.Struct, frozen=True):
    dtype: Literal["|u1", "|i1", "<u2", "<u4", "<i8", "<f2", "<f4", "<f8"]
    shape: tuple[int, ...]
    deflated: bytes

    def __post_init__(self) -> None:
        if not 0 < self._size <= _MOST_BYTES:
            raise ValueError(f"an array of {self._size:,} bytes")

    @property
    def _size(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize

    def unpack(self) -> NDArray[Any]:
        """Read-only."""
        raw = zlib.decompressobj().decompress(self.deflated, self._size)
        return np.frombuffer(raw, self.dtype).reshape(self.shape)


def pack(array: NDArray[Any]) -> Packed:
    dtype: Any = array.dtype.newbyteorder("<").str
    deflater = zlib.compressobj(strategy=zlib.Z_RLE)  # as small on counts, and much quicker
    deflated = deflater.compress(array.astype(dtype).tobytes()) + deflater.flush()
    return Packed(dtype, array.shape, deflated)


def array_parts(array: NDArray[Any]) -> tuple[str, tuple[int, ...], bytes]:
    return array.dtype.str, array.shape, array.tobytes()


def array_of(_: type, parts: Any) -> NDArray[Any]:
    dtype, shape, data = parts
    return np.frombuffer(data, dtype).reshape(shape)
