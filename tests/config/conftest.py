import pytest

from monitor.config.load import load_config
from monitor.errors import InputError


@pytest.fixture
def load(tmp_path, monkeypatch):
    """The least config, with more lines under `kafka`, under its one model, or at the top."""
    monkeypatch.delenv("SKEWD_LISTEN", raising=False)
    monkeypatch.delenv("SKEWD_STATE_PATH", raising=False)

    def load(kafka="", model="", top="", whole=None):
        text = (
            f"kafka:\n  bootstrap_servers: [localhost:9092]\n  {kafka}\n"
            f"models:\n  - name: fraud\n    topic: events\n    baseline: fraud.skewd\n    {model}\n"
            f"{top}\n"
        )
        (tmp_path / "skewd.yaml").write_bytes(text.encode() if whole is None else whole)
        return load_config(tmp_path / "skewd.yaml")

    return load


@pytest.fixture
def refusal(load):
    def refusal(**parts):
        with pytest.raises(InputError) as caught:
            load(**parts)
        return str(caught.value)

    return refusal
