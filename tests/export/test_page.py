"""The reports of `replay` and `compare`, in a real browser and on paper."""

import re
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect

from monitor import Baseline
from monitor.errors import InputError
from monitor.export import replay_view
from monitor.export.page import Compared, Grid, compare_page
from monitor.export.replay_view import replay_page
from tests.support.browser import inaccessible
from tests.support.command import skewd
from tests.support.programs import program, succeed
from tests.support.reports import AWKWARD, broken, feature, shifted, window

CALM = feature("income", psi=0.05)


def replayed(page, tmp_path, reports):
    with replay_page(path := tmp_path / "replay.html", "events.parquet") as record:
        assert list(record(reports)) == reports
    page.goto(path.as_uri())


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Three months of events that lack a category, and a few that lack a time."""
    rng = np.random.default_rng(0)
    times = np.arange("2024-01-01", "2024-04-01", np.timedelta64(1, "h"), "datetime64[s]")
    train = {"age": rng.normal(40, 9, 3000), "plan": rng.choice(["free", "pro", "team"], 3000)}
    live = {"age": rng.normal(44, 9, len(times)), "plan": rng.choice(["free", "pro"], len(times))}
    monkeypatch.chdir(tmp_path)
    (baseline := Baseline.fit(pa.table(train))).save("m.skewd")
    ts = pa.array(times, mask=np.arange(len(times)) < 7)
    pq.write_table(pa.table({**live, "ts": ts}), "events.parquet")
    return baseline


def test_a_replay_opens_on_its_worst_incident_and_the_address_follows(page, tmp_path):
    scores = [[CALM], [shifted(psi=50.0)], [CALM], [broken()], [broken()], [], [CALM]]
    replayed(page, tmp_path, [window(*each, hour=hour) for hour, each in enumerate(scores)])
    expect(page.locator(".summary-card")).to_contain_text("3 of 6 windows skewed, 2 of them broken")
    shown = page.locator(".lead .verdict")
    expect(shown).to_contain_text("2013-04-01 03:00 to 04:00 UTC")
    assert inaccessible(page) == []
    page.locator(".incidents a").last.click()
    expect(page).to_have_url(re.compile("#window=1h&at=2&feature=income$"))
    page.reload()
    expect(page.locator(".open .psi b")).to_have_text("50.000")
    page.get_by_role("button", name="Later").click()
    expect(shown).to_contain_text("No skew")
    page.go_back()
    expect(shown).to_contain_text("income is skewed")
    page.locator(".overlay").click(position={"x": 5, "y": 5})
    expect(shown).to_contain_text("00:00 to 01:00")


def test_a_long_replay_keeps_its_bins_or_says_where_they_are(page, tmp_path, monkeypatch):
    monkeypatch.setattr(replay_view, "MOST_PACKED_BYTES", 200_000)
    replayed(page, tmp_path, [window(broken() if h == 900 else CALM, hour=h) for h in range(1000)])
    expect(page.locator(".summary-card")).to_contain_text("--format csv prints them all")
    page.get_by_role("link", name="income").first.click()
    expect(page.locator(".bins")).to_be_visible()
    page.get_by_role("button", name="Later").click()
    expect(page.locator(".psi b")).to_have_text("0.050")
    expect(page.locator(".notes")).to_contain_text("not in this file")
    page.locator(".overlay").click(position={"x": 5, "y": 5})
    expect(page.locator(".bins")).to_be_visible()


def test_each_of_a_configs_windows_has_its_own_history(page, tmp_path):
    short = [window(CALM, hour=hour, name="5m") for hour in range(3)]
    replayed(page, tmp_path, [*short[:2], window(shifted()), short[2]])
    expect(page.locator(".summary-card")).to_contain_text("1 of 1 windows skewed")
    page.get_by_role("link", name="5m").click()
    expect(page.locator(".summary-card")).to_contain_text("0 of 3 windows skewed")


def test_a_replay_with_no_scores_is_no_all_clear(page, tmp_path):
    replayed(page, tmp_path, [])
    expect(page.locator(".notice")).to_have_text("No window holds any event.")
    replayed(page, tmp_path, [window(hour=hour) for hour in range(3)])
    page.reload()
    expect(page.locator(".summary-card")).to_contain_text("None of the 3 windows had enough")
    expect(page.locator(".good")).to_have_count(0)


def test_a_monthly_report_prints_every_bin_as_the_terminal_gives_it(page, tmp_path, files):
    model = "{name: m, topic: t, baseline: m.skewd, eps: 0.01, thresholds: {plan: 0.125}}"
    config = f"kafka: {{bootstrap_servers: ['127.0.0.1:9092']}}\nmodels: [{model}]"
    (tmp_path / "skewd.yaml").write_text(config)
    terminal = skewd("replay events.parquet -c skewd.yaml --window month --html r.html").out
    page.goto((tmp_path / "r.html").as_uri())
    page.pdf(path="r.pdf", format="A4")
    paper = succeed(program("poppler-utils", "pdftotext"), "-layout", "r.pdf", "-")

    def bins(text):
        return [row.split() for row in re.findall(r"^.*% +[\d,]+ +\d+\.\d{4}$", text, re.M)]

    assert sorted(bins(paper)) == sorted(bins(terminal))
    assert [row[1:4] for row in bins(paper) if row[0] == "invalid"] == [["0.00%"] * 2 + ["0"]] * 6
    assert re.findall(r"^\f? *(\w+) 2024$", paper, re.M) == ["January", "February", "March"]
    assert paper.count(files.checksum) >= 4
    assert paper.count("threshold 0.125") == 3
    assert not re.search(r"\b0\.1[23]\b", paper)
    assert re.search(r"left out.*: 7", paper)


def test_the_page_is_written_though_the_terminal_stops_reading(tmp_path, files):
    options = "replay events.parquet --baseline m.skewd --window 7d --html r.html"
    command = [sys.executable, "-m", "monitor", *options.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == 141
    assert "2024-03-28 00:00 to" in (tmp_path / "r.html").read_text()


def test_a_bad_path_is_refused_before_the_work(tmp_path):
    with pytest.raises(InputError, match="folder that exists"):
        compare_page(tmp_path / "nowhere" / "replay.html", [])
    (events := tmp_path / "events.csv").write_text("age\n30\n")
    with pytest.raises(InputError, match="would overwrite"), replay_page(events, "events"):
        pytest.fail("the work began")


def test_a_folder_opens_on_the_total_with_the_failing_table_first(page, tmp_path):
    grid = Grid("Columns", ("column", "nulls"), [(AWKWARD, "3")])
    scores, marked = window(feature(), CALM), {"income": "12% of rows differ"}
    pairs = [
        *(Compared(f"old/{i}", f"new/{i}", "same", "No difference", scores) for i in range(40)),
        Compared("old/b", "", "inconclusive", "It has no partner", None, ["Copy it."]),
        Compared("old/z", "new/z", "different", "They differ", scores, (), [grid], "z", marked),
    ]
    compare_page(tmp_path / "compare.html", pairs)
    page.goto((tmp_path / "compare.html").as_uri())
    expect(page.locator("h1")).to_have_text("1 different, 1 inconclusive, 40 same, of 42 in all")
    page.locator(".overview a").first.click()
    expect(page.locator(".feature.bad")).to_contain_text("12% of rows differ")
    assert page.locator(".grid tbody th").text_content() == AWKWARD
    assert inaccessible(page) == []
    page.go_back()
    page.get_by_role("link", name="old/b").click()
    expect(page.locator(".verdict h2")).to_have_text("It has no partner")
