"""The chart, as Helm renders it, and skewd on what it renders. No cluster is involved."""

import json
import re
import subprocess

import pyarrow as pa
import pytest
import yaml

from monitor import Baseline
from monitor.config.load import load_config
from tests.support.daemon import Skewd
from tests.support.polling import eventually
from tests.support.programs import from_conda_forge, succeed
from tests.support.stack import CONFIG, ROOT
from tests.support.storage import WebStore, use_storage_at

CHART = CONFIG / "helm"
MANUAL = (ROOT / "docs" / "helm.md").read_text()
DOCKERFILE = (ROOT / "Dockerfile").read_text()


def helm(*arguments, values):
    command = [from_conda_forge("helm", "kubernetes-helm"), *arguments, CHART, "-f", "-"]
    return subprocess.run(command, input=yaml.safe_dump(values), capture_output=True, text=True)


def rendered(values):
    """By kind, or for the dashboard by name."""
    done = helm("template", "prod", values=values)
    assert done.returncode == 0, done.stderr
    return {
        "dashboard" if own["metadata"]["name"].endswith("-dashboard") else own["kind"]: own
        for own in yaml.safe_load_all(done.stdout)
    }


@pytest.fixture
def values():
    return yaml.safe_load(re.search(r"```yaml\n(.*?)```", MANUAL, re.S)[1])


def test_it_lints_and_a_package_holds_the_rules(values, tmp_path):
    for own in {}, values:
        done = helm("lint", "--strict", values=own)
        assert done.returncode == 0, done.stdout
    program = from_conda_forge("helm", "kubernetes-helm")
    succeed(program, "package", CHART, "-d", tmp_path)
    [package] = tmp_path.iterdir()
    assert "SkewdBlind" in succeed(program, "template", package, "--set", "rules.enabled=true")


def test_the_rules_and_the_dashboard_are_the_shipped_ones(values):
    made = rendered(values)
    rules, dashboard = CONFIG / "prometheus/rules.yml", CONFIG / "grafana/dashboards/skewd.json"
    assert made["PrometheusRule"]["spec"] == yaml.safe_load(rules.read_text())
    assert made["dashboard"]["data"]["skewd.json"] == dashboard.read_text()


def test_prometheus_finds_the_pods_under_the_job_name_of_the_rules(values):
    made = rendered(values | {"podLabels": {"team": "risk"}})
    monitor, service = made["ServiceMonitor"]["spec"], made["Service"]
    pod, labels = made["Deployment"]["spec"]["template"], service["metadata"]["labels"]
    assert monitor["selector"]["matchLabels"].items() <= labels.items()
    assert service["spec"]["selector"].items() < pod["metadata"]["labels"].items()
    assert monitor["endpoints"][0]["port"] == service["spec"]["ports"][0]["name"]
    assert f'up{{job="{labels[monitor["jobLabel"]]}"}}' in str(made["PrometheusRule"])


def test_numbers_and_quoted_text_reach_skewd_unchanged(values, tmp_path):
    own = {"windows": [{"events": 5_000_000}], "eps": 1e-10, "events": {"where": {"v": "1.10"}}}
    values["config"]["models"][0] |= own
    (path := tmp_path / "skewd.yaml").write_text(
        rendered(values)["ConfigMap"]["data"]["skewd.yaml"]
    )
    [model] = load_config(path).models
    assert (model.plan.most_events, model.rules.eps) == (5_000_000, 1e-10)
    assert model.mapping.where == {"v": "1.10"}


@pytest.mark.parametrize(
    ("own", "message"),
    [
        ({"replicas": 2}, "backend: kafka"),
        ({"config": {"state": {"backend": "kafka"}}}, "group_id"),
        ({"config": {"listen": "127.0.0.1:1"}}, "remove config.listen"),
    ],
)
def test_values_that_cannot_work_are_refused(own, message):
    done = helm("template", values=own)
    assert done.returncode and message in done.stderr


@pytest.mark.parametrize("backend", ["sqlite", "kafka"])
def test_skewd_runs_on_what_it_renders(values, backend, bootstrap, topic, tmp_path, monkeypatch):
    config, name = values["config"], topic()
    config["kafka"] = {"bootstrap_servers": ["${BROKER}"], "group_id": name}
    config["state"] = {"backend": backend} | (
        {"topic": f"{name}-state"} if backend == "kafka" else {}
    )
    config["models"][0]["topic"] = name
    made = rendered(values | {"env": [{"name": "BROKER", "value": bootstrap}]})
    assert ("PersistentVolumeClaim" in made) == (backend == "sqlite")
    [container] = made["Deployment"]["spec"]["template"]["spec"]["containers"]
    image = dict(re.findall(r"^ENV (\w+)=(\S+)$", DOCKERFILE, re.M))
    assert image["SKEWD_LISTEN"] == f"0.0.0.0:{container['ports'][0]['containerPort']}"
    _, option, path = json.loads(re.search(r"^CMD (.+)$", DOCKERFILE, re.M)[1])

    def inside(path):
        return tmp_path / path.lstrip("/")

    for mount in container["volumeMounts"]:
        inside(mount["mountPath"]).mkdir(parents=True)
    inside(path).write_text(made["ConfigMap"]["data"]["skewd.yaml"])
    before = set(tmp_path.rglob("*"))
    monkeypatch.setenv("SKEWD_LISTEN", "127.0.0.1:0")
    monkeypatch.setenv("SKEWD_STATE_PATH", str(inside(image["SKEWD_STATE_PATH"])))
    for variable in container["env"]:
        monkeypatch.setenv(variable["name"], variable["value"])

    with WebStore() as store:
        use_storage_at(monkeypatch, store.url)
        Baseline.fit(pa.table({"x": [1, 2, 3] * 100})).save(config["models"][0]["baseline"])
        with Skewd(option, inside(path)) as skewd:
            paths = [own["httpGet"]["path"] for key, own in container.items() if "Probe" in key]
            eventually(lambda: [skewd.get(own)[0] for own in paths] == [200] * 3, 120, every_s=0.2)
            assert skewd.stop() == 0
    [writable] = [m["mountPath"] for m in container["volumeMounts"] if not m.get("readOnly")]
    written = set(tmp_path.rglob("*")) - before
    assert written and all(own.is_relative_to(inside(writable)) for own in written)
