"""The shipped rules on Prometheus's engine, over any length of simulated time."""

import json
import re
import subprocess
from collections import defaultdict
from itertools import groupby
from typing import NamedTuple

from monitor.export.exposition import Exposition
from tests.support.programs import program
from tests.support.stack import CONFIG

RULES = CONFIG / "prometheus/rules.yml"


class Alert(NamedTuple):
    minute: int  # at which it began to fire
    name: str
    severity: str
    feature: str


class Scrapes:
    """Give it the daemon's status once a minute. `start_s` is the daemon's clock at the first."""

    def __init__(self, start_s):
        self._start_s, self._minutes = start_s, 0
        self._series = defaultdict(dict)
        self._exposition = Exposition(lambda: 60 * self._minutes)
        self._used = set(re.findall(r"skewd_\w+", RULES.read_text())) - {"skewd_finding_rank"}

    def add(self, status):
        text = self._exposition.scrape(status).decode()
        for name, labels, value in re.findall(r"^(\w+)(?:\{(.*)\})? (\S+)$", text, re.M):
            if name in self._used:
                since_s = self._start_s if name.endswith("timestamp_seconds") else 0
                self._series[f'{name}{{job="skewd",{labels}}}'][self._minutes] = (
                    float(value) - since_s
                )
        self._series['up{job="skewd"}'][self._minutes] = 1
        self._minutes += 1

    def alerts(self, folder):
        """Each time that one began to fire, in order."""
        firing, span = 'ALERTS{alertstate="firing"}', f"{self._minutes}m"
        began = f"({firing} unless {firing} offset 1m)"
        by_minute = f'count_values without () ("minute", {began} * time() / 60)'
        test = {
            "interval": "1m",
            "input_series": [
                {"series": k, "values": self._values(v)} for k, v in self._series.items()
            ],
            "promql_expr_test": [
                {
                    "expr": f"max_over_time({by_minute}[{span}:1m])",
                    "eval_time": f"{self._minutes - 1}m",
                }
            ],
        }
        file = {"rule_files": [str(RULES)], "evaluation_interval": "1m", "tests": [test]}
        (path := folder / "scrapes.yml").write_text(json.dumps(file))
        # promtool has no way to print an answer but as the failure of a test that expects none.
        command = [program("prometheus", "promtool"), "test", "rules", path]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0 or "got: " in done.stderr, done.stderr
        found = [
            dict(re.findall(r'(\w+)="(.*?)"', labels))
            for labels in re.findall(r"\{(.*?)\} 1E", done.stderr.partition("got: ")[2])
        ]
        return sorted(
            Alert(int(a["minute"]), a["alertname"], a["severity"], a.get("feature", ""))
            for a in found
        )

    def _values(self, values):
        """A series that goes is marked stale, as a scrape marks it."""
        each = (
            values.get(minute, "stale" if minute - 1 in values else "_")
            for minute in range(self._minutes)
        )
        runs = ((value, len(list(run))) for value, run in groupby(each))
        return " ".join(
            f"_x{n}" if value == "_" else value if value == "stale" else f"{value:f}x{n - 1}"
            for value, n in runs
        )
