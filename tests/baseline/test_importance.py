import json

import numpy as np
import pytest

from monitor import Baseline, InputError
from tests.support.command import skewd
from tests.support.models import baseline, served

ROWS = served(1500)


def shares(fitted):
    return {name: own["importance"] for name, own in fitted.to_dict(())["features"].items()}


def test_it_is_learned_from_the_prediction_and_survives_the_file(tmp_path):
    baseline().save(tmp_path / "m.skewd")
    learned = shares(Baseline.load(tmp_path / "m.skewd"))
    assert sum(learned.values()) == pytest.approx(1)
    assert learned["strong"] == pytest.approx(0.76, abs=0.04)
    assert learned["weak"] > learned["region"] > 0.01 > learned["idle"] >= learned["score"] == 0


@pytest.mark.parametrize(
    "label",
    [ROWS["label"], ROWS["strong"] ** 2, ROWS["strong"].round().clip(-1, 1).map("c{}".format)],
    ids=["binary", "amounts", "classes"],
)
def test_it_is_learned_from_a_label_alone(label):
    learned = shares(Baseline.fit(ROWS.drop(columns="score").assign(label=label), label="label"))
    assert learned["strong"] > 2 * learned["idle"]


def test_a_wide_table(monkeypatch):
    monkeypatch.setattr("monitor.baseline.surrogate.MOST_FEATURES", 2)
    learned = shares(Baseline.fit(ROWS, prediction="score", exclude="label"))
    assert learned["strong"] > learned["weak"] > learned["idle"] == 0


@pytest.mark.parametrize(
    "rows, why",
    [(ROWS[:150], "200 rows"), (ROWS.assign(label=np.arange(len(ROWS)) % 2), "hardly explain")],
    ids=["few rows", "noise"],
)
def test_it_is_unknown_where_it_cannot_be_learned(rows, why):
    fitted = Baseline.fit(rows.drop(columns="score"), label="label")
    assert set(shares(fitted).values()) == {None}
    assert why in fitted.notes[-1]


@pytest.mark.parametrize(
    "name, text",
    [
        ("i.json", json.dumps({"strong": 30, "weak": -10, "idle": 0, "gone": 5}, indent="\t")),
        ("i.yaml", "strong: 3e1\nweak: 10\nidle: 0\ngone: 5"),
        ("i.csv", "\ufefffeature,gain\r\nstrong,30\r\nweak,10\r\nidle,0\r\ngone,5\r\n"),
        ("i.csv", ",0\nstrong,30\nweak,10\nidle,0\ngone,5\n"),
        ("i.csv", ",feature,gain\n0,strong,30\n1,weak,10\n2,idle,0\n3,gone,5\n"),
        ("i.csv", "strong;30\nweak;10\nidle;0\ngone;5"),
        ("i.csv", "gain,feature,\n30,strong,\n,,\n10,weak,\n \n0,idle,\n5,gone,"),
    ],
    ids=range(7),
)
def test_it_is_read_from_a_file(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    fitted = Baseline.fit(ROWS, exclude="label,score", importance=tmp_path / name)
    assert shares(fitted) == {"strong": 0.75, "weak": 0.25, "idle": 0, "region": None}
    assert "'gone'" in fitted.notes[0] and "lacks 'region'" in fitted.notes[1]


@pytest.mark.parametrize(
    "name, text, problem",
    [
        ("i.json", "[1, 2]", "map each feature's name"),
        ("i.json", '{"strong": ', "--importance"),
        ("i.json", '{"strong": [1]}', "'strong' is no number"),
        ("i.yaml", "strong: 1\nstrong: 2", "twice"),
        ("i.yaml", "Column_0: 1", "The features are 'strong'"),
        ("i.csv", "strong\nweak", "two columns"),
        ("i.csv", "feature,gain,splits\nstrong,1,2", "one number"),
        ("i.csv", None, "cannot read"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, name, text, problem):
    if text:
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=problem):
        Baseline.fit(ROWS, importance=tmp_path / name)


def test_the_commands_show_importance_and_quality(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ROWS.to_csv("train.csv", index=False)
    (tmp_path / "i.yaml").write_text("{strong: 3, weak: 1, idle: 0, region: 0}")
    options = "--prediction score --label label --importance i.yaml --decision-threshold 0.4"
    made = skewd(f"baseline train.csv -o m.skewd {options}")
    assert "strong 75.0%, weak 25.0%" in made.out and "against label: auc 0.8" in made.out
    held = json.loads(skewd("inspect m.skewd --format json").out)
    assert held["model"]["decision_threshold"] == 0.4
    replayed = skewd("replay train.csv --baseline m.skewd --window 1500 --format json")
    assert json.loads(replayed.out)["quality"]["measured"] == pytest.approx(
        held["model"]["quality"]
    )
