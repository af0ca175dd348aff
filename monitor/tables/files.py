"""Finding the files that a path stands for, and opening them whatever their compression."""

import bz2
import codecs
import errno
import glob
import gzip
import io
import lzma
import os
import re
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile, gettempdir
from typing import IO, Any, Literal
from urllib.parse import unquote

import pyarrow as pa

from monitor.errors import InputError
from monitor.remote import Remote, is_url

Format = Literal["Parquet", "JSON", "CSV"]

_FORMATS: dict[str, Format] = {
    **dict.fromkeys((".parquet", ".parq", ".pq"), "Parquet"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "JSON"),
    **dict.fromkeys((".csv", ".tsv"), "CSV"),
}
_OTHER_FORMATS = re.compile(
    r"\.(xlsx?|ods|pkl|pickle|feather|arrow|avro|orc|np[yz]|h5|sas7bdat|dta|skewd|tar|tgz|db)"
)


def _only_member(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        members = [n for n in archive.namelist() if not n.endswith("/") and not _hidden(Path(n))]
        if len(members) != 1:
            raise InputError(f"{path} holds {len(members)} files: unpack it and name one")
        return archive.open(members[0])


_UNPACKERS: dict[str, Any] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
    ".zst": lambda path: pa.input_stream(pa.OSFile(os.fsencode(path)), "zstd"),
    ".lz4": lambda path: pa.input_stream(pa.OSFile(os.fsencode(path)), "lz4"),
}
_STREAMED = {".gz": "gzip", ".zst": "zstd"}


def find_files(source: str) -> dict[Path, dict[str, str | None]]:
    """The files of a path, folder or glob, each with the `key=value` folders that it lies in."""
    path = (
        Remote(source).download(named_like_table) if is_url(source) else Path(source).expanduser()
    )
    if path.is_file():
        return {path: {}}
    if path.is_dir():
        root, found = path, tables_in(path)
    elif path.exists() or source == "-":
        raise InputError(f"{source} is a pipe, and a table is read more than once: save it first")
    else:
        root = next(folder for folder in path.parents if folder.is_dir())
        pattern = str(path.relative_to(root))
        matches = [root / match for match in glob.glob(pattern, root_dir=root, recursive=True)]  # noqa: PTH207
        found = sorted({f for m in matches for f in (tables_in(m) if m.is_dir() else [m])})
        found = [file for file in found if not _hidden(file.relative_to(root))]
    if not found:
        problem = "holds no Parquet, CSV or JSON Lines file" if path.is_dir() else "was not found"
        raise InputError(f"{source} {problem}: check the path")
    return {file: _partition_values(file.relative_to(root)) for file in found}


def tables_in(folder: Path) -> list[Path]:
    if (folder / "_delta_log").exists() or any(folder.glob("metadata/*.metadata.json")):
        raise InputError(
            f"{folder} is a Delta or Iceberg table, whose folder also holds deleted rows: "
            "export it to plain Parquet first"
        )
    files = (Path(top, name) for top, _, names in os.walk(folder) for name in names)
    return sorted(f for f in files if named_like_table(f) and not _hidden(f.relative_to(folder)))


def named_like_table(path: Path) -> bool:
    return _suffix(path) in _FORMATS


def _hidden(path: Path) -> bool:
    """Like Spark's `_SUCCESS` and `_temporary/`, but not a partition such as `_day=3/`."""
    return any(p.startswith((".", "_")) and "=" not in p and p != ".." for p in path.parts)


def _partition_values(path: Path) -> dict[str, str | None]:
    pairs = (map(unquote, part.split("=", 1)) for part in path.parent.parts if "=" in part)
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in _UNPACKERS


def _suffix(path: Path) -> str:
    return Path(path.stem if is_compressed(path) else path).suffix.lower()


def table_name(path: Path) -> str:
    """`orders` for `orders.csv.gz` and for `orders.parquet`."""
    name = Path(path.stem if is_compressed(path) else path.name)
    return name.stem if name.suffix.lower() in _FORMATS else name.name


def format_of(path: Path) -> Format:
    if _OTHER_FORMATS.fullmatch(_suffix(path)):
        raise InputError(f"{path} is not Parquet, CSV or JSON Lines: save it as one of those")
    with reading(path), path.open("rb") as file:
        if file.read(4) == b"PAR1":
            return "Parquet"
    if _suffix(path) in _FORMATS:
        return _FORMATS[_suffix(path)]
    with open_text(path, "latin-1") as text:
        return "JSON" if re.match(r'[\s\[]*\{\s*"', text.read(100)) else "CSV"


@contextmanager
def open_text(path: Path, encoding: str, newline: str | None = None) -> Iterator[IO[str]]:
    """With no byte-order mark, and by default with every kind of line end as a newline."""
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    with reading(path):
        unpack = _UNPACKERS.get(path.suffix.lower())
        try:
            raw = unpack(path) if unpack else path.open("rb")
            with io.TextIOWrapper(raw, codec, newline=newline) as text:
                yield text
        except UnicodeError:
            raise not_text(path, encoding) from None


class PlainText:
    """A file that Arrow and DuckDB can read: itself, or else a copy in UTF-8 while this lives."""

    def __init__(self, path: Path, encoding: str, change: Callable[[str], str] | None = None):
        self.path = self.readable = path
        packed = is_compressed(path) and path.suffix not in _STREAMED
        if change or packed or encoding != "utf-8" or not str(path.absolute()).isprintable():
            with (
                temporary_space(),
                NamedTemporaryFile("w", encoding="utf-8", newline="", delete=False) as copy,
                open_text(path, encoding, newline="") as text,
            ):
                self.readable = Path(copy.name)
                weakref.finalize(self, self.readable.unlink, missing_ok=True)
                with temporary_space():
                    copy.writelines(map(change or str, text))

    def open(self) -> pa.NativeFile:
        return pa.input_stream(self.readable.absolute(), _STREAMED.get(self.readable.suffix))


@contextmanager
def temporary_space() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise InputError(f"{gettempdir()} is full: set TMPDIR to a folder with more room") from None


def not_text(path: Path, encoding: str) -> InputError:
    return InputError(
        f"{path} is not {encoding} text: name its encoding, like --encoding cp1252 for Excel's "
        "CSV or --encoding utf-16 for its Unicode text"
    )


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Blame the file for what goes wrong while it is read."""
    try:
        yield
    except (PermissionError, FileNotFoundError) as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}") from None
    except (
        OSError,
        EOFError,
        lzma.LZMAError,
        zlib.error,
        zipfile.BadZipFile,
        pa.ArrowException,
    ) as error:
        raise InputError(
            f"{path} is damaged or cut short ({error}): copy or export it again"
        ) from None
