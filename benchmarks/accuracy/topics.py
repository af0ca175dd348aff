"""Embeddings and text: false alarms, topics that training lacked, and faults."""

import hashlib
import json
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.accuracy.row import Row
from benchmarks.environments import NO_TELEMETRY, python_of
from monitor import Baseline
from monitor.drift.report import FeatureScore
from monitor.drift.rules import Rules
from monitor.engine import Engine
from monitor.features.coder import Coder
from monitor.features.schema import Batch
from monitor.tables.rows import open_for, read_batches
from monitor.windows.tally import SKETCH
from monitor.windows.timeline import Window
from tests.support.corpus import corpus, vector_column, vectors_in

SPLITS = 10
WINDOWS = 20  # of each split and case
PEER_WINDOWS = 2
WINDOW_ROWS = 2000
NEW_GROUPS = 0.15  # of all the groups
SHARES = 0.05, 0.075, 0.1, 0.125, 0.15, 0.2, 0.3
PEER_SHARES = 0, 0.1, 0.15, 0.2, 0.3
SIZES = 200, 2000, 10_000, 50_000


@dataclass(frozen=True)
class Split:
    """Rows by number. The new ones are of groups that the others lack."""

    training: np.ndarray
    usual: np.ndarray
    new: np.ndarray

    @classmethod
    def of(cls, groups: np.ndarray, seed: int) -> "Split":
        random, names = np.random.default_rng(seed), np.unique(groups)
        new = np.isin(groups, random.choice(names, round(NEW_GROUPS * len(names)), replace=False))
        old = random.permutation(np.flatnonzero(~new))
        return cls(*np.split(old, [len(old) * 3 // 5]), np.flatnonzero(new))

    def windows(self, share: float = 0, size: int = WINDOW_ROWS) -> list[np.ndarray]:
        """Rows repeat only where there are too few."""
        random, new = np.random.default_rng(size), round(share * size)
        wanted = (self.usual, size - new), (self.new, new)
        return [
            np.concatenate([random.choice(rows, n, replace=n > len(rows)) for rows, n in wanted])
            for _ in range(WINDOWS)
        ]


class Monitor:
    """Each window is judged as the first that the daemon sees."""

    def __init__(self, table: pa.Table, column: str, split: Split) -> None:
        self.baseline = Baseline.fit(
            table.select([column]).take(split.training), **{column: column}
        )
        self._engine, self._coder = Engine(self.baseline, Rules()), Coder(self.baseline.schema)

    def scores(self, table: pa.Table, windows: list[np.ndarray]) -> list[FeatureScore]:
        schema = self.baseline.schema
        batches = [batch for batch, _ in read_batches(open_for(table, schema), schema)]
        whole = Batch(
            np.vstack([own.numbers for own in batches]),
            np.vstack([own.categories for own in batches]),
        )
        return [self._score(whole[rows]) for rows in windows]

    def _score(self, batch: Batch) -> FeatureScore:
        placed = batch, np.zeros(len(batch), np.int64), 1
        counts, sums = self._coder.count(*placed)[0], {SKETCH: self._coder.sketch(*placed)[0]}
        window = Window("all", None, None, len(batch), counts, sums=sums)
        return self._engine.score(window).features[0]


def topics(path: Path | None, with_evidently: bool) -> Iterator[Row]:
    """The file has the columns `text`, `embedding` and `group`. Without one, they are made up."""
    table = pq.read_table(path) if path else corpus(15_000, 12, 128)
    groups = np.array(table["group"].to_pylist())
    splits = [Split.of(groups, 100 + i) for i in range(SPLITS)]
    for column in "embedding", "text":
        own = table.select([column])
        yield from _rows(own, column, splits, with_evidently)


def _rows(table: pa.Table, column: str, splits: list[Split], with_evidently: bool) -> Iterator[Row]:
    monitors = [Monitor(table, column, split) for split in splits]

    def shares(table: pa.Table, cases: list[tuple], verdict: str = "skewed") -> np.ndarray:
        windows = [[rows for case in cases for rows in split.windows(*case)] for split in splits]
        scores = [own.scores(table, rows) for own, rows in zip(monitors, windows, strict=True)]
        flags = [[getattr(score, verdict) for score in own] for own in scores]
        return np.reshape(flags, (len(splits), len(cases), -1)).mean(axis=(0, 2))

    peer = _evidently(table, column, splits) if with_evidently else {}
    for size, share in zip(SIZES, shares(table, [(0, size) for size in SIZES]), strict=True):
        results = {"skewd": share} | (
            {"evidently": peer[0]} if peer and size == WINDOW_ROWS else {}
        )
        case = f"{column}: no drift, windows of {size:,}"
        yield Row.of_shares(case, "at most 1% flagged", results, share <= 0.01)

    caught = dict(zip(SHARES, shares(table, [(share,) for share in SHARES]), strict=True))
    results = {"skewd": caught[0.1]} | ({"evidently": peer[0.1]} if peer else {})
    case = f"{column}: new topics in a tenth of {WINDOW_ROWS:,} rows"
    yield Row.of_shares(case, "95% caught", results, caught[0.1] >= 0.95)
    if peer:
        needed = {"skewd": _needed(caught), "evidently": _needed(peer)}
        cells = {
            name: f"{own:.1%}" if own < 1 else f"over {SHARES[-1]:.0%}"
            for name, own in needed.items()
        }
        met = needed["skewd"] <= min(needed["evidently"], SHARES[-1]) / 2
        yield Row(f"{column}: share of new topics to catch 95%", "half of Evidently's", cells, met)

    for fault, faulty in _faults(table, column).items():
        share = shares(faulty, [()], "broken")[0]
        yield Row.of_shares(f"{column}: {fault}", "95% broken", {"skewd": share}, share >= 0.95)


def _needed(caught: dict[float, float]) -> float:
    return min((share for share in caught if caught[share] >= 0.95), default=1)


def _faults(table: pa.Table, column: str) -> dict[str, pa.Table]:
    random = np.random.default_rng(0)
    tenth = random.random(len(table)) < 0.1
    if column == "text":
        faulty = {
            "cut to 20 characters": pc.utf8_slice_codeunits(table[column], 0, 20),
            "10% empty": pc.if_else(tenth, "", table[column]),
        }
    else:
        vectors = vectors_in(table)
        rotation = np.linalg.qr(random.normal(size=(vectors.shape[1],) * 2))[0]
        faulty = {
            "another encoder (the space is rotated)": vector_column(vectors @ rotation),
            "10% zero": vector_column(vectors * ~tenth[:, None]),
        }
    return {fault: pa.table({column: values}) for fault, values in faulty.items()}


def _evidently(table: pa.Table, column: str, splits: list[Split]) -> dict[float, float]:
    """The share of windows that it flags, by the share of new topics."""
    flags = np.reshape(
        [_ask(table, column, own) for own in splits], (-1, len(PEER_SHARES), PEER_WINDOWS)
    )
    return dict(zip(PEER_SHARES, flags.mean(axis=(0, 2)), strict=True))


def _ask(table: pa.Table, column: str, split: Split) -> list[bool]:
    """Answers are cached."""
    python, script = python_of("evidently"), Path(__file__).with_name("with_evidently_topics.py")
    windows = [rows.tolist() for own in PEER_SHARES for rows in split.windows(own)[:PEER_WINDOWS]]
    asked = json.dumps([split.training.tolist(), windows])
    digest = hashlib.sha256(script.read_bytes() + f"{asked}{table[:50].to_pylist()}".encode())
    answer = python.parents[1] / f"topics-{digest.hexdigest()[:16]}.json"
    if not answer.exists():
        with TemporaryDirectory() as folder:
            pq.write_table(table, Path(folder, "rows.parquet"))
            Path(folder, "cases.json").write_text(asked)
            command = [python, "-W", "ignore", script, folder, column]
            answer.write_bytes(subprocess.check_output(command, env=NO_TELEMETRY))
    return json.loads(answer.read_bytes())
