import json
import re
from pathlib import Path

from monitor.kafka.client import Outgoing
from tests.support.simulation import ms

HOUR = 3600


def test_a_pane_closes_a_few_seconds_after_the_clock_passes_it(world):
    world.start().flow(63)
    assert world.window() == (50, 500, "scored")
    world.flow(1)
    assert world.window() == (60, 600, "scored")


def test_an_empty_topic_is_ready_with_too_few_events(world):
    world.start().wait(100, every=10)
    assert world.window() == (None, 0, "too_few_events")
    assert world.daemon.status().problem is None


def test_an_idle_partition_holds_nothing_back(world):
    world.start().flow(65, partitions=[0])
    assert world.window() == (60, 300, "scored")


def test_when_traffic_stops_the_windows_drain_and_the_scores_go(world):
    world.start().flow(120)
    assert world.model.adversary
    world.wait(40)
    assert world.window() == (150, 300, "scored")
    world.wait(700, every=10)
    assert [window.features for window in world.model.windows] == [(), ()]
    assert world.window(1) == (840, 0, "too_few_events")
    assert world.model.adversary is None
    assert world.model.last_event_ms == ms(120)


def test_time_that_trails_the_wall_clock_never_jumps_to_now(world):
    world.start().flow(60, behind=5 * HOUR)
    world.wait(15)
    assert world.window() == (70 - 5 * HOUR, 500, "scored")
    world.flow(10, behind=5 * HOUR)
    assert world.model.events_total == 700


def test_a_partition_that_is_stamped_slow_holds_nothing_back_and_is_named(world):
    world.start()
    for second in range(100):
        world.send(second - 2 * HOUR, 5, partition=0)
        world.flow(1, partitions=[1])
    assert world.window() == (90, 300, "scored")
    assert world.model.blind.cause == "late"
    assert "partition 0 of topic 'events' are stamped 2h before" in world.model.blind.text


def test_a_late_event_counts_while_a_window_holds_it(world):
    world.start().flow(130)
    world.send(100, 7)
    world.send(10, 3)
    world.send(-HOUR, 2)
    world.wait(1)
    assert [world.window(0)[1], world.window(1)[1]] == [607, 1210]
    assert (world.model.events_total, world.model.rejected_total["too_old"]) == (1310, 2)


def test_an_event_that_is_too_old_is_rejected_within_the_first_batch_too(world):
    for at in (-30, -20, -HOUR, -10):
        world.send(at, 2)
    world.kafka.topics["events"].pop()
    world.start()
    assert (world.model.events_total, world.model.rejected_total["too_old"]) == (6, 2)


def test_events_from_the_future_are_rejected_and_move_no_clock(world):
    world.start().flow(30, behind=HOUR)
    for partition in (0, 1):
        world.send(24 * HOUR, 3, partition)
    world.flow(35, behind=HOUR)
    assert world.window() == (60 - HOUR, 600, "scored")
    assert world.model.rejected_total["future"] == 6


def test_one_stray_stamp_expires_nothing(world):
    world.start().flow(30, partitions=[0], behind=HOUR)
    world.send(world.now)
    world.wait(1)
    world.flow(35, partitions=[0], behind=HOUR)
    assert world.window() == (60 - HOUR, 295, "scored")


def test_a_backfill_of_old_events_does_not_stall_the_clock(world):
    world.start().flow(20)
    for second in range(50):
        world.send(second - 24 * HOUR, partition=1)
        world.flow(1, partitions=[0])
    assert world.window() == (60, 400, "scored")


def test_a_burst_waits_for_the_other_partitions_share_of_it(world):
    world.start().wait(10)
    for partition in (0, 1):
        for minute in range(60):
            world.send(60 * minute - 2 * HOUR, 10, partition)
        world.wait(1)
    assert (world.model.events_total, world.model.rejected_total["too_old"]) == (1200, 0)
    world.wait(3)
    assert world.window(1) == (-HOUR - 60, 200, "scored")


def test_a_new_partition_is_read_from_its_start(world, monkeypatch):
    monkeypatch.setattr("monitor.daemon.offsets.MOST_MESSAGES", 100)  # the others hold more
    world.start().flow(30)
    world.kafka.topics["events"].append([])
    world.flow(35, partitions=[0, 1, 2])
    assert world.window() == (60, 750, "scored")


def test_time_from_a_field_wins_over_the_records(world):
    world.start(events={"time": "at"})
    for second in range(70):
        body = json.dumps({"age": 1, "at": ms(second - HOUR) / 1000}).encode()
        world.kafka.send("events", [Outgoing(body, 1000)] * 2)
    world.wait(1)
    world.wait(3)
    assert world.window() == (60 - HOUR, 120, "scored")


def test_a_window_by_count_takes_the_newest_whole_panes(world):
    world.start(windows=[{"events": 1000}], expect_events_within="25h").flow(34)
    assert world.window() == (30, 300, "filling")
    world.flow(150)
    world.wait(24 * HOUR, every=HOUR)
    assert world.window()[1:] == (1240, "scored")
    world.wait(2 * HOUR, every=HOUR)
    assert (world.window()[2], world.model.adversary) == ("stalled", None)


def test_bad_messages_cost_no_other_event_and_stay_out_of_the_log(world, caplog):
    world.start()
    for _ in range(5):
        world.kafka.send("events", [Outgoing(b'{"age": "s3cret', ms(world.now))])
        world.flow(1)
    assert (world.model.events_total, world.model.rejected_total["malformed"]) == (50, 5)
    assert caplog.text.count("malformed") == 1
    assert "s3cret" not in caplog.text


def test_the_manuals_example(world):
    world.kafka.topics["events"].pop()
    world.start(windows=[{"size": "1m", "step": "30s"}])
    page = (Path(__file__).parents[2] / "docs/guarantees.md").read_text()
    rows = re.findall(r"^\| (1\d):(\d\d):(\d\d).* (\d) \|$", page, re.M)
    shown, world.now = [], 60
    for hour, minute, second, _ in rows:
        world.send(HOUR * (int(hour) - 12) + 60 * int(minute) + int(second))
        world.daemon.catch_up()
        shown.append(world.window()[:2])
    assert shown == list(zip([-30, 0, 0, 30, 30, 30], [int(row[3]) for row in rows], strict=True))


def test_a_partition_that_wakes_a_little_behind_withholds_no_scores(world):
    world.start().flow(70, partitions=[0])
    for _ in range(60):
        world.send(world.now - 55, 5, partition=1)
        world.flow(1, partitions=[0])
        assert world.window()[2] == "scored"


def test_a_few_late_events_do_not_outweigh_a_busy_pane_in_the_classifier(world):
    world.start(windows=[{"size": "5m", "step": "10s"}])
    for _ in range(6):
        world.send(world.now, 10_000)
        for late in (30, 40, 50):
            world.send(world.now - late, 100, shift=4)
        world.wait(10, every=5)
    assert world.model.adversary.auc < 0.55


def test_another_models_stamps_do_not_move_the_clock(world):
    world.start(events={"where": {"colour": "pink"}})
    for second in range(70):
        world.kafka.send("events", [Outgoing(b'{"colour": "pink"}', ms(second - HOUR))] * 2)
        world.flow(1)
    assert world.window() == (60 - HOUR, 120, "scored")
