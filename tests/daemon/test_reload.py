import pytest

from monitor.kafka.client import Outgoing
from tests.support.simulation import WINDOWS, ms
from tests.support.traffic import trained


def flagged(model):
    return [score.name for score in model.windows[0].features if score.skewed]


def test_new_thresholds_apply_at_once_to_the_same_counts(world):
    world.start().flow(65, shift=1)
    assert flagged(world.model) == ["age"]
    world.reload({"thresholds": {"age": 50}})
    assert (flagged(world.model), world.window()) == ([], (60, 600, "scored"))
    world.flow(5)
    assert world.model.events_total == 700


def test_a_new_baseline_is_never_scored_with_the_old_ones_counts(world):
    world.start().flow(65)
    world.reload({"bins": 4})
    assert (world.model.checksum, world.model.windows[0].features) == (trained(4).checksum, ())
    world.daemon.catch_up()
    world.flow(30)
    assert world.window() == (90, 250, "scored")
    assert len(world.model.windows[0].features[0].bins) == 4 + 2


def test_a_model_that_catches_up_does_not_hold_back_another_on_its_topic(world, monkeypatch):
    world.start().flow(65)
    monkeypatch.setattr("monitor.kafka.memory._POLL_MESSAGES", 10)
    world.reload({}, {"name": "new"})
    for world.now in range(65, 75):
        world.send(world.now, 5, partition=0)
        world.send(world.now, 5, partition=1)
        world.daemon.turn()
        world.daemon.tick(store_all=True)
    assert world.window() == (70, 600, "scored")
    assert world.window(model=1)[2] == "stalled"
    world.now += 1
    world.flow(50)
    assert world.window(1, model=0) == world.window(1, model=1) == (120, 1200, "scored")


def test_a_removed_model_vanishes(world):
    world.start({"name": "kept"}, {"name": "gone"}).flow(5)
    world.reload({"name": "kept"})
    assert [model.name for model in world.daemon.status().models] == ["kept"]


def test_a_new_window_keeps_the_counts_and_flags_of_the_others(world, monkeypatch):
    monkeypatch.setattr("monitor.daemon.offsets.MOST_MESSAGES", 10)  # it cannot read them again
    world.start().flow(130, shift=1)
    before = world.model
    world.reload({"windows": [*WINDOWS, {"size": "5m", "step": "1m"}]})
    world.daemon.catch_up()
    assert [world.window(i)[1:] for i in range(3)] == [(n, "scored") for n in (600, 1200, 1200)]
    assert (flagged(world.model), world.model.events_total) == (["age"], 1300)
    assert len(world.model.history["1m"].moments) == len(before.history["1m"].moments)


def test_a_longer_window_is_filling_until_it_has_half_of_its_time(world):
    world.start().flow(70)
    world.reload({"windows": [*WINDOWS, "1h"]})
    world.flow(240)
    assert [world.window(i)[2] for i in range(3)] == ["scored", "scored", "filling"]


@pytest.mark.parametrize("by_restart", [False, True])
def test_no_event_from_before_a_swap_or_a_roll_back_is_judged(world, by_restart):
    change = world.start if by_restart else world.reload
    world.start()
    for bins in (4, 10):
        world.flow(40, shift=3)  # as it would look to the next baseline
        change({"bins": bins})
        world.daemon.catch_up()
        for _ in range(4):
            world.flow(10)
            assert not any(window.findings for window in world.model.windows)
        assert world.window()[2] == "scored"
    world.flow(30, shift=3)
    assert flagged(world.model) == ["age"]


def test_a_new_mapping_reads_again_but_not_from_before_a_swap(world):
    world.start().flow(30, shift=3)
    world.reload({"bins": 4})
    world.daemon.catch_up()
    world.flow(35)
    world.reload({"bins": 4, "events": {"fields": {"age": "age"}}})
    world.wait(4)
    assert (world.window(1), flagged(world.model)) == ((60, 300, "scored"), [])


def test_a_model_added_before_its_traffic_waits_but_not_for_ever(world):
    new = {"name": "next", "events": {"where": {"version": 2}}, "expect_events_within": "10s"}
    world.start(new).flow(15)
    assert world.model.blind.cause == "no_events"  # with no other model, something is wrong
    world.start(new, {}).flow(15)
    assert (world.model.blind, world.model.waiting) == (None, "no event of this model has come yet")
    world.wait(8 * 86_400, every=86_400)
    assert world.model.blind.cause == "no_events"


def test_a_canary_between_rollouts_waits(world):
    canary = {"name": "c", "against": "m", "expect_events_within": "10s"}
    canary["events"] = {"where": {"colour": "pink"}}
    world.start(canary, {})
    world.kafka.send("events", [Outgoing(b'{"colour": "pink"}', ms(0))])
    world.flow(15)
    assert (world.model.blind, world.model.waiting) == (None, "no rollout is under way")
