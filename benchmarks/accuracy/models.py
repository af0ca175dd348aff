"""Real models on real streams: LightGBM's defaults, with held-out predictions in the baseline."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd

from monitor.api import Baseline
from monitor.demo.flights import load_flights

TIME, LABEL, SCORE = "ts", "label", "score"
MOST_ROWS = 60_000  # to train on


@dataclass(frozen=True, eq=False)
class Served:
    """The model learns from one half of the training rows, and the baseline is of the other."""

    name: str
    training: pd.DataFrame
    traffic: pd.DataFrame

    @cached_property
    def features(self) -> list[str]:
        return [name for name in self.training if name not in (TIME, LABEL)]

    @cached_property
    def binary(self) -> bool:
        return self.training[LABEL].nunique() == 2

    @cached_property
    def halves(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        mixed = self.training.sample(frac=1, random_state=0)[: 2 * MOST_ROWS]
        return mixed[::2], mixed[1::2]

    @cached_property
    def model(self) -> lightgbm.LGBMModel:
        kind = lightgbm.LGBMClassifier if self.binary else lightgbm.LGBMRegressor
        rows = self.halves[0]
        return kind(verbose=-1, n_jobs=1).fit(self._inputs(rows), rows[LABEL])

    @cached_property
    def reference(self) -> pd.DataFrame:
        return self.scored(self.halves[1])

    @cached_property
    def live(self) -> pd.DataFrame:
        return self.scored(self.traffic)

    @cached_property
    def baseline(self) -> Baseline:
        return Baseline.fit(self.reference, prediction=SCORE, label=LABEL)

    def scored(self, rows: pd.DataFrame) -> pd.DataFrame:
        inputs = self._inputs(rows)
        scores = (
            self.model.predict_proba(inputs)[:, 1] if self.binary else self.model.predict(inputs)
        )
        return rows.assign(**{SCORE: scores})

    @cached_property
    def _categories(self) -> dict[str, pd.Index]:
        words = self.training[self.features].select_dtypes(exclude="number")
        return {name: pd.Index(column.dropna().unique()) for name, column in words.items()}

    def _inputs(self, rows: pd.DataFrame) -> pd.DataFrame:
        coded = {
            name: pd.Categorical.from_codes(known.get_indexer(rows[name]), known)
            for name, known in self._categories.items()
        }
        return rows[self.features].assign(**coded)


def served(folder: Path | None) -> Iterator[Served]:
    """Models of flights, or of a folder's Parquet files, which have `label` and may have `ts`.

    Live traffic begins halfway, or on the day that `splits.json` gives as a file's `live_from`.
    """
    if not folder:
        flights = load_flights().to_pandas().rename(columns={"timestamp": TIME})
        delay, before = flights.pop("arr_delay"), flights.drop(columns="air_time")
        late = (delay > 15).astype(float).where(delay.notna())
        tables = {
            "flights: late, at departure": before.assign(label=late),
            "flights: late, a day ahead": before.drop(columns="dep_delay").assign(label=late),
            "flights: minutes in the air": flights.rename(columns={"air_time": LABEL}),
        }
        days = dict.fromkeys(tables, "2013-07-01")
    else:
        tables = {path.stem: pd.read_parquet(path) for path in sorted(folder.glob("*.parquet"))}
        splits = json.loads(path.read_text()) if (path := folder / "splits.json").exists() else {}
        days = {name: split["live_from"] for name, split in splits.items()}
    for name, table in tables.items():
        table = table.dropna(subset=LABEL)
        table = table.sort_values(TIME, kind="stable") if TIME in table else table
        early = np.arange(len(table)) < len(table) // 2
        if name in days:
            early = table[TIME] < pd.Timestamp(days[name], tz=table[TIME].dt.tz)
        yield Served(name, table[early], table[~early])
