import numpy as np

from monitor.export.history import MOST_INCIDENTS, MOST_MOMENTS, History, score_table
from tests.support.reports import APRIL_MS, HOUR_MS, broken, feature, shifted, window

CALM = feature("income")


def after(*windows, history=None):
    history = history or History()
    for each in windows:
        history = history.after(each)
    return history


def test_an_incident_runs_from_its_onset_to_its_last_window_and_outlasts_a_gap():
    worse = broken(psi=9.0, finding="all missing")
    scores = [[CALM], [broken()], [], [worse], [broken()]]
    history = after(*(window(*each, hour=hour) for hour, each in enumerate(scores)))
    assert (len(history.ongoing), history.ended) == (1, ())
    history = history.after(window(CALM, hour=5))
    [incident] = history.ended
    assert (incident.start_ms, incident.end_ms) == (broken().since_ms, APRIL_MS + 5 * HOUR_MS)
    assert (incident.finding.text, history.ongoing) == ("all missing", ())


def test_skew_that_comes_and_goes_does_not_push_out_a_break():
    flapping = (window(shifted() if hour % 2 else CALM, hour=hour) for hour in range(1, 501))
    history = after(window(broken()), *flapping)
    assert (len(history.moments), len(history.ended)) == (MOST_MOMENTS, MOST_INCIDENTS)
    assert sum(incident.finding.broken for incident in history.ended) == 1


def test_what_is_stored_is_small_and_keeps_the_features_that_are_wrong():
    rng = np.random.default_rng(0)
    calm = [feature(f"f{i}", psi=psi) for i, psi in enumerate(rng.random(1000) / 10)]
    history = after(*(window(*calm, broken(), hour=hour) for hour in range(MOST_MOMENTS)))
    stored = history.encode()
    assert len(stored) < 200_000
    resumed = History.decode(stored).after(window(*calm, broken(), hour=MOST_MOMENTS))
    table = score_table(resumed.moments, len(resumed.features))
    assert resumed.features == history.features
    assert (table["psi"][-1] == np.float32(broken().psi)).all()
    assert np.isnan(table["psi"][:, 0]).sum() == 901  # unknown, and not zero
    assert [incident.first for incident in resumed.ongoing] == [0]
