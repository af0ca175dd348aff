"""Small baselines, and what the daemon's stages make of JSON events against them."""

import json

import numpy as np
import pyarrow as pa

from monitor import Baseline
from monitor.drift.judge import Judge
from monitor.drift.rules import Rules
from monitor.events.decoder import Decoder
from monitor.events.mapping import EventMapping
from monitor.features.coder import Coder
from monitor.kafka.client import Messages
from monitor.offline.inspect import summary
from monitor.windows.timeline import Window


def fit(columns, **options):
    """From a dict of columns, or from the values of the one column `x`."""
    columns = columns if isinstance(columns, dict) else {"x": columns}
    return Baseline.fit(pa.table(columns), **options)


def expected(baseline, name="x"):
    """A feature's share in each bin, by label."""
    feature = summary(baseline)["features"][name]
    return dict(zip(feature["bins"], feature["expected"], strict=True))


def decoded(baseline, events):
    """Each event is a dict, or the value of `x`."""
    values = [json.dumps(e if isinstance(e, dict) else {"x": e}).encode() for e in events]
    zeros = np.zeros(len(values), np.int64)
    messages = Messages("t", zeros, np.arange(len(values)), zeros, values, [None] * len(values))
    [result] = Decoder([(EventMapping(), baseline.schema)], None).decode(messages)
    assert len(result.batch) == len(values)
    return result.batch


def judged(baseline, events):
    batch = decoded(baseline, events)
    [counts] = Coder(baseline.schema).count(batch, np.zeros(len(batch), np.int64), 1)
    return Judge(baseline, Rules()).window(Window("all", None, None, len(batch), counts))


def score(baseline, events, name="x"):
    return next(feature for feature in judged(baseline, events).features if feature.name == name)


def bins_of(baseline, values):
    """The label of the bin that each value of `x` falls in."""
    schema, batch = baseline.schema, decoded(baseline, values)
    counts = Coder(schema).count(batch, np.arange(len(batch)), len(batch)).sum(axis=1)
    labels = list(expected(baseline))
    return [labels[i] for i in schema.bin_counts(counts).argmax(axis=1)]
