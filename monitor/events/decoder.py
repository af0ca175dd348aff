"""One topic's messages to a batch for each of its models. A message is parsed once."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from monitor.arrays import Bools
from monitor.events.columns import Column, Columns, flatten
from monitor.events.decoded import REASONS, Decoded, Faults, join
from monitor.events.extractor import Extractor
from monitor.events.layout import Layout
from monitor.events.mapping import EventMapping
from monitor.events.parsing import Parser
from monitor.events.registry_settings import RegistrySettings
from monitor.events.shortcut import Shortcut, has_shortcut
from monitor.features.schema import Schema
from monitor.kafka.client import Messages

__all__ = ["REASONS", "Decoder"]

# Past this many times the widest model's paths, one type for all costs more than a skim.
_MOST_PATHS = 2.5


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
        groups, shares = [list(range(len(models)))], len(by_filter)
        self._skimmer = None
        if unlike and len(by_filter) > 1 and not registry:
            groups, shares = list(by_filter.values()), 1
            if filter_needs := flatten(extractor.filter_needs() for extractor in extractors):
                self._skimmer = Parser(Layout.of(filter_needs), None)
        self._parsers = [
            (Parser(Layout.of(flatten(needs[i] for i in group)), registry, shares), group)
            for group in groups
        ]
        plain = len(models) == 1 and not registry and has_shortcut(*models[0])
        self._shortcut = Shortcut(*models[0]) if plain else None

    def decode(self, messages: Messages) -> list[Decoded]:
        """Raises `Unavailable` while the registry is; the same messages can be given again."""
        if self._shortcut and (taken := self._shortcut.decode(messages.values)):
            return [self._with_the_rest(messages, *taken)]
        header = header_columns(messages)
        let_in = [extractor.by_headers(header) for extractor in self._extractors]
        if self._skimmer:
            let_in = self._skim(self._skimmer, messages, let_in)
        decoded: dict[int, Decoded] = {}
        for parser, group in self._parsers:
            models = [(self._extractors[i], let_in[i]) for i in group]
            decoded |= dict(zip(group, _decode(parser, messages, models), strict=True))
        return [decoded[i] for i in range(len(let_in))]

    def _with_the_rest(self, messages: Messages, taken: Decoded, left: Bools) -> Decoded:
        if not left.any():
            return taken
        [rest] = _decode(self._parsers[0][0], messages, [(self._extractors[0], left)])
        return replace(join([taken, rest], []), rejected=rest.rejected)

    def _skim(
        self, skimmer: Parser, messages: Messages, let_in: list[Bools | None]
    ) -> list[Bools | None]:
        """Apply the filters on fields, parsing those fields alone."""
        masks = [np.ones(len(messages.values), bool) if own is None else own for own in let_in]
        for documents, indexes in skimmer.parse(messages, _any_of(let_in), []):
            columns = Columns(documents)
            for extractor, mask in zip(self._extractors, masks, strict=True):
                if (passed := extractor.by_fields(columns)) is not None:
                    mask[indexes] &= passed
        return [*masks]


def _decode(
    parser: Parser, messages: Messages, models: Sequence[tuple[Extractor, Bools | None]]
) -> list[Decoded]:
    unparsed: Faults = []
    parts: list[list[Decoded]] = [[] for _ in models]
    faults: list[Faults] = [[] for _ in models]
    for documents, indexes in parser.parse(messages, _any_of([own for _, own in models]), unparsed):
        columns = Columns(documents)
        for i, (extractor, let_in) in enumerate(models):
            own, own_indexes = extractor.select(columns, indexes, let_in)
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
            columns[name] = [None if v is None else v.decode(errors="replace") for v in values]
        return columns[name]

    return header
