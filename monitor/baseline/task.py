"""What kind of model a baseline is of, going by its prediction and its label."""

import math
from dataclasses import replace

import msgspec
import numpy as np
import pyarrow as pa
import scipy  # which loads each of its parts on first use

from monitor.arrays import Floats
from monitor.baseline.categories import CategoryCounts, count_categories
from monitor.baseline.options import FitOptions
from monitor.errors import InputError
from monitor.features.schema import (
    NEGATIVE,
    POSITIVE,
    UNSEEN,
    Categorical,
    Feature,
    Numeric,
    Schema,
)
from monitor.features.task import Task
from monitor.tables.columns import codes_of, numbers_of

MOST_CLASSES = 200  # each has a code of its own
MOST_NUMBERED_CLASSES = 50  # whole numbers with more values than this are amounts
SCORE_QUANTILES = 128
_TRUE_WORDS = ("yes", "y", "t", "true", "positive")


def with_task(schema: Schema, rows: pa.Table, options: FitOptions, notes: list[str]) -> Schema:
    """Without a prediction there is no task, and no outcome is ever read."""
    if not schema.prediction:
        return schema
    prediction = schema.features[schema.names.index(schema.prediction)]
    column = rows[prediction.name]
    outcomes = classes_of(rows, options.label) if options.label else None
    if isinstance(prediction, Categorical):
        task, label = _of_categories(prediction, rows, outcomes, options, notes)
    elif not np.isfinite(numbers_of(column)).any():
        return schema
    else:
        task, label = _of_numbers(numbers_of(column), rows, outcomes, options, notes)
    return replace(schema, task=task, label=label)


def classes_of(rows: pa.Table, label: str) -> CategoryCounts:
    classes = count_categories(rows[label], np.ones(len(rows)))
    if len(classes.rows) < 2:
        held = "only one value" if classes.rows else "no values"
        raise InputError(f"--label {label!r} holds {held}: name the column of the true outcomes")
    return classes


def holds_numbers(column: pa.Array) -> bool:
    numbers = numbers_of(column)
    return bool(np.isinf(numbers).sum() < 0.1 * np.isfinite(numbers).sum())


def _of_categories(
    prediction: Categorical,
    rows: pa.Table,
    outcomes: CategoryCounts | None,
    options: FitOptions,
    notes: list[str],
) -> tuple[Task, Feature | None]:
    label = None
    if options.label:
        label = msgspec.structs.replace(prediction, name=options.label)
        if not (codes_of(rows[options.label], label) > UNSEEN).any():
            raise InputError(
                f"--prediction {prediction.name!r} and --label {label.name!r} share no value: "
                "write each class the same way in both"
            )
    classes = outcomes or count_categories(rows[prediction.name], np.ones(len(rows)))
    if prediction.boolean and classes.boolean:
        return _of_decisions(prediction, options.label, "0", "1")
    if len(classes.rows) == 2 and prediction.codes.keys() <= classes.rows.keys():
        negative, positive = sorted(classes.commonest(), key=lambda c: c.lower() in _TRUE_WORDS)
        notes.append(f"{positive!r} is taken as the positive class.")
        return _of_decisions(prediction, options.label, negative, positive)
    if label and len(prediction.codes) > MOST_CLASSES:
        notes.append(f"Accuracy does not tell apart classes rarer than the first {MOST_CLASSES}.")
    return Task(
        "classes", tuple(code + 0.5 for code in range(UNSEEN, prediction.code_count))
    ), label


def _of_decisions(
    prediction: Categorical, label: str | None, negative: str, positive: str
) -> tuple[Task, Feature | None]:
    """A class that was never predicted has no code of its own."""
    codes = prediction.codes.get(negative, UNSEEN), prediction.codes.get(positive, UNSEEN)
    task = Task("binary", (0.5,), probability=True, classes=codes)
    return task, _binary_label(label, negative, positive, prediction.boolean) if label else None


def _of_numbers(
    numbers: Floats,
    rows: pa.Table,
    outcomes: CategoryCounts | None,
    options: FitOptions,
    notes: list[str],
) -> tuple[Task, Feature | None]:
    scores, name = numbers[np.isfinite(numbers)], options.label or ""
    probability = bool(scores.min() >= 0 and scores.max() <= 1)
    if not outcomes:
        if probability or options.decision_threshold != FitOptions.decision_threshold:
            return _binary(scores, options.decision_threshold, probability, notes), None
        return _regression(scores), None

    labels, values = numbers_of(rows[name]), np.unique(scores)
    among_labels = len(values) <= MOST_NUMBERED_CLASSES and np.isin(values, labels).all()
    numbered = among_labels and (values == np.floor(values)).all()
    if len(outcomes.rows) == 2:
        first, second = sorted(outcomes.rows)
        label = _binary_label(name, first, second, outcomes.boolean)
        if not outcomes.boolean:  # the positive class is the one that scores higher
            codes, known = codes_of(rows[name], label), np.isfinite(numbers)
            low, high = (numbers[known & (codes == code)] for code in (NEGATIVE, POSITIVE))
            if low.sum() * len(high) > high.sum() * len(low):
                label = _binary_label(name, second, first, False)
            notes.append(f"{label.labels[1]!r} is taken as the positive class.")
        hard = numbered and len(values) == 2
        threshold = float(values[1]) if hard else options.decision_threshold
        return _binary(scores, threshold, probability, notes), label
    if not holds_numbers(rows[name]):
        raise InputError(
            f"--label {name!r} holds {len(outcomes.rows):,} classes, but --prediction "
            f"{options.prediction!r} holds numbers: name the column of the predicted class"
        )
    amount = Numeric(name, ("any number",), (0.0,), (0, 0), (0.0,))
    if numbered and not {name, options.prediction} & {*options.numeric}:
        return Task("classes", tuple(values[1:].tolist())), amount
    return _regression(scores), amount


def _binary_label(name: str, negative: str, positive: str, boolean: bool) -> Categorical:
    codes = {negative: NEGATIVE, positive: POSITIVE}
    return Categorical(name, (negative, positive, "unseen"), codes, (2, 0, 1), boolean)


def _binary(scores: Floats, threshold: float, probability: bool, notes: list[str]) -> Task:
    """Bins are fine where training's scores lay, and no coarser than a grid anywhere else."""
    low, high = scores.min(), scores.max()
    if not low < threshold <= high:
        notes.append(
            f"The predictions run from {low:.3g} to {high:.3g}, so all are on one side of "
            f"--decision-threshold {threshold:g}. Give the score at which the model says yes."
        )
    grid = (
        scipy.special.expit(np.linspace(-10, 10, 101))
        if probability
        else np.linspace(low, high, 65)
    )
    quantiles = np.quantile(scores, np.linspace(0, 1, SCORE_QUANTILES + 1), method="lower")
    edges = np.unique(np.concatenate([grid, quantiles, [threshold]]).astype(np.float32))
    scale = _power_of_two(np.abs(scores).mean())
    return Task("binary", tuple(edges.tolist()), threshold, probability, scale=scale)


def _regression(scores: Floats) -> Task:
    centre = float(np.quantile(scores, 0.5, method="lower"))
    return Task("regression", centre=centre, scale=_power_of_two(np.abs(scores - centre).mean()))


def _power_of_two(size: float) -> float:
    return 2.0 ** min(max(math.frexp(size)[1], -100), 100)
