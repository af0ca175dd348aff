import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from monitor.daemon.stream import TopicStream
from monitor.engine import MEMORY_EVERY
from monitor.errors import InputError, Unavailable
from monitor.events.decoder import Decoder
from monitor.store.log import Store, StoreUnavailable
from monitor.store.sqlite import SqliteLog
from monitor.windows.tally import Tallier

HOUR = 3600


def failing(error):
    def fail(*_):
        raise error

    return fail


def scores(model):
    return [[score.psi for score in window.features] for window in model.windows]


def test_a_restart_carries_on(world):
    world.start().flow(130)
    before = world.model
    world.start()
    assert world.model.events_total == 0
    assert scores(world.model) == scores(before)
    assert world.model.adversary.auc == pytest.approx(before.adversary.auc, abs=0.05)
    assert len(world.model.history["1m"].moments) == len(before.history["1m"].moments) > 10
    world.flow(55)
    assert world.window(1) == (180, 1800, "scored")


def test_the_streams_past_is_stored_and_a_break_outlives_a_crash(world):
    world.start(windows=[{"size": "20s", "step": "10s"}]).flow(200)
    world.flow(45, shift=4)
    [state] = world.daemon._store.fold.states.values()
    assert state.memory.data and len(state.finished) < MEMORY_EVERY
    before = world.model
    world.daemon._disconnect()  # nothing more is stored
    world.daemon = None
    world.start(windows=[{"size": "20s", "step": "10s"}])
    assert world.model.windows[0].findings[0] == before.windows[0].findings[0]
    assert world.model.windows[0].broken
    assert world.model.history["20s"].ongoing[0].first == before.history["20s"].ongoing[0].first


def test_the_state_of_the_first_release_goes_on_where_it_stopped(world, tmp_path):
    """That release wrote a snapshot and then records, in 130 seconds of this same traffic."""
    folder = Path(__file__).with_name("format-1")
    shutil.copytree(folder, tmp_path / "state")
    for second in range(130):
        for partition in (0, 1):
            world.send(second, 5, partition)
    world.now = 130
    world.start(baseline=folder / "m.skewd")
    assert [world.window(0), world.window(1)] == [(120, 600, "scored"), (120, 1200, "scored")]
    assert world.model.adversary.rows > 500
    world.flow(55)
    assert (world.window(1), world.model.events_total) == ((180, 1800, "scored"), 550)
    world.stop()
    world.daemon = None
    with closing(sqlite3.connect(tmp_path / "state" / "skewd.sqlite")) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (2,)


def test_a_batch_over_many_panes_is_stored_in_bounded_records(world, monkeypatch):
    monkeypatch.setattr("monitor.daemon.counter.RECORD_BYTES", 10_000)
    for second in range(-600, 0, 2):
        world.send(second, 2)
    panes, append = [], Store.append

    def watched(store, records):
        panes.extend(len(record.tallies) for record in records)
        return append(store, records)

    monkeypatch.setattr(Store, "append", watched)
    world.start().wait(8)
    assert (world.model.events_total, world.window(1)) == (600, (0, 600, "scored"))
    assert max(panes) < 20  # of 60


def test_windows_that_would_not_fit_in_memory_are_refused(world, monkeypatch):
    monkeypatch.setattr("monitor.daemon.model.MOST_PANES_BYTES", 1_000_000)
    with pytest.raises(InputError, match="need 2,016 panes"):
        world.start(windows=[{"size": "7d", "step": "5m"}])


def test_a_first_start_rewinds_by_the_longest_window(world):
    for minute in range(-120, 0):
        world.send(60 * minute, 20)
    world.start().wait(8)
    assert world.window(1) == (-60, 200, "scored")
    assert world.model.events_total < 20 * 15


def test_a_rewind_that_is_cut_short_leaves_the_window_filling(world, monkeypatch):
    monkeypatch.setattr("monitor.daemon.offsets.MOST_MESSAGES", 500)
    for second in range(-600, 0):
        world.send(second, 5, shift=3)
    world.start().flow(5, shift=3)
    short, long = world.model.windows
    assert (short.state, long.state) == ("scored", "filling")
    assert [any(f.skewed for f in window.features) for window in (short, long)] == [True, False]
    world.flow(240)
    assert world.window(1)[2] == "scored"


def test_a_quiet_partitions_next_event_does_not_set_the_windows_filling(world, monkeypatch):
    monkeypatch.setattr("monitor.daemon.offsets.MOST_MESSAGES", 2500)
    for second in range(-600, 0):
        world.send(second, 5)
    world.send(-550, partition=1)
    world.start().flow(20, partitions=[0])
    world.flow(1)
    assert [window.state for window in world.model.windows] == ["scored", "scored"]


def test_what_a_quiet_partition_lost_is_a_gap_of_that_time_alone(world, monkeypatch):
    world.start().flow(70, partitions=[0])
    world.send(70, partition=1)
    extents = world.kafka.extents
    monkeypatch.setattr(
        world.kafka, "extents", lambda t: {"events": replace(extents(t)["events"], begins=(0, 1))}
    )
    world.daemon.tick()
    for partitions in [[0]] * 50 + [[0, 1]]:
        world.flow(1, partitions)
        assert [window.state for window in world.model.windows] == ["scored", "scored"]
    assert world.daemon.status().offset_resets_total["events", "retention"] == 1


def test_a_batch_that_breaks_off_is_not_stored_as_counted(world):
    world.start().flow(10)
    world.send(10, 50)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Tallier, "add", failing(MemoryError()))
        with pytest.raises(MemoryError):
            world.daemon.turn()
    world.start().wait(60, every=10)
    assert world.window(1) == (60, 150, "scored")


def test_a_backlog_is_read_in_bounded_memory_and_shows_no_scores(world, monkeypatch):
    monkeypatch.setattr("monitor.daemon.counter.OPEN_PANES_BYTES", 5000)
    monkeypatch.setattr("monitor.kafka.memory._POLL_MESSAGES", 200)
    rare = {"name": "rare", "events": {"where": {"colour": "none"}}}  # it is never far ahead
    world.start({}, rare).flow(5)
    for second in range(10, HOUR, 10):
        world.send(second, 5, partition=0)  # a poll of it spans ten times as long
        world.send(second, 50, partition=1)
    open_panes, to_pause = [], TopicStream.to_pause

    def watched(stream):
        open_panes.append(len(stream.counters[0].state.panes.samples))
        return to_pause(stream)

    monkeypatch.setattr(TopicStream, "to_pause", watched)
    world.now = HOUR
    while world.model.events_total < 50 + 359 * 55:
        assert world.window()[2] == "stalled"
        world.daemon.turn()
        world.daemon.tick(store_all=True)
    assert max(open_panes) < 100  # of 359
    assert world.window(1) == (HOUR - 60, 3300, "scored")


@pytest.mark.parametrize(
    ("owner", "method", "error", "up"),
    [
        (SqliteLog, "append", StoreUnavailable("the disk is full"), (True, False)),
        (None, "extents", Unavailable("no broker"), (False, True)),
    ],
)
def test_an_outage_withholds_scores_and_loses_nothing(world, owner, method, error, up):
    world.start().flow(30)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner or world.kafka, method, failing(error))
        for world.now in range(30, 50):
            world.send(world.now, 10)
            world.daemon.turn()
        status = world.daemon.status()
        assert (status.problem, status.broker_up, status.store_up) == (str(error), *up)
        assert status.healthy
        assert world.window()[2] == "stalled"
    world.now += 1
    world.flow(15)
    assert world.window() == (60, 600, "scored")
    assert world.model.events_total == 650


def test_a_loop_that_hangs_shows_no_frozen_scores(world):
    world.start().flow(70)
    world.now += 15
    assert (world.window()[2], world.daemon.status().healthy) == ("stalled", True)
    world.now += 200
    assert not world.daemon.status().healthy


def test_an_answer_from_before_a_freeze_does_not_pass_for_a_fresh_one(world):
    world.start().flow(70)
    answer = world.kafka.extents(["events"])

    def freeze(_):
        for world.now in range(70, 1000):
            world.send(world.now)
        return answer

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(world.kafka, "extents", freeze)
        world.daemon.tick(store_all=True)
    assert world.window()[2] == "stalled"
    world.wait(1)
    assert (world.model.events_total, world.model.rejected_total["too_old"]) == (1630, 0)


def test_a_registry_outage_pauses_the_topic_and_rejects_nothing(world):
    world.start().flow(20)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Decoder, "decode", failing(Unavailable("no registry")))
        for world.now in range(20, 60):
            world.send(world.now, 10)
            world.daemon.turn()
        assert (world.window()[2], world.model.events_total) == ("stalled", 200)
    world.now += 1
    world.flow(10)
    assert world.window() == (60, 600, "scored")
    assert not any(world.model.rejected_total.values())


def test_a_missing_topic_is_named_and_waited_for(world, caplog):
    del world.kafka.topics["events"]
    assert "topic 'events' does not exist" in world.start().daemon.status().problem
    assert "topic 'events' does not exist" in caplog.text
    world.kafka.create_topic("events", 2, {})
    world.flow(65)
    assert world.window() == (60, 600, "scored")


def test_models_take_turns_to_be_judged_and_show_no_scores_if_they_wait_long(world, monkeypatch):
    world.start({}, {"name": "second"}).flow(65)
    with monkeypatch.context() as patch:
        patch.setattr("monitor.daemon.daemon.JUDGING_S", -1)
        for world.now, states in [(100, ["scored", "stalled"]), (101, ["scored", "scored"])]:
            world.daemon.tick()
            assert [world.window(model=i)[2] for i in (0, 1)] == states
    world.daemon.catch_up()
    assert world.window(model=1) == world.window(model=0)
