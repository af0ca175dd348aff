"""Avro payloads to documents. Each is read by the schema that wrote it."""

import json
from collections.abc import Sequence
from functools import partial
from io import BytesIO
from typing import Any

from fastavro import parse_schema, schemaless_reader

from monitor.events.decoded import MALFORMED, TOO_DEEP, Faults
from monitor.events.schemas import Format, Headless


def format_of(texts: Sequence[str]) -> Format | None:
    """The last text is the schema, and it may name the types of those before."""
    named: dict[str, Any] = {}
    try:
        schemas = [
            parse_schema(json.loads(text), named, _ignore_default_error=True) for text in texts
        ]
    except Exception:  # fastavro's errors share no base
        return None
    return Headless(partial(_parse, schemas[-1]))


def _parse(schema: Any, bodies: Sequence[bytes]) -> tuple[list[Any], Faults]:
    documents, faults = [], []
    for place, body in enumerate(bodies):
        stream = BytesIO(body)
        try:
            document = schemaless_reader(stream, schema, handle_unicode_errors="replace")
        except RecursionError:
            faults.append((place, TOO_DEEP))
        except Exception:  # wrong bytes raise nearly anything
            faults.append((place, MALFORMED))
        else:
            if stream.tell() == len(body):
                documents.append(document)
            else:
                faults.append((place, MALFORMED))
    return documents, faults
