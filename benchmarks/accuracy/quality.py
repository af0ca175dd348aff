"""python -m benchmarks.accuracy.quality: impact and quality, on real models."""

import json
import subprocess
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import pandas as pd
import pyarrow as pa
import typer
from scipy.optimize import brentq
from scipy.stats import spearmanr
from sklearn import metrics

from benchmarks.accuracy.models import LABEL, SCORE, TIME, Served, served
from benchmarks.environments import NO_TELEMETRY, python_of
from monitor.api import Baseline, replay
from monitor.drift.rules import Rules
from monitor.engine import Engine
from monitor.features.keys import keys_of
from monitor.tables.rows import batch_of
from monitor.windows.tally import Rows, Tallier
from monitor.windows.timeline import Window

Part = StrEnum("Part", ["impact", "measured", "estimated", "degraded"])
WINDOW_ROWS = 2000
OUTCOMES = 5000
CLEAN_WINDOWS = 2
TRIALS = 200
BASELINES = 5


def faults(model: Served, rows: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    some = np.random.default_rng(0).random(len(rows)) < 0.3
    for name in filter(model.baseline.schema.names.__contains__, model.features):
        column = rows[name]
        yield name, column.mask(some)
        yield name, pd.Series(column.iloc[len(column) // 2], column.index)
        if pd.api.types.is_numeric_dtype(column):
            yield from ((name, own) for own in (column.mask(some, 0), 100 * column, 1.6 * column))
        elif len(commonest := column.mode()):
            yield name, column.astype(object).mask(column == commonest[0], "renamed")


def counted(rows: pd.DataFrame, baseline: Baseline) -> Window:
    tallier, places = Tallier(baseline.schema), np.arange(len(rows))
    batch = batch_of(pa.Table.from_pandas(rows), baseline.schema)
    tallier.add(Rows(batch, 0 * places, keys_of(places), None), {})
    counts, span = tallier.tallies[0].counts, (None, None)
    if TIME in rows:
        span = (int(1000 * time.timestamp()) + i for i, time in enumerate(rows[TIME].iloc[[0, -1]]))
    return Window("rows", *span, len(rows), counts.cells.astype(np.int64), sums=counts.sums)


def impact(model: Served) -> pd.DataFrame:
    """A row for each fault, put into the window that follows a few clean ones.

    A feature that is broken there with no fault is left out, since it has no true change to match.
    """
    *clean, rows = windows(model.live)[: CLEAN_WINDOWS + 1]
    engine, found = Engine(model.baseline, Rules()), []
    for own in clean:
        engine.judge.learn(counted(own, model.baseline))
    already = {
        own.name for own in engine.score(counted(rows, model.baseline)).features if own.broken
    }
    for name, column in (own for own in faults(model, rows) if own[0] not in already):
        faulty = model.scored(rows.assign(**{name: column}))
        scores = engine.score(counted(faulty, model.baseline)).features
        score = next(score for score in scores if score.name == name)
        flipped = ((faulty[SCORE] >= 0.5) != (rows[SCORE] >= 0.5)).mean()
        moved = (faulty[SCORE] - rows[SCORE]).abs().mean()
        flipped = flipped if model.binary else np.nan
        found.append((moved, flipped, score.impact, score.psi, score.broken, score.critical))
    return pd.DataFrame(found, columns=["moved", "flipped", "impact", "psi", "broken", "critical"])


def report_impact(models: list[Served]) -> None:
    results = {model.name: impact(model) for model in models}
    ranks = {
        name: {"faults": len(own)}
        | {by: spearmanr(own[by], own["moved"])[0] for by in ("impact", "psi")}
        for name, own in results.items()
    }
    _print("Rank correlation with the true mean change in predictions", ranks)
    every = pd.concat(results.values())
    groups = {"over 3%": every[every.flipped > 0.03], "under 0.2%": every[every.flipped < 0.002]}
    shares = {
        name: {"faults": len(own), "broken": own.broken.mean(), "critical": own.critical.mean()}
        | {"critical, of the broken": own.critical[own.broken].mean()}
        for name, own in groups.items()
    }
    _print("Faults by the share of decisions that they flip", shares, mean=False)


def truth(rows: pd.DataFrame, binary: bool) -> dict[str, float]:
    labels, scores = rows[LABEL], rows[SCORE]
    if not binary:
        return {
            "mae": metrics.mean_absolute_error(labels, scores),
            "rmse": metrics.root_mean_squared_error(labels, scores),
            "bias": (scores - labels).mean(),
        }
    return {
        "auc": metrics.roc_auc_score(labels, scores),
        "accuracy": metrics.accuracy_score(labels, scores >= 0.5),
        "precision": metrics.precision_score(labels, scores >= 0.5, zero_division=np.nan),
        "recall": metrics.recall_score(labels, scores >= 0.5),
        "brier": metrics.brier_score_loss(labels, scores),
    }


def windows(rows: pd.DataFrame, size: int = WINDOW_ROWS) -> list[pd.DataFrame]:
    return [rows[start : start + size] for start in range(0, len(rows) - size + 1, size)]


def report_measured(models: list[Served]) -> None:
    worst = {}
    for model in models:
        own = windows(model.live)
        measured = pd.DataFrame([model.baseline.score(rows).quality.measured for rows in own])
        gaps = (measured - pd.DataFrame([truth(rows, model.binary) for rows in own])).abs().max()
        worst[model.name] = {
            "auc": gaps.get("auc"),
            "the rest": gaps.drop("auc", errors="ignore").max(),
        }
    _print("The largest difference from scikit-learn in any window", worst, False, "{:.1e}")


def cbpe(models: list[Served]) -> list[dict[str, list[float]]]:
    with TemporaryDirectory() as folder:
        paths = []
        for rows in (
            own for model in models for own in (model.reference, pd.concat(windows(model.live)))
        ):
            paths.append(Path(folder, f"{len(paths)}.parquet"))
            rows[[SCORE]].assign(
                label=rows[LABEL].astype(int),
                decision=(rows[SCORE] >= 0.5).astype(int),
                window=np.arange(len(rows)) // WINDOW_ROWS,
            ).to_parquet(paths[-1], index=False)
        command = [python_of("nannyml"), Path(__file__).with_name("with_cbpe.py"), *paths]
        return json.loads(subprocess.check_output(command, env=NO_TELEMETRY))


def report_estimated(models: list[Served]) -> None:
    errors: dict[str, dict[str, dict[str, float]]] = {"accuracy": {}, "auc": {}}
    for model, theirs in zip(models, cbpe(models), strict=True):
        own = windows(model.live)
        true = pd.DataFrame([truth(rows, True) for rows in own])
        unlabelled = pd.concat(own).drop(columns=LABEL)
        reports = [each.quality for each in replay(unlabelled, model.baseline, WINDOW_ROWS)]
        ours = pd.DataFrame([report.estimated or {} for report in reports], columns=list(errors))
        for metric, by_model in errors.items():
            guesses = {"skewd": ours[metric], "CBPE": theirs[metric]}
            guesses["no change"] = reports[0].baseline[metric]
            shown = ours[metric].notna()
            by_model[model.name] = {"withheld": 1 - shown.mean()} | {
                name: (true[metric] - guess)[shown].abs().mean() for name, guess in guesses.items()
            }
    for metric, by_model in errors.items():
        _print(f"Mean error of the estimated {metric}", by_model, form="{:.4f}")


def report_degraded(models: list[Served]) -> None:
    """Windows and baselines are drawn from the same rows, so that nothing else changes."""
    shares = {}
    for model in models:
        rows = pd.concat([model.reference, model.live])[[SCORE, LABEL]]
        draws = (_drawn(rows, 20_000, TRIALS + seed) for seed in range(1, BASELINES + 1))
        baselines = [Baseline.fit(own, prediction=SCORE, label=LABEL) for own in draws]
        auc = metrics.roc_auc_score(rows[LABEL], rows[SCORE])
        swapped = brentq(lambda share, auc=auc: share * (auc - 0.5) - 0.05, 0, 10)
        flags = []
        for seed in range(1, TRIALS + 1):
            same, baseline = _drawn(rows, OUTCOMES, seed), baselines[seed % BASELINES]
            labels = same[LABEL].to_numpy(copy=True)
            np.random.default_rng(seed).shuffle(labels[: round(swapped * OUTCOMES)])
            flags.append(
                [baseline.score(own).quality.degraded for own in (same, same.assign(label=labels))]
            )
        real = [model.baseline.score(own).quality.degraded for own in windows(model.live)]
        shares[model.name] = dict(
            zip(("no change", "AUC falls by 0.05"), np.mean(flags, 0), strict=True)
        )
        shares[model.name] |= {"positives": rows[LABEL].mean(), "true traffic": np.mean(real)}
    _print(f"Share of windows of {OUTCOMES:,} outcomes that are degraded", shares)


def _drawn(rows: pd.DataFrame, count: int, seed: int) -> pd.DataFrame:
    return rows.sample(count, replace=True, random_state=seed)


def _print(title: str, rows: dict, mean: bool = True, form: str = "{:.3f}") -> None:
    table = pd.DataFrame(rows).T.astype(float)
    if mean:
        table.loc["mean"] = table.mean()
    print(f"\n{title}\n{table.to_string(float_format=form.format)}", flush=True)


def main(
    only: Annotated[list[Part] | None, typer.Option(help="Run just this part.")] = None,
    streams: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="Parquet files with a `label` column."),
    ] = None,
) -> None:
    models = list(served(streams))
    binary = [model for model in models if model.binary]
    parts = {
        Part.impact: lambda: report_impact(models),
        Part.measured: lambda: report_measured(models),
        Part.estimated: lambda: report_estimated(binary),
        Part.degraded: lambda: report_degraded(binary),
    }
    for part in only or Part:
        parts[part]()


if __name__ == "__main__":
    typer.run(main)
