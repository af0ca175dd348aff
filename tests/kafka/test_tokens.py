import time

import pytest

from monitor.errors import Unavailable
from monitor.kafka.settings import Sasl
from monitor.kafka.tokens import Tokens
from tests.support.broker import free_port


def test_a_token_is_renewed_halfway_and_outlives_a_failed_renewal(tmp_path, monkeypatch):
    def at(now):
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: now)
            return tokens.current().value

    file = tmp_path / "token"
    tokens = Tokens(Sasl("OAUTHBEARER", token_file=file))
    file.write_text("first\n")
    assert at(1000) == "first"
    file.write_text("second\n")
    assert (at(1029), at(1030)) == ("first", "second")
    file.unlink()
    assert at(1089) == "second"
    with pytest.raises(Unavailable, match="cannot read a token"):
        at(1090)


def test_an_issuer_that_is_down_is_named():
    url = f"http://127.0.0.1:{free_port()}/token"
    tokens = Tokens(Sasl("OAUTHBEARER", token_url=url, client_id="a", client_secret="b"))
    with pytest.raises(Unavailable, match="token_url cannot be reached"):
        tokens.current()
