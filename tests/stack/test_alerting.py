import json

import yaml

from tests.support import stack
from tests.support.polling import eventually
from tests.support.programs import program, succeed
from tests.support.stack import CONFIG, alert_rules


def test_the_rules_pass_their_cases():
    promtool = program("prometheus", "promtool")
    succeed(promtool, "check", "config", CONFIG / "prometheus/prometheus.yml")
    assert "SUCCESS" in succeed(promtool, "test", "rules", CONFIG / "prometheus/rules.test.yml")


def test_every_alert_has_a_firing_and_a_silent_case():
    tests = yaml.safe_load((CONFIG / "prometheus/rules.test.yml").read_text())["tests"]
    cases = {(c["alertname"], "exp_alerts" in c) for test in tests for c in test["alert_rule_test"]}
    assert cases == {(rule["alert"], firing) for rule in alert_rules() for firing in (True, False)}


def test_only_a_break_and_a_dead_monitor_page():
    critical = {rule["alert"] for rule in alert_rules() if rule["labels"]["severity"] == "critical"}
    breaks = {rule["alert"] for rule in alert_rules() if "skewd:break:level" in rule["expr"]}
    assert critical == {*breaks, "SkewdDown", "SkewdNotReady"}


def test_alertmanager_groups_by_model_and_keeps_to_the_cause(tmp_path):
    def fire(*alerts):
        labels = [{"job": "skewd", "severity": "warning", **alert} for alert in alerts]
        manager.request("/api/v2/alerts", [{"labels": each} for each in labels])

    def notifications():
        groups = json.loads(manager.request("/api/v2/alerts/groups", inhibited="false"))
        return sorted([alert["labels"]["alertname"] for alert in g["alerts"]] for g in groups)

    def breaks(model):
        return [
            {"alertname": "SkewdDataBroken", "model": model, "feature": f"f{i}"} for i in range(20)
        ]

    twenty = ["SkewdDataBroken"] * 20
    with stack.inbox(tmp_path) as inbox, stack.alertmanager(tmp_path, inbox) as manager:
        fire(*breaks("a"), *breaks("b"))
        eventually(lambda: notifications() == [twenty, twenty])
        fire(
            *(
                {"alertname": name, "model": "a"}
                for name in ("SkewdNoEvents", "SkewdEventsRejected")
            )
        )
        feed = ["SkewdEventsRejected", "SkewdNoEvents"]
        eventually(lambda: sorted(map(sorted, notifications())) == [twenty, feed])
        fire({"alertname": "SkewdDown", "severity": "critical"})
        eventually(lambda: notifications() == [["SkewdDown"]])
