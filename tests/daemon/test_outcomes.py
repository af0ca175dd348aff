"""Outcomes from a topic to the metrics: in memory on a clock that the test moves, and on Kafka."""

import json
import signal
import time
import uuid
from contextlib import ExitStack, closing

import numpy as np
import pytest

from monitor.errors import InputError
from monitor.kafka.client import Outgoing
from monitor.kafka.connect import connect
from monitor.kafka.settings import KafkaSettings
from tests.support.daemon import Skewd, write_config
from tests.support.models import baseline, served
from tests.support.simulation import ms

ROWS = served(3000, 1).rename_axis("id").reset_index()
OUTCOMES = {"topic": "outcomes", "id": "request", "label": "truth", "within": "1m"}


def events(rows, at_ms, partitions=2):
    bodies = rows.drop(columns="label").to_dict("records")
    return [Outgoing(json.dumps(b).encode(), at_ms, b["id"] % partitions) for b in bodies]


def outcomes(rows, at_ms, partitions=3):
    """Their ids are text, and their labels true or false."""
    bodies = [{"request": str(row.id), "truth": bool(row.label)} for row in rows.itertuples()]
    return [Outgoing(json.dumps(b).encode(), at_ms, i % partitions) for i, b in enumerate(bodies)]


def model(folder, **changes):
    baseline().save(path := folder / "m.skewd")
    return {"baseline": path, "events": {"id": "id"}, "outcomes": OUTCOMES | changes}


def results(world):
    return {result: count for result, count in world.model.outcomes_total.items() if count}


def quality(world):
    return world.model.windows[1].quality


@pytest.fixture
def topics(world):
    world.kafka.create_topic("outcomes", 3, {})
    return world.kafka


def test_it_measures_what_replay_does_through_a_restart(world, topics, tmp_path):
    world.start(model(tmp_path))
    topics.send("outcomes", outcomes(ROWS[:500], ms(0)))
    world.wait(2)
    topics.send("events", events(ROWS, ms(2)))
    world.wait(20, 5)
    topics.send("outcomes", outcomes(ROWS[300:2000], ms(22)))
    world.wait(5)
    world.start(model(tmp_path))
    topics.send("outcomes", outcomes(ROWS[1900:], ms(27)))
    world.wait(50, 5)

    assert results(world) == {"joined": 3000, "duplicate": 300}
    live, offline = world.model.windows[1], baseline().score(ROWS)
    assert live.prediction == offline.prediction
    for one, other in zip((live, *live.segments), (offline, *offline.segments), strict=True):
        assert one.quality.labelled == other.quality.labelled
        assert one.quality.measured == pytest.approx(other.quality.measured)


def test_outcomes_that_cannot_be_read_are_counted_and_logged(world, topics, tmp_path, caplog):
    world.start(model(tmp_path))
    bodies = b"{", b'{"truth": 1}', b'{"request": 1, "truth": "secret"}', b'{"request": 1}'
    topics.send("outcomes", [Outgoing(body, ms(0)) for body in bodies])
    world.wait(2)
    assert results(world) == {"malformed": 1, "no_id": 1, "bad_label": 2}
    assert "rejects outcomes as bad_label" in caplog.text and "secret" not in caplog.text


def test_absent_outcomes_settle_in_a_window_with_no_events(world, topics, tmp_path):
    world.start(model(tmp_path, absent=0) | {"windows": [{"size": "30s", "step": "5s"}]})
    topics.send("events", events(ROWS, ms(0)))
    topics.send("outcomes", outcomes(ROWS[ROWS["label"] == 1], ms(0)))
    world.wait(20, 2)
    assert world.model.windows[0].quality.labelled == 0
    world.wait(54, 2)
    [window] = world.model.windows
    assert window.state == "too_few_events"
    assert window.quality.measured == pytest.approx(baseline().score(ROWS).quality.measured)


def test_nothing_is_taken_for_absent_while_the_topic_is_missing(world, tmp_path):
    world.start(model(tmp_path, absent=0))
    world.kafka.send("events", events(ROWS, ms(0)))
    world.wait(150, 10)
    assert "'outcomes'" in world.model.blind.text
    assert world.model.windows[1].features and quality(world).labelled == 0

    world.kafka.create_topic("outcomes", 3, {})
    world.kafka.send("outcomes", outcomes(ROWS[ROWS["label"] == 1], ms(30)))
    world.wait(40, 10)
    assert not world.model.blind
    assert quality(world).measured == pytest.approx(baseline().score(ROWS).quality.measured)


def test_both_may_share_a_topic_and_a_first_start_reads_them_back(world, tmp_path):
    both = model(tmp_path, topic="events", where={"truth": [True, False]})
    both["events"]["where"] = {"region": ["north", "south"]}
    world.kafka.send("events", events(ROWS, ms(-200)) + outcomes(ROWS, ms(-170), 2))
    world.start(both).wait(120, 10)
    assert world.model.events_total == quality(world).labelled == 3000


def test_past_the_cap_the_report_says_that_it_is_a_sample(world, topics, tmp_path):
    world.start(model(tmp_path, keep=1000))
    topics.send("events", events(ROWS, ms(0)))
    world.wait(2)
    topics.send("outcomes", outcomes(ROWS, ms(2)))
    world.wait(70, 10)
    labelled = quality(world).labelled
    assert results(world) == {"joined": labelled, "not_sampled": 3000 - labelled}
    assert 650 < labelled < 850 and "1 in 4" in quality(world).notes[0]


def test_a_config_that_does_not_fit_the_baseline_is_refused(world, tmp_path):
    with pytest.raises(InputError, match="--prediction COLUMN --label"):
        world.start(events={"id": "id"}, outcomes=OUTCOMES)
    with pytest.raises(InputError, match="'no' is no value of 'label'"):
        world.start(model(tmp_path, absent="no"))


def test_replicas_on_kafka_count_each_outcome_once_through_a_crash(tmp_path, bootstrap, topic):
    names = {"topic": topic(2), "outcomes": topic(3), "state": topic()}
    own = model(tmp_path, topic=names["outcomes"], within="1h")
    own |= {"name": "m", "topic": names["topic"], "windows": [{"size": "10m", "step": "2s"}]}
    kafka = {"group_id": uuid.uuid4().hex, "options": {"session.timeout.ms": "6000"}}
    state = {"backend": "kafka", "topic": names["state"]}
    config = write_config(tmp_path / "c.yaml", bootstrap, [own], "librdkafka", kafka, state=state)
    twice = ROWS.iloc[np.random.default_rng(0).permutation([*range(3000), *range(0, 3000, 10)])]

    def joined(scrape):
        return scrape.value("skewd_outcomes_total", result="joined") or 0

    with ExitStack() as stack:
        client = stack.enter_context(closing(connect(KafkaSettings((bootstrap,)))))
        doomed, survivor = (stack.enter_context(Skewd("-c", config)) for _ in range(2))
        for part in range(10):
            now = int(1000 * time.time())
            client.send(names["topic"], events(ROWS[300 * part :][:300], now))
            client.send(names["outcomes"], outcomes(twice[330 * part :][:330], now))
            if part == 3:
                for replica in doomed, survivor:
                    replica.until(joined)
            if part == 6:
                doomed.stop(signal.SIGKILL)
                restarted = stack.enter_context(Skewd("-c", config))

        true = baseline().score(ROWS).quality.measured
        for replica in survivor, restarted:
            scrape = replica.until(
                lambda scrape: (
                    (scrape.value("skewd_quality_outcomes") or 0) >= 3000
                    and scrape.value("skewd_outcomes_total", result="duplicate") >= 300
                )
            )
            totals = scrape.by("result", "skewd_outcomes_total")
            assert {r: n for r, n in totals.items() if n} == {"joined": 3000, "duplicate": 300}
            assert scrape.value("skewd_quality_outcomes") == 3000
            assert scrape.by("metric", "skewd_quality", source="measured") == pytest.approx(true)
