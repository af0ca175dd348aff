"""The two calls that reading needs of a Confluent-compatible Schema Registry."""

import base64
import ssl
from functools import cached_property
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen
from uuid import UUID

import msgspec

from monitor.errors import InputError, Unavailable
from monitor.events.registry_settings import RegistrySettings

_TIMEOUT_S = 5
_MAX_ANSWER_BYTES = 16 * 1024 * 1024
_MAX_REFERENCES = 500
_NO_SUCH_THING = (40401, 40402, 40403)  # subject, version, schema


class Reference(msgspec.Struct, frozen=True):
    subject: str
    version: int


class Registered(msgspec.Struct, rename="camel"):
    schema: str  # for Protobuf, a file descriptor in base64
    schema_type: str | None = None  # none means Avro
    references: list[Reference] | None = None


class _Refusal(msgspec.Struct):
    error_code: int = 0


class Registry:
    def __init__(self, settings: RegistrySettings) -> None:
        self._settings = settings
        self._name = f"the schema registry at {settings.url}"
        self._tls = _tls_context(settings) if settings.url.lower().startswith("https") else None

    def schema(self, schema_id: int | UUID) -> Registered | None:
        """None only when the registry itself says that it has none."""
        kind = "guids" if isinstance(schema_id, UUID) else "ids"
        return self._usable(f"schemas/{kind}/{schema_id}")

    def referenced(self, schema: Registered) -> list[Registered]:
        """Everything that a schema refers to, each after what it refers to in turn."""
        seen: set[Reference] = set()
        found: list[Registered] = []

        def visit(referrer: Registered) -> None:
            for reference in referrer.references or ():
                if reference not in seen and len(seen) < _MAX_REFERENCES:
                    seen.add(reference)
                    path = f"subjects/{quote(reference.subject, '')}/versions/{reference.version}"
                    if not (other := self._usable(f"{path}?deleted=true")):
                        raise Unavailable(f"{self._name} lacks {path}, which a schema refers to")
                    visit(other)
                    found.append(other)

        visit(schema)
        return found

    def _usable(self, path: str) -> Registered | None:
        """Some registries refuse to serialize any other kind of schema, so the kind comes first."""
        schema = self._get(path)
        if schema and schema.schema_type == "PROTOBUF":
            return self._get(f"{path}{'&' if '?' in path else '?'}format=serialized")
        return schema

    def _get(self, path: str) -> Registered | None:
        request = Request(f"{self._settings.url.rstrip('/')}/{path}")
        request.add_header("Accept", "application/vnd.schemaregistry.v1+json, application/json")
        if self._authorization:
            request.add_unredirected_header("Authorization", self._authorization)
        try:
            try:
                with urlopen(request, timeout=_TIMEOUT_S, context=self._tls) as answer:
                    return msgspec.json.decode(answer.read(_MAX_ANSWER_BYTES), type=Registered)
            except HTTPError as refusal:
                with refusal:
                    if refusal.code == 404 and _says_it_has_none(refusal.read(_MAX_ANSWER_BYTES)):
                        return None
                problem = f"answered {refusal.code}{_advice(refusal.code)}"
        except msgspec.DecodeError:
            problem = "answered with something that is no schema: check `url`"
        except (OSError, HTTPException, ValueError) as error:
            problem = f"cannot be reached: {_cause(error)}"
        raise Unavailable(f"{self._name} {problem}")

    @cached_property
    def _authorization(self) -> str | None:
        settings = self._settings
        if settings.username is not None:
            pair = f"{settings.username}:{settings.password}"
            return f"Basic {base64.b64encode(pair.encode()).decode()}"
        return settings.token and f"Bearer {settings.token}"


def _says_it_has_none(body: bytes) -> bool:
    """A proxy or a wrong path gives 404 too, and that says nothing about the schema."""
    try:
        return msgspec.json.decode(body, type=_Refusal).error_code in _NO_SUCH_THING
    except msgspec.DecodeError:
        return False


def _advice(status: int) -> str:
    return {
        401: ": check `username` and `password`, or `token`",
        403: ": give these credentials the right to read the topic's subjects",
        501: ": Protobuf needs a registry that supports ?format=serialized",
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
