"""Verify a receipt from the service, offline, and show the verdict in it.

Take the signer from the host (it is at /v1/host), never from whoever gave you the receipt.
The exit status is 0 if the receipt is genuine, whatever its verdict, and 2 if it is not.
"""

from __future__ import annotations

import argparse
import dataclasses
import hashlib
import json
from pathlib import Path

from underprint import text
from underprint.console import options, terminal
from underprint.receipts import AttestingVerdict, ReceiptError, verify

EXAMPLES = """\
  underprint verify photo.jpg.receipt --signer "$SIGNER" --picture photo.jpg
"""

_MAX_RECEIPT_BYTES = 1 << 22


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("receipt", type=Path, metavar="FILE", help="a receipt, or the service's whole JSON answer")
    parser.add_argument("--signer", required=True, metavar="HEX", help="the host's public key")
    parser.add_argument("--picture", type=Path, metavar="FILE", help="also verify that the receipt is about this file")
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    try:
        receipt, sha256 = _receipt_in(arguments.receipt), arguments.picture and _sha256_of(arguments.picture)
    except OSError as error:
        raise ReceiptError(f"cannot read {error.filename}: {error.strerror}") from error
    verdict = verify(receipt, arguments.signer, sha256)
    if arguments.json:
        terminal.say_json(dataclasses.asdict(verdict))
        return terminal.SUCCEEDED
    terminal.say(f"Genuine receipt: {'mark found' if verdict.found else 'no mark found'}, at alpha {verdict.alpha:g}")
    terminal.say(f"  Checked:  {verdict.checked_at}")
    terminal.say(f"  Picture:  SHA-256 {verdict.picture_sha256} ({arguments.picture or 'not compared; see --picture'})")
    for key in verdict.keys:
        terminal.say(f"  Key:      {key.fingerprint}, registered {key.registered_at} by {key.owner}")
    for copy in verdict.copies if isinstance(verdict, AttestingVerdict) else []:
        whom = f"for {copy.recipient}" if copy.recipient else "with no recipient on record"
        terminal.say(f"  Copy:     {copy.id}, marked {copy.marked_at} {whom}")
        terminal.say(f"            with key {copy.key_fingerprint}, from the original SHA-256 {copy.original_sha256}")
    return terminal.SUCCEEDED


def _receipt_in(path: Path) -> str:
    with path.open("rb") as file:
        content = text.decode(file.read(_MAX_RECEIPT_BYTES), errors="replace")
    try:
        return str(json.loads(content)["receipt"])
    except (ValueError, LookupError, TypeError):
        return content


def _sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
