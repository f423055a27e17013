"""The SKN paper's own p-values, which are reported beside ours."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PaperTests:
    """A trained key's three p-values as the SKN paper takes them, in base-10 logarithms. No verdict rests on these.

    Attributes:
        log10_length: for the output's length; only as good as the network's normality on pictures of this kind.
        log10_angle: for its angle to the signature.
        log10_combined: both, by Fisher's method; a marked picture passes this with any signature.
    """

    log10_length: float
    log10_angle: float
    log10_combined: float
