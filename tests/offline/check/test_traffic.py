import re

import pytest
import yaml

from monitor.config.load import load_config
from monitor.offline.check.live import Traffic
from tests.support.daemon import write_config


def model(tmp_path, **settings):
    (tmp_path / "b.skewd").touch()
    written = {"name": "m", "topic": "t", "baseline": "b.skewd", **settings}
    return load_config(write_config(tmp_path / "c.yaml", "localhost:1", [written])).models[0]


@pytest.mark.parametrize("a_day", [1, 50, 400, 5000, 50_000])
def test_following_the_advice_ends_it(tmp_path, a_day):
    traffic = Traffic(a_day / 86_400)
    settings = re.findall(r"Try `(.*?)`", " ".join(traffic.advice(model(tmp_path))))
    assert settings
    followed = model(tmp_path, **yaml.safe_load("\n".join(settings)))
    assert traffic.advice(followed) == ["The windows suit this traffic."]


def test_summary(tmp_path):
    assert Traffic(0.5).summary(model(tmp_path)) == (
        "Events come at about 30 a minute: 5m holds 150, 1h holds 1,800, 24h holds 43,000."
    )
