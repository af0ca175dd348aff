"""A check as people read it."""

from collections.abc import Sequence

from rich.console import Console
from rich.table import Table

from monitor.baseline.model import Baseline
from monitor.config.model import ModelConfig
from monitor.events.columns import ABSENT
from monitor.events.survey import Seen, Survey
from monitor.export.terminal import new_table, plain

_LONGEST_EXAMPLE = 30


def print_model(console: Console, model: ModelConfig, baseline: Baseline) -> None:
    windows = ", ".join(window.name for window in model.plan.windows)
    about = (
        f": topic {model.topic}, baseline {baseline.checksum} with "
        f"{len({*baseline.schema.columns}):,} features, windows {windows}"
    )
    console.print(plain(model.name, "bold") + plain(about), soft_wrap=True)


def print_survey(console: Console, seen: Survey) -> None:
    counts = [f"{seen.rows:,} events"]
    if passed_over := seen.messages - seen.let_in:
        counts.append(f"{passed_over:,} passed over by the filter")
    counts += [f"{count:,} rejected as {reason}" for reason, count in seen.rejected.most_common()]
    print_lines(console, [f"The newest {seen.messages:,} messages: {', '.join(counts)}."])
    if seen.rows:
        console.print()
        console.print(_features(seen))
        console.print()


def print_lines(console: Console, lines: Sequence[str], label: str = "", style: str = "") -> None:
    for line in lines:
        console.print(plain(label, style) + plain(line), soft_wrap=True)


def _features(seen: Survey) -> Table:
    shares = ["missing", "invalid", "unseen"]
    table = new_table(["feature", "read from"], shares, ["example"])
    for feature in seen.features:
        counts = feature.missing, feature.invalid, feature.unseen
        table.add_row(
            plain(feature.name, "" if feature.found else "red"),
            plain(feature.place),
            *("" if count is None else f"{count / seen.rows:.0%}" for count in counts),
            plain(_example(feature)) if feature.found else plain("not found", "red"),
        )
    return table


def _example(feature: Seen) -> str:
    value = next((v for v in feature.values if v is not ABSENT and v is not None), None)
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    text = "null" if value is None else repr(value) if isinstance(value, str) else str(value)
    return text if len(text) <= _LONGEST_EXAMPLE else f"{text[:_LONGEST_EXAMPLE]}..."
