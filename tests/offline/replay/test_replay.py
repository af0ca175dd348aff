import json
import subprocess
import sys
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from monitor import Baseline, detect_skew
from monitor.errors import InputError
from monitor.export.json import window_json
from monitor.offline.replay.cuts import by_rows
from monitor.offline.replay.request import Request
from monitor.windows.plan import CountWindow, Plan
from tests.support.daemon import write_config
from tests.support.flights import flights, shuffled, with_column
from tests.support.traffic import traffic, trained

MIDNIGHT_MS = int(datetime(2024, 1, 31, tzinfo=UTC).timestamp() * 1000)


def events(rows=2880, every_s=60, shift=0.0):
    """From the start of 31 January."""
    times = pa.array(MIDNIGHT_MS + 1000 * every_s * np.arange(rows), pa.timestamp("ms", "UTC"))
    return traffic(rows, shift=shift).append_column("at", times)


def replayed(table, window, **options):
    return [window_json(result) for result in Request(trained(), window, **options).replay(table)]


def spans(lines):
    return [(line["start"] and line["start"][5:16], line["events"]) for line in lines]


def skewd(*arguments):
    command = [sys.executable, "-m", "monitor", "replay", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_sliding_windows_cover_every_event():
    assert spans(replayed(events(), "24h", step="12h")) == [
        ("01-30T12:00", 720),
        ("01-31T00:00", 1440),
        ("01-31T12:00", 1440),
        ("02-01T00:00", 1440),
        ("02-01T12:00", 720),
    ]


def test_the_order_of_the_rows_changes_nothing():
    table = events(9000, every_s=1)
    assert replayed(shuffled(table), "1h") == replayed(table, "1h")


def test_twin_rows_are_sampled_one_by_one():
    table = pa.concat_tables([events(3000, every_s=0)] * 500)
    [line] = replayed(table, "1h")
    assert line["adversarial"]["auc"] == pytest.approx(0.5, abs=0.06)


def test_empty_windows_and_rows_with_no_time_are_left_out(caplog):
    table = events(4).set_column(4, "at", pa.array([0, None, 2**40, 2**40], pa.timestamp("ms")))
    lines = replayed(table, "1m")
    assert [(line["events"], line["status"]) for line in lines] == [
        (1, "too_few_events"),
        (2, "too_few_events"),
    ]
    assert caplog.text.count("left out") == 1


@pytest.mark.parametrize("window", ["6h", "month"])
def test_the_years_1_and_9999_stand_for_no_time(window, caplog):
    times = [datetime(year, 12, 31, 23, tzinfo=UTC) for year in (1, 2024, 9999)]
    lines = replayed(traffic(3).append_column("at", pa.array(times)), window)
    assert [line["events"] for line in lines] == [1]
    assert "bad_time, as the daemon would: 2" in caplog.text


def test_a_step_that_does_not_divide_the_window_takes_two_panes_and_not_one_a_row():
    cut = by_rows(1000, 333, 1999, None, sort=False)
    assert len(set(cut.panes)) == 13
    held = {int(((cut.panes >= end - 1000) & (cut.panes < end)).sum()) for end, _ in cut.ends}
    assert held == {1000}


def test_months_follow_the_calendar_of_the_zone():
    assert spans(replayed(events(), "month")) == [("01-01T00:00", 1440), ("02-01T00:00", 1440)]
    in_tokyo = replayed(events(), "month", timezone="Asia/Tokyo")
    assert spans(in_tokyo) == [("12-31T15:00", 900), ("01-31T15:00", 1980)]


def test_windows_by_rows_need_no_time_but_follow_one_that_is_named():
    lines = replayed(traffic(2500), "1000")
    assert spans(lines) == [(None, 1000), (None, 1000), (None, 500)]
    assert lines[0]["adversarial"]
    assert [line["events"] for line in replayed(traffic(2000), "1000", step="500")] == [1000] * 3
    timed = replayed(shuffled(events(2000)), "1000", time_column="at")
    assert spans(timed) == [("01-31T00:00", 1000), ("01-31T16:40", 1000)]


def test_a_configs_window_by_count_takes_whole_panes():
    lines = replayed(events(300, every_s=1), Plan((CountWindow("100 events", 100),)))
    assert [line["events"] for line in lines] == [30, 60, 90, *[120] * 7]


@pytest.mark.parametrize(
    ("table", "window", "options", "message"),
    [
        (traffic(10), "1h", {}, "--time-column"),
        (events(10), "1h", {"time_column": "when"}, "no column 'when'"),
        (events(10).drop_columns("age"), "1h", {}, "no column 'age'"),
        (events(0), "1h", {}, "no events"),
        (events(10), "hour", {}, "not a duration"),
        (events(10), "1h", {"step": "2h"}, "shorten the step"),
        (events(10), "0", {}, "1 row or more"),
        (events(10), "100", {"step": "1h"}, "--step"),
        (events(10), "month", {"timezone": "Mars"}, "not a time zone"),
    ],
)
def test_bad_input_names_the_fix(table, window, options, message):
    with pytest.raises(InputError, match=message):
        replayed(table, window, **options)


def test_the_command_prints_what_a_reader_can_check(tmp_path):
    trained().save(baseline := tmp_path / "m.skewd")
    pq.write_table(table := events(shift=1), parquet := tmp_path / "events.parquet")
    pyarrow.csv.write_csv(table, csv := tmp_path / "events.csv")
    options = ["--baseline", baseline, "--window", "24h", "--format", "json"]
    done = skewd(parquet, *options, "--html", tmp_path / "page.html")
    assert (done.returncode, done.stdout) == (0, skewd(csv, *options).stdout)
    assert "<html" in (tmp_path / "page.html").read_text()
    for line in map(json.loads, done.stdout.splitlines()):
        assert (line["status"], line["baseline"]) == ("skewed", trained().checksum)
        for name, feature in line["features"].items():
            live = np.divide(feature["counts"], line["events"])
            by_hand = detect_skew({name: feature["expected"]}, {name: live})[name]
            assert feature["psi"] == pytest.approx(by_hand["psi"], abs=1e-12)
            assert feature["skewed"] == (name == "age")


def test_a_config_gives_the_windows_the_rules_and_the_shape_of_messages(tmp_path):
    trained().save(baseline := tmp_path / "m.skewd")
    model = {"name": "m", "topic": "t", "baseline": baseline, "ignore": ["age"]}
    model |= {"windows": [{"size": "1h", "step": "1h"}], "events": {"features": "x", "time": "at"}}
    config = write_config(tmp_path / "c.yaml", "localhost:9092", [model])
    lines = [json.dumps({"at": MIDNIGHT_MS, "x": row}) for row in traffic(500, shift=1).to_pylist()]
    (file := tmp_path / "events.jsonl").write_text("\n".join([*lines, "", "{broken"]))
    done = skewd(file, "-c", config, "--format", "json")
    line = json.loads(done.stdout)
    assert (line["events"], line["status"], len(line["features"])) == (500, "ok", 3)
    assert "malformed" in done.stderr


def test_a_feed_that_starts_at_noon_is_not_compared_with_a_whole_day():
    baseline = Baseline.fit(flights("2013-01-01", "2013-03-01"))
    afternoon = flights("2013-03-04T18:00", "2013-03-05")
    [window] = Request(baseline, "24h").replay(afternoon)
    assert window.state == "scored"
    assert not any(score.skewed for score in window.features)


def test_windows_by_rows_are_calibrated_where_the_file_has_the_baselines_times():
    baseline = Baseline.fit(flights("2013-01-01", "2013-03-01"))
    days = flights("2013-03-01", "2013-03-05")
    windows = list(Request(baseline, "400").replay(days))
    assert all(window.calibrated for window in windows[:-1])
    assert not any(score.skewed for window in windows for score in window.features)
    one_timeless = with_column(days, "timestamp", [None, *days["timestamp"][1:].to_pylist()])
    windows = list(Request(baseline, "400").replay(one_timeless))
    assert (sum(window.events for window in windows), windows[0].calibrated) == (len(days), False)
