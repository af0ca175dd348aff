"""Figures and totals that the terminal and the page must word alike."""

from collections import Counter

from monitor.drift.report import WindowReport


def band(psi: float) -> str:
    return "stable" if psi < 0.1 else "moderate" if psi <= 0.25 else "significant"


def limit(threshold: float) -> str:
    """Every view and sentence gives a threshold with the same digits."""
    return f"{threshold:.3g}"


def verdicts(window: WindowReport) -> list[str]:
    """What a window counts as in the totals."""
    counts_as = {
        "scored" if window.state == "scored" else "unscored": True,
        "skewed": window.status == "skewed",
        "broken": window.broken,
        "degraded": any(finding.level == "degraded" for finding in window.flagged),
    }
    return [name for name, holds in counts_as.items() if holds]


def totals(windows: Counter[str]) -> str:
    """Of their `verdicts`. Windows with no scores are not counted as good."""
    if not windows["scored"]:
        return (
            f"None of the {windows['unscored']:,} windows had enough events: try a longer --window."
        )
    text = f"{windows['skewed']:,} of {windows['scored']:,} windows skewed"
    if windows["broken"]:
        text += f", {windows['broken']:,} of them broken"
    if windows["degraded"]:
        text += f"; quality fell in {windows['degraded']:,}"
    if windows["unscored"]:
        text += f"; {windows['unscored']:,} more had too few events (a longer --window holds more)"
    return f"{text}."


def prediction_figures(window: WindowReport) -> dict[str, str]:
    prediction, figures = window.prediction, {}
    if prediction and prediction.mean is not None:
        figures["mean prediction"] = f"{prediction.mean:.4g}"
    if prediction and prediction.positive_rate is not None:
        figures["positive rate"] = f"{prediction.positive_rate:.1%}"
    if window.quality and window.quality.labelled:
        figures["outcomes"] = f"{window.quality.labelled:,}"
    return figures


def word(level: str) -> str:
    return "broken" if level == "critical" else level.replace("_", " ")
