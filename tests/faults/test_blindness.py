"""A model shows scores of current events, or says why not. `make faults` runs many more seeds."""

import pytest

from monitor.kafka.client import Outgoing
from tests.faults.blindness import DAY, HOUR, MINUTE, World, minutes_to_alert
from tests.support.simulation import ms


@pytest.fixture
def world(tmp_path, request):
    world = World(tmp_path, trailing=getattr(request, "param", 0))
    yield world.run(5 * MINUTE)
    world.stop()


def sees_a_fault(world, partitions=range(4)):
    world.broken = partitions
    short = world.run(3 * MINUTE).model.windows[0]
    delay = min(world.delays.values())
    assert ms(world.now - delay - MINUTE) < short.end_ms <= ms(world.now - delay)
    return [feature.name for feature in short.features if feature.broken] == ["age"]


@pytest.mark.parametrize("seed", range(3))
def test_a_fault_or_the_blindness_alerts_within_ten_minutes(tmp_path, seed):
    minutes, _ = minutes_to_alert(tmp_path, seed)
    assert minutes <= 10


def test_a_transaction_may_last_twice_as_long_as_any_before(world):
    world.long_transaction()
    world.run(10).open_transaction()
    assert world.run(4 * MINUTE).model.blind is None
    assert world.run(2 * MINUTE).model.blind.cause == "open_transaction"
    assert world.window()[2] == "stalled"
    assert sum(world.daemon.status().lag.values()) == 180


def test_a_slow_partition_hides_no_fault_in_the_others(world):
    world.delays[0] = 2 * HOUR
    assert sees_a_fault(world, [1, 2, 3])
    assert "partition 0" in world.model.blind.text


@pytest.mark.parametrize("world", [2 * HOUR], indirect=True)
def test_the_clock_recovers_from_stray_stamps(world):
    world.strays()
    assert world.window()[0] > world.now - MINUTE
    assert sees_a_fault(world.run(MINUTE))
    assert not world.model.blind and not any(world.model.rejected_total.values())


@pytest.mark.parametrize("events_first", [True, False])
def test_the_clock_recovers_from_a_fast_host(world, events_first):
    world.host_error = 2 * HOUR
    world.wait(0 if events_first else 1)
    world.run(10, 2)
    assert (world.window()[0] <= world.now) == events_first
    world.host_error = 0
    world.restart()
    assert sees_a_fault(world)
    assert world.model.last_event_ms == ms(world.now)


def test_a_trickle_is_told_what_to_set(world):
    world.trickle()
    assert "set `windows: [{events: 300}]`" in world.model.blind.text
    world.new_baseline()
    assert world.run(MINUTE).model.blind.cause == "too_few_events"
    world.run(DAY, 20 * MINUTE)
    assert world.model.blind.cause == "too_few_events"


def test_old_evidence_does_not_return_after_a_silence(world):
    assert sees_a_fault(world.run(10 * MINUTE)) and world.model.adversary
    world.silence()
    assert world.model.blind.cause == "no_events"
    world.broken = ()
    windows = world.run(2 * MINUTE).model.windows
    assert (windows[0].status, world.model.blind) == ("ok", None)
    assert not any(window.findings for window in windows)


def test_events_that_are_all_rejected_are_blindness(world):
    for _ in range(8):
        world.kafka.send("events", [Outgoing(b"<xml/>", ms(world.now))] * 5)
        world.wait(10, 10)
    assert "every event of topic 'events' is rejected as malformed" in world.model.blind.text
    assert world.run(10).model.blind is None


def test_stamps_that_stand_still_are_blindness(world):
    at = world.now
    for i in range(30):
        world.send(at + i % 2, 20)
        world.wait(10, 10)
    assert world.model.blind.cause == "clock"
