"""Timing a trace against the size of the ledger."""

from __future__ import annotations

import statistics
import time
from pathlib import Path

from underprint.keys import Key
from underprint.ledger import Ledger
from underprint.ledger.rows import rebuild_latest_marks
from underprint.pictures import Source

_ROUNDS = 15
_LOOK_UPS = 50
_PICTURES = 1000

# Other records, as an agency would have them: a thousand pictures, each marked for many recipients.
_MORE_PICTURES = """
    WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < :count)
    INSERT INTO pictures SELECT owner, printf('%064x', n), thumbnail FROM numbers, (SELECT * FROM pictures LIMIT 1)"""
_MORE_MARKS = """
    WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < :count)
    INSERT INTO marks SELECT owner, lower(hex(randomblob(8))), key_fingerprint, printf('%064x', n % :pictures),
        n % :pictures || '.jpg', 'person ' || (n / :pictures), FALSE, marked_at,
        n % :pictures || '.jpg', 'person ' || (n / :pictures), NULL
    FROM numbers, (SELECT * FROM marks LIMIT 1)"""


def against_ten_rows(scratch: Path, picture: Source, rows: int) -> dict[str, float]:
    """The median processor time to open a SQLite ledger and trace a copy; and of that, to look the id up."""
    key, copies = Key.generate(), {}
    for count in (10, rows):
        with Ledger(scratch / f"{count}.db") as ledger:
            copies[count] = ledger.mark(picture, key, recipient="Acme", allow_loss=True)
            ledger.database.run(_MORE_PICTURES, count=min(count - 1, _PICTURES))
            ledger.database.run(_MORE_MARKS, count=count - 1, pictures=_PICTURES)
            with ledger.database.writing() as connection:
                rebuild_latest_marks(connection)

    traces: dict[int, list[float]] = {count: [] for count in copies}
    look_ups: dict[int, list[float]] = {count: [] for count in copies}
    for _ in range(_ROUNDS):
        for count, copy in copies.items():
            start = time.process_time()
            with Ledger(scratch / f"{count}.db") as ledger:
                recipient = ledger.trace(copy.data, key).recipient
                traced = time.process_time()
                records = {ledger.record(copy.record.id) for _ in range(_LOOK_UPS)}
                look_ups[count].append((time.process_time() - traced) / _LOOK_UPS)
            traces[count].append(traced - start)
            assert (recipient, records) == ("Acme", {copy.record}), "a wrong answer is not worth timing"
    return {
        "trace_ms": 1000 * statistics.median(traces[10]),
        "trace_over_ten_rows": statistics.median(traces[rows]) / statistics.median(traces[10]),
        "look_up_ms": 1000 * statistics.median(look_ups[10]),
        "look_up_over_ten_rows": statistics.median(look_ups[rows]) / statistics.median(look_ups[10]),
    }
