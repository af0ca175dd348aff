"""How good the model was on the training rows, and how far that varied over time."""

from dataclasses import replace
from typing import TYPE_CHECKING

import msgspec
import numpy as np
import pyarrow as pa
import scipy  # which loads each of its parts on first use

from monitor.arrays import Codes, Floats, Ints, pack
from monitor.baseline.importance import given_importance, learned_importance, read_importance
from monitor.baseline.metrics import (
    CHECKS,
    LEAST_OUTCOMES,
    levels_of,
    metrics_of,
    misses_and_hits,
    noise_of,
    outcome_count,
    values_of,
)
from monitor.baseline.model import Baseline, Quality
from monitor.baseline.options import FitOptions
from monitor.baseline.sample import TrainingSample, weights_of
from monitor.baseline.task import with_task
from monitor.durations import DAY_MS, HOUR_MS, MINUTE_MS
from monitor.errors import InputError
from monitor.features.coder import Coder
from monitor.features.schema import Schema
from monitor.features.task import Task
from monitor.tables.rows import batch_of
from monitor.tables.table import Table
from monitor.tables.times import NO_TIME

if TYPE_CHECKING:
    from monitor.baseline.surrogate import Surrogate

SIZES_MS = (5 * MINUTE_MS, HOUR_MS, 6 * HOUR_MS, *(days * DAY_MS for days in (1, 2, 4, 7, 14, 28)))
IN_SAMPLE_GAP = 0.04  # in the levels of `monitor.baseline.metrics`
BACKWARDS_AUC = 0.4  # below it, the score is likely that of the other class
MEMORIZED = 0.1  # of the surrogate's error
LEAST_WINDOWS = 6  # of a size, to say how far they vary
SEGMENT_PRIOR = 200  # outcomes' worth of the whole model's calibration in each segment's


def with_model(
    baseline: Baseline,
    table: Table,
    sampled: TrainingSample,
    codes: Codes,
    times_ms: Ints | None,
    options: FitOptions,
) -> Baseline:
    """Add what the prediction and the label say. The codes and times are the sample's."""
    notes = list(baseline.notes)
    schema = with_task(baseline.schema, sampled.sample, options, notes)
    importance = surrogate = None
    if options.importance is not None:
        importance = given_importance(read_importance(options.importance), schema, notes)
    quality = _quality(table, sampled, schema, times_ms, options.weight_column)
    if schema.task and quality and _auc(schema.task, quality) < BACKWARDS_AUC:
        notes.append(f"Higher values of {schema.prediction!r} go with fewer positive labels.")
    if quality or (not importance and (schema.task or options.label)):
        from monitor.baseline.surrogate import train_surrogate  # scikit-learn is slow to load

        surrogate = train_surrogate(sampled, schema, codes, options.label, notes)
    if surrogate and not importance:
        importance = learned_importance(surrogate, schema, notes)
    if surrogate and quality and _looks_in_sample(sampled, schema, surrogate):
        quality = msgspec.structs.replace(quality, in_sample=True)
        notes.append(
            f"The predictions in {schema.prediction!r} look in-sample: made on rows that the model "
            "was trained on. Live quality would then always look worse. Use held-out or "
            "out-of-fold predictions."
        )
    notes_ = tuple(notes)
    return replace(baseline, schema=schema, notes=notes_, importance=importance, quality=quality)


def _quality(
    table: Table,
    sampled: TrainingSample,
    schema: Schema,
    times_ms: Ints | None,
    weight_column: str | None,
) -> Quality | None:
    """Its level is counted over the whole table, and its variation over the sample."""
    if not (schema.task and schema.label):
        return None
    task, segments = schema.task, schema.counts_shape[0]
    columns = [schema.prediction, schema.label.name, weight_column]
    columns.append(schema.segments.feature if schema.segments else None)
    sums, unweighted = np.zeros((2, segments, task.outcome_width))
    for rows in table.batches(filter(None, columns), "Measuring"):
        own = _outcomes(rows, schema)
        sums += task.outcome_sums(
            *own, segments, weights_of(rows, weight_column) / sampled.heaviest
        )
        unweighted += task.outcome_sums(*own, segments)
    if not outcome_count(sums).any():
        raise InputError(
            f"no row has both a prediction in {schema.prediction!r} and a label in "
            f"{schema.label.name!r}: check --prediction and --label"
        )
    if weight_column:  # rounding takes the order of the rows out of inexact sums
        sums *= outcome_count(unweighted).sum() / outcome_count(sums).sum()
        sums = sums.astype(np.float32).astype(np.float64)

    scores, labels, segment_of = _outcomes(sampled.sample, schema)
    noises, variances = [], []
    for i, (whole, rows_) in enumerate(zip(_scopes(sums), _scopes(unweighted), strict=True)):
        by_size = {0: np.zeros_like(levels_of(task, whole))}
        if times_ms is not None:
            kept = (times_ms > NO_TIME // 2) & ((segment_of == i) | (i == 0))
            sample = scores[kept], labels[kept], times_ms[kept], sampled.weights[kept]
            by_size = _variation(task, *sample) or by_size
        noises.append(noise_of(task, rows_, whole).tolist())
        variances.append({size: own.tolist() for size, own in by_size.items()})
    chances = None if task.kind == "regression" else pack(_chances(task, sums))
    return Quality(pack(sums), chances, noises, variances)


def _auc(task: Task, quality: Quality) -> float:
    return metrics_of(task, quality.sums.unpack().sum(axis=0)).get("auc", 1.0)


def _outcomes(rows: pa.RecordBatch | pa.Table, schema: Schema) -> tuple[Floats, Floats, Ints]:
    """Each row's score, label and segment."""
    batch = batch_of(rows, schema)
    segments = Coder(schema).in_segments(batch, np.zeros(len(batch), np.int64))
    assert batch.labels is not None
    return schema.scores_of(batch), batch.labels, segments


def _scopes(sums: Floats) -> list[Floats]:
    """All the traffic, and then each named segment."""
    return [sums.sum(axis=0), *sums[1:]]


def _variation(
    task: Task, scores: Floats, labels: Floats, times_ms: Ints, weights: Floats
) -> dict[int, Floats]:
    """By size of window: how far each check strayed from the whole period's, beyond its noise."""
    whole = task.outcome_sums(scores, labels, np.zeros_like(times_ms), 1, weights)[0]
    found = {}
    for size_ms in SIZES_MS:
        _, windows, rows = np.unique(times_ms // size_ms, return_inverse=True, return_counts=True)
        busy = (rows >= 2 * LEAST_OUTCOMES)[windows]
        starts, windows = np.unique(windows[busy], return_inverse=True)
        if len(starts) < LEAST_WINDOWS or busy.mean() < 0.5:
            continue
        own = scores[busy], labels[busy], windows, len(starts)
        gaps = levels_of(task, task.outcome_sums(*own, weights[busy])) - levels_of(task, whole)
        noises = noise_of(task, task.outcome_sums(*own), whole)
        variances = np.array([_excess(*pair) for pair in zip(gaps.T, noises.T, strict=True)])
        if not np.isnan(variances).all():
            found[size_ms] = variances
    # A check with too few outcomes in short windows takes what longer ones show.
    longer = np.zeros(1)
    for size_ms in reversed(found):
        found[size_ms] = longer = np.where(np.isnan(found[size_ms]), longer, found[size_ms])
    return found


def _excess(gaps: Floats, noises: Floats) -> float:
    """A random-effects variance (DerSimonian and Laird, 1986); 0 where chance explains the gaps."""
    usable = np.isfinite(gaps + noises)
    gaps, noises, count = gaps[usable], noises[usable], int(usable.sum())
    if count < LEAST_WINDOWS:
        return np.nan
    beyond = (gaps**2 / noises).sum() - count
    if beyond < 2 * np.sqrt(2 * count):
        return 0.0
    return float(beyond / (1 / noises).sum() * (1 + 4 / count))  # few windows understate it


def _looks_in_sample(sampled: TrainingSample, schema: Schema, surrogate: "Surrogate") -> bool:
    """A model remembers the labels that it was trained on, and the surrogate cannot copy that.

    A model that is merely better than its copy is right on average where the two differ. One that
    remembers was pulled part of the way to each label, so the label lies further on still.
    """
    assert schema.task
    task, guesses = schema.task, surrogate.guesses
    scores, labels, _ = _outcomes(sampled.sample.take(surrogate.held_out), schema)
    alike = np.zeros(len(scores), np.int64), 1
    own, copied = (task.outcome_sums(each, labels, *alike)[0] for each in (scores, guesses))
    gap = (levels_of(task, own) - levels_of(task, copied))[0]
    if not gap > max(IN_SAMPLE_GAP, 2 * np.sqrt(noise_of(task, own, copied)[0])):
        return False
    name = CHECKS[task.kind][0]
    errors = [abs((name != "mae") - values_of(task, sums)[name]) for sums in (own, copied)]
    if task.probability or task.kind == "regression":
        pulls = (scores - guesses) * np.where(np.isfinite(labels), labels - scores, 0)
        if pulls.sum() > 3 * np.linalg.norm(pulls):
            return True
    return bool(errors[0] < MEMORIZED * errors[1])


def _chances(task: Task, sums: Floats) -> Floats:
    """Segments by bins: how likely a hit is. For a binary model it never falls as scores rise."""
    misses, hits = misses_and_hits(sums)
    counts = misses + hits
    overall = _calibrated(task, hits.sum(axis=0), counts.sum(axis=0))
    prior = SEGMENT_PRIOR * counts.sum(axis=0) / counts.sum()
    pairs = zip(hits + prior * overall, counts + prior, strict=True)
    return np.array([_calibrated(task, *pair) for pair in pairs])


def _calibrated(task: Task, hits: Floats, counts: Floats) -> Floats:
    seen = np.flatnonzero(counts)
    rates = hits[seen] / counts[seen]
    if task.kind == "binary":
        rates = scipy.optimize.isotonic_regression(rates, weights=counts[seen]).x
        return np.asarray(np.interp(np.arange(task.bins), seen, rates))
    chances = np.full(task.bins, hits.sum() / counts.sum())
    chances[seen] = rates
    return chances
