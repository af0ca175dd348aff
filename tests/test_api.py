"""The Python API says what the commands say, and its page of the manual runs."""

import doctest
import inspect
import json
import re
from dataclasses import fields
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import monitor
from monitor import Baseline, InputError, api, replay
from monitor.baseline.options import FitOptions
from monitor.cli import baseline as baseline_command
from monitor.cli import replay as replay_command
from monitor.tables.options import ReadKeywords
from tests.support.command import skewd
from tests.support.flights import flights

MANUAL = Path(__file__).parents[1] / "docs" / "python.md"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    train = flights("2013-01-01", "2013-01-22")
    train = train.append_column("label", [np.arange(len(train)) % 2])
    pq.write_table(train, folder / "train.parquet")
    pq.write_table(flights("2013-01-22", "2013-01-25"), folder / "events.parquet")
    Baseline.fit(train, exclude="label").save(folder / "m.skewd")
    return folder


@pytest.fixture
def baseline(folder, monkeypatch):
    monkeypatch.chdir(folder)
    return Baseline.load("m.skewd")


def printed(line):
    done = skewd(f"{line} --format json")
    assert done.code == 0, done.err
    return [json.loads(each) for each in done.out.splitlines()]


def test_the_manual_and_the_docstrings_run(baseline):
    exec("\n".join(re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.S)), {})
    failed, attempted = doctest.testmod(api)
    assert attempted and not failed


@pytest.mark.parametrize(("window", "step"), [("24h", "12h"), (1000, 500)])
def test_replay_gives_the_commands_json(baseline, window, step):
    windows = replay(pq.read_table("events.parquet").to_pandas(), baseline, window, step=step)
    assert isinstance(windows, list) and len(windows) > 1
    assert [each.to_dict() for each in windows] == printed(
        f"replay events.parquet --baseline m.skewd --window {window} --step {step}"
    )


def test_a_score_is_a_replay_in_one_window(baseline):
    report = baseline.score(Path("events.parquet"))
    assert report.events == pq.read_metadata("events.parquet").num_rows
    assert [report.to_dict()] == printed(
        f"replay events.parquet --baseline m.skewd --window {report.events}"
    )


def test_a_baseline_gives_inspects_json(baseline):
    assert [baseline.to_dict(window=["6h"])] == printed("inspect m.skewd --window 6h")


def test_options_have_the_commands_names():
    def names(function):
        return {*inspect.signature(function).parameters} - {"read", "reading"}

    reading = {*ReadKeywords.__annotations__}
    options = names(Baseline.fit) - {"data"}
    assert options == {option.name for option in fields(FitOptions)} - {"read"}
    assert options | reading <= names(baseline_command.baseline)
    assert names(replay) | reading == names(replay_command.replay) - {"format", "html"}


def test_reading_options_are_keywords(tmp_path):
    path = tmp_path / "export.csv"
    path.write_text("größe\tland\n" + "1,5\tDE\nk.A.\tAT\n" * 100, "cp1252")
    reading = {"encoding": "cp1252", "delimiter": "tab", "decimal": ",", "missing": ["k.A."]}
    baseline = Baseline.fit(path, **reading)
    assert baseline.score(path, **reading)["größe"].missing_ratio == 0.5
    assert [window.status for window in replay(path, baseline, 100, **reading)] == ["ok", "ok"]
    with pytest.raises(TypeError, match="'encodng'"):
        Baseline.fit(path, encodng="cp1252")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda b: b.score(pq.read_table("events.parquet")[:0]), "no events"),
        (lambda b: b.score(pa.table({"distance": [1]})), "has no column"),
        (lambda b: replay("events.parquet", b), "--window"),
        (lambda b: replay("events.parquet", b, window="soon"), "not a duration"),
        (lambda b: replay("events.parquet", "absent.skewd", "1h"), "cannot read the baseline"),
    ],
)
def test_bad_input_is_an_input_error(baseline, call, message):
    with pytest.raises(InputError, match=message):
        call(baseline)


def test_results_are_short_and_show_users_text_as_text():
    names = [f"<script>{i}</script>" for i in range(80)]
    rows = np.random.default_rng(0).normal(size=(len(names), 300))
    baseline = Baseline.fit(pa.table(list(rows), names))
    moved = pa.table(list(rows + 9), names)
    for result in baseline, baseline.score(moved), replay(moved, baseline, 100):
        html = result._repr_html_()
        assert len(repr(result)) < 150
        assert "<table>" in html and "&lt;script&gt;" in html and "<script>" not in html


def test_every_public_name_is_there():
    assert all(getattr(monitor, name) for name in dir(monitor))
