"""Which features the classifier's evidence points to."""

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.drift.classifier.encoding import Encoding
from monitor.drift.classifier.evidence import Evidence

_LEAST_MIXED_SHARE = 0.1
_LEAST_RISE = 0.04
_DEVIATIONS = 4.0


class Blame:
    def __init__(self, encoding: Encoding, places: Ints) -> None:
        """`places` are of training rows that the encoding has not seen."""
        self._encoding = encoding
        self._ends = encoding.coarse.ends
        rise = encoding.coarse.disagreement(places, True) - encoding.coarse.disagreement(places)
        self._gaps = rise.mean(axis=1, dtype=np.float64).clip(0)  # were every row mixed up

    def importance(self, evidence: Evidence) -> Floats:
        """By feature: its share of the live rows' lead."""
        own, fine, coarse = self._encoding.split(evidence.lead)
        suspicion = (self._mixed_shares(evidence) + own.clip(0))[self._ends] ** 3 + 1e-12
        paired = (fine + coarse).clip(0) * suspicion / suspicion.sum(axis=0)
        total = own.clip(0) + self._by_feature(paired)
        return np.asarray(total / (total.sum() or 1))

    def broken_pair(self, evidence: Evidence) -> tuple[int, int] | None:
        """The feature that disagrees most with its partners, and the partner that shows it best."""
        rise = self._rise(evidence)
        # Values that drift also land beside the wrong partners, and that is no broken join.
        drift = self._encoding.excess.moved_shares()[self._ends].max(axis=0)
        beyond = self._by_feature(rise - (_LEAST_MIXED_SHARE + drift) * self._gaps)
        if not (broken := beyond > max(_LEAST_RISE, _DEVIATIONS * evidence.noise)).any():
            return None
        culprit = int((self._mixed_shares(evidence) * broken).argmax())
        closest = np.where((self._ends == culprit).any(axis=0), rise, -np.inf).argmax()
        return culprit, int(self._ends[:, closest].sum() - culprit)

    def _mixed_shares(self, evidence: Evidence) -> Floats:
        """By feature: the share of rows in which it seems mixed up.

        A broken feature disagrees with all of its partners, and they only with it.
        """
        return self._by_feature(self._rise(evidence).clip(0)) / (
            self._by_feature(self._gaps) + 0.01
        )

    def _rise(self, evidence: Evidence) -> Floats:
        """By pair: how much more the live rows disagree than the reference rows."""
        return self._encoding.split(evidence.difference)[2]

    def _by_feature(self, by_pair: Floats) -> Floats:
        both = np.broadcast_to(by_pair, self._ends.shape).ravel()
        return np.bincount(self._ends.ravel(), both, self._encoding.features).astype(np.float64)
