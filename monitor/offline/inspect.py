"""What a baseline holds, as plain values and as text for people."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from rich.console import Console
from rich.table import Table

from monitor.arrays import Floats
from monitor.baseline.metrics import metrics_of
from monitor.baseline.model import Baseline, History
from monitor.drift.rules import Rules
from monitor.durations import format_duration, format_instant, parse_duration_ms
from monitor.export.notebook import html_table
from monitor.export.terminal import new_table, plain
from monitor.features.schema import Categorical, Feature, Schema, bin_labels
from monitor.remote import shown

_BAR_WIDTH = 24
_NAMES_SHOWN = 30


def inspect(baseline: Baseline, windows: Iterable[str]) -> dict[str, Any]:
    """The summary, with the default thresholds for these sizes of window."""
    from monitor.drift.classifier.calibration import calibrate
    from monitor.drift.judge import Judge

    schema, judge = baseline.schema, Judge(baseline, Rules())
    calibration = {size: judge.calibration(parse_duration_ms(size))._asdict() for size in windows}
    classifier = calibrate(baseline, np.arange(len(schema.features)))
    adversarial = {
        "threshold": classifier.threshold,
        "left_out": [schema.names[i] for i in classifier.left_out if not schema.is_part[i]],
    }
    return summary(baseline) | {"calibration": calibration, "adversarial": adversarial}


def summary(baseline: Baseline) -> dict[str, Any]:
    schema = baseline.schema
    by_segment = schema.bin_counts(baseline.counts)
    by_feature = np.split(by_segment.sum(axis=0), schema.bin_starts[1:-1])
    importance = baseline.importance.shares if baseline.importance else {}
    segments = None
    if schema.segments:
        shares = by_segment.sum(axis=1)[1:] / by_segment.sum()
        segments = {
            "feature": schema.segments.feature,
            "shares": dict(zip(schema.segments.names, shares.tolist(), strict=True)),
        }
    return {
        "checksum": baseline.checksum,
        "topic": baseline.topic,
        "rows": baseline.rows,
        "effective_rows": round(baseline.effective_rows),
        "reference_rows": len(baseline.reference.codes),
        "time": _time(baseline.history) if baseline.history else None,
        "prediction": schema.prediction,
        "model": _model(baseline),
        "segments": segments,
        "features": {
            name: own | {"importance": importance.get(name)}
            for name, own in _features(schema, by_feature).items()
        },
        "left_out": baseline.left_out,
        "notes": list(baseline.notes),
    }


def _model(baseline: Baseline) -> dict[str, Any] | None:
    schema, quality = baseline.schema, baseline.quality
    if not (task := schema.task):
        return None
    return {
        "task": task.kind,
        "decision_threshold": task.threshold if task.kind == "binary" else None,
        "label": schema.label and schema.label.name,
        "quality": quality and metrics_of(task, quality.sums.unpack().sum(axis=0)),
        "in_sample": quality and quality.in_sample,
    }


def _time(history: History) -> dict[str, Any]:
    return {
        "column": history.column,
        "timezone": history.timezone,
        "start": format_instant(int(history.starts_ms[0])),
        "end": format_instant(history.end_ms),
        "slot": format_duration(history.slot_ms),
    }


def _features(schema: Schema, counts: list[Floats]) -> dict[str, dict[str, Any]]:
    """An embedding, a text or a list shows the bins of its main part."""
    features = dict(zip(schema.names, map(_feature, schema.features, counts), strict=True))
    for column in schema.derived:
        parts = {p: features.pop(column.part(p)) for p in (*column.NUMERIC, *column.CATEGORICAL)}
        features[column.name] = parts[column.MAIN] | {
            "kind": column.KIND,
            "missing_ratio": parts["form"]["missing_ratio"],
            "parts": parts,
        }
    return features


def _feature(feature: Feature, counts: Floats) -> dict[str, Any]:
    expected = (counts / counts.sum()).tolist()
    if isinstance(feature, Categorical):
        kind = "boolean" if feature.boolean else "categorical"
        own: dict[str, Any] = {"categories": len(feature.codes)}
    else:
        bins = feature.interval_bins
        kind = "numeric"
        own = {"edges": [edge for i, edge in enumerate(feature.edges) if bins[i] != bins[i + 1]]}
    return {
        "kind": kind,
        "bins": list(bin_labels(feature)),
        "expected": expected,
        "missing_ratio": expected[-2],
        "invalid_ratio": expected[-1],
        **own,
    }


def print_overview(console: Console, path: object, held: Mapping[str, Any]) -> None:
    console.print(plain(f"Baseline {held['checksum']} in {shown(path)}", "bold"), soft_wrap=True)
    for heading, text in overview(held):
        style = "yellow" if heading == "note" else ""
        console.print(plain(f"  {heading:<11} ", "dim") + plain(text, style), soft_wrap=True)


def overview(held: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    if held["topic"]:
        yield "source", f"past traffic of topic {held['topic']}, not training data"
    rows = f"{held['rows']:,}"
    if held["effective_rows"] != held["rows"]:
        rows += f", worth {held['effective_rows']:,} of equal weight"
    yield "rows", f"{rows}; {held['reference_rows']:,} kept, coded, for the classifier"
    kinds = Counter(feature["kind"] for feature in held["features"].values())
    yield "features", ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())
    yield "", _some(list(held["features"]))
    if held["prediction"]:
        yield "prediction", held["prediction"]
    if (model := held["model"]) and model["quality"]:
        metrics = ", ".join(f"{name} {value:.3g}" for name, value in model["quality"].items())
        yield "quality", f"against {model['label']}: {metrics}"
    ranks = Counter({n: f["importance"] for n, f in held["features"].items() if f["importance"]})
    if ranks:
        yield "importance", _some([f"{name} {_percent(own)}" for name, own in ranks.most_common()])
    if segments := held["segments"]:
        sizes = ", ".join(f"{name} {share:.0%}" for name, share in segments["shares"].items())
        yield "segments", f"by {segments['feature']}: {sizes}"
    if time := held["time"]:
        span = f"{time['start']} to {time['end']} in slots of {time['slot']}"
        yield "time", f"{time['column']}, {span}; hours of the day in {time['timezone']}"
    else:
        yield (
            "time",
            "no time column, so windows are not compared with the same hours of the day and "
            "thresholds are not calibrated: daily cycles may read as skew. Name one with "
            "`skewd baseline --time-column`.",
        )
    by_reason = defaultdict(list)
    for name, reason in held["left_out"].items():
        by_reason[reason].append(name)
    for reason, names in by_reason.items():
        yield "left out", f"{_some(names)} ({reason})"
    for note in held["notes"]:
        yield "note", note


def summary_html(held: Mapping[str, Any]) -> str:
    features = (
        (name, own["kind"], _percent(own["missing_ratio"]), _some(own["bins"][:-2]))
        for name, own in held["features"].items()
    )
    return html_table(f"Baseline {held['checksum']}", (), overview(held)) + html_table(
        "", ("feature", "kind", "missing", "bins"), features
    )


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more


def print_details(console: Console, held: Mapping[str, Any]) -> None:
    """The thresholds for each size of window, and then each feature's bins."""
    windows = held["calibration"]
    console.print()
    for size, learned in windows.items():
        console.print(plain(f"  {size:<11} ", "dim") + plain(learned["note"]), soft_wrap=True)
    auc, unseen = held["adversarial"]["threshold"], held["adversarial"]["left_out"]
    text = f"skewed from an AUC of {auc:.2f}, or more while few rows are scored"
    if unseen:
        text += f"; it does not see {_some(unseen)}, by which any window differs from the rest"
    console.print(plain(f"  {'classifier':<11} ", "dim") + plain(text), soft_wrap=True)
    weighed = any(feature["importance"] for feature in held["features"].values())
    figures = ["missing", *["importance"] * weighed, *(f"PSI limit {size}" for size in windows)]
    table = new_table(["feature", "kind"], figures)
    for name, feature in held["features"].items():
        limits = (f"{learned['thresholds'][name]:.2f}" for learned in windows.values())
        shares = map(_percent, [feature["missing_ratio"], *[feature["importance"]] * weighed])
        table.add_row(plain(name), feature["kind"], *shares, *limits)
    console.print()
    console.print(table)
    for name, feature in held["features"].items():
        for part, own in feature.get("parts", {"": feature}).items():
            console.print()
            console.print(_bin_table(f"{name}: {part}" if part else name, own))


def _bin_table(name: str, feature: Mapping[str, Any]) -> Table:
    table = new_table([name], ["expected"], [""])
    tallest = max(feature["expected"])
    for label, share in zip(feature["bins"], feature["expected"], strict=True):
        bar = plain("━" * round(_BAR_WIDTH * share / tallest), "cyan")
        table.add_row(plain(label), _percent(share), bar)
    return table


def _percent(share: float | None) -> str:
    if share is None:
        return "unknown"
    return "0" if not share else "<0.1%" if share < 0.001 else f"{share:.1%}"
