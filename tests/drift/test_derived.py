"""Each embedding, text and list is one feature, with both verdicts and a sentence."""

import json
import re

import numpy as np
import pyarrow as pa
import pytest

from monitor import Baseline, InputError, compare, replay
from monitor.drift.rules import Rules
from monitor.engine import Engine
from tests.support.corpus import KINDS, corpus, fitted, vector_column, vectors_in

LIVE = corpus()[3000:4000]
VECTORS = vectors_in(LIVE)
TENTH = (np.arange(len(LIVE)) % 10 == 0)[:, None]
NAMES = ["group", "text", "embedding", "items"]


def changed(name, values, table=LIVE):
    values = vector_column(values) if isinstance(values, np.ndarray) else pa.array(values)
    return table.set_column(table.schema.names.index(name), name, values)


def each(name, change, step=1):
    values = LIVE[name].to_pylist()
    return changed(name, [own if i % step else change(own) for i, own in enumerate(values)])


def flagged(report):
    return {score.name: score for score in report.features if score.skewed}


def test_each_column_is_one_quiet_feature_everywhere():
    reports = replay(corpus()[3000:], fitted(), 1000)
    for report in reports:
        assert [score.name for score in report.features] == NAMES
        assert [score.name for score in report.segments[0].features] in ([], NAMES[1:])
        assert report.status == "ok"
    assert "#" not in json.dumps([[own.to_dict() for own in reports], fitted().to_dict()])


ROTATION = np.linalg.qr(np.random.default_rng(0).normal(size=(48, 48)))[0]
FAULTS = {
    "zeros": (changed("embedding", VECTORS * ~TENTH), "flood", "10% of vectors are all zeros"),
    "NaN": (changed("embedding", np.where(TENTH, np.nan, VECTORS)), "invalid", "10% .* hold NaN"),
    "length": (changed("embedding", VECTORS[:, 1:]), "invalid", "do not have 48 numbers"),
    "norm": (changed("embedding", VECTORS * 3), "scale", "no longer normalised"),
    "encoder": (changed("embedding", VECTORS @ ROTATION), "range", "another encoder"),
    "empty": (each("text", lambda _: "", 10), "missing", "10% of texts are empty"),
    "cut": (
        each("text", lambda text: text[:20]),
        "flood",
        "length in characters.* exactly 20, as if cut",
    ),
    "mojibake": (each("text", lambda text: text + "Ã©", 5), "categories", "20% .* garbled"),
    "script": (each("text", lambda text: "我的卡在哪里" * 8, 3), "categories", "written in Han"),
    "language": (each("text", lambda text: text[::-1]), "shape", "another language"),
    "no items": (each("items", lambda _: [], 10), "missing", "10% of lists are empty"),
    "fewer": (each("items", lambda items: items[:3]), "flood", "length.* exactly 3"),
    "ids": (each("items", lambda own: [-i - 1 for i in own]), "categories", "were not in training"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_breaks_its_column_in_the_first_window(fault):
    table, kind, sentence = FAULTS[fault]
    (score,) = flagged(fitted().score(table)).values()
    assert not table[score.name].equals(LIVE[score.name])
    assert (score.broken, score.kind) == (True, kind)
    assert re.search(sentence, score.finding), score.finding


def test_values_of_the_wrong_form_count_as_invalid_and_zeros_do_not():
    vectors = np.where(TENTH, np.nan, VECTORS * ~np.roll(TENTH, 1))
    score = flagged(fitted().score(changed("embedding", vectors)))["embedding"]
    assert (score.invalid_ratio, score.missing_ratio) == (pytest.approx(0.1), 0)


def test_new_topics_and_a_new_mix_are_skew_but_no_break():
    table = corpus().select(["text", "embedding"])
    groups = np.array(corpus()["group"].to_pylist())
    old, new = np.flatnonzero(groups != "group 0"), np.flatnonzero(groups == "group 0")
    baseline = Baseline.fit(table.take(old[:3000]), embedding="embedding", text="text")
    usual = old[3000:]
    assert not flagged(baseline.score(table.take(usual)))
    cases = {
        "far from anything in training": np.append(usual[:1700], new[:300]),
        "the mix has changed": np.append(usual, np.tile(usual[groups[usual] == "group 1"], 3)),
    }
    for sentence, rows in cases.items():
        scores = flagged(baseline.score(table.take(rows))).values()
        assert [(sentence in own.finding, own.broken) for own in scores] == [(True, False)] * 2


def test_new_vocabulary_is_named():
    (score,) = flagged(fitted().score(each("text", lambda text: text[:-3] + " plz", 2))).values()
    assert "words" in score.finding and not score.broken


def test_a_fault_in_one_segment_is_found_there():
    table = corpus()[3000:]
    hit = (np.array(table["group"].to_pylist()) == "group 2") & (np.arange(3000) % 4 == 0)
    report = fitted().score(changed("embedding", vectors_in(table) * ~hit[:, None], table))
    assert [own.name for own in report.segments if flagged(own)] == ["group 2"]


def test_the_classifier_names_the_column():
    table = corpus()[3000:]
    table = changed("embedding", vectors_in(table) @ ROTATION, table)
    classifier = replay(table, fitted(), 500)[-1].classifier
    assert classifier.skewed and next(iter(classifier.importance)) == "embedding"


def test_rules_name_the_column(tmp_path):
    fitted().save(tmp_path / "m.skewd")
    (config := tmp_path / "skewd.yaml").write_text(
        "kafka: {bootstrap_servers: 'localhost:9092'}\nmodels:\n"
        "- {name: m, topic: t, baseline: m.skewd, ignore: [text], thresholds: {embedding: 3}}"
    )
    (report,) = replay(LIVE.drop_columns("text"), window=1000, config=config)
    thresholds = {score.name: score.threshold for score in report.features}
    assert thresholds == {"group": 0.2, "embedding": 3, "items": pytest.approx(0.05)}
    with pytest.raises(InputError, match="did you mean 'embedding'"):
        Engine(fitted(), Rules(ignore=frozenset({"embedding#norm"})))


def test_a_break_has_a_start():
    table = corpus()[:5000]
    times = np.datetime64("2025-03-01", "s") + np.arange(5000) * np.timedelta64(18, "s")
    table = table.append_column("ts", pa.array(times))
    texts = table["text"].to_pylist()
    table = changed("text", texts[:4000] + [""] * 1000, table)
    reports = replay(table[3000:], Baseline.fit(table[:3000], **KINDS), "1h")
    assert [report.broken for report in reports] == [False] * 5 + [True] * 5
    assert flagged(reports[-1])["text"].finding.endswith("since 1 Mar 20:00 UTC")


@pytest.mark.parametrize("zeros", [0, 0.1])
def test_a_canary_is_judged_on_its_vectors(tmp_path, zeros):
    fitted().save(tmp_path / "m.skewd")
    (config := tmp_path / "skewd.yaml").write_text(
        "kafka: {bootstrap_servers: 'localhost:9092'}\nmodels:\n"
        "- {name: a, topic: t, baseline: m.skewd, events: {time: ts, where: {arm: 0}}}\n"
        "- {name: b, topic: t, against: a, events: {time: ts, where: {arm: 1}}}"
    )
    table, rows = corpus(), np.arange(len(corpus()))
    hit = (rows % 2 == 1) & (np.random.default_rng(0).random(len(rows)) < zeros)
    table = changed("embedding", vectors_in(table) * ~hit[:, None], table)
    table = table.append_column("arm", [rows % 2])
    table = table.append_column("ts", [np.datetime64("2025-03-01", "s") + rows])
    report = replay(table, window="5m", config=config, model="b")[-1]
    assert (report.canary.decided, report.canary.passed) == (True, not zeros)
    findings = [score.finding for score in flagged(report).values()]
    assert ["are all zeros, none in a" in own for own in findings] == [True] * bool(zeros)


def test_compare_scores_them_unasked_and_quotes_none():
    assert compare(corpus()[:1000], LIVE).verdict == "same"
    found = compare(corpus()[:1000], FAULTS["encoder"][0])
    assert found.verdict == "different" and found.summary.startswith("embedding: ")
    assert min(LIVE["text"].to_pylist())[:12] not in json.dumps(found.to_dict())
