import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from monitor import Baseline
from monitor.baseline import file, model
from monitor.errors import InputError
from tests.support.baselines import bins_of, expected, fit

# Written by release 0.1. Never make it again: every later release must open these very bytes.
VERSION_1 = Path(__file__).with_name("version-1.skewd")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.skewd"


def test_a_version_1_file_opens_whole():
    baseline = Baseline.load(VERSION_1)
    schema, history = baseline.schema, baseline.history
    assert baseline.checksum == "a158a5ec"
    assert (baseline.rows, round(baseline.effective_rows)) == (600, 540)
    assert (schema.names, schema.prediction) == (("x", "score", "shop", "member"), "score")
    assert schema.segments.names == ("north", "south")
    assert bins_of(baseline, [-1, 24, 25, 40]) == ["-1", "< 25", "25 to 40", ">= 40"]
    assert expected(baseline, "shop")["north"] == pytest.approx(2 / 3)
    assert schema.categorical[1].code_of("True") == schema.categorical[1].codes["1"]
    assert (history.column, history.timezone, history.slot_ms) == ("at", "Europe/Oslo", 3_600_000)
    assert history.starts_ms[[0, -1]].tolist() == [1_704_063_600_000, 1_704_276_000_000]
    assert history.counts.sum(axis=0) == pytest.approx(baseline.counts, rel=1e-5)
    assert baseline.reference.codes.shape == (len(baseline.reference.times_ms), 4) == (441, 4)
    assert list(baseline.left_out) == ["id", "at", "weight"]
    assert baseline.notes == ("1% of 'score' is no finite number: counted as invalid.",)


def test_nothing_is_lost_between_saving_and_loading(path):
    baseline = fit({"x": np.arange(500.0), "at": np.arange(500).astype("datetime64[s]")})
    baseline.save(path)
    loaded = Baseline.load(path)
    assert (loaded.schema, loaded.checksum) == (baseline.schema, baseline.checksum)
    assert model.encode(loaded) == path.read_bytes()
    assert replace(loaded, rows=1).checksum != loaded.checksum


def test_loading_needs_no_file_libraries():
    code = (
        f"import sys, monitor; monitor.Baseline.load({str(VERSION_1)!r});"
        "assert not {'pyarrow', 'duckdb', 'pandas'} & {*sys.modules}"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_change_to_any_part_or_a_cut_anywhere_is_refused(path):
    content = VERSION_1.read_bytes()
    for at in [*range(50), *range(50, len(content), 97)]:
        for damaged in content[:at], content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]:
            path.write_bytes(damaged)
            with pytest.raises(InputError, match="skewd baseline TRAIN"):
                Baseline.load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda content: content[:-1], "damaged or cut short"),
        (lambda content: b"age,income\n1,2\n", "not a skewd baseline"),
        (lambda content: content[:8] + b"\3" + content[9:], "version 3.*upgrade skewd"),
    ],
)
def test_the_refusal_names_the_cause(path, change, message):
    path.write_bytes(change(VERSION_1.read_bytes()))
    with pytest.raises(InputError, match=message):
        Baseline.load(path)


def test_an_oversized_file_is_refused_unread(path):
    path.write_bytes(VERSION_1.read_bytes())
    os.truncate(path, file.MOST_BYTES + 1)
    with pytest.raises(InputError, match="too large"):
        Baseline.load(path)


def test_arrays_that_do_not_fit_the_features_are_refused(path):
    replace(Baseline.load(VERSION_1), counts=np.ones((1, 3))).save(path)
    with pytest.raises(InputError, match="damaged"):
        Baseline.load(path)


def test_a_failed_write_keeps_the_old_file_and_leaves_no_litter(path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        Baseline.load(VERSION_1).save(path)
    assert [entry.read_bytes() for entry in path.parent.iterdir()] == [b"old"]


def test_saving_follows_a_link_and_keeps_permissions(path):
    path.touch(0o640)
    (link := path.with_name("current")).symlink_to(path)
    Baseline.load(VERSION_1).save(link)
    assert link.is_symlink()
    assert (path.stat().st_mode & 0o777, Baseline.load(path).rows) == (0o640, 600)
