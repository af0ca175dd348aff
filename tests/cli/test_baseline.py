"""`skewd baseline` and `skewd inspect`, and their page of the manual."""

import json
import re
from pathlib import Path

import numpy as np
import pyarrow.parquet
import pytest

from monitor import Baseline, replay
from tests.support.command import skewd
from tests.support.flights import flights

MANUAL = Path(__file__).parents[2] / "docs" / "baselines.md"


@pytest.fixture(autouse=True)
def folder_with_training_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train = flights("2013-01-01", "2013-01-22")
    label = np.arange(len(train)) % 2
    train = train.append_column("label", [label]).append_column("weight", [1 + label])
    pyarrow.parquet.write_table(train, "train.parquet")


def test_the_manual_runs():
    """Its commands on Kafka and S3 are in test_topic.py, test_baselines.py and test_remote.py."""
    blocks = re.findall(r"```(\w+)\n(.*?)```", MANUAL.read_text(), re.S)
    pyarrow.parquet.write_table(pyarrow.parquet.read_table("train.parquet")[:900], "events.parquet")
    assert {kind for kind, _ in blocks} == {"sh", "yaml"}
    for kind, text in blocks:
        if kind == "yaml":
            Path("bins.yaml").write_text(text)
        elif "--topic" not in text and "s3://" not in text:
            for line in text.splitlines():
                done = skewd(line.removeprefix("skewd"))
                assert done.code == 0, done.err


def test_it_says_what_it_made_and_what_it_left_out():
    code, output, _ = skewd(
        "baseline train.parquet -o new/m.skewd --exclude label --exclude weight"
    )
    assert code == 0
    assert Baseline.load("new/m.skewd").checksum in output
    assert "5 numeric, 3 categorical" in output
    assert ", ".join(Baseline.load("new/m.skewd").schema.names) in output
    assert "label, weight (excluded)" in output
    assert "timestamp (the time column)" in output


@pytest.mark.parametrize("train", ["train.parquet", "'*.parquet'", "."])
@pytest.mark.parametrize("output", ["./train.parquet", "link.skewd"])
def test_it_never_writes_over_its_input(train, output):
    Path("link.skewd").symlink_to("train.parquet")
    before = Path("train.parquet").read_bytes()
    code, _, message = skewd(f"baseline {train} -o {output}")
    assert (code, Path("train.parquet").read_bytes()) == (2, before)
    assert "overwrite the input" in message


def test_it_writes_over_a_baseline_but_not_over_other_data():
    Path("test.csv").write_text("x\n1\n")
    code, _, message = skewd("baseline train.parquet -o test.csv")
    assert (code, Path("test.csv").read_text()) == (2, "x\n1\n")
    assert "overwrite a data file" in message
    assert [skewd("baseline train.parquet -o model.json").code for _ in range(2)] == [0, 0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("baseline absent.csv -o m.skewd", "absent.csv was not found"),
        ("baseline train.parquet -o .", "is a folder"),
        ("baseline train.parquet -o train.parquet/m.skewd", "cannot write"),
        ("baseline train.parquet -o m.skewd --bins-file absent", "cannot read --bins-file"),
        ("inspect train.parquet", "not a skewd baseline"),
        ("inspect absent.skewd", "No such file"),
    ],
)
def test_bad_input_exits_2_with_the_cause(line, message):
    code, _, output = skewd(line)
    assert code == 2
    assert message in output


def test_inspect_shows_bins_and_learned_thresholds():
    skewd("baseline train.parquet -o m.skewd --prediction arr_delay --segment-by origin")
    held = json.loads(skewd("inspect m.skewd --window 24h,30d --format json").out)
    assert held["prediction"] == "arr_delay"
    assert set(held["segments"]["shares"]) == {"EWR", "JFK", "LGA"}
    distance, miles = held["features"]["distance"], flights("2013-01-01", "2013-01-22")["distance"]
    counts = np.bincount(np.digitize(miles, distance["edges"]))
    assert distance["expected"] == pytest.approx([*counts / len(miles), 0, 0])
    day, month = held["calibration"].values()
    assert (day["calibrated"], month["calibrated"]) == (True, False)
    assert day["thresholds"]["dep_delay"] > month["thresholds"]["dep_delay"] == 0.2

    table = skewd("inspect m.skewd").out
    assert all(label in table for label in distance["bins"])
    assert re.search(rf"dep_delay +numeric .* {day['thresholds']['dep_delay']:.2f}\n", table)


def test_inspect_shows_the_thresholds_that_windows_are_held_to():
    baseline = Baseline.fit("train.parquet", exclude="label,weight", timezone="America/New_York")
    held = baseline.to_dict(["3h"])
    windows = replay(flights("2013-01-22", "2013-01-25"), baseline, "3h")
    used = {(f.name, f.threshold) for window in windows for f in window.features if not f.skewed}
    assert used == {*held["calibration"]["3h"]["thresholds"].items()}
    assert windows[-1].classifier.threshold == held["adversarial"]["threshold"]
    assert held["adversarial"]["left_out"] == ["sched_dep_time"]


def test_a_list_is_one_feature_and_importance_has_a_column():
    tags = [[f"t{i % 7}", f"t{i % 3}"] for i in range(500)]
    Baseline.fit(
        pyarrow.table({"x": np.arange(500) % 11, "tags": tags}),
        list="tags",
        importance={"x": 3, "tags": 1},
    ).save("m.skewd")
    held = json.loads(skewd("inspect m.skewd --format json").out)
    assert list(held["features"]) == list(held["calibration"]["1h"]["thresholds"]) == ["x", "tags"]
    table = skewd("inspect m.skewd").out
    assert re.search(r"tags +list +0 +25.0% ", table) and "tags: length" in table
    assert "AUC of 0.60" in table


def test_a_baseline_with_no_time_says_what_it_lacks():
    made = skewd("baseline train.parquet -o m.skewd --time-column none").out
    for output in made, skewd("inspect m.skewd").out:
        assert "not calibrated" in output
        assert "--time-column" in output


def test_names_and_values_stay_text():
    Path("odd.csv").write_text("[/bold]x,y\n" + "[red]a,1\n\x1b[2Jb,2\n" * 50)
    skewd("baseline odd.csv -o m.skewd")
    code, output, _ = skewd("inspect m.skewd")
    assert code == 0
    assert "[/bold]x" in output
    assert "[red]a" in output
    assert "\x1b" not in output
