"""The docs, the rules and the dashboard are held to the list of metrics."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from monitor.export.metrics import DAEMON_METRICS, FINDINGS, METRICS, MODEL_METRICS, WINDOW_METRICS
from tests.support.programs import program, succeed
from tests.support.stack import CONFIG, ROOT, alert_rules, dashboard

NAMES = {metric.name for metric in METRICS}
SHOWN = [
    ROOT / "README.md",
    *sorted((ROOT / "docs").glob("*.md")),
    CONFIG / "prometheus/rules.yml",
    CONFIG / "prometheus/rules.test.yml",
    *sorted(CONFIG.glob("rollouts/*.yaml")),
    CONFIG / "grafana/dashboards/skewd.json",
]


@pytest.mark.parametrize("path", SHOWN, ids=lambda path: path.name)
def test_no_metric_is_named_that_does_not_exist(path):
    assert set(re.findall(r"\bskewd_[a-z_]*[a-z]\b", path.read_text())) <= NAMES


def test_the_docs_list_every_metric_as_it_is_declared():
    scopes = (
        (WINDOW_METRICS, ["model", "window"]),
        ((*MODEL_METRICS, FINDINGS), ["model"]),
        (DAEMON_METRICS, []),
    )
    rows = [
        f"| `{metric.name}` | {', '.join([*shared, *metric.labels])} | {metric.help} |"
        for metrics, shared in scopes
        for metric in metrics
    ]
    assert re.findall(r"^\| `skewd_.*", (ROOT / "docs/metrics.md").read_text(), re.M) == rows


def test_every_alert_links_to_its_section_of_the_runbook():
    for rule in alert_rules():
        page, anchor = rule["annotations"]["runbook_url"].split("#")
        assert anchor == rule["alert"].lower()
        assert f"\n### {rule['alert']}\n" in (ROOT / page).read_text()
        severity, wait = rule["labels"]["severity"], rule.get("for", "at once")
        assert (
            f"| [{rule['alert']}](#{anchor}) | {severity} | {wait} |" in (ROOT / page).read_text()
        )


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


def test_the_commands_in_the_docs_work_and_rebuild_the_committed_dashboard(tmp_path):
    program("prometheus", "promtool")
    shutil.copytree(CONFIG, tmp_path / "config")
    (built := tmp_path / "config/grafana/dashboards/skewd.json").unlink()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for commands in blocks("alerts.md", "sh"):
        succeed("sh", "-ec", commands, cwd=tmp_path, env={**os.environ, "PATH": path})
    assert json.loads(built.read_text()) == dashboard()
    links = (tmp_path / "skewd-rules.yml").read_text().count("/blob/main/docs/alerts.md#")
    assert links == len({rule["alert"] for rule in alert_rules()})


def test_the_queries_in_the_docs_are_valid(tmp_path):
    [block] = blocks("metrics.md", "promql")
    rules = [{"record": f"r{i}", "expr": query} for i, query in enumerate(block.split("\n\n"))]
    (path := tmp_path / "rules.yml").write_text(
        json.dumps({"groups": [{"name": "g", "rules": rules}]})
    )
    assert "4 rules found" in succeed(program("prometheus", "promtool"), "check", "rules", path)


def test_every_panel_is_described_and_follows_the_data_source():
    for panel in (panel for panel in dashboard()["panels"] if panel["type"] != "row"):
        assert panel["description"]
        assert {each["datasource"]["uid"] for each in (panel, *panel["targets"])} == {
            "${datasource}"
        }
