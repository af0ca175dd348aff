"""A baseline's file, on a disk or at a URL: a signature, a format version, a SHA-256 and a body."""

import hashlib
import os
import re
import secrets
import struct
from contextlib import suppress
from pathlib import Path

from monitor.errors import InputError
from monitor.remote import Remote, is_url, shown

Place = str | os.PathLike[str]  # a path or a URL

SIGNATURE = b"\x89SKEWD\r\n"  # a copy made in text mode changes it
VERSION = 2  # format 1 lacks some keys, which then take their defaults
MOST_BYTES = 256 << 20
_HEADER = struct.Struct("<8sH32s")
_MAKE = "`skewd baseline TRAIN -o FILE`"


def with_header(body: bytes) -> bytes:
    return _HEADER.pack(SIGNATURE, VERSION, hashlib.sha256(body).digest()) + body


def body_of(content: bytes, place: Place) -> bytes:
    if not content or not SIGNATURE.startswith(content[: len(SIGNATURE)]):
        raise InputError(f"{shown(place)} is not a skewd baseline: make one with {_MAKE}")
    if len(content) < _HEADER.size:
        raise damaged(place)
    _, version, digest = _HEADER.unpack_from(content)
    if version > VERSION:
        raise InputError(
            f"{shown(place)} has format version {version}, newer than this skewd's {VERSION}: "
            f"upgrade skewd, or remake it with {_MAKE}"
        )
    body = content[_HEADER.size :]
    if version < 1 or hashlib.sha256(body).digest() != digest:
        raise damaged(place)
    return body


def damaged(place: Place) -> InputError:
    return InputError(
        f"{shown(place)} is damaged or cut short: copy it again, or remake it with {_MAKE}"
    )


def checksum_of(content: bytes) -> str:
    digest: bytes = _HEADER.unpack_from(content)[2]
    return digest.hex()[:8]


def is_baseline(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(SIGNATURE)) == SIGNATURE
    return False


def read(place: Place) -> bytes:
    """Of a local file that is no baseline, only the start."""
    if is_url(place):
        return Remote(place).read(MOST_BYTES)[0] or b""
    try:
        with Path(place).open("rb") as file:
            if (start := file.read(len(SIGNATURE))) != SIGNATURE:
                return start
            if os.fstat(file.fileno()).st_size > MOST_BYTES:
                raise InputError(f"{place} is too large: a baseline is under {MOST_BYTES >> 20} MB")
            return start + file.read()
    except OSError as error:
        raise InputError(
            f"cannot read the baseline {place}: {error.strerror}. Name a file made by {_MAKE}"
        ) from None


def write(place: Place, content: bytes) -> None:
    """A reader sees the old file or the new one, never a part."""
    if len(content) > MOST_BYTES:
        raise InputError(f"the baseline is over {MOST_BYTES >> 20} MB: exclude some columns")
    if is_url(place):
        Remote(place).write(content)
        return
    if re.match(r"\w\w+:/", os.fspath(place)):  # what a Path makes of a URL
        raise InputError(f"cannot write {place}: give a URL as text, like s3://bucket/model.skewd")
    target = Path(place).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"cannot write {place}, which is no file: name one like model.skewd")
    try:
        _replace(target, content)
    except OSError as error:
        raise InputError(f"cannot write {place}: {error.strerror}. Save it elsewhere") from None


def _replace(target: Path, content: bytes) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
