"""Reading the fields of a header that do not keep to whole bytes."""

from __future__ import annotations

from underprint.pictures.picture_file import truncated


class Bits:
    """Fields in turn, with the most significant bit first unless `low_first`."""

    def __init__(self, data: bytes, *, low_first: bool = False) -> None:
        self._data, self._low_first, self._position = data, low_first, 0

    def take(self, count: int) -> int:
        start, self._position = self._position, self._position + count
        if self._position > 8 * len(self._data):
            raise truncated()
        span = self._data[start // 8 : (self._position + 7) // 8]
        if self._low_first:
            return int.from_bytes(span, "little") >> start % 8 & (1 << count) - 1
        return int.from_bytes(span) >> -self._position % 8 & (1 << count) - 1

    def golomb(self) -> int:
        """An Exp-Golomb number, as AV1 and HEVC write them."""
        zeros = next((count for count in range(32) if self.take(1)), 32)
        return (1 << zeros) - 1 + self.take(zeros)
