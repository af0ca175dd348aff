"""The broken verdict on real streams: how often it fires with no fault, and what it catches.

Each fault is put into one feature at a time, at a few evenly spaced places in the live traffic.
Windows go straight to the judge, whose past is put back after each fault.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.accuracy import faults
from benchmarks.accuracy.row import Row
from monitor import Baseline
from monitor.demo.flights import load_flights
from monitor.drift.judge import Judge
from monitor.drift.rules import Rules
from monitor.durations import parse_duration_ms
from monitor.tables.rows import batch_of
from monitor.windows.plan import Plan, TimeWindow
from monitor.windows.tally import Rows, Tallier
from monitor.windows.timeline import Timeline, Window

TIME, LABEL = "ts", "label"
PLACES = 4  # in each stream, at which every fault is tried
LASTING = 3  # windows
WARM_UP = 20  # live windows, for a baseline with no times
LEAST_CHANGED = 0.2  # of a window's rows, for a fault to count
DEPENDENT = 0.5  # the rank correlation with another feature, for a shuffle to count
SHUFFLE = "a dependent column shuffled"
FAULTS = {  # and whether it applies to numbers, to categories, or to both
    "x100": (faults.scaled(100), True),
    "x1.6": (faults.scaled(1.6), True),
    "30% nulls": (faults.nulled(0.3), None),
    "30% zeros": (faults.defaulted(0.3), True),
    "30% imputed": (faults.imputed(0.3), True),
    "a stuck value": (faults.stuck, None),
    "a renamed category": (faults.renamed, False),
}


@dataclass(frozen=True, eq=False)
class Stream:
    name: str
    training: pd.DataFrame
    live: pd.DataFrame
    window: str
    options: tuple[tuple[str, str], ...] = ()  # of the baseline

    @classmethod
    def split(cls, name: str, table: pd.DataFrame, live_from: str, window: str) -> "Stream":
        table = table.drop(columns=LABEL, errors="ignore").sort_values(TIME, kind="stable")
        early = table[TIME] < live_from
        return cls(name, table[early], table[~early], window)

    def fitted(self, **options: str) -> "Stream":
        return replace(self, options=tuple(options.items()))

    @cached_property
    def baseline(self) -> Baseline:
        return Baseline.fit(self.training, **dict(self.options))

    @cached_property
    def windows(self) -> list[pd.DataFrame]:
        """The live rows of each window that has enough of them."""
        groups = self.live.groupby(_times_ms(self.live) // parse_duration_ms(self.window))
        return [rows for _, rows in groups if len(rows) >= Rules().min_events]

    def counted(self, rows: pd.DataFrame) -> Window:
        schema, size_ms = self.baseline.schema, parse_duration_ms(self.window)
        times_ms, planned = _times_ms(rows), TimeWindow(self.window, size_ms, size_ms)
        keys = np.random.default_rng(0).integers(2**62, size=len(rows)).astype(np.uint64)
        tallier, timeline = Tallier(schema), Timeline(Plan((planned,)))
        batch = batch_of(pa.Table.from_pandas(rows), schema)
        tallier.add(Rows(batch, times_ms - times_ms % size_ms, keys, times_ms), {})
        [(start_ms, tally)] = tallier.tallies.items()
        timeline.panes.add(start_ms, tally)
        timeline.close(start_ms + size_ms)
        return timeline.window(planned, schema.counts_shape)

    def cases(self) -> Iterator[tuple[int, str, str, list[pd.DataFrame]]]:
        """A window's place, a fault, a feature, and the windows from there on with that fault."""
        schema = self.baseline.schema
        numeric = [feature.name for feature in schema.numeric]
        for place in np.linspace(0, len(self.windows) - LASTING - 1, PLACES).astype(int).tolist():
            clean = pd.concat(self.windows[place : place + LASTING], keys=range(LASTING))
            tried = [
                (name, fault, column)
                for name, (fault, of_numbers) in FAULTS.items()
                for column in schema.names
                if of_numbers in (None, column in numeric)
            ]
            ranks = clean[numeric].corr("spearman").abs() - np.eye(len(numeric))
            tried += [
                (SHUFFLE, faults.shuffled(1), c) for c in ranks[ranks.max() >= DEPENDENT].index
            ]
            for name, fault, column in tried:
                broken = faults.broken(clean, column, fault)
                if (
                    _changed(clean[column], broken[column]).groupby(level=0).mean().min()
                    >= LEAST_CHANGED
                ):
                    yield place, name, column, [broken.loc[i] for i in range(LASTING)]


def streams(folder: Path | None) -> list[Stream]:
    """A folder's Parquet files, as its splits.json cuts them; or else New York's flights."""
    if not folder:
        year = load_flights().to_pandas().rename(columns={"timestamp": TIME})
        halves = year[year[TIME] < "2013-07-01"], year[year[TIME] >= "2013-07-01"]
        return [
            Stream.split("flights in spring", halves[0], "2013-04-01", "24h"),
            Stream.split("flights in autumn", halves[1], "2013-10-01", "12h"),
        ]
    splits = json.loads((folder / "splits.json").read_text())
    return [
        Stream.split(name, pd.read_parquet(folder / f"{name}.parquet"), **split)
        for name, split in splits.items()
    ]


@cache
def ordinary(stream: Stream, skipped: int = 0) -> tuple[float, float]:
    """The shares of windows in which a break begins, and that hold one."""
    judge = Judge(stream.baseline, Rules())
    broken = [_broken(judge, stream.counted(rows)) for rows in stream.windows]
    begins = [bool(now - before) for now, before in zip(broken, [set(), *broken], strict=False)]
    return float(np.mean(begins[skipped:])), float(np.mean([*map(bool, broken[skipped:])]))


@cache
def caught(stream: Stream) -> pd.DataFrame:
    """By fault: whether it was broken throughout, was flagged at once, and cleared at once."""
    judge, learned, results = Judge(stream.baseline, Rules()), 0, defaultdict(list)
    clean = [stream.counted(rows) for rows in stream.windows]
    past = judge.memory()
    for place, name, column, faulty in stream.cases():
        judge.restore(past)
        if learned < place:
            for window in clean[learned:place]:
                judge.learn(window)
            past, learned = judge.memory(), place
        windows = [*map(stream.counted, faulty)]
        skewed = any(s.skewed and s.name == column for s in judge.window(windows[0]).features)
        named = [_names(_broken(judge, window), column, name) for window in windows[:-1]]
        before_the_last = judge.memory()
        named.append(_names(_broken(judge, windows[-1]), column, name))
        judge.restore(before_the_last)
        cleared = not _names(_broken(judge, clean[place + LASTING - 1]), column, name)
        results[name].append((all(named), named[0] or skewed, cleared if named[0] else np.nan))
    table = [(name, *each) for name, own in results.items() for each in own]
    return pd.DataFrame(table, columns=["fault", "broken", "flagged", "cleared"]).set_index("fault")


def ordinary_streams(found: list[Stream]) -> Iterator[Row]:
    shares = {stream.name: ordinary(stream) for stream in found}
    for name, (begins, _) in shares.items():
        yield Row.of_share(f"{name}: a break begins", begins, most=0.05)
    begins, holds = np.mean(list(shares.values()), axis=0)
    yield Row.of_share("mean: a break begins", begins, most=0.015)
    yield Row.of_share("mean: a window holds a break", holds, most=0.05)
    timeless = [stream.fitted(time_column="none", exclude=TIME) for stream in found]
    begins = np.mean(
        [ordinary(stream, WARM_UP)[0] for stream in timeless if len(stream.windows) > WARM_UP]
    )
    yield Row.of_share(
        f"no time column, after {WARM_UP} windows: a break begins", begins, most=0.03
    )
    by_origin = [ordinary(stream.fitted(segment_by="origin")) for stream in streams(None)]
    begins, holds = np.mean(by_origin, axis=0)
    yield Row.of_share("flights by origin: a break begins", begins, most=0.015)
    yield Row.of_share("flights by origin: a window holds a break", holds, most=0.05)


def broken_streams(found: list[Stream]) -> Iterator[Row]:
    """Each stream weighs the same."""
    results = pd.concat({stream.name: caught(stream) for stream in found}).astype(float)
    by_fault = results.groupby(level=[0, 1]).mean().groupby(level=1).mean()["broken"]
    for name in filter(by_fault.__contains__, FAULTS):
        yield Row.of_shares(f"{name}: broken", "", {"skewd": by_fault[name]}, True)
    single = results.drop(SHUFFLE, level=1, errors="ignore").groupby(level=0).mean().mean()
    yield Row.of_share(
        "all faults: broken in the first window and the next two", single["broken"], 0.9
    )
    yield Row.of_share("all faults: broken or skewed in the first window", single["flagged"], 0.95)
    yield Row.of_share("all faults: clear in the first clean window", single["cleared"], 0.97)
    if SHUFFLE in by_fault:
        yield Row.of_share(f"{SHUFFLE}: a break that names it", by_fault[SHUFFLE], 0.9)


def _broken(judge: Judge, window: Window) -> set[tuple[str, ...]]:
    """Features as (segment, name), and a pair as ("pair", one, other). The window is learned."""
    report, pair = judge.window(window), judge.broken_pair(window)
    judge.learn(window)
    scores = [("", report.features), *((own.name, own.features) for own in report.segments)]
    found = {(segment, s.name) for segment, own in scores for s in own if s.broken}
    return found | ({("pair", *sorted(pair.names))} if pair else set())


def _changed(clean: pd.Series, broken: pd.Series) -> pd.Series:
    same = (clean.astype(broken.dtype) == broken).fillna(False) | clean.isna() & broken.isna()
    return ~same.astype(bool)


def _names(broken: set[tuple[str, ...]], column: str, fault: str) -> bool:
    return any(column in what[1:] and (len(what) == 3) == (fault == SHUFFLE) for what in broken)


def _times_ms(rows: pd.DataFrame) -> np.ndarray:
    return rows[TIME].dt.as_unit("ms").astype(np.int64).to_numpy()
