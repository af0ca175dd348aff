"""The state that the log adds up to. It depends on the log alone, so every reader agrees."""

import msgspec

from monitor.durations import HOUR_MS, MINUTE_MS
from monitor.store.ledger import Ledger
from monitor.store.record import Record

UNUSED_KEPT_MS = HOUR_MS  # how long a retired fingerprint outlives its last record


class Fold(msgspec.Struct):
    ledgers: dict[str, Ledger] = {}  # by fingerprint
    written_at: int = 0
    running_ms: int = 0  # time in which the log was being written: downtime expires nothing
    used_ms: dict[str, int] = {}  # `running_ms` at each fingerprint's last record

    def apply(self, records: list[Record]) -> set[str]:
        """Give the fingerprints whose records were accepted."""
        accepted = {record.fingerprint for record in records if self._accept(record)}
        for fingerprint, used_ms in list(self.used_ms.items()):
            if self.running_ms - used_ms > UNUSED_KEPT_MS:
                del self.ledgers[fingerprint], self.used_ms[fingerprint]
        return accepted

    def _accept(self, record: Record) -> bool:
        ledger = self.ledgers.get(record.fingerprint) or Ledger(record.plan, record.written_at)
        if not ledger.accept(record):
            return False
        self.running_ms += min(max(record.written_at - self.written_at, 0), MINUTE_MS)
        self.written_at = record.written_at
        self.ledgers[record.fingerprint] = ledger
        self.used_ms[record.fingerprint] = self.running_ms
        return True
