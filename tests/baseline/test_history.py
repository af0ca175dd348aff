import numpy as np
import pyarrow as pa
import pytest

from monitor import Baseline
from monitor.baseline import history as slots
from monitor.durations import DAY_MS, HOUR_MS, MINUTE_MS
from tests.support.baselines import fit
from tests.support.flights import flights

START_MS = 19_700 * DAY_MS


def fit_times(times_ms, missing=None, **options):
    x = np.random.default_rng(0).normal(size=len(times_ms))
    return fit({"x": x, "at": pa.array(times_ms, pa.timestamp("ms"), mask=missing)}, **options)


def spread(span_ms, rows=20_000):
    return START_MS + np.random.default_rng(1).integers(0, span_ms, rows)


def test_slots_hold_their_own_rows_and_add_up_to_the_whole():
    table = flights("2013-03-01", "2013-03-15")
    baseline = Baseline.fit(table)
    history = baseline.history
    hours, rows = np.unique(
        table["timestamp"].cast(pa.int64()).to_numpy() // HOUR_MS, return_counts=True
    )
    assert np.array_equal(history.starts_ms, hours * HOUR_MS)
    assert np.array_equal(history.counts.sum(axis=(1, 2)), rows * len(baseline.schema.features))
    assert np.array_equal(history.counts.sum(axis=0), baseline.counts)


@pytest.mark.parametrize(
    ("span_ms", "grain_ms", "slot_ms"),
    [
        (3 * HOUR_MS, 1, MINUTE_MS),
        (DAY_MS, 1, 5 * MINUTE_MS),
        (700 * DAY_MS, 1, HOUR_MS),
        (DAY_MS, HOUR_MS, HOUR_MS),
        (90 * DAY_MS, DAY_MS, DAY_MS),
    ],
)
def test_the_slot_suits_the_period_and_is_no_finer_than_the_times(span_ms, grain_ms, slot_ms):
    assert fit_times(spread(span_ms) // grain_ms * grain_ms).history.slot_ms == slot_ms


@pytest.mark.parametrize("stray_ms", [0, 253_402_214_400_000, -(10**13), None])
@pytest.mark.parametrize("strays", [1, 12_000])
def test_stray_dates_are_counted_but_stay_out_of_the_period(stray_ms, strays):
    times_ms = spread(30 * DAY_MS)
    times_ms[:strays] = stray_ms or 0
    baseline = fit_times(times_ms, np.arange(20_000) < (strays if stray_ms is None else 0))
    history, reference_ms = baseline.history, baseline.reference.times_ms
    assert (history.starts_ms[0], history.end_ms) == (START_MS, START_MS + 30 * DAY_MS)
    assert (history.counts.sum(), baseline.counts.sum()) == (20_000 - strays, 20_000)
    assert START_MS <= reference_ms.min() < reference_ms.max() < history.end_ms
    assert "not by time" in baseline.notes[0]


@pytest.mark.parametrize(("most_counts", "slot_ms"), [(100_000, HOUR_MS), (30_000, 3 * HOUR_MS)])
def test_a_long_history_drops_old_weeks_before_it_widens_slots(monkeypatch, most_counts, slot_ms):
    monkeypatch.setattr(slots, "MOST_COUNTS", most_counts)
    baseline = fit_times(spread(365 * DAY_MS))
    assert baseline.history.counts.size <= most_counts
    assert baseline.history.slot_ms == slot_ms
    assert baseline.history.end_ms > START_MS + 364 * DAY_MS
    assert baseline.counts.sum() == 20_000
    assert "Rows before 2024" in baseline.notes[0]


def test_times_without_a_zone_are_in_the_one_given():
    history = fit_times(spread(DAY_MS), timezone="Asia/Tokyo").history
    assert (history.starts_ms[0], history.timezone) == (START_MS - 9 * HOUR_MS, "Asia/Tokyo")


@pytest.mark.parametrize("timezone", ["UTC", "Europe/Paris", "America/Los_Angeles"])
def test_a_bare_date_keeps_its_day_in_any_zone(timezone):
    baseline = fit_times(spread(200 * DAY_MS) // DAY_MS * DAY_MS, timezone=timezone)
    assert baseline.history.starts_ms.tolist() == [START_MS + day * DAY_MS for day in range(200)]
    assert baseline.history.counts.sum() == 20_000
