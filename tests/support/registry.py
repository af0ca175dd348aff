"""A Schema Registry on loopback, with what Confluent's serializers and skewd ask of one."""

import base64
import io
import json
import threading
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import fastavro
from confluent_kafka.schema_registry import (
    SchemaRegistryClient,
    header_schema_id_serializer,
    topic_subject_name_strategy,
)
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message import DecodeError

from monitor.events.registry import RegistrySettings

FLAVORS = ["confluent", "confluent 7", "karapace", "apicurio", "redpanda"]


class MockRegistry:
    def __init__(self, tls=None):
        self.flavor = "confluent"  # whose ways it has
        self.protos = {}  # the text of .proto files, by name
        self.contexts = {}  # other registries, by a name such as ".staging"
        self.refused = {}  # a status, by id
        self.headers = {}  # others to insist on
        self.schemas = {}  # by id
        self.subjects = {}  # the ids of each one's versions
        self.gets = []  # paths, with their queries
        self.failure = None  # a status and a body to give for everything
        self.authorization = None  # the header to insist on
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.registry = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def settings(self):
        return RegistrySettings(self.url)

    @property
    def client(self):
        return SchemaRegistryClient({"url": self.url})

    def require(self, username, password):
        self.authorization = f"Basic {base64.b64encode(f'{username}:{password}'.encode()).decode()}"

    def register(self, subject, schema, schema_id=None):
        same = (i for i, known in self.schemas.items() if known["schema"] == schema["schema"])
        schema_id = schema_id or next(same, max(self.schemas, default=0) + 1)
        self.schemas[schema_id] = (
            schema
            | {"id": schema_id, "guid": str(uuid.uuid4())}
            | (self.schemas.get(schema_id, {}))
        )
        if self.schemas[schema_id].get("schemaType") == "AVRO":
            del self.schemas[schema_id]["schemaType"]  # as Confluent's leaves it out
        versions = self.subjects.setdefault(subject, [])
        if schema_id not in versions:
            versions.append(schema_id)
        version = versions.index(schema_id) + 1
        return self.schemas[schema_id] | {"subject": subject, "version": version}

    def find(self, parts):
        """A plain 404, with no code for what is lacking, is an unknown route."""
        match parts:
            case ["schemas", "types"]:
                return 200, ["JSON", "PROTOBUF", "AVRO"]
            case ["contexts", context, *rest] if context in self.contexts:
                return self.contexts[context].find(rest)
            case ["schemas", "guids", _] if self.flavor != "confluent":
                return 404, {"error_code": 404}
            case ["schemas", "ids", wanted] if int(wanted) >= 2**31 and self.flavor != "karapace":
                return 404, {"error_code": 404}
            case ["schemas", "ids", wanted] if int(wanted) in self.refused:
                return self.refused[int(wanted)], {"error_code": 40301}
            case ["schemas", "ids" | "guids" as kind, wanted]:
                found = [s for s in self.schemas.values() if str(s[kind[:-1]]) == wanted]
                return (200, found[0]) if found else (404, {"error_code": 40403})
            case ["subjects", subject, "versions", version] if subject in self.subjects:
                schema = self.schemas[self.subjects[subject][int(version) - 1]]
                return 200, schema | {"subject": subject, "version": int(version)}
        return 404, {"error_code": 40401 if parts[0] == "subjects" else 404}

    def served(self, schema, serialized):
        """Protobuf is text, unless it is asked for serialized, which few registries get right."""
        if schema.get("schemaType") != "PROTOBUF":
            return (501, {}) if serialized and self.flavor == "redpanda" else (200, schema)
        if serialized and self.flavor == "confluent":
            return 200, schema
        if serialized and self.flavor != "confluent 7":
            return {"karapace": 500, "apicurio": 200, "redpanda": 501}[self.flavor], b"\n\1x"
        with suppress(ValueError, DecodeError):  # as a serializer registers it
            file = FileDescriptorProto.FromString(base64.b64decode(schema["schema"], validate=True))
            schema = schema | {"schema": self.protos.get(file.name, 'syntax = "proto3";')}
        return 200, schema


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        registry = self.server.registry
        registry.gets.append(self.path)
        wanted = {"Authorization": registry.authorization} | registry.headers
        if registry.failure:
            self._answer(*registry.failure)
        elif any(value not in (None, self.headers[name]) for name, value in wanted.items()):
            self._answer(401, {"error_code": 401, "message": self.headers["Authorization"]})
        else:
            status, body = registry.find(self._parts)
            if "schema" in body:
                status, body = registry.served(body, "serialized" in self.path)
            self._answer(status, body)

    def do_POST(self):
        schema = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self._answer(200, self.server.registry.register(self._parts[1], schema))

    @property
    def _parts(self):
        return [unquote(part) for part in urlsplit(self.path).path.split("/")[1:]]

    def _answer(self, status, body):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def serializing(make_serializer, guid=False):
    """A function from an event to the value and headers that Confluent's serializer gives it."""
    conf = {"subject.name.strategy": topic_subject_name_strategy}
    if guid:
        conf["schema.id.serializer"] = header_schema_id_serializer
    serializer = make_serializer(conf)

    def write(event):
        context = SerializationContext("events", MessageField.VALUE, [])
        return serializer(event, context), context.headers

    return write


def record(name="Event", **fields):
    fields = [{"name": key, "type": type_} for key, type_ in fields.items()]
    return {"type": "record", "name": name, "fields": fields}


def bare(registry, schema, events, references=()):
    """Avro messages, written with no regard for logical types."""
    stored = {"schema": json.dumps(schema), "references": list(references)}
    head = b"\0" + registry.register("bare", stored)["id"].to_bytes(4)
    named = {}
    for other in registry.schemas.values():
        parsed = fastavro.parse_schema(
            json.loads(other["schema"].replace("logicalType", "_")), named
        )
    if isinstance(schema, list):
        parsed = [named[name] for name in schema]
    values = []
    for event in events:
        fastavro.schemaless_writer(stream := io.BytesIO(), parsed, event)
        values.append(head + stream.getvalue())
    return values
