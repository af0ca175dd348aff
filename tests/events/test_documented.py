"""The examples and tables of docs/events.md."""

import json
import re
from pathlib import Path

import pytest
import yaml

from monitor.config.load import load_config
from monitor.events import decoded as limits
from monitor.events.decoded import REASONS
from monitor.events.decoder import Decoder
from monitor.events.mapping import EventMapping
from monitor.events.registry import RegistrySettings
from tests.support.events import decode, messages_of, rows_of, schema_of

PAGE = (Path(__file__).parents[2] / "docs/events.md").read_text()
SCHEMA = schema_of("amount", "age", country=["DE", "FR"])
NOON_MS = 1_714_564_800_000


def blocks(text):
    return dict(re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL))


def section(title):
    return PAGE.split(f"\n## {title}\n")[1].split("\n## ")[0]


EXAMPLES = {text.split("\n")[0]: blocks(text) for text in section("Examples").split("\n### ")[1:]}


def config_with(tmp_path, model="", top=""):
    model = {"name": "m", "topic": "t", "baseline": "b.skewd"} | (yaml.safe_load(model) or {})
    rest = {"kafka": {"bootstrap_servers": ["localhost:9092"]}, "models": [model]}
    (tmp_path / "b.skewd").touch()
    (tmp_path / "skewd.yaml").write_text(top + yaml.safe_dump(rest))
    return load_config(tmp_path / "skewd.yaml")


def decode_example(tmp_path, title, *others):
    """The example's message, then others as (value, headers)."""
    example = EXAMPLES[title]
    [model] = config_with(tmp_path, example["yaml"]).models
    lines = [line.split(": ") for line in example.get("http", "").splitlines()]
    own = example["json"].encode(), [(name, value.encode()) for name, value in lines]
    values, headers = zip(own, *others, strict=True)
    return Decoder([(model.mapping, SCHEMA)]).decode(messages_of(values, headers))[0]


@pytest.mark.parametrize("title", EXAMPLES)
def test_example_gives_its_rows(tmp_path, title):
    decoded = decode_example(tmp_path, title)
    rows = [[12.5, 41, "DE"], [80, 29, "FR"]][: 1 + ('"FR"' in EXAMPLES[title]["json"])]
    assert rows_of(decoded, SCHEMA) == rows
    assert decoded.rejected == {}
    if "time:" in EXAMPLES[title]["yaml"]:
        assert decoded.times_ms.tolist() == [NOON_MS] * len(rows)


def test_debezium_deletes_are_passed_over(tmp_path):
    delete = json.loads(EXAMPLES["Debezium"]["json"])
    delete["payload"] |= {"op": "d", "after": None}
    decoded = decode_example(tmp_path, "Debezium", (delete, None), (None, None))
    assert (decoded.messages.tolist(), decoded.rejected) == ([0], {"tombstone": [2]})


def test_seldon_responses_are_passed_over(tmp_path):
    response = {"data": {"names": ["proba"], "ndarray": [[0.9]]}}
    headers = [("type", b"io.seldon.serving.inference.response")]
    decoded = decode_example(tmp_path, "Seldon 1", (response, headers))
    assert (decoded.messages.tolist(), decoded.rejected) == ([0, 0], {})


@pytest.mark.parametrize("title", [title for title in EXAMPLES if "KServe" in title])
def test_kserve_responses_are_passed_over(tmp_path, title):
    headers = [("ce_type", b"org.kubeflow.serving.inference.response")]
    decoded = decode_example(tmp_path, title, ({"predictions": [1]}, headers), (b"\xff", headers))
    assert (decoded.messages.tolist(), decoded.rejected) == ([0, 0], {})


@pytest.mark.parametrize(
    ("message", "mapping"),
    [
        ([{"amount": 12.5, "age": 41}], {"features": "[]"}),
        ({"inputs": {"amount": [12.5], "age": [41]}}, {"tensors": "inputs"}),
        (
            {
                "data": {
                    "names": ["age", "amount"],
                    "tensor": {"shape": [1, 2], "values": [41, 12.5]},
                }
            },
            {"tensors": "data.tensor", "columns": "data.names"},
        ),
    ],
)
def test_variants_named_in_passing(message, mapping):
    assert rows_of(decode(SCHEMA, [message], **mapping), SCHEMA) == [[12.5, 41, "missing"]]


def test_registry_block_loads(tmp_path, monkeypatch):
    monkeypatch.setenv("REGISTRY_PASSWORD", "hunter2")
    block = blocks(section("Avro, Protobuf and JSON Schema"))["yaml"]
    config = config_with(tmp_path, top=block)
    assert config.schema_registry.password == "hunter2"
    assert "hunter2" not in repr(config)


def test_every_key_reason_and_limit_is_on_the_page():
    keys = {*EventMapping.__struct_fields__, *RegistrySettings.__struct_fields__, *REASONS} - {
        "url"
    }
    assert [key for key in keys if f"`{key}`" not in PAGE] == []
    for limit in (
        limits.MAX_BYTES // 2**20,
        limits.MAX_CONTAINERS,
        limits.MAX_DEPTH,
        limits.MAX_ROWS,
    ):
        assert f"over {limit:,} " in section("Rejected messages")
