import numpy as np
import pytest

from monitor import Baseline
from tests.support.verdicts import LIVE_START, days, flagged, reports


def with_regions(table, seed):
    """The island has 5% of the traffic, and values of its own."""
    names = ["north", "south", "east", "island"]
    region = np.random.default_rng(seed).choice(names, len(table), p=[0.5, 0.3, 0.15, 0.05])
    return table.assign(region=region, steady=table.steady - (region == "island"))


def flagged_segments(window):
    return {s.name: names for s in window.segments if (names := flagged([s])[0])}


@pytest.fixture(scope="module", params=["time", "none"])
def baseline(request):
    training = with_regions(days(42, per_hour=100), seed=0)
    include = "steady,kind,region" + ",daily,weekly,weather" * (request.param == "time")
    return Baseline.fit(training, time_column=request.param, segment_by="region", include=include)


@pytest.fixture(scope="module")
def live():
    return with_regions(days(7, LIVE_START, per_hour=400, seed=1), seed=1)


def test_each_segment_is_held_to_its_own_training_rows(baseline, live):
    windows = reports(baseline, live, "12h")
    assert not any(map(flagged_segments, windows))
    assert all(sum(s.events for s in window.segments) == window.events for window in windows)
    assert "region" not in {score.name for score in windows[0].segments[0].features}


def test_a_fault_in_a_small_segment_is_flagged_though_the_whole_is_not(baseline, live):
    broken = live.assign(steady=live.steady + 1.5 * (live.region == "island"))
    for window in reports(baseline, broken, "12h"):
        assert flagged([window]) == [set()]
        assert flagged_segments(window) == {"island": {"steady"}}


def test_a_segment_with_too_few_events_gets_no_scores(baseline, live):
    [window] = reports(baseline, live[:1000], "1000")
    assert {segment.name for segment in window.segments if not segment.features} == {"island"}
