"""What reading needs of a Confluent-compatible Schema Registry, in calls that each one serves."""

import base64
import ssl
from http.client import HTTPException
from pathlib import Path
from typing import TypeVar
from urllib.error import HTTPError
from urllib.parse import quote, urlsplit
from urllib.request import Request, urlopen
from uuid import UUID

import msgspec

from monitor.errors import InputError, Unavailable
from monitor.kafka.settings import Block

T = TypeVar("T")

_TIMEOUT_S = 5
_MAX_ANSWER_BYTES = 16 * 1024 * 1024
_MAX_REFERENCES = 500
_NO_SUCH_THING = (40401, 40402, 40403)  # subject, version, schema
_NO_SUCH_ID = (400, 404, 405, 422)  # from one with no GUIDs, or for a number past its range


class RegistrySettings(Block, frozen=True):
    """As it is written under `schema_registry:` in the config."""

    url: str
    username: str | None = None
    password: str | None = None
    token: str | None = None  # a bearer token, in place of the two above
    ca_file: Path | None = None  # the system's authorities by default
    cert_file: Path | None = None  # for mutual TLS
    key_file: Path | None = None
    key_password: str | None = None
    token_file: Path | None = None  # a token that something else keeps fresh
    logical_cluster: str | None = None  # these two go with a token on Confluent Cloud
    identity_pool_id: str | None = None
    context: str | None = None  # Confluent's schema context

    def __post_init__(self) -> None:
        if "@" in self.url:
            raise InputError("`url` holds credentials: move them to `username` and `password`")
        if not _is_web_address(self.url):
            raise InputError("`url` is not a registry's address: write one like https://host:8081")
        if (self.username is None) != (self.password is None):
            raise InputError("give both `username` and `password`, or neither")
        if sum(way is not None for way in (self.token, self.token_file, self.username)) > 1:
            raise InputError("give only one of `token`, `token_file` and `username`")
        for key in ("token", "logical_cluster", "identity_pool_id"):
            if not _is_one_line(getattr(self, key) or ""):
                raise InputError(f"`{key}` must be one line of ASCII text")
        if self.key_file and not self.cert_file:
            raise InputError("`key_file` needs its `cert_file`")
        if (self.ca_file or self.cert_file) and urlsplit(self.url).scheme != "https":
            raise InputError("certificates are given, so `url` must start with https://")


class Reference(msgspec.Struct, frozen=True):
    name: str
    subject: str
    version: int


class Registered(msgspec.Struct, rename="camel"):
    schema: str
    schema_type: str | None = None  # none means Avro
    references: list[Reference] | None = None


class SchemaUnavailable(Unavailable):
    """The registry works, but one schema cannot be had. Any stray message can ask for that one."""


class _Refused(Unavailable):
    def __init__(self, problem: str, status: int) -> None:
        super().__init__(problem)
        self.status = status


class _Refusal(msgspec.Struct):
    error_code: int = 0


class Registry:
    def __init__(self, settings: RegistrySettings) -> None:
        self._settings = settings
        self._name = f"the schema registry at {settings.url}"
        self._tls = _tls_context(settings) if settings.url.lower().startswith("https") else None
        context = (settings.context or "").lstrip(".")
        self._context = f"contexts/.{quote(context, '')}/" if context else ""

    def schema(self, schema_id: int | UUID) -> Registered | None:
        """None only when the registry works and has none."""
        if isinstance(schema_id, UUID):  # which is the same in every context
            return self._find(f"schemas/guids/{schema_id}")
        return self._find(f"{self._context}schemas/ids/{schema_id}")

    def referenced(self, schema: Registered) -> list[tuple[str, str]]:
        """The name and text of all that a schema refers to, each after what it refers to."""
        seen: set[Reference] = set()
        found: list[tuple[str, str]] = []

        def visit(referrer: Registered) -> None:
            for reference in referrer.references or ():
                if reference not in seen and len(seen) < _MAX_REFERENCES:
                    seen.add(reference)
                    path = f"subjects/{quote(reference.subject, '')}/versions/{reference.version}"
                    if not (other := self._find(f"{self._context}{path}?deleted=true")):
                        raise SchemaUnavailable(
                            f"{self._name} lacks {path}, which a schema refers to"
                        )
                    visit(other)
                    found.append((reference.name, other.schema))

        visit(schema)
        return found

    def _find(self, path: str) -> Registered | None:
        try:
            return self._get(path, Registered)
        except _Refused as refused:
            # A request that no message has a say in tells whether the whole registry is at fault.
            self._get("schemas/types", list[str])
            if refused.status in _NO_SUCH_ID:
                return None
            raise SchemaUnavailable(f"{refused} (asked for {path})") from None

    def _get(self, path: str, type_: type[T]) -> T | None:
        request = Request(f"{self._settings.url.rstrip('/')}/{path}")
        request.add_header("Accept", "application/vnd.schemaregistry.v1+json, application/json")
        for name, value in self._credentials().items():
            if value:
                request.add_unredirected_header(name, value)
        try:
            try:
                with urlopen(request, timeout=_TIMEOUT_S, context=self._tls) as answer:
                    return msgspec.json.decode(answer.read(_MAX_ANSWER_BYTES), type=type_)
            except HTTPError as refusal:
                with refusal:
                    if refusal.code == 404 and _says_it_has_none(refusal.read(_MAX_ANSWER_BYTES)):
                        return None
                status, problem = refusal.code, f"answered {refusal.code}{_advice(refusal.code)}"
        except msgspec.DecodeError:
            status, problem = 200, "answered with something that is no schema: check `url`"
        except (OSError, HTTPException, ValueError) as error:
            raise Unavailable(f"{self._name} cannot be reached: {_cause(error)}") from None
        raise _Refused(f"{self._name} {problem}", status)

    def _credentials(self) -> dict[str, str | None]:
        settings = self._settings
        if settings.username is not None:
            pair = f"{settings.username}:{settings.password}"
            return {"Authorization": f"Basic {base64.b64encode(pair.encode()).decode()}"}
        token = _token_in(settings.token_file) if settings.token_file else settings.token
        return {
            "Authorization": token and f"Bearer {token}",
            "target-sr-cluster": settings.logical_cluster,
            "Confluent-Identity-Pool-Id": settings.identity_pool_id,
        }


def _token_in(file: Path) -> str:
    """Read for each request, so that a new token is used at once."""
    try:
        token = file.read_text("latin-1").strip()
    except OSError as error:
        raise Unavailable(f"schema_registry: `token_file` {file}: {error.strerror}") from None
    if not token or not _is_one_line(token):
        raise Unavailable(f"schema_registry: `token_file` {file} must hold one line of ASCII text")
    return token


def _says_it_has_none(body: bytes) -> bool:
    """A proxy or a wrong path gives 404 too, and that says nothing about the schema."""
    try:
        return msgspec.json.decode(body, type=_Refusal).error_code in _NO_SUCH_THING
    except msgspec.DecodeError:
        return False


def _advice(status: int) -> str:
    return {
        401: ": check `username` and `password`, or the token",
        403: ": give these credentials the right to read the topic's subjects",
        404: ": check `url`",
    }.get(status, "")


def _cause(error: Exception) -> str:
    """Never the server's own words, which may repeat the credentials."""
    cause = error.__context__ if isinstance(error.__context__, OSError) else error
    if isinstance(cause, ssl.SSLCertVerificationError):
        return f"{cause.verify_message}; check `url` and `ca_file`"
    return (isinstance(cause, OSError) and cause.strerror) or type(cause).__name__


def _tls_context(settings: RegistrySettings) -> ssl.SSLContext:
    keys = "`ca_file`"
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            keys = "`cert_file`, `key_file` and `key_password`"
            password = settings.key_password or ""  # None would ask on the terminal
            context.load_cert_chain(settings.cert_file, settings.key_file, password)
    except OSError as error:
        raise InputError(f"schema_registry: {error.strerror}: check {keys} (PEM files)") from None
    return context


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        usable = bool(parts.hostname) and parts.port != 0 and not (parts.query or parts.fragment)
    except ValueError:
        return False
    return usable and parts.scheme in ("http", "https") and url.isascii() and url.split() == [url]


def _is_one_line(text: str) -> bool:
    return text.isascii() and text.isprintable()
