"""What each monitor flags, window by window, with its default settings."""

import hashlib
import json
import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.accuracy.data import TIME, Split
from benchmarks.environments import NO_TELEMETRY, python_of
from monitor.drift.report import WindowReport
from monitor.offline.replay.request import Request

Flags = list[set[str]]  # by window
CLASSIFIER = "the classifier"
LEAST_EVENTS = 200  # in a window by time
PEERS = ("evidently", "nannyml")


def replay(split: Split, live: pd.DataFrame, window: str) -> list[WindowReport]:
    return list(Request(split.baseline, window).replay(live))


def skewd_flags(split: Split, live: pd.DataFrame, window: str) -> Flags:
    return [
        {score.name for score in report.features if score.skewed}
        | ({CLASSIFIER} if report.classifier and report.classifier.skewed else set())
        for report in replay(split, live, window)
        if window.isdecimal() or report.events >= LEAST_EVENTS
    ]


def peer_flags(
    peer: str, split: Split, lives: Sequence[pd.DataFrame], window: str, most: int
) -> list[Flags]:
    """For at most `most` evenly spaced windows of each live table. Answers are cached."""
    python, script = python_of(peer), Path(__file__).with_name(f"with_{peer}.py")
    training = _with_windows(split.training, window)
    # Evidently has no use for training's windows, and takes all of its rows.
    training = training[training["window"] >= 0] if peer == "nannyml" else training
    samples = [_sample(_with_windows(live, window), most) for live in lives]
    digest = hashlib.sha256(script.read_bytes())
    for table in training, *samples:
        digest.update(pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes())
    answer = python.parents[1] / f"flags-{digest.hexdigest()[:16]}.json"
    if not answer.exists():
        with TemporaryDirectory() as folder:
            paths = [Path(folder, f"{i}.parquet") for i in range(1 + len(samples))]
            for table, path in zip((training, *samples), paths, strict=True):
                table.to_parquet(path, index=False)
            command = [python, "-W", "ignore", script, *paths]
            answer.write_bytes(subprocess.check_output(command, env=NO_TELEMETRY))
    return [list(map(set, flags)) for flags in json.loads(answer.read_bytes())]


def _with_windows(table: pd.DataFrame, window: str) -> pd.DataFrame:
    """Rows of windows with too few events get -1."""
    numbers = (table[TIME] - pd.Timestamp(0, tz="UTC")) // pd.Timedelta(window)
    enough = numbers.groupby(numbers).transform("size") >= LEAST_EVENTS
    return table.drop(columns=TIME).assign(window=numbers.where(enough, -1))


def _sample(table: pd.DataFrame, most: int) -> pd.DataFrame:
    windows = np.unique(table["window"][table["window"] >= 0])
    chosen = windows[np.linspace(0, len(windows) - 1, most).astype(int)]
    return table[table["window"].isin(chosen)]
