"""The kind of a change, and one plain sentence on it."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np

from monitor.arrays import Bools, Floats, Ints
from monitor.drift.checks import Layout, Parts
from monitor.drift.report import ClassifierReport, Kind, WindowReport
from monitor.features.schema import FIRST_VALUE, INVALID, MISSING, Categorical, Feature, Numeric
from monitor.features.sketch import ZERO, buckets_of
from monitor.windows.tally import Examples

_MOST = 0.8  # of a change, for one explanation to stand for all of it
_NOTABLE = 0.05  # of the events

Explanation = tuple[Kind, str, Bools]  # the last says which examples show it


def percent(share: float) -> str:
    """Rounded, but never to 0% or 100% from something else."""
    if share < 0.001:
        return "under 0.1%" if share else "none"
    if 0.995 <= share < 1:
        return "over 99%"
    return f"{share:.1%}" if share < 0.0995 else f"{share:.0%}"


@dataclass(frozen=True, eq=False)
class Change:
    """Of one feature. Each explanation is tried in turn, and the first that fits is given."""

    feature: Feature
    now: Parts
    then: Parts
    when: str  # "in training", "before"
    failed: list[str]  # checks
    values: Floats  # of some recent events, for a numeric feature
    cells: Ints  # that those events are in; -1 for one of another segment

    @classmethod
    def of(
        cls,
        layout: Layout,
        i: int,
        now: Floats,
        then: Floats,
        when: str,
        failed: list[str],
        examples: Examples | None,
        segment: int | None,
    ) -> "Change":
        schema, numeric = layout.schema, layout.numeric
        feature, values, cells = schema.features[i], np.empty(0), np.empty(0, np.int64)
        if examples and isinstance(feature, Numeric):
            values = examples.numbers[:, i].astype(np.float64)
            cells = FIRST_VALUE + np.searchsorted(feature.edges, values, "right")
            cells[np.isnan(values)], cells[np.isinf(values)] = MISSING, INVALID
        elif examples and isinstance(feature, Categorical):
            by_code = np.array([MISSING, INVALID, *np.add(feature.code_bins, FIRST_VALUE)])
            cells = by_code[examples.categories[:, i - numeric]]
        if examples and segment and schema.segments:
            codes = examples.categories[:, schema.names.index(schema.segments.feature) - numeric]
            cells[codes != schema.segments.codes[segment - 1]] = -1

        def own(shares: Floats) -> Parts:
            whole, at = layout.parts(shares), slice(i, i + 1)
            cells = whole.cells[slice(*schema.cell_starts[i : i + 2])]
            return Parts(cells, *(part[..., at].ravel() for part in whole[1:]))

        return cls(feature, own(now), own(then), when, failed, values, cells)

    def explained(self) -> Explanation:
        if isinstance(self.feature, Categorical):
            return self._lost() or self._categories(self.feature)
        return self._lost() or self._scale() or self._flood() or self._range() or self._shape()

    @property
    def _rises(self) -> Floats:
        return self.now.cells - self.then.cells

    @property
    def _moved(self) -> float:
        return float(self._rises.clip(0).sum())

    def _contrast(self, now: float, then: float, what: str) -> str:
        return f"{percent(now)} {what}, {percent(then)} {self.when}"

    def _in_cell(self, kind: Kind, cell: int, what: str) -> Explanation:
        sentence = self._contrast(self.now.cells[cell], self.then.cells[cell], what)
        return kind, sentence, self.cells == cell

    def _lost(self) -> Explanation | None:
        causes: dict[Kind, int] = {"missing": MISSING, "invalid": INVALID}
        for kind, cell in causes.items():
            if kind in self.failed or self._rises[cell] > self._moved / 2:
                return self._in_cell(kind, cell, kind)
            if -self._rises[cell] > _MOST * self._moved:
                return self._in_cell("shape", cell, kind)
        return None

    def _scale(self) -> Explanation | None:
        """Another unit moves the logarithms, and leaves them as spread out as they were."""
        now, then = self.now, self.then
        moved = (now.log_mean - then.log_mean).item()
        spreads = np.sqrt([now.log_variance.item(), then.log_variance.item()]) + 0.02
        alike = abs(now.buckets[ZERO] - then.buckets[ZERO]) < 2 * _NOTABLE
        piled_up = now.buckets.max() - then.buckets.max() > 3 * _NOTABLE and abs(moved) < 2
        in_step = spreads.max() < 1.3 * spreads.min() and alike and not piled_up
        within_bins = "scale" in self.failed and self._moved < 2 * _NOTABLE
        if not (abs(moved) > 0.2 and (in_step or within_bins)):
            return None
        factor = np.exp(abs(moved))
        rounded = float(f"{factor:.1g}" if factor > 5 else f"{factor:.2g}")
        sentence = f"about {rounded:,.10g} times {'larger' if moved > 0 else 'smaller'}"
        return "scale", f"{sentence} than {self.when}", self.cells >= FIRST_VALUE

    def _flood(self) -> Explanation | None:
        rises = self.now.buckets - self.then.buckets
        bucket = int(np.nan_to_num(rises, nan=-1).argmax())
        failed = "flood" in self.failed or "zeros" in self.failed
        if not rises[bucket] > max(2 * _NOTABLE, 0 if failed else self._moved / 2):
            return None
        # The bucket holds other values too, and about as many of them as it did.
        usual = np.median(self.now.buckets[:ZERO]) * (bucket != ZERO)
        now, then = self.now.buckets[bucket] - usual, self.then.buckets[bucket]
        showing = (self.cells >= 0) & (buckets_of(self.values) == bucket)
        values, counts = np.unique(self.values[showing], return_counts=True)
        if bucket == ZERO:
            return "flood", self._contrast(now, then, "are exactly 0"), showing
        if counts.max(initial=0) < 3:  # a value that is less common may be one person's
            return "flood", f"{percent(now)} hold one and the same value", showing
        value = values[counts.argmax()]
        sentence = f"{percent(now)} are exactly {value:.6g}"
        return "flood", sentence, showing & (self.values == value)

    def _range(self) -> Explanation | None:
        cell, side = max((-1, "above"), (FIRST_VALUE, "below"), key=lambda at: self._rises[at[0]])
        if "range" not in self.failed and self._rises[cell] < max(_NOTABLE, self._moved / 2):
            return None
        sentence = f"{percent(self.now.cells[cell])} of values are {side} the baseline's range"
        return "range", sentence, self.cells == cell % len(self._rises)

    def _shape(self) -> Explanation:
        """A shift or a change of spread, unless one bin has simply swollen or emptied."""
        bins, labels = self.feature.value_cell_bins, self.feature.labels
        now, then = (np.bincount(bins, own.cells[FIRST_VALUE:]) for own in (self.now, self.then))
        change = now / max(now.sum(), 1e-9) - then / max(then.sum(), 1e-9)
        showing = np.isin(self.cells, np.flatnonzero(self._rises > 0))
        lead = np.cumsum(change)  # positive where more values than before lie at or below a bin
        signs = np.sign(lead[np.abs(lead) > np.abs(lead).max() / 10])
        emptied = "gone" in self.failed and self._moved < 0.5
        worst = int((then - 10 * now if emptied else np.abs(change)).argmax())
        sentence = self._contrast(now[worst], then[worst], f"in “{labels[worst]}”")
        if not emptied and np.abs(change).max() < _MOST * change.clip(0).sum():
            if abs(lead.sum()) >= (2 * _MOST - 1) * np.abs(lead).sum():
                sentence = f"values run {'higher' if lead.sum() < 0 else 'lower'} than {self.when}"
            elif np.count_nonzero(np.diff(signs)) == 1:
                more = "more" if signs[0] > 0 else "less"
                sentence = f"values are {more} spread out than {self.when}"
        flooded = "flood" in self.failed and np.isnan(self.then.buckets).all()  # with no sketch
        return "flood" if flooded else "shape", sentence, showing

    def _categories(self, feature: Categorical) -> Explanation:
        now, then, labels = (
            self.now.cells[FIRST_VALUE:],
            self.then.cells[FIRST_VALUE:],
            feature.labels,
        )
        least = min(_NOTABLE, then[now == 0].max(initial=1)) if "gone" in self.failed else _NOTABLE
        gone = [i for i in np.argsort(-then) if now[i] == 0 and then[i] >= max(least, 1e-9)]
        lost = listed([f"“{labels[i]}”" for i in gone], most=2)
        lost += " is gone" if len(gone) == 1 else " are gone"
        risen = int((now - then).argmax())
        showing = self.cells == FIRST_VALUE + risen
        if risen == feature.code_bins[0] and now[risen] > then[risen]:
            unseen = f"{percent(now[risen])} are categories that the baseline never saw"
            return "categories", f"{unseen}, and {lost}" if gone else unseen, showing
        flooded = "flood" in self.failed and (now - then)[risen] > _MOST * self._moved
        if gone and not flooded:
            return "categories", f"{lost}, {percent(then[gone].sum())} {self.when}", showing
        cell = FIRST_VALUE + (risen if flooded else int(np.abs(now - then).argmax()))
        kind: Kind = "flood" if flooded else "categories"
        return self._in_cell(kind, cell, f"are “{labels[cell - FIRST_VALUE]}”")


def diagnose_rows(window: WindowReport, classifier: ClassifierReport) -> str:
    """What a classifier that found skew adds to the histograms."""
    if classifier.broken_pair:
        finding = "{} no longer agrees with {}".format(*classifier.broken_pair)
        finding += since(classifier.since_ms, window.timezone) * classifier.broken
    else:
        finding = f"whole rows differ from {window.reference}"
        if classifier.blamed:
            finding += f", mostly in {listed(classifier.blamed)}"
    if window.state == "scored" and not any(feature.skewed for feature in window.features):
        return f"each feature looks normal, but {finding}"
    return finding


def since(ms: int | None, timezone: str) -> str:
    if ms is None:
        return ""
    time = datetime.fromtimestamp(ms / 1000, ZoneInfo(timezone))
    return f", since {time.day} {time:%b %H:%M %Z}"


def listed(names: list[str], most: int = 3) -> str:
    """`a, b and c`, or `a, b, c and 4 more`."""
    if len(names) > most:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)
