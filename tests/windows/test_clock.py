import pytest

from monitor.windows.clock import Clock, PartitionProgress

NOW = 100_000  # all in seconds
STEADY = [(NOW - ago, 500) for ago in range(10, 0, -1)]


def read(clock, ago=0):
    return PartitionProgress(clock_ms=1000 * clock, caught_up_at=1000 * (NOW - ago))


def advanced(marks, delays=STEADY, newest=0, time=NOW - 510, moved=NOW - 10):
    clock = Clock(1000 * time, 1000 * moved, tuple((1000 * at, 1000 * d) for at, d in delays))
    return clock.advanced(marks, 1000 * newest, 1000 * NOW).time_ms // 1000


@pytest.mark.parametrize(
    ("marks", "time"),
    [
        pytest.param([read(0), read(NOW - 501)], NOW - 500, id="an idle partition holds nothing"),
        pytest.param([read(NOW - 9000), read(0)], NOW - 500, id="nor does one stamped slow"),
        pytest.param([read(0, ago=4), read(0)], NOW - 504, id="it is as far as all are read"),
        pytest.param([read(NOW - 505, ago=60), read(0)], NOW - 505, id="a backlog holds it"),
        pytest.param([PartitionProgress(), read(0)], NOW - 510, id="so does an unread one"),
    ],
)
def test_it_is_the_time_read_less_the_delay(marks, time):
    assert advanced(marks) == time


def test_a_leap_waits_for_the_other_partitions_and_for_the_next_events():
    assert advanced([read(0)], newest=NOW) == NOW - 500
    assert advanced([read(0)], [*STEADY[:6], (NOW - 4, 0)]) == NOW
    assert advanced([read(0)], [*STEADY[:6], (NOW - 4, 0), (NOW - 3, 500)]) == NOW - 500


def test_it_goes_back_once_no_recent_event_bears_it_out():
    assert advanced([read(0)], time=NOW - 10) == NOW - 500
    assert advanced([read(0)], STEADY[1:], time=NOW - 10) == NOW - 10
    assert advanced([read(0)], [(NOW - 20, 0), *STEADY], time=NOW - 10) == NOW


def test_it_never_stays_ahead_of_the_wall_clock():
    assert advanced([read(0)], [(NOW - 5, -200)]) <= NOW
    assert advanced([read(0)], STEADY[:1], time=NOW + 7200, moved=NOW + 7200) == NOW - 500


def test_a_leap_of_the_wall_clock_alone_does_not_move_it():
    before = [(at - 7200, delay) for at, delay in STEADY]
    time = NOW - 7200 - 500
    assert advanced([read(time)], before, newest=time + 1, time=time, moved=NOW - 7200) == time


def test_an_empty_topic_has_no_time_but_is_not_stalled():
    assert Clock(0, 1000).advanced([read(0)], 0, 2000) == Clock(0, 2000)
