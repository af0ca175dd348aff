"""Small schemas and batches of messages, for tests of decoding."""

import json

import numpy as np
from hypothesis import strategies as st

from monitor.events.decoder import Decoder
from monitor.events.mapping import EventMapping
from monitor.features.schema import UNSEEN, Categorical, Numeric, Schema
from monitor.kafka.client import Messages


def numeric(name):
    return Numeric(name, ("< 0", "0 to 100", ">= 100"), (0.0, 100.0), (0, 1, 2), (0.0, 100.0))


def categorical(name, values, boolean=False):
    codes = {value: UNSEEN + 1 + i for i, value in enumerate(values)}
    return Categorical(name, ("unseen", *values), codes, tuple(range(len(values) + 1)), boolean)


def schema_of(*numbers, **categories):
    return Schema(
        tuple(map(numeric, numbers)), tuple(map(categorical, categories, categories.values()))
    )


def messages_of(values, headers=None):
    """Bytes and None go as they are, and anything else as JSON."""
    bodies = [v if v is None or isinstance(v, bytes) else json.dumps(v).encode() for v in values]
    count = len(bodies)
    return Messages(
        "events",
        np.zeros(count, np.int64),
        np.arange(count),
        1_700_000_000_000 + 1000 * np.arange(count),
        bodies,
        headers or [None] * count,
    )


def decode(schema, values, headers=None, registry=None, **mapping):
    decoder = Decoder([(EventMapping(**mapping), schema)], registry)
    return decoder.decode(messages_of(values, headers))[0]


def rows_of(decoded, schema):
    """Each row as a list of numbers, categories and the words missing, invalid and unseen."""
    words = ["missing", "invalid", "unseen"]
    return [
        ["missing" if np.isnan(n) else "invalid" if np.isinf(n) else n for n in numbers]
        + [[*words, *f.codes][c] for f, c in zip(schema.categorical, codes, strict=True)]
        for numbers, codes in zip(
            decoded.batch.numbers.tolist(), decoded.batch.categories.tolist(), strict=True
        )
    ]


_KEYS = st.sampled_from(["x", "c", "r", "x.c", "name", "shape", "data", "values"])
JUNK = st.recursive(
    st.sampled_from([None, True, 1, 2, -1, 1.5, np.nan, "x", "c", "a"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner, max_size=4),
    max_leaves=12,
)
_PAIR = schema_of("x", c=["a", "b"])
MAPPINGS_FOR_JUNK = [
    (EventMapping(), schema_of("x", "x.c", c=["a"])),
    (EventMapping(features="r[]", fields={"c": "c"}, time="x"), _PAIR),
    (EventMapping(features="[]", columns=("x", "c")), _PAIR),
    (EventMapping(features="r", columns="c", fields={"c": "x[1]"}), _PAIR),
    (EventMapping(tensors="", time="x"), _PAIR),
    (EventMapping(tensors="r", columns=("x",)), _PAIR),
    (EventMapping(where={"c": ("a", 1)}, decimals={"x": 1}), _PAIR),
]
