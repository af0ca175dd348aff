"""The daemon's page, in a real browser, on data that keeps changing."""

import re
from functools import reduce
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from monitor.drift.report import CanaryReport, PredictionReport, SegmentScore
from monitor.export.history import History
from monitor.export.status import Blindness
from tests.support.browser import inaccessible
from tests.support.reports import (
    APRIL_MS,
    AWKWARD,
    adversary,
    broken,
    feature,
    model,
    quality,
    shifted,
    status,
    window,
)

CALM = feature("income")
FINE = window(feature())


def watched(*windows, past=(), **changes):
    history = {
        now.name: reduce(History.after, [*(w for w in past if w.name == now.name), now], History())
        for now in windows
    }
    return model(*windows, history=history, **changes)


def show(page, daemon, *models, **address):
    daemon.status = status(*models)
    page.clock.install()
    page.goto(f"{daemon.url}?{urlencode(address)}")


def change(page, daemon, *models):
    """And wait until the page has drawn it."""
    daemon.status = status(*models, lag={("fraud-features", 0): (mark := hash(models) % 900)})
    page.clock.run_for(5000)
    expect(page.locator(".title dl")).to_contain_text(f"lag{mark}")


def test_it_opens_on_all_models_with_the_worst_now_first(page, daemon):
    short = {"name": "5m", "events": 10}
    mended = watched(
        window(CALM, hour=1, **short),
        window(broken()),
        past=[window(broken(), **short)],
        name="ads",
    )
    drifting = watched(window(shifted()), name="churn")
    show(page, daemon, mended, watched(FINE, name="bids"), drifting, watched(window(broken())))
    expect(page.locator("h1")).to_have_text("1 broken, 1 skewed, 1 mended, 1 ok")
    expect(page.locator(".overview tbody th")).to_have_text(["fraud", "churn", "ads", "bids"])
    expect(page.locator(".overview")).to_contain_text("in 1h, but no longer in the last 5m")
    assert inaccessible(page) == []
    page.get_by_role("link", name="fraud").click()
    expect(page.locator(".verdict")).to_contain_text("income: about 100 times larger since 00:05")
    page.go_back()
    expect(page.locator(".overview")).to_be_visible()


def test_it_says_what_and_since_when_and_fits_a_phone(page, daemon):
    zone = {"timezone": "America/New_York"}
    long = "spend_by_merchant_category_" * 2
    others = [feature(f"{long}last_{days}d") for days in (7, 30)]
    past = [
        window(*others, score, hour=hour, **zone)
        for hour, score in ((0, broken()), (1, CALM), (2, CALM), (7, CALM))
    ]
    now = window(
        *others,
        broken(since_ms=APRIL_MS + 8 * 3_600_000, impact=0.25, examples=((2, 77),)),
        hour=8,
        classifier=adversary(0.9, importance={others[0].name: 1.0}, span_ms=(APRIL_MS, APRIL_MS)),
        prediction=PredictionReport(0.2, 0.12),
        quality=quality(0.7),
        **zone,
    )
    canary = CanaryReport("stable", 5000, True, False, "income is broken")
    page.set_viewport_size({"width": 360, "height": 700})
    show(page, daemon, watched(now, past=past, canary=canary), feature="income")
    expect(page.locator(".incidents tbody tr", has_text="income")).to_contain_text(
        ["2013-04-01 04:00ongoing", "2013-03-31 20:052013-03-31 21:00"]
    )
    expect(page.locator(".overlay .gap")).to_have_count(1)
    expect(page.locator(".open")).to_contain_text("partition 2, offset 77")
    expect(page.locator(".classifier")).to_contain_text("reach back to 2013-03-31 20:00")
    expect(page.locator(".verdict")).to_contain_text("positive rate 12.0%")
    expect(page.locator(".quality tr", has_text="auc")).to_have_text("auc0.90.70.89")
    expect(page.locator(".canary .status")).to_have_text("failed")
    blamed = page.locator(".feature", has_text="last_7d").get_by_role("img")
    expect(blamed).to_have_accessible_name("suspect")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    cut = "all => all.filter(node => node.scrollWidth > node.clientWidth + 1).length"
    assert page.locator(".name, .row > span, .bins").evaluate_all(cut) == 0
    page.locator(".overlay").tap(position={"x": 3, "y": 3})
    expect(page.locator(".readout")).to_contain_text("broken2013-03-31 20:00 to 21:00 EDT")
    assert inaccessible(page) == []


@pytest.mark.parametrize("failure", [{"status": 502, "json": {"error": "gateway"}}, {"json": {}}])
def test_without_an_answer_nothing_is_green_and_it_keeps_asking(page, daemon, failure):
    show(
        page, daemon, watched(FINE, window(CALM, name="5m")), watched(FINE, name="b"), model="fraud"
    )
    page.locator(".verdict h2").select_text()
    page.route("**/status.json*", lambda route: route.fulfill(**failure))
    page.clock.run_for(5000)
    expect(page.get_by_role("alert")).to_contain_text("has not answered")
    expect(page.locator(".good")).to_have_count(0)
    expect(page.locator("main")).not_to_contain_text("No skew")
    page.unroute_all()
    change(page, daemon, watched(window(broken())))
    expect(page).to_have_title("broken · fraud · skewd")
    daemon.close()
    page.clock.run_for(5000)
    expect(page).to_have_title("not known · fraud · skewd")


def test_no_scores_of_current_events_never_looks_like_no_skew(page, daemon):
    absent = Blindness("topic", "topic 'fraud-features' does not exist")
    cases = {
        "Not ready: no broker answers": status(problem="no broker answers"),
        "not ready: the store": status(watched(FINE), problem="the store is full"),
        "The last reload failed": status(watched(window()), reload_ok=False),
        "none for 1h": status(watched(FINE, blind=Blindness("no_events", "none for 1h"))),
        "does not exist": status(watched(window(state="stalled"), blind=absent)),
        "rejected, most of them as malformed": status(
            watched(window(), events_total=0, rejected_total={"malformed": 9})
        ),
        "Too few events": status(watched(window())),
        "Scores are withheld": status(watched(window(state="stalled"))),
        "Still filling": status(watched(window(feature(), state="filling"))),
    }
    for text, daemon.status in cases.items():
        page.goto(daemon.url)
        expect(page.locator("main")).to_contain_text(text)
        expect(page.locator(".verdict.good, .title .good")).to_have_count(0)


def test_a_refresh_keeps_the_open_row_the_focus_and_what_was_typed(page, daemon):
    calm = [feature(f"f{i}", psi=0.1 - i / 10_000) for i in range(1000)]
    show(page, daemon, watched(window(*calm)), feature="f900")
    row = page.locator(".open .summary")
    expect(row).to_be_in_viewport()
    expect(row).to_be_focused()
    expect(page.locator(".feature")).to_have_count(26)
    before = row.bounding_box()["y"]
    many = [broken(f"f{i}") for i in range(960, 1000)]
    change(page, daemon, watched(window(*calm[:960], *many, hour=1), past=[window(*calm)]))
    expect(row).to_be_focused()
    assert row.bounding_box()["y"] == pytest.approx(before, abs=1)
    expect(page.locator(".feature .name").first).to_have_text("f0")
    page.get_by_role("button", name="Sort again").click()
    expect(page.locator(".feature .name").first).to_have_text("f960")
    page.get_by_label("Find a feature").press_sequentially("F7")
    change(page, daemon, watched(window(*calm)))
    page.keyboard.type("77")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile(r"\?feature=f777&model=fraud&window=1h&filter=F777$"))
    page.reload()
    expect(page.locator(".feature .name")).to_have_text(["f777"])
    expect(page.locator(".bins tbody tr")).to_have_count(7)


def test_a_link_leads_into_a_segment_and_an_unknown_name_is_told(page, daemon):
    features = [*(feature(f"f{i}") for i in range(7)), CALM]
    segments = (SegmentScore("EU", 100, (*features[:7], broken())), SegmentScore("US", 3, ()))
    fraud = watched(window(*features, segments=segments))
    show(page, daemon, fraud, model="fraud", segment="EU", feature="income")
    expect(page.locator(".open .summary")).to_contain_text("100 times larger")
    expect(page.locator(".open .summary")).to_be_in_viewport()
    expect(page.locator(".feature")).to_have_count(8)
    page.get_by_role("link", name="All traffic").click()
    expect(page.locator(".open .summary")).to_contain_text("stable")
    page.goto(f"{daemon.url}?model=fraud&window=2h&segment=Mars&feature=height")
    change(page, daemon, fraud)
    expect(page.locator(".notice")).to_contain_text(["“2h”", "“Mars”", "“height”"])
    page.goto(f"{daemon.url}?model=gone")
    expect(page.locator(".notice")).to_have_text("There is no model “gone” here.")


def test_users_text_stays_text_and_keeps_its_direction_to_itself(page, daemon):
    score = shifted(AWKWARD, bins=(AWKWARD,) * 6, finding="“שלום” is gone, 31% in \u202etraining")
    report = window(
        score,
        segments=(SegmentScore(AWKWARD, 100, (score,)),),
        classifier=adversary(0.9, importance={AWKWARD: 1.0}),
    )
    awkward = watched(report, name=AWKWARD, labels={"team": AWKWARD})
    show(page, daemon, watched(FINE), awkward, model=AWKWARD, feature=AWKWARD)
    for place in ("h1", ".name b", ".bins tbody th", ".segments a", ".importance span"):
        assert page.locator(place).first.text_content() == AWKWARD
    expect(page.locator("img")).to_have_count(0)
    expect(page.locator(".finding bdi")).to_have_text("שלום")
    expect(page.locator(".finding")).to_contain_text(r"31% in \u202etraining")
