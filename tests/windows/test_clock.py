import pytest

from monitor.windows.clock import Clock, PartitionProgress

NOW = 1_000_000


def busy(clock_ms):
    return PartitionProgress(clock_ms=clock_ms)


def idle(clock_ms, ago=0):
    return PartitionProgress(clock_ms=clock_ms, idle_at=NOW - ago)


@pytest.mark.parametrize(
    ("marks", "time_ms"),
    [
        pytest.param([busy(600), busy(900)], 600, id="the slowest partition sets it"),
        pytest.param([idle(600), busy(900)], 900, id="an idle one does not"),
        pytest.param([idle(600, ago=60_000), busy(900)], 600, id="unless that news is old"),
        pytest.param([PartitionProgress(), busy(900)], 500, id="an unread one holds it"),
        pytest.param([busy(100)], 500, id="it never goes back"),
        pytest.param([idle(100), idle(400)], 520, id="all idle: it drifts"),
        pytest.param([idle(100), idle(800)], 800, id="all idle: it takes the latest"),
        pytest.param([busy(2 * NOW)], NOW, id="it never passes the wall clock"),
        pytest.param([], 500, id="no topic"),
    ],
)
def test_the_clock(marks, time_ms):
    assert Clock(500, moved_at=NOW - 20).advanced(marks, NOW).time_ms == time_ms


def test_an_empty_topic_has_no_time_but_is_not_stalled():
    assert Clock(0, NOW - 20).advanced([idle(0)], NOW) == Clock(0, NOW)
