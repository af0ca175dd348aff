import csv

import pytest

from monitor.drift.report import SegmentScore
from monitor.export.csv import print_csv
from tests.support.reports import broken, feature, window


def rows(capsys, *windows):
    print_csv(windows)
    return list(csv.DictReader(capsys.readouterr().out.splitlines()))


def test_every_bin_is_a_row_and_they_add_up_to_the_total(capsys):
    segments = (SegmentScore("EU", 100, (feature(),)),)
    head, *table, unscored = rows(capsys, window(broken(), segments=segments), window(hour=1))
    *bins, total = (row for row in table if row["feature"] == "income")
    assert [row["bin"] for row in bins] == list(broken().bins)
    assert sum(float(row["psi"]) for row in bins) == pytest.approx(float(total["psi"]))
    assert (total["row"], total["broken"], total["kind"]) == ("total", "True", "scale")
    assert (head["period"], head["baseline"]) == ("2013-04-01 00:00 to 01:00 UTC", "9f2c41d0")
    assert {row["segment"] for row in table if row["feature"] == "age"} == {"EU"}
    assert (unscored["status"], unscored["events"]) == ("too_few_events", "12")


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-5 to 3", "@SUM(A1)", " =1", "007", "1e5", "1/2", "MARCH1", "TRUE"]
)
def test_a_spreadsheet_takes_users_text_for_text(capsys, text):
    score = broken(text, bins=(text,) * 6, finding=text)
    *_, last_bin, total = rows(capsys, window(segments=(SegmentScore(text, 100, (score,)),)))
    cells = last_bin["segment"], last_bin["feature"], last_bin["bin"], total["finding"]
    assert set(cells) == {f"'{text}"}
