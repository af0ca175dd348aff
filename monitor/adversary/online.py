"""One model's adversary: it scores each sampled live row, and then learns from it."""

import math
import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from monitor.adversary.classifier import Classifier
from monitor.adversary.encoding import KINDS, Encoding
from monitor.adversary.evidence import Evidence, Round, rank_auc
from monitor.adversary.pools import Pools
from monitor.arrays import Codes, Floats
from monitor.baseline.model import Baseline
from monitor.judging.hours import coverage
from monitor.judging.limits import watched_features
from monitor.judging.norms import Norms, usable_history
from monitor.judging.report import AdversaryReport
from monitor.judging.window import Rules

THRESHOLD = 0.6
RELEARN_ROWS = 8000
LEAST_REFERENCE_ROWS = 30
_LEAST_BATCH, _MOST_BATCH = 100, 250
_FIRST_REPORT_ROWS = 500
_MEMORY_ROWS = 2500  # after which what was learned has faded to 1/e
_DEVIATIONS = 4.0
_MARGIN = 2.0


@dataclass(frozen=True, eq=False)
class _Pane:
    codes: Codes
    start_ms: int | None
    end_ms: int | None


class Adversary:
    def __init__(self, baseline: Baseline, rules: Rules) -> None:
        self._baseline = baseline
        self._watched = watched_features(baseline.schema, rules)
        self._names = [baseline.schema.names[i] for i in self._watched]
        self._norms = Norms(baseline)
        self._waiting: list[_Pane] = []
        self._learned = False

    def learn(self, codes: Codes, start_ms: int | None, end_ms: int | None) -> None:
        """Take one closed pane's sample: rows by features, in random order."""
        if not len(codes) or len(self._baseline.reference.codes) < LEAST_REFERENCE_ROWS:
            return
        self._waiting.append(_Pane(codes, start_ms, end_ms))
        if sum(len(pane.codes) for pane in self._waiting) < _LEAST_BATCH:
            return
        panes, self._waiting = self._waiting, []
        live = np.concatenate([pane.codes for pane in panes])[:, self._watched]
        random = np.random.default_rng(zlib.crc32(live.tobytes()))
        covered = self._hours(panes)
        pools = self._pools.fitting, self._pools.learning, self._pools.scoring
        chances = [pool.chances(covered) for pool in pools]
        sizes = [1 / (chance @ chance) for chance in chances]
        parts = math.ceil(len(live) / _MOST_BATCH)
        drawn = [
            np.array_split(pool.draw(chance, len(live) * times, random)[:, self._watched], parts)
            for pool, chance, times in zip(pools, chances, (2, 1, 1), strict=True)
        ]
        for batch, fitting, learning, scoring in zip(
            np.array_split(live, parts), *drawn, strict=True
        ):
            columns = self._encoding.columns(np.concatenate([batch, learning, scoring]))
            of_live, of_learning, of_scoring = np.split(columns, 3, axis=1)
            weights = self._classifier.weights.astype(np.float32)
            if self._learned:
                difference = of_live.mean(axis=1) - of_scoring.mean(axis=1)
                self._evidence.add(
                    Round(
                        len(batch),
                        rank_auc(weights @ of_live, weights @ of_scoring),
                        weights * difference,
                        difference[KINDS * len(self._names) :],
                        sizes[2],
                        panes[0].start_ms,
                        panes[-1].end_ms,
                    )
                )
            kept = math.exp(-len(batch) / _MEMORY_ROWS)
            self._classifier.learn(of_live, of_learning, kept, sizes[1])
            self._encoding.observe(batch, fitting, kept)
            self._learned = True

    def report(self) -> AdversaryReport | None:
        if not self._learned or (evidence := self._evidence).rows < _FIRST_REPORT_ROWS:
            return None
        auc, pair = evidence.auc, evidence.broken_pair()
        plain = max(THRESHOLD, 0.5 + _DEVIATIONS * evidence.noise)
        threshold = plain if pair else max(plain, self._ordinary_auc(evidence.span_ms))
        skewed = auc >= threshold
        names = (self._names[pair[0]], self._names[pair[1]]) if pair and skewed else None
        shares = evidence.importance()
        importance = {self._names[i]: float(shares[i]) for i in np.argsort(-shares, kind="stable")}
        reason = _reason(auc, threshold, plain, names)
        return AdversaryReport(auc, threshold, skewed, reason, importance, evidence.rows, names)

    def _ordinary_auc(self, span_ms: int | None) -> float:
        if (ordinary := self._norms.ordinary(span_ms, lagged=True)) is None:
            return 0.5
        return float(ndtr(np.sqrt(_MARGIN * ordinary.divergence.recurring[self._watched].sum() / 2)))

    def _hours(self, panes: list[_Pane]) -> Floats | None:
        history = usable_history(self._baseline)
        covered = []
        for pane in panes:
            if history is None or pane.start_ms is None or pane.end_ms is None:
                return None
            own = coverage(history, np.array([pane.start_ms]), pane.end_ms - pane.start_ms)[0]
            covered.append(own / own.sum() * len(pane.codes))
        return np.asarray(np.sum(covered, axis=0))

    @cached_property
    def _pools(self) -> Pools:
        return Pools.of(self._baseline)

    @cached_property
    def _encoding(self) -> Encoding:
        features = [self._baseline.schema.features[i] for i in self._watched]
        return Encoding(features, self._pools.fitting.codes[:, self._watched])

    @cached_property
    def _classifier(self) -> Classifier:
        return Classifier(self._encoding.width)

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence(self._encoding)


def _reason(auc: float, threshold: float, plain: float, pair: tuple[str, str] | None) -> str:
    if pair:
        return f"{pair[0]} no longer agrees with {pair[1]}"
    if auc >= threshold:
        return f"AUC {auc:.2f} reaches {threshold:.2f}: live rows can be told from training rows"
    if auc >= plain:
        return "AUC is within the ordinary range of the training period"
    if auc >= THRESHOLD:
        return "AUC is within sampling noise"
    return "AUC is under the threshold"
