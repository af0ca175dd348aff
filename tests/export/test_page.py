"""The pages, in a real browser."""

import re
from contextlib import closing
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from monitor.drift.report import SegmentScore
from monitor.errors import InputError
from monitor.export import replay_view
from monitor.export.history import Moment
from monitor.export.page import Compared, Grid, compare_page, replay_page
from monitor.export.server import Listen, serve
from tests.support.browser import chromium
from tests.support.reports import AWKWARD, adversary, feature, model, shifted, status, window


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a breach of the page's policy or a load of anything."""
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        page.on("request", lambda r: r.resource_type in ("document", "fetch") or faults.append(r))
        yield page
    assert faults == []


@pytest.fixture
def daemon():
    """A server of whatever is put in its `.status`."""
    with closing(serve(Listen("127.0.0.1", 0), lambda: server.status)) as server:
        server.url = f"http://127.0.0.1:{server.port}/"
        yield server


def watched(*windows, **changes):
    return model(*windows, expect_events_within_ms=None, **changes)


def replayed(page, tmp_path, results):
    path = tmp_path / "replay.html"
    assert list(replay_page(results, path, "events.parquet", "9f2c41d0")) == results
    page.goto(path.as_uri())


def test_it_opens_on_the_trouble_and_says_how_the_data_changed(page, daemon):
    nulls = feature("country", (20, 20, 20, 9, 31, 0), cause="missing")
    past = tuple(
        Moment.of(window(feature(), country, hour=hour), adversary())
        for hour, country in enumerate([feature("country"), nulls, nulls])
    )
    broken = watched(window(feature(), name="5m"), window(feature(), nulls), history={"1h": past})
    daemon.status = status(watched(window(feature()), name="churn"), broken)
    page.goto(daemon.url)
    expect(page.locator("h1")).to_have_text("fraud")
    expect(page.locator(".verdict")).to_contain_text("country: 31% missing, none in training")
    expect(page.locator(".feature .name")).to_have_text(["country", "age"])
    expect(page.locator(".leading > *")).to_have_text(["missing", "", "0%", "31.0%", "31", "97%"])
    expect(page.locator(".row", has_text="country").locator(".hot")).to_have_count(2)
    page.get_by_role("link", name="5m").click()
    expect(page.locator(".verdict h2")).to_have_text("No skew")
    page.get_by_role("link", name="churn").click()
    expect(page.locator("h1")).to_have_text("churn")


def test_it_follows_the_daemon_and_says_when_it_cannot(page, daemon):
    daemon.status = status(watched(window(feature(), feature("income"))))
    page.clock.install()
    page.goto(daemon.url)
    page.get_by_label("Find a feature").press_sequentially("inc")
    daemon.status = status(watched(window(feature(), shifted())))
    page.clock.run_for(5000)
    expect(page.locator(".verdict h2")).to_have_text("income is skewed")
    page.keyboard.type("ome")
    expect(page.get_by_label("Find a feature")).to_have_value("income")
    expect(page.locator(".feature")).to_have_count(1)
    daemon.close()
    page.clock.run_for(5000)
    expect(page.get_by_role("alert")).to_contain_text("has not answered")


@pytest.mark.parametrize(
    ("shown", "text"),
    [
        (status(problem="no broker answers"), "Not ready: no broker answers"),
        (status(watched(), reload_ok=False), "The last reload failed"),
        (status(model(window())), "No event has been counted for"),
        (status(watched(window())), "Too few events"),
        (status(watched(window(state="stalled"))), "Scores are withheld"),
        (status(watched(window(feature(), state="filling"))), "Still filling"),
    ],
)
def test_no_scores_never_looks_like_no_skew(page, daemon, shown, text):
    daemon.status = shown
    page.goto(daemon.url)
    expect(page.locator("main")).to_contain_text(text)
    expect(page.locator("main")).not_to_contain_text("No skew")


def test_users_text_stays_text(page, daemon):
    score = shifted(AWKWARD, bins=(AWKWARD,) * 6)
    report = window(score, segments=(SegmentScore(AWKWARD, 100, (score,)),))
    classifier = adversary(0.9, importance={AWKWARD: 1.0})
    awkward = watched(report, name=AWKWARD, labels={"team": AWKWARD}, adversary=classifier)
    daemon.status = status(watched(window(shifted())), awkward)
    page.goto(f"{daemon.url}?{urlencode({'model': AWKWARD})}")
    for place in (
        "h1",
        ".feature .name b",
        ".bins tbody th",
        ".segment .name b",
        ".importance span",
    ):
        assert page.locator(place).first.text_content() == AWKWARD
    expect(page.locator("img")).to_have_count(0)


def test_of_a_thousand_features_few_are_drawn_and_any_is_found(page, daemon):
    daemon.status = status(watched(window(*(feature(f"f{i}") for i in range(1000)))))
    page.goto(f"{daemon.url}?feature=f900")
    expect(page.locator(".feature")).to_have_count(26)
    expect(page.locator(".feature[open] .name")).to_have_text("f900")
    page.get_by_label("Find a feature").fill("F777")
    page.locator("summary", has_text="f777").click()
    expect(page.locator(".bins tbody tr")).to_have_count(4)


def test_light_dark_and_narrow(page, daemon):
    daemon.status = status(watched(window(shifted("long_" * 30)), adversary=adversary(0.9)))
    page.set_viewport_size({"width": 380, "height": 700})
    page.goto(daemon.url)
    assert page.evaluate("document.documentElement.scrollWidth") == 380
    for scheme, color in (("light", r"rgb\(2\d\d,"), ("dark", r"rgb\(1\d,")):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("body")).to_have_css("background-color", re.compile(color))


def test_a_replay_starts_at_its_worst_skew_and_steps_through(page, tmp_path):
    scores = [feature("income"), shifted(), feature("income"), shifted()]
    results = [(window(score, hour=hour), adversary()) for hour, score in enumerate(scores)]
    replayed(page, tmp_path, [*results, (window(hour=4), None)])
    expect(page.locator(".verdict")).to_contain_text("2013-04-01 01:00 to 02:00 UTC")
    page.get_by_role("button", name="Next skew").click()
    expect(page.locator(".verdict")).to_contain_text("03:00 to 04:00")
    page.get_by_role("button", name="Later").click()
    expect(page.locator(".verdict")).to_contain_text("Too few events")
    page.locator(".overlay").click(position={"x": 5, "y": 5})
    expect(page.locator(".verdict h2")).to_have_text("No skew")


def test_a_long_replay_keeps_every_score_and_the_bins_of_its_skew(page, tmp_path, monkeypatch):
    monkeypatch.setattr(replay_view, "MOST_HISTOGRAMS", 1)
    calm = feature("income", psi=0.05)
    results = [
        (window(shifted() if hour == 1234 else calm, hour=hour), None) for hour in range(3000)
    ]
    replayed(page, tmp_path, results)
    expect(page.locator(".bins")).to_be_visible()
    expect(page.locator(".verdicts .hot")).to_have_count(1)
    page.get_by_role("button", name="Later").click()
    expect(page.locator(".psi b")).to_have_text("0.050")


def test_each_of_a_configs_windows_has_its_own_history(page, tmp_path):
    short = [(window(feature("income"), hour=hour, name="5m"), None) for hour in range(3)]
    replayed(page, tmp_path, [*short[:2], (window(shifted()), None), short[2]])
    expect(page.locator("dl")).to_contain_text("0 of 3")
    page.get_by_role("button", name="1h").click()
    expect(page.locator(".verdict h2")).to_have_text("income is skewed")


def test_an_empty_replay(page, tmp_path):
    replayed(page, tmp_path, [])
    expect(page.get_by_role("alert")).to_have_text("No window holds any event.")


def test_a_bad_path_is_refused_before_the_work(tmp_path):
    with pytest.raises(InputError, match="folder that exists"):
        replay_page(iter(()), tmp_path / "nowhere" / "replay.html", "events", "abc")
    (events := tmp_path / "events.csv").write_text("age\n30\n")
    with pytest.raises(InputError, match="would overwrite"):
        replay_page(iter(()), events, "events", "abc")


def test_compare(page, tmp_path):
    grid = Grid("Columns", ("column", "nulls"), [(AWKWARD, "3")])
    pairs = [
        Compared("old/a", "new/a", "different", "They differ", window(shifted()), None, (), [grid]),
        Compared("old/b", "", "inconclusive", "It has no partner", None, None, ["Copy it."]),
    ]
    compare_page(tmp_path / "compare.html", pairs)
    page.goto((tmp_path / "compare.html").as_uri())
    expect(page.locator(".diagnosis")).to_have_text("values run higher than in A")
    assert page.locator(".grid tbody th").text_content() == AWKWARD
    page.get_by_role("button", name="old/b").click()
    expect(page.locator(".verdict h2")).to_have_text("It has no partner")
