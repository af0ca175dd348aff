import re
from pathlib import Path

from monitor import Baseline
from tests.support.command import skewd
from tests.support.flights import flights

MANUAL = Path(__file__).parents[2] / "docs" / "files.md"


def test_the_manual_makes_a_spreadsheet_give_the_baseline_of_a_clean_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = flights("2013-01-01", "2013-01-03").to_pandas()
    rows = rows.assign(origin=rows.origin.replace("JFK", "Zürich"), distance=rows.distance / 8)
    style = {"sep": ";", "decimal": ",", "date_format": "%d/%m/%Y %H:%M", "na_rep": "n.d."}
    rows.to_csv("export.csv", encoding="cp1252", **style)

    blocks = dict(re.findall(r"```(sh|python)\n(.*?)```", MANUAL.read_text(), re.S))
    assert skewd(blocks["sh"].removeprefix("skewd")).code == 0
    variables = {}
    exec(blocks["python"], variables)
    assert Baseline.load("model.skewd").checksum == variables["baseline"].checksum
    assert variables["baseline"].checksum == Baseline.fit(rows).checksum
