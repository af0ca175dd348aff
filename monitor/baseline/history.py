"""The training period, cut into slots of time."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats, Ints, pack
from monitor.baseline.model import History
from monitor.baseline.options import FitOptions
from monitor.baseline.sample import TrainingSample
from monitor.baseline.selection import Selection
from monitor.durations import DAY_MS, HOUR_MS, MINUTE_MS
from monitor.errors import InputError
from monitor.features.sketch import LOGS
from monitor.tables.times import NO_TIME, times_ms

MOST_COUNTS = 5_000_000
MOST_FINE_COUNTS = 1_000_000  # in slots under an hour
FINE_SLOT_ROWS = 50
ENOUGH_MS = 84 * DAY_MS  # sooner drop what is older than this than widen the slots
STRAY_GAP_MS = 400 * DAY_MS
_FINE_MS = [minutes * MINUTE_MS for minutes in (1, 5, 15, 30)]
_COARSE_MS = [hours * HOUR_MS for hours in (1, 2, 3, 6, 12, 24)]
_YEARS_MS = (-2 * 10**12, 10**13)  # 1906 to 2286


@dataclass(frozen=True, eq=False)
class Slots:
    slot_ms: int
    starts_ms: Ints
    shift_ms: int  # added to every time: a bare date counts as its noon, whatever the zone

    def __len__(self) -> int:
        return len(self.starts_ms)

    def index(self, times_ms: Ints) -> Ints:
        """Each time's slot, or one past the last for a time in none."""
        times_ms = times_ms + self.shift_ms
        index: Ints = self.starts_ms.searchsorted(times_ms, "right") - 1
        inside = (index >= 0) & (times_ms < self.starts_ms[index] + self.slot_ms)
        index[~inside] = len(self)
        return index


def _period_of(all_ms: Ints) -> Ints:
    """The times that belong together, without strays such as 1970 or 9999. Sorted."""
    earliest, latest = _YEARS_MS
    times = np.sort(all_ms[(all_ms != NO_TIME) & (earliest < all_ms) & (all_ms < latest)])
    stretches = np.split(times, np.flatnonzero(np.diff(times) > STRAY_GAP_MS) + 1)
    return np.asarray(max(reversed(stretches), key=lambda stretch: len(np.unique(stretch))))


def plan_slots(period_ms: Ints, rows: int, cells: int) -> Slots:
    """`period_ms` are the times of a sample of the `rows`, and a slot holds `cells` counts."""
    times = np.unique(period_ms)
    # Times cut down to the hour or the day must not pass for bursts with silence between them.
    # A day that the clocks change in is an hour short.
    shortest_ms = np.diff(times).min(initial=DAY_MS) * 24 / 23
    grain_ms = max((ms for ms in _FINE_MS + _COARSE_MS if ms <= shortest_ms), default=0)
    shift_ms = DAY_MS // 2 if grain_ms == DAY_MS else 0

    for slot_ms in _FINE_MS + _COARSE_MS:
        starts = np.unique((times + shift_ms) // slot_ms) * slot_ms
        newest = starts[-max(2, MOST_COUNTS // cells) :]
        if slot_ms < HOUR_MS:
            fits = len(starts) <= min(MOST_FINE_COUNTS / cells, rows / FINE_SLOT_ROWS)
        else:
            fits = len(newest) == len(starts) or newest[-1] - newest[0] >= ENOUGH_MS
        if fits and slot_ms >= grain_ms:
            break
    return Slots(slot_ms, newest, shift_ms)


def sample_times(
    sampled: TrainingSample, chosen: Selection, options: FitOptions
) -> tuple[Ints | None, Ints]:
    """Each sampled row's time if the column is of any use, and the times that are no strays."""
    name = chosen.time_column
    if not name:
        return None, np.empty(0, np.int64)
    sample_ms = times_ms(sampled.sample[name], options.timezone)
    period_ms = _period_of(sample_ms)
    if not len(period_ms) or period_ms[0] == period_ms[-1]:
        problem = f"{name!r} holds {'only one time' if len(period_ms) else 'no readable times'}"
        if options.time_column:
            raise InputError(f"{problem}: give --time-column the time of each event, or `none`")
        chosen.left_out[name] = "a timestamp"
        chosen.notes.append(f"{problem}, so it is not the time column.")
        return None, period_ms
    if strays := len(sample_ms) - len(period_ms):
        chosen.notes.append(
            f"{100 * strays / len(sample_ms):.3g}% of {name!r} is missing or years from the rest: "
            "those rows are counted, but not by time."
        )
    return sample_ms, period_ms


def history_of(
    column: str, slots: Slots, counts: Floats, sketches: Floats, options: FitOptions
) -> History:
    narrow = np.float32 if options.weight_column else np.min_scalar_type(int(counts.max()))
    packed = pack(counts.astype(narrow))
    buckets, logs = np.split(sketches, [LOGS], axis=-1)
    both = (pack(buckets.astype(narrow)), pack(logs.astype(np.float32))) if logs.size else None
    return History(column, options.timezone, slots.slot_ms, slots.starts_ms, packed, both)
