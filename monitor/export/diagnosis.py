"""One plain sentence on how the data changed, where the counts support one."""

import numpy as np

from monitor.arrays import Floats
from monitor.export.results import ranked
from monitor.judging.report import AdversaryReport, FeatureScore, WindowReport
from monitor.psi import psi_terms

TRAINING = "training"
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
    terms = psi_terms(expected, live)

    def contrast(bin_: int, what: str) -> str:
        return f"{percent(live[bin_])} {what}, {percent(expected[bin_])} in {reference}"

    for bin_, what in ((-2, "missing"), (-1, "invalid")):
        if feature.cause == what:
            return contrast(bin_, what)
    for bin_, what in ((-2, "missing"), (-1, "invalid")):
        if terms[bin_] >= terms.sum() / 2:
            return contrast(bin_, what)

    change = (live - expected)[:-2]
    risen, fallen = int(change.argmax()), int(change.argmin())
    if feature.unseen_ratio is None:
        sentence = _beyond_range(feature, reference) or _moved(expected, live, reference)
        return sentence or contrast(risen, f"in “{feature.bins[risen]}”")
    worst = int(terms[:-2].argmax())
    gone = f"“{feature.bins[fallen]}” is gone" if live[fallen] == 0 else None
    if feature.unseen_ratio and np.isclose(live[risen], feature.unseen_ratio):
        unseen = f"{percent(feature.unseen_ratio)} are categories never seen in {reference}"
        return f"{unseen}, and {gone}" if gone else unseen
    if gone and worst == fallen:
        return f"{gone}, {percent(expected[fallen])} in {reference}"
    return contrast(worst, f"are “{feature.bins[worst]}”")


def _beyond_range(feature: FeatureScore, reference: str) -> str | None:
    share, side = max(
        (feature.above_range_ratio or 0, "above"), (feature.below_range_ratio or 0, "below")
    )
    moved = np.abs(feature.counts / feature.counts.sum() - feature.expected).sum() / 2
    if share >= max(_NOTABLE, moved / 2):
        return f"{percent(share)} of values are {side} the range seen in {reference}"
    return None


def _moved(expected: Floats, live: Floats, reference: str) -> str | None:
    """A shift or a change of spread, unless one bin has simply swollen."""
    expected, live = expected[:-2], live[:-2]
    if not (expected.any() and live.any()):
        return None
    change = live / live.sum() - expected / expected.sum()
    if change.max() >= _MOST * change.clip(0).sum():
        return None
    lead = np.cumsum(change)  # positive where more values than before lie at or below a bin
    lower, higher = lead.clip(0), (-lead).clip(0)
    if max(lower.sum(), higher.sum()) >= _MOST * np.abs(lead).sum():
        return f"values run {'higher' if lead.sum() < 0 else 'lower'} than in {reference}"
    if np.flatnonzero(lead > 1e-9).max() < np.flatnonzero(lead < -1e-9).min():
        return f"values are more spread out than in {reference}"
    if np.flatnonzero(lead < -1e-9).max() < np.flatnonzero(lead > 1e-9).min():
        return f"values are less spread out than in {reference}"
    return None


def diagnose_rows(
    window: WindowReport, adversary: AdversaryReport, reference: str = TRAINING
) -> str:
    """What a classifier that found skew adds to the histograms."""
    if adversary.broken_pair:
        finding = "{} no longer agrees with {}".format(*adversary.broken_pair)
    else:
        finding = f"whole rows differ from {reference}"
        if leaders := [name for name, share in adversary.importance.items() if share >= 0.15]:
            finding += f", mostly in {listed(leaders)}"
    if window.features and not any(feature.skewed for feature in window.features):
        return f"each feature looks normal, but {finding}"
    return finding


def findings(
    window: WindowReport, adversary: AdversaryReport | None, reference: str = TRAINING
) -> list[str]:
    """A line for everything that is flagged, worst first."""
    flagged = ranked(feature for feature in window.features if feature.skewed)
    lines = [f"{feature.name}: {diagnose(feature, reference)}" for feature in flagged]
    overall = {feature.name for feature in flagged}
    lines += [
        f"{feature.name} in {segment.name}: {diagnose(feature, reference)}"
        for segment in window.segments
        for feature in ranked(f for f in segment.features if f.skewed and f.name not in overall)
    ]
    if adversary and adversary.skewed and window.features:
        lines.append(diagnose_rows(window, adversary, reference))
    return lines


def listed(names: list[str], most: int = 3) -> str:
    """`a, b and c`, or `a, b, c and 4 more`."""
    if len(names) > most:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)
