"""OAUTHBEARER tokens: by OAuth's client credentials grant, from a file, or signed for MSK."""

import base64
import threading
import time
from http.client import HTTPException
from typing import NamedTuple
from urllib.error import HTTPError
from urllib.parse import quote_plus, urlencode
from urllib.request import Request, urlopen

import msgspec

from monitor.errors import Unavailable
from monitor.kafka.settings import Sasl

_TIMEOUT_S = 5
_FILE_LIFETIME_S = 60
_MOST_BYTES = 1 << 20


class Token(NamedTuple):
    value: str
    renew_at: float  # epoch seconds
    expires_at: float


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float = 300


class Tokens:
    def __init__(self, sasl: Sasl) -> None:
        self.extensions = sasl.extensions
        self._sasl = sasl
        self._obtain = (
            self._sign if sasl.region else self._read if sasl.token_file else self._request
        )
        self._token = Token("", 0, 0)
        self._lock = threading.Lock()  # the libraries ask from their own threads

    def current(self) -> Token:
        """Renewed halfway through its life. If that fails, it serves until it expires."""
        with self._lock:
            now = time.time()
            if now >= self._token.renew_at:
                try:
                    grant = self._obtain()
                    life = grant.expires_in
                    self._token = Token(grant.access_token, now + life / 2, now + life)
                except Unavailable:
                    if now >= self._token.expires_at:
                        raise
                    self._token = self._token._replace(renew_at=(now + self._token.expires_at) / 2)
            return self._token

    def _sign(self) -> _Grant:
        from aws_msk_iam_sasl_signer.MSKAuthTokenProvider import generate_auth_token

        try:
            token, expires_at_ms = generate_auth_token(self._sasl.region)
        except Exception:  # with no credentials it is an AttributeError
            raise Unavailable(
                "AWS_MSK_IAM found no usable AWS credentials: give skewd a role, or set "
                "AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
            ) from None
        return _Grant(token, expires_at_ms / 1000 - time.time())

    def _read(self) -> _Grant:
        assert self._sasl.token_file
        try:
            return _Grant(self._sasl.token_file.read_text("utf-8-sig").strip(), _FILE_LIFETIME_S)
        except (OSError, UnicodeError):
            raise Unavailable(f"cannot read a token from {self._sasl.token_file}") from None

    def _request(self) -> _Grant:
        sasl = self._sasl
        assert sasl.token_url and sasl.client_id and sasl.client_secret
        form = {"grant_type": "client_credentials", **({"scope": sasl.scope} if sasl.scope else {})}
        login = base64.b64encode(
            f"{quote_plus(sasl.client_id)}:{quote_plus(sasl.client_secret)}".encode()
        )
        request = Request(sasl.token_url, urlencode(form).encode())
        request.add_unredirected_header("Authorization", f"Basic {login.decode()}")
        try:
            with urlopen(request, timeout=_TIMEOUT_S) as response:
                return msgspec.json.decode(response.read(_MOST_BYTES), type=_Grant, strict=False)
        except HTTPError as error:
            problem = f"answered HTTP {error.code}: check client_id, client_secret and scope"
        except (OSError, HTTPException):
            problem = "cannot be reached: check the address and its certificate"
        except msgspec.DecodeError:
            problem = "gave no access_token: check the address"
        raise Unavailable(f"kafka.sasl.token_url {problem}")
