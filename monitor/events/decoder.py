"""One topic's messages to a batch for each of its models. A message is parsed once."""

from collections.abc import Callable, Sequence

import numpy as np

from monitor.events.columns import Column, Columns
from monitor.events.decoded import REASONS, Decoded, Faults, join
from monitor.events.extractor import Extractor
from monitor.events.layout import Layout
from monitor.events.mapping import EventMapping
from monitor.events.parsing import Parser
from monitor.events.registry_settings import RegistrySettings
from monitor.features.schema import Schema
from monitor.kafka.client import Messages

__all__ = ["REASONS", "Decoder"]


class Decoder:
    def __init__(
        self,
        models: Sequence[tuple[EventMapping, Schema]],
        registry: RegistrySettings | None = None,
    ) -> None:
        self._extractors = [Extractor(mapping, schema) for mapping, schema in models]
        layout = Layout.of(need for extractor in self._extractors for need in extractor.needs())
        filters = {repr((mapping.where, mapping.headers)) for mapping, _ in models}
        self._parser = Parser(layout, registry, max(len(filters), 1))

    def decode(self, messages: Messages) -> list[Decoded]:
        """Raises `Unavailable` while the registry is; the same messages can be given again."""
        header = header_columns(messages)
        let_in = [extractor.by_headers(header) for extractor in self._extractors]
        masks = [mask for mask in let_in if mask is not None]
        wanted = np.logical_or.reduce(masks) if masks and len(masks) == len(let_in) else None
        unparsed: Faults = []
        parts: list[list[Decoded]] = [[] for _ in let_in]
        faults: list[Faults] = [[] for _ in let_in]
        for documents, indexes in self._parser.parse(messages, wanted, unparsed):
            columns = Columns(documents)
            for i, extractor in enumerate(self._extractors):
                own, own_indexes = extractor.select(columns, indexes, let_in[i])
                if own:
                    part, own_faults = extractor.extract(own, own_indexes)
                    parts[i].append(part)
                    faults[i] += own_faults
        for mask, own_faults in zip(let_in, faults, strict=True):
            own_faults += [fault for fault in unparsed if mask is None or mask[fault[0]]]
        return [
            join(parts[i] or [extractor.nothing()], faults[i])
            for i, extractor in enumerate(self._extractors)
        ]


def header_columns(messages: Messages) -> Callable[[str], Column]:
    """Gives each message's last header of a name, as text. Headers are read when first needed."""
    columns: dict[str, Column] = {}

    def header(name: str) -> Column:
        if name not in columns:
            values = [dict(headers).get(name) if headers else None for headers in messages.headers]
            columns[name] = [None if v is None else v.decode(errors="replace") for v in values]
        return columns[name]

    return header
