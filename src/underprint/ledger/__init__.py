"""What was marked for whom, in a SQLite file or a PostgreSQL database.

    ledger = Ledger("ledger.db")
    ledger.mark_file("photo.jpg", "for-acme.jpg", key, recipient="Acme Ltd")
    ledger.trace("leak.jpg", key).recipient

A `Ledger` sees one owner's records; `for_owner` gives another's. Threads may share one, and processes may each open
the same ledger.
"""

from underprint.errors import LedgerError
from underprint.ledger.database import Database
from underprint.ledger.ledger import Ledger
from underprint.ledger.merging import MergeResult
from underprint.ledger.originals import RecordedCopy
from underprint.ledger.records import DEFAULT_OWNER, Page, Record
from underprint.ledger.tracing import Trace

__all__ = [
    "DEFAULT_OWNER",
    "Database",
    "Ledger",
    "LedgerError",
    "MergeResult",
    "Page",
    "Record",
    "RecordedCopy",
    "Trace",
]
