"""What an operator may set, and the limits that callers are told."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from underprint.errors import OptionError
from underprint.pictures import MAX_PIXELS

if TYPE_CHECKING:
    from underprint.workflows.certificates import Certificate

LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")

_MOST_BYTES_A_PIXEL = 8  # 16-bit colour and alpha


@dataclass(frozen=True)
class Limits:
    """What one request may cost.

    Attributes:
        megabytes: the size of a request that carries pictures.
        megapixels: the size of each picture.
        queue: how many requests with pictures may be arriving, waiting or running.
        seconds: how long an upload may take, and how long the work on it.
        public_rate: how often one address may ask without a token.
    """

    megabytes: int = 64
    megapixels: int = 64
    queue: int = 64
    seconds: int = 120
    public_rate: str = "10/minute;100/day"

    def __post_init__(self) -> None:
        for name in ("megabytes", "megapixels", "queue", "seconds"):
            if getattr(self, name) < 1:
                raise OptionError(f"the limit on {name} is at least 1, not {getattr(self, name)}")
        if self.pixels > MAX_PIXELS:
            raise OptionError(f"the limit on megapixels is at most {MAX_PIXELS // 10**6}")

    @property
    def pixels(self) -> int:
        return self.megapixels * 10**6

    @property
    def returned_megabytes(self) -> int:
        """The size of what the host can make: an upload's metadata, and the most pixels without any compression."""
        return self.megabytes + self.megapixels * _MOST_BYTES_A_PIXEL


@dataclass(frozen=True)
class Settings:
    """How the server runs.

    Attributes:
        address: where it listens.
        url: the https address at which a proxy offers it, if one does.
        proxy: the addresses from which that proxy connects; only they are believed about who is calling.
        workers: how many pictures are worked on at once; by default, one for each core.
        certificate: what signs C2PA manifests, if the host does.
    """

    address: str = LOOPBACK_NAMES[0]
    port: int = 8000
    url: str | None = None
    proxy: str = LOOPBACK_NAMES[0]
    workers: int | None = None
    limits: Limits = field(default_factory=Limits)
    certificate: Certificate | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.port <= 65535:
            raise OptionError(f"a port is a number from 0 to 65535, not {self.port}")
        if self.workers is not None and self.workers < 1:
            raise OptionError(f"at least one worker is needed, not {self.workers}")
        if self.url is not None:
            parts = urlsplit(self.url)
            if parts.scheme != "https" or not parts.hostname or parts.path.strip("/"):
                raise OptionError(
                    "the public address must be https, and have no path",
                    hint="give {url} one such as https://marks.example.org",
                )
        elif self.address not in LOOPBACK_NAMES:
            raise OptionError(
                "beyond loopback, tokens need TLS", hint="put a proxy in front, and give its address with {url}"
            )

    @property
    def host_names(self) -> set[str | None]:
        """The names under which this server may be called."""
        return {*LOOPBACK_NAMES, *([urlsplit(self.url).hostname] if self.url else [])}
