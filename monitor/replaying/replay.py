"""A file through the daemon's tallies, windows, judge and classifier."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from monitor.adversary.online import Adversary
from monitor.arrays import Ints, Keys
from monitor.baseline.model import Baseline
from monitor.counting.tallier import Rows, Tallier
from monitor.counting.tally import Tally
from monitor.errors import InputError
from monitor.export.results import Result
from monitor.features.batch import Batch
from monitor.features.keys import keys_of, ranks_in_runs
from monitor.judging.judge import Judge
from monitor.judging.window import Rules
from monitor.replaying.cuts import Cut
from monitor.store.panes import Panes

Events = Callable[[], Iterable[tuple[Batch, Ints | None]]]  # the same each time that it is called
Cutter = Callable[[int, Ints | None], Cut]  # given how many rows there are, and their times


def replay(rows: Events, cutter: Cutter, baseline: Baseline, rules: Rules) -> Iterator[Result]:
    """The rows are read twice: to place them and choose the samples, and then to count them."""
    judge = Judge(baseline, rules)
    keys, times_ms = _survey(rows)
    cut = cutter(len(keys), times_ms)
    tallier, done = Tallier(baseline.schema), 0
    for batch, times_ms in rows():
        own = slice(done, done := done + len(batch))
        if done > len(keys):
            break
        tallier.add(Rows(batch, cut.panes[own], keys[own], times_ms), {})
    if done != len(keys):
        raise InputError("the file changed while it was read: replay a copy that stays still")
    shape = baseline.schema.counts_shape
    return _judged(tallier.tallies, cut, shape, judge, Adversary(baseline, rules))


def _survey(rows: Events) -> tuple[Keys, Ints | None]:
    """Keys come from what the rows hold, so that the order of the file changes nothing."""
    hashes, times = [], []
    for batch, times_ms in rows():
        hashes.append(_hashes(batch) if times_ms is None else keys_of(_hashes(batch), times_ms))
        if times_ms is not None:
            times.append(times_ms)
    if not sum(map(len, hashes)):
        raise InputError("there are no events to replay")
    keys = np.concatenate(hashes)
    order = np.argsort(keys)
    keys[order] = keys_of(keys[order], ranks_in_runs(keys[order]))  # twins are sampled apart
    return keys, np.concatenate(times) if times else None


def _hashes(batch: Batch) -> Keys:
    bits = np.where(np.isnan(batch.numbers), np.nan, batch.numbers).T.view(np.uint64)
    columns = np.vstack([bits ^ (bits >> np.uint64(32)), batch.categories.T])
    weights = keys_of(np.arange(len(columns))) | np.uint64(1)
    hashes: Keys = (columns * weights[:, None]).sum(axis=0)
    return hashes


def _judged(
    tallies: dict[int, Tally], cut: Cut, shape: tuple[int, int], judge: Judge, adversary: Adversary
) -> Iterator[Result]:
    panes, waiting = Panes(), sorted(tallies, reverse=True)
    still_needed = np.minimum.accumulate([span.start for span in reversed(cut.spans)])[::-1]
    for span, needed in zip(cut.spans, still_needed.tolist(), strict=True):
        while waiting and waiting[-1] < span.end:
            panes.add(start := waiting.pop(), tallies.pop(start))
        for start, sample in panes.close(span.end):
            adversary.learn(sample.codes, *cut.times_of(start, start + cut.pane_length))
        panes.counts = {start: counts for start, counts in panes.counts.items() if start >= needed}
        window = panes.window(span.name, span.start, span.end, shape)
        start_ms, end_ms = cut.times_of(span.start, span.end)
        window = replace(window, start_ms=start_ms, end_ms=end_ms, filling=span.filling)
        yield judge.window(window), adversary.report()
