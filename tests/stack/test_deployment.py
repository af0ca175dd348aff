"""What can be checked of the containers without running one."""

import json
import re
import subprocess
import sys

import yaml

from monitor import Baseline
from tests.support.daemon import Skewd
from tests.support.flights import flights
from tests.support.polling import eventually
from tests.support.programs import program, succeed
from tests.support.stack import CONFIG, ROOT

COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
DOCKERFILE = (ROOT / "Dockerfile").read_text()


def test_compose_accepts_the_file():
    plugin = subprocess.getstatusoutput("docker compose version")[0] == 0
    command = ["docker", "compose"] if plugin else [program("docker-compose")]
    assert set(succeed(*command, "config", "--services", cwd=ROOT).split()) == set(COMPOSE)


def test_services_are_pinned_checked_and_on_loopback():
    for service in COMPOSE.values():
        assert "build" in service or re.search(r":v?\d+\.\d+\.\d+$", service["image"])
        assert service["healthcheck"]["test"]
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", ()))
        sources = [volume.split(":")[0] for volume in service.get("volumes", ())]
        assert all((ROOT / source).is_dir() for source in sources if source.startswith("."))


def test_the_demo_takes_the_options_that_compose_gives_it():
    assert "Usage" in succeed(
        sys.executable, "-m", "monitor", *COMPOSE["demo"]["command"], "--help"
    )


def test_the_image_copies_files_that_exist_and_are_not_ignored():
    copied = " ".join(re.findall(r"^COPY (.+) \S+$", DOCKERFILE, re.M)).split()
    assert copied == re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.M)
    assert all((ROOT / name).exists() for name in copied)


def test_the_kubernetes_example_works_with_the_defaults_of_the_image(
    bootstrap, topic, tmp_path, monkeypatch
):
    config_map, deployment, _ = yaml.safe_load_all((CONFIG / "kubernetes.yaml").read_text())
    [container] = deployment["spec"]["template"]["spec"]["containers"]
    environment = dict(re.findall(r"^ENV (\w+)=(\S+)$", DOCKERFILE, re.M))
    assert environment["SKEWD_LISTEN"] == f"0.0.0.0:{container['ports'][0]['containerPort']}"
    _, option, config = json.loads(re.search(r"^CMD (.+)$", DOCKERFILE, re.M)[1])

    def inside(path):
        return tmp_path / path.lstrip("/")

    for mount in container["volumeMounts"]:
        inside(mount["mountPath"]).mkdir(parents=True)
    Baseline.fit(flights(end="2013-01-05")).save(inside("/baselines/fraud.skewd"))
    text = config_map["data"]["skewd.yaml"].replace("kafka:9092", bootstrap)
    text = text.replace("fraud-features", topic()).replace("/baselines", f"{tmp_path}/baselines")
    inside(config).write_text(text)
    before = set(tmp_path.rglob("*"))
    monkeypatch.setenv("SKEWD_LISTEN", "127.0.0.1:0")
    monkeypatch.setenv("SKEWD_STATE_PATH", str(inside(environment["SKEWD_STATE_PATH"])))
    for variable in container["env"]:
        monkeypatch.setenv(variable["name"], variable["value"])

    with Skewd(option, inside(config)) as skewd:
        paths = [probe["httpGet"]["path"] for key, probe in container.items() if "Probe" in key]
        eventually(lambda: [skewd.get(path)[0] for path in paths] == [200] * 3, 120, every_s=0.2)
        assert skewd.stop() == 0
    assert all(json.loads(line)["message"] for line in skewd.log.splitlines())
    [writable] = [m["mountPath"] for m in container["volumeMounts"] if not m.get("readOnly")]
    written = set(tmp_path.rglob("*")) - before
    assert written and all(path.is_relative_to(inside(writable)) for path in written)
