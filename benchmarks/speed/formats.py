"""The shape of a message, and the least work that parses one. The peers import this too."""

from collections.abc import Callable
from typing import Any

import msgspec

MODELS = "fraud", "churn", "credit"
PREDICTION = "prediction"


class Shape(msgspec.Struct, frozen=True):
    features: int = 50
    envelope: bool = True  # with a request id, a model's name, a time and a prediction
    unused: int = 0  # other fields beside the features
    rows: int = 1  # in one message
    format: str = "json"
    holds: str = ""  # "embedding" or "text", in a field of that name

    @property
    def numeric(self) -> list[str]:
        return [f"num_{i:02}" for i in range(self.features * 4 // 5)]

    @property
    def categorical(self) -> list[str]:
        return [f"cat_{i:02}" for i in range(self.features // 5)]

    @property
    def nullable(self) -> list[str]:
        return self.numeric[3::4] + self.categorical[3::4] if self.envelope else []

    def fields(self, number: Any, text: Any) -> list[tuple[str, Any]]:
        return [(name, number) for name in self.numeric] + [(n, text) for n in self.categorical]


def envelope_fields(text: Any, features: Any, number: Any, time: Any) -> list[tuple[str, Any]]:
    names = "request_id", "model", "features", PREDICTION, "time"
    return list(zip(names, (text, text, features, number, time), strict=True))


def avro_schema(shape: Shape) -> dict[str, Any]:
    def record(name: str, fields: list[tuple[str, Any]]) -> dict[str, Any]:
        listed = [{"name": key, "type": kind} for key, kind in fields]
        return {"type": "record", "name": name, "fields": listed}

    features = record("Features", shape.fields(["null", "double"], ["null", "string"]))
    time = {"type": "long", "logicalType": "timestamp-millis"}
    return record("Event", envelope_fields("string", features, "double", time))


def protobuf_schema(shape: Shape) -> str:
    def message(name: str, fields: list[tuple[str, str]]) -> str:
        lines = (f"{kind} {key} = {number};" for number, (key, kind) in enumerate(fields, 1))
        return f"message {name} {{ {' '.join(lines)} }}\n"

    event = envelope_fields("string", "Features", "double", "google.protobuf.Timestamp")
    return (
        'syntax = "proto3"; import "google/protobuf/timestamp.proto";\n'
        + message("Event", event)
        + message("Features", shape.fields("optional double", "optional string"))
    )


def parser(shape: Shape) -> Callable[[bytes], Any]:
    """Of JSON. It leaves the time as text."""
    held = [(shape.holds, str if shape.holds == "text" else list[float])] if shape.holds else []
    kind = _struct(shape.fields(float | None, str | None) + held)
    if shape.envelope:
        kind = _struct(envelope_fields(str, kind, float, str))
    if shape.rows > 1:
        kind = _struct([("instances", list[kind])])
    return msgspec.json.Decoder(kind).decode


def _struct(fields: list[tuple[str, Any]]) -> Any:
    return msgspec.defstruct("Part", fields, gc=False)
