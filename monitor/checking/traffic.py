"""Windows that suit a model's traffic."""

from dataclasses import dataclass

from monitor.config.model import ModelConfig
from monitor.durations import DAY_MS, SECOND_MS, format_duration, parse_duration_ms

_SIZES = {"5m": "30s", "1h": "5m", "6h": "15m", "24h": "1h", "7d": "6h"}  # with their steps
_QUIET_HOURS = 3  # a window should hold enough when traffic is this many times under its mean
_LONGEST_GAP = 20  # in mean gaps between events: longer ones do not come by chance


@dataclass(frozen=True)
class Traffic:
    events_a_second: float

    def events_in(self, ms: int) -> float:
        return self.events_a_second * ms / SECOND_MS

    def summary(self, model: ModelConfig) -> str:
        rate = next(
            (f"{_rounded(count)} {unit}" for unit, count in self._rates() if count >= 1),
            "less than 1 a day",
        )
        held = [f"{w.name} holds {_rounded(self.events_in(w.size_ms))}" for w in model.plan.by_time]
        return f"Events come at about {rate}{': ' if held else ''}{', '.join(held)}."

    def advice(self, model: ModelConfig) -> list[str]:
        least = _QUIET_HOURS * model.rules.min_events
        lines = []
        if thin := [w.name for w in model.plan.by_time if self.events_in(w.size_ms) < least]:
            lines.append(
                f"Windows of {', '.join(thin)} will often hold under {model.rules.min_events} "
                f"events and go unscored. Try `windows: [{', '.join(self._windows(least))}]`."
            )
        else:
            lines.append("The windows suit this traffic.")
        within_ms = model.expect_events_within_ms
        if within_ms and self.events_in(within_ms) < _LONGEST_GAP:
            longer = (s for s in _SIZES if self.events_in(parse_duration_ms(s)) >= _LONGEST_GAP)
            lines.append(
                f"An ordinary {format_duration(within_ms)} may pass with no event. "
                f"Try `expect_events_within: {next(longer, 'never')}`."
            )
        return lines

    def _rates(self) -> list[tuple[str, float]]:
        units = {"a second": "1s", "a minute": "1m", "an hour": "1h", "a day": "1d"}
        return [(unit, self.events_in(parse_duration_ms(span))) for unit, span in units.items()]

    def _windows(self, least: int) -> list[str]:
        sizes = [size for size in _SIZES if self.events_in(parse_duration_ms(size)) >= least]
        if self.events_in(DAY_MS) >= least:
            sizes = list(dict.fromkeys([*sizes[:2], "24h"]))
        windows = [f"{{size: {size}, step: {_SIZES[size]}}}" for size in sizes]
        return windows if "24h" in sizes else [*windows, f"{{events: {least}}}"]


def _rounded(count: float) -> str:
    return f"{float(f'{count:.2g}'):,.0f}"
