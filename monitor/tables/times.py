"""Columns of timestamps, dates, ISO text or epoch numbers to milliseconds since the epoch."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.arrays import Floats, Ints
from monitor.errors import InputError
from monitor.tables.columns import kind_of, numbers_of, plain

NO_TIME = np.iinfo(np.int64).min


def times_ms(column: pa.Array, timezone: str = "UTC") -> Ints:
    """A time without a zone is in `timezone`. A null or unreadable one is NO_TIME."""
    column = plain(column)
    if kind_of(column.type) == "time":
        return _of_stamps(column, timezone)
    if kind_of(column.type) == "text":
        return _of_stamps(column.cast(pa.timestamp("us", "UTC")), timezone)
    return _of_epochs(numbers_of(column))


def _of_stamps(stamps: pa.Array, timezone: str) -> Ints:
    zone = getattr(stamps.type, "tz", None)
    stamps = stamps.cast(pa.timestamp("ms", zone), safe=False)
    if zone is None and timezone != "UTC":
        try:
            stamps = pc.assume_timezone(
                stamps, timezone, ambiguous="earliest", nonexistent="latest"
            )
        except pa.ArrowInvalid:
            raise InputError(f"{timezone!r} is no time zone: name one like Europe/Paris") from None
    return np.asarray(stamps.cast(pa.int64()).fill_null(NO_TIME).to_numpy())


def _of_epochs(epochs: Floats) -> Ints:
    ms = epochs * np.select([epochs < 1e11, epochs < 1e14, epochs < 1e17], [1e3, 1, 1e-3], 1e-6)
    return np.where(np.isfinite(ms), ms, NO_TIME).astype(np.int64)
