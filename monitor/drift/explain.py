"""One plain sentence on how the data changed, where the counts support one."""

import numpy as np

from monitor.arrays import Floats
from monitor.drift.report import TRAINING, ClassifierReport, FeatureScore, WindowReport

_MOST = 0.8  # of a change, for one explanation to stand for all of it
_NOTABLE = 0.05  # of the events


def percent(share: float) -> str:
    """Rounded, but never to 0% or 100% from something else."""
    if share < 0.001:
        return "under 0.1%" if share else "none"
    if 0.995 <= share < 1:
        return "over 99%"
    return f"{share:.1%}" if share < 0.0995 else f"{share:.0%}"


def diagnose(feature: FeatureScore, reference: str = TRAINING) -> str:
    """How a skewed feature changed, such as `31% missing, none in training`."""
    expected, live = feature.expected, feature.counts / feature.counts.sum()
    terms = feature.terms

    def contrast(bin_: int, what: str) -> str:
        return f"{percent(live[bin_])} {what}, {percent(expected[bin_])} in {reference}"

    broken = {"missing": -2, "invalid": -1}
    if feature.cause in broken:
        return contrast(broken[feature.cause], feature.cause)
    for what, bin_ in broken.items():
        if terms[bin_] >= terms.sum() / 2:
            return contrast(bin_, what)
    if feature.unseen_ratio is None:
        sentence = _beyond_range(feature, live, reference) or _moved(expected, live, reference)
        largest = int(np.abs(live - expected)[:-2].argmax())
        return sentence or contrast(largest, f"in “{feature.bins[largest]}”")
    worst = int(terms[:-2].argmax())
    sentence = _new_or_gone(feature, live, worst, reference)
    return sentence or contrast(worst, f"are “{feature.bins[worst]}”")


def _new_or_gone(feature: FeatureScore, live: Floats, worst: int, reference: str) -> str | None:
    expected = feature.expected[:-2]
    gone = [i for i in np.argsort(-expected) if live[i] == 0 and expected[i] >= _NOTABLE]
    lost = listed([f"“{feature.bins[i]}”" for i in gone], most=2)
    lost += " is gone" if len(gone) == 1 else " are gone"
    if feature.unseen_ratio and np.isclose(
        live[(live[:-2] - expected).argmax()], feature.unseen_ratio
    ):
        unseen = f"{percent(feature.unseen_ratio)} are categories never seen in {reference}"
        return f"{unseen}, and {lost}" if gone else unseen
    return f"{lost}, {percent(expected[gone].sum())} in {reference}" if worst in gone else None


def _beyond_range(feature: FeatureScore, live: Floats, reference: str) -> str | None:
    share, side = max(
        (feature.above_range_ratio or 0, "above"), (feature.below_range_ratio or 0, "below")
    )
    moved = np.abs(live - feature.expected).sum() / 2
    if share >= max(_NOTABLE, moved / 2):
        return f"{percent(share)} of values are {side} the range seen in {reference}"
    return None


def _moved(expected: Floats, live: Floats, reference: str) -> str | None:
    """A shift or a change of spread, unless one bin has simply swollen or emptied."""
    expected, live = expected[:-2], live[:-2]
    if not (expected.any() and live.any()):
        return None
    change = live / live.sum() - expected / expected.sum()
    if np.abs(change).max() >= _MOST * change.clip(0).sum():
        return None
    lead = np.cumsum(change)  # positive where more values than before lie at or below a bin
    if abs(lead.sum()) >= (2 * _MOST - 1) * np.abs(lead).sum():
        return f"values run {'higher' if lead.sum() < 0 else 'lower'} than in {reference}"
    signs = np.sign(lead[np.abs(lead) > np.abs(lead).max() / 10])
    if np.count_nonzero(np.diff(signs)) == 1:
        return f"values are {'more' if signs[0] > 0 else 'less'} spread out than in {reference}"
    return None


def diagnose_rows(
    window: WindowReport, adversary: ClassifierReport, reference: str = TRAINING
) -> str:
    """What a classifier that found skew adds to the histograms."""
    if adversary.broken_pair:
        finding = "{} no longer agrees with {}".format(*adversary.broken_pair)
    else:
        finding = f"whole rows differ from {reference}"
        if leaders := [name for name, share in adversary.importance.items() if share >= 0.15]:
            finding += f", mostly in {listed(leaders)}"
    if window.state == "scored" and not any(feature.skewed for feature in window.features):
        return f"each feature looks normal, but {finding}"
    return finding


def listed(names: list[str], most: int = 3) -> str:
    """`a, b and c`, or `a, b, c and 4 more`."""
    if len(names) > most:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)
