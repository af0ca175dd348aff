"""One topic's messages to a batch for each of its models. A message is parsed once."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import cast

import numpy as np

from monitor.arrays import Bools, Ints
from monitor.events.columns import Column, flatten
from monitor.events.decoded import MAX_BYTES, TOMBSTONE, TOO_LARGE, Decoded, Faults, join
from monitor.events.extractor import Extractor
from monitor.events.json_parser import JsonParser, Layout
from monitor.events.mapping import EventMapping
from monitor.events.registry import Registry, RegistrySettings
from monitor.events.schemas import Bodies, Parse, Schemas
from monitor.features.schema import Schema
from monitor.kafka.client import Messages

# Past this many times the widest model's paths, one type for all costs more than a skim.
_MOST_PATHS = 2.5
_CHUNK_BYTES = 5_000_000  # parsed at a time, unless one message is larger


class Decoder:
    def __init__(
        self,
        models: Sequence[tuple[EventMapping, Schema]],
        registry: RegistrySettings | None = None,
    ) -> None:
        self._extractors = extractors = [Extractor(mapping, schema) for mapping, schema in models]
        by_filter = defaultdict(list)
        for i, (mapping, _) in enumerate(models):
            by_filter[repr((mapping.where, mapping.headers))].append(i)
        needs = [extractor.needs() for extractor in extractors]
        unlike = len(set(flatten(needs))) > _MOST_PATHS * max(map(len, needs))
        groups = [list(range(len(models)))]
        self._skimmer = None
        if unlike and len(by_filter) > 1 and not registry:
            groups = list(by_filter.values())
            if filter_needs := flatten(extractor.filter_needs() for extractor in extractors):
                self._skimmer = Parser(Layout.of(filter_needs), None)
        self._parsers = [
            (Parser(Layout.of(flatten(needs[i] for i in group)), registry), group)
            for group in groups
        ]

    def decode(self, messages: Messages) -> list[Decoded]:
        """Raises `Unavailable` while the registry is; the same messages can be given again."""
        header = header_columns(messages)
        let_in = [extractor.by_headers(header) for extractor in self._extractors]
        if self._skimmer:
            let_in = self._skim(self._skimmer, messages, let_in)
        decoded: dict[int, Decoded] = {}
        for parser, group in self._parsers:
            models = [(self._extractors[i], let_in[i]) for i in group]
            decoded |= dict(zip(group, _decode(parser, messages, models), strict=True))
        return [decoded[i] for i in range(len(let_in))]

    def _skim(
        self, skimmer: "Parser", messages: Messages, let_in: list[Bools | None]
    ) -> list[Bools | None]:
        """Apply the filters on fields, parsing those fields alone."""
        masks = [np.ones(len(messages.values), bool) if own is None else own for own in let_in]
        for documents, indexes in skimmer.parse(messages, _any_of(let_in), []):
            for extractor, mask in zip(self._extractors, masks, strict=True):
                if (passed := extractor.by_fields(documents)) is not None:
                    mask[indexes] &= passed
        return [*masks]


class Parser:
    def __init__(self, layout: Layout, registry: RegistrySettings | None) -> None:
        self._json = JsonParser(layout).parse
        self._schemas = registry and Schemas(Registry(registry), self._json)

    def parse(
        self, messages: Messages, wanted: Bools | None, faults: Faults
    ) -> Iterator[tuple[Column, Ints]]:
        """Documents with the indexes of their messages. Those with none are added to `faults`."""
        bodies = _bodies(messages.values, wanted, faults)
        groups: list[tuple[Parse, Bodies]] = [(self._json, bodies)]
        if self._schemas:
            groups = list(self._schemas.split(bodies, messages.headers, faults))
        for parse, (values, indexes) in groups:
            for chunk in _chunks(values):
                parsed = indexes[chunk]
                if len(values[chunk.start]) > MAX_BYTES:  # then it is alone in its chunk
                    faults.append((int(parsed[0]), TOO_LARGE))
                    continue
                documents, failed = parse(values[chunk])
                if failed:
                    faults += [(int(parsed[place]), reason) for place, reason in failed]
                    parsed = np.delete(parsed, [place for place, _ in failed])
                if documents:
                    yield documents, parsed


def _chunks(bodies: Sequence[bytes]) -> Iterator[slice]:
    ends = np.fromiter(map(len, bodies), np.int64, len(bodies)).cumsum()
    start = 0
    while start < len(bodies):
        fitting = int(ends.searchsorted((ends[start - 1] if start else 0) + _CHUNK_BYTES))
        yield slice(start, start := max(fitting, start + 1))


def _decode(
    parser: Parser, messages: Messages, models: Sequence[tuple[Extractor, Bools | None]]
) -> list[Decoded]:
    unparsed: Faults = []
    parts: list[list[Decoded]] = [[] for _ in models]
    faults: list[Faults] = [[] for _ in models]
    for documents, indexes in parser.parse(messages, _any_of([own for _, own in models]), unparsed):
        for i, (extractor, let_in) in enumerate(models):
            own, own_indexes = extractor.select(documents, indexes, let_in)
            if own:
                part, own_faults = extractor.extract(own, own_indexes)
                parts[i].append(part)
                faults[i] += own_faults
    return [
        join(
            parts[i] or [extractor.nothing()],
            faults[i] + [fault for fault in unparsed if let_in is None or let_in[fault[0]]],
        )
        for i, (extractor, let_in) in enumerate(models)
    ]


def _any_of(let_in: list[Bools | None]) -> Bools | None:
    masks = [own for own in let_in if own is not None]
    return np.logical_or.reduce(masks) if len(masks) == len(let_in) else None


def header_columns(messages: Messages) -> Callable[[str], Column]:
    """Gives each message's last header of a name, as text. Headers are read when first needed."""
    columns: dict[str, Column] = {}

    def header(name: str) -> Column:
        if name not in columns:
            values = [dict(headers).get(name) if headers else None for headers in messages.headers]
            texts = [None if v is None else v.decode(errors="replace") for v in values]
            columns[name] = Column(texts)
        return columns[name]

    return header


def _bodies(values: Sequence[bytes | None], wanted: Bools | None, faults: Faults) -> Bodies:
    if wanted is None and all(values):
        return Bodies(cast(Sequence[bytes], values), np.arange(len(values)))
    indexes = range(len(values)) if wanted is None else np.flatnonzero(wanted).tolist()
    faults += [(i, TOMBSTONE) for i in indexes if values[i] is None]
    kept = [i for i in indexes if values[i] is not None]
    return Bodies(cast(list[bytes], [values[i] for i in kept]), np.array(kept, np.int64))
