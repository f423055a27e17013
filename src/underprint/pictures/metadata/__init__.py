"""What a file says about its picture, held as the file's own bytes so that nothing is lost in translation."""

from __future__ import annotations

from dataclasses import dataclass, replace

from underprint.pictures.metadata import exif as exif_data
from underprint.pictures.metadata import photoshop as photoshop_data
from underprint.pictures.metadata import xmp as xmp_data

# ITU-T H.273 code points that a viewer shows well enough as sRGB: BT.709, unspecified, BT.601 and sRGB itself.
_SRGB_LIKE_PRIMARIES = (1, 2, 5, 6)
_SRGB_LIKE_TRANSFERS = (1, 2, 6, 13)


@dataclass(frozen=True)
class Metadata:
    """Empty fields are absent.

    Attributes:
        icc: the colour profile.
        exif: a TIFF structure, without JPEG's "Exif" prefix.
        xmp: the XMP packet.
        extended_xmp: the second packet, in which a JPEG keeps what does not fit the first.
        photoshop: Photoshop's image resources, which hold the IPTC record.
        comment: free text.
        dpi: dots per inch, across and down.
        cicp: colour primaries and transfer function, as ITU-T H.273 numbers them.
    """

    icc: bytes = b""
    exif: bytes = b""
    xmp: bytes = b""
    extended_xmp: bytes = b""
    photoshop: bytes = b""
    comment: bytes = b""
    dpi: tuple[float, float] | None = None
    cicp: tuple[int, int] | None = None

    @property
    def icc_space(self) -> bytes:
        return self.icc[16:20]

    @property
    def needs_cicp(self) -> bool:
        """Whether the colours would be wrong without `cicp`."""
        if self.cicp is None or self.icc:
            return False
        return self.cicp[0] not in _SRGB_LIKE_PRIMARIES or self.cicp[1] not in _SRGB_LIKE_TRANSFERS

    @property
    def whole_xmp(self) -> bytes:
        """Both packets as one."""
        return xmp_data.merged(self.xmp, self.extended_xmp)

    def without_previews(self) -> Metadata:
        return replace(
            self,
            exif=exif_data.without_previews(self.exif),
            xmp=xmp_data.without_previews(self.xmp),
            extended_xmp=xmp_data.without_previews(self.extended_xmp),
            photoshop=photoshop_data.without_previews(self.photoshop),
        )

    def without_gain_map(self) -> Metadata:
        return replace(self, xmp=xmp_data.without_attachments(self.xmp, keep_gain_map=False))

    def upright(self, height: int, width: int) -> Metadata:
        """For pixels that are stored the way they are shown."""
        return replace(self, exif=exif_data.upright(self.exif, height, width), xmp=xmp_data.upright(self.xmp))

    def for_channels(self, count: int) -> Metadata:
        """Without a profile that does not describe a picture of one (grey) or three (RGB) channels."""
        return self if self.icc_space == (b"GRAY" if count == 1 else b"RGB ") else replace(self, icc=b"")
