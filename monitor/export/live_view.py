"""The daemon's status as the page's data: every model in brief, and one window in full."""

import time

from monitor.drift.report import WindowReport
from monitor.export.history import History
from monitor.export.status import ModelStatus, Status
from monitor.export.views import Data, history_view, window_view

_WORST_FIRST = ("skewed", "silent", "stalled", "ok", "filling", "too_few_events")


def live_view(status: Status, model_name: str | None, window_name: str | None) -> Data:
    """With no name given, the model and the window that most need a look."""
    now_ms = round(time.time() * 1000)
    states = {model: _model_state(model, now_ms) for model in status.models}
    models = sorted(states, key=lambda model: _WORST_FIRST.index(states[model]))
    model = next((m for m in models if m.name == model_name), models[0] if models else None)
    notices = _notices(status)
    if model is None:
        return {"kind": "live", "notices": notices, "tabs": [], "views": []}
    if model_name not in (None, model.name):
        notices.append(f"There is no model named “{model_name}”.")
    if _is_silent(model, now_ms):
        notices.append(f"No event has been counted for {_age(now_ms - model.last_event_ms)}.")
    return {
        "kind": "live",
        "notices": notices,
        "tabs": [{"name": m.name, "status": states[m], "current": m is model} for m in models],
        "views": [_model_view(status, model, window_name)],
    }


def _model_view(status: Status, model: ModelStatus, window_name: str | None) -> Data:
    states = {window: _window_state(model, window) for window in model.windows}
    window = min(
        states,
        key=lambda w: (w.name != window_name, _WORST_FIRST.index(states[w])),
        default=None,
    )
    lag = sum(lag for (topic, _), lag in status.lag.items() if topic == model.topic)
    rejected = [(f"rejected as {why}", f"{n:,}") for why, n in model.rejected_total.items() if n]
    view = {
        "name": model.name,
        "sides": ("training", "live"),
        "facts": [
            ("topic", model.topic),
            ("baseline", model.checksum),
            ("counted", f"{model.events_total:,}"),
            ("lag", f"{lag:,}"),
            *rejected,
            *model.labels.items(),
        ],
        "tabs": [{"name": w.name, "status": states[w], "current": w is window} for w in states],
    }
    if window is None:
        return view
    past = model.history.get(window.name, History())
    history = history_view(past.moments, past.features)
    return view | {"windows": [window_view(window)], "history": history}


def _window_state(model: ModelStatus, window: WindowReport) -> str:
    state = window.status
    return "filling" if state == "ok" and window.state == "filling" else state


def _model_state(model: ModelStatus, now_ms: int) -> str:
    states = [_window_state(model, window) for window in model.windows]
    if model.adversary and model.adversary.skewed:
        states.append("skewed")
    if _is_silent(model, now_ms):
        states.append("silent")
    return min(states, key=_WORST_FIRST.index, default="too_few_events")


def _is_silent(model: ModelStatus, now_ms: int) -> bool:
    limit_ms = model.expect_events_within_ms
    return limit_ms is not None and now_ms - model.last_event_ms > limit_ms


def _notices(status: Status) -> list[str]:
    notices = []
    if not status.healthy:
        notices.append("The main loop is stuck. Restart skewd.")
    if status.problem:
        notices.append(f"Not ready: {status.problem}")
    if not status.reload_ok:
        notices.append("The last reload failed and the old config is running. The log says why.")
    return notices


def _age(ms: int) -> str:
    units = (("days", 86_400_000), ("hours", 3_600_000), ("minutes", 60_000))
    unit, size = next(((unit, size) for unit, size in units if ms >= 2 * size), ("seconds", 1000))
    return f"{ms // size} {unit}"
