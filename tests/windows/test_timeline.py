import random

import pytest

from monitor.windows.plan import CountWindow, Plan, TimeWindow
from monitor.windows.timeline import Panes, Timeline
from tests.support.records import SHAPE, tally

PLANS = [
    Plan((TimeWindow("a", 10, 1), TimeWindow("b", 60, 10), TimeWindow("c", 600, 60))),
    Plan((TimeWindow("a", 21, 14), TimeWindow("b", 100, 30), TimeWindow("c", 45, 45))),
    Plan((TimeWindow("a", 60, 20), TimeWindow("b", 8, 2), CountWindow("c", 150))),
]


def by_hand(window, times, closed):
    if isinstance(window, TimeWindow):
        start, end = window.span(closed)
    else:
        newest = sorted(time for time in times if time < closed)[-window.events :]
        start, end = min(newest, default=0), closed
    return sum(start <= time < end for time in times)


@pytest.mark.parametrize("plan", PLANS)
def test_rolling_up_changes_no_window_though_events_come_late(plan):
    luck, panes, times, now = random.Random(0), Panes(), [], 1000
    for key in range(600):
        now += luck.choice([0, 1, 2, 9]) * plan.pane_ms
        times.append(now - luck.choice([0, 0, 0, 3, 40, 300]) * plan.pane_ms)
        panes.add(times[-1], tally([key]))
        panes.close(now)
        panes.roll_up(plan)
        for window in plan.windows:
            events = Timeline(plan, panes).window(window, SHAPE).events
            assert events == by_hand(window, times, now)


def test_only_the_panes_that_windows_need_are_kept():
    panes = Panes()
    for now in range(2000):
        panes.add(now, tally([now]))
        panes.close(now)
        panes.roll_up(PLANS[0])
        assert len(panes.counts) <= 1 + 10 + 7 + 11


def test_a_late_sample_is_handed_out_once_with_its_own_time():
    panes = Panes()
    panes.add(0, tally([1]))
    assert [(start, len(sample)) for start, sample in panes.close(10)] == [(0, 1)]
    panes.add(0, tally([2, 3]))
    assert [(start, len(sample)) for start, sample in panes.close(20)] == [(0, 2)]
    assert panes.close(30) == []
