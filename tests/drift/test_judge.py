"""The verdict where the baseline has no times."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import jensenshannon
from scipy.stats import ks_2samp, wasserstein_distance

from benchmarks.accuracy import faults
from benchmarks.accuracy.data import independent
from monitor import Baseline, detect_skew
from monitor.drift.judge import Judge
from monitor.drift.rules import Rules
from monitor.errors import InputError
from monitor.windows.timeline import Window
from tests.support.verdicts import flagged, related, reports, scores, share_flagged


@pytest.fixture(scope="module")
def baseline():
    return Baseline.fit(related(20_000), prediction="c")


def moved(rows=1000, by=1.0):
    live = related(rows, seed=1)
    return live.assign(a=live.a + by)


def random_window(baseline, events, seed, **options):
    """Counts of any shape: each feature's events go to its cells at random."""
    random, sizes = np.random.default_rng(seed), np.diff(baseline.schema.cell_starts)
    counts = [random.multinomial(events, random.dirichlet(np.full(n, 0.2))) for n in sizes]
    return Window("w", None, None, events, np.concatenate(counts)[None], **options)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(1, 10**9), st.integers(0, 1000), st.sampled_from([1e-10, 1e-4]))
def test_any_counts_get_a_verdict_that_a_reader_can_check(baseline, events, seed, eps):
    judge = Judge(baseline, Rules(eps=eps, min_events=1))
    for score in judge.window(random_window(baseline, events, seed)).features:
        again = detect_skew({0: score.expected}, {0: score.counts / events}, eps=eps)[0]
        assert score.psi == pytest.approx(again["psi"], abs=1e-9)
        assert (score.counts.sum(), score.expected.sum()) == (events, pytest.approx(1))
        assert len(score.bins) == len(score.counts)
        assert score.reason
        assert (score.cause is not None) == score.skewed
        assert (score.kind is not None) == bool(score.finding) == score.skewed >= score.broken
        assert "nan" not in score.finding
        assert all(0 <= value < np.inf for value in score.distances.values())


def test_judging_a_window_changes_nothing(baseline):
    judge = Judge(baseline, Rules())
    first, _, again = (judge.window(random_window(baseline, 500, seed)) for seed in (0, 1, 0))
    assert [(s.psi, s.reason) for s in first.features] == [
        (s.psi, s.reason) for s in again.features
    ]


def test_a_shifted_feature_is_flagged_and_no_other(baseline):
    [window] = reports(baseline, moved(), "1000")
    assert flagged([window]) == [{"a"}]
    assert [score.name for score in window.features if score.prediction] == ["c"]
    assert (window.state, window.calibrated) == ("scored", False)
    assert {score.threshold for score in window.features} == {0.2}


def test_noise_in_small_windows_raises_no_flag():
    baseline, live = Baseline.fit(independent(20_000, seed=0)), independent(20_000, seed=1)
    windows = reports(baseline, live, "100")
    assert np.mean([any(s.psi >= 0.2 for s in window.features) for window in windows]) > 0.9
    assert share_flagged(windows) <= 0.01
    assert "sampling noise" in max(windows[0].features, key=lambda score: score.psi).reason


def test_a_small_baseline_is_noisy_too():
    assert share_flagged(reports(Baseline.fit(related(60)), related(20_000, 1), "10000")) == 0


def test_a_slight_shift_is_no_skew_however_significant(baseline):
    assert flagged(reports(baseline, moved(100_000, by=0.1), "100000")) == [set()]


def test_too_few_events_get_no_scores(baseline):
    [window] = reports(baseline, moved(99), "99")
    assert (window.state, window.features) == ("too_few_events", ())
    assert flagged(reports(baseline, moved(99, by=3), "99", min_events=50)) == [{"a"}]


def test_an_empty_window_is_never_scored(baseline):
    report = Judge(baseline, Rules(min_events=0)).window(random_window(baseline, 0, 0))
    assert report.state == "too_few_events"


def test_a_filling_window_shows_scores_and_raises_no_skew(baseline):
    report = Judge(baseline, Rules()).window(random_window(baseline, 1000, 0, filling=True))
    assert report.state == "filling"
    assert flagged([report]) == [set()]
    assert report.features[0].psi > 1
    assert "filling" in report.features[0].reason


def test_the_users_rules_win(baseline):
    assert flagged(reports(baseline, moved(), "1000", thresholds={"a": 50})) == [set()]
    assert flagged(reports(baseline, moved(5000, 0.3), "5000", thresholds={"a": 0.03})) == [{"a"}]
    assert not scores(reports(baseline, moved(), "1000", ignore=frozenset("a")), "a")


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (Rules(thresholds={"aloen": 1}), "thresholds: .*'aloen'.*did you mean 'alone'"),
        (Rules(ignore=frozenset({"zzz"})), "ignore: .*'zzz'.*skewd inspect"),
        (Rules(ignore=frozenset({"a", "b", "c", "alone", "size"})), "no feature is left"),
    ],
)
def test_rules_that_do_not_fit_the_baseline_are_refused(baseline, rules, message):
    with pytest.raises(InputError, match=message):
        Judge(baseline, rules)


@pytest.mark.parametrize(("value", "cause"), [(np.nan, "missing"), (np.inf, "invalid")])
def test_a_high_threshold_does_not_hide_broken_values(baseline, value, cause):
    live = related(1000, seed=1)
    live.loc[:299, "a"] = value
    [score] = scores(reports(baseline, live, "1000", thresholds={"a": 50}), "a")
    assert score.cause == cause
    assert score.finding == f"30% {cause}, none in training"


def test_values_that_stop_being_missing_are_not_called_missing():
    baseline = Baseline.fit(faults.broken(related(5000), "a", faults.nulled(0.4)))
    [score] = scores(reports(baseline, related(1000, seed=1), "1000"), "a")
    assert score.cause == "distribution"


def test_ratios_say_where_the_strange_values_are(baseline):
    live = pd.DataFrame(related(1000, seed=1))
    live["a"] = [np.nan] * 100 + [np.inf] * 50 + [-99] * 20 + [99] * 10 + [0] * 820
    live.loc[:39, "size"] = "huge"
    windows = reports(baseline, live, "1000")
    [a], [size] = scores(windows, "a"), scores(windows, "size")
    assert (a.missing_ratio, a.invalid_ratio, a.unseen_ratio) == (0.1, 0.05, None)
    assert (a.below_range_ratio, a.above_range_ratio) == (0.02, 0.01)
    assert (size.unseen_ratio, size.below_range_ratio) == (0.04, None)


def test_an_eps_of_zero_gives_no_nan(baseline):
    [window] = reports(baseline, moved(), "1000", eps=0)
    assert np.isfinite([score.psi for score in window.features]).all()


def test_distances_agree_with_scipy(baseline):
    training, live = related(20_000), moved(5000, by=0.5)
    [a] = scores(reports(baseline, live, "5000"), "a")
    shares = a.counts / a.counts.sum()
    assert a.distances == {
        "jensen_shannon": pytest.approx(jensenshannon(a.expected, shares, base=2)),
        "l_infinity": pytest.approx(abs(a.expected - shares).max()),
        "total_variation": pytest.approx(abs(a.expected - shares).sum() / 2),
        "kolmogorov_smirnov": pytest.approx(ks_2samp(training.a, live.a).statistic, abs=0.01),
        "wasserstein": pytest.approx(wasserstein_distance(training.a, live.a), rel=0.15),
    }
    [size] = scores(reports(baseline, live, "5000"), "size")
    assert set(size.distances) == {"jensen_shannon", "l_infinity", "total_variation"}


@pytest.mark.parametrize(
    ("draw", "fault"),
    [
        (lambda r, n: r.normal(600, 50, n), lambda x: np.where(np.arange(len(x)) % 7, x, -999)),
        (
            lambda r, n: np.append(r.normal(600, 50, n - 1), -5000),
            lambda x: np.where(np.arange(len(x)) % 7, x, -999),
        ),
        (lambda r, n: r.random(n) < 0.005, lambda x: x & False),
        (lambda r, n: np.where(r.random(n) < 0.97, 0, r.lognormal(size=n)), lambda x: 100 * x),
    ],
    ids=[
        "a sentinel",
        "one within range",
        "a rare flag is never true",
        "a sparse column in another unit",
    ],
)
def test_faults_that_hardly_move_the_psi_are_skew(draw, fault):
    random = np.random.default_rng(0)
    baseline, live = Baseline.fit(pd.DataFrame({"x": draw(random, 50_000)})), draw(random, 5000)
    assert flagged(reports(baseline, pd.DataFrame({"x": live}), "5000")) == [set()]
    assert flagged(reports(baseline, pd.DataFrame({"x": fault(live)}), "5000")) == [{"x"}]


@pytest.mark.parametrize("common", [0.03728461, -1.3e-17])
def test_a_common_value_with_fewer_decimals_is_no_flood(common):
    random = np.random.default_rng(0)
    x = np.where(random.random(40_000) < 0.25, common, random.normal(size=40_000))
    baseline = Baseline.fit(pd.DataFrame({"x": x[:20_000]}))
    assert share_flagged(reports(baseline, pd.DataFrame({"x": x[20_000:].round(6)}), "500")) == 0
