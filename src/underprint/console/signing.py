"""The options that name a C2PA signer."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from underprint.console.options import ask_passphrase
from underprint.errors import OptionError

if TYPE_CHECKING:
    from underprint.workflows.certificates import Certificate


def add_certificate(parser: argparse.ArgumentParser, title: str, *, required: bool) -> None:
    """Add the options, to be read with `load_certificate`."""
    group = parser.add_argument_group(title)
    group.add_argument(
        "--certificate", required=required, metavar="FILE", help="your certificate and its issuers', in PEM form"
    )
    group.add_argument(
        "--signing-key", metavar="FILE", help="its private key, in PEM form (default: in the certificate's file)"
    )
    group.add_argument(
        "--time-stamp", metavar="URL", help="a time-stamp authority to ask (default: none, and no host is contacted)"
    )


def load_certificate(arguments: argparse.Namespace) -> Certificate | None:
    if arguments.certificate is None:
        if arguments.signing_key or arguments.time_stamp:
            raise OptionError("--signing-key and --time-stamp go with --certificate")
        return None
    from underprint.workflows import sign

    return sign.load_certificate(
        arguments.certificate,
        arguments.signing_key or arguments.certificate,
        lambda: ask_passphrase("Passphrase for the signing key: "),
        arguments.time_stamp,
    )
