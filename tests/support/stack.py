"""The services of docker-compose.yml as local processes, on the same config files.

Only addresses, paths and durations are changed.
"""

import json
import re
import subprocess
import sys
import urllib.parse
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import yaml

from tests.support.broker import free_port
from tests.support.polling import eventually
from tests.support.programs import program

ROOT = Path(__file__).parents[2]
CONFIG = ROOT / "config"
_HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def alert_rules():
    groups = yaml.safe_load((CONFIG / "prometheus/rules.yml").read_text())["groups"]
    return [rule for group in groups for rule in group["rules"] if "alert" in rule]


def dashboard():
    return json.loads((CONFIG / "grafana/dashboards/skewd.json").read_text())


def adapted(name, folder, changes):
    """A copy of a shipped file. Each change must find its text there."""
    text = (CONFIG / name).read_text()
    for old, new in changes.items():
        assert old in text, f"{name} has no {old!r}"
        text = text.replace(old, str(new))
    (path := folder / Path(name).name).write_text(text)
    return path


def hastened(path):
    """Waits of minutes become seconds, and waits of seconds one second."""
    key = r"\b((?:keep_firing_)?for|group_wait|(?:group|scrape|evaluation)_interval): (\d+)([ms])"
    text = re.sub(key, lambda m: f"{m[1]}: {m[2] if m[3] == 'm' else 1}s", path.read_text())
    path.write_text(text)
    return path


class Service:
    def __init__(self, folder, name):
        self.address = f"127.0.0.1:{free_port()}"
        self._output = folder / f"{name}.log"

    @property
    def output(self):
        return self._output.read_text()

    def request(self, path, body=None, **query):
        url = f"http://{self.address}{path}?{urllib.parse.urlencode(query)}"
        data = body and json.dumps(body).encode()
        request = urllib.request.Request(url, data, {"Content-Type": "application/json"})
        with _HTTP.open(request, timeout=60) as response:
            return response.read()

    @contextmanager
    def running(self, command, probe):
        def answers():
            assert process.poll() is None, self.output
            try:
                return probe() is not None
            except OSError:
                return False

        with self._output.open("w") as output:
            process = subprocess.Popen(command, stdout=output, stderr=output)
        try:
            eventually(answers, 120, every_s=0.1)
            yield self
        finally:
            process.kill()
            process.wait()


def inbox(folder):
    service = Service(folder, "inbox")
    command = [sys.executable, CONFIG / "compose/inbox.py", service.address]
    return service.running(command, lambda: service.request("/", {"alerts": []}))


def alertmanager(folder, inbox):
    service = Service(folder, "alertmanager")
    config = adapted("alertmanager/alertmanager.yml", folder, {"inbox:8080": inbox.address})
    command = [
        program("prometheus-alertmanager", "prometheus-alertmanager", "alertmanager"),
        f"--config.file={hastened(config)}",
        f"--storage.path={folder / 'silences'}",
        f"--web.listen-address={service.address}",
        "--cluster.listen-address=",
    ]
    return service.running(command, lambda: service.request("/-/ready"))


def prometheus(folder, alertmanager, skewd_port):
    service = Service(folder, "prometheus")
    hastened(adapted("prometheus/rules.yml", folder, {}))
    targets = {"alertmanager:9093": alertmanager.address, "skewd:12774": f"127.0.0.1:{skewd_port}"}
    command = [
        program("prometheus"),
        f"--config.file={hastened(adapted('prometheus/prometheus.yml', folder, targets))}",
        f"--storage.tsdb.path={folder / 'tsdb'}",
        f"--web.listen-address={service.address}",
    ]
    return service.running(command, lambda: service.request("/-/ready"))
