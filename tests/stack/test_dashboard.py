"""Every query of the dashboard, on a real Prometheus, asked as Grafana would ask it."""

import json
import re
import time
from contextlib import closing
from dataclasses import replace

from monitor.export.server import Listen, serve
from tests.support import stack
from tests.support.polling import eventually
from tests.support.reports import everything

QUOTED = 'it\'s "new" \\ 50%'


def unanswered(prometheus):
    values = {"__range": "60s", "__rate_interval": "20s"}
    span = {"start": (now := time.time()) - 60, "end": now, "step": 2, "time": now}

    def ask(path, name, query, **times):
        query = re.sub(r"\$\{(\w+):raw\}|\$(\w+)", lambda v: values[v[1] or v[2]], query)
        return json.loads(prometheus.request(f"/api/v1/{path}", **{name: query}, **times))["data"]

    for variable in stack.dashboard()["templating"]["list"][1:]:
        selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
        if not (options := ask(f"label/{label}/values", "match[]", selector)):
            return [variable["query"]]
        values[variable["name"]] = QUOTED if label in ("model", "feature") else options[0]
    targets = [t for panel in stack.dashboard()["panels"] for t in panel.get("targets", ())]
    return [
        t["expr"]
        for t in targets
        if not ask("query" if t["instant"] else "query_range", "query", t["expr"], **span)["result"]
    ]


def test_every_query_gives_data_though_names_hold_quotes(tmp_path):
    status = everything(QUOTED)
    model = replace(status.models[0], name=QUOTED, expect_events_within_ms=None)
    status = replace(status, models=(model,))
    with (
        closing(serve(Listen("127.0.0.1", 0), lambda: status)) as skewd,
        stack.inbox(tmp_path) as inbox,
        stack.alertmanager(tmp_path, inbox) as alertmanager,
        stack.prometheus(tmp_path, alertmanager, skewd.port) as prometheus,
    ):
        # By now every rule has run a few times, and this one has looked up its sentence.
        eventually(lambda: f"{QUOTED}: the canary has failed: income" in inbox.output, every_s=0.2)
        eventually(lambda: "pager firing SkewdPredictionSkew" in inbox.output, every_s=0.2)
        groups = json.loads(prometheus.request("/api/v1/rules"))["data"]["groups"]
        assert {rule["health"] for group in groups for rule in group["rules"]} == {"ok"}
        assert unanswered(prometheus) == []
