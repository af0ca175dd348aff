"""Every metric, declared once. Tests hold the docs, the rules and the dashboard to this list."""

import platform
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, Generic, TypeVar, get_args

from monitor.drift.report import FeatureScore, QualityReport, WindowReport, WindowState
from monitor.export.status import ModelStatus, Status

Source = TypeVar("Source")
Values = Mapping[tuple[str, ...], float]

VERSION = version("skewd")


@dataclass(frozen=True, eq=False)
class Metric(Generic[Source]):
    name: str
    labels: tuple[str, ...]  # besides `model` and `window`, which come with the source
    help: str
    read: Callable[[Source], Values]  # by the values of `labels`


def _one(value: float | None) -> Values:
    return {} if value is None else {(): value}


def _seconds(ms: int | None) -> Values:
    return {} if ms is None else {(): ms / 1000}


def _by_feature(
    name: str, help: str, read: Callable[[FeatureScore], float | None]
) -> Metric[WindowReport]:
    def values(window: WindowReport) -> Values:
        return {(f.name,): value for f in window.features if (value := read(f)) is not None}

    return Metric(name, ("feature",), help, values)


def _by_segment(
    name: str, help: str, read: Callable[[FeatureScore], float | None]
) -> Metric[WindowReport]:
    def values(window: WindowReport) -> Values:
        scores = ((segment.name, f) for segment in window.segments for f in segment.features)
        return {(name, f.name): value for name, f in scores if (value := read(f)) is not None}

    return Metric(name, ("segment", "feature"), help, values)


def _quality(quality: QualityReport | None, *labels: str) -> Values:
    return {
        (*labels, metric, source): value
        for source, values in (quality.sources if quality else {}).items()
        for metric, value in (values or {}).items()
    }


def _out_of_range(feature: FeatureScore) -> float | None:
    below, above = feature.below_range_ratio, feature.above_range_ratio
    return None if below is None or above is None else below + above


# fmt: off
WINDOW_METRICS: tuple[Metric[WindowReport], ...] = (
    _by_feature("skewd_psi",
        "Population stability index of the feature against the baseline.", lambda f: f.psi),
    _by_feature("skewd_psi_threshold",
        "The PSI that the feature must reach to be skewed.", lambda f: f.threshold),
    _by_feature("skewd_feature_skewed",
        "1 when the feature is skewed, else 0. Use this, not the PSI.", lambda f: f.skewed),
    _by_feature("skewd_feature_broken",
        "1 when the feature is unlike every window that skewd knows, else 0.", lambda f: f.broken),
    _by_feature("skewd_feature_critical",
        "1 for each broken feature that matters to the model, or may.",
        lambda f: f.critical or None),
    _by_feature("skewd_feature_since_timestamp_seconds",
        "When the change began, for each skewed feature.",
        lambda f: f.since_ms and f.since_ms / 1000),
    _by_feature("skewd_feature_impact",
        "An estimate of how far the feature's change moves the predictions.", lambda f: f.impact),
    Metric("skewd_feature_skew_cause", ("feature", "cause"),
        "1 for each skewed feature. The cause is distribution, missing or invalid.",
        lambda w: {(f.name, f.cause): 1 for f in w.features if f.cause}),
    _by_feature("skewd_feature_prediction",
        "1 for the feature that is the model's prediction.", lambda f: f.prediction or None),
    _by_feature("skewd_feature_missing_ratio",
        "Share of events in which the feature is null, absent or NaN.", lambda f: f.missing_ratio),
    _by_feature("skewd_feature_invalid_ratio",
        "Share of events in which the feature is infinite or of the wrong type.",
        lambda f: f.invalid_ratio),
    _by_feature("skewd_feature_unseen_ratio",
        "Share of events with a category that training never had. Categorical features only.",
        lambda f: f.unseen_ratio),
    _by_feature("skewd_feature_out_of_range_ratio",
        "Share of events below or above the training range. Numeric features only.", _out_of_range),
    Metric("skewd_prediction_mean", (),
        "The mean of the predictions. Absent for classes.",
        lambda w: _one(w.prediction.mean if w.prediction else None)),
    Metric("skewd_prediction_positive_ratio", (),
        "Share of a binary model's predictions that are positive.",
        lambda w: _one(w.prediction.positive_rate if w.prediction else None)),
    Metric("skewd_quality", ("metric", "source"),
        "A measure of the model's quality. The source is baseline, measured or estimated.",
        lambda w: _quality(w.quality)),
    Metric("skewd_quality_degraded", (),
        "1 when quality is below the baseline's ordinary range by more than noise, else 0.",
        lambda w: _one(w.quality.degraded if w.quality else None)),
    Metric("skewd_quality_outcomes", (),
        "Outcomes settled in the window, which the measured quality rests on.",
        lambda w: _one(w.quality.labelled if w.quality else None)),
    Metric("skewd_window_events", (), "Events in the window.", lambda w: _one(w.events)),
    Metric("skewd_window_end_timestamp_seconds", (),
        "Where the window ends, in event time.", lambda w: _seconds(w.end_ms)),
    Metric("skewd_window_state", ("state",),
        "1 for the window's state, 0 for the rest: scored, filling, too_few_events or stalled.",
        lambda w: {(state,): state == w.state for state in get_args(WindowState)}),
    Metric("skewd_segment_events", ("segment",),
        "Events of the segment in the window.",
        lambda w: {(s.name,): s.events for s in w.segments}),
    _by_segment("skewd_segment_psi",
        "PSI of the feature against the segment's own training rows.", lambda f: f.psi),
    _by_segment("skewd_segment_psi_threshold",
        "The PSI that the feature must reach to be skewed in the segment.", lambda f: f.threshold),
    _by_segment("skewd_segment_feature_skewed",
        "1 when the feature is skewed in the segment, else 0.", lambda f: f.skewed),
    _by_segment("skewd_segment_feature_broken",
        "1 for each feature that is broken in the segment.", lambda f: f.broken or None),
    _by_segment("skewd_segment_feature_critical",
        "1 for each of those that matters to the model, or may.", lambda f: f.critical or None),
    Metric("skewd_segment_quality", ("segment", "metric", "source"),
        "The model's quality in the segment.",
        lambda w: {k: v for s in w.segments for k, v in _quality(s.quality, s.name).items()}),
    Metric("skewd_segment_quality_degraded", ("segment",),
        "1 when quality has fallen in the segment, else 0.",
        lambda w: {(s.name,): s.quality.degraded for s in w.segments if s.quality}),
)

MODEL_METRICS: tuple[Metric[ModelStatus], ...] = (
    Metric("skewd_adversarial_auc", (),
        "How well a classifier tells live rows from training rows: 0.5 is not at all.",
        lambda m: _one(m.adversary.auc if m.adversary else None)),
    Metric("skewd_adversarial_threshold", (),
        "The AUC that the model must reach to be skewed.",
        lambda m: _one(m.adversary.threshold if m.adversary else None)),
    Metric("skewd_adversarial_skewed", (),
        "1 when the classifier finds skew, else 0.",
        lambda m: _one(m.adversary.skewed if m.adversary else None)),
    Metric("skewd_adversarial_broken", (),
        "1 when a dependence between features is gone, else 0.",
        lambda m: _one(m.adversary.broken if m.adversary else None)),
    Metric("skewd_adversarial_critical", (),
        "1 when that break matters to the model, or may, else 0.",
        lambda m: _one(m.adversary.critical if m.adversary else None)),
    Metric(
        "skewd_adversarial_importance",
        ("feature",),
        "The feature's share in what the classifier has found.",
        lambda m: (
            {(k,): v for k, v in sorted(m.adversary.importance.items())} if m.adversary else {}
        ),
    ),
    Metric(
        "skewd_feature_importance",
        ("feature",),
        "The feature's share in the model's predictions, from the baseline.",
        lambda m: {
            (f.name,): f.importance
            for f in max((w.features for w in m.windows), key=len, default=())
            if f.importance is not None
        },
    ),
    Metric(
        "skewd_distance",
        ("window", "feature", "distance"),
        "Each distance from the baseline that the model lists in `distances`.",
        lambda m: {
            (w.name, f.name, distance): f.distances[distance]
            for distance in m.distances
            for w in m.windows
            for f in w.features
            if distance in f.distances
        },
    ),
    Metric("skewd_canary_decided", (),
        "1 once a model with `against` has passed or failed, else 0.",
        lambda m: _one(m.canary.decided if m.canary else None)),
    Metric("skewd_canary_passed", (),
        "1 while it has passed, else 0.", lambda m: _one(m.canary.passed if m.canary else None)),
    Metric("skewd_canary_events", (),
        "The canary's events that its verdict rests on.",
        lambda m: _one(m.canary.events if m.canary else None)),
    Metric("skewd_model_blind", ("cause",),
        "1 when the model cannot show scores of current events, else 0 with an empty cause.",
        lambda m: {(m.blind.cause,): 1} if m.blind else {("",): 0}),
    Metric("skewd_model_waiting", (),
        "1 while it is in order that the model has no scores yet, else 0.",
        lambda m: _one(m.waiting is not None)),
    Metric("skewd_baseline_info", ("checksum", "calibrated"),
        "1. Names the baseline in use, and says whether its thresholds are calibrated.",
        lambda m: {(m.checksum, str(m.calibrated).lower()): 1}),
    Metric("skewd_model_info", ("topic",),
        "1. Names the topic that the model is read from.", lambda m: {(m.topic,): 1}),
    Metric("skewd_events_total", (),
        "Events counted by this process.", lambda m: _one(m.events_total)),
    Metric("skewd_events_rejected_total", ("reason",),
        "Messages or rows that this process could not count.",
        lambda m: {(reason,): count for reason, count in m.rejected_total.items()}),
    Metric("skewd_outcomes_total", ("result",),
        "Outcomes by what became of them. Every replica shows the same totals.",
        lambda m: {(result,): count for result, count in m.outcomes_total.items()}),
    Metric("skewd_last_event_timestamp_seconds", (),
        "When any replica last counted an event or, before the first, began to look.",
        lambda m: _seconds(m.last_event_ms)),
    Metric("skewd_expect_events_within_seconds", (),
        "The longest silence that is normal for the model. Absent when set to never.",
        lambda m: _seconds(m.expect_events_within_ms)),
)

# Its source is a model's sentences, which `exposition` holds steady.
FINDINGS: Metric[Values] = Metric(
    "skewd_finding_rank",
    ("about", "verdict", "feature", "segment", "finding"),
    "Carries a sentence to the alerts. The value is its place in the model's list.",
    lambda sentences: sentences,
)

DAEMON_METRICS: tuple[Metric[Status], ...] = (
    Metric("skewd_consumer_lag_messages", ("topic", "partition"),
        "Offsets left to read, for the partitions that this process reads.",
        lambda s: {(topic, str(number)): lag for (topic, number), lag in s.lag.items()}),
    Metric("skewd_offset_resets_total", ("topic", "reason"),
        "Times that the next offset to read was gone. The reason is retention or topic_recreated.",
        lambda s: {(topic, reason): n for (topic, reason), n in s.offset_resets_total.items()}),
    Metric("skewd_healthy", (), "1 while the main loop is turning.", lambda s: _one(s.healthy)),
    Metric("skewd_ready", (),
        "1 when the state is loaded and the broker is reached.", lambda s: _one(s.problem is None)),
    Metric("skewd_broker_up", (), "1 while Kafka answers.", lambda s: _one(s.broker_up)),
    Metric("skewd_store_up", (), "1 while counts can be stored.", lambda s: _one(s.store_up)),
    Metric("skewd_config_last_reload_successful", (),
        "0 when the config or a baseline on disk was refused, and the old one is still running.",
        lambda s: _one(s.reload_ok)),
    Metric("skewd_status_page_info", ("url",),
        "1. Carries external_url to the links in alerts. Absent when that is not set.",
        lambda s: {(s.external_url.rstrip("/"),): 1} if s.external_url else {}),
    Metric("skewd_build_info", ("version", "python_version"),
        "1. Names the release.", lambda s: {(VERSION, platform.python_version()): 1}),
)
# fmt: on

METRICS: tuple[Metric[Any], ...] = (*WINDOW_METRICS, *MODEL_METRICS, FINDINGS, *DAEMON_METRICS)

# A model's routing labels go on all of its series, and from there on its alerts.
RESERVED_LABELS = frozenset(
    {"model", "window", *(label for metric in METRICS for label in metric.labels)}
    | {"alertname", "severity", "le", "quantile"}
    | {"job", "namespace", "instance", "pod", "node", "pod_template_hash"}
)
