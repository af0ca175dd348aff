"""The baseline file: a signature, a format version, the body's SHA-256, and a MessagePack body."""

import hashlib
import os
import secrets
import struct
import zlib
from contextlib import suppress
from pathlib import Path

import msgspec

from monitor.baseline.model import Baseline, History, Reference
from monitor.baseline.packed import Packed, pack
from monitor.errors import InputError
from monitor.features.schema import Schema

SIGNATURE = b"\x89SKEWD\r\n"  # a copy made in text mode changes it
VERSION = 1
MOST_BYTES = 256 << 20
_HEADER = struct.Struct("<8sH32s")


class _History(msgspec.Struct):
    column: str
    timezone: str
    slot_ms: int
    starts_ms: Packed
    counts: Packed


class _Body(msgspec.Struct):
    schema: Schema
    rows: int
    counts: Packed
    reference_codes: Packed
    reference_times_ms: Packed | None
    history: _History | None
    left_out: dict[str, str]
    notes: tuple[str, ...]


def encode(baseline: Baseline) -> bytes:
    past, times_ms = baseline.history, baseline.reference.times_ms
    history = None
    if past:
        history = _History(
            past.column, past.timezone, past.slot_ms, pack(past.starts_ms), past.packed
        )
    body = msgspec.msgpack.encode(
        _Body(
            baseline.schema,
            baseline.rows,
            pack(baseline.counts),
            pack(baseline.reference.codes),
            None if times_ms is None else pack(times_ms),
            history,
            baseline.left_out,
            baseline.notes,
        )
    )
    return _HEADER.pack(SIGNATURE, VERSION, hashlib.sha256(body).digest()) + body


def checksum_of(content: bytes) -> str:
    digest: bytes = _HEADER.unpack_from(content)[2]
    return digest.hex()[:8]


def is_baseline(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(SIGNATURE)) == SIGNATURE
    return False


def save(baseline: Baseline, path: Path) -> None:
    content = encode(baseline)
    if len(content) > MOST_BYTES:
        raise InputError(f"the baseline is over {MOST_BYTES >> 20} MB: exclude some columns")
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"cannot write {path}, which is no file: name one like model.skewd")
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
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
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}. Save it elsewhere") from None


def load(path: Path) -> Baseline:
    make = "`skewd baseline TRAIN -o FILE`"
    try:
        with path.open("rb") as file:
            content = file.read(_HEADER.size)
            if not content or not SIGNATURE.startswith(content[: len(SIGNATURE)]):
                raise InputError(f"{path} is not a skewd baseline: make one with {make}")
            if os.fstat(file.fileno()).st_size > MOST_BYTES:
                raise InputError(f"{path} is too large: a baseline is under {MOST_BYTES >> 20} MB")
            content += file.read()
    except OSError as error:
        raise InputError(
            f"cannot read the baseline {path}: {error.strerror}. Name a file made by {make}"
        ) from None

    damaged = InputError(f"{path} is damaged or cut short: copy it again, or remake it with {make}")
    if len(content) < _HEADER.size:
        raise damaged
    _, version, digest = _HEADER.unpack_from(content)
    if version > VERSION:
        raise InputError(
            f"{path} has format version {version}, newer than this skewd's {VERSION}: "
            f"upgrade skewd, or remake it with {make}"
        )
    body = content[_HEADER.size :]
    if version < 1 or hashlib.sha256(body).digest() != digest:
        raise damaged
    try:
        baseline = _baseline_of(msgspec.msgpack.decode(body, type=_Body))
    except (ValueError, zlib.error):
        raise damaged from None
    vars(baseline)["checksum"] = checksum_of(content)  # whatever a later release would write
    return baseline


def _baseline_of(body: _Body) -> Baseline:
    schema, past, times_ms = body.schema, body.history, body.reference_times_ms
    if (
        body.counts.shape != schema.counts_shape
        or body.reference_codes.shape[1:] != (len(schema.features),)
        or (past and past.counts.shape != (*past.starts_ms.shape, *schema.counts_shape))
    ):
        raise ValueError("the arrays do not fit the features")
    history = None
    if past:
        history = History(
            past.column, past.timezone, past.slot_ms, past.starts_ms.unpack(), past.counts
        )
    return Baseline(
        schema,
        body.rows,
        body.counts.unpack(),
        Reference(body.reference_codes.unpack(), times_ms.unpack() if times_ms else None),
        history,
        body.left_out,
        body.notes,
    )
