"""What any kind of key offers to marking and detection."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence

from underprint.backend import Array
from underprint.pictures import Pixels
from underprint.watermark.options import Marking, Search
from underprint.watermark.payload import Packed
from underprint.watermark.results import Match
from underprint.watermark.suspect import Suspect

# Marks one picture with any payload. It gives marked colours, each a harder try than the last.
Embedder = Callable[[Packed | None], Iterator[Pixels]]


class Network(ABC):
    """A key's secret network."""

    default_alpha: float
    batch_size: int  # how many pictures it gains from marking together
    pixels_needed: int  # a file may be decoded at a reduced size that still has this many

    @abstractmethod
    def embedders(self, pictures: Sequence[Suspect], marking: Marking) -> Iterator[Embedder]:
        """One for each picture in turn. A refusal is raised only when that picture's embedder is used."""

    @abstractmethod
    def matches(self, suspect: Suspect, search: Search) -> Iterator[Match]:
        """Each mark once, as soon as it is read. Looks that find nothing are given too, so keys can take turns."""

    def embed_batch(self, lumas: Array, payloads: Sequence[Packed | None], marking: Marking) -> Array | None:
        """A first try for a batch, on its own device, as changes in grey levels; None if brightness is not enough."""
        return None

    def read_batch(self, lumas: Array, search: Search) -> list[Match | None]:
        """Each picture's mark, if one pass over the batch at the unedited geometry can read it whole."""
        return [None] * len(lumas)
