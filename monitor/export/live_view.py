"""The daemon's status as the page's data: every model in brief, and one window in full."""

from collections.abc import Mapping
from typing import NamedTuple

from monitor.drift.report import WindowReport
from monitor.export.history import History
from monitor.export.status import ModelStatus, Status
from monitor.export.views import (
    Data,
    canary_view,
    history_view,
    incident_view,
    local,
    summary,
    tally,
    window_view,
)

HISTORY_ROWS = 50
_WORST_FIRST = (
    *("critical", "blind", "silent", "failed", "broken", "degraded", "stalled", "skewed", "mended"),
    *("ok", "filling", "waiting", "too_few_events"),
)
_HEADLINES = {
    "blind": "This model is not being watched",
    "silent": "No events are coming",
    "waiting": "No verdict yet",
    "mended": "The fault is over",
}


class Verdict(NamedTuple):
    status: str
    text: str
    since: str = ""

    @property
    def rank(self) -> int:
        return _WORST_FIRST.index(self.status)

    @property
    def need(self) -> int:
        """A window that is clean now is more worth opening than one that holds an old fault."""
        return _WORST_FIRST.index("filling") if self.status == "mended" else self.rank


def live_view(status: Status, asked: Mapping[str, str]) -> Data:
    """The overview, and the model that is asked for or is the only one."""
    verdicts = {model: _model_verdict(status, model) for model in status.models}
    models = sorted(verdicts, key=lambda model: (verdicts[model].rank, model.name))
    notices = _notices(status)
    name = asked.get("model", models[0].name if len(models) == 1 else None)
    chosen = [model for model in models if model.name == name]
    if name is not None and not chosen:
        notices.append(f"There is no model “{name}” here.")
    rows = [
        {"name": model.name, "to": {"model": model.name}, "status": of.status, "text": of.text}
        | {"aside": of.since}
        for model, of in ((model, verdicts[model]) for model in models)
    ]
    overview = {
        "noun": "models",
        "status": verdicts[models[0]].status if models else "waiting",
        "headline": tally(verdicts[model].status for model in models) or "No model is loaded",
        "rows": rows,
    }
    views = [
        _model_view(status, m, asked, notices) | {"status": verdicts[m].status} for m in chosen
    ]
    return {"kind": "live", "notices": notices, "overview": overview, "views": views}


def _model_view(
    status: Status, model: ModelStatus, asked: Mapping[str, str], notices: list[str]
) -> Data:
    trouble = _trouble(status, model)
    verdicts = {window: _window_verdict(model, window, trouble) for window in model.windows}
    window = min(verdicts, key=lambda w: (w.name != asked.get("window"), verdicts[w].need))
    if asked.get("window", window.name) != window.name:
        notices.append(f"There is no window “{asked['window']}” here.")
    shown, verdict = window_view(window, [asked.get("segment", "")]), verdicts[window]
    if verdict.status != shown["status"]:
        headline = _HEADLINES.get(verdict.status, "A fault is over, but not all is well")
        shown |= {"status": verdict.status, "headline": headline, "notes": [verdict.text]}
    if trouble and trouble is not verdict:
        notices.append(f"{_HEADLINES[trouble.status]}: {trouble.text}")
    past = model.history.get(window.name, History())
    incidents = [
        incident_view(incident, ongoing, window.timezone)
        for ongoing, some in ((True, past.ongoing), (False, past.ended))
        for incident in sorted(some, key=lambda i: (not i.finding.broken, -i.last))
    ]
    wanted = asked.get("filter") or asked.get("feature", "")
    lag = sum(lag for (topic, _), lag in status.lag.items() if topic == model.topic)
    return {
        "name": model.name,
        "scope": {"model": model.name, "window": window.name},
        "sides": (window.reference, "live"),
        "facts": [
            ("topic", model.topic),
            ("baseline", model.checksum),
            ("against", window.reference),
            ("counted", f"{model.events_total:,}"),
            (
                "last event",
                local(model.last_event_ms, window.timezone) if model.events_total else "none",
            ),
            ("lag", f"{lag:,}"),
            *((f"rejected as {why}", f"{n:,}") for why, n in model.rejected_total.items() if n),
            *((f"outcomes {how}", f"{n:,}") for how, n in model.outcomes_total.items() if n),
            *model.labels.items(),
        ],
        "tabs": [{"name": w.name, "status": verdicts[w].status} for w in verdicts],
        "windows": [shown | {"canary": canary_view(model.canary)}],
        "incidents": incidents,
        "history": history_view(past.moments, past.features, window, HISTORY_ROWS, wanted),
    }


def _model_verdict(status: Status, model: ModelStatus) -> Verdict:
    trouble = _trouble(status, model)
    verdicts = [_window_verdict(model, window, trouble) for window in model.windows]
    if model.canary and model.canary.verdict == "failed":
        verdicts.append(Verdict("failed", model.canary.reason))
    return min(verdicts, key=lambda verdict: verdict.rank)


def _window_verdict(model: ModelStatus, window: WindowReport, trouble: Verdict | None) -> Verdict:
    """Scores that flag nothing are no all-clear while the model is in trouble."""
    flagged, own = window.flagged, summary(window)
    if trouble and not flagged:
        return trouble
    if not flagged:
        return Verdict(own["status"], own["headline"])
    newest = min((w for w in model.windows if w.level), key=lambda w: w.events, default=window)
    # As in the alerts: the newest window has had the same fault, and has it no longer.
    over = {
        incident.finding.what
        for incident in model.history.get(newest.name, History()).ended
        if incident.finding.broken and (incident.end_ms or 0) > (window.start_ms or 0)
    } - {finding.what for finding in newest.flagged if finding.broken}
    if newest is not window and not trouble:
        flagged = [finding for finding in flagged if finding.what not in over]
    if not flagged:
        text = f"{own['headline']} in {window.name}, but no longer in the last {newest.name}"
        return Verdict("mended", text)
    worst = flagged[0]
    more = f" (and {len(flagged) - 1:,} more)" * (len(flagged) > 1)
    since = local(worst.since_ms, window.timezone, "%Y-%m-%d %H:%M %Z")
    return Verdict(worst.level, f"{worst}{more}", since)


def _trouble(status: Status, model: ModelStatus) -> Verdict | None:
    """Why the model shows no scores of current events."""
    blind = model.blind
    rejected = {why: n for why, n in model.rejected_total.items() if n and why != "tombstone"}
    if blind and blind.cause != "no_events":
        return Verdict("blind", blind.text)
    if status.problem or not status.healthy:
        return Verdict("blind", f"not ready: {status.problem or 'the main loop is stuck'}")
    if rejected and not model.events_total:
        why = max(rejected, key=rejected.__getitem__)
        return Verdict("blind", f"every event has been rejected, most of them as {why}")
    if blind:
        return Verdict("silent", blind.text)
    return Verdict("waiting", model.waiting) if model.waiting else None


def _notices(status: Status) -> list[str]:
    notices = []
    if not status.healthy:
        notices.append("The main loop is stuck. Restart skewd.")
    if status.problem and not status.models:
        notices.append(f"Not ready: {status.problem}")
    if not status.reload_ok:
        notices.append("The last reload failed and the old config is running. The log says why.")
    return notices
