"""A Schema Registry on loopback, with what Confluent's serializers and skewd ask of one."""

import base64
import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from confluent_kafka.schema_registry import (
    SchemaRegistryClient,
    header_schema_id_serializer,
    topic_subject_name_strategy,
)
from confluent_kafka.serialization import MessageField, SerializationContext

from monitor.events.registry_settings import RegistrySettings


class MockRegistry:
    def __init__(self, tls=None):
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
        match parts:
            case ["schemas", "ids" | "guids" as kind, wanted]:
                found = [s for s in self.schemas.values() if str(s[kind[:-1]]) == wanted]
                return (200, found[0]) if found else (404, {"error_code": 40403})
            case ["subjects", subject, "versions", version] if subject in self.subjects:
                schema = self.schemas[self.subjects[subject][int(version) - 1]]
                return 200, schema | {"subject": subject, "version": int(version)}
        return 404, {"error_code": 40401 if parts[0] == "subjects" else 404}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        registry = self.server.registry
        registry.gets.append(self.path)
        if registry.failure:
            self._answer(*registry.failure)
        elif registry.authorization not in (None, self.headers["Authorization"]):
            self._answer(401, {"error_code": 401, "message": self.headers["Authorization"]})
        else:
            self._answer(*self._formatted(*registry.find(self._parts)))

    def _formatted(self, status, schema):
        """As strict as Redpanda's, which serializes nothing but Protobuf."""
        protobuf, serialized = schema.get("schemaType") == "PROTOBUF", "serialized" in self.path
        if status != 200 or protobuf == serialized:
            return status, schema
        return (200, schema | {"schema": 'syntax = "proto3";'}) if protobuf else (501, {})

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
