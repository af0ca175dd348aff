"""`skewd run` as a real process, and what its scrapes say."""

import re
import signal
import subprocess
import sys
import threading
import urllib.error
import urllib.request

import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.support.polling import eventually

_HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def write_config(path, bootstrap, models, client="auto", kafka=None, **more):
    """It listens on a free port, and keeps its state beside the file."""
    kafka = {"bootstrap_servers": [bootstrap], "client": client, **(kafka or {})}
    models = [{k: str(v) if k == "baseline" else v for k, v in own.items()} for own in models]
    config = {"kafka": kafka, "listen": "127.0.0.1:0", "models": models, **more}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump(config))
    return path


class Scrape:
    def __init__(self, text):
        self.text = text
        families = text_string_to_metric_families(text)
        self._samples = [sample for family in families for sample in family.samples]

    def samples(self, name, **labels):
        return [s for s in self._samples if s.name == name and labels.items() <= s.labels.items()]

    def value(self, name, **labels):
        """Of the one series that matches, or None if none does."""
        [value] = [sample.value for sample in self.samples(name, **labels)] or [None]
        return value

    def by(self, label, name, **labels):
        return {sample.labels[label]: sample.value for sample in self.samples(name, **labels)}

    def state(self, **labels):
        states = self.by("state", "skewd_window_state", **labels)
        return next((state for state, value in states.items() if value), None)


class Skewd:
    """Starts at once, with the arguments of `skewd run`. As a context manager, it is killed."""

    def __init__(self, *arguments, program=(sys.executable, "-m", "monitor"), **popen):
        command = [*program, "run", *map(str, arguments)]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **popen)
        self._lines = []
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    @property
    def log(self):
        return "".join(self._lines)

    @property
    def serving(self):
        return "serving on http" in self.log

    @property
    def port(self):
        def logged():
            found = re.search(r"serving on http\S*:(\d+)", self.log)
            assert found or self._listener.is_alive(), self.log
            return found

        return int(eventually(logged, 120)[1])

    def get(self, path):
        """The status code and the text."""
        try:
            response = _HTTP.open(f"http://127.0.0.1:{self.port}{path}", timeout=60)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, response.read().decode()

    def ready(self):
        return self.get("/-/ready")[0] == 200

    def scrape(self):
        return Scrape(self.get("/metrics")[1])

    def until(self, condition, deadline_s=120):
        """The first scrape for which the condition holds."""
        scrapes = []

        def holds():
            assert self.process.poll() is None, self.log
            scrapes[:] = [self.scrape()]
            return condition(scrapes[0])

        try:
            eventually(holds, deadline_s, every_s=0.2)
        except AssertionError as error:
            wanted = r"^skewd_(?:window|events|consumer|offset|\w+_up).*(?<! 0\.0)$"
            seen = re.findall(wanted, scrapes[0].text, re.M) if scrapes else []
            raise AssertionError("\n".join([str(error), *seen, self.log])) from None
        return scrapes[0]

    def wait(self):
        """Its exit code."""
        code = self.process.wait(120)
        self._listener.join()
        return code

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGKILL)

    def _listen(self):
        with self.process.stderr:
            for line in self.process.stderr:
                self._lines.append(line)
