"""Log entries as bytes: MessagePack in a checksummed Zstandard frame."""

from typing import Any, TypeVar

import msgspec
import numpy as np
import zstandard

FORMAT_VERSION = 1

Content = TypeVar("Content")


class Damaged(Exception):
    """Bytes that no release of skewd wrote."""


def encode(content: object) -> bytes:
    packed = msgspec.msgpack.encode(content, enc_hook=_array_parts)
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(packed)


def decode(data: bytes, kind: type[Content]) -> Content:
    try:
        return msgspec.msgpack.decode(zstandard.decompress(data), type=kind, dec_hook=_array)
    except (zstandard.ZstdError, msgspec.DecodeError, MemoryError, TypeError) as error:
        raise Damaged(str(error)) from error


def _array_parts(array: np.ndarray) -> tuple[str, tuple[int, ...], bytes]:
    return array.dtype.str, array.shape, array.tobytes()


def _array(_: type, parts: Any) -> np.ndarray:
    dtype, shape, data = parts
    return np.frombuffer(data, dtype).reshape(shape)
