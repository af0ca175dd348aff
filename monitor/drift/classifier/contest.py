"""Live rows against reference rows: each batch is scored, and only then learned from."""

import math
import zlib

import numpy as np

from monitor.arrays import Codes, Floats, Ints
from monitor.baseline.model import Baseline
from monitor.drift.classifier.blame import Blame
from monitor.drift.classifier.classifier import Classifier
from monitor.drift.classifier.encoding import Encoding
from monitor.drift.classifier.evidence import Evidence, Round
from monitor.drift.classifier.pools import Pools
from monitor.drift.classifier.scales import places_of

LEAST_REFERENCE_ROWS = 30
_MOST_BATCH = 250
_MEMORY_ROWS = 2500  # after which what was learned has faded to 1/e
_GAP_ROWS = 2000


class Contest:
    def __init__(self, baseline: Baseline, watched: Ints) -> None:
        self._watched = watched
        self._pools = pools = Pools.of(baseline)
        numeric = watched < len(baseline.schema.numeric)
        self._encoding = Encoding(numeric, pools.fitting.codes[:, watched])
        self._classifier = Classifier(self._encoding.width)
        self.evidence = Evidence()
        self.blame = Blame(self._encoding, self._places(pools.learning.codes[:_GAP_ROWS]))

    def play(self, codes: Codes, hours: Floats | None, span_ms: tuple[int, int] | None) -> None:
        """Reference rows are drawn from the same `hours` as the live rows."""
        # Seeded by the rows, so that a restart or a second replica draws the same opponents.
        random = np.random.default_rng(zlib.crc32(codes[:, self._watched].tobytes()))
        fitting, _ = self._pools.fitting.draw(2 * len(codes), hours, random)
        learning, learning_rows = self._pools.learning.draw(len(codes), hours, random)
        scoring, scoring_rows = self._pools.scoring.draw(len(codes), hours, random)
        parts = math.ceil(len(codes) / _MOST_BATCH)
        batches = (np.array_split(rows, parts) for rows in (fitting, codes, learning, scoring))
        for to_count, *to_encode in zip(*batches, strict=True):
            places = self._places(np.concatenate(to_encode))
            live, learned, scored = np.split(self._encoding.columns(places), 3, axis=1)
            rows = live.shape[1]
            if self._classifier.rows:
                scores = self._classifier.score(live), self._classifier.score(scored)
                difference = live.mean(axis=1) - scored.mean(axis=1)
                self.evidence.add(
                    Round(*scores, difference, self._classifier.weights, scoring_rows, span_ms)
                )
            kept = math.exp(-rows / _MEMORY_ROWS)
            self._classifier.learn(live, learned, kept, learning_rows)
            self._encoding.excess.observe(places[:, :rows], self._places(to_count), kept)

    def _places(self, codes: Codes) -> Ints:
        return places_of(codes[:, self._watched])
