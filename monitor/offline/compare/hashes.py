"""64 bits for every value, equal where the values are, whatever types two files gave them."""

from hashlib import blake2b

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.arrays import Floats, Keys
from monitor.features.keys import mix
from monitor.tables.columns import kind_of, numbers_of, plain

_NULL = np.float64("nan").view(np.uint64)  # so that NaN is null, and null is null in any type
_EXACT_DIGITS = 15  # in a float


def row_hashes(batch: pa.RecordBatch) -> Keys:
    """The order of the columns has no part in them."""
    hashes = np.zeros(batch.num_rows, np.uint64)
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        hashes += mix(_bits(column) + _digests([name.encode()]))
    return hashes


def number_bits(numbers: Floats) -> Keys:
    bits: Keys = (numbers + 0.0).view(np.uint64)  # the sum makes one zero of two
    bits[np.isnan(numbers)] = _NULL
    return bits


def _bits(column: pa.Array) -> Keys:
    column = plain(column)
    type_, kind = column.type, kind_of(column.type)
    if kind in ("number", "boolean"):
        bits = _of_numbers(column.cast(pa.int8()) if kind == "boolean" else column)
    elif kind == "time":
        bits = _of_times(column)
    elif kind == "text" or pa.types.is_binary(type_) or pa.types.is_large_binary(type_):
        bits = _of_bytes(column)
    elif pa.types.is_struct(type_):
        bits = row_hashes(pa.RecordBatch.from_arrays(column.flatten(), type_.names))
    elif pa.types.is_map(type_) or hasattr(type_, "value_type"):
        bits = _of_lists(column)
    else:
        bits = _of_bytes(pa.array([repr(value) for value in column.to_pylist()], pa.string()))
    if column.null_count:
        bits = np.where(column.is_null().to_numpy(zero_copy_only=False), _NULL, bits)
    return bits


def _of_numbers(column: pa.Array) -> Keys:
    """Digits that a float cannot hold count too."""
    numbers = numbers_of(column)
    bits = number_bits(numbers)
    if pa.types.is_integer(column.type):
        long = np.abs(numbers) >= 2.0**53
    elif pa.types.is_decimal(column.type) and column.type.precision > _EXACT_DIGITS:
        digits = pc.utf8_trim(pc.replace_substring(column.cast(pa.string()), ".", ""), "-0")
        long = pc.greater(pc.binary_length(digits), _EXACT_DIGITS).fill_null(False)
        long = long.to_numpy(zero_copy_only=False) | (np.abs(numbers) >= 2.0**53)
    else:
        return bits
    if long.any():
        text = pc.replace_substring(column.filter(long).cast(pa.string()), ".", "")
        bits[long] += _of_bytes(pc.utf8_trim(text, "-0"))
    return bits


def _of_times(column: pa.Array) -> Keys:
    """A time without a zone is taken as UTC."""
    zone = getattr(column.type, "tz", None)
    microseconds = column.cast(pa.timestamp("us", zone), safe=False).cast(pa.int64())
    bits = mix(microseconds.fill_null(0).to_numpy().view(np.uint64))
    if getattr(column.type, "unit", None) == "ns":
        bits += (column.cast(pa.int64()).fill_null(0).to_numpy() % 1000).view(np.uint64)
    return bits


def _of_bytes(column: pa.Array) -> Keys:
    encoded = column.dictionary_encode(null_encoding="encode")
    values = encoded.dictionary.cast(pa.large_binary()).fill_null(b"")
    return _digests(values.to_pylist()).take(np.asarray(encoded.indices))


def _of_lists(column: pa.Array) -> Keys:
    if pa.types.is_map(column.type):
        column = column.cast(pa.list_(pa.struct([column.type.key_field, column.type.item_field])))
    lengths = pc.list_value_length(column).fill_null(0).to_numpy()
    ends = np.cumsum(lengths, dtype=np.int64)
    items = _bits(column.flatten())
    places = (np.arange(1, len(items) + 1) - np.repeat(ends - lengths, lengths)).view(np.uint64)
    sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(mix(items + mix(places)))])
    return np.asarray(sums[ends] - sums[ends - lengths])


def _digests(values: list[bytes]) -> Keys:
    return np.frombuffer(b"".join(blake2b(v, digest_size=8).digest() for v in values), np.uint64)
