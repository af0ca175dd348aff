"""What a baseline's history teaches about one size of window, for people to read."""

from dataclasses import dataclass

from monitor.baseline.model import Baseline
from monitor.drift.hours import LEAST_PERIOD_MS, period_ms
from monitor.drift.limits import broken_cells, limits_of
from monitor.drift.norms import overall_norms
from monitor.drift.ordinary import LEAST_STRETCHES, Ordinary
from monitor.drift.rules import Rules
from monitor.durations import format_duration


@dataclass(frozen=True)
class Learned:
    calibrated: bool
    note: str  # what it was learned from, or why nothing was
    thresholds: dict[str, float]  # of the PSI, by feature
    missing_limits: dict[str, float]  # the share of rows that may turn missing, by feature


def describe(baseline: Baseline, size_ms: int, rules: Rules | None = None) -> Learned:
    schema = baseline.schema
    norms = overall_norms(baseline)
    ordinary = norms.ordinary(size_ms)
    limits = limits_of(schema, rules or Rules(), norms.expected(None), ordinary)
    missing = limits.flood[broken_cells(schema)[:, 0]]
    return Learned(
        calibrated=ordinary is not None,
        note=_note(baseline, size_ms, ordinary),
        thresholds=dict(zip(schema.names, limits.thresholds.tolist(), strict=True)),
        missing_limits=dict(zip(schema.names, missing.tolist(), strict=True)),
    )


def _note(baseline: Baseline, size_ms: int, ordinary: Ordinary | None) -> str:
    size = format_duration(size_ms)
    if baseline.history is None:
        return "not calibrated: with no time column, daily cycles and ordinary drift count as skew"
    if ordinary is None:
        needed_ms = max(LEAST_PERIOD_MS, LEAST_STRETCHES * size_ms)
        lack = f"too short for {size} windows, which need {format_duration(needed_ms)}"
        if period_ms(baseline.history) >= needed_ms:
            lack = f"too patchy for {size} windows, which need rows all through it"
        return f"not calibrated: the training period is {lack}; the plain threshold applies"
    learned_from = (
        f"calibrated on the training period's {format_duration(ordinary.size_ms)} windows"
    )
    if ordinary.size_ms > size_ms:
        return f"{learned_from}, the shortest that the baseline can measure"
    return learned_from
