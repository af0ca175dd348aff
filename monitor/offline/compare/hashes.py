"""64 bits for every value, equal where the values are, whatever types two files gave them."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_intdigest

from monitor.arrays import Bools, Floats, Ints, Keys
from monitor.features.keys import mix
from monitor.offline.compare.sides import Change
from monitor.tables.columns import PER_SECOND, kind_of, numbers_of, plain

_NULL = np.float64("nan").view(np.uint64)  # so that NaN is null, and null is null in any type
_EXACT_DIGITS = 15  # in a float
EPSILONS = {pa.float16(): 2.0**-10, pa.float32(): 2.0**-23, pa.float64(): 2.0**-52}


def row_hashes(batch: pa.RecordBatch) -> Keys:
    """The order of the columns has no part in them."""
    hashes = np.zeros(batch.num_rows, np.uint64)
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        hashes += mix(value_bits(column) + _digests([name.encode()]))
    return hashes


def narrowing(a: pa.Schema, b: pa.Schema, names: Iterable[str]) -> dict[str, Change]:
    """For the columns that hold floats of another width on each side, a cast to the narrower."""

    def to(type_: pa.DataType) -> Change:
        return lambda column: _narrowed(plain(column), type_)

    pairs = {name: {item_type(a.field(name).type), item_type(b.field(name).type)} for name in names}
    floats = {
        n: [t for t in EPSILONS if t in types] for n, types in pairs.items() if len(types) > 1
    }
    return {name: to(types[0]) for name, types in floats.items() if types}


def _narrowed(column: pa.Array, type_: pa.DataType) -> pa.Array:
    if is_list(column.type):
        starts = pa.array(np.append(0, np.cumsum(lengths_of(column))))
        items = _narrowed(column.flatten(), type_)
        return pa.LargeListArray.from_arrays(starts, items, mask=column.is_null())
    if not (pa.types.is_floating(column.type) or pa.types.is_decimal(column.type)):
        return column
    with np.errstate(over="ignore"):
        return pa.array(numbers_of(column).astype(f"f{type_.byte_width}"))


def number_bits(numbers: Floats) -> Keys:
    bits: Keys = (numbers + 0.0).view(np.uint64)  # the sum makes one zero of two
    bits[np.isnan(numbers)] = _NULL
    return bits


def value_bits(column: pa.Array) -> Keys:
    """64 bits for every value, equal where the values are."""
    column = plain(column)
    type_, kind = column.type, kind_of(column.type)
    if is_timed(type_):
        bits = _of_times(column)
    elif kind in ("number", "boolean"):
        bits = _of_numbers(column.cast(pa.int8()) if kind == "boolean" else column)
    elif kind == "text" or pa.types.is_binary(type_) or pa.types.is_large_binary(type_):
        bits = _of_bytes(column)
    elif pa.types.is_struct(type_):
        bits = row_hashes(pa.RecordBatch.from_arrays(column.flatten(), type_.names))
    elif pa.types.is_map(type_):
        bits = _of_lists(column.cast(pa.list_(pa.struct([type_.key_field, type_.item_field]))))
    elif is_list(type_):
        bits = _of_lists(column)
    else:
        bits = _of_bytes(pa.array([repr(value) for value in column.to_pylist()], pa.string()))
    return np.where(nulls_in(column), _NULL, bits) if column.null_count else bits


def nulls_in(column: pa.Array) -> Bools:
    return np.asarray(column.is_null(nan_is_null=True))


def _of_numbers(column: pa.Array) -> Keys:
    """Digits that a float cannot hold count too."""
    numbers = numbers_of(column)
    bits = number_bits(numbers)
    if pa.types.is_integer(column.type):
        long = np.abs(numbers) >= 2.0**53
    elif pa.types.is_decimal(column.type) and column.type.precision > _EXACT_DIGITS:
        digits = pc.utf8_trim(pc.replace_substring(column.cast(pa.string()), ".", ""), "-0")
        long = np.asarray(pc.greater(pc.binary_length(digits), _EXACT_DIGITS).fill_null(False))
        long = long | (np.abs(numbers) >= 2.0**53)
    else:
        return bits
    if long.any():
        text = pc.replace_substring(column.filter(long).cast(pa.string()), ".", "")
        bits[long] += _of_bytes(pc.utf8_trim(text, "-0"))
    return bits


def _of_times(column: pa.Array) -> Keys:
    """A time without a zone is taken as UTC."""
    seconds, nanoseconds = split_seconds(column)
    return mix(seconds.view(np.uint64)) + nanoseconds.view(np.uint64)


def split_seconds(column: pa.Array) -> tuple[Ints, Ints]:
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("ms"))
    ticks = column.view(pa.int32() if column.type.bit_width == 32 else pa.int64()).fill_null(0)
    scale = PER_SECOND[column.type.unit]
    seconds, rest = np.divmod(np.asarray(ticks, np.int64), scale)
    return seconds, rest * (10**9 // scale)


def _of_bytes(column: pa.Array) -> Keys:
    column = column.cast(pa.large_binary()).fill_null(b"")
    if len(column[:1000].unique()) > 900:  # ids, which gain nothing from a dictionary
        return _digests(np.asarray(column))
    encoded = column.dictionary_encode()
    return _digests(np.asarray(encoded.dictionary)).take(np.asarray(encoded.indices))


def _of_lists(column: pa.Array) -> Keys:
    lengths = lengths_of(column)
    ends = np.cumsum(lengths)
    items = value_bits(column.flatten())
    places = (np.arange(1, len(items) + 1) - np.repeat(ends - lengths, lengths)).view(np.uint64)
    sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(mix(items + mix(places)))])
    return np.asarray(sums[ends] - sums[ends - lengths])


def _digests(values: Iterable[bytes]) -> Keys:
    return np.fromiter(map(xxh3_64_intdigest, values), np.uint64)


def is_timed(type_: pa.DataType) -> bool:
    return bool(pa.types.is_temporal(type_) and not pa.types.is_interval(type_))


def is_list(type_: pa.DataType) -> bool:
    types = pa.types
    return bool(
        types.is_list(type_) or types.is_large_list(type_) or types.is_fixed_size_list(type_)
    )


def lengths_of(lists: pa.Array) -> Ints:
    return np.asarray(pc.list_value_length(lists).fill_null(0), np.int64)


def item_type(type_: pa.DataType) -> pa.DataType:
    return item_type(type_.value_type) if is_list(type_) or pa.types.is_dictionary(type_) else type_
