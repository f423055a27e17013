"""What a file says about its picture, held as the file's own bytes so that nothing is lost in translation."""

from __future__ import annotations

from dataclasses import dataclass, replace

from underprint.pictures import colour
from underprint.pictures.metadata import exif as exif_data
from underprint.pictures.metadata import photoshop as photoshop_data
from underprint.pictures.metadata import previews
from underprint.pictures.metadata import xmp as xmp_data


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
        implied_icc: a profile for a colour space that the file gives in some way of its format's own.
        light_level: the brightest pixel and the brightest average of an HDR picture, in candelas a square metre.
        mastering_display: the screen that an HDR picture was graded on, as in PNG's mDCV chunk.
        png_text: the type and content of each text chunk.
        gain_map: a JPEG that tells an HDR screen how much brighter to show each place.
    """

    icc: bytes = b""
    exif: bytes = b""
    xmp: bytes = b""
    extended_xmp: bytes = b""
    photoshop: bytes = b""
    comment: bytes = b""
    dpi: tuple[float, float] | None = None
    cicp: tuple[int, int] | None = None
    implied_icc: bytes = b""
    light_level: tuple[float, float] | None = None
    mastering_display: bytes = b""
    png_text: tuple[tuple[bytes, bytes], ...] = ()
    gain_map: bytes = b""

    @property
    def size(self) -> int:
        """About how many bytes it takes in a file."""
        return sum(map(len, (self.icc, self.exif, self.xmp, self.extended_xmp, self.photoshop, self.comment)))

    @property
    def icc_space(self) -> bytes:
        return self.icc[16:20]

    @property
    def pixel_aspect(self) -> float:
        """A pixel's width over its height."""
        aspect = self.dpi[1] / self.dpi[0] if self.dpi and min(self.dpi) > 0 else 1
        return 1 if abs(aspect - 1) < 0.005 else aspect

    @property
    def needs_cicp(self) -> bool:
        """Whether the colours would be wrong without `cicp`."""
        if self.cicp is None or self.icc:
            return False
        return colour.PRIMARIES.get(self.cicp[0]) != colour.SRGB or self.cicp[1] not in (*colour.SRGB_TRANSFERS, 4)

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
            comment=previews.removed_from_text(self.comment),
        )

    def without_credentials(self) -> Metadata:
        without = xmp_data.without_credentials
        return replace(self, xmp=without(self.xmp), extended_xmp=without(self.extended_xmp))

    def with_profile(self, *, grey: bool) -> Metadata:
        """With the colour space as an ICC profile, if it is not sRGB and a profile can describe it."""
        if self.icc:
            return self
        profile = colour.profile_for_codes(*self.cicp, grey=grey) if self.cicp else self.implied_icc
        return replace(self, icc=profile, cicp=None) if profile else self

    def without_gain_map(self) -> Metadata:
        return replace(self, xmp=xmp_data.without_attachments(self.xmp, keep_gain_map=False), gain_map=b"")

    def upright(self, height: int, width: int, *, sides_swapped: bool = False) -> Metadata:
        """For pixels that are stored the way they are shown."""
        dpi = (self.dpi[1], self.dpi[0]) if self.dpi and sides_swapped else self.dpi
        exif = exif_data.upright(self.exif, height, width)
        return replace(self, exif=exif, xmp=xmp_data.upright(self.xmp), dpi=dpi)

    def for_channels(self, count: int) -> Metadata:
        """Without a profile that does not describe a picture of one (grey) or three (RGB) channels."""
        return self if self.icc_space == (b"GRAY" if count == 1 else b"RGB ") else replace(self, icc=b"")


def dpi_for_aspect(width: int, height: int) -> tuple[float, float] | None:
    """A density that stands for pixels of this shape, for files that give only the shape."""
    return (300 * height / width, 300) if width != height and 0 < width < 99 * height < 99**2 * width else None
